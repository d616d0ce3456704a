//go:build bench

package dockersuite

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/internal/e2e/rig"
)

// Containers that have only just started are labhand's worst case: it inspects each for a restart loop.
const twoHundred = `
for i in {1..40}; do run "service-$i" --network bridge -p "$((8000 + i)):80" $box idle; done
seq 160 | xargs -P 4 -I{} docker run --name job-{} --network none $box echo >/dev/null`

// BenchmarkDocker compares a call to a running labhand with Docker's CLI, on 40 running and 160 finished containers.
func BenchmarkDocker(b *testing.B) {
	w := bootPlain(b)
	w.sh(b, twoHundred)
	agent := rig.Launch(b, w.setup(rig.Host{}), "--result-bytes", "1000000")
	var size int
	call := func(tool string, rows int) time.Duration {
		began := time.Now()
		result, err := agent.Session.CallTool(context.Background(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(`{"limit": 200}`)})
		took := time.Since(began)
		if err != nil {
			b.Fatal(err)
		}
		text := result.Content[0].(*mcp.TextContent).Text
		if size = len(text); strings.Count(text, `"name"`) != rows {
			b.Fatalf("want %d rows in %s", rows, text)
		}
		return took
	}
	// The CLI is timed inside the lab, so that entering it doesn't count.
	cli := func(command string) time.Duration {
		micros, err := strconv.Atoi(w.sh(b, `began=${EPOCHREALTIME/./}; `+command+` >/dev/null; echo $((${EPOCHREALTIME/./} - began))`))
		if err != nil {
			b.Fatal(err)
		}
		return time.Duration(micros) * time.Microsecond
	}
	ratio := func(rounds int, tool string, rows int, command string) float64 {
		ratios := make([]float64, rounds)
		for i := range ratios {
			ratios[i] = float64(call(tool, rows)) / float64(cli(command))
		}
		slices.Sort(ratios)
		return ratios[rounds/2]
	}
	var containers, rowBytes, stats float64
	for b.Loop() {
		containers = ratio(21, "docker_containers", 200, "docker ps -a")
		rowBytes = float64(size) / 200
		stats = ratio(5, "docker_stats", 40, "docker stats --no-stream")
	}
	b.ReportMetric(containers, "containers/docker-ps")
	b.ReportMetric(stats, "stats/docker-stats")
	b.ReportMetric(rowBytes, "bytes/row")
}

// BenchmarkPlanningStacks compares asking with lab_plan to update 15 stacks with asking to update one.
// Cold is a new labhand, which has to start Compose for each stack. Warm is one that has seen the files.
func BenchmarkPlanningStacks(b *testing.B) {
	w := bootPlain(b)
	w.sh(b, `for i in {1..15}; do
		service="{image: '$box', command: idle, network_mode: none, volumes: ['./data:/data'], environment: {TZ: UTC}}"
		echo "services: {app: $service, db: $service}" | stack "s$i"
	done`)
	lab := rig.New(b, w.setup(rig.Host{}))
	plan := func(agent *rig.Agent, stacks int) time.Duration {
		steps := make([]string, stacks)
		for i := range steps {
			steps[i] = `{"tool": "docker_stack_update", "args": {"stack": "s` + strconv.Itoa(i+1) + `"}}`
		}
		began := time.Now()
		asked := agent.Call(b, "lab_plan", `{"steps": [`+strings.Join(steps, ",")+`]}`)
		took := time.Since(began)
		agent.Call(b, "lab_job", `{"id": "`+asked.Request(b)+`", "cancel": true}`).Want(b, `{"cancelled": true}`)
		return took
	}
	median := func(agent func() *rig.Agent, stacks int) float64 {
		times := make([]time.Duration, 7)
		for i := range times {
			times[i] = plan(agent(), stacks)
		}
		slices.Sort(times)
		return float64(times[len(times)/2]) / float64(time.Millisecond)
	}
	running := lab.Launch(b)
	plan(running, 15)
	for b.Loop() {
		for name, agent := range map[string]func() *rig.Agent{"cold": func() *rig.Agent { return lab.Launch(b) }, "warm": func() *rig.Agent { return running }} {
			one, all := median(agent, 1), median(agent, 15)
			b.ReportMetric(one, name+"-one-ms")
			b.ReportMetric(all, name+"-15-ms")
			b.ReportMetric(all/one, name+"-15/one")
		}
	}
}
