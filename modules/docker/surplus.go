package docker

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

// replicas is how many containers the files give a service.
func (v *view) replicas(service string) int {
	definition := definitionOf(v.config, service)
	if n, err := strconv.Atoi(cmp.Or(textOf(definition, "scale"), textOf(definition, "deploy", "replicas"))); err == nil {
		return max(n, 0)
	}
	return 1
}

// surplusOf lists the containers that these services have beyond their replicas, as after
// compose up --scale. The lowest numbers stay.
func (v *view) surplusOf(services []string) (surplus []container.Summary) {
	number := func(c container.Summary) int {
		n, _ := strconv.Atoi(c.Labels[composePrefix+"container-number"])
		return n
	}
	for _, service := range services {
		members := v.containersOf(service)
		schema.Sort(members, func(a, b container.Summary) int { return cmp.Compare(number(a), number(b)) })
		surplus = append(surplus, members[min(v.replicas(service), len(members)):]...)
	}
	return surplus
}

func (u *recreation) surplusEffects() []schema.Effect {
	return schema.Each(u.surplus, func(c container.Summary) schema.Effect {
		what := fmt.Sprintf("is deleted, since the files give %s %s", serviceOf(c), schema.Count(u.replicas(serviceOf(c)), "container"))
		return schema.Effect{Object: objectOf(nameOf(c), c.ID, c.Labels), What: what, Down: true}
	})
}

// dropSurplus deletes the containers that the plan named. Compose would make a choice of its own.
func (u recreation) dropSurplus(ctx context.Context, e backend) error {
	if len(u.surplus) == 0 {
		return nil
	}
	if err := e.ComposeUnchanged(ctx, u.config); err != nil {
		return err
	}
	return discard(ctx, e, u.surplus)
}
