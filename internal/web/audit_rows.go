package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

// A change leaves several lines in the log: the call, its repeats, the answer, the intent and the end. One of them tells how it went.

// failed leaves out the two codes that only say "not yet".
func failed(e state.Entry) bool {
	return !slices.Contains([]string{"", "ok", string(schema.ApprovalRequired), string(schema.Running)}, e.Outcome)
}

func isChange(e state.Entry) bool { return e.Tier != "" && e.Tier != schema.TierRead }

// isEnd reports whether a line is the one that tells how its call or request ended.
func isEnd(e state.Entry) bool {
	switch e.Event {
	case state.EventLapse:
		return true
	case state.EventApproval:
		return e.Decision == "denied"
	case state.EventCall:
		notYet := e.Outcome == string(schema.ApprovalRequired) || e.Outcome == string(schema.Running)
		ranAsSteps := e.Tool == gate.PlanTool && e.Request != "" && e.Decision != "" && e.Decision != "refused"
		return e.Applied || !notYet && !ranAsSteps && !slices.Contains([]string{"joined", "denied", "dry_run"}, e.Decision)
	}
	return false
}

// isNews reports whether a line is of something other than a call's way through the gate.
func isNews(e state.Entry) bool {
	switch e.Event {
	case state.EventApproval, state.EventNotification:
		return failed(e)
	case state.EventCall, state.EventIntent:
		return e.Decision == "dry_run"
	}
	return true
}

// label says in a few words what a line is, and gives the tone for them.
func label(e state.Entry) (tone, words string) {
	switch {
	case e.Event == state.EventNotification && failed(e):
		return "warn", "not delivered"
	case e.Event == state.EventNotification:
		return "", "notified"
	case e.Event == state.EventApproval && e.Decision == "refused" && e.Tool == "":
		return "warn", "not an approver"
	case e.Event == state.EventApproval && e.Decision == "refused" && strings.Contains(e.Error, "code"):
		return "warn", "code refused"
	case e.Event == state.EventApproval && e.Decision == "refused":
		return "warn", "answer refused"
	case e.Event == state.EventApproval, e.Event == state.EventLapse:
		return e.Decision, e.Decision
	case e.Event == state.EventToken:
		return "", "token " + strings.ReplaceAll(e.Decision, "_", " ")
	case e.Event == state.EventIntent:
		return "intent", "starting"
	case e.Event != state.EventCall:
		return "", e.Event
	}
	return callLabel(e)
}

func callLabel(e state.Entry) (tone, words string) {
	switch {
	case e.Decision == "dry_run":
		return "", "dry run"
	case e.Decision == "joined" || e.Decision == "denied":
		return "", "outcome fetched"
	case e.Decision == string(config.Deny):
		return "denied", "denied by a rule"
	case e.Outcome == string(schema.ApprovalRequired):
		return "waiting", "asked"
	case e.Outcome == string(schema.OutcomeUnknown):
		return "unknown", "outcome unknown"
	case failed(e) && e.Decision == "refused" && e.Request == "":
		return "warn", "refused"
	case failed(e) && e.Step > 0 && !e.Applied:
		return "warn", "not run"
	case failed(e):
		return "failed", "failed"
	case e.Applied:
		return "done", "done"
	}
	return e.Outcome, e.Outcome
}

func row(e state.Entry) g.Node {
	tone, words := label(e)
	who := e.Caller
	if e.Approver != "" {
		who = strings.TrimPrefix(who+" · by "+e.Approver, " · ")
	}
	what, link, remark := schema.Cut(cmp.Or(e.Summary, string(e.Arguments)), 300), "Its request", "muted"
	if e.Event == state.EventNotification {
		what = "To " + e.Target + ": " + what
	}
	if e.Step > 0 {
		link = "Step " + strconv.Itoa(e.Step) + " of its request"
	}
	if failed(e) {
		remark = "fault"
	}
	return h.Li(
		h.Time(h.Class("muted small"), text(stamp(e.Time))), h.Span(span("pill "+tone, words)), h.Span(h.Code(text(e.Tool)), span("muted small", " "+who)),
		h.Span(text(what+" "), g.If(e.Error != "", span(remark, e.Error)), text(" "), g.If(e.Request != "" && e.Tool != "", h.A(h.Class("small"), h.Href(requestPath(e.Request)), text(link)))),
	)
}
