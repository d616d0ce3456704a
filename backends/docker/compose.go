package docker

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
)

// ErrNoMachine is wrapped by the error for Compose and its files on an engine that is reached over TCP.
var ErrNoMachine = errors.New("this engine is reached over TCP or ssh://, without its machine, so it has no Compose")

// Project is how a Compose project was brought up. Its paths are absolute, on the engine's host.
type Project struct {
	Name, Dir       string
	Files, EnvFiles []string
}

func (e *Engine) onMachine(ctx context.Context) error {
	if _, err := e.connect(ctx); err != nil {
		return err
	}
	if e.found.Load().network != "unix" {
		return schema.Errorf(schema.Conflict, "%w", ErrNoMachine).Hint("Give the host ssh, and no tcp:// address or remote Docker context")
	}
	return nil
}

// composeProgram is how the host's Compose is started.
type composeProgram struct {
	argv    []string
	version string
	found   time.Time
	missing error
}

// How long an upgrade of Compose may go unnoticed, and its installation.
const (
	programAge = time.Minute
	absenceAge = 3 * time.Second
)

// ComposeVersion returns the version of the host's Compose.
func (e *Engine) ComposeVersion(ctx context.Context) (string, error) {
	program, err := e.findCompose(ctx)
	return program.version, err
}

// ComposeProgram returns the command that starts the host's Compose.
func (e *Engine) ComposeProgram(ctx context.Context) ([]string, error) {
	program, err := e.findCompose(ctx)
	return slices.Clone(program.argv), err
}

func (e *Engine) findCompose(ctx context.Context) (composeProgram, error) {
	if err := e.onMachine(ctx); err != nil {
		return composeProgram{}, err
	}
	// Calls that come at once share one search.
	select {
	case e.searching <- struct{}{}:
		defer func() { <-e.searching }()
	case <-ctx.Done():
		return composeProgram{}, ctx.Err()
	}
	if age := time.Since(e.program.found); age < absenceAge || age < programAge && e.program.missing == nil {
		return e.program, e.program.missing
	}
	found, errs := schema.Map(ctx, 2, [][]string{{"docker", "compose"}, {"docker-compose"}}, func(ctx context.Context, argv []string) (composeProgram, error) {
		out, err := machine.Output(ctx, e.host.Machine, slices.Concat(argv, []string{"version", "--short"})...)
		return composeProgram{argv: argv, version: strings.TrimSpace(string(out)), found: time.Now()}, err
	})
	// Where both are one program, starting it through docker takes twice as long.
	if errs[0] == nil && errs[1] == nil && found[0].version == found[1].version {
		found[0] = found[1]
	}
	for i, err := range errs {
		if err == nil {
			e.program = found[i]
			return e.program, nil
		}
		if !errors.Is(err, machine.ErrNoProgram) && !errors.As(err, new(*machine.ExitError)) {
			return composeProgram{}, err
		}
	}
	missing := schema.Errorf(schema.Conflict, "neither docker compose nor docker-compose is installed").Hint("Install Docker's Compose plugin on the host")
	e.program = composeProgram{found: time.Now(), missing: missing}
	return e.program, missing
}

// ComposePull pulls the images of these services.
func (e *Engine) ComposePull(ctx context.Context, project Project, services []string) error {
	return e.change(ctx, project, []string{"pull", "--quiet"}, services)
}

// ComposeUp recreates those of these services whose image or config has changed, and no others.
func (e *Engine) ComposeUp(ctx context.Context, project Project, services []string) error {
	return e.change(ctx, project, upArguments(), services)
}

func upArguments() []string { return []string{"up", "--detach", "--no-deps", "--no-build"} }

// ComposeUnchanged fails if the files now resolve to another config than the one that a plan showed.
func (e *Engine) ComposeUnchanged(ctx context.Context, shown ProjectConfig) error {
	e.configs.Delete(shown.Project.Name)
	now, err := e.ComposeLoad(ctx, shown.Project)
	if err != nil {
		return schema.Unsent(err)
	}
	if now.Digest != shown.Digest {
		return schema.Errorf(schema.Conflict, "the files of %s have changed since the plan was made", shown.Project.Name).Hint("No container was touched")
	}
	return nil
}

// ComposeApply is ComposeUp for the config that a plan showed: it fails if the files now resolve
// to another, and pulls no image that is there. The services in force are recreated in any case.
func (e *Engine) ComposeApply(ctx context.Context, shown ProjectConfig, services, force []string) error {
	if err := e.ComposeUnchanged(ctx, shown); err != nil {
		return err
	}
	args := upArguments()
	// Compose before 2.8 lacks the flag, so it is given only where it matters.
	if slices.ContainsFunc(services, func(name string) bool { return shown.Services[name].pullsUnasked() }) {
		args = append(args, "--pull=never")
	}
	if len(force) > 0 {
		forced := append(slices.Clone(args), "--force-recreate")
		// Without its dependencies, Compose would forget a service's place in the order.
		if !slices.ContainsFunc(services, func(name string) bool { return shown.Services[name].needsOtherThan(services) }) {
			forced = slices.DeleteFunc(forced, func(arg string) bool { return arg == "--no-deps" })
		}
		if err := e.change(ctx, shown.Project, forced, force); err != nil || len(force) == len(services) {
			return err
		}
	}
	return e.change(ctx, shown.Project, args, services)
}

func (e *Engine) change(ctx context.Context, project Project, args, services []string) error {
	files, err := e.readProject(ctx, project)
	if err != nil {
		return schema.Unsent(err)
	}
	return e.compose(ctx, files, nil, nil, slices.Concat(args, []string{"--"}, services)...)
}

func (e *Engine) compose(ctx context.Context, files *projectFiles, stdout, stderr io.Writer, args ...string) error {
	program, err := e.findCompose(ctx)
	if err != nil {
		return err
	}
	project := files.project
	argv := slices.Concat(program.argv, []string{"--project-name=" + project.Name, "--project-directory=" + project.Dir})
	for _, file := range project.Files {
		argv = append(argv, "--file="+file)
	}
	for _, file := range project.EnvFiles {
		argv = append(argv, "--env-file="+file)
	}
	// DOCKER_HOST outranks the account's own context, which may be another engine.
	env := []string{"DOCKER_HOST=" + e.Address(), "PWD=" + project.Dir, "COMPOSE_PROFILES=" + files.profiles(), "COMPOSE_REMOVE_ORPHANS=0", "NO_COLOR=1"}
	err = e.host.Machine.Run(ctx, machine.Command{Argv: append(argv, args...), Env: env, Stdout: stdout, Stderr: stderr})
	if exit, ok := errors.AsType[*machine.ExitError](err); ok {
		return schema.Errorf(schema.Failed, "compose %s failed: %s", args[0], files.complaint(ctx, exit.Stderr))
	}
	return err
}
