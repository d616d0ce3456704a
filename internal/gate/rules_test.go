package gate_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"labhand/internal/gate"
	"labhand/internal/gate/gatetest"
	"labhand/internal/state"
)

func TestTheFirstRuleForEachObjectDecidesAndTheStrictestWins(t *testing.T) {
	const denied = "^denied: a rule denies"
	for _, c := range []struct{ name, rules, tool, arguments, want string }{
		{"auto", `{tool: thing_restart, action: auto}`, "thing_restart", web, changed},
		{"the first match", `{target: web, action: auto}, {action: deny}`, "thing_restart", web, changed},
		{"the message", `{target: "w*", action: deny, message: It must stay up.}`, "thing_stop", web, denied + " thing_stop for web: It must stay up. Do not"},
		{"an id can't slip past", `{target: web, action: deny}`, "thing_stop", `{"thing":"id-web"}`, denied},
		{"nor can a group", `{target: db, action: deny}, {action: auto}`, "thing_stop", `{"thing":"app"}`, denied},
		{"a group's rule covers its members", `{target: app, action: deny}`, "thing_stop", web, denied},
		{"a lenient rule for a group does not beat one for a member", `{target: app, action: auto}, {target: db, action: deny}`, "thing_stop", `{"thing":"db"}`, denied},
		{"a catch-all does not undo the rule before it", `{target: web, action: auto}, {target: "*", action: deny}`, "thing_restart", web, changed},
		{"one member that needs asking", `{target: web, action: auto}`, "thing_restart", `{"thing":"app"}`, asks},
		{"a denial ignores case", `{target: WEB, action: deny}`, "thing_stop", web, denied},
		{"a permission does not", `{target: WEB, action: auto}`, "thing_stop", web, asks},
		{"critical is never lowered", `{action: auto}`, "thing_delete", web, asks + ".*TOTP"},
		{"stopping a protected name is critical", `{action: auto}`, "thing_stop", `{"thing":"id-ssh"}`, asks + ".*TOTP"},
		{"restarting it is not", `{action: auto}`, "thing_restart", `{"thing":"ssh.service"}`, changed},
		{"arguments", `{args: {note: "re:/(admin|login)"}, action: deny}`, "thing_get", `{"thing":"web","note":"http://x/admin/"}`, denied},
		{"other arguments", `{args: {note: "re:/(admin|login)"}, action: deny}`, "thing_get", `{"thing":"web","note":"http://x/"}`, `"name":"web"`},
		{"a caller", `{caller: ann, action: deny}`, "thing_list", `{}`, denied},
		{"another caller", `{caller: bob, action: deny}`, "thing_list", `{}`, `"total":1`},
		{"a read by id", `{target: web, action: deny}`, "thing_get", `{"thing":"id-web"}`, denied},
		{"a denied tool does not tell which names exist", `{tool: thing_stop, action: deny}`, "thing_stop", `{"thing":"wbe"}`, denied},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, "rules: ["+c.rules+"]")
			w.call(c.tool, c.arguments, c.want)
			if c.want != changed {
				w.ran("")
			}
		})
	}
}

func TestAFanOutLeavesOutADeniedHost(t *testing.T) {
	w := newWorld(t, "rules: [{host: b, action: deny}]", gatetest.NewThings())
	w.call("thing_list", `{}`, `^\{"total":1,"items":\[\{"host":"a".*"skipped":\[\{"source":"b","reason":"a rule denies thing_list on b`)
	w.call("thing_restart", web, asks+"On a: restart web")
	w.call("thing_restart", `{"thing":"web","host":"b"}`, "^denied")
}

func TestAMaxTurnsIntoAskingForThatTargetOnly(t *testing.T) {
	const rules = "rules: [{tool: thing_restart, action: auto, max: 2/1h}]"
	w := newWorld(t, rules)
	w.call("thing_restart", web, changed)
	w.call("thing_restart", `{"thing":"id-web"}`, changed)
	w = w.restarted(rules)
	w.call("thing_restart", web, asks+".*only 2/1h")
	w.call("thing_restart", `{"thing":"db"}`, changed)
	w.later(61 * time.Minute)
	w.call("thing_restart", web, changed)
}

func TestARuleCanHaveAReadWaitForApproval(t *testing.T) {
	w := newWorld(t, "rules: [{tool: thing_get, target: db, action: ask}]")
	w.call("thing_get", web, `"name":"web"`)
	w.approve(w.call("thing_get", `{"thing":"db"}`, asks))
	w.call("thing_get", `{"thing":"db"}`, `"name":"db"`)
	w.call("thing_get", `{"thing":"db"}`, asks)
}

func TestANotifyRuleDoesNotCarryAReadPastAnAskRule(t *testing.T) {
	w := newWorld(t, "rules: [{target: db, action: notify}, {target: web, action: ask}]")
	w.call("thing_get", `{"thing":"db"}`, `"name":"db"`)
	w.call("thing_get", `{"thing":"app"}`, "^denied: a rule requires approval for thing_get on web")
}

type told []string

func (n *told) Requested(r state.Request) { *n = append(*n, "asked "+r.Summary) }
func (n *told) Ran(r state.Request)       { *n = append(*n, "ran "+r.Summary) }

func (*told) Close() {}

func TestTheOperatorIsToldOnceOfEachRequestAndOfEachNotifyRule(t *testing.T) {
	w, notifier := newWorld(t, "rules: [{target: db, action: notify}]"), &told{}
	w.Notifier = notifier
	w.call("thing_restart", web, asks)
	w.call("thing_restart", web, asks)
	w.call("thing_restart", `{"thing":"db"}`, changed)
	if got := strings.Join(*notifier, " "); got != "asked Restart web. ran Restart db." {
		t.Errorf("got %s", got)
	}
}

func TestADryRunShowsThePlanAndTheRuleAndFilesNothing(t *testing.T) {
	w := newWorld(t, "rules:\n  - {target: db, action: deny}")
	got := text(w.view().DryRun(t.Context(), gate.Call{Caller: "ann", Tool: "thing_stop", Arguments: []byte(`{"thing":"app"}`)}))
	if !regexp.MustCompile(`"plan":"Stop db, web.".*"action":"deny","rule":".*mcp-servers.yaml:2"`).MatchString(got) {
		t.Errorf("got %s", got)
	}
	if requests, err := w.Requests(true); err != nil || len(requests) > 0 {
		t.Errorf("got %v, %v", requests, err)
	}
}

func TestADryRunOfAReadJudgesTheNameThatIsGiven(t *testing.T) {
	w := newWorld(t, "rules:\n  - {target: db, action: deny}")
	for name, want := range map[string]string{"db": `"action":"deny","rule":".*mcp-servers.yaml:2"`, "web": `"action":"auto"`} {
		if got := text(w.view().DryRun(t.Context(), gate.Call{Caller: "ann", Tool: "thing_get", Arguments: []byte(`{"thing":"` + name + `"}`)})); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestADryRunCountsWhatAMaxHasLeftAndSpendsNone(t *testing.T) {
	w := newWorld(t, "rules: [{tool: thing_restart, action: auto, max: 2/1h}]")
	for _, c := range []struct {
		steps int
		want  string
	}{{3, `"action":"ask".*a max is used up`}, {2, `"action":"auto"`}, {2, `"action":"auto"`}} {
		arguments := steps(slices.Repeat([]string{"thing_restart web"}, c.steps)...)
		if got := text(w.view().DryRun(t.Context(), gate.Call{Caller: "ann", Tool: "lab_plan", Arguments: []byte(arguments)})); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%d steps give %s", c.steps, got)
		}
	}
}

func TestAMaxHoldsUnderAnyOfAnObjectsNames(t *testing.T) {
	for name, thing := range map[string]string{"ssh": `{"thing":"ssh.service"}`, "ssh.service": `{"thing":"ssh"}`, "app": web} {
		w := newWorld(t, `rules: [{target: `+name+`, action: auto, max: 1/1h}, {target: "*", action: auto}]`)
		w.call("thing_restart", thing, changed)
		w.call("thing_restart", thing, asks+".*only 1/1h")
	}
}

func TestCheckNamesEachRuleThatCannotHold(t *testing.T) {
	for config, want := range map[string]string{
		`rules: [{tool: thing_stop, object: "w*", action: deny}, {tool: "thing_*", object: app, action: auto}, {action: ask}]`: ``,
		`rules: [{object: "*", action: ask}, {object: postgres, action: deny}, {object: "/etc/*", action: auto}]`:              `rules\[2\] has no effect: rules\[0\], at \S+, comes first[^|]*`,
		`rules: [{tool: [tool_call, thing_stop], action: deny}]`:                                                               `rules\[0\] has no effect on tool_call: rules see the call.*`,
		`rules: [{tool: lab_plan, action: auto}]`:                                                                              `.* on lab_plan: each step is judged.*`,
		`rules: [{tool: "*_delete", action: notify}]`:                                                                          `.* on \*_delete: a critical change always needs approval\.`,
		`rules: [{tool: thing_stop, args: {reason: "*urgent*"}, action: deny}]`:                                                `.*rules do not see a reason.*`,
		`rules: [{tool: thing_list, object: web, action: deny}]`:                                                               `.*takes no rows out of a list\.`,
		`rules: [{tool: thing_stop, action: auto}, {tool: thing_stop, object: "w*", action: deny}]`:                            `rules\[1\] has no effect: rules\[0\].*`,
		`rules: [{tool: thing_stop, object: web, action: auto}, {object: web, action: deny}]`:                                  `rules\[0\] has no effect: rules\[1\].*without a wildcard.*`,
		`protected: [wbe, app, postgres]`:                                                                                      `protected: "wbe" matches nothing that exists now; did you mean web\?`,
		`rules: [{object: postgres, action: auto}]`:                                                                            `rules\[0\].object: "postgres" matches nothing.*`,
		`rules: [{object: "dbb*", action: deny}]`:                                                                              `rules\[0\].object: "dbb\*" matches nothing.*db\?`,
		`rules: [{caller: ann, tool: "*_restart", action: notify}]`:                                                            `rules\[0\] lets what is protected restart unasked.*: ssh.service\..*`,
		`rules: [{tool: thing_restart, action: auto}, {object: ssh, action: ask}]`:                                             ``,
	} {
		w := newWorld(t, config)
		got := regexp.MustCompile(`\S+yaml:1: `).ReplaceAllString(strings.Join(append(w.RuleWarnings(), w.NameWarnings(t.Context())...), "|"), "")
		if !regexp.MustCompile("^"+want+"$").MatchString(got) || strings.Contains(got, "|") {
			t.Errorf("%s\ngot %s", config, got)
		}
	}
}
