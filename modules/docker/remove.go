package docker

import (
	"context"
	"fmt"

	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

func planRemove(ctx context.Context, r reader, in containerInput) (schema.Plan[operation], error) {
	c, err := findContainer(ctx, r, in.Container)
	if err != nil {
		return schema.Plan[operation]{}, err
	}
	volumes := "its volumes stay"
	if c.HostConfig.AutoRemove {
		volumes = "its anonymous volumes go too, since it was run with --rm"
	}
	plan, _ := containerPlan(ctx, r, c, "Stop and delete "+described(c)+", with its log and own files ("+volumes+")", "", true) // without a fate it reads nothing
	all, err := containersOf(ctx, r)
	own := schema.Where(all, func(listed container.Summary) bool { return listed.ID == c.ID })
	plan.Stops, plan.Effects = true, strandedBy(all, own)
	addKilled(ctx, r, &plan, all, own, nil, isKilled)
	return plan, err
}

// strandedBy names the containers that lose a network for good when these are deleted.
func strandedBy(all, deleted []container.Summary) []schema.Effect {
	return effectsOn(sharersOf(all, deleted), deleted, isStranded, true)
}

func remove(ctx context.Context, e backend, o operation) (removed, error) {
	c, err := e.Inspect(ctx, o.id)
	if err != nil {
		return removed{}, schema.Unsent(err)
	}
	if err := e.Discard(ctx, c); err != nil {
		return removed{}, fmt.Errorf("%s was not deleted: %w", o.name, err)
	}
	return removed{true, o.name}, nil
}
