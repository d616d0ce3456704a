//go:build bench

package speed

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/internal/e2e/rig"
)

// BenchmarkGateway has the SDK's client call the official servers on stdio: directly, through
// labhand, and through a proxy that is only the SDK.
func BenchmarkGateway(b *testing.B) {
	lab := rig.Boot(b)
	packages, proxy := lab.Node(b)+"/node_modules/@modelcontextprotocol", lab.Install(b, rig.Build(b, "./internal/e2e/speed/bareproxy"))
	lab.Sh(b, "mkdir /data; seq 20 >/data/a.txt")
	for _, c := range []struct {
		tool, arguments string
		argv            []string
	}{
		{"echo", `{"message":"a"}`, []string{"node", packages + "/server-everything/dist/index.js"}},
		{"read_text_file", `{"path":"/data/a.txt"}`, []string{"node", packages + "/server-filesystem/dist/index.js", "/data"}},
	} {
		b.Run(c.tool, func(b *testing.B) {
			l := rig.New(b, rig.Setup{Lab: lab, Config: unlimited + fmt.Sprintf("servers: {up: {command: [%s], read: %s}}", strings.Join(c.argv, ", "), c.tool)})
			l.Run(b, "servers", "accept", "up", "--yes")
			start := func(argv ...string) *rig.Agent {
				return l.Connect(b, &mcp.CommandTransport{Command: lab.Command(argv...)}, mcp.ClientOptions{})
			}
			hundredCalls := func(agent *rig.Agent, tool string) func() time.Duration {
				return timed(func() {
					for range 100 {
						result, err := agent.Session.CallTool(b.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(c.arguments)})
						if err != nil || result.IsError {
							b.Fatal(result, err)
						}
					}
				})
			}
			for b.Loop() {
				m := medians(51, hundredCalls(start(c.argv...), c.tool), hundredCalls(l.Launch(b), "up_"+c.tool),
					hundredCalls(start(append([]string{proxy}, c.argv...)...), c.tool))
				b.ReportMetric(m[0]*1e4, "direct-µs")
				b.ReportMetric((m[1]-m[0])*1e4, "added-µs")
				b.ReportMetric((m[1]-m[0])/(m[2]-m[0]), "added/sdk-proxy")
			}
		})
	}
}
