//go:build bench

package scale

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"labhand/internal/e2e/rig"
	"labhand/internal/state"
	"labhand/schema"
)

// One audit line in this many is a change.
const changeEvery = 100

func BenchmarkScaleAudit(b *testing.B) {
	var approver string
	compare(b, 100_000, func(n int) *rig.Labhand {
		l := simulated(b, 0)
		writeAudit(b, filepath.Join(l.Dir, "state", "audit"), n)
		approver = l.Token(b, "operator", "--approver")
		return l
	},
		job{"labhand_audit", func(b *testing.B, l *rig.Labhand, n int) {
			var printed lineCount
			cmd := l.Command("audit")
			cmd.Stdout = &printed
			if must(b, cmd.Run()); int(printed) < n {
				b.Fatalf("%d of %d lines were printed", printed, n)
			}
		}},
		call("lab_timeline", func(n int) string { return fmt.Sprintf(`{"total": %d}`, n/changeEvery) }, "lab_timeline", "contains=scale-agent"),
		job{"page", func(b *testing.B, l *rig.Labhand, _ int) {
			service := l.Serve(b)
			defer service.Stop()
			service.Do(b, "GET /audit?caller=scale-agent", approver, "").Want(b, 200, `<b>100 </b>calls`)
		}},
		call("plain_call", always(`{"total": ">0"}`), "pve_guests"))
}

// BenchmarkAuditPage compares the page's first screen with a million lines and with a thousand.
func BenchmarkAuditPage(b *testing.B) {
	var fastest [2]time.Duration
	for i, n := range []int{1000, 1_000_000} {
		l := simulated(b, 0)
		writeAudit(b, filepath.Join(l.Dir, "state", "audit"), n)
		service, approver := l.Serve(b), l.Token(b, "operator", "--approver")
		fastest[i] = time.Hour
		for range 20 {
			began := time.Now()
			service.Do(b, "GET /audit", approver, "").Want(b, 200, "Older")
			fastest[i] = min(fastest[i], time.Since(began))
		}
	}
	b.ReportMetric(float64(fastest[1].Microseconds())/1000, "ms")
	b.ReportMetric(float64(fastest[1])/float64(fastest[0]), "ratio")
	b.ReportMetric(0, "ns/op")
}

// writeAudit spreads n lines over the last 12 hours, so that every reader's default window holds all.
func writeAudit(b *testing.B, dir string, n int) {
	const span = 12 * time.Hour
	must(b, os.MkdirAll(dir, 0o700))
	start := time.Now().UTC().Add(-span)
	at := func(i int) time.Time { return start.Add(span / time.Duration(n) * time.Duration(i)) }
	for i := 0; i < n; {
		day := at(i).Format(time.DateOnly)
		file, err := os.Create(filepath.Join(dir, day+".jsonl"))
		must(b, err)
		out := bufio.NewWriter(file)
		for encoder := json.NewEncoder(out); i < n && at(i).Format(time.DateOnly) == day; i++ {
			entry := state.Entry{
				Time: at(i), Event: state.EventCall, Caller: "scale-agent", Tool: "pve_guest", Tier: schema.TierRead,
				Target: "home", Arguments: json.RawMessage(`{"guest":"100"}`), Outcome: "ok", DurationMS: 12,
			}
			if i%changeEvery == 0 {
				entry.Tool, entry.Tier, entry.Applied = "pve_guest_start", schema.TierWrite, true
				entry.Summary, entry.Objects = "Start VM 100.", []string{"100"}
			}
			must(b, encoder.Encode(entry))
		}
		must(b, out.Flush())
		must(b, file.Close())
	}
}

type lineCount int

func (c *lineCount) Write(p []byte) (int, error) {
	*c += lineCount(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
