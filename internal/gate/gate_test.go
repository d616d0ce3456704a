package gate_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/gate/gatetest"
	"labhand/internal/state"
	"labhand/schema"
)

// world is a gate on a backend, with a caller.
type world struct {
	*testing.T
	*gate.Gate
	things *gatetest.Things
	caller string
	grants []gate.Grant
}

func newWorld(t *testing.T, yaml string, more ...*gatetest.Things) world {
	things := gatetest.NewThings()
	return world{T: t, Gate: gatetest.Gate(t, t.TempDir(), yaml, gatetest.Module(append([]*gatetest.Things{things}, more...)...)), things: things, caller: "ann"}
}

// restarted is another process on the same state and backend.
func (w world) restarted(yaml string) world {
	w.Gate = gatetest.Gate(w.T, w.Store.Dir(), yaml, gatetest.Module(w.things))
	return w
}

func (w world) as(caller string, grants ...gate.Grant) world {
	w.caller, w.grants = caller, grants
	return w
}

func (w world) view() *gate.View {
	view, err := w.View(w.grants...)
	if err != nil {
		w.Fatal(err)
	}
	return view
}

func text(reply gate.Reply) string {
	if reply.Err != nil {
		return reply.Err.Error()
	}
	return string(reply.Result)
}

// call checks the reply against a regular expression, and returns the id that it names, if any.
func (w world) call(tool, arguments, want string) string {
	w.Helper()
	got := text(w.view().Call(w.Context(), gate.Call{Caller: w.caller, Tool: tool, Arguments: []byte(arguments)}))
	if !regexp.MustCompile(want).MatchString(got) {
		w.Fatalf("%s %s:\n got %s\nwant %s", tool, arguments, got, want)
	}
	return strings.TrimPrefix(regexp.MustCompile(`id=\w+`).FindString(got), "id=")
}

func (w world) approve(id string) *state.Request {
	w.Helper()
	request, err := w.Decide(id, state.Answer{Approve: true, Approver: "op"})
	if err != nil {
		w.Fatal(err)
	}
	return request
}

func (w world) ran(want string) {
	w.Helper()
	if got := w.things.Ran(); got != want {
		w.Fatalf("the changes made are %q, want %q", got, want)
	}
}

func (w world) later(d time.Duration) {
	now := w.Store.Now
	w.Store.Now = func() time.Time { return now().Add(d) }
}

func (w world) audit() (lines []string) {
	for e, err := range w.Store.ReadAudit(schema.Window{}, "") {
		if err != nil {
			w.Fatal(err)
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join([]string{e.Event, e.Caller, e.Tool, string(e.Arguments), e.Decision, e.Approver, e.Outcome}, " ")), " "))
	}
	return lines
}

const (
	web     = `{"thing":"web"}`
	asks    = "^approval_required: "
	changed = `^\{"changed":true`
)

func TestGrantsOnlyEverNarrowEachOther(t *testing.T) {
	w := newWorld(t, `profiles: {look: {tools: ["thing_*"], read_only: true}, fix: {tools: ["thing_*"], exclude: [thing_delete, thing_list, thing_stop]}}`)
	of := func(names ...string) gate.Grant { return gate.Grant{Profiles: names} }
	for want, grants := range map[string][]gate.Grant{
		"thing_list thing_get thing_restart thing_stop thing_delete lab_plan lab_job": nil,
		"thing_list thing_get lab_job":               {{ReadOnly: true}},
		"thing_list thing_get thing_restart lab_job": {of("look", "fix")},
		"thing_get lab_job":                          {of("look"), of("fix")},
		"tool_call lab_job":                          {of("compact", "look")},
	} {
		if got := strings.Join(schema.ToolNames(w.as("ann", grants...).view().Menu()), " "); got != want {
			t.Errorf("%v: got %s, want %s", grants, got, want)
		}
	}
	small := w.as("ann", of("compact", "look"))
	small.call("tool_call", `{"name":"thing_get","arguments":{"thing":"web"}}`, `"name":"web"`)
	small.call("tool_call", `{"name":"thing_restart","arguments":{"thing":"web"}}`, `^not_found: no tool named "thing_restart"`)
	small.call("thing_get", `{"thing":"wbe"}`, `Near names: web\.$`) // without the hint about a hidden tool
	w.call("thing_get", `{"thing":"wbe"}`, `Restart one with thing_restart`)
	w.as("ann", of("compact")).call("tool_call", `{"name":"thing_restart","arguments":"{\"thing\":\"web\"}"}`, asks)
	w.call("thing_exec", web, "^not_found")
	w.restarted("enable: [thing_exec]").call("thing_exec", web, asks)
}

func TestATypoInARuleIsRefusedRatherThanIgnored(t *testing.T) {
	cfg := config.Default()
	cfg.Rules = []config.Rule{
		{Tool: config.Globs("thing_stoop"), Action: config.Deny},
		{Tool: config.Globs("thing_stop"), Args: map[string][]config.Pattern{"name": config.Globs("x")}, Action: config.Deny},
	}
	_, err := gate.New(cfg, state.Open(t.TempDir()), []*schema.Module{gatetest.Module()})
	if err == nil || !strings.Contains(err.Error(), "did you mean thing_stop?") || !strings.Contains(err.Error(), "rules[1].args.name: the rule's tools have no such parameter") {
		t.Errorf("got %v", err)
	}
}

func TestCallersAreRateLimitedEachOnTheirOwn(t *testing.T) {
	w := newWorld(t, "limits: {calls_per_minute: 3, changes_per_minute: 1}")
	w.call("thing_restart", web, asks)
	w.call("thing_restart", web, "^unavailable: rate limit.*changes_per_minute")
	w.call("thing_get", web, "web")
	w.as("ann/another-label").call("thing_get", web, "^unavailable: rate limit.*calls_per_minute.*Wait 20 seconds")
	w.as("bob").call("thing_get", web, "web")
	w.later(time.Minute)
	w.call("thing_get", web, `"web"`)
}

func TestEveryCallIsAuditedWithoutItsSecrets(t *testing.T) {
	w := newWorld(t, "rules: [{tool: thing_stop, action: deny}]")
	w.Redactor = w.Redactor.With("hunter2")
	w.call("nope", `{"password":"x"}`, "^not_found")
	w.call("thing_get", `{"thing":"web","note":"it is hunter2"}`, `"note":"it is \[redacted\]"`)
	w.call("thing_stop", web, "^denied")
	w.approve(w.call("thing_restart", web, asks))
	w.call("thing_restart", web, changed)
	want := `call ann nope {"password":"[redacted]"} refused not_found
call ann thing_get {"thing":"web","note":"it is [redacted]"} auto ok
call ann thing_stop {"thing":"web"} deny denied
call ann thing_restart {"thing":"web"} ask approval_required
approval ann thing_restart {"thing":"web"} approved op ok
intent ann thing_restart {"thing":"web"} ask op
call ann thing_restart {"thing":"web"} ask op ok`
	if got := strings.Join(w.audit(), "\n"); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAProfilesInstructionsReachOnlyItsCallers(t *testing.T) {
	w := newWorld(t, `profiles: {mine: {tools: ["*"], instructions: The NAS sleeps at night.}}`)
	if got := w.as("ann", gate.Grant{Profiles: []string{"mine"}}).view().Instructions(); !strings.HasSuffix(got, ". The NAS sleeps at night.") || strings.Contains(w.view().Instructions(), "NAS") {
		t.Errorf("got %s", got)
	}
}
