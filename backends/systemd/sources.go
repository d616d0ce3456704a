package systemd

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"labhand/backends/docker"
	"labhand/backends/machine"
	"labhand/schema"
)

// findScripts prints each of its arguments that is a script, by its first bytes or its name.
const findScripts = `for p; do
	[ -f "$p" ] && case "$(head -c 2 "$p" 2>/dev/null | tr -d '\0')$p" in '#!'* | *.sh) printf '%s\n' "$p" ;; esac
done; true`

// Scripts reads those of some files that are scripts. It gives up soon, since a unit is often
// stopped because its mount hangs.
func (c *Client) Scripts(ctx context.Context, paths []string) ([]machine.File, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*envFileLimit)
	defer cancel()
	out, err := machine.Output(ctx, c.machine, append([]string{"sh", "-c", findScripts, "sh"}, paths...)...)
	if err != nil || len(out) == 0 {
		return nil, err
	}
	return c.machine.ReadFiles(ctx, strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")...)
}

// Identify gives files as a plan's sources. One that the account may not read is known by its
// inode, size and times, and one that is missing has no ID.
func (c *Client) Identify(ctx context.Context, files []machine.File) []schema.Object {
	return schema.Each(files, func(file machine.File) schema.Object {
		source := schema.Object{Name: file.Path}
		if file.Err == nil {
			source.ID = schema.Digest(file.Data)
		} else if errors.Is(file.Err, fs.ErrPermission) {
			out, _ := machine.Output(ctx, c.machine, "stat", "-L", "-c", "%i %s %y %z", "--", file.Path) // its directory may be closed too
			source.ID = schema.Digest(out)
		}
		return source
	})
}

// StackSources reads the files of a Compose project. It does not ask the engine, which may start it.
func (c *Client) StackSources(ctx context.Context, project docker.Project) ([]docker.Source, error) {
	if c.engine == nil {
		return nil, schema.Errorf(schema.NotFound, "no container engine is known")
	}
	return c.engine.ProjectSources(machine.WithReadLimit(ctx, envFileLimit), project)
}

// Stale reports which of some units have files that changed since systemd read them. sure is false
// while systemd says so of every unit, as it does after one was enabled without a reload.
func (c *Client) Stale(ctx context.Context, units []string) (stale []string, sure bool, err error) {
	const fileless = "init.scope"
	each, errs := schema.Map(ctx, Parallel, append([]string{fileless}, units...), func(ctx context.Context, unit string) (bool, error) {
		return ask(ctx, c, func(b *bus) (bool, error) {
			property, err := b.GetUnitPropertyContext(ctx, unit, "NeedDaemonReload")
			if err != nil {
				return false, err
			}
			return property.Value.Value() == true, nil
		})
	})
	for i, unit := range units {
		if each[i+1] {
			stale = append(stale, unit)
		}
	}
	return stale, !each[0], errors.Join(errs...)
}
