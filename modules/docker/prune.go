package docker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/build"
	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

type pruneInput struct {
	Kind string `json:"kind" arg:"required" enum:"containers,images,networks,build_cache"`
}

type pruning struct {
	kind    string
	objects []schema.Object
}

type pruned struct {
	Changed bool             `json:"changed"`
	Count   int              `json:"count"`
	Removed []string         `json:"removed"`
	Kept    []schema.Skipped `json:"kept,omitempty"`
}

func planPrune(ctx context.Context, r reader, in pruneInput) (plan schema.Plan[pruning], err error) {
	objects, err := unused(ctx, r, in.Kind)
	if err != nil {
		return plan, err
	}
	objects, spared, err := spare(r, objects)
	if err != nil {
		return plan, err
	}
	// What earlier steps of a lab_plan have left unused was not shown, and stays.
	turn := schema.TurnOf(ctx)
	if turn.Settled {
		objects = schema.Where(objects, func(o schema.Object) bool {
			return slices.ContainsFunc(turn.Shown, func(shown schema.Object) bool { return isSame(shown, o) })
		})
	}
	noun := map[string]string{"containers": "stopped container", "images": "unused image", "networks": "unused network", "build_cache": "unused build cache record"}[in.Kind]
	switch {
	case len(objects) > 0:
	case turn.Settled:
		return schema.Plan[pruning]{Summary: "Delete nothing, since each " + noun + " that was listed is gone or in use"}, nil
	case len(spared) > 0:
		return plan, schema.Errorf(schema.Conflict, "there is no %s to delete, but for those that docker_stack_rollback may need: %s", noun, someOf(spared))
	default:
		return plan, schema.Errorf(schema.Conflict, "there is no %s to delete", noun)
	}
	sentence := "Delete " + schema.Count(len(objects), noun)
	if in.Kind != "build_cache" {
		sentence += ": " + someOf(schema.NamesOf(objects))
	}
	// An earlier step may add to what is kept.
	remarks := when(turn.Later, ", and none that earlier steps add") + when(len(spared) > 0, ". Kept for docker_stack_rollback: "+someOf(spared))
	plan = schema.Plan[pruning]{Summary: sentence + remarks, Drifts: []schema.Drift{{Shown: remarks}}, Objects: objects, Stops: true, Data: pruning{in.Kind, objects}}
	// An image goes with all its tags.
	lines := schema.Each(objects, func(o schema.Object) string { return strings.Join(append([]string{o.Name}, o.Aliases...), ", ") })
	if in.Kind == "build_cache" || len(lines) > inSentence || !slices.Equal(lines, schema.NamesOf(objects)) {
		plan.Details = listed("To be deleted", lines...)
	}
	if in.Kind == "containers" {
		var all []container.Summary
		all, err = containersOf(ctx, r)
		plan.Effects = strandedBy(all, schema.Where(all, func(c container.Summary) bool {
			return slices.ContainsFunc(objects, func(o schema.Object) bool { return o.ID == c.ID })
		}))
	}
	return plan, err
}

func isSame(a, b schema.Object) bool { return a.ID == b.ID && slices.Equal(a.Names(), b.Names()) }

// spare takes out the images that a recent record names.
func spare(r reader, objects []schema.Object) (rest []schema.Object, spared []string, err error) {
	index, err := r.memory().index()
	for _, object := range objects {
		if until := index.Kept[object.ID]; time.Now().Before(until) {
			spared = append(spared, object.Name+" until "+until.UTC().Format(time.DateOnly))
		} else {
			rest = append(rest, object)
		}
	}
	return rest, spared, err
}

func isPrunable(c container.Summary) bool {
	return slices.Contains([]string{"exited", "created", "dead"}, string(c.State))
}

// unused lists what a prune would delete, each before what it is built on. An image's aliases are its other tags.
func unused(ctx context.Context, r reader, kind string) ([]schema.Object, error) {
	switch kind {
	case "containers":
		all, err := containersOf(ctx, r)
		return objectsOf(schema.Where(all, isPrunable)), err
	case "images":
		images, err := listImages(ctx, r, unusedInput{true})
		schema.Sort(images.Items, func(a, b imageRow) int { return cmp.Or(b.Created.Compare(a.Created), strings.Compare(a.ID, b.ID)) })
		return schema.Each(images.Items, imageRow.object), err
	case "networks":
		networks, err := listNetworks(ctx, r, unusedInput{true})
		return schema.Each(networks.Items, func(n networkRow) schema.Object {
			return objectOf(n.Name, n.id, map[string]string{stackLabel: n.Stack})
		}), err
	default:
		usage, err := r.DiskUsage(ctx, true)
		records := schema.Where(usage.BuildCache.Items, func(record build.CacheRecord) bool { return !record.InUse })
		schema.Sort(records, func(a, b build.CacheRecord) int {
			return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), strings.Compare(a.ID, b.ID))
		})
		return schema.Each(records, func(record build.CacheRecord) schema.Object { return schema.Object{Name: record.ID, ID: record.ID} }), err
	}
}

// prune never uses the engine's own prune for a whole kind, which would also take what nobody approved.
func prune(ctx context.Context, e backend, p pruning) (result pruned, err error) {
	if len(p.objects) == 0 {
		return result, nil
	}
	still, err := unused(ctx, e, p.kind)
	if err != nil {
		return result, schema.Unsent(err)
	}
	for i, object := range p.objects {
		schema.Progress(ctx, "deleting %s, %d of %d", object.Name, i+1, len(p.objects))
		var err error = schema.Errorf(schema.Conflict, "it is in use now, or has changed")
		if slices.ContainsFunc(still, func(now schema.Object) bool { return isSame(now, object) }) {
			err = deleteOne(ctx, e, p.kind, object)
		}
		switch {
		case err == nil, schema.Is(err, schema.NotFound):
			result.Removed = append(result.Removed, object.Name)
		case schema.Is(err, schema.Unavailable), schema.Is(err, schema.Timeout):
			return result, fmt.Errorf("after %d of %d: %w", i, len(p.objects), err)
		default:
			result.Kept = append(result.Kept, schema.Skip(object.Name, err))
		}
	}
	if result.Count = len(result.Removed); result.Count == 0 {
		return result, schema.Errorf(schema.Failed, "nothing was deleted. %s: %s", result.Kept[0].Source, result.Kept[0].Reason)
	}
	result.Changed = true
	return result, nil
}

func deleteOne(ctx context.Context, e backend, kind string, object schema.Object) error {
	switch kind {
	case "containers":
		return e.Remove(ctx, object.ID)
	case "networks":
		return e.RemoveNetwork(ctx, object.ID)
	case "images":
		// By its id, an image with several tags goes only by force, which would ignore its users too.
		for _, tag := range object.Aliases {
			if err := e.RemoveImage(ctx, tag); err != nil {
				return err
			}
		}
		return e.RemoveImage(ctx, object.ID)
	default:
		report, err := e.RemoveCache(ctx, object.ID)
		if err == nil && len(report.CachesDeleted) == 0 {
			return schema.Errorf(schema.Conflict, "a build or another record still needs it")
		}
		return err
	}
}
