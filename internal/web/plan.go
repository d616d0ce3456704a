package web

import (
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

// shown gives a plan's reason, effects and details, in full.
func shown(s state.Shown) g.Node {
	notes := gate.Notes(s)
	return g.Group{
		g.If(s.AgentReason != "", h.BlockQuote(span("muted small", "The agent's reason, in its own words"), h.P(text(s.AgentReason)))),
		g.If(len(notes) > 0, h.Ul(h.Class("effects"), g.Map(notes, func(note string) g.Node { return h.Li(text(note)) }))),
		g.Map(s.Details, detail),
	}
}

func detail(d schema.Detail) g.Node {
	return h.Div(h.Class("call"), h.Code(text(d.Title)), h.Div(h.Class("lines"), g.Map(d.Lines, func(line string) g.Node {
		added, removed := d.Diff && strings.HasPrefix(line, "+"), d.Diff && strings.HasPrefix(line, "-")
		return h.Div(g.If(added, h.Class("added")), g.If(removed, h.Class("removed")), text(strings.ReplaceAll(line, "\t", "    ")))
	})))
}

// steps shows each step of a lab_plan, and once it has begun how far each has come.
func steps(r gate.Listed) g.Node {
	begun := r.Status == state.Claimed || r.Status == state.Done
	return g.If(len(r.Steps) > 0, h.Ol(h.Class("steps"), g.Map(r.Steps, func(step state.Step) g.Node {
		return h.Li(h.Div(
			h.P(g.If(begun, pill(step.Status)), g.If(!begun && step.Tier == schema.TierCritical, pill(step.Tier)), text(" "+step.Summary)),
			g.If(!begun, paragraph("muted small", gate.Caveat(step))), fields(step.Tool, step.Arguments), shown(step.Shown),
			g.Iff(step.Error != nil, func() g.Node { return paragraph("fault", step.Error.Message) }),
		))
	})))
}
