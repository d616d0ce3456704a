package systemd

import (
	"context"

	"labhand/backends/systemd"
	"labhand/schema"
)

func planReset(ctx context.Context, r reader, in unitInput) (schema.Plan[systemd.Unit], error) {
	u, err := resolve(ctx, r, in.Unit)
	return schema.Plan[systemd.Unit]{
		Summary: "Clear the failed state and the restart count of " + u.Name + " (now " + u.ActiveState + ")", Objects: objectsOf(u),
		Drifts: stateDrift(u), Data: u,
	}, err
}

func resetFailed(ctx context.Context, c *systemd.Client, before systemd.Unit) (unitChange, error) {
	if err := c.ResetFailed(ctx, before.Name); err != nil {
		return unitChange{}, err
	}
	u, err := c.Unit(ctx, before.Name)
	return changeOf(u, before.ActiveState == "failed" || before.Restarts > 0), err
}

type daemonReloaded struct {
	Changed     bool     `json:"changed"`
	BrokenUnits []string `json:"broken_units" help:"Loaded units whose files have an error"`
}

func managerObject() schema.Object { return schema.Object{Name: "systemd"} }

func planDaemonReload(ctx context.Context, r reader, _ struct{}) (schema.Plan[struct{}], error) {
	plan := schema.Plan[struct{}]{Summary: "Have systemd reread all unit files, which restarts nothing", Objects: []schema.Object{managerObject()}}
	loaded, err := r.Loaded(ctx)
	if err != nil {
		return plan, err
	}
	// A later step of lab_plan may wait for these, since it is refused until then.
	stale, sure, err := r.Stale(ctx, schema.Each(loaded, func(u systemd.Listed) string { return u.Name }))
	if err != nil || !sure {
		return plan, err
	}
	units, err := loadAll(ctx, r, stale)
	plan.Makes = objectsOf(units...)
	return plan, err
}

func daemonReload(ctx context.Context, c *systemd.Client, _ struct{}) (daemonReloaded, error) {
	if err := c.ReloadDaemon(ctx); err != nil {
		return daemonReloaded{}, err
	}
	units, err := c.Loaded(ctx)
	result := daemonReloaded{Changed: true}
	for _, u := range units {
		if badlyLoaded(u.LoadState) {
			result.BrokenUnits = append(result.BrokenUnits, u.Name)
		}
	}
	return result, err
}
