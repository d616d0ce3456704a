package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"labhand/internal/config"
	"labhand/schema"
)

// RuleWarnings names each rule, or part of one, that can have no effect whatever the lab holds.
func (g *Gate) RuleWarnings() (warnings []string) {
	for i := range g.Config.Rules {
		rule := &g.Config.Rules[i]
		warn := func(what, why string) {
			warnings = append(warnings, fmt.Sprintf("%s: rules[%d] has no effect%s: %s.", rule.At, i, what, why))
		}
		if why := g.overruled(i); why != "" {
			warn("", why)
			continue
		}
		for _, p := range rule.Tool {
			tools := g.toolsOf([]config.Pattern{p})
			if len(tools) > 0 && !slices.ContainsFunc(tools, func(t *schema.Tool) bool { return g.idleFor(rule, t) == "" }) {
				warn(" on "+p.Text, g.idleFor(rule, tools[0]))
			}
		}
	}
	return warnings
}

// toolsOf lists the tools that a rule's patterns match. No pattern matches all.
func (g *Gate) toolsOf(patterns []config.Pattern) []*schema.Tool {
	return schema.Where(g.tools, func(t *schema.Tool) bool { return len(patterns) == 0 || config.Match(patterns, t.Name) })
}

// idleFor says why a rule does nothing for a tool that it matches.
func (g *Gate) idleFor(rule *config.Rule, t *schema.Tool) string {
	switch {
	case t.Name == CallTool || t.Name == JobTool:
		return "rules see the call that " + t.Name + " passes on, so name that tool"
	case t.Name == PlanTool && (!restricts(rule) && rule.Action != config.Notify && rule.Max.Count == 0 || len(rule.Object)+len(rule.Host) > 0):
		return "each step is judged as a call of its own tool, so name those tools"
	case len(rule.Args["reason"]) > 0 && !t.IsForeign():
		return "rules do not see a reason, since it is the agent's own words"
	case len(rule.Object) > 0 && t.IsForeign():
		return "labhand does not know what " + t.Name + " touches, so match its args"
	case len(rule.Object) > 0 && t.Tier == schema.TierRead && !seesObjects(t):
		return t.Name + " is given no name, and a rule takes no rows out of a list"
	case len(rule.Host) > 0 && t.Module.Param != "" && len(t.Module.Targets) > 0 && !matchesAny(rule, rule.Host, t.Module.TargetNames()):
		return t.Name + " runs on no such " + t.Module.Param
	case restricts(rule):
		return ""
	case t.Tier == schema.TierCritical:
		return "a critical change always needs approval"
	case t.IsOff && !config.Match(g.Config.Enable, t.Name):
		return t.Name + " is off until enable names it"
	}
	return ""
}

// seesObjects reports whether rules may be shown an object for a read: one that it is given, or a row of a lab_ tool.
func seesObjects(t *schema.Tool) bool {
	return slices.ContainsFunc(t.Module.Providers, func(p *schema.Provider) bool { return p.Tool == t.Name }) ||
		slices.ContainsFunc(t.Params(), func(p schema.Param) bool {
			return p.Name != t.Module.Param && len(p.Enum) == 0 && (p.Type == "string" || p.Type == "array") && (p.Required || p.Name != "name")
		})
}

// overruled says which other rule always decides in the place of rule i.
func (g *Gate) overruled(i int) string {
	rule := &g.Config.Rules[i]
	for j := range g.Config.Rules {
		other := &g.Config.Rules[j]
		if j == i || !g.covers(other, rule) {
			continue
		}
		winsByName := restricts(rule) && rule.Action.Stricter(other.Action) && slices.ContainsFunc(rule.Object, config.Pattern.IsLiteral)
		if j < i && !winsByName {
			return fmt.Sprintf("rules[%d], at %s, comes first and matches all that it does", j, other.At)
		}
		literal := schema.Where(other.Object, config.Pattern.IsLiteral)
		if restricts(other) && other.Action.Stricter(rule.Action) && len(literal) > 0 && coversPatterns(other, literal, rule.Object) {
			return fmt.Sprintf("rules[%d], at %s, names its objects without a wildcard, and so wins", j, other.At)
		}
	}
	return ""
}

// covers reports whether wide matches every call that narrow does, as far as their patterns show that.
func (g *Gate) covers(wide, narrow *config.Rule) bool {
	tools := g.toolsOf(narrow.Tool)
	if len(tools) == 0 || len(wide.Tool) > 0 && slices.ContainsFunc(tools, func(t *schema.Tool) bool { return !config.Match(wide.Tool, t.Name) }) {
		return false
	}
	return coversPatterns(wide, wide.Caller, narrow.Caller) && coversPatterns(wide, wide.Host, narrow.Host) && coversPatterns(wide, wide.Object, narrow.Object) &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(wide.Args)), func(name string) bool { return !coversPatterns(wide, wide.Args[name], narrow.Args[name]) })
}

func coversPatterns(rule *config.Rule, wide, narrow []config.Pattern) bool {
	covered := func(n config.Pattern) bool {
		return slices.ContainsFunc(wide, func(w config.Pattern) bool {
			// A * in the narrow glob is covered only by a * in the wide one.
			globs := !strings.HasPrefix(w.Text, "re:") && !strings.HasPrefix(n.Text, "re:") && !strings.Contains(w.Text, "?")
			return w.Text == "*" || w.Text == n.Text || (n.IsLiteral() || globs) && matchesAny(rule, []config.Pattern{w}, []string{n.Text})
		})
	}
	return len(wide) == 0 || len(narrow) > 0 && len(schema.Where(narrow, covered)) == len(narrow)
}
