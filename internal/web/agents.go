package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

// lastCallDays is how far back a token's last call is looked for.
const lastCallDays = 30

func agents(v *visit) {
	tokens, err := v.approvals.Gate.Store.Tokens()
	if err != nil {
		v.fail(err)
		return
	}
	agents, approvers := schema.Where(tokens, func(t state.Token) bool { return !t.Approver }), schema.Where(tokens, func(t state.Token) bool { return t.Approver })
	v.show("Agents", heading("Agents", len(agents)), g.Map(agents, v.agent),
		g.If(len(agents) == 0, paragraph("empty", "No agent has a token. Make one with: labhand token add NAME")),
		heading("Approvers", len(approvers)), h.Ul(h.Class("card rows"), g.Map(approvers, func(t state.Token) g.Node {
			return h.Li(h.Span(h.B(text(t.Name)), span("muted small", " since "+stamp(t.Created))))
		})))
}

func (v *visit) lastCall(name string) string {
	window := schema.Window{Since: time.Now().AddDate(0, 0, -lastCallDays)}
	for line, err := range v.approvals.Gate.Store.ReadAuditBack(v.r.Context(), window, state.Position{}, `"event":"call","caller":"`+name+`"`) {
		if err == nil && line.Caller == name {
			return "last call " + when(line.Time) + ": " + line.Tool
		}
	}
	return fmt.Sprintf("no call in %d days", lastCallDays)
}

func (v *visit) agent(t state.Token) g.Node {
	grant := cmp.Or(strings.Join(t.Profiles, ", "), "every tool")
	if t.ReadOnly {
		grant += ", read-only"
	}
	head := h.Summary(h.B(text(t.Name)), h.Span(text(grant)), span("muted small", v.lastCall(t.Name)))
	view, err := v.approvals.Gate.View(v.grant, gate.Grant{Profiles: t.Profiles, ReadOnly: t.ReadOnly})
	if err != nil {
		return h.Details(h.Class("card"), g.Attr("open"), head, paragraph("fault", schema.AsError(err).Reason()))
	}
	// These only pass calls on, which are judged as their own tools.
	tools := schema.Where(view.Tools(), func(tool *schema.Tool) bool { return tool.Name != gate.JobTool && tool.Name != gate.CallTool })
	schema.Sort(tools, func(a, b *schema.Tool) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.Name, b.Name)) })
	return h.Details(h.Class("card"), head,
		h.P(h.Class("small"), h.A(h.Href("/audit?since=7d&caller="+url.QueryEscape(t.Name)), text("Its calls"))),
		h.Ul(h.Class("rows verdicts"), g.Map(tools, func(tool *schema.Tool) g.Node { return v.verdictOn(t.Name, tool) })))
}

func rank(t *schema.Tool) int {
	return slices.Index([]schema.Tier{schema.TierWrite, schema.TierCritical, schema.TierRead}, t.Tier)
}

func actionWords(action config.Action) string {
	return map[config.Action]string{config.Auto: "runs unasked", config.Notify: "runs and tells", config.Ask: "asks", config.Deny: "denied"}[action]
}

func (v *visit) verdictOn(caller string, tool *schema.Tool) g.Node {
	action, exceptions := v.approvals.Gate.Usual(caller, tool)
	label, notes := span("pill "+string(action), actionWords(action)), schema.Each(exceptions, exception)
	if tool.Name == gate.PlanTool && action != config.Deny {
		label, notes = span("pill", "as its steps"), nil
	} else if tool.Tier == schema.TierWrite && action != config.Deny && action != config.Ask {
		notes = append(notes, "Asks where it would be critical.")
	}
	return h.Li(h.Code(text(tool.Name)), h.Span(label), h.Span(h.Class("muted small"), text(strings.Join(append([]string{string(tool.Tier) + "."}, notes...), " "))))
}

// exception words a rule for some hosts, objects or arguments, or one with a max.
func exception(rule *config.Rule) string {
	var where []string
	add := func(word string, patterns []config.Pattern) {
		if len(patterns) > 0 {
			where = append(where, word+" "+strings.Join(schema.Each(patterns, func(p config.Pattern) string { return p.Text }), ", "))
		}
	}
	add("for", rule.Object)
	add("on", rule.Host)
	for _, name := range slices.Sorted(maps.Keys(rule.Args)) {
		add("with "+name, rule.Args[name])
	}
	if rule.Max.Count > 0 {
		where = append(where, "at most "+rule.Max.String())
	}
	words := actionWords(rule.Action)
	return strings.ToUpper(words[:1]) + words[1:] + " " + strings.Join(where, " ") + "."
}
