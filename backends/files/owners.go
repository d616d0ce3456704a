package files

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"labhand/backends/docker"
	"labhand/backends/machine"
	"labhand/backends/yamlnode"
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
	stacks  []string
	mu      sync.Mutex
	read    map[string][]machine.File
}

func (c *Client) newOwners() *owners {
	return &owners{machine: c.host.Machine, stacks: c.host.Config.Stacks, read: map[string][]machine.File{}}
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
	for _, dir := range o.stacks {
		patterns = append(patterns, dir+"/*/*compose*.y*ml", dir+"/*/.env")
	}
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
	var envFiles, secretFiles, definitions []string
	stacks := stacksOf(paths, files)
	for _, file := range files {
		var env, named []string
		switch text, ofStack := withLineFeeds(string(file.Data)), stacks[path.Dir(file.Path)]; {
		case path.Base(file.Path) == ".env" && ofStack:
			env = redact.Environment(text)
		case isComposeName(file.Path) && ofStack:
			env, named = composeEnvironment(file)
			declared, _ := docker.DeclaredSecrets(file.Data, path.Dir(file.Path))
			definitions, secretFiles = append(definitions, text), append(secretFiles, declared...)
		case concerns(unitOf(file.Path), files, paths):
			env, named = unitEnvironment(text)
			definitions = append(definitions, text)
		}
		found.env, envFiles = append(found.env, env...), append(envFiles, named...)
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
	files, err = o.files(ctx, schema.Where(slices.Concat(envFiles, secretFiles), func(file string) bool { return path.IsAbs(file) && !withinAny(file, "/dev", "/proc", "/sys") }))
	for _, file := range files {
		if found.env = append(found.env, redact.Environment(string(file.Data))...); slices.Contains(secretFiles, file.Path) {
			found.env = append(found.env, redact.SecretFile(string(file.Data))...)
		}
	}
	found.env = resolved(schema.RedactorOf(ctx), found.env, definitions)
	return found, err
}

// stacksOf gives the directories of the stacks that a file lies under, or that mount it or name it as an env_file.
func stacksOf(paths []string, files []machine.File) map[string]bool {
	dirs := map[string]bool{}
	for _, file := range files {
		dir := path.Dir(file.Path)
		places := []string{dir}
		if isComposeName(file.Path) && !slices.ContainsFunc(paths, func(p string) bool { return within(p, dir) }) {
			var env []string
			if i := slices.IndexFunc(files, func(f machine.File) bool { return f.Path == dir+"/.env" }); i >= 0 {
				env = redact.Environment(string(files[i].Data))
			}
			places = placesIn(expander(env)(string(file.Data)), dir)
		}
		dirs[dir] = dirs[dir] || slices.ContainsFunc(paths, func(p string) bool { return withinAny(p, places...) })
	}
	return dirs
}

var hostPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\s"'\[,]((?:\.\.)?/[^\s"':,\]}]+)`) })

// placesIn lists the paths that a Compose file's values begin with. One that is not the host's only hides more.
func placesIn(text, dir string) []string {
	return schema.Each(hostPath().FindAllStringSubmatch(text, -1), func(m []string) string { return absolute(dir, m[1]) })
}

func absolute(dir, file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(dir, file)
}

func isComposeName(file string) bool {
	return matchesAny(path.Base(file), "compose.y*ml compose[.\\-]*.y*ml docker-compose*.y*ml")
}

// composeEnvironment lists a Compose file's variables, and the environment files that it names.
func composeEnvironment(file machine.File) (env, named []string) {
	env = pairsOf(string(file.Data), composeVariables(string(file.Data)))
	for _, service := range yamlnode.Pairs(yamlnode.Get(yamlnode.Parse(file.Data), "services")) {
		environment := yamlnode.Get(service, "environment")
		env = append(env, schema.Each(yamlnode.Items(environment), func(item *yaml.Node) string { return yamlnode.Text(item) })...)
		for name, value := range yamlnode.Pairs(environment) {
			env = append(env, name+"="+yamlnode.Text(value))
		}
		for _, item := range yamlnode.Items(yamlnode.Get(service, "env_file")) {
			named = append(named, absolute(path.Dir(file.Path), cmp.Or(yamlnode.Text(item), yamlnode.Text(item, "path"))))
		}
	}
	return env, named
}

func pairsOf(text string, variables []redact.Assignment) []string {
	return schema.Each(variables, func(v redact.Assignment) string { return v.Name + "=" + text[v.Value.Start:v.Value.End] })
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
