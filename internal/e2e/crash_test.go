package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"labhand/internal/e2e/rig"
	"labhand/internal/gate"
)

const tallyhand = "./internal/e2e/tallyhand"

// tally counts how often the change of that name has run.
func tally(l *rig.Labhand, name string) int {
	data, _ := os.ReadFile(filepath.Join(l.Dir, "tally")) // there is none before the first change
	return strings.Count("\n"+strings.ReplaceAll(string(data), "\n", "\n\n"), "\n"+name+"\n")
}

func ask(t *testing.T, l *rig.Labhand, args ...string) string {
	t.Helper()
	return rig.Reply{Text: l.Try(t, append([]string{"call"}, args...)...).Stderr}.Request(t)
}

func TestOfManyProcessesHoldingOneApprovalExactlyOneRunsIt(t *testing.T) {
	t.Parallel()
	l := rig.New(t, rig.Setup{Main: tallyhand})
	var agents []*rig.Agent
	for range 20 {
		agents = append(agents, l.Launch(t))
	}
	for round := range 5 {
		name := fmt.Sprint("n", round)
		arguments := `{"name":"` + name + `"}`
		l.Approve(t, agents[0].Call(t, "tally_add", arguments))
		var wg sync.WaitGroup
		for _, agent := range agents {
			wg.Go(func() { agent.Call(t, "tally_add", arguments) })
		}
		if wg.Wait(); tally(l, name) != 1 {
			t.Errorf("it ran %d times", tally(l, name))
		}
	}
}

// Twenty processes at a time share one state directory. Each of 200 changes is asked for, and
// three in four are approved. The process that would run it is killed: at one of its steps, or
// after a random time, which also lands between system calls. Then the call is repeated.
func TestKillingAtAnyStepNeverRunsAChangeTwiceOrUnapprovedOrUnaudited(t *testing.T) {
	t.Parallel()
	l := rig.New(t, rig.Setup{Main: tallyhand, Config: "limits: {pending: 500}"})
	const changes, processes, steps = 200, 20, 20
	ids, repeats := make([]string, changes), make([]rig.Output, changes)
	var wg sync.WaitGroup
	for p := range processes {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(uint64(p), 0))
			for i := p; i < changes; i += processes {
				call := []string{"call", "tally_add", fmt.Sprint("name=n", i), "--json"}
				if ids[i] = ask(t, l, call[1:]...); i%4 != 3 {
					l.Run(t, "approve", ids[i], "--yes")
				}
				victim := l.Command(call...)
				if i < changes/2 {
					victim.Env = append(os.Environ(), fmt.Sprint("TALLY_DIE_AT=", 1+i/4%steps))
					_ = victim.Run()
				} else {
					killWithin(victim, random, 400*time.Millisecond)
				}
				repeats[i] = l.Try(t, call...)
			}
		})
	}
	wg.Wait()

	l.Run(t, "approvals", "--all")
	audit, unknown := l.Run(t, "audit", "--json"), 0
	for i, repeat := range repeats {
		ran, intents := tally(l, fmt.Sprint("n", i)), 0
		for line := range strings.Lines(audit) {
			if strings.Contains(line, `"event":"intent"`) && strings.Contains(line, ids[i]) {
				intents++
			}
		}
		lost := strings.HasPrefix(repeat.Stderr, "outcome_unknown")
		if lost {
			unknown++
		}
		switch {
		case ran > 1 || ran > intents || i%4 == 3 && ran > 0:
			t.Errorf("change %d ran %d times, with %d intents", i, ran, intents)
		case i%4 != 3 && ran == 0 && !lost:
			t.Errorf("change %d was dropped without a word: %+v", i, repeat)
		case repeat.Status != 0 && !lost && !strings.HasPrefix(repeat.Stderr, "approval_required"):
			t.Errorf("repeating change %d: %+v", i, repeat)
		}
	}
	if unknown == 0 {
		t.Error("no process was killed while it ran a change")
	}
}

// Each of 120 plans has three steps. Its process is killed at one of its own steps, or after a random time.
func TestKillingAPlanNeverRunsAStepTwiceOrOutOfOrderOrUnaudited(t *testing.T) {
	t.Parallel()
	l := rig.New(t, rig.Setup{Main: tallyhand, Config: "limits: {pending: 500}"})
	const plans, processes, points = 120, 10, 60
	name := func(plan, step int) string { return fmt.Sprintf("p%d.%d", plan, step) }
	ids, repeats := make([]string, plans), make([]rig.Output, plans)
	var wg sync.WaitGroup
	for p := range processes {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(uint64(p), 1))
			for i := p; i < plans; i += processes {
				const step = `{"tool":"tally_add","args":{"name":%q}}`
				call := []string{"call", "lab_plan", fmt.Sprintf("steps=["+step+","+step+","+step+"]", name(i, 1), name(i, 2), name(i, 3)), "--json"}
				ids[i] = ask(t, l, call[1:]...)
				l.Run(t, "approve", ids[i], "--yes")
				if victim := l.Command(call...); i < points {
					victim.Env = append(os.Environ(), fmt.Sprint("TALLY_DIE_AT=", 1+i))
					_ = victim.Run()
				} else {
					killWithin(victim, random, 400*time.Millisecond)
				}
				repeats[i] = l.Try(t, call...)
			}
		})
	}
	wg.Wait()

	var requests []gate.Listed
	if err := json.Unmarshal([]byte(l.Run(t, "approvals", "--all", "--json")), &requests); err != nil {
		t.Fatal(err)
	}
	lines, _ := os.ReadFile(filepath.Join(l.Dir, "tally"))
	audit, seen := l.Run(t, "audit", "--json"), map[string]bool{}
	for i, id := range ids {
		request := requests[slices.IndexFunc(requests, func(r gate.Listed) bool { return r.ID == id })]
		ran := slices.DeleteFunc(strings.Fields(string(lines)), func(line string) bool { return !strings.HasPrefix(line, fmt.Sprintf("p%d.", i)) })
		if len(ran) > 3 || !slices.Equal(ran, []string{name(i, 1), name(i, 2), name(i, 3)}[:len(ran)]) {
			t.Fatalf("plan %d ran %v", i, ran)
		}
		for n, step := range request.Steps {
			intent := regexp.MustCompile(fmt.Sprintf(`"event":"intent".*"request":"%s","step":%d,`, id, n+1)).MatchString(audit)
			if made := n < len(ran); made && !intent || step.Status != "outcome_unknown" && made != (step.Status == "done") {
				t.Errorf("plan %d ran %v, and step %d is %s, with an intent: %v", i, ran, n+1, step.Status, intent)
			}
			seen[fmt.Sprint(n+1, " ", step.Status)] = true
		}
		if len(ran) < 3 && !strings.Contains(repeats[i].Stderr, "Steps: 1 tally_add: ") {
			t.Errorf("plan %d stopped without a word: %+v", i, repeats[i])
		}
	}
	if !seen["1 outcome_unknown"] || !seen["2 outcome_unknown"] || !seen["3 outcome_unknown"] || !seen["3 done"] {
		t.Errorf("the kills missed a step: %v", seen)
	}
}

func killWithin(victim *exec.Cmd, random *rand.Rand, limit time.Duration) {
	if victim.Start() == nil {
		timer := time.AfterFunc(time.Duration(random.Int64N(int64(limit))), func() { _ = victim.Process.Kill() })
		_ = victim.Wait()
		timer.Stop()
	}
}

func TestAChangeThatHasBegunIsFinishedAfterASignalOrAHangUp(t *testing.T) {
	t.Parallel()
	const lines = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"tally_add","arguments":{"name":"n","until":%q}}}
`
	for name, end := range map[string]func(*exec.Cmd, *os.File){
		"SIGTERM": func(cmd *exec.Cmd, _ *os.File) { _ = cmd.Process.Signal(syscall.SIGTERM) },
		"hang-up": func(_ *exec.Cmd, replies *os.File) { _ = replies.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			l := rig.New(t, rig.Setup{Main: tallyhand, Config: "rules: [{action: auto}]"})
			replies, stdout, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer replies.Close()
			defer stdout.Close()
			cmd, release := l.Command(), filepath.Join(l.Dir, "release")
			cmd.Stdin, cmd.Stdout = strings.NewReader(fmt.Sprintf(lines, release)), stdout
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			rig.Eventually(t, "the change has begun", func() bool { return tally(l, "n") == 1 })
			end(cmd, replies)
			time.Sleep(200 * time.Millisecond) // time to die in, for a process that would
			if err := os.WriteFile(release, nil, 0o600); err != nil {
				t.Fatal(err)
			}
			if _ = cmd.Wait(); !cmd.ProcessState.Exited() || !strings.Contains(l.Audit(t), `"outcome":"ok","applied":true`) {
				t.Errorf("%s, with the audit log\n%s", cmd.ProcessState, l.Audit(t))
			}
		})
	}
}
