package docker

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/moby/api/types/events"

	"labhand/schema"
)

// keptEvents is the length of Docker's memory. Each health check takes three places in it.
const keptEvents = 256

type eventsInput struct {
	Container string    `json:"container" arg:"name" max:"255"`
	Since     time.Time `json:"since" help:"15m, 2h, 3d, a date or RFC 3339"`
}

type eventRow struct {
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind"`
	Name     string    `json:"name"`
	Action   string    `json:"action"`
	ExitCode *int      `json:"exit_code"`

	event events.Message
}

type eventsResult struct {
	schema.Page[eventRow]
	RemembersSince time.Time `json:"remembers_since" help:"Nothing is known of earlier times. Docker keeps 256 events, until it restarts"`
}

// history is what an engine remembers, oldest first.
type history struct {
	rows   []eventRow
	oldest time.Time
	full   bool
}

// exactTime reads the engine's clock. Asked for events up to a later time it waits, and up to an earlier one it leaves some out.
func exactTime(ctx context.Context, r reader) (time.Time, error) {
	info, _, err := r.Info(ctx)
	if schema.Is(err, schema.Denied) {
		return r.Now(), nil // a socket proxy may pass events and not this
	}
	return cmp.Or(timeOf(info.SystemTime), r.Now()), err
}

func historyOf(ctx context.Context, r reader, since time.Time) (history, error) {
	now, err := exactTime(ctx, r)
	if err != nil {
		return history{}, err
	}
	if !r.IsPodman() {
		since = time.Time{} // all of it, to learn how far back it goes
	} else if since.IsZero() || since.After(now) {
		since = now.Add(-24 * time.Hour) // Podman's journal may go back for years
	}
	all, err := r.Events(ctx, since, now)
	h := history{oldest: now, full: len(all) >= keptEvents && !r.IsPodman()}
	if r.IsPodman() && len(all) == 0 {
		h.oldest = since
	} else if len(all) > 0 {
		h.oldest = time.Unix(0, all[0].TimeNano)
	}
	for _, e := range all {
		if row, notable := eventRowOf(e); notable {
			h.rows = append(h.rows, row)
		}
	}
	return h, err
}

// eventRowOf reads only the fields that API 1.52 has kept. It drops the noise of health checks
// and attachments, and with it the commands of execs, which may hold secrets.
func eventRowOf(e events.Message) (row eventRow, notable bool) {
	row = eventRow{Time: time.Unix(0, e.TimeNano), Kind: string(e.Type), Name: cmp.Or(e.Actor.Attributes["name"], e.Actor.ID), Action: string(e.Action), event: e}
	switch row.Action {
	case "health_status: healthy", "health_status: unhealthy":
		row.Action = strings.TrimPrefix(row.Action, "health_status: ")
	case "died", "die":
		row.Action = "die"
		if code, err := strconv.Atoi(cmp.Or(e.Actor.Attributes["exitCode"], e.Actor.Attributes["containerExitCode"])); err == nil {
			row.ExitCode = &code
		}
	case "remove", "delete":
		row.Action = "destroy"
	case "pull":
		row.Name = cmp.Or(e.Actor.ID, row.Name) // the name lacks the tag
	}
	row.Name = imageName(row.Name)
	return row, slices.Contains(strings.Fields("create start restart kill stop die oom pause unpause rename update destroy pull healthy unhealthy"), row.Action)
}

func listEvents(ctx context.Context, r reader, in eventsInput) (result eventsResult, err error) {
	h, err := historyOf(ctx, r, in.Since)
	if err != nil {
		return result, err
	}
	if in.Container != "" {
		c, err := findContainer(ctx, r, in.Container)
		name := cmp.Or(c.Name, in.Container)
		h.rows = schema.Where(h.rows, func(row eventRow) bool {
			return row.Kind == "container" && (row.Name == name || row.event.Actor.ID == c.ID)
		})
		// One that is gone lives on in its events.
		if schema.Is(err, schema.NotFound) && len(h.rows) > 0 {
			actor := h.rows[0].event.Actor
			err = schema.Touch(ctx, objectOf(name, actor.ID, actor.Attributes))
		}
		if err != nil {
			return result, err
		}
	}
	result.Items = schema.Where(h.rows, func(row eventRow) bool { return !row.Time.Before(in.Since) })
	slices.Reverse(result.Items)
	result.Order, result.RemembersSince = func(a, b eventRow) int { return b.Time.Compare(a.Time) }, h.oldest
	return result, nil
}
