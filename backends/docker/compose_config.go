package docker

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"go.yaml.in/yaml/v3"

	"labhand/schema"
)

// ProjectConfig is what a project's files say now.
type ProjectConfig struct {
	Services map[string]ServiceConfig `yaml:"services"`
	// Digest changes with anything in the files or their variables.
	Digest string `yaml:"-"`

	Project Project `yaml:"-"`
	// Sources are the files that it was read from.
	Sources []Source `yaml:"-"`
	// Resolved is the whole config as Compose prints it, secrets included.
	Resolved *yaml.Node `yaml:"-"`

	files *projectFiles
	unset []string
}

// ServiceConfig says where a service's image comes from, and what it needs.
type ServiceConfig struct {
	Image      string              `yaml:"image"`
	Build      yaml.Node           `yaml:"build"`
	PullPolicy string              `yaml:"pull_policy"`
	DependsOn  map[string]struct{} `yaml:"depends_on"`
}

// Pulls reports whether compose pull would renew the service's image.
func (s ServiceConfig) Pulls() bool {
	named, err := reference.ParseDockerRef(s.Image)
	switch {
	case err != nil || !s.Build.IsZero():
		return false
	case s.PullPolicy == "missing" || s.PullPolicy == "if_not_present":
		return strings.HasSuffix(named.String(), ":latest")
	default:
		return s.PullPolicy != "never"
	}
}

// pullsUnasked reports whether compose up would renew an image that is there.
func (s ServiceConfig) pullsUnasked() bool {
	return !slices.Contains([]string{"", "missing", "if_not_present", "never", "build"}, s.PullPolicy)
}

func (s ServiceConfig) needsOtherThan(services []string) bool {
	for needed := range s.DependsOn {
		if !slices.Contains(services, needed) {
			return true
		}
	}
	return false
}

// ComposeConfig is ComposeLoad, and fails if any service uses a variable that is not set.
func (e *Engine) ComposeConfig(ctx context.Context, project Project) (ProjectConfig, error) {
	config, err := e.ComposeLoad(ctx, project)
	if err != nil {
		return config, err
	}
	return config, config.CheckVariables(func(string) bool { return true })
}

// ComposeLoad has Compose read a project's files. It changes nothing. Beside an error it returns
// the Sources that were read.
//
// Starting Compose is nearly all that a plan costs, so its answer is kept while the files stay the same.
func (e *Engine) ComposeLoad(ctx context.Context, project Project) (ProjectConfig, error) {
	files, err := e.readProject(ctx, project)
	config := ProjectConfig{Project: project, Sources: files.sources, files: files}
	if err != nil {
		return config, err
	}
	program, err := e.findCompose(ctx)
	if err != nil {
		return config, err
	}
	type kept struct {
		inputs string
		config ProjectConfig
	}
	inputs := program.version + " " + files.digest()
	if last, ok := e.configs.Load(project.Name); ok && last.(kept).inputs == inputs {
		return last.(kept).config, nil
	}
	var stdout, stderr bytes.Buffer
	if err := e.compose(ctx, files, &stdout, &stderr, "config"); err != nil {
		return config, err
	}
	var document yaml.Node
	if yaml.Unmarshal(stdout.Bytes(), &document) != nil || len(document.Content) == 0 || document.Decode(&config) != nil { // the error would quote secrets
		return config, schema.Errorf(schema.Failed, "Compose printed no valid config for %s", project.Name)
	}
	config.Resolved, config.Digest, config.unset = document.Content[0], schema.Digest(stdout.Bytes()), unsetIn(stderr.String())
	if after, err := e.readProject(ctx, project); err != nil {
		return config, err
	} else if after.digest() != files.digest() {
		return config, schema.Errorf(schema.Conflict, "the files of %s changed while they were read", project.Name).Hint("Try again")
	}
	if !files.incomplete {
		e.configs.Store(project.Name, kept{inputs, config})
	}
	return config, nil
}

// ComposeHashes asks Compose for the hash of each service's config. It is not the one that a
// container gets where the service has an env_file, or names another service's container.
func (e *Engine) ComposeHashes(ctx context.Context, config ProjectConfig) (map[string]string, error) {
	var stdout bytes.Buffer
	err := e.compose(ctx, config.files, &stdout, nil, "config", "--hash=*")
	hashes := map[string]string{}
	for line := range strings.Lines(stdout.String()) {
		service, hash, _ := strings.Cut(strings.TrimSpace(line), " ")
		hashes[service] = hash
	}
	return hashes, err
}
