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

// Of the stopped ones, half were killed and half have crashed. The list tells the verdict of neither.
const mostlyStopped = `
for i in {1..7}; do run "service-$i" --network none $box idle; done
seq 260 | xargs -P 4 -I{} docker run --name job-{} --network none $box sh -c 'exit $(({} % 2 ? 137 : 1))' || true
[[ $(docker ps -aq --filter exited=1 --filter exited=137 | wc -l) == 260 ]]`

// BenchmarkDocker compares a call to a running labhand with Docker's CLI, on 40 running and 160 finished containers.
func BenchmarkDocker(b *testing.B) {
	r := newRace(b, twoHundred)
	for b.Loop() {
		b.ReportMetric(r.ratio(21, "docker_containers", `{"limit": 200}`, 200, "docker ps -a"), "containers/docker-ps")
		b.ReportMetric(float64(r.size)/200, "bytes/row")
		b.ReportMetric(r.ratio(5, "docker_stats", `{"limit": 200}`, 40, "docker stats --no-stream"), "stats/docker-stats")
	}
}

// BenchmarkDockerStopped does the same on 7 running containers and 260 that ended with an error.
func BenchmarkDockerStopped(b *testing.B) {
	r := newRace(b, mostlyStopped)
	for b.Loop() {
		b.ReportMetric(r.ratio(21, "docker_containers", `{}`, 50, "docker ps -a"), "containers/docker-ps")
		b.ReportMetric(r.ratio(21, "docker_containers", `{"limit": 200}`, 200, "docker ps -a"), "200-rows/docker-ps")
	}
}

// race times labhand against Docker's CLI. size is that of labhand's last answer.
type race struct {
	*testing.B
	world *world
	agent *rig.Agent
	size  int
}

func newRace(b *testing.B, script string) *race {
	w := bootPlain(b)
	w.sh(b, script)
	return &race{B: b, world: w, agent: rig.Launch(b, w.setup(rig.Host{}), "--result-bytes", "1000000")}
}

func (r *race) call(tool, args string, rows int) time.Duration {
	began := time.Now()
	result, err := r.agent.Session.CallTool(context.Background(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	took := time.Since(began)
	if err != nil {
		r.Fatal(err)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if r.size = len(text); strings.Count(text, `"name"`) != rows {
		r.Fatalf("want %d rows in %s", rows, text)
	}
	return took
}

// cli is timed inside the lab, so that entering it doesn't count.
func (r *race) cli(command string) time.Duration {
	micros, err := strconv.Atoi(r.world.sh(r.B, `began=${EPOCHREALTIME/./}; `+command+` >/dev/null; echo $((${EPOCHREALTIME/./} - began))`))
	if err != nil {
		r.Fatal(err)
	}
	return time.Duration(micros) * time.Microsecond
}

func (r *race) ratio(rounds int, tool, args string, rows int, command string) float64 {
	ratios := make([]float64, rounds)
	for i := range ratios {
		ratios[i] = float64(r.call(tool, args, rows)) / float64(r.cli(command))
	}
	slices.Sort(ratios)
	return ratios[rounds/2]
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
