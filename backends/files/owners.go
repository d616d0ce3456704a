package files

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"labhand/backends/machine"
	"labhand/schema"
	"labhand/schema/redact"
)

// owner is what the stacks and units that a file belongs to say about it.
type owner struct {
	// env has their NAME=value pairs, whose secrets the file may repeat with no label.
	env []string
	// envFile is set if one of them takes the file as its environment.
	envFile bool
	// names are those of the stack or unit that the file defines.
	names []string
	// beside are the Compose files and .env in its directory and above.
	beside []machine.File
}

// owners finds them, and reads each file once. What it reads is used only to hide text.
type owners struct {
	machine machine.Machine
	mu      sync.Mutex
	read    map[string][]machine.File
}

func (c *Client) newOwners() *owners {
	return &owners{machine: c.host.Machine, read: map[string][]machine.File{}}
}

func (o *owners) files(ctx context.Context, patterns []string) ([]machine.File, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := strings.Join(patterns, "\x00")
	if files, known := o.read[key]; known || len(patterns) == 0 {
		return files, nil
	}
	files, err := o.machine.ReadFiles(quickly(ctx), patterns...)
	if err != nil {
		return nil, schema.Errorf(schema.AsError(err).Code, "the files that tell which values are secret could not be read: %s", schema.AsError(err).Message)
	}
	o.read[key] = files
	return files, nil
}

func (o *owners) of(ctx context.Context, p Place) (found owner, err error) {
	paths := append([]string{p.Path}, schema.Each(p.Names, path.Clean)...)
	patterns := []string{"/etc/systemd/system/*.service", "/etc/systemd/system/*.service.d/*.conf"}
	for _, file := range paths {
		for dir := path.Dir(file); dir != "/"; dir = path.Dir(dir) {
			patterns = append(patterns, dir+"/*compose*.y*ml", dir+"/.env")
		}
		if unit := unitOf(file); unit != "" {
			found.names = append(found.names, unit, strings.TrimSuffix(unit, ".service"))
			patterns = append(patterns, file, "/usr/lib/systemd/system/"+unit)
		}
	}
	files, err := o.files(ctx, slices.Compact(slices.Sorted(slices.Values(patterns))))
	if err != nil {
		return found, err
	}
	var envFiles []string
	for _, file := range files {
		switch {
		case path.Base(file.Path) == ".env":
			found.env = append(found.env, redact.Environment(string(file.Data))...)
		case isComposeName(file.Path):
			env, named := composeEnvironment(file)
			found.env, envFiles = append(found.env, env...), append(envFiles, named...)
		case concerns(unitOf(file.Path), files, paths):
			env, named := unitEnvironment(string(file.Data))
			found.env, envFiles = append(found.env, env...), append(envFiles, named...)
		}
	}
	found.envFile = slices.ContainsFunc(envFiles, func(file string) bool { return slices.Contains(paths, file) })
	for _, file := range paths {
		// A stack that is new has no name yet.
		known := p.Type != "" || slices.ContainsFunc(files, func(f machine.File) bool { return isComposeName(f.Path) && path.Dir(f.Path) == path.Dir(file) })
		if known && (isComposeName(file) || isEnvName(file) || found.envFile) {
			found.names = append(found.names, stackName(path.Dir(file), files))
		}
	}
	found.beside = files
	files, err = o.files(ctx, schema.Where(envFiles, func(file string) bool { return path.IsAbs(file) && !withinAny(file, "/dev", "/proc", "/sys") }))
	for _, file := range files {
		found.env = append(found.env, redact.Environment(string(file.Data))...)
	}
	return found, err
}

func isComposeName(file string) bool {
	return matchesAny(path.Base(file), "compose.y*ml compose[.\\-]*.y*ml docker-compose*.y*ml")
}

// composeEnvironment lists a Compose file's variables, and the environment files that it names.
func composeEnvironment(file machine.File) (env, named []string) {
	var document struct {
		Services map[string]struct {
			Environment any `yaml:"environment"`
			EnvFile     any `yaml:"env_file"`
		} `yaml:"services"`
	}
	if yaml.Unmarshal(file.Data, &document) != nil {
		// A broken file is just what an agent is asked to read, and its lines still name their values.
		return redact.Environment(strings.ReplaceAll(string(file.Data), "- ", "")), nil
	}
	for _, service := range document.Services {
		env = append(env, schema.Where(settings(service.Environment), func(pair string) bool { return !strings.Contains(pair, "=${") })...)
		for _, name := range settings(service.EnvFile) {
			if name = strings.TrimPrefix(name, "path="); !path.IsAbs(name) {
				name = path.Join(path.Dir(file.Path), name)
			}
			named = append(named, name)
		}
	}
	slices.Sort(named)
	return env, named
}

// settings flattens what Compose takes as a text, a list or a mapping. A mapping gives key=value.
func settings(value any) (all []string) {
	switch value := value.(type) {
	case []any:
		return slices.Concat(schema.Each(value, settings)...)
	case map[string]any:
		for key, item := range value {
			all = append(all, key+"="+strings.Join(settings(item), " "))
		}
	case string:
		return []string{value}
	case nil:
	default:
		text, _ := yaml.Marshal(value) // it came from YAML
		return []string{strings.TrimSpace(string(text))}
	}
	return all
}

// stackName is what Compose calls the project in a directory, given the files there.
func stackName(dir string, files []machine.File) string {
	var inFile, inEnv string
	for _, file := range schema.Where(files, func(f machine.File) bool { return path.Dir(f.Path) == dir }) {
		for _, pair := range redact.Environment(string(file.Data)) {
			if name, ok := strings.CutPrefix(pair, "COMPOSE_PROJECT_NAME="); ok {
				inEnv = name
			}
		}
		var document struct {
			Name string `yaml:"name"`
		}
		if isComposeName(file.Path) && yaml.Unmarshal(file.Data, &document) == nil && !strings.Contains(document.Name, "$") {
			inFile = cmp.Or(document.Name, inFile)
		}
	}
	return strings.TrimLeft(strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '_' || r == '-' {
			return r
		}
		return -1
	}, strings.ToLower(cmp.Or(inEnv, inFile, path.Base(dir)))), "_-")
}
