package docker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/image"

	"labhand/schema"
)

type unusedInput struct {
	OnlyUnused bool `json:"only_unused"`
}

// users lists the containers. Where a socket proxy refuses that, a list does without them, unless they choose its rows.
func (in unusedInput) users(ctx context.Context, r reader) ([]container.Summary, []schema.Skipped, error) {
	containers, err := containersOf(ctx, r)
	if schema.Is(err, schema.Denied) && !in.OnlyUnused {
		return nil, []schema.Skipped{schema.Skip("used_by, which is empty for every row", err)}, nil
	}
	return containers, nil, err
}

type imageRow struct {
	ID      string    `json:"id"`
	Tags    []string  `json:"tags"`
	SizeMB  float64   `json:"size_mb" help:"With the layers that it shares"`
	Created time.Time `json:"created"`
	UsedBy  []string  `json:"used_by" help:"Containers, stopped ones too"`

	fullID string
}

func listImages(ctx context.Context, r reader, in unusedInput) (page schema.Page[imageRow], err error) {
	containers, skipped, err := in.users(ctx, r)
	if page.Skipped = skipped; err != nil {
		return page, err
	}
	images, err := r.Images(ctx)
	for _, i := range images {
		users := namesOf(schema.Where(containers, func(c container.Summary) bool { return shortID(c.ImageID) == shortID(i.ID) }))
		if !in.OnlyUnused || len(users) == 0 {
			row := imageRow{ID: shortID(i.ID), Tags: tagsOf(i.RepoTags), SizeMB: schema.MB(i.Size), UsedBy: users, fullID: i.ID}
			if i.Created > 0 {
				row.Created = time.Unix(i.Created, 0)
			}
			page.Items = append(page.Items, row)
		}
	}
	page.Order = func(a, b imageRow) int { return cmp.Or(cmp.Compare(b.SizeMB, a.SizeMB), strings.Compare(a.ID, b.ID)) }
	return page, err
}

func (i imageRow) object() schema.Object {
	if len(i.Tags) == 0 {
		return schema.Object{Name: i.ID, ID: i.fullID}
	}
	return schema.Object{Name: i.Tags[0], ID: i.fullID, Aliases: i.Tags[1:]}
}

// pulledAs has the names that a rule may give an image to pull.
func pulledAs(named reference.Named) schema.Object {
	return schema.Object{Name: reference.FamiliarString(named), Aliases: []string{named.String(), reference.FamiliarName(named)}}
}

// tagsOf drops the placeholder that older engines give an image without tags.
func tagsOf(tags []string) []string {
	return slices.Sorted(slices.Values(schema.Where(tags, func(tag string) bool { return tag != "<none>:<none>" })))
}

type pullInput struct {
	Image string `json:"image" arg:"required" max:"512" help:"Such as nginx:1.27"`
}

type pulled struct {
	Changed    bool     `json:"changed"`
	Image      string   `json:"image"`
	ID         string   `json:"id"`
	SizeMB     float64  `json:"size_mb"`
	PreviousID string   `json:"previous_id,omitempty"`
	OnPrevious []string `json:"on_previous,omitempty" help:"Containers that keep the previous image until they are recreated"`
}

func planPull(ctx context.Context, r reader, in pullInput) (plan schema.Plan[reference.Named], err error) {
	named, err := reference.ParseDockerRef(strings.TrimSpace(in.Image))
	if err != nil {
		return plan, schema.Errorf(schema.Invalid, "image is no image name: %v", err).Hint("Give one such as nginx:1.27 or ghcr.io/owner/app:latest")
	}
	// Nobody is asked to approve a pull on an engine that is down.
	if _, err := imageOrNone(ctx, r, named.String()); err != nil {
		return plan, err
	}
	name := reference.FamiliarString(named)
	return schema.Plan[reference.Named]{
		Summary: fmt.Sprintf("Pull the image %s from %s", name, reference.Domain(named)), Data: named,
		Objects: []schema.Object{pulledAs(named)}, Makes: []schema.Object{pulledAs(named)},
	}, nil
}

func pull(ctx context.Context, e backend, named reference.Named) (pulled, error) {
	before, err := imageOrNone(ctx, e, named.String())
	if err != nil {
		return pulled{}, schema.Unsent(err)
	}
	if err := e.Pull(ctx, named); err != nil {
		return pulled{}, fmt.Errorf("%s was not pulled: %w", reference.FamiliarString(named), err)
	}
	after, err := e.Image(ctx, named.String())
	if err != nil {
		return pulled{}, err
	}
	result := pulled{Changed: after.ID != before.ID, Image: reference.FamiliarString(named), ID: shortID(after.ID), SizeMB: schema.MB(after.Size)}
	if result.Changed && before.ID != "" {
		var containers []container.Summary
		containers, err = containersOf(ctx, e)
		result.PreviousID = shortID(before.ID)
		result.OnPrevious = namesOf(schema.Where(containers, func(c container.Summary) bool { return shortID(c.ImageID) == result.PreviousID }))
	}
	return result, err
}

func imageOrNone(ctx context.Context, r reader, name string) (image.InspectResponse, error) {
	found, err := r.Image(ctx, name)
	if schema.Is(err, schema.NotFound) {
		return image.InspectResponse{}, nil
	}
	return found, err
}
