//go:build bench

package labsuite

import (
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
