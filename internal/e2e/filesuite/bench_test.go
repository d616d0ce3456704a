//go:build bench

package filesuite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"labhand/internal/e2e/rig"
)

func median(measure func() float64) float64 {
	values := make([]float64, 9)
	for i := range values {
		values[i] = measure()
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func milliseconds(f func()) float64 {
	began := time.Now()
	f()
	return time.Since(began).Seconds() * 1000
}

// BenchmarkFiles compares the end of a 1 GB log with that of a 1 MB one, and a search of 5,000
// files of 80 KB with grep -r, which is timed inside the host.
func BenchmarkFiles(b *testing.B) {
	here, there := rig.Boot(b), rig.Boot(b)
	here.Trust(b, there)
	there.Sh(b, `mkdir /srv/tree; cd /srv; seq -f '2026-01-01T00:00:00Z INFO request %09g served in 12 ms from the upstream cache' 12500 >small.log
		for i in {1..1000}; do cat small.log; done >large.log
		head -c 400M large.log | split -b 80K -a 3 - tree/part-; for f in tree/part-{aaa,caa,faa}; do echo ' needle_here' >>$f; done; sync`)
	const key = "files: {read: [/srv]}"
	for name, setup := range map[string]rig.Setup{
		"local": there.Setup(rig.Host{Keys: key}),
		"ssh":   {Lab: here, Config: "hosts: {lab: {" + rig.SSHKeys("root") + ", " + key + "}}"},
	} {
		b.Run(name, func(b *testing.B) {
			agent := rig.Launch(b, setup)
			setup.Wrap = []string{setup.Lab.Install(b, rig.Build(b, "./internal/e2e/scale/meter"))}
			metered := rig.New(b, setup)
			tail := func(file string) (ms, peakMiB float64) {
				metered.Run(b, "call", "host_file_read", "path="+file)
				usage, _ := os.ReadFile(filepath.Join(metered.Dir, "usage"))
				if _, err := fmt.Sscan(string(usage), new(float64), new(float64), &peakMiB); err != nil {
					b.Fatal(err)
				}
				return median(func() float64 {
					return milliseconds(func() {
						agent.Call(b, "host_file_read", `{"path": "`+file+`"}`).Want(b, `{"items": ["...", {"text": "~request 000012500"}]}`)
					})
				}), peakMiB / 1024
			}
			smallMS, smallMiB := tail("/srv/small.log")
			largeMS, largeMiB := tail("/srv/large.log")
			b.ReportMetric(largeMS, "tail-ms")
			b.ReportMetric(largeMS/smallMS, "tail-1GB/1MB")
			b.ReportMetric(largeMiB-smallMiB, "tail-MiB-more")
			b.ReportMetric(median(func() float64 {
				ours := milliseconds(func() {
					agent.Call(b, "host_file_search", `{"path": "/srv/tree", "contains": "needle_here"}`).Want(b, `{"items": [{}, {}, {}]}`)
				})
				theirs, err := strconv.ParseFloat(there.Sh(b, `TIMEFORMAT=%R; { time grep -r needle_here /srv/tree >/run/found; } 2>&1`), 64)
				if err != nil {
					b.Fatal(err)
				}
				return ours / 1000 / theirs
			}), "search/grep")
		})
	}
}
