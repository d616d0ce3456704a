package monitor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"labhand/internal/config"
	"labhand/internal/history"
	"labhand/internal/look"
	"labhand/internal/notify"
	"labhand/internal/state"
	"labhand/schema"
)

// A channel that is down keeps so many alerts. Further ones are merged into the last, so that its return brings no flood.
const mostQueued, mostRows = 20, 200

// lastChance is how long a monitor that stops waits for the deliveries that are under way.
const lastChance = 3 * time.Second

// heartbeat stands among the channels' keys.
const heartbeat = "heartbeat"

func keyOf(channel config.Channel) string {
	return state.HashOf(channel.Type + " " + channel.URL.Reveal() + channel.Chat)[:16]
}

func (m *monitor) queue(alert history.Alert) {
	schema.Sort(alert.Problems, look.WorstFirst)
	for _, key := range slices.Compact(slices.Sorted(slices.Values(schema.Each(m.gate.Config.Notify, keyOf)))) {
		m.memory.Outbox[key] = enqueue(m.memory.Outbox[key], alert)
	}
}

func enqueue(queue []history.Alert, alert history.Alert) []history.Alert {
	if len(queue) < mostQueued {
		return append(queue, alert)
	}
	// The overflow has one alert of each event, with the last word on each problem.
	overflow := queue[mostQueued-1:]
	for i := range overflow {
		overflow[i].Problems = schema.Where(overflow[i].Problems, func(old look.Row) bool {
			return alert.Event == notify.EventDigest || !slices.ContainsFunc(alert.Problems, func(r look.Row) bool { return r.Place == old.Place && r.Kind == old.Kind && r.Name == old.Name })
		})
		if overflow[i].Event == alert.Event && alert.Event != notify.EventDigest {
			alert.Problems = slices.Concat(alert.Problems, overflow[i].Problems)
		}
	}
	alert.Problems = alert.Problems[:min(len(alert.Problems), mostRows)]
	kept := schema.Where(overflow, func(old history.Alert) bool { return old.Event != alert.Event && len(old.Problems)+len(old.Notes) > 0 })
	return slices.Concat(queue[:mostQueued-1], kept, []history.Alert{alert})
}

// post delivers the outbox, one alert at a time to each channel, and the heartbeat.
type post struct {
	ctx  context.Context
	work *sync.WaitGroup
	done chan delivery
	// underWay and failed hold channels' keys. One that has failed is tried again at the next look.
	underWay, failed map[string]bool
	beaten           bool
}

type delivery struct {
	key string
	err error
}

func newPost(ctx context.Context, work *sync.WaitGroup) *post {
	return &post{ctx: ctx, work: work, done: make(chan delivery), underWay: map[string]bool{}, failed: map[string]bool{}}
}

func (p *post) retry() { p.failed, p.beaten = map[string]bool{}, false }

func (p *post) send(m *monitor) {
	g := m.gate
	keys := schema.Each(g.Config.Notify, keyOf)
	maps.DeleteFunc(m.memory.Outbox, func(key string, queue []history.Alert) bool { return len(queue) == 0 || !slices.Contains(keys, key) })
	for i, key := range keys {
		if queue := m.memory.Outbox[key]; len(queue) > 0 {
			alert := queue[0]
			p.start(key, func(ctx context.Context) error { return notify.SendAlert(ctx, g, i, alert) })
		}
	}
	if url := g.Config.Monitor.WithDefaults().Heartbeat; url != "" && !p.beaten {
		p.beaten = true
		p.start(heartbeat, func(ctx context.Context) error { return notify.Heartbeat(ctx, url) })
	}
}

func (p *post) start(key string, deliver func(context.Context) error) {
	if p.underWay[key] || p.failed[key] {
		return
	}
	p.underWay[key] = true
	p.work.Go(func() {
		// One that is under way when the monitor stops may finish, or a restart would send it again.
		ctx, cancel := context.WithCancel(context.WithoutCancel(p.ctx))
		defer cancel()
		defer context.AfterFunc(p.ctx, func() { time.AfterFunc(lastChance, cancel) })()
		p.done <- delivery{key, deliver(ctx)}
	})
}

func (p *post) note(m *monitor, d delivery) {
	delete(p.underWay, d.key)
	if queue := m.memory.Outbox[d.key]; d.err != nil {
		p.failed[d.key] = true
	} else if len(queue) > 0 {
		m.memory.Outbox[d.key] = queue[1:]
		m.warn(m.store.SaveMemory(m.memory))
	}
}

func (p *post) settle(m *monitor, d delivery) {
	p.note(m, d)
	p.send(m)
}

func (p *post) finish(m *monitor) {
	for len(p.underWay) > 0 {
		p.note(m, <-p.done)
	}
}
