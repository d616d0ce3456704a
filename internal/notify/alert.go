package notify

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"labhand/internal/gate"
	"labhand/internal/history"
	"labhand/internal/look"
	"labhand/schema"
)

// The monitor's events.
const (
	EventProblem  = "problem"
	EventResolved = "resolved"
	EventDigest   = "digest"
)

const (
	maxAlertBytes = 3500
	// late is how old an alert has to be for its message to say when it is from.
	late = 5 * time.Minute
)

// SendAlert makes one attempt to tell the channel at that index of the config, and audits it.
func SendAlert(ctx context.Context, g *gate.Gate, channel int, alert history.Alert) error {
	n, m := g.Notifier.(*Notifier), alertMessage(alert)
	if g.Config.HTTP.PublicURL != "" {
		m.URL = g.Config.HTTP.PublicURL + "/lab"
	}
	err := n.post(ctx, g.Config.Notify[channel], m)
	n.audit(m, channelName(g.Config.Notify, channel), err)
	return err
}

func alertMessage(alert history.Alert) message {
	m := message{Event: alert.Event, Caller: "monitor", Time: alert.Time, Problems: new(alert.Problems)}
	m.urgent = alert.Event == EventProblem && slices.ContainsFunc(alert.Problems, func(r look.Row) bool { return r.Severity == schema.SeverityCritical })
	switch count := schema.Count(len(alert.Problems), "problem"); {
	case alert.Event == EventProblem:
		m.Summary = count
	case alert.Event == EventResolved:
		m.Summary = count + " resolved"
	case len(alert.Problems) == 0:
		m.Summary = "daily digest, no problems"
	default:
		m.Summary = "daily digest, " + count
	}
	var lines []string
	if time.Since(alert.Time) > late {
		lines = append(lines, "This is from "+alert.Time.Local().Format("2 Jan 15:04")+", and could not be sent then.")
	}
	for _, r := range alert.Problems {
		what := r.Kind + " " + r.Name
		if r.Where() != "" && r.Where() != r.Name {
			what += " on " + r.Where()
		}
		if alert.Event == EventResolved {
			lines = append(lines, fmt.Sprintf("resolved: %s. It was: %s", what, r.Facts))
		} else {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", r.Severity, what, r.Facts))
		}
	}
	lines = append(lines, alert.Notes...)
	for i, line := range lines {
		if line = schema.Cut(schema.Printable(line), 400); len(m.Message)+len(line) > maxAlertBytes {
			m.Message += fmt.Sprintf("And %d more.", len(lines)-i)
			break
		}
		m.Message += line + "\n"
	}
	m.Title, m.Message = "labhand: "+m.Summary, strings.TrimSpace(m.Message)
	return m
}

// Heartbeat fetches a URL, to say that the monitor is alive.
func Heartbeat(ctx context.Context, url schema.Secret) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url.Reveal(), nil)
	if err == nil {
		err = do(newClient(), req)
	}
	if err != nil {
		slog.Warn("the heartbeat was not delivered", "error", schema.AsError(err).Message)
	}
	return err
}
