// Package monitor looks at the lab on a schedule, with reads only. It keeps the history, and tells
// the channels of problems that open and close.
package monitor

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"labhand/internal/gate"
	"labhand/internal/history"
	"labhand/internal/look"
	"labhand/schema"
)

const (
	// stragglerWait is how long the sites that have answered wait for the rest, so that problems seen together make one message.
	stragglerWait = 2 * time.Second
	mostGaps      = 200
	// steadyFor is how long the looks must have had no gap before old history is removed. The clock may have jumped.
	steadyFor = time.Hour
)

// monitor is the writer of a history. Only one goroutine uses it.
type monitor struct {
	gate   *gate.Gate
	store  *history.Store
	memory *history.Memory
	unlock func()
	// fault is the last failure to write the history, which is logged once.
	fault string
}

// open goes on without a history that can't be written, since alerts matter more.
func open(g *gate.Gate) (*monitor, error) {
	m := &monitor{gate: g, store: history.Open(g.Store.Dir())}
	unlock, err := m.store.Lock()
	if errors.Is(err, history.ErrBusy) || errors.Is(err, history.ErrLater) {
		return nil, err
	}
	if m.unlock = func() {}; m.warn(err) {
		m.unlock = unlock
	}
	m.memory, err = m.store.Memory()
	m.warn(err)
	return m, nil
}

// warn logs a fault of the history, and reports whether there was none.
func (m *monitor) warn(err error) bool {
	if err != nil && err.Error() != m.fault {
		m.fault = err.Error()
		slog.Warn("the monitor's history can't be kept whole; alerts go on", "error", err)
	}
	return err == nil
}

func (m *monitor) now() time.Time { return m.gate.Store.Now().Round(0) } // by the wall clock, which goes on while the machine sleeps

// Summary is what one look came to.
type Summary struct {
	Open, Unconfirmed, Undelivered int
}

// Once takes one look, and sends what is to be told.
func Once(ctx context.Context, g *gate.Gate) (summary Summary, err error) {
	m, err := open(g)
	if err != nil {
		return summary, err
	}
	defer m.unlock()
	m.loop(ctx, func() *gate.Gate { return g }, true)
	for _, t := range m.memory.Problems {
		if t.Open {
			summary.Open++
		} else if t.Seen > 0 {
			summary.Unconfirmed++
		}
	}
	for _, alerts := range m.memory.Outbox {
		summary.Undelivered += len(alerts)
	}
	if m.fault != "" {
		return summary, errors.New("the history could not be kept whole: " + m.fault)
	}
	return summary, ctx.Err()
}

// Run watches until ctx ends, whenever the config that is in force has a monitor.
func Run(ctx context.Context, current func() *gate.Gate) {
	for told := ""; ; {
		if g := current(); g.Config.Monitor != nil {
			if m, err := open(g); err == nil {
				m.loop(ctx, current, false)
				m.unlock()
			} else if err.Error() != told {
				told = err.Error()
				slog.Warn("the monitor can't start yet", "error", err)
			}
		}
		if schema.Sleep(ctx, time.Second) != nil {
			return
		}
	}
}

// loop looks at each site on its own, so that one that hangs holds up no other. Deliveries run beside it too.
func (m *monitor) loop(ctx context.Context, current func() *gate.Gate, once bool) {
	ctx, cancel := context.WithCancel(ctx)
	var work sync.WaitGroup
	defer work.Wait()
	defer cancel()
	var (
		seen       = make(chan *sight)
		looking    = map[look.Site]bool{}
		arrived    []*sight
		post       = newPost(ctx, &work)
		tick       = time.After(0)
		stragglers <-chan time.Time
	)
	settle := func() {
		m.settle(ctx, arrived)
		post.send(m)
		arrived, stragglers = nil, nil
	}
	for !once || tick != nil || len(looking) > 0 || len(post.underWay) > 0 {
		select {
		case <-ctx.Done():
			post.finish(m)
			return
		case <-tick:
			if m.gate, tick = current(), nil; !once && m.gate.Config.Monitor == nil {
				post.finish(m)
				return
			}
			for _, site := range m.begin(ctx) {
				if g, known := m.gate, m.opened(site); !looking[site] {
					looking[site] = true
					work.Go(func() { hand(ctx, seen, see(ctx, g, site, known)) })
				}
			}
			if post.retry(); !once {
				tick = time.After(m.memory.Every)
			}
		case s := <-seen:
			if delete(looking, s.site); stragglers == nil && !once {
				stragglers = time.After(min(stragglerWait, m.memory.Every/2))
			}
			if arrived = append(arrived, s); len(looking) == 0 {
				settle()
			}
		case <-stragglers:
			settle()
		case d := <-post.done:
			post.settle(m, d)
		}
	}
}

func hand[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

// begin notes the start of a round of looks, and lists its sites.
func (m *monitor) begin(ctx context.Context) []look.Site {
	memory, now, settings := m.memory, m.now(), m.gate.Config.Monitor.WithDefaults()
	if memory.LastLook.IsZero() {
		memory.FirstLook = now
	} else if !memory.Fresh(now) {
		gap := history.Gap{From: memory.LastLook, To: now}
		if now.Before(gap.From) {
			gap.From, gap.To = gap.To, gap.From
		}
		memory.Gaps = append(memory.Gaps[max(0, len(memory.Gaps)-mostGaps+1):], gap)
	}
	if steady := !slices.ContainsFunc(memory.Gaps, func(g history.Gap) bool { return now.Sub(g.To).Abs() < steadyFor }); steady && now.Hour() != memory.LastLook.Hour() {
		m.warn(m.store.Prune(now, time.Duration(settings.Keep)))
	}
	memory.LastLook, memory.Every = now, time.Duration(settings.Every)

	ctx, done := m.gate.AsOperator(ctx)
	defer done()
	sites := append(look.Sites(ctx), expectations())
	gone := func(name string) bool {
		return !slices.ContainsFunc(sites, func(s look.Site) bool { return s.String() == name })
	}
	maps.DeleteFunc(memory.Sites, func(name string, _ *history.Site) bool { return gone(name) })
	maps.DeleteFunc(memory.Problems, func(_ string, t *history.Tracked) bool { return gone(t.Site) })
	return sites
}

// settle takes in what was seen. The alerts are saved with the problems that they are about, so that
// a restart neither loses nor repeats one.
func (m *monitor) settle(ctx context.Context, sights []*sight) {
	ctx, done := m.gate.AsOperator(ctx)
	defer done()
	now := m.now()
	// The expected names come last, since their own rows may explain them. Two looks at one site keep their order.
	ofNames := func(s *sight) bool { return s.site == expectations() }
	sights = slices.Concat(slices.DeleteFunc(slices.Clone(sights), ofNames), schema.Where(sights, ofNames))
	m.keepFigures(ctx, now, sights)
	var events []history.Event
	for _, s := range sights {
		events = append(events, m.changes(ctx, now, s)...)
		events = append(events, m.track(now, s)...)
		m.memory.Sites[s.site.String()].Looked = s.began
	}
	m.announce(now)
	m.digest(now)
	m.warn(m.store.SaveMemory(m.memory))
	m.warn(m.store.AddEvents(events))
}
