package lab_test

import (
	"context"
	"testing"
	"time"

	"labhand/internal/config"
	"labhand/internal/e2e/rig"
	"labhand/internal/gate"
	"labhand/internal/gate/gatetest"
	"labhand/internal/lab"
	"labhand/schema"
)

// hosts has a host for each report, which is its answer to every question. One with none is down.
func hosts(reports ...*schema.Report) *schema.Module {
	m := schema.NewModule[*schema.Report, *schema.Report]("box", "host")
	for i, r := range reports {
		m.AddTarget(string(rune('a'+i)), "", schema.TargetConfig{}, func() (_, _ *schema.Report, err error) {
			if r == nil {
				err = schema.Errorf(schema.Unavailable, "no route to host")
			}
			return r, r, err
		})
	}
	schema.Read(m, "box_list", "List.", func(context.Context, *schema.Report, struct{}) (struct{}, error) { return struct{}{}, nil })
	schema.Problems(m, "box_list", func(_ context.Context, r *schema.Report) (schema.Report, error) { return *r, nil })
	schema.Events(m, "box_list", func(_ context.Context, r *schema.Report, _ schema.Window) (schema.Report, error) { return *r, nil })
	schema.Lookup(m, "box_list", func(_ context.Context, r *schema.Report, _ string) (schema.Report, error) { return *r, nil })
	return m.Module
}

func call(t *testing.T, yaml, tool, arguments string, reports ...*schema.Report) rig.Reply {
	view, err := gatetest.Build(t, t.TempDir(), yaml, func(cfg *config.Config) []*schema.Module { return []*schema.Module{lab.New(cfg), hosts(reports...)} }).View()
	if err != nil {
		t.Fatal(err)
	}
	reply := view.Call(t.Context(), gate.Call{Caller: "ann", Tool: tool, Arguments: []byte(arguments)})
	return rig.ReplyOf(reply.Result, reply.Err)
}

func TestTheOverviewPutsTheWorstOfAllHostsFirst(t *testing.T) {
	a := &schema.Report{Healthy: map[string]int{"boxes": 2}, Problems: []schema.Problem{{Severity: schema.SeverityWarning, Name: "slow"}, {Severity: schema.SeverityCritical, Name: "noisy"}}}
	b := &schema.Report{Healthy: map[string]int{"boxes": 3}, Problems: []schema.Problem{{Severity: schema.SeverityCritical, Name: "dead", Next: []schema.Call{schema.Next("box_list")}}}}
	call(t, "ignore: [noisy]", "lab_overview", "", a, b).Want(t, `{"ignored": 1, "healthy": {"boxes": 5},
		"items": [{"host": "b", "name": "dead", "next": {"tool": "box_list", "args": {"host": "b"}}}, {"host": "a", "name": "slow"}]}`)
}

func TestAnExactMatchComesFirstFromWhicheverHost(t *testing.T) {
	call(t, "", "lab_find", `{"query": " web "}`, &schema.Report{Matches: []schema.Match{{Name: "webhook"}}}, &schema.Report{Matches: []schema.Match{{Name: "web", Exact: true}}}).
		Want(t, `{"items": [{"name": "web"}, {"name": "webhook"}]}`)
}

func TestTheTimelineMergesHostsWithinItsWindowAndCannotBeSearchedForASecret(t *testing.T) {
	ago := func(hours time.Duration, name string) schema.Event {
		return schema.Event{Time: time.Now().Add(-hours * time.Hour), Name: name, What: "failed with password=hunter2222"}
	}
	a, b := &schema.Report{Events: []schema.Event{ago(3, "third"), ago(1, "first"), ago(30, "old")}}, &schema.Report{Events: []schema.Event{ago(2, "second")}}
	call(t, "", "lab_timeline", "", a, b).Want(t, `{"items": [{"name": "first"}, {"name": "second"}, {"name": "third"}]}`)
	call(t, "", "lab_timeline", `{"since": "2d", "until": "150m"}`, a, b).Want(t, `{"items": [{"name": "third"}, {"name": "old"}]}`)
	call(t, "", "lab_timeline", `{"contains": "hunter"}`, a, b).Want(t, `{"items": []}`)
}

func TestAHostThatIsDownIsNeverNothingFound(t *testing.T) {
	for tool, arguments := range map[string]string{"lab_find": `{"query": "web"}`, "lab_timeline": ""} {
		call(t, "", tool, arguments, &schema.Report{}, nil).Want(t, `{"items": [], "skipped": [{"reason": "~no route to host"}]}`)
		call(t, "", tool, arguments, nil, nil).Fails(t, "unavailable: .*no route to host")
	}
}
