package gate_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"labhand/internal/gate"
	"labhand/schema"
)

// modelRule and decide are docs/configuration.md, "Rules", sentence by sentence.
type modelRule struct{ tool, object, thing, action string }

func (r modelRule) String() string {
	text := "{action: " + r.action
	for key, value := range map[string]string{"tool: %q": r.tool, "object: %q": r.object, "args: {thing: %q}": r.thing} {
		if value != "" {
			text += ", " + fmt.Sprintf(key, value)
		}
	}
	return text + "}"
}

func (r modelRule) strict() bool { return r.action == "ask" || r.action == "deny" }

// names: "ask and deny match in any case. auto and notify need the exact case."
func (r modelRule) names(pattern string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		if r.strict() {
			pattern, name = strings.ToLower(pattern), strings.ToLower(name)
		}
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func strictest(actions ...string) string {
	order := []string{"auto", "notify", "ask", "deny"}
	return slices.MaxFunc(actions, func(a, b string) int { return slices.Index(order, a) - slices.Index(order, b) })
}

func decideObject(rules []modelRule, o schema.Object) string {
	own := func(r modelRule) bool {
		return r.names(r.object, o.Name) || r.names(r.object, o.Aliases...) || r.strict() && r.names(r.object, o.Roles...)
	}
	var actions []string
	ownDone, groupDone := false, len(o.Groups) == 0
	for _, r := range rules {
		if r.object == "" {
			if len(actions) == 0 { // "A rule without an object decides where no rule before it has."
				actions = append(actions, r.action)
			}
			break
		}
		inGroup := r.names(r.object, o.Groups...)
		if !ownDone && own(r) || !groupDone && inGroup && !own(r) { // "The first rule that matches any of them decides", and one for its stack.
			actions = append(actions, r.action)
		}
		ownDone, groupDone = ownDone || own(r), groupDone || inGroup
	}
	if len(actions) == 0 {
		return "ask"
	}
	for _, r := range rules { // "An ask or deny that names the object or its group without a wildcard wins wherever it stands."
		if r.strict() && r.object != "" && !strings.Contains(r.object, "*") && (own(r) || r.names(r.object, o.Groups...)) {
			actions = append(actions, r.action)
		}
	}
	return strictest(actions...)
}

func decide(rules []modelRule, tool, given string, objects []schema.Object, effects []schema.Effect, protected string) (action, tier string) {
	resolved := []string{given}
	if len(objects) == 1 {
		resolved = append(append(resolved, objects[0].Name), objects[0].Aliases...)
	}
	rules = schema.Where(rules, func(r modelRule) bool {
		return (r.tool == "" || r.names(r.tool, tool)) && (r.thing == "" || r.names(r.thing, given) || r.strict() && r.names(r.thing, resolved...))
	})
	action, tier = "auto", "write"
	for _, e := range append(schema.Each(objects, func(o schema.Object) schema.Effect { return schema.Effect{Object: o, Down: tool == "thing_stop"} }), effects...) {
		action = strictest(action, decideObject(rules, e.Object))
		if tool == "thing_delete" || e.Down && slices.Contains(append(e.Names(), e.Roles...), protected) {
			action, tier = strictest(action, "ask"), "critical"
		}
	}
	return action, tier
}

func TestVerdictsAreThoseOfTheDocumentedRules(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	webThing := schema.Object{Name: "web", ID: "id-web", Aliases: []string{"www"}, Groups: []string{"app"}, Roles: []string{"nginx"}}
	db := schema.Object{Name: "db", ID: "id-db", Groups: []string{"app"}, Roles: []string{"postgres"}}
	ssh := schema.Object{Name: "ssh.service", ID: "id-ssh", Aliases: []string{"ssh"}}
	resolves := map[string][]schema.Object{"web": {webThing}, "www": {webThing}, "id-web": {webThing}, "db": {db}, "app": {db, webThing}, "ssh": {ssh}}
	seen := map[string]int{}
	for range 300 {
		rules := make([]modelRule, random.IntN(6))
		for i := range rules {
			rules[i] = modelRule{
				pick("", "", "thing_stop", "thing_*"), pick("", "*", "web", "WEB", "www", "w*", "app", "a*", "db", "nginx", "post*", "ssh", "ssh.service"),
				pick("", "", "", "", "web", "www", "db", "app"), pick("auto", "auto", "notify", "ask", "deny"),
			}
		}
		protected := pick("none", "www", "app", "postgres", "ssh")
		config := fmt.Sprintf("{protected: [%s], rules: [%s]}", protected, strings.Join(schema.Each(rules, modelRule.String), ", "))
		w := newWorld(t, config)
		w.things.Put(webThing)
		for range 12 {
			tool, given := pick("thing_stop", "thing_restart", "thing_restart", "thing_delete"), pick("web", "www", "id-web", "db", "app", "ssh")
			effects := []schema.Effect{{Object: resolves[pick("db", "ssh")][0], Down: random.IntN(2) == 0}}[:random.IntN(2)]
			w.amend(func(p *plan) { p.Effects = effects })
			var got gate.Preview
			reply := w.view().DryRun(t.Context(), gate.Call{Caller: "ann", Tool: tool, Arguments: fmt.Appendf(nil, `{"thing":%q}`, given)})
			action, tier := decide(rules, tool, given, resolves[given], effects, protected)
			if err := json.Unmarshal(reply.Result, &got); err != nil || string(got.Action) != action || string(got.Tier) != tier {
				t.Fatalf("%s\n%s %s, with %v: want %s and %s, got %s", config, tool, given, effects, action, tier, text(reply))
			}
			if seen[action]++; action == "deny" { // a call is stopped at more than one place
				w.call(tool, `{"thing":"`+given+`"}`, "^denied: a rule denies")
			}
		}
	}
	for _, action := range []string{"auto", "notify", "ask", "deny"} {
		if seen[action] < 50 {
			t.Errorf("too few cases: %v", seen)
		}
	}
}
