package gate

import (
	"errors"
	"slices"
	"sync"

	"labhand/internal/config"
	"labhand/schema"
)

// guard applies the rules while a read or a plan runs on its targets.
type guard struct {
	*Scope
	gate *Gate
	call ruleInput
	// planning guards only admit targets: the plan's objects are judged afterwards.
	planning bool
	// admitsAll is for a dry run, which shows a rule that denies like any other.
	admitsAll bool
	// cleared, if set, is what a request has been cleared to read.
	cleared *reach

	mu sync.Mutex
	// denied is the last denial, for the audit line.
	denied verdict
	// touched is what the read or the plan has come to, by target.
	touched map[string][]schema.Object
	// held is set if the read has been stopped for want of consent.
	held *reach
}

// reach is a target, and the objects on it, that a read needs consent for.
type reach struct {
	target  string
	objects []schema.Object
}

func (gd *guard) on(target string) ruleInput {
	s := gd.call
	s.host = target
	return s
}

// Admit implements schema.Guard. It decides where no rule with an object could come first.
func (gd *guard) Admit(target string) error {
	s := gd.on(target)
	rules, general := gd.gate.matching(s)
	v := gd.gate.judge(s, nil)
	// Earlier rules for objects can only matter if they are more lenient.
	if gd.admitsAll || slices.ContainsFunc(rules[:general], func(rule *config.Rule) bool { return v.action.Stricter(rule.Action) }) {
		return nil
	}
	if v.action != config.Deny && (gd.planning || len(rules) > 1) {
		return nil
	}
	return gd.enforce(s, v, nil, schema.ErrLeftOut)
}

// Touch implements schema.Guard.
func (gd *guard) Touch(target string, object schema.Object) error {
	gd.mu.Lock()
	if gd.touched == nil {
		gd.touched = map[string][]schema.Object{}
	}
	gd.touched[target] = append(gd.touched[target], object)
	gd.mu.Unlock()
	if gd.planning {
		return nil
	}
	s, objects := gd.on(target), []schema.Object{object}
	return gd.enforce(s, gd.gate.judge(s, objects), objects, errRule)
}

// Leave implements schema.Guard. A read that came to no object falls under the rules without one.
func (gd *guard) Leave(target string) error {
	gd.mu.Lock()
	untouched := len(gd.touched[target]) == 0
	gd.mu.Unlock()
	if gd.planning || !untouched {
		return nil
	}
	s := gd.on(target)
	return gd.enforce(s, gd.gate.judge(s, nil), nil, schema.ErrLeftOut)
}

// Permits serves schema.Permits. It records nothing, so the rules without a target still judge the read.
func (gd *guard) Permits(target string, object schema.Object) error {
	s := gd.on(target)
	v := gd.gate.judge(s, []schema.Object{object})
	switch {
	case v.action == config.Deny:
		return v.denial(s, errRule)
	case v.atOnce(), gd.cleared != nil && gd.cleared.target == target && !v.action.Stricter(gd.gate.judge(s, gd.cleared.objects).action):
		return nil
	default:
		return schema.Errorf(schema.Denied, "a rule requires approval or notice for %s", object.Name).Hint("Read it with a tool that names it")
	}
}

// errRule reads as schema.ErrLeftOut does, but is about one object rather than a whole target.
var errRule = errors.New("a rule denies")

func (gd *guard) enforce(s ruleInput, v verdict, objects []schema.Object, cause error) error {
	if v.atOnce() {
		return nil
	}
	gd.mu.Lock()
	defer gd.mu.Unlock()
	switch {
	case v.action == config.Deny:
		gd.denied = v
		return v.denial(s, cause)
	case gd.cleared != nil && gd.cleared.target == s.host:
		// What a notify rule has let through must not go on to an object that needs a yes.
		if v.action == config.Ask && gd.gate.judge(s, gd.cleared.objects).action != config.Ask {
			return schema.Errorf(schema.Denied, "a rule requires approval for %s on %s", s.tool.Name, v.object).Hint("Call it for that alone")
		}
		return nil
	case gd.held == nil || gd.held.target == s.host && v.action.Stricter(gd.gate.judge(s, gd.held.objects).action):
		gd.held = &reach{s.host, objects}
	}
	return schema.Errorf(schema.Denied, "a rule requires approval for %s on %s", s.tool.Name, s.host).
		Hint("Call it for that %s alone", s.tool.Module.Param)
}
