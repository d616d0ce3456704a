package docker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

type stackUpdateInput struct {
	stackInput
	Service   string `json:"service" help:"Default: all that run"`
	OnFailure string `json:"on_failure" enum:"keep,rollback" help:"Default keep"`
}

func planStackUpdate(ctx context.Context, r reader, in stackUpdateInput) (plan schema.Plan[recreation], err error) {
	r = &fewerImages{reader: r}
	st, err := findDeployed(ctx, r, in.Stack)
	if err != nil {
		return plan, err
	}
	if in.Service != "" && !slices.Contains(st.services(), in.Service) {
		return plan, schema.Missing("service", in.Service, st.services())
	}
	u := recreation{}
	u.view, err = open(ctx, r, st, in.Service)
	if plan.Sources = sourcesOf(u.config); err != nil {
		return plan, err
	}
	// What was stopped on purpose stays so, unless it is asked for by name or needed.
	wanted := schema.Where(st.members, func(c container.Summary) bool {
		return serviceOf(c) == in.Service || in.Service == "" && isUp(c)
	})
	deployed := func(_, needed string) bool { return slices.Contains(st.services(), needed) }
	if u.services = withDependencies(schema.Each(wanted, serviceOf), u.config, deployed); len(u.services) == 0 {
		return plan, schema.Errorf(schema.Conflict, "%s has no such service that both runs and is still in its files", in.Stack).Hint("To update and start a stopped one, name it as service")
	}
	u.pulls = schema.Where(u.services, func(service string) bool {
		return (in.Service == "" || service == in.Service) && comesFromRegistry(ctx, r, u.config.Services[service])
	})
	if err := u.prepare(ctx, r, &plan); err != nil {
		return plan, err
	}
	u.force = u.differences.of(u.services).where(func(d difference) bool { return d.overlooked && d.stranded })
	plan.Summary = fmt.Sprintf("Update the stack %s from %s: pull %s, then recreate if changed and start %s",
		in.Stack, strings.Join(u.project.Files, ", "), cmp.Or(someOf(u.pulledImages()), "nothing"), someOf(u.services))
	if in.OnFailure == "rollback" {
		plan.Summary += ", and roll back if that fails"
		back, err := planRestoration(ctx, r, u.view, u.record.only(u.services))
		if err != nil {
			return plan, schema.AsError(err).Hint("Or leave on_failure out")
		}
		u.onFailure = &back
		for _, detail := range back.fileDetails() {
			detail.Title = "If it fails, " + detail.Title
			plan.Details = append(plan.Details, detail)
		}
		plan.Objects = append(plan.Objects, back.fileObjects()...)
		plan.Unseen = append(plan.Unseen, back.caveats()...)
	}
	plan.Data = u
	return plan, nil
}

// withDependencies adds the services that these depend on, where they count, and drops those that the
// files no longer have. Compose would recreate a service that is named without them, and forget its order.
func withDependencies(services []string, config docker.ProjectConfig, counts func(service, needed string) bool) []string {
	for i := 0; i < len(services); i++ {
		for needed := range config.Services[services[i]].DependsOn {
			if counts(services[i], needed) && !slices.Contains(services, needed) {
				services = append(services, needed)
			}
		}
	}
	services = schema.Where(services, func(service string) bool {
		_, defined := config.Services[service]
		return defined
	})
	return distinct(services)
}

func updateStack(ctx context.Context, e backend, u recreation) (stackUpdated, error) {
	result, err := u.apply(ctx, e)
	// Without an answer, the change may still be going on. After a conflict, the files are a stranger's.
	if err == nil || u.onFailure == nil || !schema.Is(err, schema.Failed) || !result.touched && len(u.onFailure.rewrites) == 0 {
		return result, err
	}
	failure, state := schema.Sentence(schema.AsError(err).Message), "No container was recreated."
	schema.Progress(ctx, "rolling back")
	var back stackRolledBack
	if result.touched {
		state = "The stack was rolled back, and runs as before. Its data was not rolled back."
		back, err = rollBackStack(ctx, e, *u.onFailure)
	} else {
		back.Rewritten, err = u.onFailure.rewrite(ctx, e)
	}
	code := schema.Failed
	if err != nil {
		code, state = schema.AsError(err).Code, schema.Sentence("Rolling back failed too: "+schema.AsError(err).Message)
	}
	if len(back.Rewritten) > 0 {
		state += " These files are again as the stack was started from them, without the edits since: " + strings.Join(back.Rewritten, ", ")
	}
	return result, schema.Errorf(code, "%s %s", failure, state).Reverting(u.onFailure.fileObjects()[:len(back.Rewritten)]...)
}

// comesFromRegistry spares an image that was built or loaded here a pull, which would fail, or
// fetch a stranger's image of the same name.
func comesFromRegistry(ctx context.Context, r reader, service docker.ServiceConfig) bool {
	named, err := reference.ParseDockerRef(service.Image)
	if err != nil || !service.Pulls() || madeByPodman(r, named) {
		return false
	}
	image, err := r.Image(ctx, named.String())
	return err != nil || len(digestsIn(named, image.RepoDigests)) > 0
}

// pinOf names an image for good: by its digest, or by its id if it came from no registry.
func pinOf(name string, repoDigests []string, id string) string {
	if named, err := reference.ParseDockerRef(name); err == nil {
		if digests := digestsIn(named, repoDigests); len(digests) > 0 {
			return reference.FamiliarName(named) + "@" + digests[0]
		}
	}
	return cmp.Or(append(repoDigests, id)...)
}
