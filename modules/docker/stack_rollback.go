package docker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/types/container"

	"labhand/backends/files"
	"labhand/schema"
)

const dataStays = "Data is not rolled back: volumes and mounts keep what the newer version wrote."

// restoration is the way back to a record.
type restoration struct {
	record snapshot
	// services are those to bring up. Of them, images has those whose image is put back.
	services, images []string
	rewrites         []files.Draft
	notes            []string
	// added are the services that the record's files lack.
	added []string
	// filesUnknown is set if the files differ from those of the record, which labhand never saw.
	filesUnknown bool
	// differs is set by a plan that has an image or a file to put back.
	differs  bool
	redactor schema.Redactor
}

// planRestoration works out what leads from the files of v, which may not load, to a record.
func planRestoration(ctx context.Context, r reader, v view, record snapshot) (restoration, error) {
	back := restoration{record: record, redactor: v.config.Redactor(ctx)}
	recorded := slices.Sorted(maps.Keys(record.Services))
	// A record of a stack that was not running is brought up whole.
	if back.services = schema.Where(recorded, func(service string) bool { return record.Services[service].Up }); len(back.services) == 0 {
		back.services = recorded
	}
	back.images = recorded
	if !slices.ContainsFunc(recorded, func(service string) bool {
		return record.Services[service].Fingerprint != fingerprintOf(v.config, service)
	}) {
		return back, nil
	}
	if back.filesUnknown = record.Files == nil; back.filesUnknown {
		defined := func(service string) bool { return definitionOf(v.config, service) != nil }
		back.services = schema.Where(back.services, defined)
		back.images = schema.Where(back.services, func(service string) bool {
			return familiar(v.imageOf(v.config, service)) == familiar(record.Services[service].Image)
		})
		return back, nil
	}
	err := back.draftRewrites(ctx, r)
	return back, err
}

func (back restoration) caveats() []string {
	if back.filesUnknown {
		return []string{"labhand never saw the files that the stack was started from, so a rollback keeps the present ones, and puts back only images of the same name."}
	}
	return nil
}

func planStackRollback(ctx context.Context, r reader, in stackInput) (plan schema.Plan[restoration], err error) {
	st, err := findStack(ctx, r, in.Stack)
	if err != nil {
		return plan, err
	}
	v := view{stack: st}
	look(ctx, r, map[string]stack{st.name: st}) // someone else may just have updated it
	if v.snapshots, err = r.memory().snapshots(st.name); err != nil {
		return plan, err
	}
	record := v.Record
	if len(record.Services) == 0 {
		return plan, st.noRecord(ctx, r)
	}
	var loadErr error
	v.project = record.Project
	v.config, loadErr = r.ComposeLoad(ctx, record.Project)
	if plan.Sources = sourcesOf(v.config); loadErr != nil && !schema.Is(loadErr, schema.Failed) {
		return plan, loadErr
	}
	back, err := planRestoration(ctx, r, v, record)
	if err != nil {
		return plan, err
	}
	if len(back.rewrites) > 0 {
		err = back.showRewrite(ctx, r, v, &plan)
	} else if err = loadErr; err == nil {
		err = back.showImages(ctx, r, v, &plan)
	}
	if err != nil {
		return plan, err
	}
	images, err := back.imageLines(ctx, r, st)
	if err != nil {
		return plan, err
	}
	if back.filesUnknown && len(images) == 0 {
		return plan, schema.Errorf(schema.Conflict, "the files of %s have changed, and labhand never saw the earlier ones", st.name).
			Hint("Edit them back, and use docker_stack_up")
	}
	back.differs = len(images)+len(back.rewrites) > 0
	touched := st.containersOf(slices.Concat(slices.Collect(maps.Keys(record.Services)), back.added)...)
	if plan.Objects = objectsOf(touched); len(touched) == 0 {
		plan.Objects = []schema.Object{{Name: st.name}}
	}
	for i := range plan.Objects {
		plan.Objects[i].ID += "+" + v.config.Digest
	}
	plan.Objects = append(plan.Objects, back.fileObjects()...)
	deleted := st.containersOf(back.added...)
	for _, c := range deleted {
		plan.Effects = append(plan.Effects, schema.Effect{Object: objectOf(nameOf(c), c.ID, c.Labels), What: "is deleted, since the earlier files lack it", Down: true})
	}
	plan.Effects = slices.Concat(plan.Effects, strandedBy(st.all, deleted), effectsOn(sharersOf(st.all, st.containersOf(back.services...)), touched, isRejoined, false))
	addKilled(ctx, r, &plan, st.all, touched, touched, mayBeKilled)
	plan.Details, plan.Unseen = append(plan.Details, listed("Images", images...)...), append(plan.Unseen, back.caveats()...)
	rewritten := strings.Join(schema.Each(back.rewrites, func(d files.Draft) string { return d.From.Path }), ", ")
	plan.Summary = fmt.Sprintf("Roll the stack %s back to how it %s on %s: %srecreate if changed and start %s. Data is not rolled back",
		st.name, map[bool]string{true: "ran", false: "was, not healthy,"}[record.Healthy], record.Time.UTC().Format(time.RFC3339),
		when(rewritten != "", "rewrite "+rewritten+", then "), someOf(back.services))
	plan.Data = back
	return plan, nil
}

// showImages fills in the plan of a rollback that keeps the files.
func (back *restoration) showImages(ctx context.Context, r reader, v view, plan *schema.Plan[restoration]) error {
	if err := v.config.CheckVariables(func(service string) bool { return slices.Contains(back.services, service) }); err != nil {
		return err
	}
	if err := v.compare(ctx, r, back.services); err != nil {
		return err
	}
	differences := v.differences.of(back.services)
	plan.Details, plan.Unseen = differences.details(back.images)
	unrecorded := differences.where(func(d difference) bool {
		return d.edited && back.record.Services[d.service].Fingerprint != fingerprintOf(v.config, d.service) || d.newImage() && !slices.Contains(back.images, d.service)
	})
	if len(unrecorded) > 0 {
		plan.Critical = "the files or the image of " + someOf(unrecorded) + " differ both from what runs and from the record"
	}
	return differences.checkMounts(v.config)
}

// showRewrite fills in the plan of a rollback whose files are not there yet, so the record says what would run.
func (back *restoration) showRewrite(ctx context.Context, r reader, v view, plan *schema.Plan[restoration]) error {
	plan.Critical, plan.Details = "it rewrites a file", back.fileDetails()
	plan.Makes = schema.Each(back.rewrites, files.Draft.Made)
	back.added = schema.Where(v.services(), func(service string) bool {
		_, recorded := back.record.Services[service]
		return !recorded && v.containersOf(service)[0].Created >= back.record.Time.Unix()
	})
	for _, service := range back.services {
		var now serviceState
		if members := v.containersOf(service); len(members) > 0 {
			c, err := r.Inspect(ctx, members[0].ID)
			if err == nil {
				now, _, err = stateOf(ctx, r, back.redactor.WithEnv(c.Config.Env), v.stack, members[0], c)
			}
			if err != nil {
				return err
			}
		}
		then := back.record.Services[service].Settings
		if lines := diffLines(without(now.Settings, then), without(then, now.Settings)); len(lines) > 0 {
			plan.Details = append(plan.Details, schema.Detail{Title: service + ": what runs, and what would run", Lines: lines, Diff: true})
		}
	}
	return nil
}

// imageLines says which images are put back, and fails if one is beyond reach.
func (back *restoration) imageLines(ctx context.Context, r reader, st stack) (lines []string, err error) {
	for _, service := range back.images {
		then := back.record.Services[service]
		kept, err := imageOrNone(ctx, r, then.ImageID)
		if err != nil {
			return nil, err
		}
		tagged, err := imageOrNone(ctx, r, then.Image)
		if err != nil {
			return nil, err
		}
		if kept.ID == "" && !strings.Contains(then.Pin, "@") {
			return nil, schema.Errorf(schema.Conflict, "the image %s that %s ran is no longer on the host, and came from no registry", shortID(then.ImageID), service)
		}
		if tagged.ID != then.ImageID || slices.ContainsFunc(st.containersOf(service), func(c container.Summary) bool { return shortID(c.ImageID) != shortID(then.ImageID) }) {
			lines = append(lines, fmt.Sprintf("%s runs %s again%s%s", service, shortID(then.ImageID), when(kept.ID == "", ", pulled as "+then.Pin),
				when(tagged.ID != then.ImageID, ", which gets the name "+then.Image+" on the whole host")))
		}
	}
	return lines, nil
}

type stackRolledBack struct {
	Changed     bool              `json:"changed"`
	Containers  []containerChange `json:"containers"`
	Rewritten   []string          `json:"rewritten,omitempty" help:"host_file_restore puts back what they held"`
	Removed     []string          `json:"removed,omitempty"`
	Reconnected []string          `json:"reconnected,omitempty"`
	Note        string            `json:"note"`
}

// rollBackStack keeps the record, so that a repeat does not go forward again.
func rollBackStack(ctx context.Context, e backend, back restoration) (result stackRolledBack, err error) {
	for _, service := range back.images {
		if err := restoreImage(ctx, e, back.record.Services[service]); err != nil {
			return result, schema.AsError(err).Hint("No container was touched")
		}
	}
	if result.Rewritten, err = back.rewrite(ctx, e); err != nil {
		return result, err
	}
	all, err := containersOf(ctx, e)
	if err != nil {
		return result, err
	}
	project := back.record.Project
	u := recreation{view: view{stack: stack{project.Name, project, stacksOf(all)[project.Name].members, all}}}
	if u.config, err = e.ComposeLoad(ctx, project); err != nil {
		return result, err
	}
	for _, service := range back.services {
		if err := back.checkRestored(ctx, e, u.view, service); err != nil {
			return result, err
		}
	}
	u.services = withDependencies(slices.Clone(back.services), u.config, func(_, needed string) bool { return slices.Contains(back.images, needed) })
	if u.differences, err = compare(ctx, e, u.stack, u.config, snapshot{}, u.services); err != nil {
		return result, err
	}
	u.force = u.differences.of(u.services).where(func(d difference) bool { return d.overlooked })
	u.sharers = sharersOf(all, u.containersOf(back.services...))
	for i, s := range u.sharers {
		// The failed change may have left it unable to start.
		u.sharers[i].up = s.up || s.State == container.StateCreated && slices.Contains(back.record.Sharers, nameOf(s.Summary))
	}
	// These go first, since they may hold a port or a name.
	result.Removed = namesOf(u.containersOf(back.added...))
	if err := discard(ctx, e, u.containersOf(back.added...)); err != nil {
		return result, err
	}
	updated, err := u.up(ctx, e)
	result.Changed, result.Reconnected, result.Note = updated.Changed || len(result.Rewritten) > 0, updated.Reconnected, dataStays
	result.Containers = schema.Each(updated.Containers, func(c updatedContainer) containerChange { return c.containerChange })
	return result, err
}

// checkRestored fails unless the files, as they are now, give the service what the plan showed.
func (back restoration) checkRestored(ctx context.Context, r reader, v view, service string) error {
	then := back.record.Services[service]
	if back.filesUnknown || then.Fingerprint == fingerprintOf(v.config, service) {
		return nil
	}
	// labhand never saw these files loaded, or another version of Compose loaded them.
	own, err := imageOrNone(ctx, r, then.Image)
	if err != nil {
		return err
	}
	d := difference{service: service, was: &then}
	d.want(v.config.Redactor(ctx), v.stack, v.config, own, imageSettings(schema.Redactor{}, own))
	if d.explain(false); !d.unexplained {
		return schema.Errorf(schema.Conflict, "the earlier files don't resolve to how %s ran, so they were edited by hand too", service).
			Hint("No container was touched").Hint("docker_stack_up shows the difference")
	}
	return nil
}

// restoreImage gives a recorded image the name that the files have for it.
func restoreImage(ctx context.Context, e backend, then serviceState) error {
	tagged, err := imageOrNone(ctx, e, then.Image)
	if err != nil || tagged.ID == then.ImageID {
		return err
	}
	source := then.ImageID
	if kept, err := imageOrNone(ctx, e, source); err != nil {
		return err
	} else if pin, err := reference.ParseDockerRef(then.Pin); kept.ID == "" && err == nil {
		source = then.Pin
		if err := e.Pull(ctx, pin); err != nil {
			return fmt.Errorf("%s was not pulled: %w", then.Pin, err)
		}
	}
	if strings.Contains(then.Image, "@") {
		return nil
	}
	return e.Tag(ctx, source, then.Image)
}
