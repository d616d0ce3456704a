package web

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/state"
	"labhand/schema"
)

const maxLines = 100

// filter is the form above the log.
type filter struct{ since, tool, caller, show string }

// failed leaves out the two codes that only say "not yet".
func failed(e state.Entry) bool {
	return !slices.Contains([]string{"", "ok", string(schema.ApprovalRequired), string(schema.Running)}, e.Outcome)
}

func (f filter) wants(e state.Entry) bool {
	return schema.Matches(e.Tool, f.tool) && schema.Matches(e.Caller, f.caller) &&
		(f.show != "errors" || failed(e)) && (f.show != "changes" || e.Tier != "" && e.Tier != schema.TierRead)
}

func audit(v *visit) {
	query, now := v.r.URL.Query(), time.Now()
	f := filter{cmp.Or(query.Get("since"), "24h"), query.Get("tool"), query.Get("caller"), query.Get("show")}
	start, err := schema.ParseTime(f.since, now)
	if err != nil || !start.Before(now) {
		v.fail(schema.Errorf(schema.Invalid, "since must be a time ago, such as 2h or 7d, or a past date"))
		return
	}
	// Only the newest lines are kept, so that a log of any length takes the same memory.
	var newest []state.Entry
	calls, total, torn := &chart{start: start, width: now.Sub(start)/bars + 1}, 0, 0
	for entry, err := range v.approvals.Gate.Store.ReadAudit(schema.Window{Since: start, Until: now}, "") {
		switch {
		case errors.Is(err, state.ErrTornLine):
			torn++
		case err != nil:
			v.fail(err)
			return
		case f.wants(entry):
			total, newest = total+1, append(newest[max(0, len(newest)-maxLines+1):], entry)
			calls.add(entry)
		}
	}
	slices.Reverse(newest)
	title := "Entries"
	if total > len(newest) {
		title = fmt.Sprintf("The newest %d of", len(newest))
	}
	v.show("Audit", f.form(), calls.figure(), heading(title, total),
		g.If(torn > 0, paragraph("alert", schema.Count(torn, "damaged line")+" could not be read.")),
		g.If(total > 0, h.Ol(h.Class("card rows log"), g.Map(newest, line))),
		g.If(total == 0, paragraph("empty", "No entry matches.")),
	)
}

func (f filter) form() g.Node {
	field := func(label, value string) g.Node {
		return h.Label(text(label), h.Input(h.Name(strings.ToLower(label)), h.Value(value), h.Placeholder("any"), g.Attr("autocapitalize", "none")))
	}
	option := func(name string) g.Node { return h.Option(g.If(name == f.show, h.Selected()), text(name)) }
	return h.Form(h.Class("filters"), h.Action("/audit"), field("Since", f.since), field("Tool", f.tool), field("Caller", f.caller),
		h.Label(text("Show"), h.Select(h.Name("show"), option("everything"), option("changes"), option("errors"))), h.Button(text("Filter")))
}

func line(e state.Entry) g.Node {
	label := pill(e.Event)
	switch {
	case failed(e):
		label = span("pill failed", e.Outcome)
	case e.Decision == "dry_run":
		label = pill(e.Decision)
	case e.Event == state.EventCall:
		label = pill(e.Outcome)
	case e.Event == state.EventApproval:
		label = pill(e.Decision)
	case e.Event == state.EventToken:
		label = pill("token " + e.Decision)
	}
	who := e.Caller
	if e.Approver != "" {
		who = strings.TrimPrefix(who+" · by "+e.Approver, " · ")
	}
	return h.Li(
		h.Time(h.Class("muted small"), text(stamp(e.Time))), h.Span(label), h.Span(h.Code(text(e.Tool)), span("muted small", " "+who)),
		h.Span(text(schema.Cut(cmp.Or(e.Summary, string(e.Arguments)), 300)+" "), g.If(e.Error != "", span("fault", e.Error))),
	)
}
