package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"labhand/internal/config"
	"labhand/schema"
)

// holding is what one module has on one target.
type holding struct {
	Source
	objects []schema.Object
	// unread is set if it should have objects, and they could not be listed.
	unread bool
}

// NameWarnings looks at what the lab holds. It names each object of a rule and each protected name
// that matches nothing, and each rule that lets a protected name restart unasked.
func (g *Gate) NameWarnings(ctx context.Context) (warnings []string) {
	protected := schema.Where(g.Config.Protected, func(p config.Pattern) bool { return p.At.File != "" }) // the default list is for every kind of host
	if len(protected)+len(g.Config.Rules) == 0 {
		return nil
	}
	lab := g.inventory(ctx)
	for _, p := range protected {
		warnings = append(warnings, matchesNothing("protected", &config.Rule{Action: config.Deny}, p, lab)...)
	}
	for i := range g.Config.Rules {
		rule := &g.Config.Rules[i]
		tools := g.toolsOf(rule.Tool)
		reached := schema.Where(lab, func(h holding) bool {
			// A change reaches the objects of the other modules on its host.
			return (len(rule.Host) == 0 || matchesAny(rule, rule.Host, []string{h.Target.Name})) && slices.ContainsFunc(tools, func(t *schema.Tool) bool {
				return t.Module == h.Provider.Module || t.Tier != schema.TierRead && t.Module.Param == "host" && h.Provider.Module.Param == "host"
			})
		})
		for _, p := range rule.Object {
			warnings = append(warnings, matchesNothing(fmt.Sprintf("rules[%d].object", i), rule, p, reached)...)
		}
		if names := g.restartsUnasked(rule, tools, reached); len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: rules[%d] lets what is protected restart unasked, and a restart that fails leaves it down: %s. "+
				"If that is not meant, add an ask rule that names it.", rule.At, i, strings.Join(names, ", ")))
		}
	}
	return warnings
}

func (g *Gate) inventory(ctx context.Context) []holding {
	var sources []Source
	for _, m := range g.modules {
		for _, p := range schema.Where(m.Providers, func(p *schema.Provider) bool { return p.Topic == schema.TopicObjects }) {
			sources = append(sources, schema.Each(m.Targets, func(t *schema.Target) Source { return Source{p, t} })...)
		}
	}
	reports, errs := schema.Map(schema.WithRedactor(ctx, g.Redactor), len(sources), sources, func(ctx context.Context, s Source) (schema.Report, error) {
		return s.Provider.Ask(ctx, s.Target, schema.Question{})
	})
	lab := make([]holding, len(sources))
	for i, s := range sources {
		lab[i] = holding{s, reports[i].Objects, errs[i] != nil && !schema.IsAbsent(errs[i])}
	}
	return lab
}

func matchesNothing(key string, rule *config.Rule, p config.Pattern, lab []holding) []string {
	var names, unread []string
	for _, h := range lab {
		if h.unread {
			unread = append(unread, h.Provider.Module.Name+" on "+h.Target.Name)
		}
		for _, o := range h.objects {
			if names = append(names, o.Names()...); restricts(rule) {
				names = append(names, o.Roles...)
			}
		}
	}
	// Paths and addresses can't be listed.
	unlisted := strings.HasPrefix(p.Text, "/") || strings.ContainsAny(p.Text, ".:") && strings.Trim(strings.ToLower(p.Text), "0123456789abcdef.:/*?") == ""
	if len(lab) == 0 || unlisted || matchesAny(rule, []config.Pattern{p}, names) {
		return nil
	}
	warning := fmt.Sprintf("%s: %s: %q matches nothing that exists now", p.At, key, p.Text)
	if len(unread) > 0 {
		warning += ", though " + strings.Join(unread, ", ") + " could not be listed"
	}
	if near := schema.Near(strings.Trim(p.Text, "*"), names); len(near) > 0 {
		warning += "; did you mean " + near[0] + "?"
	}
	return []string{schema.Sentence(warning)}
}

// restartsUnasked lists the protected objects on whose restart this rule decides, without asking.
func (g *Gate) restartsUnasked(rule *config.Rule, tools []*schema.Tool, lab []holding) (names []string) {
	if restricts(rule) {
		return nil
	}
	// A pattern's own text stands for what it matches.
	call := ruleInput{args: map[string][]string{}}
	for _, p := range rule.Caller {
		call.caller = p.Text
	}
	for _, t := range tools {
		if call.tool = t; t.Tier != schema.TierWrite || !strings.HasSuffix(t.Name, "_restart") && !strings.HasSuffix(t.Name, "_reboot") {
			continue
		}
		for _, h := range schema.Where(lab, func(h holding) bool { return h.Provider.Module == t.Module }) {
			call.host = h.Target.Name
			for _, o := range schema.Where(h.objects, g.protects) {
				for name, patterns := range rule.Args {
					call.args[name] = schema.Where(o.Names(), func(name string) bool { return config.Match(patterns, name) })
				}
				if g.judge(call, []schema.Object{o}).rule == rule && !slices.Contains(names, o.Name) {
					names = append(names, o.Name)
				}
			}
		}
	}
	return names
}
