package docker

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

const downNote = "A stack that is down has no containers: docker_stack_up brings it back, if labhand has seen it run or finds it under the host's stacks."

// stack is a Compose project on one engine.
type stack struct {
	name    string
	project docker.Project
	// members are its containers, and all those of the engine.
	members, all []container.Summary
}

func serviceOf(c container.Summary) string { return c.Labels[serviceLabel] }

// isService tells a stack's own containers from those of compose run, and from those that only
// inherit the project's label from an image that Compose built.
func isService(c container.Summary) bool {
	return c.Labels[stackLabel] != "" && c.Labels[composePrefix+"container-number"] != "" && !strings.EqualFold(c.Labels[composePrefix+"oneoff"], "true")
}

// stacksOf groups containers by their stack.
func stacksOf(all []container.Summary) map[string]stack {
	stacks := map[string]stack{}
	for _, c := range schema.Where(all, isService) {
		name := c.Labels[stackLabel]
		stacks[name] = stack{name: name, all: all, members: append(stacks[name].members, c)}
	}
	for name, st := range stacks {
		st.project = projectOf(st.members)
		stacks[name] = st
	}
	return stacks
}

// findDeployed finds a stack that has containers, and shows them to the rules.
func findDeployed(ctx context.Context, r reader, name string) (stack, error) {
	all, err := containersOf(ctx, r)
	if err != nil {
		return stack{}, err
	}
	return pickStack(ctx, stacksOf(all), name)
}

func pickStack(ctx context.Context, stacks map[string]stack, name string) (stack, error) {
	st, found := stacks[name]
	if !found {
		return st, schema.Missing("stack", name, slices.Sorted(maps.Keys(stacks))).Hint(downNote)
	}
	if len(st.members) == 0 {
		return st, schema.Touch(ctx, schema.Object{Name: name})
	}
	return st, schema.Touch(ctx, objectsOf(st.members)...)
}

// containersIn lists the containers of a stack, or all if it is empty.
func containersIn(ctx context.Context, r reader, name string) ([]container.Summary, error) {
	if name == "" {
		return containersOf(ctx, r)
	}
	st, err := findDeployed(ctx, r, name)
	return st.members, err
}

func (st stack) containersOf(services ...string) []container.Summary {
	return schema.Where(st.members, func(c container.Summary) bool { return slices.Contains(services, serviceOf(c)) })
}

// services are those that have a container.
func (st stack) services() []string { return distinct(schema.Each(st.members, serviceOf)) }

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// isUsualName reports whether Compose would call a service's container so by itself.
func (st stack) isUsualName(service, name string) bool {
	stem := strings.TrimRight(name, "0123456789")
	return stem == st.name+"-"+service+"-" || stem == st.name+"_"+service+"_"
}

// named puts a container's name in a reference such as service:vpn or container:ID.
func (st stack) named(reference string) string {
	kind, rest, _ := strings.Cut(reference, ":")
	name, _, _ := strings.Cut(rest, ":")
	found := st.containersOf(name)
	if kind == "container" {
		found = schema.Where(st.all, func(c container.Summary) bool { return answersTo(c, name) })
	}
	switch {
	case kind != "container" && kind != "service":
		return reference
	case len(found) > 0 && found[0].Labels[stackLabel] == st.name:
		return "service:" + serviceOf(found[0])
	case len(found) > 0:
		return "container:" + nameOf(found[0])
	default:
		return kind + ":" + name
	}
}

// imageOf names a service's image, which Compose does by itself for one that it builds.
func (st stack) imageOf(config docker.ProjectConfig, service string) string {
	legacy := slices.ContainsFunc(st.containersOf(service), func(c container.Summary) bool { return strings.HasPrefix(c.Labels[composePrefix+"version"], "1.") })
	return cmp.Or(config.Services[service].Image, st.name+cmp.Or(when(legacy, "_"), "-")+service)
}

func newestOf(members []container.Summary) container.Summary {
	return slices.MaxFunc(members, func(a, b container.Summary) int { return cmp.Compare(a.Created, b.Created) })
}

// projectOf reads from the newest container how its stack was last brought up.
func projectOf(members []container.Summary) docker.Project {
	labels := newestOf(members).Labels
	dir := path.Join("/", labels[stackLabel+".working_dir"])
	paths := func(list string) []string {
		return schema.Each(strings.FieldsFunc(list, func(r rune) bool { return r == ',' }), func(file string) string {
			if path.IsAbs(file) {
				return file
			}
			return path.Join(dir, file)
		})
	}
	return docker.Project{Name: labels[stackLabel], Dir: dir, Files: paths(labels[stackLabel+".config_files"]), EnvFiles: paths(labels[stackLabel+".environment_file"])}
}

// elsewhere lists the services that were brought up from other files than the stack's newest, as
// when two projects have directories of the same name.
func (st stack) elsewhere() []string {
	return schema.Where(st.services(), func(service string) bool {
		return !slices.Equal(projectOf(st.containersOf(service)).Files, st.project.Files)
	})
}

// load reads the files that define a service, or without one those that define the whole stack.
func (st *stack) load(ctx context.Context, r reader, service string) (docker.ProjectConfig, error) {
	config, err := r.ComposeLoad(ctx, st.project)
	for _, other := range st.elsewhere() {
		own := projectOf(st.containersOf(other))
		if _, defined := config.Services[other]; defined || service != "" && service != other {
			continue
		} else if service == other {
			st.project = own
			return r.ComposeLoad(ctx, own)
		} else if err == nil && r.ComposeFiles(ctx, own) == nil {
			return config, schema.Errorf(schema.Conflict, "two projects are called %s: %s comes from %s, and is not in %s",
				st.name, other, strings.Join(own.Files, ", "), strings.Join(st.project.Files, ", ")).Hint("Name one service at a time, or give each project a name: of its own")
		}
	}
	return config, err
}

// sourcesOf lists the files of a config, for a plan. One that would count if it were there has no ID.
func sourcesOf(config docker.ProjectConfig) []schema.Object {
	return schema.Each(config.Sources, func(s docker.Source) schema.Object {
		return schema.Object{Name: s.Path, ID: when(!s.Absent, schema.Digest(s.Content))}
	})
}

// dependenciesOf maps the services that a container depends on to the condition that they must meet.
func dependenciesOf(c container.Summary) map[string]string {
	conditions := map[string]string{}
	for entry := range strings.SplitSeq(c.Labels[composePrefix+"depends_on"], ",") {
		if parts := strings.Split(entry+":", ":"); parts[0] != "" {
			conditions[parts[0]] = parts[1]
		}
	}
	return conditions
}

// isJob reports whether another service waits for this one to finish.
func isJob(service string, members []container.Summary) bool {
	return slices.ContainsFunc(members, func(other container.Summary) bool {
		return dependenciesOf(other)[service] == "service_completed_successfully"
	})
}

func isOptional(config docker.ProjectConfig, service, dependency string) bool {
	return textOf(definitionOf(config, service), "depends_on", dependency, "required") == "false"
}
