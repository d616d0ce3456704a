package docker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"labhand/backends/machine"
	"labhand/backends/yamlnode"
	"labhand/schema"
)

// maxProjectFiles ends a chain of includes.
const maxProjectFiles = 200

// Source is a file that Compose reads for a project.
type Source struct {
	Path    string
	Content []byte
	// Env is set for .env and env_file, and Absent for a file that would count if it were there.
	Env, Absent bool
}

// projectFiles is what labhand knows of a project without starting Compose.
type projectFiles struct {
	project   Project
	sources   []Source
	documents []*yaml.Node
	variables variables
	// needs maps each profile to the env files that its services can't do without.
	needs map[string][]string
	// incomplete is set if Compose may read a file that is not among the sources.
	incomplete bool
}

// wanted is a file to read. Paths in a Compose file start at dir.
type wanted struct {
	path, dir string
	role      role
}

type role int

const (
	composeFile   role = iota
	variablesFile      // .env, which the Compose files draw on
	serviceEnvFile
)

// ComposeFiles checks that a project's files can be read on the host.
func (e *Engine) ComposeFiles(ctx context.Context, project Project) error {
	_, err := e.readProject(ctx, project)
	return err
}

// readProject reads a project's files, and those that they name. It returns what it has also beside an error.
func (e *Engine) readProject(ctx context.Context, project Project) (*projectFiles, error) {
	if err := e.onMachine(ctx); err != nil {
		return &projectFiles{project: project}, err
	}
	return e.readFilesOf(ctx, project)
}

// ProjectSources reads a project's files without asking the engine. If it has no Files, they are
// those that Compose would find from its directory. It returns what it has also beside an error.
func (e *Engine) ProjectSources(ctx context.Context, project Project) ([]Source, error) {
	for dir, last := project.Dir, ""; len(project.Files) == 0 && dir != last; dir, last = path.Dir(dir), dir {
		found, err := e.readProjects(ctx, nil, []string{dir})
		if err != nil {
			return nil, err
		} else if len(found) > 0 {
			project.Dir, project.Files = dir, found[0].Files
		}
	}
	f, err := e.readFilesOf(ctx, project)
	return f.sources, err
}

func (e *Engine) readFilesOf(ctx context.Context, project Project) (*projectFiles, error) {
	f := &projectFiles{project: project, variables: variables{}, needs: map[string][]string{}}
	if len(project.Files) == 0 {
		return f, schema.Errorf(schema.Conflict, "the containers of %s don't say which files they came from", project.Name)
	}
	queue := schema.Each(project.EnvFiles, func(file string) wanted { return wanted{path: file, role: variablesFile} })
	if len(queue) == 0 {
		queue = []wanted{{path: path.Join(project.Dir, ".env"), role: variablesFile}}
	}
	for _, file := range project.Files {
		queue = append(queue, wanted{file, project.Dir, composeFile})
	}
	for len(queue) > 0 {
		if len(f.sources)+len(queue) > maxProjectFiles {
			return f, schema.Errorf(schema.Conflict, "%s has more than %d files", project.Name, maxProjectFiles)
		}
		next, err := e.readRound(ctx, f, queue)
		if err != nil {
			return f, err
		}
		queue = nil
		for _, w := range next {
			if !f.has(w.path) && !slices.Contains(queue, w) {
				queue = append(queue, w)
			}
		}
	}
	return f, nil
}

// readRound takes in some files, and returns those that they name.
func (e *Engine) readRound(ctx context.Context, f *projectFiles, queue []wanted) (next []wanted, _ error) {
	read, err := e.host.Machine.ReadFiles(ctx, schema.Each(queue, func(w wanted) string { return w.path })...)
	if err != nil {
		return nil, err
	}
	for _, w := range queue {
		file := fileAt(read, w.path)
		// Whether another file may be missing is for Compose to say. Python's virtual environments are called .env too.
		absent := !slices.Contains(f.project.Files, w.path) && (errors.Is(file.Err, fs.ErrNotExist) || isDirectory(file.Err))
		if (file.Err == nil || absent || errors.Is(file.Err, fs.ErrNotExist)) && !f.has(w.path) {
			next = append(next, f.add(w, Source{w.path, file.Data, w.role != composeFile, file.Err != nil})...)
		}
		if file.Err != nil && !absent {
			return nil, e.unreadable(file)
		}
	}
	return next, nil
}

func fileAt(read []machine.File, path string) machine.File {
	if i := slices.IndexFunc(read, func(file machine.File) bool { return file.Path == path }); i >= 0 {
		return read[i]
	}
	return machine.File{Path: path, Err: fs.ErrNotExist}
}

func isDirectory(err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), "is a directory")
}

func (e *Engine) unreadable(file machine.File) error {
	missing, closed := errors.Is(file.Err, fs.ErrNotExist), errors.Is(file.Err, fs.ErrPermission)
	switch inHome := e.host.IsLocal() && (strings.HasPrefix(file.Path, "/home/") || strings.HasPrefix(file.Path, "/root/")); {
	case inHome && (missing || closed):
		return schema.Errorf(schema.Conflict, "%s was moved, or labhand's account may not see it", file.Path).
			Hint("As a service, labhand needs the drop-in home.conf, and the right to enter that home")
	case missing:
		return schema.Errorf(schema.Conflict, "%s is not on the host: it was moved, or lives in a manager such as Portainer", file.Path)
	case closed:
		return schema.Errorf(schema.Conflict, "labhand's account may not read %s", file.Path).Hint("Compose runs as that account, so give it or its group the right to read the file")
	default:
		return schema.Errorf(schema.Conflict, "%s can't be read: %v", file.Path, file.Err)
	}
}

func (f *projectFiles) has(file string) bool {
	return slices.ContainsFunc(f.sources, func(s Source) bool { return s.Path == file })
}

// add takes in a file, and returns those that it names.
func (f *projectFiles) add(w wanted, source Source) (named []wanted) {
	f.sources = append(f.sources, source)
	if w.role == variablesFile {
		_ = f.variables.read(source.Content) // Compose reports the error
	}
	if w.role != composeFile {
		return nil
	}
	document := yamlnode.Parse(source.Content)
	f.documents = append(f.documents, document)
	f.incomplete = f.incomplete || document == nil || bytes.Contains(source.Content, []byte("\n---"))
	// A path is given alone, or as the key path of a mapping.
	paths := func(list *yaml.Node, dir string) (all []string) {
		for _, item := range yamlnode.Items(list) {
			for _, text := range yamlnode.Texts(cmp.Or(yamlnode.Get(item, "path"), item)) {
				if file, known := f.variables.path(text, dir, f.project.Dir); known {
					all = append(all, file)
				} else {
					f.incomplete = true
				}
			}
		}
		return all
	}
	want := func(files []string, role role, dir string) {
		for _, file := range files {
			named = append(named, wanted{file, cmp.Or(dir, path.Dir(file)), role})
		}
	}
	for _, include := range yamlnode.Items(yamlnode.Get(document, "include")) {
		if files := paths(include, w.dir); len(files) > 0 {
			dir := append(paths(yamlnode.Get(include, "project_directory"), w.dir), path.Dir(files[0]))[0]
			env := paths(yamlnode.Get(include, "env_file"), w.dir)
			if len(env) == 0 {
				env = []string{path.Join(dir, ".env")}
			}
			want(env, variablesFile, dir)
			want(files, composeFile, dir)
		}
	}
	for _, service := range yamlnode.Pairs(yamlnode.Get(document, "services")) {
		want(paths(yamlnode.Get(service, "extends", "file"), w.dir), composeFile, "")
		want(paths(yamlnode.Get(service, "env_file"), w.dir), serviceEnvFile, "")
		for _, profile := range yamlnode.Texts(yamlnode.Get(service, "profiles")) {
			required := schema.Where(yamlnode.Items(yamlnode.Get(service, "env_file")), func(item *yaml.Node) bool { return yamlnode.Text(item, "required") != "false" })
			f.needs[profile] = append(f.needs[profile], paths(&yaml.Node{Kind: yaml.SequenceNode, Content: required}, w.dir)...)
		}
		want(paths(yamlnode.Get(service, "label_file"), w.dir), serviceEnvFile, "")
	}
	return named
}

// profiles turns on all, since any may have been in use. One that lacks an env file would fail the
// whole project, so it stays off unless .env asks for it.
func (f *projectFiles) profiles() string {
	usable := schema.Where(slices.Sorted(maps.Keys(f.needs)), func(profile string) bool {
		return !slices.ContainsFunc(f.sources, func(s Source) bool { return s.Absent && slices.Contains(f.needs[profile], s.Path) })
	})
	if len(usable) == len(f.needs) {
		return "*"
	}
	return strings.Trim(strings.Join(append(usable, f.variables["COMPOSE_PROFILES"]), ","), ",")
}

func (f *projectFiles) digest() string {
	text := fmt.Appendf(nil, "%q", f.project)
	for _, source := range f.sources {
		text = fmt.Appendf(text, " %q %t %s", source.Path, source.Absent, schema.Digest(source.Content))
	}
	return schema.Digest(text)
}
