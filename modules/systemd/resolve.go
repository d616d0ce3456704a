package systemd

import (
	"context"
	"slices"
	"strings"

	"labhand/backends/systemd"
	"labhand/schema"
)

type unitInput struct {
	Unit string `json:"unit" arg:"required,name" from:"systemd_units.name"`
}

// resolve finds the unit that a name or alias stands for, and shows it to the rules.
func resolve(ctx context.Context, r reader, name string) (systemd.Unit, error) {
	u, err := load(ctx, r, name)
	if err != nil {
		return u, err
	}
	if !u.Exists() {
		return u, missing(ctx, r, u.Name)
	}
	return u, schema.Touch(ctx, u.Object())
}

func load(ctx context.Context, r reader, name string) (systemd.Unit, error) {
	full, err := systemd.FullName(name)
	if err != nil {
		return systemd.Unit{}, err
	}
	return r.Unit(ctx, full)
}

// loadAll reads units by names that systemd gave.
func loadAll(ctx context.Context, r reader, names []string) ([]systemd.Unit, error) {
	units, errs := schema.Map(ctx, systemd.Parallel, names, r.Unit)
	return units, firstError(errs)
}

func firstError(errs []error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

func missing(ctx context.Context, r reader, name string) error {
	units, _, err := allUnits(ctx, r, "")
	if err != nil {
		return err
	}
	var known []string
	for _, u := range units {
		known = append(known, u.Name)
	}
	e := schema.Missing("unit", name, known)
	if len(e.Near) == 0 {
		e.Near = schema.Near(shortName(name), known) // it may be a timer or a mount
	}
	return e.Hint("List them with systemd_units")
}

func shortName(name string) string { return strings.TrimSuffix(name, ".service") }

func objectsOf(units ...systemd.Unit) []schema.Object {
	var objects []schema.Object
	for _, u := range units {
		if !slices.Contains(schema.NamesOf(objects), u.Name) {
			objects = append(objects, u.Object())
		}
	}
	return objects
}

const mostInSentence = 12

// nameList names units in a sentence.
func nameList(units []systemd.Unit) string {
	names := schema.NamesOf(objectsOf(units...))
	if len(names) > mostInSentence {
		return strings.Join(names[:mostInSentence], ", ") + " and " + schema.Count(len(names)-mostInSentence, "other unit")
	}
	return strings.Join(names, ", ")
}

// withSecretsOf returns a context in which schema.Text also removes the secrets in a unit's
// environment, since a program may print its own password with no label.
func withSecretsOf(ctx context.Context, r reader, unit string) (context.Context, systemd.Env, error) {
	envs, err := r.Environments(ctx, unit)
	return schema.WithRedactor(ctx, schema.RedactorOf(ctx).WithEnv(envs[unit].Pairs)), envs[unit], err
}
