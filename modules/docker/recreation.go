package docker

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

// recreation is a run of compose up, for an update, an up or a rollback.
type recreation struct {
	view
	// pulls and force are among services.
	services, pulls, force []string
	sharers                []sharer
	// surplus are replicas that the files don't ask for.
	surplus []container.Summary
	// notes go into the result.
	notes []string
	// record is the stack as it was started.
	record    snapshot
	onFailure *restoration
	// unlike is set if a volume or network exists with other options than the files give.
	unlike bool
}

type stackUpdated struct {
	Changed     bool               `json:"changed"`
	Containers  []updatedContainer `json:"containers"`
	Reconnected []string           `json:"reconnected,omitempty" help:"Containers that share a network with one of them"`
	Removed     []string           `json:"removed,omitempty" help:"Containers beyond the number that the files give their service"`
	Notes       []string           `json:"notes,omitempty"`
	Undo        *schema.Call       `json:"undo"`

	// touched is set, also beside an error, once a container has been replaced or made.
	touched bool
}

type updatedContainer struct {
	containerChange
	PreviousImage string `json:"previous_image,omitempty" help:"What to pin in the Compose file to go back"`
}

func (u *recreation) pulledImages() []string {
	return distinct(schema.Each(u.pulls, func(service string) string { return u.config.Services[service].Image }))
}

// prepare compares the services with their files, and fills in all of a plan but its sentence and data.
func (u *recreation) prepare(ctx context.Context, r reader, plan *schema.Plan[recreation]) error {
	if err := u.config.CheckVariables(func(service string) bool { return slices.Contains(u.services, service) }); err != nil {
		return err
	}
	if u.differences == nil {
		if err := u.compare(ctx, r, u.services); err != nil {
			return err
		}
	}
	differences, before := u.differences.of(u.services), u.containersOf(u.services...)
	if err := differences.checkMounts(u.config); err != nil {
		return err
	}
	resources, err := compareResources(ctx, r, u.config, u.services)
	if err != nil {
		return err
	}
	u.unlike, u.record = len(resources.unlike) > 0, u.startedFrom(ctx, r)
	u.record.Sharers = u.sharerNames()
	orphans := schema.Where(u.members, func(c container.Summary) bool { return definitionOf(u.config, serviceOf(c)) == nil })
	plan.Details, plan.Unseen = differences.details(u.pulls)
	plan.Unseen = append(plan.Unseen, resources.unlike...)
	plan.Details = slices.Concat(plan.Details, listed("To be created", resources.created...), restOf("To be pulled", u.pulledImages()), restOf("Services", u.services),
		listed("To be started", namesOf(schema.Where(before, func(c container.Summary) bool { return !isUp(c) }))...),
		listed("No longer in the files, and left as they are", namesOf(orphans)...))

	made := newObjects(u.stack, u.config, u.services)
	plan.Objects, plan.Makes = append(objectsOf(before), made...), slices.Concat(made, resources.makes)
	// An edit to the files after the approval voids it.
	for i := range plan.Objects {
		plan.Objects[i].ID += "+" + u.config.Digest
	}
	u.surplus = u.surplusOf(u.services)
	disturbed := u.containersOf(u.disturbed()...)
	if schema.TurnOf(ctx).Later { // an earlier step may edit any of them
		disturbed = before
	}
	u.sharers = sharersOf(u.all, schema.Where(disturbed, func(c container.Summary) bool { return !among(u.surplus, c.ID) }))
	plan.Effects = slices.Concat(u.surplusEffects(), strandedBy(u.all, u.surplus), effectsOn(u.sharers, before, isRejoined, false))
	addKilled(ctx, r, plan, u.all, disturbed, disturbed, mayBeKilled)
	u.notes = u.unusedFiles(ctx, r)
	plan.Details = append(plan.Details, listed("Not used", u.notes...)...)
	u.notes = append(u.notes, resources.unlike...)
	return nil
}

// disturbed lists the services that may be recreated or started. Compose recreates those that depend on one too.
func (u *recreation) disturbed() []string {
	direct := u.differences.of(u.services).where(func(d difference) bool {
		return d.needsNewContainer() || slices.Contains(u.pulls, d.service) || slices.Contains(u.force, d.service) ||
			slices.ContainsFunc(u.containersOf(d.service), func(c container.Summary) bool { return !isUp(c) })
	})
	return schema.Where(u.services, func(service string) bool {
		return slices.ContainsFunc(withDependencies([]string{service}, u.config, func(_, _ string) bool { return true }), func(needed string) bool { return slices.Contains(direct, needed) })
	})
}

// startedFrom describes the stack with the files that its containers were made from, where those are known.
func (v *view) startedFrom(ctx context.Context, r reader) snapshot {
	if len(v.members) == 0 {
		return v.Seen
	}
	now := v.current(ctx, r)
	if now.Files != nil {
		return now
	}
	unchanged := len(v.Seen.Services) > 0
	for service, seen := range v.Seen.Services {
		unchanged = unchanged && slices.ContainsFunc(v.containersOf(service), func(c container.Summary) bool { return c.Labels[hashLabel] == seen.Hash })
	}
	if !unchanged {
		now.Files = v.beforeEdits(ctx, r)
		return now
	}
	for service, seen := range v.Seen.Services {
		state, defined := now.Services[service]
		if !defined {
			state = seen
		}
		state.Fingerprint = seen.Fingerprint
		now.Services[service] = state
	}
	now.Files = v.Seen.Files
	return now
}

func (s snapshot) only(services []string) snapshot {
	s.Services = maps.Clone(s.Services)
	maps.DeleteFunc(s.Services, func(service string, _ serviceState) bool { return !slices.Contains(services, service) })
	return s
}

func (u recreation) apply(ctx context.Context, e backend) (result stackUpdated, err error) {
	if len(u.pulls) > 0 {
		schema.Progress(ctx, "pulling %s", someOf(u.pulls))
		if err := e.ComposePull(ctx, u.project, u.pulls); err != nil {
			failure := schema.AsError(err).Hint("No container was touched")
			if edited := u.differences.of(u.pulls).where(func(d difference) bool { return d.deployed && d.edited }); len(edited) > 0 {
				failure = failure.Hint("The files still differ from what runs for %s", someOf(edited))
			}
			return result, failure.Hint("A service whose image was built here needs pull_policy: never")
		}
	}
	earlier, recorded, err := u.keepRecord(ctx, e)
	if err != nil {
		return result, schema.Unsent(err).Hint("No container was touched, since there would be no record to go back to")
	}
	result, err = u.up(ctx, e)
	switch {
	case recorded && !result.touched && !schema.Is(err, schema.Unavailable) && !schema.Is(err, schema.Timeout):
		// A change that changed nothing is not the one to go back from.
		err = both(err, e.memory().changeSnapshots(u.name, func(h *snapshots) { h.Record = earlier }))
	case err != nil && result.touched && len(u.members) > 0:
		previous := schema.Each(u.services, func(service string) string { return service + ": " + u.record.Services[service].Pin })
		err = schema.AsError(err).Hint("docker_stack_rollback goes back").Hint("The previous images were %s", strings.Join(previous, ", "))
	case len(u.members) == 0:
		result.Undo = schema.Undo("docker_stack_down", "stack", u.name)
	case recorded && result.touched && len(u.surplus) == 0:
		// A rollback brings back images and files, and nothing that was set by hand.
		if back, err := planStackRollback(ctx, e, stackInput{u.name}); err == nil && !back.Data.filesUnknown && back.Data.differs {
			result.Undo = schema.Undo("docker_stack_rollback", "stack", u.name)
		}
	}
	return result, err
}

// keepRecord stores the stack as it is, unless that would put a failing one in place of a healthy one.
func (u recreation) keepRecord(ctx context.Context, e backend) (earlier snapshot, recorded bool, err error) {
	record := u.record
	record.Time, record.Healthy = time.Now(), isHealthy(ctx, e, u.members)
	var kept snapshot
	err = e.memory().changeSnapshots(u.name, func(h *snapshots) {
		earlier = h.Record
		if recorded = len(record.Services) > 0 && (record.Healthy || !earlier.Healthy); recorded {
			h.Record = record
		}
		kept = h.Record
	})
	if err != nil {
		return earlier, false, err
	}
	return earlier, recorded, e.memory().keepImagesOf(kept, record.Time)
}

// up runs Compose, reconnects the sharers, and watches each new or started container hold.
func (u recreation) up(ctx context.Context, e backend) (result stackUpdated, err error) {
	schema.Progress(ctx, "recreating what has changed")
	failure := u.dropSurplus(ctx, e)
	if failure == nil {
		failure = e.ComposeApply(ctx, u.config, u.services, u.force)
	}
	result.Removed, result.Notes = namesOf(u.surplus), u.notes
	result.Reconnected, err = reconnect(ctx, e, u.sharers, u.config)
	all, listErr := containersOf(ctx, e)
	if listErr != nil {
		return result, both(failure, listErr)
	}
	now := stacksOf(all)[u.name]
	result.touched = !slices.EqualFunc(now.members, u.members, func(a, b container.Summary) bool { return a.ID == b.ID })
	if result.touched {
		// This change is labhand's own, and has its record. If that can't be noted, the record is replaced by its like.
		_ = e.memory().changeSnapshots(u.name, func(h *snapshots) { h.Healthy = snapshot{} })
	}
	if failure != nil {
		return result, both(both(failure, u.firstDeath(ctx, e, now)), err)
	}
	after := now.containersOf(u.services...)
	schema.Sort(after, func(a, b container.Summary) int { return strings.Compare(serviceOf(a), serviceOf(b)) })
	change, failure := stackSteps{after}.run(ctx, func(ctx context.Context, c container.Summary, _ []container.Summary) (containerChange, error) {
		if among(schema.Where(u.members, isUp), c.ID) {
			statuses, _ := statusesOf(ctx, e, []container.Summary{c})
			return containerChange{Changed: slices.Contains(result.Reconnected, nameOf(c)), Name: nameOf(c), status: statuses[0]}, nil
		}
		return settle(ctx, e, subject{nameOf(c), c.ID}, 0)
	})
	look(ctx, e, map[string]stack{u.name: {u.name, u.project, now.members, all}})
	if err = both(failure, err); err != nil {
		return result, err
	}
	result.Changed = change.Changed || result.touched || len(result.Reconnected) > 0
	for i, c := range after {
		row := updatedContainer{containerChange: change.Containers[i]}
		if old := u.containersOf(serviceOf(c)); len(old) > 0 && !among(old, c.ID) {
			row.PreviousImage = u.record.Services[serviceOf(c)].Pin
		}
		result.Containers = append(result.Containers, row)
	}
	return result, nil
}

// firstDeath tells of a new container that has died, which Compose mentions only by what it could then not start.
func (u recreation) firstDeath(ctx context.Context, r reader, now stack) error {
	for _, listed := range schema.Where(now.members, func(c container.Summary) bool { return !among(u.members, c.ID) }) {
		if c, err := r.Inspect(ctx, listed.ID); err == nil && c.State.ExitCode != 0 && c.State.Error == "" {
			return didNotHold(ctx, r, c, "%s started and died: %s", nameOf(listed), ending(ctx, r, c))
		}
	}
	return nil
}

// startsByItself reports whether compose up starts a service without being given its name.
func startsByItself(config docker.ProjectConfig, service string) bool {
	profiles := textsOf(definitionOf(config, service), "profiles")
	return len(profiles) == 0 || slices.ContainsFunc(config.Profiles(), func(on string) bool { return on == "*" || slices.Contains(profiles, on) })
}
