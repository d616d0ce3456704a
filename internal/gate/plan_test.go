package gate_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"labhand/internal/gate"
	"labhand/internal/gate/gatetest"
	"labhand/internal/state"
	"labhand/schema"
)

// steps writes the arguments of lab_plan. Each call is a tool and a thing, and perhaps a note.
func steps(calls ...string) string {
	return `{"steps":[` + strings.Join(schema.Each(calls, func(call string) string {
		words := append(strings.Fields(call), "")
		return fmt.Sprintf(`{"tool":%q,"args":{"thing":%q,"note":%q}}`, words[0], words[1], words[2])
	}), ",") + "]}"
}

// after has something else happen once the backend's changes are those.
func (w world) after(ran string, meanwhile func() error) {
	w.things.During = func(context.Context) error {
		if w.things.Ran() == ran {
			return meanwhile()
		}
		return nil
	}
}

func TestAPlanRunsItsStepsInOrderUnderOneApprovalOfItsHighestTier(t *testing.T) {
	w, arguments := newWorld(t, "rules: [{tool: thing_stop, action: auto}]"), steps("thing_stop web", "thing_delete db")
	id := w.call("lab_plan", arguments, asks+`2 steps, in this order\. \(1\) Stop web\. \(2\) Delete db\..*TOTP`)
	reworded := `{"reason":"again","steps":"[{\"args\":{\"thing\":\" web\"},\"tool\":\"thing_stop\"},{\"tool\":\"thing_delete\",\"args\":{\"thing\":\"db\"}}]"}`
	if again := w.call("lab_plan", reworded, asks); again != id {
		t.Errorf("the repeat is %s, not %s", again, id)
	}
	if _, err := w.Decide(id, state.Answer{Approve: true, Approver: "op", Code: w.enrol("")()}); err != nil {
		t.Fatal(err)
	}
	w.call("lab_plan", arguments, `^\{"changed":true,"steps":\[\{"tool":"thing_stop","status":"done","undo":\{"tool":"thing_restart".*\{"tool":"thing_delete","status":"done"`)
	w.ran("Stop web; Delete db")
	want := []string{
		`intent ann thing_stop {"thing":"web"} ask op`, `call ann thing_stop {"thing":"web"} ask op ok`,
		`intent ann thing_delete {"thing":"db"} ask op`, `call ann thing_delete {"thing":"db"} ask op ok`,
	}
	if lines := w.audit(); !slices.Equal(lines[len(lines)-5:len(lines)-1], want) {
		t.Errorf("the audit log has\n%s", strings.Join(lines, "\n"))
	}
}

func TestAPlanThatStopsHalfWayCanBeUndoneAsFarAsItGot(t *testing.T) {
	w, arguments := newWorld(t, ""), steps("thing_stop web", "thing_stop db")
	id := w.approve(w.call("lab_plan", arguments, asks)).ID
	w.after("Stop web", func() error { w.things.Create("db", "new"); return nil })
	w.call("lab_plan", arguments, "^failed: the plan stopped at step 2")
	if undo := w.request(id).Undo; undo == nil || undo.Args["steps"] != `[{"tool":"thing_restart","args":{"thing":"web"}}]` {
		t.Errorf("got %+v", undo)
	}
}

func TestAPlanIsRefusedWholeForOneBadStep(t *testing.T) {
	w := newWorld(t, `{profiles: {p: {tools: [lab_plan, thing_restart, thing_stop, thing_get]}}, rules: [{object: db, action: deny}, {action: auto}]}`).
		as("ann", gate.Grant{Profiles: []string{"p"}})
	for arguments, want := range map[string]string{
		steps("thing_stop web", "thing_stop db"):                "^denied: step 2: a rule denies thing_stop for db",
		steps("thing_stop web", "thing_delete web"):             `^not_found: step 2: no tool named "thing_delete"`,
		steps("thing_stop web", "thing_stop wbe"):               "^not_found: step 2: no thing .*Near names: web",
		steps("thing_get web"):                                  "^invalid: step 1: thing_get is not a single change",
		steps("thing_stop web", "thing_stop web [redacted]"):    "^invalid: step 2: note holds",
		steps(slices.Repeat([]string{"thing_stop web"}, 51)...): "^invalid: steps has 51 steps",
		`{"steps":[]}`:                                                "^invalid: steps has 0 steps",
		`{"steps":["thing_stop"]}`:                                    "^invalid: step 1: it must be",
		`{"steps":[{"tool":"thing_stop"}]}`:                           "^invalid: step 1: thing is required",
		`{"steps":[{"tool":"thing_stop","thing":"web"}]}`:             "^invalid: step 1: it must be",
		`{"steps":[{"tool":"lab_plan","args":` + steps("x y") + `}]}`: "^invalid: step 1: lab_plan is not",
	} {
		w.call("lab_plan", arguments, want)
	}
	w.ran("")
}

func TestAPlanRunsUnaskedOnlyIfEachStepMay(t *testing.T) {
	w := newWorld(t, "rules: [{tool: thing_restart, action: auto, max: 2/1h}, {action: ask}]")
	w.call("lab_plan", steps("thing_restart web", "thing_stop db"), asks)
	w.call("lab_plan", steps("thing_restart web", "thing_restart web", "thing_restart web"), asks+".*only 2/1h")
	w.call("lab_plan", steps("thing_restart web", "thing_restart db", "thing_restart web"), changed)
	w.call("thing_restart", web, asks)
	w.restarted("rules: [{tool: lab_plan, action: deny}, {action: auto}]").call("lab_plan", steps("thing_restart db"), "^denied: a rule denies lab_plan")
	w.ran("Restart web; Restart db; Restart web")
}

func TestAPlanStopsAtTheFirstStepThatFailsOrMayNoLongerRun(t *testing.T) {
	const stopped = `^failed: the plan stopped at step \d of 3\. Steps: 1 thing_stop: done, `
	for name, c := range map[string]struct {
		meanwhile func(w world) error
		want      string
	}{
		"it fails":          {func(world) error { return schema.Errorf(schema.Failed, "no") }, "2 thing_restart: failed, 3 thing_stop: not_run.*To undo step 1: "},
		"its reply is lost": {func(world) error { return schema.Errorf(schema.Timeout, "no") }, "2 thing_restart: outcome_unknown, 3 thing_stop: not_run"},
		"a stranger":        {func(w world) error { w.things.Create("web", "new"); return nil }, "2 thing_restart: done, 3 thing_stop: not_run.*differs from what was shown"},
		"a higher tier":     {func(w world) error { w.amend(func(p *plan) { p.Critical = "so" }); return nil }, "2 thing_restart: done, 3 thing_stop: not_run.*now critical"},
		"a reloaded rule": {
			func(w world) error { w.restarted("rules: [{object: web, action: deny}]").Succeed(w.Gate); return nil },
			"2 thing_restart: done, 3 thing_stop: not_run.*a rule denies",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, arguments := newWorld(t, ""), steps("thing_stop a", "thing_restart b", "thing_stop web")
			w.things.Create("a", "a")
			w.things.Create("b", "b")
			w.approve(w.call("lab_plan", arguments, asks))
			w.after("Stop a; Restart b", func() error { return c.meanwhile(w) })
			w.call("lab_plan", arguments, stopped+c.want)
			w.ran("Stop a; Restart b")
		})
	}
}

func TestAPlanWhoseFirstStepDiffersIsVoid(t *testing.T) {
	w, arguments := newWorld(t, ""), steps("thing_stop web", "thing_stop db")
	id := w.approve(w.call("lab_plan", arguments, asks)).ID
	w.things.Create("web", "new")
	w.call("lab_plan", arguments, asks+".*approval, of "+id+", is void.*in step 1, web has changed or been replaced")
	w.ran("")
}

func TestAStepMayDifferByTheWorkOfEarlierStepsAlone(t *testing.T) {
	for name, c := range map[string]struct {
		before, during []string // what a stranger adds to the list of what deleting web destroys
		want           string
	}{
		"alone":                {want: changed},
		"a stranger before":    {before: []string{"disk 2"}, want: "2 thing_delete: not_run"},
		"a stranger meanwhile": {during: []string{"disk 2"}, want: "2 thing_delete: not_run"},
	} {
		t.Run(name, func(t *testing.T) {
			w, arguments, lost := newWorld(t, ""), steps("thing_restart web", "thing_delete web"), []string{"disk 1"}
			w.amend(func(p *plan) {
				if strings.HasPrefix(p.Summary, "Delete") {
					p.Details = []schema.Detail{{Title: "Lost", Lines: lost}}
				} else {
					p.Makes = []schema.Object{{Name: "snap"}}
				}
			})
			id := w.call("lab_plan", arguments, asks)
			if _, err := w.Decide(id, state.Answer{Approve: true, Approver: "op", Code: w.enrol("")()}); err != nil {
				t.Fatal(err)
			}
			lost = append(lost, c.before...)
			w.after("Restart web", func() error { lost = slices.Concat(lost, []string{"the snapshot snap"}, c.during); return nil })
			w.call("lab_plan", arguments, c.want)
		})
	}
}

// files is a module that writes a note into a thing's file, from which the thing's plans are worked out.
type files struct {
	sync.Map
	// changed has the times of the files that have changed since the test began.
	changed sync.Map
}

func (f *files) source(thing string) schema.Object {
	text, _ := f.LoadOrStore(thing, "old")
	return schema.Object{Name: "/" + thing, ID: text.(string)}
}

func withFiles(t *testing.T) (world, *files) {
	type input struct {
		Thing string `json:"thing" arg:"required,name"`
		Note  string `json:"note"`
	}
	type written struct {
		Changed bool `json:"changed"`
	}
	f, things := &files{}, gatetest.NewThings()
	m := schema.NewModule[*files, *files]("files", "host")
	m.AddTarget("a", "", schema.TargetConfig{}, func() (*files, *files, error) { return f, f, nil })
	schema.Write(m, "file_write", "Write.", func(_ context.Context, _ *files, in input) (schema.Plan[input], error) {
		made := schema.Object{Name: "/" + in.Thing, ID: in.Note, Aliases: []string{in.Thing}}
		return schema.Plan[input]{Summary: "Write " + made.Name, Objects: []schema.Object{{Name: made.Name}}, Makes: []schema.Object{made}, Data: in}, nil
	}, func(ctx context.Context, _ *files, in input) (written, error) {
		if f.Store(in.Thing, in.Note); in.Thing == "new" {
			things.Create("new", "made")
		}
		return written{true}, things.During(ctx)
	})
	things.During = func(context.Context) error { return nil }
	things.Amend = func(p *plan) error {
		p.Sources = []schema.Object{f.source(p.Objects[0].Name), f.source("env")}
		if p.Sources[0].ID == "typo" {
			return schema.Errorf(schema.Failed, "its file has a typo")
		}
		p.Details = []schema.Detail{{Title: "Differences", Lines: []string{"+" + p.Sources[0].ID}, Diff: true}}
		return nil
	}
	module := gatetest.Module(things)
	module.FileAge = func(_ context.Context, _, path string) (time.Duration, error) {
		at, _ := f.changed.LoadOrStore(path, time.Unix(0, 0))
		return time.Since(at.(time.Time)), nil
	}
	return world{T: t, Gate: gatetest.Gate(t, t.TempDir(), "", module, m.Module), things: things, caller: "ann"}, f
}

func TestAnEditAndItsUseRunTogetherUnlessAStrangerEditsToo(t *testing.T) {
	for _, start := range []string{"old", "typo"} {
		for stranger, want := range map[string]string{"": changed, "web": "3 thing_restart: not_run", "env": "3 thing_restart: not_run.*earlier steps: \\S*env\\S* has changed"} {
			for _, when := range []string{"", "Stop ssh2"} { // during the first step, or the second
				w, f := withFiles(t)
				w.things.Create("ssh2", "other")
				f.Store("web", start)
				arguments := steps("file_write web fixed", "thing_stop ssh2", "thing_restart web")
				if id := w.approve(w.call("lab_plan", arguments, asks)).ID; w.request(id).Steps[2].Deferred != (start == "typo") {
					t.Errorf("got %s", w.request(id).Text())
				}
				w.after(when, func() error { f.Store(stranger, "a stranger's"); return nil })
				if stranger == "env" && when == "" {
					want = "2 thing_stop: not_run" // its plan has read that file too
				} else if stranger == "env" {
					want = "3 thing_restart: not_run"
				}
				w.call("lab_plan", arguments, want)
			}
		}
	}
}

func TestAStepThatCannotBePlannedYetTouchesOnlyWhatEarlierStepsMade(t *testing.T) {
	arguments := steps("file_write new text", "thing_restart new")
	w, _ := withFiles(t)
	id := w.approve(w.call("lab_plan", arguments, asks+`.*\(2\) Run thing_restart with \{"thing":"new"\}.*planned when its turn comes`)).ID
	if got := w.request(id).Text(); !strings.Contains(got, "It may touch only what is made by step 1.") {
		t.Error(got)
	}
	w.call("lab_plan", arguments, changed)
	w.ran("Restart new")

	for _, meanwhile := range []func(world){
		func(w world) { w.things.Create("new", "a stranger's") },
		func(w world) { w.amend(func(p *plan) { p.Effects = effectOnDB(false) }) },
	} {
		w, _ = withFiles(t)
		w.approve(w.call("lab_plan", arguments, asks))
		meanwhile(w)
		w.call("lab_plan", arguments, "2 thing_restart: not_run")
		w.ran("")
	}
}

func TestAStepThatCannotBePlannedYetUsesNoFileThatChangedAfterTheRequest(t *testing.T) {
	arguments := steps("file_write new text", "thing_restart new")
	w, f := withFiles(t)
	w.approve(w.call("lab_plan", arguments, asks))
	f.changed.Store("/env", time.Now())
	w.call("lab_plan", arguments, "2 thing_restart: not_run.*/env has changed since the request")
	w.ran("")
}

func TestFiftyStepsKeepTheirStatusesWithinTheBound(t *testing.T) {
	w := newWorld(t, "rules: [{action: auto}]")
	w.call("lab_plan", steps(slices.Repeat([]string{"thing_stop web"}, 50)...), `^\{"changed":true,"steps":\[(\{"tool":"thing_stop","status":"done","undo":[^]]*?){50}\]\}$`)
}
