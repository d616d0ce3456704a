package systemd

import (
	"context"
	"slices"
	"strings"

	"labhand/backends/systemd"
	"labhand/schema"
)

func planEnable(ctx context.Context, r reader, in unitInput) (schema.Plan[systemd.Unit], error) {
	u, also, err := installable(ctx, r, in.Unit)
	if err != nil {
		return schema.Plan[systemd.Unit]{}, err
	}
	units := append([]systemd.Unit{u}, also...)
	return schema.Plan[systemd.Unit]{Summary: describeInstall("Enable", u, also), Objects: objectsOf(units...), Data: u}, spareHost(ctx, r, u, units, nil)
}

func planDisable(ctx context.Context, r reader, in unitInput) (schema.Plan[systemd.Unit], error) {
	u, also, err := installable(ctx, r, in.Unit)
	objects := objectsOf(append([]systemd.Unit{u}, also...)...)
	return schema.Plan[systemd.Unit]{Summary: describeInstall("Disable", u, also), Objects: objects, Stops: true, Data: u}, err
}

func describeInstall(verb string, u systemd.Unit, also []systemd.Unit) string {
	sentence := verb + " " + u.Name + " at boot (now " + u.FileState + ")"
	if len(also) > 0 {
		sentence += ", and with it " + nameList(also)
	}
	return sentence + ", then have systemd reread its unit files"
}

// installable resolves a unit that can be enabled, and those that its Also= settings take along.
func installable(ctx context.Context, r reader, name string) (u systemd.Unit, also []systemd.Unit, err error) {
	if u, err = resolve(ctx, r, name); err != nil {
		return u, nil, err
	}
	switch {
	case u.LoadState == "masked":
		return u, nil, masked(u)
	case slices.Contains([]string{"", "static", "generated", "transient"}, u.FileState):
		return u, nil, schema.Errorf(schema.Conflict, "%s has no [Install] section of its own, so it can't be enabled or disabled", u.Name).
			Hint("systemd_unit shows the timer or socket that starts it, if there is one")
	}
	var errs []error
	also, err = walk(ctx, r, []systemd.Unit{u}, func(u systemd.Unit) []string {
		names, err := alsoOf(ctx, r, u)
		errs = append(errs, err)
		return names
	}, systemd.Unit.Exists)
	return u, also, firstError(append(errs, err))
}

// alsoOf reads the files, since systemd does not give [Install] settings over D-Bus.
func alsoOf(ctx context.Context, r reader, u systemd.Unit) ([]string, error) {
	files, err := r.Files(ctx, u)
	if err != nil {
		return nil, err
	}
	stem := strings.TrimSuffix(u.Name, "."+systemd.TypeOf(u.Name))
	prefix, instance, _ := strings.Cut(stem, "@")
	specifiers := strings.NewReplacer("%n", u.Name, "%N", stem, "%p", prefix, "%i", instance)
	var names []string
	for _, file := range files {
		if file.Err != nil {
			return nil, schema.Errorf(schema.Failed, "what else this would change can't be told without %s: %w", file.Path, file.Err)
		}
		for _, line := range settings(string(file.Data)) {
			if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "Also" {
				names = append(names, strings.Fields(specifiers.Replace(value))...)
			}
		}
	}
	// A template has no state to read.
	return slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, "@.") }), nil
}

func enable(ctx context.Context, c *systemd.Client, u systemd.Unit) (reversibleChange, error) {
	changed, err := c.Enable(ctx, u.Name)
	if err != nil {
		return reversibleChange{}, err
	}
	change, err := installed(ctx, c, u, changed)
	return change.undoneBy("systemd_disable", u.FileState == "disabled"), err
}

func disable(ctx context.Context, c *systemd.Client, u systemd.Unit) (reversibleChange, error) {
	changed, err := c.Disable(ctx, u.Name, strings.HasSuffix(u.FileState, "-runtime"))
	if err != nil {
		return reversibleChange{}, err
	}
	change, err := installed(ctx, c, u, changed)
	return change.undoneBy("systemd_enable", u.FileState == "enabled"), err
}

func installed(ctx context.Context, c *systemd.Client, u systemd.Unit, changed bool) (unitChange, error) {
	if changed {
		if err := c.ReloadDaemon(ctx); err != nil {
			return unitChange{}, schema.Errorf(schema.Failed, "the links of %s were changed and hold from the next boot, but systemd could not be reloaded: %s",
				u.Name, schema.AsError(err).Reason())
		}
	}
	u, err := c.Unit(ctx, u.Name)
	return changeOf(u, changed), err
}
