package docker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

// findEvents gives the timeline each death and each turn to unhealthy. The deaths of a restart loop are told as one.
func findEvents(ctx context.Context, r reader, window schema.Window) (schema.Report, error) {
	var report schema.Report
	h, refused := historyOf(ctx, r, window.Since)
	if schema.Is(refused, schema.Denied) {
		report.Skipped = []schema.Skipped{schema.Skip("all events but the last exit of stopped containers", refused)}
	} else if refused != nil {
		return report, refused
	}
	if window.Since.Before(h.oldest) || r.IsPodman() {
		list, err := r.Containers(ctx)
		if err == nil {
			report.Events, err = lastDeaths(ctx, r, list, &h)
		}
		// A death or a container from before the first event shows that the engine has restarted since.
		forgot := slices.ContainsFunc(report.Events, func(e schema.Event) bool { return e.Time.Before(h.oldest) }) ||
			slices.ContainsFunc(list, func(c container.Summary) bool { return c.Created < h.oldest.Add(-eventLag).Unix() })
		report.Events = schema.Where(report.Events, func(e schema.Event) bool { return window.Holds(e.Time) })
		switch {
		case schema.Is(err, schema.Denied) && refused == nil:
			report.Skipped = []schema.Skipped{schema.Skip("exits before "+h.oldest.Format(time.RFC3339), err)}
		case err != nil:
			return report, err
		case refused != nil:
		case h.full || forgot && !r.IsPodman():
			report.Skipped = []schema.Skipped{{Source: "docker", Reason: "Before " + h.oldest.Format(time.RFC3339) + " only the last exit of stopped containers is known."}}
		}
	}
	h.tellAll(ctx, r, window, &report)
	return report, nil
}

// tellAll adds the events within a window to a report.
func (h history) tellAll(ctx context.Context, r reader, window schema.Window, report *schema.Report) {
	type series struct {
		index, count int
		first        time.Time
	}
	repeats, causes := map[[2]string]series{}, map[string]string{}
	for i, row := range h.rows {
		what := tell(row, causes)
		if what == wasStopped && isReplaced(row, h.rows[i:]) {
			what = "was recreated"
		} else if row.Action == "die" && strings.HasPrefix(what, "exited with code 137") {
			what = cmp.Or(missedKill(ctx, r, row), what)
		}
		if what == "" || !window.Holds(row.Time) {
			continue
		}
		key := [2]string{row.Name, what}
		s, seen := repeats[key]
		if s.count++; seen {
			what += fmt.Sprintf(", %d times since %s", s.count, s.first.Format(time.RFC3339))
		} else {
			s.index, s.first = len(report.Events), row.Time
			report.Events = append(report.Events, schema.Event{})
		}
		repeats[key], report.Events[s.index] = s, schema.Event{Time: row.Time, Kind: "container", Name: row.Name, What: what, Covers: docker.Scope(row.event.Actor.ID)}
	}
}

const wasStopped = "was stopped"

// isReplaced reports whether the next container to start under this one's name, soon after its death, is another.
func isReplaced(death eventRow, later []eventRow) bool {
	i := slices.IndexFunc(later, func(row eventRow) bool {
		return row.Kind == "container" && row.Name == death.Name && row.Action == "start"
	})
	return i >= 0 && later[i].event.Actor.ID != death.event.Actor.ID && later[i].Time.Sub(death.Time) < stopGrace
}

// missedKill words a container's last death, if that was an OOM kill of which the engine has no event.
func missedKill(ctx context.Context, r reader, death eventRow) string {
	c, err := r.Inspect(ctx, death.event.Actor.ID)
	if err != nil || timeOf(c.State.FinishedAt).Sub(death.Time).Abs() > schema.SameMoment || !r.Ending(ctx, c).OOM {
		return ""
	}
	return "was " + ending(ctx, r, c)
}

// tell words an event for the timeline. causes holds what is about to end each container.
func tell(row eventRow, causes map[string]string) string {
	switch id := row.event.Actor.ID; {
	case row.Kind != "container":
	case row.Action == "start":
		delete(causes, id)
	case row.Action == "oom":
		causes[id] = "oom"
		return "ran out of memory, and a process was OOM-killed"
	case asksToStop(row.event):
		causes[id] = "stop"
	case row.Action == "unhealthy":
		return "turned unhealthy"
	case row.Action != "die", causes[id] == "oom" && row.ExitCode != nil && *row.ExitCode == 137:
	case causes[id] == "stop":
		return wasStopped
	case row.ExitCode != nil:
		return fmt.Sprintf("exited with code %d", *row.ExitCode)
	default:
		return "exited"
	}
	return ""
}

// lastDeaths reads from stopped containers how they ended, where the events don't tell: Docker
// forgets them, and Podman's have neither stops nor OOM kills. It takes those deaths out of h.
func lastDeaths(ctx context.Context, r reader, list []container.Summary, h *history) ([]schema.Event, error) {
	deathOf := func(c container.Summary) func(eventRow) bool {
		return func(row eventRow) bool { return row.event.Actor.ID == c.ID && row.Action == "die" }
	}
	list = schema.Where(list, func(c container.Summary) bool {
		return c.State == container.StateExited && (r.IsPodman() || !slices.ContainsFunc(h.rows, deathOf(c)))
	})
	deaths, errs := schema.Map(ctx, docker.Parallel, list, func(ctx context.Context, listed container.Summary) (schema.Event, error) {
		c, err := r.Inspect(ctx, listed.ID)
		if err != nil {
			return schema.Event{}, err
		}
		death := schema.Event{Time: timeOf(c.State.FinishedAt), Kind: "container", Name: nameOf(listed), What: fmt.Sprintf("exited with code %d", c.State.ExitCode), Covers: docker.Scope(c.ID)}
		if s := statusOf(ctx, r, c); s.Problem != "" && !s.crashed {
			death.What = s.Problem
		} else if r.StoppedByUser(ctx, c.ID) {
			death.What = wasStopped
		}
		return death, nil
	})
	for i, c := range list {
		if errs[i] != nil && !schema.Is(errs[i], schema.NotFound) {
			return nil, errs[i]
		}
		h.rows = slices.DeleteFunc(h.rows, func(row eventRow) bool { return deathOf(c)(row) && !row.Time.Before(deaths[i].Time) && errs[i] == nil })
	}
	return deaths, nil
}
