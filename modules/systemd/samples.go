package systemd

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"labhand/backends/systemd"
	"labhand/schema"
)

// survey gives the units that an operator has set up or enabled. Of those that are meant to stay up it says whether they are.
func survey(ctx context.Context, r reader) (schema.Report, error) {
	local, err := r.LocalSetup(ctx)
	if err != nil {
		return schema.Report{}, err
	}
	loaded, err := r.Loaded(ctx)
	up := map[string]bool{}
	for _, u := range loaded {
		// A job that runs for a while is activating, and a service in a restart loop is one state with running.
		up[u.Name] = u.ActiveState == "active" || u.ActiveState == "reloading" || systemd.Unit{SubState: u.SubState}.AwaitsRestart()
	}
	report := schema.Report{Listed: []string{"unit"}}
	for _, name := range slices.Sorted(maps.Keys(local)) {
		unit := local[name]
		fact := schema.Fact{Kind: "unit", Object: objectNamed(name), Settings: map[string]string{"enabled": strconv.FormatBool(unit.Enabled)}}
		if unit.Masked {
			fact.Settings["masked"] = "true"
		}
		if unit.Enabled {
			fact.Settings["active"] = strconv.FormatBool(up[name])
		}
		if unit.Text != "" {
			fact.Hidden = map[string]string{"its unit file": unit.Text}
		}
		report.Facts = append(report.Facts, fact)
	}
	return report, err
}

// objectNamed is a unit as the rules see it where only its name is known.
func objectNamed(name string) schema.Object {
	return systemd.Unit{Name: name, Names: []string{name}}.Object()
}

func presences(ctx context.Context, r reader, names []string) (found []schema.Presence, _ error) {
	for _, name := range names {
		u, err := load(ctx, r, name)
		if schema.Is(err, schema.Invalid) || err == nil && !u.Exists() {
			continue
		} else if err != nil {
			return nil, err
		}
		state, err := downState(ctx, r, u)
		if err != nil {
			return nil, err
		}
		found = append(found, schema.Presence{
			Expected: name, Kind: "unit", Object: u.Object(), Up: state == "", State: state,
			Next: []schema.Call{schema.Next("systemd_unit", "unit", u.Name), schema.Next("systemd_logs", "unit", u.Name)},
		})
	}
	return found, nil
}

// downState is empty for a unit that is up, or that rests while its socket, timer or path waits.
func downState(ctx context.Context, r reader, u systemd.Unit) (string, error) {
	const longestStart = 3 * time.Minute
	switch starting := time.Since(u.Since); {
	case u.SubState == "elapsed":
		return "elapsed, with no next run", nil
	case systemd.TypeOf(u.Name) == "timer" && u.Running():
		jobs, err := loadAll(ctx, r, u.Triggers)
		return when(slices.ContainsFunc(jobs, func(job systemd.Unit) bool { return job.LoadState != "loaded" }), "set to start a unit that is missing, masked or broken"), err
	case u.ActiveState == "inactive":
		if triggers, err := loadAll(ctx, r, u.TriggeredBy); err != nil || slices.ContainsFunc(triggers, func(t systemd.Unit) bool { return t.Running() && t.SubState != "elapsed" }) {
			return "", err
		}
	case u.ActiveState == "activating" && u.Type != "oneshot" && !u.AwaitsRestart() && starting > longestStart:
		return "still starting after " + schema.Duration(starting.Truncate(time.Minute)).String(), nil
	case u.Running() && !u.AwaitsRestart():
		return "", nil
	}
	return u.ActiveState, nil
}
