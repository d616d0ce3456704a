package docker

import (
	"context"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

// presences takes a name for a container's or a stack's, and else for a Compose service's.
func presences(ctx context.Context, r reader, names []string) (found []schema.Presence, _ error) {
	all, err := containersOf(ctx, r)
	if err != nil {
		return nil, err
	}
	stacks, err := allStacks(ctx, r, all)
	for _, name := range names {
		st, isStack := stacks[name]
		named := schema.Where(all, func(c container.Summary) bool { return nameOf(c) == name })
		if len(named) == 0 && !isStack {
			named = schema.Where(all, func(c container.Summary) bool { return serviceOf(c) == name })
		}
		for _, c := range named {
			found = append(found, schema.Presence{
				Expected: name, Kind: "container", Object: objectOf(nameOf(c), c.ID, c.Labels), Up: c.State == container.StateRunning, State: string(c.State),
				Next: []schema.Call{schema.Next("docker_inspect", "container", nameOf(c)), schema.Next("docker_containers", "name", nameOf(c))},
			})
		}
		if isStack {
			state := st.downState(ctx, r)
			found = append(found, schema.Presence{
				Expected: name, Kind: "stack", Object: schema.Object{Name: name}, Up: state == "", State: state,
				Next: []schema.Call{schema.Next("docker_stacks", "stack", name), schema.Next("docker_stack_config", "stack", name), schema.Next("lab_timeline", "contains", name)},
			})
		} else if err != nil {
			found = append(found, schema.Presence{Expected: name, Unsure: true})
		}
	}
	return found, nil
}

// downState is empty for a stack that is up. A member that has crashed or loops has a row of its own.
func (st stack) downState(ctx context.Context, r reader) string {
	if len(st.members) == 0 {
		return "down"
	}
	if !slices.ContainsFunc(st.members, func(c container.Summary) bool { return isUp(c) && c.State != container.StatePaused }) {
		return "stopped"
	}
	lacking := append(stoppedServices(ctx, r, st.members), st.removedServices(ctx, r)...)
	return when(len(lacking) > 0, "without "+strings.Join(lacking, ", "))
}

// removedServices lists those that have no container, and are no jobs: they have a restart policy,
// or were last seen running. Where the files don't load, none is known.
func (st stack) removedServices(ctx context.Context, r reader) []string {
	v, err := open(ctx, r, st, "")
	if err != nil {
		return nil
	}
	return schema.Where(v.defaultServices(), func(service string) bool {
		lasting := slices.Contains([]string{"always", "unless-stopped"}, textOf(definitionOf(v.config, service), "restart")) || v.lastRan().Services[service].Up
		return len(v.containersOf(service)) == 0 && v.replicas(service) > 0 && lasting && !isJob(service, st.members)
	})
}

// stoppedServices lists the containers that somebody has stopped or paused. A job that has finished is
// none, and one that has crashed has a row of its own.
func stoppedServices(ctx context.Context, r reader, members []container.Summary) (names []string) {
	for _, member := range members {
		if member.State == container.StateRunning || member.Labels[composePrefix+"oneoff"] == "True" {
			continue
		}
		c, err := r.Inspect(ctx, member.ID)
		if err == nil && statusOf(ctx, r, c).Problem == "" && (c.State.Paused || c.State.Status == container.StateExited && stoppedOnPurpose(c)) {
			names = append(names, nameOf(member))
		}
	}
	return names
}
