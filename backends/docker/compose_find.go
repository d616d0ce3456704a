package docker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/backends/yamlnode"
	"labhand/schema"
)

// ComposeSources reads files, and gives one Source for each. One that can't be read is Absent.
func (e *Engine) ComposeSources(ctx context.Context, paths []string) ([]Source, error) {
	if err := e.onMachine(ctx); err != nil {
		return nil, err
	}
	files, err := e.host.Machine.ReadFiles(ctx, paths...)
	read := byPath(files)
	return schema.Each(paths, func(path string) Source {
		file, exists := read[path]
		return Source{Path: path, Content: file.Data, Absent: !exists || file.Err != nil}
	}), err
}

func byPath(files []machine.File) map[string]machine.File {
	all := map[string]machine.File{}
	for _, file := range files {
		all[file.Path] = file
	}
	return all
}

// ComposeProjects lists those of the known projects whose first file is still there, and then the
// projects in the children of the host's stacks directories.
func (e *Engine) ComposeProjects(ctx context.Context, known []Project) ([]Project, error) {
	found, err := e.projects(ctx, known, schema.Each(e.host.Config.Stacks, func(dir string) string { return path.Join(dir, "*") }))
	for _, dir := range e.host.Config.Stacks {
		// A pattern matches nothing in a directory that is closed, as in one that is empty.
		if err == nil && e.onMachine(ctx) == nil && !slices.ContainsFunc(found, func(p Project) bool { return path.Dir(p.Dir) == path.Clean(dir) }) {
			err = e.mayList(ctx, dir)
		}
	}
	return found, err
}

func (e *Engine) mayList(ctx context.Context, dir string) error {
	_, err := machine.Output(ctx, e.host.Machine, "ls", "--", dir+"/.")
	if exit, ok := errors.AsType[*machine.ExitError](err); ok && strings.Contains(exit.Stderr, "Permission denied") {
		return schema.Errorf(schema.Conflict, "labhand's account may not look into %s", dir)
	}
	return ctx.Err()
}

// StackDirectories are those whose children are Compose projects.
func (e *Engine) StackDirectories() []string { return e.host.Config.Stacks }

// StacksFrom names the stacks whose containers were made from one of these files, as far as the engine answers.
func (e *Engine) StacksFrom(ctx context.Context, files []string) (names []string) {
	const project = "com.docker.compose.project"
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	containers, _ := e.Containers(ctx)
	for _, c := range containers {
		if slices.ContainsFunc(strings.Split(c.Labels[project+".config_files"], ","), func(file string) bool { return slices.Contains(files, file) }) {
			names = append(names, c.Labels[project])
		}
	}
	return names
}

// ComposeProjectIn returns the project that Compose would find in a directory. It has no Files if there is none.
func (e *Engine) ComposeProjectIn(ctx context.Context, dir string) (Project, error) {
	found, err := e.projects(ctx, nil, []string{dir})
	return append(found, Project{})[0], err
}

// projects looks in the directories that match some patterns.
func (e *Engine) projects(ctx context.Context, known []Project, dirs []string) ([]Project, error) {
	if len(known)+len(dirs) == 0 {
		return nil, nil
	}
	if err := e.onMachine(ctx); errors.Is(err, ErrNoMachine) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return e.readProjects(ctx, known, dirs)
}

func (e *Engine) readProjects(ctx context.Context, known []Project, dirs []string) ([]Project, error) {
	// Each list is in Compose's order of preference.
	mainNames := []string{"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}
	overrideNames := []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"}
	patterns := schema.Each(known, func(p Project) string { return p.Files[0] })
	for _, dir := range dirs {
		patterns = append(patterns, path.Join(dir, "*compose*.y*ml"), path.Join(dir, ".env"))
	}
	files, err := e.host.Machine.ReadFiles(ctx, patterns...)
	read := byPath(files)
	projects := schema.Where(known, func(p Project) bool { return read[p.Files[0]].Path != "" })
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(schema.Each(slices.Collect(maps.Keys(read)), path.Dir)))) {
		if !slices.Contains(dirs, dir) && (!slices.Contains(dirs, path.Join(path.Dir(dir), "*")) || strings.HasPrefix(path.Base(dir), ".")) {
			continue
		}
		first := func(names []string) []string {
			found := schema.Where(schema.Each(names, func(name string) string { return path.Join(dir, name) }), func(file string) bool { return read[file].Path != "" })
			return found[:min(len(found), 1)]
		}
		project, env := Project{Dir: dir, Files: first(mainNames)}, variables{}
		_ = env.read(read[path.Join(dir, ".env")].Data) // it shows when the project is loaded
		if len(project.Files) > 0 {
			project.Files = append(project.Files, first(overrideNames)...)
		}
		if list := env["COMPOSE_FILE"]; list != "" {
			project.Files = schema.Where(schema.Each(strings.Split(list, cmp.Or(env["COMPOSE_PATH_SEPARATOR"], ":")), func(name string) string {
				file, _ := env.path(name, dir, dir)
				return file
			}), func(file string) bool { return file != "" })
		}
		name := path.Base(dir)
		for _, file := range project.Files {
			name = cmp.Or(substitute(yamlnode.Text(yamlnode.Parse(read[file].Data), "name"), env.lookup), name)
		}
		project.Name = strings.TrimLeft(regexp.MustCompile(`[^a-z0-9_-]`).ReplaceAllString(strings.ToLower(cmp.Or(env["COMPOSE_PROJECT_NAME"], name)), ""), "_-")
		if len(project.Files) > 0 && project.Name != "" {
			projects = append(projects, project)
		}
	}
	return projects, err
}
