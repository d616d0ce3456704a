package web

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/check"
	"labhand/internal/lab"
	"labhand/internal/look"
	"labhand/schema"
)

const maxEvents = 40

// verdict sums an overview up in a sentence.
func verdict(o lab.Overview, err error) string {
	switch {
	case err != nil:
		return "The lab could not be looked at."
	case len(o.Items) > 0:
		return "The lab has " + schema.Count(len(o.Items), "problem") + "."
	case len(o.Skipped) > 0:
		return "No problem was found, but not all of the lab could be checked."
	}
	return "The lab has no problem."
}

func labNow(v *visit) {
	ctx, current := v.r.Context(), v.approvals.Gate
	overview, looked, err := lab.Latest(ctx, current)
	past := lab.Recall(ctx, current)
	var healthy []string
	for _, what := range slices.Sorted(maps.Keys(overview.Healthy)) {
		healthy = append(healthy, fmt.Sprintf("%s %d", strings.ReplaceAll(what, "_", " "), overview.Healthy[what]))
	}
	skipped := func(s schema.Skipped) g.Node { return h.Li(h.Span(h.B(text(s.Source+": ")), text(s.Reason))) }
	unchecked := slices.Concat(overview.Skipped, past.Skipped)
	v.show("Lab",
		h.H1(text(verdict(overview, err))),
		h.P(h.Class("muted"), text("Looked at "), moment(looked), g.If(len(healthy) > 0, text(". Healthy: "+strings.Join(healthy, ", "))), text("."),
			g.If(overview.Ignored > 0, text(" The config ignores "+schema.Count(overview.Ignored, "problem")+"."))),
		g.Iff(err != nil, func() g.Node { return paragraph("alert", schema.AsError(err).Reason()) }),
		g.Map(check.Undelivered(ctx, current), func(sentence string) g.Node { return paragraph("alert", sentence) }),
		h.Div(h.Class("tiles"), g.Map(overview.Items, func(row look.Row) g.Node { return problem(row, past.Evidence(row)) })),
		g.If(len(unchecked) > 0, g.Group{heading("Not checked", len(unchecked)), h.Ul(h.Class("card rows"), g.Map(unchecked, skipped))}),
		g.If(len(past.Trends) > 0, g.Group{h.H2(text("The last week")), h.Div(h.Class("trends"), g.Map(past.Trends, trend))}),
		heading("The last day", len(past.Events)), paragraph("muted", past.Note),
		g.If(len(past.Events) > 0, h.Ol(h.Class("card rows events"), g.Map(past.Events[:min(maxEvents, len(past.Events))], event))),
		g.If(len(past.Events) > maxEvents, paragraph("muted", fmt.Sprintf("These are the newest %d. lab_timeline has all.", maxEvents))),
	)
}

func placed(name, where string) string {
	if where == "" || where == name {
		return name
	}
	return name + " on " + where
}

func problem(row look.Row, evidence []string) g.Node {
	return h.Article(h.Class("card open "+string(row.Severity)),
		h.P(h.Class("meta"), pill(row.Severity), h.Span(text(row.Kind)), g.If(!row.Since.IsZero(), h.Time(h.Title(stamp(row.Since)), text("began "+when(row.Since))))),
		h.H3(text(placed(row.Name, row.Where()))), h.P(text(row.Facts)),
		g.If(!row.SilencedUntil.IsZero(), paragraph("muted small", "No alerts until "+stamp(row.SilencedUntil)+".")),
		g.If(len(evidence) > 0, h.Details(h.Class("call"), h.Summary(h.B(text("Its log when this began"))), lines(evidence))),
	)
}

func event(e lab.Event) g.Node {
	return h.Li(h.Time(h.Class("muted small"), text(stamp(e.Time))), h.Span(pill(e.Kind)), h.Span(h.B(text(placed(e.Name, e.Where())))),
		h.Span(text(schema.Cut(e.What, 300)+" "), g.If(e.Request != "", h.A(h.Href(requestPath(e.Request)), text("Its request")))))
}

// trend draws a line that breaks where the monitor did not look.
func trend(t lab.Trend) g.Node {
	const width, height = 110.0, 30.0
	top, move := t.Highest, "M"
	if t.Capacity != nil {
		top = max(top, *t.Capacity)
	}
	var path strings.Builder
	for i, point := range t.Points {
		value, err := strconv.ParseFloat(point.Text, 64)
		if err != nil {
			move = "M"
			continue
		}
		fmt.Fprintf(&path, "%s%.1f %.1f h0", move, width*float64(i)/float64(max(1, len(t.Points)-1)), height*(1-value/max(top, 1e-9)))
		move = "L"
	}
	what, unit := string(t.Metric), ""
	if known, ok := map[schema.Metric][2]string{
		schema.DiskUsedGB: {"used", " GB"}, schema.MemoryMB: {"memory", " MB"}, schema.CPUPercent: {"CPU", "% of a core"}, schema.TemperatureC: {"temperature", " °C"},
	}[t.Metric]; ok {
		what, unit = known[0], known[1]
	}
	now := "not seen at the last look"
	if t.Now != nil && t.Capacity != nil {
		now = fmt.Sprintf("%v of %v%s", *t.Now, *t.Capacity, unit)
	} else if t.Now != nil {
		now = fmt.Sprintf("%v%s", *t.Now, unit)
	}
	if t.Trusted() {
		now += fmt.Sprintf(", full in %v days", *t.DaysUntilFull)
	}
	return h.Figure(h.Class("card trend"), h.FigCaption(h.B(text(placed(t.Name, t.Where()))), span("muted small", what)),
		h.SVG(g.Attr("viewBox", fmt.Sprintf("0 0 %v %v", width, height)), g.Attr("preserveAspectRatio", "none"), h.Role("img"),
			h.Aria("label", fmt.Sprintf("From %v to %v%s", t.Lowest, t.Highest, unit)), g.El("path", g.Attr("d", path.String()))),
		paragraph("small", now))
}
