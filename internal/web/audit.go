package web

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

const maxRows = 100

// filter is the form above the log.
type filter struct {
	since, until, tool, caller, show string
	// open has the requests that have not ended, and have no row yet.
	open map[string]bool
}

func (f filter) wants(e state.Entry) bool {
	if user, _, _ := strings.Cut(e.Caller, "/"); !schema.Matches(e.Tool, f.tool) || f.caller != "" && f.caller != e.Caller && f.caller != user {
		return false
	}
	switch {
	case f.show == "every line":
		return true
	case f.show == "errors":
		return failed(e) && (isEnd(e) || isNews(e))
	case e.Event == state.EventCall && e.Outcome == string(schema.ApprovalRequired) && f.open[e.Request]:
		delete(f.open, e.Request)
		return true
	case f.show == "changes":
		return isEnd(e) && isChange(e)
	}
	return isEnd(e) || isNews(e)
}

// holding is text that each wanted line has, so that the rest need not be parsed.
func (f filter) holding() string {
	if f.caller == "" {
		return ""
	}
	return `"caller":` + strings.TrimSuffix(string(jsontree.Str(f.caller).JSON()), `"`)
}

// timeOf also takes a day as the page itself writes it. whole is set if the text names a day and no time.
func timeOf(text string, now time.Time) (t time.Time, whole bool, err error) {
	text = strings.TrimSpace(text)
	for _, layout := range []string{"2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"} {
		for _, year := range []string{"", now.Format(" 2006"), now.AddDate(-1, 0, 0).Format(" 2006")} {
			if t, err := time.ParseInLocation(layout, text+year, now.Location()); err == nil && (year == "" || !t.After(now)) {
				return t, true, nil
			}
		}
	}
	t, err = schema.ParseTime(text, now)
	return t, len(text) == len(time.DateOnly) && text[4] == '-' || slices.Contains([]string{"today", "yesterday"}, strings.ToLower(text)), err
}

func (f filter) window(now time.Time) (w schema.Window, err error) {
	var wholeDay bool
	if w.Until, wholeDay, err = timeOf(cmp.Or(f.until, "now"), now); err != nil {
		return w, schema.Errorf(schema.Invalid, "Until %w", err)
	} else if wholeDay {
		w.Until = w.Until.AddDate(0, 0, 1).Add(-time.Millisecond)
	}
	if w.Since, _, err = timeOf(f.since, now); f.since == "" {
		w.Since = w.Until.Add(-24 * time.Hour)
	} else if err != nil {
		return w, schema.Errorf(schema.Invalid, "Since %w", err)
	}
	if !w.Since.Before(w.Until) {
		return w, schema.Errorf(schema.Invalid, "Since must come before Until")
	}
	return w, nil
}

// audit reads the log from its end, and only as far as one page needs.
func audit(v *visit) {
	query, store, p := v.r.URL.Query(), v.approvals.Gate.Store, v.page("Audit")
	f := filter{query.Get("since"), query.Get("until"), strings.TrimSpace(query.Get("tool")), strings.TrimSpace(query.Get("caller")), query.Get("show"), map[string]bool{}}
	active, activeErr := store.Active() // this also audits those that have just expired
	window, err := f.window(time.Now())
	before, positionErr := state.ParsePosition(query.Get("before"))
	if positionErr != nil {
		err = schema.Errorf(schema.Invalid, "That is no link to older rows")
	}
	if err = cmp.Or(err, activeErr); err != nil {
		p.alert = schema.AsError(err).Reason()
		v.render(v.w, Status(err), p, f.form())
		return
	}
	for _, r := range active {
		f.open[r.ID] = r.Open()
	}
	var rows []state.Entry
	torn, more := 0, false
	for line, err := range store.ReadAuditBack(v.r.Context(), window, before, f.holding()) {
		if errors.Is(err, state.ErrTornLine) {
			torn++
		} else if err != nil {
			v.fail(err)
			return
		}
		if err != nil || !f.wants(line.Entry) {
			continue
		}
		if more = len(rows) == maxRows; more {
			break
		}
		rows, before = append(rows, line.Entry), line.At
	}
	v.render(v.w, http.StatusOK, p, f.form(), chartOf(rows), heading("Newest first", len(rows)),
		g.If(torn > 0, paragraph("alert", schema.Count(torn, "damaged line")+" could not be read.")),
		g.If(len(rows) > 0, h.Ol(h.Class("card rows log"), g.Map(rows, row))),
		g.If(len(rows) == 0, paragraph("empty", "Nothing matches, from "+stamp(window.Since)+" to "+stamp(window.Until)+".")),
		h.P(h.Class("links"), g.If(query.Has("before"), pageLink(query, "", "Newest")), g.If(more, pageLink(query, before.String(), "Older"))),
	)
}

func pageLink(query url.Values, before, title string) g.Node {
	if query = maps.Clone(query); before == "" {
		query.Del("before")
	} else {
		query.Set("before", before)
	}
	return h.A(h.Href("/audit?"+query.Encode()), text(title))
}

func (f filter) form() g.Node {
	field := func(label, value, placeholder string) g.Node {
		return h.Label(text(label), h.Input(h.Name(strings.ToLower(label)), h.Value(value), h.Placeholder(placeholder), g.Attr("autocapitalize", "none")))
	}
	option := func(name string) g.Node { return h.Option(g.If(name == f.show, h.Selected()), text(name)) }
	return h.Form(h.Class("filters"), h.Action("/audit"),
		field("Since", f.since, "a day before"), field("Until", f.until, "now"), field("Tool", f.tool, "any"), field("Caller", f.caller, "any"),
		h.Label(text("Show"), h.Select(h.Name("show"), g.Map([]string{"everything", "changes", "errors", "every line"}, option))), h.Button(text("Filter")))
}
