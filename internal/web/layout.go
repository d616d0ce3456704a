package web

import (
	_ "embed" // for the style sheet and the script
	"fmt"
	"net/http"
	"net/url"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/schema"
)

//go:embed style.css
var style string

//go:embed live.js
var script string

const hand = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" aria-hidden="true"><path d="M6 14V7M10 12V4M14 12V5M18 14V9M6 14a6 6 0 0 0 12 0"` +
	` fill="none" stroke="#18a17f" stroke-width="2.4" stroke-linecap="round"/></svg>`

// page is what goes round a page's own content.
type page struct {
	title, approver, csrf, alert string
	// live is the path from which the script keeps the page up to date. Without scripts, reload has the browser load it again.
	live   string
	reload bool
	// leadsAway is set if the answer to its form sends the browser to another site.
	leadsAway bool
}

func (s *site) render(w http.ResponseWriter, status int, p page, content ...g.Node) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	policy := s.policy
	if !p.leadsAway {
		policy += "; form-action 'self'"
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "same-origin")
	w.WriteHeader(status)
	meta := func(name, content string) g.Node { return h.Meta(h.Name(name), h.Content(content)) }
	// If this fails, nobody is left to tell.
	_ = h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")), meta("viewport", "width=device-width, initial-scale=1"), meta("color-scheme", "light dark"),
			g.If(p.reload, h.NoScript(h.Meta(g.Attr("http-equiv", "refresh"), h.Content("2")))),
			h.TitleEl(text(p.title+" · labhand")), h.Link(h.Rel("icon"), h.Href("data:image/svg+xml,"+url.PathEscape(hand))), h.StyleEl(g.Raw(style)),
		),
		h.Body(
			h.Header(h.A(h.Class("brand"), h.Href("/"), g.Raw(hand), text("labhand")), g.If(p.approver != "", p.menu())),
			h.Main(g.If(p.live != "", h.Data("source", p.live)),
				g.If(p.alert != "", h.P(h.Class("alert narrow"), h.Role("alert"), text(p.alert))),
				g.If(p.live != "", h.P(h.ID("stale"), h.Class("alert narrow"), g.Attr("hidden"), text("This page can't be updated, and may be out of date. "), h.A(h.Href(p.live), text("Load it again")))),
				g.Group(content)),
			g.If(p.live != "", h.Script(g.Raw(script))),
		),
	)).Render(w)
}

func (p page) menu() g.Node {
	tab := func(path, title string) g.Node {
		return h.A(h.Href(path), g.If(p.title == title, h.Aria("current", "page")), text(title))
	}
	return g.Group{
		h.Nav(tab("/", "Requests"), tab("/lab", "Lab"), tab("/audit", "Audit"), tab("/agents", "Agents"), tab("/health", "Health"), tab("/tools", "Tools")),
		form("/logout", p.csrf, span("muted small", p.approver+" · "), h.Button(h.Class("plain"), text("Log out"))),
	}
}

// text also writes out each character that could hide or reorder the rest.
func text[T ~string](value T) g.Node { return g.Text(schema.Printable(string(value))) }

func textf(format string, args ...any) g.Node { return text(fmt.Sprintf(format, args...)) }

func span(class, content string) g.Node { return h.Span(h.Class(class), text(content)) }

func paragraph(class, content string) g.Node {
	return g.If(content != "", h.P(h.Class(class), text(content)))
}

// pill is a word in the colour that the style sheet has for it.
func pill[T ~string](word T) g.Node { return span("pill "+string(word), string(word)) }

func heading(title string, count int) g.Node {
	return h.H2(text(title+" "), h.Span(textf("%d", count)))
}

func hidden(name, value string) g.Node {
	return h.Input(h.Type("hidden"), h.Name(name), h.Value(value))
}

func form(action, csrf string, content ...g.Node) g.Node {
	return h.Form(h.Method("post"), h.Action(action), g.If(csrf != "", hidden("csrf", csrf)), g.Group(content))
}

// lines shows text line by line.
func lines(all []string) g.Node {
	return h.Div(h.Class("lines"), g.Map(all, func(line string) g.Node { return h.Div(text(line)) }))
}

func moment(t time.Time) g.Node { return h.Time(h.Title(stamp(t)), text(when(t))) }

func stamp(t time.Time) string { return t.Local().Format("2 Jan 15:04:05 MST") }

// when writes a time as a distance from now.
func when(t time.Time) string {
	d, form := time.Since(t), "%d %s ago"
	if d < 0 {
		d, form = -d, "in %d %s"
	}
	switch {
	case d < time.Minute && t.Before(time.Now()):
		return "just now"
	case d < 90*time.Minute:
		return fmt.Sprintf(form, d.Round(time.Minute)/time.Minute, "min")
	case d < 48*time.Hour:
		return fmt.Sprintf(form, d.Round(time.Hour)/time.Hour, "h")
	default:
		return fmt.Sprintf(form, d/(24*time.Hour), "days")
	}
}
