//go:build bench

package labsuite

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"labhand/internal/e2e/rig"
)

// BenchmarkLabLogs compares lab_logs, journal included, with docker logs on each of 50 containers of 2,000 lines.
func BenchmarkLabLogs(b *testing.B) {
	lab := rig.Boot(b)
	lab.Plant(b, "healthy")
	lab.Sh(b, `for i in $(seq 50); do docker run -d --network none --name app$i localhost/busybox sh -c "seq 2000 | sed 's|.*|GET /library/items/& answered 200 in 12 ms|'; echo segfault"; done; sleep 2`)
	agent := rig.Launch(b, lab.Setup(rig.Host{}))
	ours, theirs := time.Hour, time.Hour
	for range 3 {
		began := time.Now()
		agent.Call(b, "lab_logs", `{"contains": "segfault", "limit": 100}`).Want(b, `{"skipped": null, "items": ["...", {"source": "app1"}]}`)
		ours, began = min(ours, time.Since(began)), time.Now()
		lab.Sh(b, `for i in $(seq 50); do docker logs app$i 2>&1 | grep segfault; done`)
		theirs = min(theirs, time.Since(began))
	}
	b.ReportMetric(float64(ours.Milliseconds()), "ms")
	b.ReportMetric(float64(ours)/float64(theirs), "ratio")
	b.ReportMetric(0, "ns/op")
}

// earlier is the commit whose overview, which had no row for what should be up, is the yardstick.
const earlier = "32e2298"

// BenchmarkOverview compares lab_overview with that of the earlier commit, on a host with 20 stacks
// and a few faults: as a process of its own, and as a call in a session.
func BenchmarkOverview(b *testing.B) {
	lab := rig.Boot(b)
	lab.Plant(b, "healthy", "crash", "failed")
	lab.Sh(b, `for i in $(seq 20); do mkdir -p /opt/stacks/s$i; cd /opt/stacks/s$i
		echo "services: {app: {image: localhost/busybox, command: sleep 1d, network_mode: none}}" >compose.yaml; docker compose up -d; done`)
	build := exec.Command("sh", "-ec", `git archive "$1" | tar -xC "$2"; cd "$2"; CGO_ENABLED=0 go build -o "$3/earlier" .`, "sh", earlier, b.TempDir(), lab.Share())
	build.Dir = rig.Root()
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	before := lab.Setup(rig.Host{})
	before.Wrap = []string{"sh", "-c", `exec /share/earlier "$@"`}
	agents := []*rig.Agent{rig.Launch(b, lab.Setup(rig.Host{})), rig.Launch(b, before)}
	for unit, call := range map[string]func(*rig.Agent){
		"process": func(a *rig.Agent) { a.Run(b, "call", "lab_overview") },
		"session": func(a *rig.Agent) {
			a.Call(b, "lab_overview", "").Want(b, `{"items": ["...", {"name": "backup.service"}]}`)
		},
	} {
		var times [2][]time.Duration
		for range 21 {
			for i, agent := range agents {
				began := time.Now()
				call(agent)
				times[i] = append(times[i], time.Since(began))
			}
		}
		slices.Sort(times[0])
		slices.Sort(times[1])
		b.ReportMetric(float64(times[0][10].Milliseconds()), unit+"-ms")
		b.ReportMetric(float64(times[0][10])/float64(times[1][10]), unit+"-ratio")
	}
	b.ReportMetric(0, "ns/op")
}
