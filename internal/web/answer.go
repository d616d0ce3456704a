package web

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

// patience is how long "Approve and run" waits for the result before it shows the request as running.
const patience = 5 * time.Second

// answers are those that are being carried out.
type answers struct {
	mu  sync.Mutex
	all []*answering
}

type answering struct {
	ids      []string
	decision gate.Decision
	approve  bool

	done chan struct{}
	err  error
}

// start joins an answer that is under way already, as after a second tap.
func (a *answers) start(next *answering, decide func() error) *answering {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, other := range a.all {
		if slices.Equal(other.ids, next.ids) && other.decision == next.decision && other.approve == next.approve {
			return other
		}
	}
	next.done, a.all = make(chan struct{}), append(a.all, next)
	go func() {
		defer func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.all = slices.DeleteFunc(a.all, func(other *answering) bool { return other == next })
			close(next.done)
		}()
		defer schema.Recover(&next.err)
		next.err = decide()
	}()
	return next
}

// underWay shows a request as running from the tap on. It is claimed only once it has been planned again.
func (a *answers) underWay(r gate.Listed) gate.Listed {
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.Status == state.Approved && slices.ContainsFunc(a.all, func(other *answering) bool { return other.decision.Run && slices.Contains(other.ids, r.ID) }) {
		r.Status = state.Claimed
	}
	return r
}

// answer takes the request in the path, or else those that were ticked.
func answer(v *visit) {
	action := v.r.PostFormValue("action")
	ids, fail := v.r.PostForm["id"], v.fail
	if id := v.r.PathValue("id"); id != "" {
		ids, fail = []string{id}, v.showRequest
	}
	if !slices.Contains([]string{"approve", "run", "deny"}, action) {
		fail(schema.Errorf(schema.Invalid, "the action must be approve, run or deny"))
		return
	}
	decision := gate.Decision{Run: action == "run", Code: v.r.PostFormValue("code"), Reason: strings.Join(strings.Fields(v.r.PostFormValue("reason")), " ")}
	// A phone that locks its screen must not cancel what it has approved.
	ctx, approve := context.WithoutCancel(v.r.Context()), action != "deny"
	answer := v.answers.start(&answering{ids: ids, decision: decision, approve: approve}, func() error {
		_, err := v.approvals.Decide(ctx, ids, approve, decision)
		if schema.Is(err, schema.Conflict) && v.answered(ctx, ids, approve) {
			return nil
		}
		return err
	})
	select {
	case <-answer.done:
		if answer.err != nil {
			fail(answer.err)
			return
		}
	case <-time.After(patience):
	}
	http.Redirect(v.w, v.r, wayBack(v.r), http.StatusSeeOther)
}

// answered reports whether this approver has given all the requests this answer before.
func (v *visit) answered(ctx context.Context, ids []string, approve bool) bool {
	return !slices.ContainsFunc(ids, func(id string) bool {
		r, err := v.approvals.Request(ctx, id)
		return err != nil || r.Approver != v.approvals.Approver || approve == (r.Status == state.Denied) || approve && r.Status == state.Approved
	})
}
