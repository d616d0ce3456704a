package web

import (
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// card shows a request, with all of its details if it is open or on its own page.
func card(r gate.Listed, csrf string, ownPage, selectable bool) g.Node {
	pending, critical := r.Status == state.Pending, r.Tier == schema.TierCritical
	open, class := pending || r.Status == state.Approved, "card"
	if pending {
		class = "card open " + string(r.Tier)
	}
	var fault string
	if r.Error != nil && ownPage {
		fault = r.Error.Reason()
	} else if r.Error != nil {
		fault, _, _ = strings.Cut(r.Error.Reason(), ". ")
	}
	return h.Article(h.Class(class), h.ID(r.ID),
		h.P(h.Class("meta"), pill(standing(r)), g.If(critical, pill(r.Tier)), h.Span(text(r.Caller)), h.Time(h.Title(stamp(r.Created)), text(when(r.Created)))),
		h.H3(h.A(g.If(!ownPage, h.Href("/requests/"+r.ID)), text(r.Summary))),
		g.If(open || ownPage, g.Group{
			g.If(len(r.Steps) == 0, fields(r.Tool, r.Arguments)),
			g.If(len(r.Objects) > 1, paragraph("muted", "Touches "+strings.Join(r.Objects, ", ")+".")),
			shown(r.Shown), steps(r),
			g.If(len(r.Result) > 0, fields("result", r.Result)),
		}),
		paragraph("fault", fault), paragraph("muted", r.Reason),
		g.If(open, buttons(r, csrf)), g.If(selectable, tick(r)),
		h.P(h.Class("muted small"), h.Code(text(r.ID)), text(footnote(r))),
	)
}

func standing(r gate.Listed) string {
	if r.Status == state.Pending {
		return "waiting"
	}
	return r.Standing()
}

func fields(title string, object []byte) g.Node {
	tree, _ := jsontree.Parse(object) // there is none before a result
	return h.Div(h.Class("call"), h.Code(text(title)), h.Dl(g.Map(tree.Members, func(m jsontree.Member) g.Node {
		if m.Value.Kind != jsontree.String {
			m.Value.Text = string(m.Value.JSON())
		}
		return g.Group{h.Dt(text(m.Key)), h.Dd(text(m.Value.Text))}
	})))
}

// buttons are in two forms, so that Enter in the reason denies.
func buttons(r gate.Listed, csrf string) g.Node {
	yes := g.Group{button("primary", "run", "Run now")}
	if r.Status == state.Pending {
		yes = g.Group{g.If(r.Tier == schema.TierCritical, codeField(h.Required())), button("primary", "run", "Approve and run"), button("", "approve", "Approve")}
	}
	reason := h.Input(h.Name("reason"), h.MaxLength("250"), h.Placeholder("Reason (optional)"), h.Aria("label", "Reason"))
	return g.Group{
		form("/requests/"+r.ID, csrf, h.Class("answer"), yes),
		form("/requests/"+r.ID, csrf, h.Class("refuse"), reason, button("danger", "deny", "Deny")),
	}
}

func button(class, action, label string) g.Node {
	return h.Button(h.Class(class), h.Name("action"), h.Value(action), text(label))
}

func codeField(more ...g.Node) g.Node {
	return h.Label(text("TOTP code"), h.Input(h.Name("code"), g.Attr("inputmode", "numeric"), h.AutoComplete("one-time-code"), h.MaxLength("7"), g.Group(more)))
}

// tick puts a request into the form that answers several.
func tick(r gate.Listed) g.Node {
	return h.Label(h.Class("tick"), h.Input(h.Type("checkbox"), h.Name("id"), h.Value(r.ID), g.Attr("form", "several")), text("Answer with others"))
}

func several(waiting []gate.Listed, csrf string) g.Node {
	critical := slices.ContainsFunc(waiting, func(r gate.Listed) bool { return r.Tier == schema.TierCritical })
	return h.Div(h.Class("card"), h.H3(text("All that are ticked")), form("/requests", csrf, h.ID("several"), h.Class("answer"),
		g.If(critical, codeField()), button("primary", "run", "Approve and run"), button("", "approve", "Approve"), button("danger", "deny", "Deny")))
}

func footnote(r gate.Listed) (note string) {
	if r.Approver != "" {
		note = " · answered by " + r.Approver
	} else if r.Status == state.Claimed || r.Status == state.Done {
		note = " · ran without asking"
	}
	if r.Status == state.Approved {
		note += " · runs when the agent asks again"
	}
	if r.Status == state.Pending || r.Status == state.Approved {
		note += " · expires " + when(r.Expires)
	}
	return note
}
