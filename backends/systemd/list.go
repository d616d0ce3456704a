package systemd

import (
	"cmp"
	"context"
	"path"

	sd "github.com/coreos/go-systemd/v22/dbus"
)

// Listed is a unit as lists have it.
type Listed struct{ Name, Description, LoadState, ActiveState, SubState string }

// Loaded lists the units that systemd holds in memory, less the names that others merely mention.
func (c *Client) Loaded(ctx context.Context) ([]Listed, error) {
	units, err := ask(ctx, c, func(b *bus) ([]sd.UnitStatus, error) { return b.ListUnitsContext(ctx) })
	var listed []Listed
	for _, u := range units {
		if u.LoadState != "not-found" || u.ActiveState != "inactive" {
			listed = append(listed, Listed{u.Name, u.Description, u.LoadState, u.ActiveState, u.SubState})
		}
	}
	return listed, err
}

// Installed gives the state, such as enabled, of each unit file of a type, or of every type.
// Templates are left out. It takes systemd some milliseconds a file.
func (c *Client) Installed(ctx context.Context, unitType string) (map[string]string, error) {
	return c.fileStates(ctx, []string{"*[!@]." + cmp.Or(unitType, "*")})
}

// FileStates is Installed for some loaded units, whose names can hold no wildcard.
func (c *Client) FileStates(ctx context.Context, units []Listed) (map[string]string, error) {
	if len(units) == 0 {
		return nil, nil
	}
	var names []string
	for _, u := range units {
		names = append(names, u.Name)
	}
	return c.fileStates(ctx, names)
}

func (c *Client) fileStates(ctx context.Context, patterns []string) (map[string]string, error) {
	files, err := ask(ctx, c, func(b *bus) ([]sd.UnitFile, error) { return b.ListUnitFilesByPatternsContext(ctx, nil, patterns) })
	states := make(map[string]string, len(files))
	for _, file := range files {
		states[path.Base(file.Path)] = file.Type
	}
	return states, err
}

// Restarts counts how often systemd has restarted a service by itself. It costs far less than Unit.
func (c *Client) Restarts(ctx context.Context, service string) (int, error) {
	n, err := serviceProperty[uint32](ctx, c, service, "NRestarts")
	return int(n), err
}

// FileState is the state of one unit's file. An instance of a template has one, though no list holds it.
func (c *Client) FileState(ctx context.Context, name string) (string, error) {
	return ask(ctx, c, func(b *bus) (string, error) {
		p, err := b.GetUnitPropertyContext(ctx, name, "UnitFileState")
		if err != nil {
			return "", err
		}
		state, _ := p.Value.Value().(string)
		return state, nil
	})
}

func serviceProperty[T any](ctx context.Context, c *Client, service, key string) (T, error) {
	return ask(ctx, c, func(b *bus) (value T, err error) {
		p, err := b.GetUnitTypePropertyContext(ctx, service, "Service", key)
		if err == nil {
			value, _ = p.Value.Value().(T)
		}
		return value, err
	})
}

// Wanted lists the units that a target wants.
func (c *Client) Wanted(ctx context.Context, target string) ([]string, error) {
	return ask(ctx, c, func(b *bus) ([]string, error) {
		p, err := b.GetUnitPropertyContext(ctx, target, "Wants")
		if err != nil {
			return nil, err
		}
		names, _ := p.Value.Value().([]string)
		return names, nil
	})
}
