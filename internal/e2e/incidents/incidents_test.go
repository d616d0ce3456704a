package incidents

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/internal/e2e/rig"
	"labhand/schema/jsontree"
)

const (
	resultBytes = 2000
	maxCalls    = 3
	wholeMenu   = "all tools"
)

// leastTraced is the percentage of noticed incidents whose cause next must reach, for each menu.
var leastTraced = map[string]int{wholeMenu: 90, "repair": 90, "triage": 80}

// tally has the names of the incidents that got as far as each mark.
type tally struct {
	mu    sync.Mutex
	names map[string][]string
}

func (c *tally) add(mark string, i Incident) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.names[mark] = append(c.names[mark], i.Name)
}

// of says how many of one mark's incidents reached another, and which did not.
func (c *tally) of(mark, among string) string {
	missed := slices.DeleteFunc(slices.Clone(c.names[among]), func(name string) bool { return slices.Contains(c.names[mark], name) })
	return strings.TrimSuffix(fmt.Sprintf("%s: %d of %d; not %s", mark, len(c.names[mark]), len(c.names[among]), strings.Join(missed, ", ")), "; not ")
}

func TestIncidentsAreNoticedTracedAndCured(t *testing.T) {
	all, err := All()
	if err != nil {
		t.Fatal(err)
	}
	groups := map[string][]Incident{}
	for _, i := range all {
		groups[i.Group] = append(groups[i.Group], i)
	}
	counts := &tally{names: map[string][]string{}}
	// Not t.Parallel, which would run only as many hosts as there are cores. They mostly wait.
	var hosts sync.WaitGroup
	for name, group := range groups {
		hosts.Go(func() {
			t.Run(name, func(t *testing.T) {
				lab := rig.Boot(t)
				for _, i := range group {
					t.Run(i.Name, func(t *testing.T) { play(t, lab, i, counts) })
				}
			})
		})
	}
	hosts.Wait()

	t.Logf("%d incidents", len(counts.names["played"]))
	t.Log(counts.of("noticed", "with a sign"))
	for _, menu := range []string{wholeMenu, "repair", "triage"} {
		mark := "traced with " + menu
		t.Log(counts.of(mark, "with a sign"))
		// A share says nothing of the few that -run picks.
		if len(counts.names["played"]) == len(all) && 100*len(counts.names[mark]) < leastTraced[menu]*len(counts.names["with a sign"]) {
			t.Errorf("under %d%% are %s", leastTraced[menu], mark)
		}
	}
	t.Log(counts.of("cured", "repairable"))
	t.Log(counts.of("cured with no command of the operator's", "repairable"))
	t.Log(counts.of("cured within repair", "repairable"))
}

func play(t *testing.T, lab *rig.Lab, i Incident, counts *tally) {
	counts.add("played", i)
	if i.Row != nil {
		counts.add("with a sign", i)
	}
	if i.NoCure == "" {
		counts.add("repairable", i)
	}
	t.Cleanup(func() { lab.Sh(t, Script("tidy")) })
	config, err := Config(i)
	if err != nil {
		t.Fatal(err)
	}
	lab.Sh(t, Script(i.Scene+"true"))
	labhand := rig.New(t, rig.Setup{Lab: lab, Config: config})
	bound := fmt.Sprint("--result-bytes=", resultBytes)
	agents := map[string]*rig.Agent{wholeMenu: labhand.Launch(t, bound), "repair": labhand.Launch(t, bound, "--profile=repair"), "triage": labhand.Launch(t, "--profile=triage")}
	agent := agents[wholeMenu]
	if i.Trigger != nil {
		agent.Change(t, i.Trigger.Tool, i.Trigger.Arguments()).Fails(t, "failed")
		lab.Sh(t, Script("settled() { "+i.Settled+"; }; await settled"))
	}
	if _, err := lab.Try(Script(i.Check)); err == nil {
		t.Fatal("the check passes before the cure")
	}

	if i.Row != nil {
		for menu, agent := range agents {
			if trace(t, agent, notice(t, agent, *i.Row), i.Words) {
				counts.add("traced with "+menu, i)
			}
		}
		counts.add("noticed", i)
	}
	if i.NoCure != "" {
		return
	}
	cure := i.CureCall()
	agent.Change(t, cure.Tool, cure.Arguments()).Want(t, `{"changed": true}`)
	lab.Sh(t, Script("check() { "+i.Check+"; }; await check"))
	counts.add("cured", i)
	if !slices.ContainsFunc(i.Cure, func(c Call) bool { return strings.HasPrefix(c.Tool, "cmd_") }) {
		counts.add("cured with no command of the operator's", i)
	}
	if !slices.ContainsFunc(i.Cure, func(c Call) bool {
		return !slices.ContainsFunc(agents["repair"].Tools, func(tool *mcp.Tool) bool { return tool.Name == c.Tool })
	}) {
		counts.add("cured within repair", i)
	}
}

// notice finds a row in the overview. It asks again only if the overview says that it missed
// something, as it does when a loaded host is slow to answer.
func notice(t *testing.T, agent *rig.Agent, want Row) jsontree.Value {
	t.Helper()
	for range 5 {
		whole := true
		for offset := "0"; offset != ""; {
			page := agent.Finish(t, "lab_overview", `{"offset": `+offset+`}`)
			for _, row := range page.JSON.Get("items").Items {
				if row.Get("kind").Text == want.Kind && row.Get("name").Text == want.Name {
					return row
				}
			}
			whole, offset = whole && !page.IsError && page.JSON.Get("skipped").IsNull(), page.JSON.Get("next_offset").Text
		}
		if whole {
			break
		}
	}
	t.Fatalf("the overview has no row for the %s %s", want.Kind, want.Name)
	return jsontree.Value{}
}

// trace follows next from a row, and reports whether all the words came up on the way. Each call
// that is suggested on the way, under also too, must work as given.
func trace(t *testing.T, agent *rig.Agent, row jsontree.Value, words []string) bool {
	t.Helper()
	call := func(lead jsontree.Value) rig.Reply {
		reply := agent.Finish(t, lead.Get("tool").Text, strings.TrimPrefix(string(lead.Get("args").JSON()), "null"))
		// A change, such as a refresh of the package lists, works if it is planned.
		if reply.IsError && reply.Code() != "timeout" && reply.Code() != "approval_required" || len(reply.Text) > resultBytes {
			t.Errorf("the suggested call %s gives %d bytes: %s", lead.JSON(), len(reply.Text), reply.Text)
		}
		return reply
	}
	read, next := string(row.JSON()), row.Get("next")
	found := func() bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(read), strings.ToLower(word)) })
	}
	// The row's own call is tried even if the row says it all.
	for calls := 0; calls < maxCalls && !next.IsNull() && (calls == 0 || !found()); calls++ {
		reply := call(next)
		read, next = read+reply.Text, reply.JSON.Get("next")
		for _, other := range reply.JSON.Get("also").Items {
			call(other)
		}
	}
	if !found() {
		t.Logf("next does not lead to %q", words)
	}
	return found()
}

func TestAllIncidentsFitInOneConfig(t *testing.T) {
	all, err := All()
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]bool{}
	for _, i := range all {
		if names[i.Name] {
			t.Errorf("two incidents are named %s", i.Name)
		}
		names[i.Name] = true
	}
	config, err := Config(all...)
	if err != nil {
		t.Fatal(err)
	}
	// Listing the tools connects to nothing.
	tools := rig.New(t, rig.Setup{Config: config}).Run(t, "tools")
	for _, i := range all {
		for _, step := range i.Cure {
			if !strings.Contains(tools, step.Tool) {
				t.Errorf("%s is cured by %s, which its config does not offer", i.Name, step.Tool)
			}
		}
	}
}
