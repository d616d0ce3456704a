package gate

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"labhand/internal/config"
	"labhand/internal/state"
	"labhand/schema"
)

// Of one caller's refusals of one kind, so many get a line each, and then one a minute does. The
// rest are counted, on a line that is written after a second at first, and at last once a minute.
const (
	refusalBurst             = 50
	firstTally, slowestTally = time.Second, time.Minute
)

func isRefusal(e state.Entry) bool {
	return e.Outcome != "" && e.Outcome != "ok" && slices.Contains([]string{"refused", string(config.Deny), "denied"}, e.Decision)
}

// refusals keeps a caller who is turned away again and again from filling the disk.
type refusals struct {
	mu      sync.Mutex
	tallies map[refusalKind]*tally
}

type refusalKind struct{ event, caller, approver, decision, outcome string }

type tally struct {
	lines *rate.Limiter
	gate  *Gate
	last  state.Entry
	count int
	pause time.Duration
	timer *time.Timer
}

// onlyCounted reports whether a refusal goes into a count instead of getting its own line.
func (r *refusals) onlyCounted(g *Gate, e state.Entry) bool {
	kind := refusalKind{e.Event, userOf(e.Caller), e.Approver, e.Decision, e.Outcome}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tallies == nil {
		r.tallies = map[refusalKind]*tally{}
	}
	t := r.tallies[kind]
	if t == nil {
		t = &tally{lines: rate.NewLimiter(rate.Every(time.Minute), refusalBurst)}
		r.tallies[kind] = t
	}
	if t.lines.Allow() {
		if t.lines.Tokens() >= 1 {
			t.pause = 0 // the flood is over
		}
		return false
	}
	if t.gate, t.last, t.count = g, e, t.count+1; t.count == 1 {
		t.pause = min(cmp.Or(2*t.pause, firstTally), slowestTally)
		t.timer = time.AfterFunc(t.pause, func() { r.flush(t) })
	}
	return true
}

func (r *refusals) flush(t *tally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t.count == 0 {
		return
	}
	t.timer.Stop()
	e, redact := t.last, t.gate.Redactor.Text
	line := state.Entry{
		Event: e.Event, Caller: e.Caller, Approver: e.Approver, Tool: redact(e.Tool), Decision: e.Decision, Outcome: e.Outcome, Count: t.count,
		Summary: schema.Count(t.count, "more refusal") + ", of which this is the last.", Error: schema.Cut(redact(e.Error), 200),
	}
	if t.count = 0; t.gate.Store.Audit(line) != nil {
		slog.Warn("can't write the count of refused calls to the audit log", "count", line.Count)
	}
}

func (r *refusals) flushAll() {
	r.mu.Lock()
	tallies := slices.Collect(maps.Values(r.tallies))
	r.mu.Unlock()
	for _, t := range tallies {
		r.flush(t)
	}
}
