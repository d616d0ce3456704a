//go:build bench

package speed

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"labhand/internal/e2e/rig"
)

// BenchmarkChangeAmongRequests times an automatic change and a new request, with no finished requests and with 20,000.
func BenchmarkChangeAmongRequests(b *testing.B) {
	const rounds, finished = 201, 20_000
	var agents [2]*rig.Agent
	for i := range agents {
		l := rig.New(b, rig.Setup{Main: "./internal/e2e/tallyhand", Config: "limits: {changes_per_minute: 100000}\nrules: [{tool: tally_add, action: auto}]"})
		dir := filepath.Join(l.Dir, "state", "requests")
		if err := os.MkdirAll(dir, 0o700); err != nil {
			b.Fatal(err)
		}
		for n := range i * finished {
			text := fmt.Sprintf(`{"id":"z%07d","status":"done","tool":"tally_add","arguments":{},"call_key":"%032d","delivered":true}`, n, n)
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("z%07d.%032d.json", n, n)), []byte(text), 0o600); err != nil {
				b.Fatal(err)
			}
		}
		agents[i] = l.Launch(b)
	}
	for tool, name := range map[string]string{"tally_add": "automatic", "tally_force": "request"} {
		var times [2][]time.Duration
		for round := range rounds {
			for i, agent := range agents {
				began := time.Now()
				reply := agent.Call(b, tool, fmt.Sprintf(`{"name":"n%d"}`, round))
				if times[i] = append(times[i], time.Since(began)); name == "request" {
					reply = agent.Call(b, "lab_job", `{"cancel":true,"id":"`+reply.Request(b)+`"}`)
				}
				reply.Want(b, `{}`)
			}
		}
		none, many := slices.Sorted(slices.Values(times[0]))[rounds/2], slices.Sorted(slices.Values(times[1]))[rounds/2]
		b.ReportMetric(float64(none.Microseconds())/1000, name+"-ms")
		b.ReportMetric(float64(many)/float64(none), name+"-ratio")
	}
	b.ReportMetric(0, "ns/op")
}
