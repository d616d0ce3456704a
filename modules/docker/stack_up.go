package docker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

type stackUpInput struct {
	stackInput
	Service string `json:"service" help:"Default: all"`
}

// defaultServices are those that have a container, that compose up starts, or that ran before the stack went down.
func (v *view) defaultServices() []string {
	return schema.Where(slices.Sorted(maps.Keys(v.config.Services)), func(service string) bool {
		return startsByItself(v.config, service) || slices.ContainsFunc(v.containersOf(service), isUp) || len(v.members) == 0 && v.Seen.Services[service].Up
	})
}

func planStackUp(ctx context.Context, r reader, in stackUpInput) (plan schema.Plan[recreation], err error) {
	st, err := findStack(ctx, r, in.Stack)
	if err != nil {
		return plan, err
	}
	u := recreation{}
	u.view, err = open(ctx, r, st, in.Service)
	if plan.Sources = sourcesOf(u.config); err != nil {
		return plan, err
	}
	wanted := u.defaultServices()
	if _, defined := u.config.Services[in.Service]; defined {
		wanted = []string{in.Service}
	} else if in.Service != "" {
		return plan, schema.Missing("service", in.Service, slices.Sorted(maps.Keys(u.config.Services)))
	}
	u.services = withDependencies(wanted, u.config, func(service, needed string) bool {
		return !isOptional(u.config, service, needed) || slices.Contains(u.defaultServices(), needed)
	})
	if len(u.services) == 0 {
		return plan, schema.Errorf(schema.Conflict, "%s has no service outside its profiles", in.Stack).Hint("Name one as service")
	}
	if err := u.compare(ctx, r, u.services); err != nil {
		return plan, err
	}
	differences := u.differences.of(u.services)
	u.pulls = differences.where(func(d difference) bool { return d.imageID == "" })
	for _, service := range u.pulls {
		if s := u.config.Services[service]; !s.Build.IsZero() || s.PullPolicy == "never" {
			return plan, schema.Errorf(schema.Conflict, "the image %s of %s is not on the host, and labhand builds none", st.imageOf(u.config, service), service).
				Hint("Run docker compose build in %s", u.project.Dir)
		}
	}
	for _, c := range u.containersOf(differences.where(func(d difference) bool { return !d.needsNewContainer() })...) {
		if c.State == container.StatePaused {
			return plan, schema.Errorf(schema.Conflict, "%s is paused, and Compose can't start it", nameOf(c)).Hint("docker_start resumes it")
		}
	}
	u.force = differences.where(func(d difference) bool { return d.overlooked })
	if err := u.prepare(ctx, r, &plan); err != nil {
		return plan, err
	}
	// A member that is only cut off needs a restart, which Compose does not know.
	for _, s := range runningSharers(u.all, u.all) {
		if slices.Contains(u.services, serviceOf(s.Summary)) && among(u.members, s.ID) && !slices.ContainsFunc(u.sharers, func(other sharer) bool { return other.ID == s.ID }) {
			u.sharers = append(u.sharers, s)
			plan.Details = append(plan.Details, listed("Restarted if it is cut off from the network of "+s.owner, nameOf(s.Summary))...)
		}
	}
	changed := differences.where(func(d difference) bool { return d.edited || d.newImage() })
	switch {
	case len(u.members) == 0 && len(u.Seen.Services) == 0:
		plan.Critical = "labhand has not seen this stack run"
	case len(changed) > 0:
		plan.Critical = "the files or the image of " + someOf(changed) + " differ from what " + map[bool]string{true: "runs", false: "last ran"}[len(u.members) > 0]
	case u.unlike:
		plan.Critical = "a volume or network differs from the files"
	}
	plan.Summary, plan.Data = u.upSentence(), u
	if schema.TurnOf(ctx).Later {
		plan.Summary += ". If an earlier step edits its files, also create, recreate or delete the containers that the edit calls for"
	}
	return plan, nil
}

func (u *recreation) upSentence() string {
	differences := u.differences.of(u.services)
	created := differences.where(func(d difference) bool { return !d.deployed })
	recreated := differences.where(func(d difference) bool { return d.deployed && d.needsNewContainer() })
	rest := schema.Where(u.services, func(service string) bool {
		return !slices.Contains(created, service) && !slices.Contains(recreated, service)
	})
	// Compose recreates or restarts what depends on a recreated service.
	following := schema.Where(rest, func(service string) bool {
		return slices.ContainsFunc(withDependencies([]string{service}, u.config, func(_, _ string) bool { return true }), func(needed string) bool { return slices.Contains(recreated, needed) })
	})
	var steps []string
	for _, step := range []struct {
		verb  string
		names []string
	}{
		{"pull", u.pulledImages()}, {"delete", namesOf(u.surplus)}, {"create", created}, {"recreate", recreated}, {"if Compose sees fit, also recreate", following},
		{"start if stopped", schema.Where(rest, func(service string) bool { return !slices.Contains(following, service) })},
	} {
		if len(step.names) > 0 {
			steps = append(steps, step.verb+" "+someOf(step.names))
		}
	}
	return fmt.Sprintf("Bring up the stack %s from %s: %s", u.name, strings.Join(u.project.Files, ", "), strings.Join(steps, "; "))
}

func upStack(ctx context.Context, e backend, u recreation) (stackUpdated, error) {
	return u.apply(ctx, e)
}
