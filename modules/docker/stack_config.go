package docker

import (
	"context"
	"slices"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/backends/files"
	"labhand/schema"
)

type stackDetail struct {
	Name        string           `json:"name"`
	State       string           `json:"state" help:"As in docker_stacks"`
	Loads       *bool            `json:"loads" help:"Absent if labhand can't read the files, or has no Compose"`
	Error       string           `json:"error,omitempty"`
	Differences []serviceDiff    `json:"differences,omitempty" help:"What docker_stack_up would change. Absent if the files resolve to what runs"`
	Notes       []string         `json:"notes,omitempty"`
	RecordedAt  time.Time        `json:"rollback_to" help:"The time of the record that docker_stack_rollback returns to"`
	Previous    []string         `json:"previous_images,omitempty" help:"Those of that record, where others run now"`
	Files       []stackFile      `json:"files"`
	Skipped     []schema.Skipped `json:"skipped,omitempty"`
	schema.Leads
}

type serviceDiff struct {
	Title string   `json:"title"`
	Lines []string `json:"lines" help:"- is what runs, and + what the files say"`
}

type stackFile struct {
	Path string `json:"path"`
	Text string `json:"text,omitempty" help:"Only where the host's files allow reading"`
}

func stackConfig(ctx context.Context, r reader, in stackConfigInput) (stackDetail, error) {
	st, err := findStack(ctx, r, in.Stack)
	if err != nil {
		return stackDetail{}, err
	}
	statuses, skipped := statusesOf(ctx, r, st.members)
	v, err := open(ctx, r, st, "")
	d := stackDetail{Name: st.name, State: st.state(statuses), RecordedAt: v.Record.Time, Skipped: skipped}
	env, unread := environmentsOf(ctx, r, v)
	present := schema.Where(sourcesOf(v.config), func(source schema.Object) bool { return source.ID != "" })
	for _, path := range distinct(append(schema.NamesOf(present), st.project.Files...)) {
		text, err := "", unread
		if err == nil {
			text, err = textFor(ctx, r, v.config, env, path)
		}
		if d.Files = append(d.Files, stackFile{path, text}); err != nil {
			d.Skipped = append(d.Skipped, schema.Skip("the text of "+path, err))
		}
	}
	switch {
	case schema.Is(err, schema.Failed):
		d.Loads, d.Error = new(false), schema.AsError(err).Reason()
		d.Leads = stackLeads(ctx, d)
		return d, nil
	case schema.Is(err, schema.Conflict):
		d.Error = schema.AsError(err).Reason()
		return d, nil
	case err != nil:
		return d, err
	}
	d.Loads = new(true)
	services := v.defaultServices()
	if err := v.compare(ctx, r, services); err != nil {
		return d, err
	}
	d.RecordedAt, d.Previous = v.Record.Time, v.previousImages()
	resources, err := compareResources(ctx, r, v.config, services)
	if err != nil {
		return d, err
	}
	details, unseen := v.differences.details(nil)
	d.Differences = schema.Each(details, func(detail schema.Detail) serviceDiff { return serviceDiff{detail.Title, detail.Lines} })
	d.Notes = slices.Concat(v.unusedFiles(ctx, r), unseen, resources.unlike)
	for _, c := range st.members {
		if definitionOf(v.config, serviceOf(c)) == nil {
			d.Notes = append(d.Notes, "The service "+serviceOf(c)+" is no longer in the files, but has the container "+nameOf(c)+".")
		}
	}
	if absent := v.differences.of(services).where(func(d difference) bool { return !d.deployed && v.replicas(d.service) > 0 }); len(absent) > 0 && len(st.members) > 0 {
		d.Notes = append(d.Notes, "There is no container for "+someOf(absent)+". docker_stack_up would create it.")
	}
	inUse := func(service string) bool { return slices.Contains(services, service) }
	for _, refusal := range []error{v.config.CheckVariables(inUse), v.differences.checkMounts(v.config)} {
		if refusal != nil {
			d.Notes = append(d.Notes, "docker_stack_up would refuse: "+schema.AsError(refusal).Reason())
		}
	}
	return d, nil
}

// environmentsOf lists the variables of a stack's containers, whose secrets its files may no longer label as such.
func environmentsOf(ctx context.Context, r reader, v view) (env []string, _ error) {
	each, errs := schema.Map(ctx, docker.Parallel, v.members, func(ctx context.Context, c container.Summary) (container.InspectResponse, error) {
		return r.Inspect(ctx, c.ID)
	})
	for i, c := range each {
		if errs[i] == nil {
			env = append(env, c.Config.Env...)
		} else if !schema.Is(errs[i], schema.NotFound) {
			return nil, errs[i]
		}
	}
	return env, nil
}

// textFor gives a file without its secrets, or nothing if the host's files don't allow reading it.
func textFor(ctx context.Context, r reader, config docker.ProjectConfig, env []string, path string) (string, error) {
	if allowed, err := r.files().Allows(ctx, path, files.ToRead); !allowed {
		return "", err
	}
	redactor := config.Redactor(ctx).WithEnv(env)
	text, err := r.files().Load(schema.WithRedactor(ctx, redactor), path, files.ToRead)
	if err == nil {
		err = schema.Permits(ctx, schema.Object{Name: text.Path, Aliases: text.Names})
	}
	switch {
	case err != nil:
		return "", err
	case slices.ContainsFunc(config.Sources, func(s docker.Source) bool { return s.Path == path && s.Env }):
		return redactor.EnvFile(text.Shown()), nil // whatever its name
	default:
		return text.Shown(), nil
	}
}

type stackConfigInput struct {
	Stack string `json:"stack" arg:"required,name" from:"docker_stacks.name"`
}
