// Package notify tells the operator, through ntfy, Telegram and webhooks. No call waits for it.
package notify

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

const (
	sendTimeout = 10 * time.Second
	attempts    = 3
	firstRetry  = 5 * time.Second
	// lastChance is how long a process that ends waits for what it is still sending.
	lastChance = 3 * time.Second
	// maxUnderWay bounds what a dead endpoint can pile up.
	maxUnderWay = 256
)

// Notifier sends to every configured channel, and audits how each delivery ended.
type Notifier struct {
	gate   *gate.Gate
	client *http.Client
	// ending is closed when no more retries are to be made. life ends a moment later.
	ending chan struct{}
	life   context.Context
	end    context.CancelFunc

	mu       sync.Mutex
	underWay int
	sending  sync.WaitGroup
}

// Attach gives a gate a notifier, if its config has a channel.
func Attach(g *gate.Gate) {
	if len(g.Config.Notify) == 0 {
		return
	}
	n := &Notifier{gate: g, ending: make(chan struct{}), client: newClient()}
	n.life, n.end = context.WithCancel(context.Background())
	g.Notifier = n
}

func newClient() *http.Client {
	return &http.Client{
		Timeout:       sendTimeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Requested implements gate.Notifier.
func (n *Notifier) Requested(r state.Request) { n.send(n.about(eventRequest, r)) }

// Ran implements gate.Notifier.
func (n *Notifier) Ran(r state.Request) { n.send(n.about(eventRan, r)) }

// delivery is how the first attempt on a channel ended.
type delivery struct {
	channel string
	err     error
}

func channelName(channels []config.Channel, i int) string {
	if len(channels) == 1 {
		return channels[i].Type
	}
	return fmt.Sprintf("%s (notify[%d])", channels[i].Type, i)
}

func (n *Notifier) send(m message) <-chan delivery {
	channels := n.gate.Config.Notify
	first := make(chan delivery, len(channels))
	n.mu.Lock()
	defer n.mu.Unlock()
	for i, channel := range channels {
		name := channelName(channels, i)
		if n.underWay >= maxUnderWay {
			err := schema.Errorf(schema.Unavailable, "%d notifications are still under way", n.underWay)
			first <- delivery{name, err}
			n.audit(m, name, err)
			continue
		}
		n.underWay++
		n.sending.Go(func() {
			err := n.post(n.life, channel, m)
			first <- delivery{name, err}
			for try := 1; schema.Is(err, schema.Unavailable) && n.worthAnother(m, try); try++ {
				n.audit(m, name, err)
				select {
				case <-time.After(firstRetry * time.Duration(try*try)):
					err = n.post(n.life, channel, m)
				case <-n.ending:
					return
				}
			}
			n.audit(m, name, err)
			n.mu.Lock()
			defer n.mu.Unlock()
			n.underWay--
		})
	}
	return first
}

// worthAnother reports whether a message is sent again after this many attempts.
func (n *Notifier) worthAnother(m message, tried int) bool {
	if m.Event == eventRequest && tried >= attempts {
		request, err := n.gate.Store.Request(m.ID)
		return err == nil && request.Status == state.Pending
	}
	// The agent hears how its own message went, and may send it again.
	return tried < attempts && m.Event != eventMessage
}

func (n *Notifier) audit(m message, channel string, err error) {
	entry := state.Entry{Event: state.EventNotification, Caller: m.Caller, Tool: m.Tool, Target: channel, Summary: m.Summary, Request: m.ID, Outcome: "ok"}
	if err != nil {
		entry.Outcome, entry.Error = string(schema.AsError(err).Code), schema.AsError(err).Message
		slog.Warn("a notification was not delivered", "channel", channel, "error", n.gate.Redactor.Text(entry.Error))
	}
	if err := n.gate.Audit(entry); err != nil {
		slog.Warn("can't audit a notification", "error", err)
	}
}

// Close implements gate.Notifier.
func (n *Notifier) Close() {
	close(n.ending)
	defer time.AfterFunc(lastChance, n.end).Stop()
	n.sending.Wait()
}
