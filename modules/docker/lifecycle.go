package docker

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

const (
	// holdTime is how long a container has to stay up to count as started.
	holdTime = 3 * time.Second
	// healthWait is how long a first health check is waited for. After that, the result says "starting".
	healthWait = 2 * time.Minute
	pollEvery  = 200 * time.Millisecond
)

// subject is the container that a plan has resolved.
type subject struct{ name, id string }

type containerChange struct {
	Changed bool   `json:"changed"`
	Name    string `json:"name"`
	status

	// reversible is set if a stop puts back what a start did, or a start what a stop did.
	reversible bool
}

// operation is a change to one container, and those that it has to reconnect.
type operation struct {
	subject
	sharers []sharer
	// kills is set if others die with it, which a start would not undo.
	kills bool
}

type restarted struct {
	containerChange
	Reconnected []string `json:"reconnected,omitempty" help:"Containers that share its network, and were restarted"`
}

type switched struct {
	restarted
	Undo *schema.Call `json:"undo"`
}

// containerPlan says what becomes of the running containers that share the network of c, if fate
// is set, and of those that share its PID namespace, if it stops.
func containerPlan(ctx context.Context, r reader, c container.InspectResponse, sentence, fate string, stops bool) (schema.Plan[operation], error) {
	plan := schema.Plan[operation]{
		Summary: sentence, Data: operation{subject: subject{c.Name, c.ID}}, Objects: []schema.Object{objectOf(c.Name, c.ID, c.Config.Labels)},
		Details: listed("Its state", stateLine(c.Name, c.State.Status)),
	}
	if fate == "" {
		return plan, nil
	}
	all, err := containersOf(ctx, r)
	own := schema.Where(all, func(listed container.Summary) bool { return listed.ID == c.ID })
	plan.Data.sharers = runningSharers(all, own)
	plan.Effects = effectsOn(plan.Data.sharers, nil, fate, fate == isCutOff)
	plan.Data.kills = stops && addKilled(ctx, r, &plan, all, own, nil, isKilled)
	return plan, err
}

// stateLine tells apart the states in which a change does different things. A restart loop is running.
func stateLine(name string, state container.ContainerState) string {
	switch {
	case state == container.StatePaused:
		return name + " is paused"
	case isUpState(state):
		return name + " is running"
	default:
		return name + " is stopped"
	}
}

func described(c container.InspectResponse) string {
	return fmt.Sprintf("the container %s (%s)", c.Name, imageName(c.Config.Image))
}

func planStart(ctx context.Context, r reader, in containerInput) (schema.Plan[operation], error) {
	c, err := findContainer(ctx, r, in.Container)
	if err != nil {
		return schema.Plan[operation]{}, err
	}
	return containerPlan(ctx, r, c, "Start "+described(c), when(!isUpState(c.State.Status), isRestarted), false)
}

func planRestart(ctx context.Context, r reader, in containerInput) (schema.Plan[operation], error) {
	c, err := findContainer(ctx, r, in.Container)
	if err == nil {
		err = survivesRestart(ctx, r, c)
	}
	if err != nil {
		return schema.Plan[operation]{}, err
	}
	return containerPlan(ctx, r, c, "Restart "+described(c), isRestarted, true)
}

func planStop(ctx context.Context, r reader, in containerInput) (schema.Plan[operation], error) {
	c, err := findContainer(ctx, r, in.Container)
	if err == nil {
		err = survivesStop(c)
	}
	if err != nil {
		return schema.Plan[operation]{}, err
	}
	plan, err := containerPlan(ctx, r, c, "Stop "+described(c), when(isUpState(c.State.Status), isCutOff), true)
	plan.Stops = true
	return plan, err
}

// survivesStop keeps a deletion from passing as a change that can be undone.
func survivesStop(c container.InspectResponse) error {
	if c.HostConfig.AutoRemove {
		return schema.Errorf(schema.Conflict, "%s was run with --rm, so stopping it deletes it", strings.TrimPrefix(c.Name, "/")).
			Hint("If that is meant, use docker_remove")
	}
	return nil
}

func startContainer(ctx context.Context, e backend, o operation) (result switched, err error) {
	if result.containerChange, err = start(ctx, e, o.subject); result.reversible {
		result.Undo = schema.Undo("docker_stop", "container", o.name)
	}
	result.Reconnected, err = reconnectAfter(ctx, e, o.sharers, err)
	return result, err
}

func restartContainer(ctx context.Context, e backend, o operation) (result restarted, err error) {
	result.containerChange, err = restart(ctx, e, o.subject)
	result.Reconnected, err = reconnectAfter(ctx, e, o.sharers, err)
	return result, err
}

type stopped struct {
	containerChange
	Undo *schema.Call `json:"undo"`
}

func stopContainer(ctx context.Context, e backend, o operation) (result stopped, err error) {
	if result.containerChange, err = stop(ctx, e, o.subject); result.reversible && !o.kills {
		result.Undo = schema.Undo("docker_start", "container", o.name)
	}
	return result, err
}

func start(ctx context.Context, e backend, s subject) (containerChange, error) {
	c, err := e.Inspect(ctx, s.id)
	if err != nil {
		return containerChange{}, schema.Unsent(err)
	}
	switch before := statusOf(ctx, e, c); before.State {
	case "running", "restarting":
		return containerChange{Name: s.name, status: before}, nil
	case "paused":
		err = e.Unpause(ctx, s.id)
	default:
		c.RestartCount = 0 // as a start by hand sets it
		err = e.Start(ctx, s.id)
	}
	if err != nil {
		return containerChange{}, failedTo(ctx, "start", c, err)
	}
	change, err := settle(ctx, e, s, c.RestartCount)
	change.reversible = change.isUp() && !isUpState(c.State.Status) && !c.HostConfig.AutoRemove
	return change, err
}

func restart(ctx context.Context, e backend, s subject) (containerChange, error) {
	c, err := e.Inspect(ctx, s.id)
	if err != nil {
		return containerChange{}, schema.Unsent(err)
	}
	if err := e.Restart(ctx, s.id); err != nil {
		return containerChange{}, failedTo(ctx, "restart", c, err)
	}
	return settle(ctx, e, s, 0)
}

func stop(ctx context.Context, e backend, s subject) (containerChange, error) {
	c, err := e.Inspect(ctx, s.id)
	if err != nil {
		return containerChange{}, schema.Unsent(err)
	}
	if before, _ := fullStatus(ctx, e, c); !before.isUp() {
		return containerChange{Name: s.name, status: before}, nil
	}
	if err := e.Stop(ctx, s.id); err != nil {
		return containerChange{}, failedTo(ctx, "stop", c, err)
	}
	paused := c.State.Paused
	if c, err = e.Inspect(ctx, s.id); err != nil {
		return containerChange{}, err
	}
	after := statusOf(ctx, e, c)
	if after.isUp() {
		return containerChange{}, schema.Errorf(schema.Failed, "%s was stopped, but is %s again: something else starts it", s.name, after.State)
	}
	after.Problem = "" // whatever its exit code, it was asked to end
	return containerChange{Changed: true, Name: s.name, status: after, reversible: !paused}, nil
}

func failedTo(ctx context.Context, verb string, c container.InspectResponse, err error) error {
	e := *schema.AsError(err)
	if e.Code == schema.Unavailable || e.Code == schema.Timeout {
		return err
	}
	e.Message = fmt.Sprintf("%s did not %s: %s", strings.TrimPrefix(c.Name, "/"), verb, rootCause(redactorFor(ctx, c)(e.Message)))
	return &e
}

// settle watches a container that was just started until it has held, and has passed its health
// check if it has one. A job that ends with 0 and is not restarted has done well too.
func settle(ctx context.Context, r reader, s subject, restarts int) (containerChange, error) {
	schema.Progress(ctx, "waiting for %s to stay up", s.name)
	for began := time.Now(); ; {
		waited := time.Since(began)
		c, err := r.Inspect(ctx, s.id)
		if err != nil {
			return containerChange{}, fmt.Errorf("%s was started, but then: %w", s.name, err)
		}
		now := statusOf(ctx, r, c)
		switch {
		case now.State == "exited" && c.State.ExitCode == 0:
			return containerChange{Changed: true, Name: s.name, status: now}, nil
		case now.State != "running":
			return containerChange{}, didNotHold(ctx, r, c, "%s started and died: %s", s.name, ending(ctx, r, c))
		case c.RestartCount > restarts:
			return containerChange{}, didNotHold(ctx, r, c, "%s started and died, and the engine keeps restarting it", s.name)
		case now.Health == "unhealthy":
			var output string
			if log := healthLog(c, redactorFor(ctx, c)); len(log) > 0 {
				output = log[0].Output
			}
			return containerChange{}, didNotHold(ctx, r, c, "%s runs but is unhealthy. Its health check says %q", s.name, output)
		case waited >= holdTime && now.Health != "starting", waited >= healthWait:
			return containerChange{Changed: true, Name: s.name, status: now}, nil
		}
		if err := schema.Sleep(ctx, pollEvery); err != nil {
			return containerChange{}, err
		}
	}
}

// didNotHold is the error for a container that failed after its start, with its last log lines.
func didNotHold(ctx context.Context, r reader, c container.InspectResponse, format string, args ...any) error {
	failure := fmt.Sprintf(format, args...)
	if log, err := (logSearch{limit: 5}).run(ctx, r, c); err == nil && len(log.Items) > 0 {
		failure += fmt.Sprintf(". Last log lines: %q", schema.Each(log.Items, func(row logRow) string { return schema.Cut(row.Text, 200) }))
	}
	return schema.Errorf(schema.Failed, "%s", failure).Hint("docker_logs and docker_inspect tell more")
}
