package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

type stackInput struct {
	Stack string `json:"stack" arg:"required,name"`
}

// stackSteps is a stack's containers in groups, each of which depends only on earlier ones.
type stackSteps [][]container.Summary

type stackOperation struct {
	stack
	steps   stackSteps
	sharers []sharer
	// kills is set if others die with the stack, which a start would not undo.
	kills bool
}

type stackChange struct {
	Changed     bool              `json:"changed"`
	Containers  []containerChange `json:"containers" help:"In the order in which they were dealt with"`
	Reconnected []string          `json:"reconnected,omitempty" help:"Containers that share a network with one of them, and were restarted"`
}

type stackSwitched struct {
	stackChange
	Undo *schema.Call `json:"undo"`
}

func planStackStart(ctx context.Context, r reader, in stackInput) (schema.Plan[stackOperation], error) {
	plan, err := planStack(ctx, r, in.Stack, "Start")
	o := &plan.Data
	starting := schema.Where(o.members, func(c container.Summary) bool { return !isUp(c) })
	o.sharers = runningSharers(o.all, starting)
	plan.Effects = effectsOn(o.sharers, nil, isRestarted, false)
	return plan, err
}

func planStackStop(ctx context.Context, r reader, in stackInput) (schema.Plan[stackOperation], error) {
	plan, err := planStack(ctx, r, in.Stack, "Stop")
	o := &plan.Data
	plan.Effects = effectsOn(runningSharers(o.all, schema.Where(o.members, isUp)), o.members, isCutOff, true)
	o.kills = addKilled(ctx, r, &plan, o.all, o.members, o.members, isKilled)
	return plan, err
}

func planStackRestart(ctx context.Context, r reader, in stackInput) (schema.Plan[stackOperation], error) {
	plan, err := planStack(ctx, r, in.Stack, "Restart")
	o := &plan.Data
	for _, c := range o.members {
		if owner := ownerOf(c); owner != "" && !slices.ContainsFunc(o.all, func(other container.Summary) bool { return answersTo(other, owner) }) {
			return plan, schema.Errorf(schema.Conflict, "%s would not start again: the container whose network it shares was removed or replaced", nameOf(c)).Hint("docker_stack_up recreates it")
		}
	}
	o.sharers = runningSharers(o.all, o.members)
	plan.Effects = effectsOn(o.sharers, o.members, isRestarted, false)
	addKilled(ctx, r, &plan, o.all, o.members, o.members, isKilled)
	return plan, err
}

func planStack(ctx context.Context, r reader, name, verb string) (plan schema.Plan[stackOperation], err error) {
	st, err := findDeployed(ctx, r, name)
	if err != nil {
		return plan, err
	}
	plan = schema.Plan[stackOperation]{Objects: objectsOf(st.members), Stops: verb == "Stop", Data: stackOperation{stack: st, steps: inDependencyOrder(st.members)}}
	order := slices.Concat(plan.Data.steps...)
	if plan.Stops {
		slices.Reverse(order)
	}
	plan.Summary, plan.Details = fmt.Sprintf("%s the stack %s: %s", verb, name, someOf(namesOf(order))), statesOf(order)
	return plan, nil
}

func statesOf(containers []container.Summary) []schema.Detail {
	return listed("Its containers", schema.Each(containers, func(c container.Summary) string { return stateLine(nameOf(c), c.State) })...)
}

func inDependencyOrder(members []container.Summary) stackSteps {
	var steps stackSteps
	for len(members) > 0 {
		waits := func(c container.Summary) bool { return len(neededBy(c, members)) > 0 }
		ready, waiting := schema.Where(members, func(c container.Summary) bool { return !waits(c) }), schema.Where(members, waits)
		if len(ready) == 0 {
			return append(steps, waiting) // a cycle, which only labels set by hand can make
		}
		steps, members = append(steps, ready), waiting
	}
	return steps
}

// neededBy picks the containers that c depends on.
func neededBy(c container.Summary, among []container.Summary) []container.Summary {
	needs := dependenciesOf(c)
	return schema.Where(among, func(other container.Summary) bool {
		_, needed := needs[other.Labels[serviceLabel]]
		return needed || other.ID != c.ID && answersTo(other, ownerOf(c))
	})
}

func startStack(ctx context.Context, e backend, o stackOperation) (result stackSwitched, err error) {
	result.stackChange, err = o.start(ctx, e)
	result.Reconnected, err = reconnectAfter(ctx, e, o.sharers, err)
	result.Undo = o.undo(result.Containers, "stop")
	return result, err
}

func stopStack(ctx context.Context, e backend, o stackOperation) (result stackSwitched, err error) {
	result.stackChange, err = o.steps.reversed().run(ctx, stopping(e))
	result.Undo = o.undo(result.Containers, "start")
	return result, err
}

// restartStack starts the stack even if a part of it would not stop, rather than leave the rest down.
func restartStack(ctx context.Context, e backend, o stackOperation) (stackChange, error) {
	_, stopErr := o.steps.reversed().run(ctx, stopping(e))
	change, err := o.start(ctx, e)
	if err == nil && stopErr != nil {
		err = fmt.Errorf("the stack runs, but not all of it was restarted. While stopping: %w", stopErr)
	}
	change.Reconnected, err = reconnectAfter(ctx, e, o.sharers, err)
	return change, err
}

// undo gives a call only if it reaches no container but those that were changed, and the stack's jobs.
func (o stackOperation) undo(changes []containerChange, verb string) *schema.Call {
	jobs := namesOf(schema.Where(o.members, func(c container.Summary) bool { return isJob(serviceOf(c), o.members) }))
	changes = schema.Where(changes, func(c containerChange) bool { return !slices.Contains(jobs, c.Name) })
	changed := schema.Where(changes, func(c containerChange) bool { return c.Changed })
	switch {
	case o.kills || len(changed) == 0 || slices.ContainsFunc(changed, func(c containerChange) bool { return !c.reversible }):
		return nil
	case len(changed) == len(changes):
		return schema.Undo("docker_stack_"+verb, "stack", o.name)
	case len(changed) == 1:
		return schema.Undo("docker_"+verb, "container", changed[0].Name)
	default:
		return nil
	}
}

func (o stackOperation) start(ctx context.Context, e backend) (stackChange, error) {
	// Only the files say that a dependency is optional. If they don't load, none is.
	files := sync.OnceValue(func() docker.ProjectConfig {
		config, _ := e.ComposeLoad(ctx, o.project)
		return config
	})
	return o.steps.run(ctx, func(ctx context.Context, c container.Summary, failed []container.Summary) (containerChange, error) {
		for _, missing := range neededBy(c, failed) {
			if !isOptional(files(), serviceOf(c), serviceOf(missing)) {
				return containerChange{}, schema.Errorf(schema.Failed, "%s was not started, since it needs %s", nameOf(c), nameOf(missing))
			}
		}
		change, err := start(ctx, e, subject{nameOf(c), c.ID})
		if err == nil && isJob(serviceOf(c), o.members) {
			change.status, err = awaitJob(ctx, e, subject{nameOf(c), c.ID})
		}
		return change, err
	})
}

// action is what is done to each container. It gets those for which it has failed so far.
type action func(ctx context.Context, c container.Summary, failed []container.Summary) (containerChange, error)

func stopping(e backend) action {
	return func(ctx context.Context, c container.Summary, _ []container.Summary) (containerChange, error) {
		return stop(ctx, e, subject{nameOf(c), c.ID})
	}
}

func (steps stackSteps) reversed() stackSteps {
	steps = slices.Clone(steps)
	slices.Reverse(steps)
	return steps
}

func awaitJob(ctx context.Context, r reader, s subject) (status, error) {
	schema.Progress(ctx, "waiting for %s to finish", s.name)
	for {
		c, err := r.Inspect(ctx, s.id)
		if err != nil {
			return status{}, err
		}
		if now := statusOf(ctx, r, c); now.State != "running" && c.State.ExitCode != 0 {
			return now, didNotHold(ctx, r, c, "%s failed: %s", s.name, ending(ctx, r, c))
		} else if now.State != "running" {
			return now, nil
		}
		if err := schema.Sleep(ctx, pollEvery); err != nil {
			return status{}, err
		}
	}
}

// run does each group at once, and goes on after a failure. Its error tells how every container fared.
func (steps stackSteps) run(ctx context.Context, act action) (stackChange, error) {
	var (
		result         stackChange
		failed         []container.Summary
		faults, others []string
	)
	code := schema.Failed
	for _, group := range steps {
		changes, errs := schema.Map(ctx, docker.Parallel, group, func(ctx context.Context, c container.Summary) (containerChange, error) { return act(ctx, c, failed) })
		for i, change := range changes {
			if errs[i] == nil {
				result.Changed, result.Containers = result.Changed || change.Changed, append(result.Containers, change)
				others = append(others, change.Name+" is "+change.State)
				continue
			}
			fault := schema.AsError(errs[i])
			if fault.Code == schema.Unavailable || fault.Code == schema.Timeout {
				code, fault = fault.Code, schema.Errorf(fault.Code, "%s: %s", nameOf(group[i]), fault.Message)
			}
			failed, faults = append(failed, group[i]), append(faults, schema.Sentence(fault.Message))
		}
	}
	if len(failed) > 0 {
		return result, schema.Errorf(code, "%s", strings.TrimSpace(strings.Join(faults, " ")+" "+someOf(others))).Hint("docker_logs tells more")
	}
	return result, nil
}
