package gate

import (
	"slices"

	"labhand/internal/config"
	"labhand/schema"
)

// Usual says what the rules do with a caller's use of a tool where none for a host, an object or an
// argument applies. The exceptions are the rules of that kind which say otherwise.
func (g *Gate) Usual(caller string, t *schema.Tool) (action config.Action, exceptions []*config.Rule) {
	settle := func(action config.Action) config.Action {
		if t.Tier == schema.TierCritical && action != config.Deny {
			return config.Ask
		}
		return action
	}
	call, overruled := ruleInput{caller: caller, tool: t}, false
	action = config.Ask
	if t.Tier == schema.TierRead || t.IsAuto {
		action = config.Auto
	}
	for i := range g.Config.Rules {
		rule := &g.Config.Rules[i]
		wide := config.Rule{Action: rule.Action, Tool: rule.Tool, Caller: rule.Caller}
		switch {
		case !call.matches(&wide):
		case len(rule.Host)+len(rule.Object)+len(rule.Args) == 0 && !overruled:
			action, overruled = rule.Action, true
			if rule.Max.Count > 0 {
				exceptions = append(exceptions, rule)
			}
		case g.idleFor(rule, t) != "" || !takesAll(t, rule.Args):
		case !overruled || restricts(rule) && slices.ContainsFunc(rule.Object, config.Pattern.IsLiteral):
			exceptions = append(exceptions, rule)
		}
	}
	action = settle(action)
	return action, schema.Where(exceptions, func(rule *config.Rule) bool {
		return settle(rule.Action) != action || rule.Max.Count > 0 && !restricts(rule) && action != config.Ask
	})
}

func takesAll(t *schema.Tool, args map[string][]config.Pattern) bool {
	return len(args) == len(schema.Where(t.Params(), func(p schema.Param) bool { return len(args[p.Name]) > 0 }))
}
