package systemd

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
	"labhand/schema/redact"
)

// Files reads a unit's file and its drop-ins, in the order in which they apply.
func (c *Client) Files(ctx context.Context, u Unit) ([]machine.File, error) {
	paths := slices.DeleteFunc(append([]string{u.FragmentPath}, u.DropInPaths...), func(path string) bool { return path == "" })
	if len(paths) == 0 {
		return nil, nil
	}
	found, err := c.machine.ReadFiles(ctx, paths...)
	files := make([]machine.File, len(paths))
	for i, path := range paths {
		files[i] = machine.File{Path: path, Err: schema.Errorf(schema.NotFound, "it has been removed since systemd loaded it")}
		if j := slices.IndexFunc(found, func(f machine.File) bool { return f.Path == path }); j >= 0 {
			files[i] = found[j]
		}
	}
	return files, err
}

// Origin is the file that a generator made the unit from, such as /etc/fstab, if it did.
func (u Unit) Origin() string {
	if u.FileState != "generated" || strings.HasPrefix(u.SourcePath, "/proc/") {
		return ""
	}
	return u.SourcePath
}

// envFileLimit is how long an environment file may take. One on a mount that hangs never comes.
const envFileLimit = 2 * time.Second

// Env is what a unit is given, by its settings and by those of its environment files that can be read.
type Env struct {
	// Pairs are NAME=value.
	Pairs []string
	// Hung is set if an environment file gave no answer, so that Pairs may lack its secrets.
	Hung error
	// Files are its environment files. Missing names those that it can't start without, and that are not there.
	Files   []machine.File
	Missing []string
}

// Environment lists the pairs of all these units' environments.
func (c *Client) Environment(ctx context.Context, units ...string) (pairs []string, err error) {
	envs, err := c.Environments(ctx, units...)
	for _, unit := range units {
		pairs, err = append(pairs, envs[unit].Pairs...), cmp.Or(err, envs[unit].Hung)
	}
	return pairs, err
}

// Environments gives the environment of each of these units that is a service.
func (c *Client) Environments(ctx context.Context, units ...string) (map[string]Env, error) {
	services := schema.Where(units, func(name string) bool {
		full, err := FullName(name)
		return err == nil && full == name && TypeOf(name) == "service"
	})
	each, errs := schema.Map(ctx, Parallel, services, c.environment)
	envs := map[string]Env{}
	for i, name := range services {
		envs[name] = each[i]
	}
	return envs, cmp.Or(errs...)
}

func (c *Client) environment(ctx context.Context, service string) (env Env, err error) {
	if env.Pairs, err = serviceProperty[[]string](ctx, c, service, "Environment"); err != nil {
		return env, err
	}
	named, err := serviceProperty[[][]any](ctx, c, service, "EnvironmentFiles")
	if err != nil || len(named) == 0 {
		return env, err
	}
	paths, limit := schema.Each(named, func(file []any) string { return at[string](file, 0) }), envFileLimit
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	files, err := c.machine.ReadFiles(machine.WithReadLimit(ctx, limit), paths...)
	if errors.Is(err, machine.ErrHung) {
		env.Hung, err = schema.Errorf(schema.Timeout, "the environment file %s gives no answer, as on a mount that hangs", strings.Join(paths, " or ")), nil
	}
	for _, file := range files {
		env.Pairs = append(env.Pairs, redact.Environment(string(file.Data))...)
	}
	env.Files = files
	for _, row := range named {
		path, optional := at[string](row, 0), at[bool](row, 1)
		if err == nil && env.Hung == nil && !slices.ContainsFunc(files, func(f machine.File) bool { return schema.Glob(path, f.Path) }) {
			env.Files = append(env.Files, machine.File{Path: path, Err: fs.ErrNotExist})
			if !optional {
				env.Missing = append(env.Missing, path)
			}
		}
	}
	return env, err
}

// Parallel is how many calls one task has on the bus at once. It hides the round trips of SSH,
// and keeps several tasks within the 128 open calls that D-Bus allows a connection.
const Parallel = 8

// HoldsData reports whether a directory has anything in it.
func (c *Client) HoldsData(ctx context.Context, dir string) (bool, error) {
	out, err := machine.Output(ctx, c.machine, "ls", "-A", "--", dir+"/")
	if exit, ok := errors.AsType[*machine.ExitError](err); ok && strings.Contains(exit.Stderr, "No such file") {
		return false, nil
	}
	return len(out) > 0, err
}
