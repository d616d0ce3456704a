package web

import (
	"context"
	"net/http"
	"slices"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

const (
	maxDone = 30
	// patience is how long "Approve and run" waits for the result before it shows the request as running.
	patience = 5 * time.Second
)

func board(v *visit) {
	requests, err := v.approvals.Gate.Requests(true)
	if err != nil {
		v.fail(err)
		return
	}
	// Those that wait come oldest first, so that a new one never slides under a finger that is about to tap.
	var waiting, running, done []gate.Listed
	for _, r := range requests {
		switch r.Status {
		case state.Pending:
			waiting = append(waiting, r)
		case state.Approved, state.Claimed:
			running = append(running, r)
		default:
			done = append(done, r)
		}
	}
	slices.Reverse(done)
	column := func(title, none string, requests []gate.Listed, most int, together bool) g.Node {
		shown := requests[:min(most, len(requests))]
		return h.Section(heading(title, len(requests)),
			g.Map(shown, func(r gate.Listed) g.Node { return card(r, v.csrf(), false, together) }),
			g.If(together, several(requests, v.csrf())),
			g.If(len(requests) == 0, paragraph("empty", none)),
			g.If(len(shown) < len(requests), h.P(h.Class("empty"), h.A(h.Href("/audit?since=7d&show=changes"), text("The rest is in the audit log")))),
		)
	}
	v.show("Requests", h.Div(h.Class("board"),
		column("Waiting", "Nothing needs you.", waiting, len(waiting), len(waiting) > 1),
		column("Running", "Nothing is running.", running, len(running), false),
		column("Done", "Nothing in the last seven days.", done, maxDone, false),
	))
}

func (v *visit) showRequest(fault error) {
	request, err := v.approvals.Request(v.r.Context(), v.r.PathValue("id"))
	if err != nil {
		v.fail(err)
		return
	}
	p, status := v.page("Request "+request.ID), http.StatusOK
	if fault != nil {
		p.alert, status = schema.AsError(fault).Reason(), Status(fault)
	}
	p.refresh = fault == nil && (request.Status == state.Claimed || request.Status == state.Approved && v.r.URL.Query().Has("running"))
	v.render(v.w, status, p, h.Div(h.Class("narrow"), card(request, v.csrf(), true, false), h.P(h.A(h.Href("/"), text("All requests")))))
}

// answer takes the request in the path, or else those that were ticked.
func answer(v *visit) {
	action := v.r.PostFormValue("action")
	ids, fail, next := v.r.PostForm["id"], v.fail, "/"
	if id := v.r.PathValue("id"); id != "" {
		ids, fail, next = []string{id}, v.showRequest, v.r.URL.EscapedPath()
	}
	if !slices.Contains([]string{"approve", "run", "deny"}, action) {
		fail(schema.Errorf(schema.Invalid, "the action must be approve, run or deny"))
		return
	}
	decision := gate.Decision{Run: action == "run", Code: v.r.PostFormValue("code"), Reason: v.r.PostFormValue("reason")}
	ended := make(chan error, 1)
	go func() {
		var err error
		defer func() { ended <- err }()
		defer schema.Recover(&err)
		// A phone that locks its screen must not cancel what it has approved.
		_, err = v.approvals.Decide(context.WithoutCancel(v.r.Context()), ids, action != "deny", decision)
	}()
	select {
	case err := <-ended:
		if err != nil {
			fail(err)
			return
		}
		http.Redirect(v.w, v.r, next, http.StatusSeeOther)
	case <-time.After(patience):
		http.Redirect(v.w, v.r, next+"?running", http.StatusSeeOther)
	}
}
