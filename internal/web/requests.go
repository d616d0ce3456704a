package web

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

const maxDone = 30

func requestPath(id string) string { return "/requests/" + url.PathEscape(id) }

// ended is when a request stopped waiting or running.
func ended(r gate.Listed) time.Time { return cmp.Or(r.Finished, r.Decided, r.Created) }

func board(v *visit) {
	requests, err := v.approvals.Gate.Requests(true)
	if err != nil {
		v.fail(err)
		return
	}
	// Those that wait come oldest first, so that a new one never slides under a finger that is about to tap.
	var waiting, running, done []gate.Listed
	for _, r := range schema.Each(requests, v.answers.underWay) {
		switch r.Status {
		case state.Pending:
			waiting = append(waiting, r)
		case state.Approved, state.Claimed:
			running = append(running, r)
		default:
			done = append(done, r)
		}
	}
	slices.SortStableFunc(done, func(a, b gate.Listed) int { return ended(b).Compare(ended(a)) })
	column := func(title, none string, requests []gate.Listed, most int, last g.Node) g.Node {
		shown := requests[:min(most, len(requests))]
		return h.Section(h.ID(title), h.Class("live"), heading(title, len(requests)),
			g.Map(shown, func(r gate.Listed) g.Node { return card(r, v.csrf(), false) }), last,
			g.If(len(requests) == 0, paragraph("empty", none)),
			g.If(len(shown) < len(requests), h.P(h.Class("empty"), h.A(h.Href("/audit?since=7d&show=changes"), text("The rest is in the audit log")))),
		)
	}
	p := v.page("Requests")
	p.live = "/"
	v.render(v.w, http.StatusOK, p, h.Div(h.Class("board"),
		column("Waiting", "Nothing needs you.", waiting, len(waiting), g.If(len(waiting) > 1, several(waiting, v.csrf()))),
		column("Running", "Nothing is running.", running, len(running), nil),
		column("Done", "Nothing in the last seven days.", done, maxDone, nil),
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
	if request = v.answers.underWay(request); slices.Contains([]state.Status{state.Pending, state.Approved, state.Claimed}, request.Status) {
		p.live, p.reload = requestPath(request.ID), fault == nil && request.Status == state.Claimed
	}
	v.render(v.w, status, p, h.Div(h.ID("request"), h.Class("narrow live"), card(request, v.csrf(), true), h.P(h.A(h.Href("/"), text("All requests")))))
}

// undo makes the call that reverses a request, in the approver's name. It goes through the gate like any other.
func undo(v *visit) {
	request, err := v.approvals.Request(v.r.Context(), v.r.PathValue("id"))
	if err == nil && request.Undo == nil {
		err = schema.Errorf(schema.Conflict, "request %s has no undo", request.ID)
	}
	view, viewErr := v.approvals.Gate.View(v.grant)
	if err = cmp.Or(err, viewErr); err != nil {
		v.fail(err)
		return
	}
	arguments := jsontree.Obj(jsontree.From(request.Undo).Get("args").Members...).With("reason", jsontree.Str("Undo of request "+request.ID))
	switch reply := view.Call(context.WithoutCancel(v.r.Context()), gate.Call{Caller: v.approvals.Approver, Tool: request.Undo.Tool, Arguments: arguments.JSON()}); {
	case reply.Pending != nil:
		http.Redirect(v.w, v.r, requestPath(reply.Pending.ID), http.StatusSeeOther)
	case reply.Err != nil && reply.Err.Code != schema.Running:
		v.showRequest(reply.Err)
	default:
		http.Redirect(v.w, v.r, "/", http.StatusSeeOther)
	}
}
