package gate

import (
	"maps"
	"slices"
	"strings"

	"labhand/internal/config"
	"labhand/internal/state"
	"labhand/schema"
)

// ruleInput is a call as the rules see it.
type ruleInput struct {
	caller string
	tool   *schema.Tool
	args   map[string][]string
	host   string
	// resolved has, for each argument that names objects, all the own names of those.
	resolved map[string][]string
}

// verdict is what the rules say. rule is nil where the tier's default decided.
type verdict struct {
	action config.Action
	rule   *config.Rule
	object string
	// role is the object's role for which the rule holds, if it holds for none of its names.
	role   string
	quotas []state.Quota
}

func ownNames(o schema.Object) []string { return append([]string{o.Name}, o.Aliases...) }

func holdsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// resolving notes which of a call's arguments stand for which of its objects.
func (s ruleInput) resolving(objects []schema.Object) ruleInput {
	s.resolved = map[string][]string{}
	for _, p := range s.tool.Params() {
		for _, value := range s.args[p.Name] {
			named := schema.Where(objects, func(o schema.Object) bool { return holdsFold(ownNames(o), value) })
			isGroup := slices.ContainsFunc(objects, func(o schema.Object) bool { return holdsFold(o.Groups, value) })
			if p.NamesObject() && len(named) == 0 && !isGroup {
				named = objects[:min(1, len(objects))] // it was given as an id, or in another form
			}
			for _, o := range named {
				s.resolved[p.Name] = append(s.resolved[p.Name], ownNames(o)...)
			}
		}
	}
	return s
}

// matches checks every condition but object. A rule that restricts matches generously: in any case,
// on any item of an array, and on what an argument resolves to. One that permits needs the exact
// case, and every item.
func (s ruleInput) matches(rule *config.Rule) bool {
	holds := func(patterns []config.Pattern, texts ...string) bool {
		return len(patterns) == 0 || matchesAny(rule, patterns, texts)
	}
	user, label, _ := strings.Cut(s.caller, "/")
	callers := []string{s.caller, user}
	if label != "" {
		callers = append(callers, label)
	}
	if !holds(rule.Tool, s.tool.Name) || !holds(rule.Caller, callers...) || !holds(rule.Host, s.host) {
		return false
	}
	for name, patterns := range rule.Args {
		values := s.args[name]
		if name == s.tool.Module.Param {
			values = []string{s.host}
		}
		switch {
		case len(values) == 0:
			return false
		case restricts(rule):
			if !holds(patterns, slices.Concat(values, s.resolved[name], []string{strings.Join(values, " ")})...) {
				return false
			}
		case slices.ContainsFunc(values, func(value string) bool { return !config.Match(patterns, value) }):
			return false
		}
	}
	return true
}

func restricts(rule *config.Rule) bool { return rule.Action.Stricter(config.Notify) }

func matchesAny(rule *config.Rule, patterns []config.Pattern, texts []string) bool {
	match := config.Match
	if restricts(rule) {
		match = config.MatchFold
	}
	return slices.ContainsFunc(texts, func(text string) bool { return match(patterns, text) })
}

// matching lists the rules that match a call but for their object. Those before general have one,
// and the rule at general, if there is one, has none.
func (g *Gate) matching(s ruleInput) (rules []*config.Rule, general int) {
	for i := range g.Config.Rules {
		if rule := &g.Config.Rules[i]; s.matches(rule) {
			rules = append(rules, rule)
		}
	}
	if general = slices.IndexFunc(rules, func(rule *config.Rule) bool { return len(rule.Object) == 0 }); general < 0 {
		general = len(rules)
	}
	return rules, general
}

// judge gives the strictest verdict on the objects, and on those that the call has effects on.
// With none, rules that have an object do not apply.
func (g *Gate) judge(s ruleInput, objects []schema.Object, affected ...schema.Object) verdict {
	if len(g.Config.Rules) > 0 {
		s = s.resolving(objects)
	}
	rules, general := g.matching(s)
	fallback := verdict{action: config.Ask}
	if s.tool.Tier == schema.TierRead || s.tool.IsAuto {
		fallback.action = config.Auto
	}
	if general < len(rules) {
		fallback = verdict{action: rules[general].Action, rule: rules[general]}
	}
	var strictest verdict
	var quotas []state.Quota
	consider := func(v verdict) {
		if q, limited := v.quota(s); limited && !slices.Contains(quotas, q) {
			quotas = append(quotas, q)
		}
		if v.action.Stricter(strictest.action) {
			strictest = v
		}
	}
	if len(objects) == 0 {
		consider(fallback)
	}
	for _, object := range slices.Concat(objects, affected) {
		deciding := rulesFor(object, rules, general)
		if fallback.object = object.Name; len(deciding) == 0 {
			consider(fallback)
		}
		for _, rule := range deciding {
			consider(verdict{action: rule.Action, rule: rule, object: object.Name, role: roleFor(rule, object)})
		}
	}
	strictest.quotas = quotas
	return strictest
}

// rulesFor returns the rules of which the strictest decides on an object: the first for its own
// names, the first for each of its groups, and each ask or deny that names it without a wildcard.
func rulesFor(object schema.Object, rules []*config.Rule, general int) []*config.Rule {
	isOwn := func(rule *config.Rule) bool {
		return matchesAny(rule, rule.Object, ownNames(object)) || restricts(rule) && matchesAny(rule, rule.Object, object.Roles)
	}
	firsts := []int{slices.IndexFunc(rules[:general], isOwn)}
	for _, group := range object.Groups {
		i := slices.IndexFunc(rules[:general], func(rule *config.Rule) bool { return matchesAny(rule, rule.Object, []string{group}) })
		// A catch-all such as "*" matches every group, and must not undo the rule that stands before it.
		if i >= 0 && !isOwn(rules[i]) {
			firsts = append(firsts, i)
		}
	}
	if slices.Max(firsts) < 0 {
		if general == len(rules) {
			return nil
		}
		firsts = []int{general}
	}
	var deciding []*config.Rule
	for i, rule := range rules {
		if slices.Contains(firsts, i) || restricts(rule) && matchesAny(rule, schema.Where(rule.Object, config.Pattern.IsLiteral), append(object.Names(), object.Roles...)) {
			deciding = append(deciding, rule)
		}
	}
	return deciding
}

func roleFor(rule *config.Rule, object schema.Object) string {
	i := slices.IndexFunc(object.Roles, func(role string) bool { return matchesAny(rule, rule.Object, []string{role}) })
	if i < 0 || matchesAny(rule, rule.Object, object.Names()) {
		return ""
	}
	return object.Roles[i]
}

// quota is keyed on what the rule says and not where it stands, so that editing the file keeps the count.
func (v verdict) quota(s ruleInput) (state.Quota, bool) {
	if v.rule == nil || v.rule.Max.Count == 0 {
		return state.Quota{}, false
	}
	parts := []string{s.host, v.object}
	conditions := [][]config.Pattern{v.rule.Tool, v.rule.Caller, v.rule.Host, v.rule.Object}
	for _, name := range slices.Sorted(maps.Keys(v.rule.Args)) {
		conditions = append(conditions, append(config.Globs(name), v.rule.Args[name]...))
	}
	for _, patterns := range conditions {
		for _, p := range patterns {
			parts = append(parts, p.Text)
		}
		parts = append(parts, "")
	}
	return state.Quota{Key: digest(parts...), Count: v.rule.Max.Count, Period: v.rule.Max.Period}, true
}

// atOnce reports whether a read may run with no record but its audit line.
func (v verdict) atOnce() bool { return v.action == config.Auto && len(v.quotas) == 0 }

func (v verdict) where() string {
	if v.rule == nil {
		return ""
	}
	return v.rule.At.String()
}

// denial is the error for a deny verdict. cause is the text "a rule denies".
func (v verdict) denial(s ruleInput, cause error) *schema.Error {
	what := s.tool.Name
	if v.object != "" && len(v.rule.Object) > 0 {
		what += " for " + v.object
	}
	if v.role != "" {
		what += " (" + v.role + ")"
	}
	if len(v.rule.Host) > 0 {
		what += " on " + s.host
	}
	if v.rule.Message != "" {
		what += ": " + v.rule.Message
	}
	return schema.Errorf(schema.Denied, "%w %s", cause, what).Hint("Do not try another way; only the operator can change this")
}

func (g *Gate) protects(o schema.Object) bool {
	return slices.ContainsFunc(append(o.Names(), o.Roles...), func(name string) bool { return config.MatchFold(g.Config.Protected, name) })
}

// judgeChange also gives the tier, and why it is critical if the tool is not. No rule lowers a
// critical change below ask.
func (g *Gate) judgeChange(s ruleInput, change *schema.Change) (v verdict, tier schema.Tier, why string) {
	var affected, down []schema.Object
	if change.Stops {
		down = slices.Clone(change.Objects)
	}
	for _, effect := range change.Effects {
		if affected = append(affected, effect.Object); effect.Down {
			down = append(down, effect.Object)
		}
	}
	v, tier = g.judge(s, change.Objects, affected...), s.tool.Tier
	if protected := schema.Where(down, g.protects); tier != schema.TierCritical && len(protected) > 0 {
		tier, why = schema.TierCritical, "it stops or disables what is protected: "+strings.Join(slices.Compact(slices.Sorted(slices.Values(schema.NamesOf(protected)))), ", ")
	} else if tier != schema.TierCritical && change.Critical != "" {
		tier, why = schema.TierCritical, change.Critical
	}
	if tier == schema.TierCritical && v.action != config.Deny {
		if v.action != config.Ask {
			v.rule = nil
		}
		v.action, v.quotas = config.Ask, nil
	}
	return v, tier, why
}
