package docker

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/events"

	"labhand/backends/docker"
	"labhand/schema"
)

// settledStatus matches the list's words for a container that needs no closer look: one that has
// been up for ten minutes or more, or has ended well.
var settledStatus = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:Up (?:\d\d minutes|About an hour|\d+ (?:hour|day|week|month|year)s)(?: \((healthy)\))?|Exited \((0|143)\) .*)$`)
})

// statusesOf judges listed containers, and inspects only those that the list leaves in doubt.
func statusesOf(ctx context.Context, r reader, list []container.Summary) ([]status, []schema.Skipped) {
	return statusesAmong(ctx, r, list, list)
}

// statusesAmong is statusesOf for some of all containers.
func statusesAmong(ctx context.Context, r reader, list, all []container.Summary) ([]status, []schema.Skipped) {
	statuses := make([]status, len(list))
	var doubtful []int
	for i, c := range list {
		statuses[i].State = string(c.State)
		// Podman's list doesn't always tell of health.
		if parts := settledStatus().FindStringSubmatch(c.Status); parts == nil || r.IsPodman() || isUp(c) && ownerOf(c) != "" {
			doubtful = append(doubtful, i)
		} else if code, err := strconv.Atoi(parts[2]); err == nil {
			statuses[i].ExitCode = &code
		} else {
			statuses[i].Health = parts[1]
		}
	}
	_, errs := schema.Map(ctx, docker.Parallel, doubtful, func(ctx context.Context, i int) (struct{}, error) {
		c, err := r.Inspect(ctx, list[i].ID)
		if err == nil {
			statuses[i], err = withNetwork(ctx, r, c, statusOf(ctx, r, c))
		}
		return struct{}{}, err
	})
	var skipped []schema.Skipped
	for n, i := range doubtful {
		if schema.Is(errs[n], schema.NotFound) {
			statuses[i].State = "removing"
		} else if errs[n] != nil {
			statuses[i] = listedStatus(list[i])
			skipped = append(skipped, schema.Skip("the health of "+nameOf(list[i]), errs[n]))
		}
	}
	err := excuseStopped(ctx, r, schema.Each(list, func(c container.Summary) string { return c.ID }), statuses)
	excuseOldTasks(list, all, statuses, r.Now())
	if err != nil && slices.ContainsFunc(statuses, func(s status) bool { return s.crashed }) {
		skipped = append(skipped, schema.Skip(stopsSource, err))
	}
	return statuses, skipped
}

// listedStatus is what the list alone tells of a container that could not be inspected.
func listedStatus(c container.Summary) status {
	s := status{State: string(c.State), unread: true}
	var code int
	switch _, err := fmt.Sscanf(c.Status, "Exited (%d)", &code); {
	case c.State == container.StateRestarting:
		return s.with(schema.SeverityCritical, "restart loop")
	case strings.HasSuffix(c.Status, "(unhealthy)"):
		s.Health = "unhealthy"
		return s.with(schema.SeverityCritical, "unhealthy")
	case err != nil:
		return s
	}
	if s.ExitCode = &code; code == 0 || isSignalled(code) {
		return s
	}
	return s.with(schema.SeverityWarning, "exit code %d, from a crash or a stop", code)
}

const stopsSource = "the events that tell a stop from a crash"

const swarmService = "com.docker.swarm.service.id"

// excuseOldTasks clears the ended tasks that Swarm keeps as history. A task that no running one
// follows here counts for a while, after which Swarm has surely replaced it on another node.
func excuseOldTasks(list, all []container.Summary, statuses []status, now time.Time) {
	for i, c := range list {
		s, service := &statuses[i], c.Labels[swarmService]
		if service != "" && s.Problem != "" && !s.isUp() && (now.Sub(cmp.Or(s.finished, time.Unix(c.Created, 0))) > shakyUptime ||
			slices.ContainsFunc(all, func(other container.Summary) bool {
				return other.Labels[swarmService] == service && other.Created >= c.Created && isUp(other)
			})) {
			s.Problem, s.severity, s.crashed = "", "", false
		}
	}
}

// fullStatus is statusOf for one container, agreeing with statusesOf.
func fullStatus(ctx context.Context, r reader, c container.InspectResponse) (_ status, skipped []schema.Skipped) {
	statuses := []status{statusOf(ctx, r, c)}
	if err := excuseStopped(ctx, r, []string{c.ID}, statuses); err != nil {
		skipped = append(skipped, schema.Skip(stopsSource, err))
	}
	s, err := withNetwork(ctx, r, c, statuses[0])
	if err != nil {
		skipped = append(skipped, schema.Skip("the container whose network it shares", err))
	}
	return s, skipped
}

// excuseStopped clears the crashes that were stops: many programs answer SIGTERM with exit code 1.
// Where the engine no longer knows, a crash stands.
func excuseStopped(ctx context.Context, r reader, ids []string, statuses []status) (err error) {
	crashed := schema.Where(statuses, func(s status) bool { return s.crashed })
	var history []events.Message
	if len(crashed) > 0 && !r.IsPodman() {
		ends := schema.Each(crashed, func(s status) time.Time { return s.finished })
		until := slices.MaxFunc(ends, time.Time.Compare).Add(eventLag)
		if r.Now().Sub(until) < eventLag {
			until, _ = exactTime(ctx, r) // it has a time beside an error too
		}
		history, err = r.Events(ctx, slices.MinFunc(ends, time.Time.Compare).Add(-stopGrace), until)
	}
	for i, s := range statuses {
		signalled := func(e events.Message) bool {
			at := time.Unix(0, e.TimeNano)
			return e.Actor.ID == ids[i] && asksToStop(e) && at.After(s.started) && s.finished.Sub(at) < stopGrace && at.Sub(s.finished) < eventLag
		}
		if s.crashed && (slices.ContainsFunc(history, signalled) || r.StoppedByUser(ctx, ids[i])) {
			statuses[i].Problem, statuses[i].severity, statuses[i].crashed = "", "", false
		}
	}
	return err
}

const (
	// stopGrace is how long before a container's end a signal counts as its cause.
	stopGrace = 2 * time.Minute
	// eventLag is how long after that end the engine may note the signal or the stop.
	eventLag = 5 * time.Second
)

func asksToStop(e events.Message) bool {
	return e.Action == events.ActionStop || e.Action == events.ActionKill && slices.Contains([]string{"", "2", "3", "9", "15"}, e.Actor.Attributes["signal"])
}
