//go:build bench

package speed

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"labhand/internal/e2e/rig"
)

const (
	baresdk   = "./internal/e2e/speed/baresdk"
	tallyhand = "./internal/e2e/tallyhand"
)

// wire is a client that only writes and reads lines, so that its own cost hides nothing.
type wire struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
	id  int
}

func dial(b *testing.B, state string, argv ...string) *wire {
	w := &wire{cmd: exec.Command(argv[0], argv[1:]...)}
	w.cmd.Env = append(os.Environ(), "LABHAND_STATE_DIR="+state)
	w.in, _ = w.cmd.StdinPipe()
	out, _ := w.cmd.StdoutPipe()
	if err := w.cmd.Start(); err != nil {
		b.Fatal(err)
	}
	w.out = bufio.NewReaderSize(out, 1<<20)
	w.ask(b, "initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`, "serverInfo")
	fmt.Fprintln(w.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return w
}

func (w *wire) ask(b *testing.B, method, params, want string) {
	w.id++
	fmt.Fprintf(w.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", w.id, method, params)
	if line, err := w.out.ReadString('\n'); err != nil || !strings.Contains(line, want) {
		b.Fatalf("%s: %v, %.300s", method, err, line)
	}
}

func (w *wire) close() { _, _ = w.in.Close(), w.cmd.Wait() }

func peakMiB(b *testing.B, pid int) float64 { return statusMiB(b, pid, "VmHWM:") }

func statusMiB(b *testing.B, pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field)
	var kb float64
	if _, scanErr := fmt.Sscan(rest, &kb); err != nil || scanErr != nil {
		b.Fatal(err, scanErr)
	}
	return kb / 1024
}

// medians takes turns between the steps, so that a busy moment falls on all alike, and returns seconds.
func medians(rounds int, steps ...func() time.Duration) []float64 {
	times := make([][]time.Duration, len(steps))
	for range rounds {
		for i, step := range steps {
			times[i] = append(times[i], step())
		}
	}
	middle := make([]float64, len(steps))
	for i := range times {
		slices.Sort(times[i])
		middle[i] = times[i][rounds/2].Seconds()
	}
	return middle
}

func timed(work func()) func() time.Duration {
	return func() time.Duration {
		began := time.Now()
		work()
		return time.Since(began)
	}
}

// BenchmarkStartUp goes from exec to the reply to tools/list, with a target for each module.
func BenchmarkStartUp(b *testing.B) {
	labhand, state := []string{rig.Binary(b), "--config", filepath.Join(rig.Root(), "testdata", "one-of-each.yaml")}, b.TempDir()
	var peak, own [4]float64
	start := func(i int, argv ...string) func() time.Duration {
		return func() time.Duration {
			began := time.Now()
			w := dial(b, state, argv...)
			defer w.close()
			w.ask(b, "tools/list", "{}", "inputSchema")
			took := time.Since(began)
			peak[i], own[i] = max(peak[i], peakMiB(b, w.cmd.Process.Pid)), statusMiB(b, w.cmd.Process.Pid, "RssAnon:")
			return took
		}
	}
	profile := slices.Concat(labhand, []string{"--profile", "docker"})
	for b.Loop() {
		m := medians(201, start(0, rig.Build(b, baresdk)), start(1, profile...), start(2, labhand...))
		b.ReportMetric(m[0]*1000, "bare-ms")
		b.ReportMetric(m[1]/m[0], "profile/bare")
		b.ReportMetric(m[2]/m[0], "catalogue/bare")
		b.ReportMetric(peak[1], "profile-MiB")
		b.ReportMetric(peak[2], "catalogue-MiB")
		b.ReportMetric(own[1], "profile-private-MiB")
		// The kernel maps a file that has just been written in larger pieces than one that it reads.
		if out, err := exec.Command("sh", "-c", `sync "$0" && dd if="$0" iflag=nocache count=0`, labhand[0]).CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		medians(21, start(3, profile...))
		b.ReportMetric(peak[3], "profile-from-disk-MiB")
	}
}

const unlimited = "limits: {calls_per_minute: 10000000}\n"

// BenchmarkCall compares a tool that does nothing: on the bare SDK, and behind the gate.
func BenchmarkCall(b *testing.B) {
	bare, state := rig.Build(b, baresdk), b.TempDir()
	gate := rig.New(b, rig.Setup{Main: tallyhand, Config: unlimited})
	hundredCalls := func(w *wire, tool string) func() time.Duration {
		b.Cleanup(w.close)
		return timed(func() {
			for range 100 {
				w.ask(b, "tools/call", `{"name":"`+tool+`","arguments":{}}`, `"changed":false`)
			}
		})
	}
	for b.Loop() {
		m := medians(51, hundredCalls(dial(b, state, bare), "ping"), hundredCalls(dial(b, state, gate.Command().Args...), "tally_ping"))
		b.ReportMetric(m[0]*1e4, "bare-µs")
		b.ReportMetric(m[1]/m[0], "gate/bare")
	}
}
