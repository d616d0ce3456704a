package contract

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"labhand/internal/e2e/rig"
	"labhand/schema/jsontree"
)

func (r *run) change(t *testing.T, c Case) {
	r.ran++
	if c.Setup != nil {
		c.Setup(t)
	}
	if c.Drift != nil {
		r.drift(t, c)
	}
	const reason = "The contract says so."
	args, before := c.args(t), r.Snapshot(t)
	asked := r.agent.Call(t, c.Tool, string(args.With("reason", jsontree.Str(reason)).JSON()))
	if c.Plan == "" {
		c.expect(t, asked)
		r.unchanged(t, before, "a refused change")
		return
	}
	if asked.Code() != "approval_required" {
		t.Fatalf("want approval_required for %s, got: %s", c.Plan, asked.Text)
	}
	request := r.request(t, asked)
	if sentence := request.Get("summary").Text; !regexp.MustCompile(c.Plan).MatchString(sentence) || !strings.Contains(asked.Text, sentence[:min(len(sentence), 200)]) {
		t.Fatalf("want the plan %s, got: %s", c.Plan, asked.Text)
	}
	if request.Get("agent_reason").Text != reason {
		t.Errorf("the request lacks the agent's reason: %s", request.JSON())
	}
	if r.tool(c.Tool).Tier == "critical" && !strings.Contains(asked.Text, "TOTP") {
		t.Errorf("a critical change asks for no code: %s", asked.Text)
	}
	if again := r.agent.Call(t, c.Tool, string(args.JSON())); again.Request(t) != asked.Request(t) {
		t.Errorf("repeating the call made another request: %s", again.Text)
	}
	if c.Fails == "" {
		plan := sync.OnceValue(func() string { return r.plan(t, c.Tool, args) })
		r.vary(c, args, func(other jsontree.Value) bool { return r.plan(t, c.Tool, other) != plan() })
	}
	r.unchanged(t, before, "plans and unapproved calls")

	r.agent.Approve(t, asked)
	up := r.Up(t)
	reply := r.agent.Finish(t, c.Tool, string(args.JSON()))
	c.expect(t, reply)
	r.onlyNamedWentDown(t, request, up)
	if c.After != nil {
		c.After(t)
	}
	if c.Undone != nil {
		r.undo(t, reply.JSON.Get("undo"))
		c.Undone(t)
	}
}

// request returns what the approver is shown.
func (r *run) request(t *testing.T, asked rig.Reply) jsontree.Value {
	t.Helper()
	all := parse([]byte(r.agent.Run(t, "approvals", "--all", "--json"))).Items
	return all[slices.IndexFunc(all, func(request jsontree.Value) bool { return request.Get("id").Text == asked.Request(t) })]
}

// drift checks that an approval does not outlast the world that it was given for.
func (r *run) drift(t *testing.T, c Case) {
	args := string(c.args(t).JSON())
	asked := r.agent.Call(t, c.Tool, args)
	r.agent.Approve(t, asked)
	restore := c.Drift(t)
	before := r.Snapshot(t)
	again := r.agent.Finish(t, c.Tool, args)
	r.unchanged(t, before, "an approval for another world")
	if status := r.request(t, asked).Get("status").Text; again.Code() != "approval_required" || status != "void" {
		t.Fatalf("after the world changed, the request is %s, and the call gives: %s", status, again.Text)
	}
	r.agent.Call(t, "lab_job", `{"id": "`+again.Request(t)+`", "cancel": true}`).Want(t, `{"cancelled": true}`)
	restore()
}

func (r *run) onlyNamedWentDown(t *testing.T, request jsontree.Value, before map[string]string) {
	var named []string
	for _, plan := range append(request.Get("steps").Items, request) {
		for _, object := range slices.Concat(plan.Get("objects").Items, plan.Get("effects").Items) {
			named = append(named, cmp.Or(object.Text, object.Get("name").Text))
		}
	}
	after := r.Up(t)
	for name, was := range before {
		if now, up := after[name]; (!up || now != was) && !slices.Contains(named, name) {
			t.Errorf("%s went down, and the plan named only %q", name, named)
		}
	}
}

func (r *run) undo(t *testing.T, call jsontree.Value) {
	if call.IsNull() {
		t.Fatal("the result has no undo")
	}
	tool, args := call.Get("tool").Text, string(jsontree.Obj(call.Get("args").Members...).JSON())
	r.agent.Approve(t, r.agent.Call(t, tool, args))
	r.agent.Finish(t, tool, args).Want(t, `{"changed": true}`)
}

// plan returns the sentence and details of a dry run, or nothing if the call is refused.
func (r *run) plan(t *testing.T, tool string, args jsontree.Value) string {
	words := []string{"call", tool, "--dry-run", "--json"}
	for _, m := range args.Members {
		if m.Value.Kind == jsontree.String {
			words = append(words, m.Key+"="+m.Value.Text)
		} else {
			words = append(words, m.Key+"="+string(m.Value.JSON()))
		}
	}
	out := r.agent.Try(t, words...)
	if out.Status != 0 && !regexp.MustCompile(`^(invalid|not_found|conflict|denied|failed): `).MatchString(out.Stderr) {
		t.Fatalf("labhand %v: %s", words, out.Stderr)
	}
	preview := parse([]byte(out.Stdout))
	return preview.Get("plan").Text + string(jsontree.Arr(preview.Get("details").Items...).JSON())
}
