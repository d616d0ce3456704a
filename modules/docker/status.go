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

// A container in a restart loop mostly reads "running", so it is known by its restarts and its short life.
const (
	loopRestarts = 3
	loopUptime   = time.Minute
	shakyUptime  = 10 * time.Minute
	// staleAfter is when a crash that nobody has dealt with is no longer urgent.
	staleAfter = 7 * 24 * time.Hour
)

// status is how a container is doing.
type status struct {
	State    string `json:"state"`
	Health   string `json:"health,omitempty"`
	ExitCode *int   `json:"exit_code"`
	Problem  string `json:"problem,omitempty"`

	severity schema.Severity
	// crashed is set if only an exit code speaks against it.
	crashed bool
	// unread is set if the container could not be inspected, so Problem may be missing.
	unread            bool
	started, finished time.Time
	end               docker.Ending
}

func (s status) with(severity schema.Severity, format string, args ...any) status {
	s.severity, s.Problem = severity, fmt.Sprintf(format, args...)
	return s
}

func (s status) isUp() bool {
	return s.State == "running" || s.State == "restarting" || s.State == "paused"
}

func isUp(c container.Summary) bool { return isUpState(c.State) }

func isUpState(state container.ContainerState) bool { return status{State: string(state)}.isUp() }

// statusOf judges a container by its full description, and by what its host knows of its end.
func statusOf(ctx context.Context, r reader, c container.InspectResponse) status {
	return judge(ctx, c, r.Ending(ctx, c), r.Now())
}

func judge(ctx context.Context, c container.InspectResponse, end docker.Ending, now time.Time) status {
	state := c.State
	s := status{State: string(state.Status), started: timeOf(state.StartedAt), finished: timeOf(state.FinishedAt), end: end}
	if s.State == "exited" || s.State == "restarting" {
		s.ExitCode = new(state.ExitCode)
	}
	// A stopped container keeps its last health, which means nothing.
	if s.State == "running" && state.Health != nil && state.Health.Status != container.NoHealthcheck {
		s.Health = string(state.Health.Status)
	}
	uptime, restarts := now.Sub(s.started), schema.Count(c.RestartCount, "restart")
	switch {
	case s.State == "restarting":
		return s.with(schema.SeverityCritical, "restart loop, %s, %s", restarts, endingText(c, end))
	case s.State == "running" && c.RestartCount >= loopRestarts && uptime < loopUptime:
		return s.with(schema.SeverityCritical, "restart loop, %s", restarts)
	case s.Health == "unhealthy":
		return s.with(schema.SeverityCritical, "unhealthy, %s in a row", schema.Count(state.Health.FailingStreak, "failed check"))
	case s.State == "running" && c.RestartCount >= loopRestarts && uptime < shakyUptime:
		return s.with(schema.SeverityWarning, "%s, the last %s ago", restarts, schema.Duration(uptime.Truncate(time.Minute)))
	case s.State == "dead":
		return s.with(schema.SeverityWarning, "dead: the engine could not remove it")
	case s.State != "exited" && s.State != "created":
		return s
	}
	severity := schema.SeverityCritical
	if now.Sub(cmp.Or(s.finished, timeOf(c.Created))) > staleAfter {
		severity = schema.SeverityWarning
	}
	switch {
	case state.Error != "" && (state.ExitCode != 0 || s.State == "created"):
		return s.with(severity, "failed to start: %s", schema.Cut(rootCause(redactorFor(ctx, c)(state.Error)), 120))
	case s.State == "created", state.ExitCode == 0:
		return s
	case end.WithHost:
		return s.with(severity, "went down with the host, and has no restart policy that brings it back")
	case end.OOM && state.ExitCode != 143:
		return s.with(severity, "%s", endingText(c, end))
	case stoppedOnPurpose(c):
		return s
	}
	s.crashed = true
	return s.with(severity, "crashed, %s", endingText(c, end))
}

// ending says how the last run ended. Exit code 137 alone is any SIGKILL, such as a slow stop's.
func ending(ctx context.Context, r reader, c container.InspectResponse) string {
	return endingText(c, r.Ending(ctx, c))
}

func endingText(c container.InspectResponse, end docker.Ending) string {
	switch {
	case end.HostOOM:
		return "OOM-killed when the host ran out of memory"
	case end.OOM && c.HostConfig.Memory > 0:
		return fmt.Sprintf("OOM-killed at its %v MB limit", schema.MB(c.HostConfig.Memory))
	case end.OOM:
		return "OOM-killed, with no limit of its own"
	default:
		return fmt.Sprintf("exit code %d", c.State.ExitCode)
	}
}

func stoppedOnPurpose(c container.InspectResponse) bool {
	// After a crash, these policies would have started it again.
	policy := c.HostConfig.RestartPolicy
	return policy.IsAlways() || policy.IsUnlessStopped() || isSignalled(c.State.ExitCode)
}

// isSignalled reports whether an exit code is that of a signal which asks to stop.
func isSignalled(code int) bool {
	const sigint, sigquit, sigkill, sigterm = 130, 131, 137, 143
	return slices.Contains([]int{sigint, sigquit, sigkill, sigterm}, code)
}

// rootCause drops the layers of the runtime that an error has passed through.
func rootCause(text string) string {
	for _, layer := range []string{"unable to start container process: ", "starting container process caused: ", "error during container init: "} {
		if _, rest, found := strings.Cut(text, layer); found {
			text = rest
		}
	}
	if _, endpoint, found := strings.Cut(text, " on endpoint "); found && strings.Contains(endpoint, "): ") {
		_, text, _ = strings.Cut(endpoint, "): ") // past its name and id
	}
	return strings.TrimSuffix(text, ": unknown")
}

// redactorFor cleans text that came from a container, which may hold its own secret variables.
func redactorFor(ctx context.Context, c container.InspectResponse) func(string) string {
	ctx = schema.WithRedactor(ctx, schema.RedactorOf(ctx).WithEnv(c.Config.Env))
	return func(text string) string { return schema.Text(ctx, text) }
}
