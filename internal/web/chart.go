package web

import (
	"fmt"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/state"
)

const bars = 48

// chart counts calls, and those of them that failed, in bars of equal time.
type chart struct {
	start, end    time.Time
	width         time.Duration
	calls, errors [bars]int
}

// chartOf draws the calls among rows, which come newest first.
func chartOf(rows []state.Entry) g.Node {
	if len(rows) < 2 {
		return nil
	}
	c := &chart{start: rows[len(rows)-1].Time, end: rows[0].Time}
	c.width = c.end.Sub(c.start).Abs()/bars + 1
	for _, e := range rows {
		if i := max(0, min(bars-1, e.Time.Sub(c.start)/c.width)); e.Event == state.EventCall {
			if c.calls[i]++; failed(e) {
				c.errors[i]++
			}
		}
	}
	return c.figure()
}

func (c *chart) figure() g.Node {
	var calls, errors, peak int
	for i, n := range c.calls {
		calls, errors, peak = calls+n, errors+c.errors[i], max(peak, n)
	}
	var drawn g.Group
	for i, n := range c.calls {
		rect := func(class string, n int) g.Node {
			return g.El("rect", h.Class(class), g.Attr("x", fmt.Sprint(10*i+1)), g.Attr("y", fmt.Sprint(peak-n)), h.Width("8"), h.Height(fmt.Sprint(n)))
		}
		if n > 0 {
			hint := h.TitleEl(textf("From %s: %d calls, %d errors", stamp(c.start.Add(time.Duration(i)*c.width)), n, c.errors[i]))
			drawn = append(drawn, g.El("g", hint, rect("", n), rect("bad", c.errors[i])))
		}
	}
	key := func(class string, n int, what string) g.Node {
		return h.Span(h.Class(class), h.B(textf("%d ", n)), text(what))
	}
	return h.Figure(h.Class("card chart"),
		h.FigCaption(key("key", calls, "calls"), key("key bad", errors, "errors"), h.Span(h.Class("muted small"), text("on this page"))),
		h.SVG(g.Attr("viewBox", fmt.Sprintf("0 0 %d %d", 10*bars, max(1, peak))), g.Attr("preserveAspectRatio", "none"),
			h.Role("img"), h.Aria("label", "Calls and errors over time"), drawn),
		h.P(h.Class("axis muted small"), h.Span(text(stamp(c.start))), h.Span(text(stamp(c.end)))),
	)
}
