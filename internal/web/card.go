package web

import (
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// maxHeading is how much of a plan's sentence is its heading. A longer one follows in full.
const maxHeading = 120

// card shows a request, with all of its details if it is open or on its own page.
func card(r gate.Listed, csrf string, ownPage bool) g.Node {
	pending, critical := r.Status == state.Pending, r.Tier == schema.TierCritical
	open, class, at := pending || r.Status == state.Approved, "card", r.Created
	if pending {
		class = "card open " + string(r.Tier)
	} else if !open {
		at = ended(r)
	}
	var fault string
	if r.Error != nil && ownPage {
		fault = r.Error.Reason()
	} else if r.Error != nil {
		fault, _, _ = strings.Cut(r.Error.Reason(), ". ")
	}
	title, whole := r.Summary, open || ownPage
	if runes := []rune(title); len(runes) > maxHeading {
		title = string(runes[:maxHeading]) + "…"
	}
	return h.Article(h.Class(class), h.ID(r.ID), g.If(open, h.Data("state", string(r.Status))),
		h.P(h.Class("meta"), pill(standing(r)), g.If(critical, pill(r.Tier)), h.Span(text(r.Caller)), g.If(!open, moment(at)), g.If(open, h.Time(text(stamp(at))))),
		h.H3(h.A(g.If(!ownPage, h.Href(requestPath(r.ID))), text(title))),
		g.If(whole, g.Group{
			g.If(title != r.Summary && len(r.Steps) == 0, paragraph("long", r.Summary)),
			g.If(len(r.Steps) == 0, fields(r.Tool, r.Arguments)),
			g.If(len(r.Objects) > 1, paragraph("muted", "Touches "+strings.Join(r.Objects, ", ")+".")),
			shown(r.Shown), steps(r),
			g.If(len(r.Result) > 0, fields("result", r.Result)),
		}),
		g.If(!whole && len(r.Steps) > 0 && !r.Decided.IsZero() && r.Status != state.Denied, h.P(h.Class("progress"), g.Map(r.Steps, func(s state.Step) g.Node { return pill(s.Status) }))),
		paragraph("fault", fault), paragraph("muted", r.Reason),
		g.If(open, buttons(r, csrf)), g.If(pending && !ownPage, tick(r)),
		g.If(r.Undo != nil && ownPage, form(requestPath(r.ID)+"/undo", csrf, h.Class("answer"), h.Button(text("Undo")))),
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

func buttons(r gate.Listed, csrf string) g.Node {
	if r.Status == state.Pending {
		return form(requestPath(r.ID), csrf, h.Class("answer"), g.If(r.Tier == schema.TierCritical, codeField(h.Required())), choices())
	}
	return form(requestPath(r.ID), csrf, h.Class("answer"), button("primary", "run", "Run now"), deny())
}

// choices has the reason in a text area, so that Enter in it gives no answer.
func choices() g.Node {
	reason := h.Textarea(h.Name("reason"), h.Rows("1"), h.MaxLength("250"), h.Placeholder("Reason, for the agent (optional)"), h.Aria("label", "Reason"))
	return g.Group{reason, button("primary", "run", "Approve and run"), button("", "approve", "Approve"), deny()}
}

func deny() g.Node { return button("danger", "deny", "Deny", g.Attr("formnovalidate")) }

func button(class, action, label string, more ...g.Node) g.Node {
	return h.Button(h.Class(class), h.Name("action"), h.Value(action), g.Group(more), text(label))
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
	return h.Div(h.ID("together"), h.Class("card together"), h.Data("state", strconv.FormatBool(critical)), h.H3(text("All that are ticked")),
		form("/requests", csrf, h.ID("several"), h.Class("answer"), g.If(critical, codeField()), choices()))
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
		note += " · expires " + stamp(r.Expires)
	}
	if r.Status == state.Done {
		note += " · ran " + stamp(r.Finished)
	}
	return note
}
