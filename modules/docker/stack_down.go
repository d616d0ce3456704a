package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"

	"labhand/schema"
)

type teardown struct {
	stack
	networks []network.Summary
	// returns is set if docker_stack_up would bring back exactly what goes.
	returns bool
}

type stackRemoved struct {
	Changed  bool             `json:"changed"`
	Removed  []string         `json:"removed" help:"Containers"`
	Networks []string         `json:"networks,omitempty" help:"Those that were removed"`
	Kept     []schema.Skipped `json:"kept,omitempty"`
	Undo     *schema.Call     `json:"undo"`
}

func planStackDown(ctx context.Context, r reader, in stackInput) (plan schema.Plan[teardown], err error) {
	st, err := findStack(ctx, r, in.Stack)
	if err != nil {
		return plan, err
	}
	if len(st.members) == 0 {
		return plan, schema.Errorf(schema.Conflict, "%s is down already", st.name)
	}
	networks, err := r.Networks(ctx)
	if err != nil {
		return plan, err
	}
	t := teardown{stack: st, networks: schema.Where(networks, func(n network.Summary) bool {
		return n.Labels[stackLabel] == st.name && !slices.ContainsFunc(st.all, func(c container.Summary) bool { return isOn(c, n) && !among(st.members, c.ID) })
	})}
	plan = schema.Plan[teardown]{
		Summary: fmt.Sprintf("Take down the stack %s: stop and delete %s, with their logs and own files (volumes stay)", st.name, someOf(namesOf(st.members))),
		Objects: objectsOf(st.members), Stops: true, Effects: strandedBy(st.all, st.members),
	}
	addKilled(ctx, r, &plan, st.all, st.members, st.members, isKilled)
	var names, anonymous []string
	schema.Sort(t.networks, func(a, b network.Summary) int { return strings.Compare(a.Name, b.Name) })
	for _, n := range t.networks {
		names, plan.Objects = append(names, n.Name), append(plan.Objects, objectOf(n.Name, n.ID, n.Labels))
	}
	for _, c := range st.members {
		for _, m := range schema.Where(c.Mounts, func(m container.MountPoint) bool { return isAnonymous(m.Name) }) {
			anonymous = append(anonymous, fmt.Sprintf("%s of %s: %s", m.Destination, nameOf(c), m.Name))
		}
	}
	plan.Details = slices.Concat(statesOf(st.members), listed("Networks to be deleted", names...),
		listed("Anonymous volumes, which stay, but which a later docker_stack_up replaces with empty ones", distinct(anonymous)...))

	v, err := open(ctx, r, st, "")
	if err == nil {
		err = v.compare(ctx, r, nil)
	}
	edited := v.differences.where(func(d difference) bool { return d.edited || d.newImage() })
	switch {
	case schema.Is(err, schema.Unavailable), schema.Is(err, schema.Timeout):
		return plan, err
	case err != nil:
		plan.Details = append(plan.Details, listed("docker_stack_up could not bring it back", schema.AsError(err).Message)...)
	case len(edited) > 0:
		plan.Details = append(plan.Details, listed("Would not come back as they run, since their files or images have changed", edited...)...)
	default:
		t.returns = len(anonymous) == 0 && len(plan.Effects) == 0 && slices.Equal(v.defaultServices(), st.services()) &&
			!slices.ContainsFunc(st.members, func(c container.Summary) bool { return !isUp(c) && !isJob(serviceOf(c), st.members) })
	}
	plan.Data = t
	return plan, nil
}

// downStack goes through the engine alone, so it works without the files.
func downStack(ctx context.Context, e backend, t teardown) (result stackRemoved, err error) {
	if err := remember(e, t.stack); err != nil {
		return result, schema.Unsent(err).Hint("Nothing was removed, since labhand would forget where the files are")
	}
	if err := discard(ctx, e, t.members); err != nil {
		return result, err
	}
	result = stackRemoved{Changed: true, Removed: namesOf(t.members)}
	for _, n := range t.networks {
		if err := e.RemoveNetwork(ctx, n.ID); err != nil {
			result.Kept = append(result.Kept, schema.Skip("the network "+n.Name, err))
		} else {
			result.Networks = append(result.Networks, n.Name)
		}
	}
	if t.returns {
		result.Undo = schema.Undo("docker_stack_up", "stack", t.name)
	}
	return result, nil
}

// discard stops and deletes containers, each before those that it depends on.
func discard(ctx context.Context, e backend, containers []container.Summary) error {
	_, err := inDependencyOrder(containers).reversed().run(ctx, func(ctx context.Context, c container.Summary, _ []container.Summary) (containerChange, error) {
		_, err := remove(ctx, e, operation{subject: subject{nameOf(c), c.ID}})
		return containerChange{Changed: true, Name: nameOf(c), status: status{State: "deleted"}}, err
	})
	return err
}
