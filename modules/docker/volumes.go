package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

// volumeRow has no driver options: those of a network share hold its password.
type volumeRow struct {
	Name   string   `json:"name"`
	Driver string   `json:"driver"`
	Stack  string   `json:"stack,omitempty"`
	UsedBy []string `json:"used_by" help:"Containers, stopped ones too"`

	created string
}

func listVolumes(ctx context.Context, r reader, in unusedInput) (page schema.Page[volumeRow], err error) {
	containers, skipped, err := in.users(ctx, r)
	if err != nil {
		return page, err
	}
	page, err = volumesOf(ctx, r, containers, in)
	page.Skipped = append(page.Skipped, skipped...)
	return page, err
}

func volumesOf(ctx context.Context, r reader, containers []container.Summary, in unusedInput) (page schema.Page[volumeRow], err error) {
	volumes, warnings, err := r.Volumes(ctx)
	for _, v := range volumes {
		users := namesOf(schema.Where(containers, func(c container.Summary) bool {
			return slices.ContainsFunc(c.Mounts, func(m container.MountPoint) bool { return m.Name == v.Name })
		}))
		if !in.OnlyUnused || len(users) == 0 {
			page.Items = append(page.Items, volumeRow{v.Name, v.Driver, v.Labels[stackLabel], users, v.CreatedAt})
		}
	}
	for _, warning := range warnings {
		page.Skipped = append(page.Skipped, schema.Skipped{Source: "a volume driver", Reason: schema.Text(ctx, warning)})
	}
	schema.Sort(page.Items, func(a, b volumeRow) int { return strings.Compare(a.Name, b.Name) })
	return page, err
}

type volumeInput struct {
	Volume string `json:"volume" arg:"required,name" max:"255"`
}

type removed struct {
	Changed bool   `json:"changed"`
	Removed string `json:"removed"`
}

func planVolumeRemove(ctx context.Context, r reader, in volumeInput) (plan schema.Plan[string], err error) {
	containers, err := containersOf(ctx, r)
	if err != nil {
		return plan, err
	}
	volumes, err := volumesOf(ctx, r, containers, unusedInput{})
	if err != nil {
		return plan, err
	}
	i := slices.IndexFunc(volumes.Items, func(v volumeRow) bool { return v.Name == in.Volume })
	if i < 0 {
		return plan, schema.Missing("volume", in.Volume, schema.Each(volumes.Items, func(v volumeRow) string { return v.Name })).Hint("List them with docker_volumes")
	}
	v, whose := volumes.Items[i], ""
	if len(v.UsedBy) > 0 {
		return plan, schema.Errorf(schema.Conflict, "the volume %s is used by %s", v.Name, someOf(v.UsedBy)).Hint("Stopped containers count too")
	}
	if v.Stack != "" {
		whose = " of the stack " + v.Stack
	}
	return schema.Plan[string]{
		Summary: fmt.Sprintf("Delete the volume %s%s and all data in it", v.Name, whose), Data: v.Name, Stops: true,
		Objects: []schema.Object{objectOf(v.Name, v.created, map[string]string{stackLabel: v.Stack})},
	}, nil
}

func removeVolume(ctx context.Context, e backend, name string) (removed, error) {
	return removed{true, name}, e.RemoveVolume(ctx, name)
}
