package systemd

import (
	"context"
	"slices"

	"labhand/backends/systemd"
	"labhand/schema"
)

// wantedAtBoot has the services and timers that the targets of a normal boot want. Asking these few
// is far quicker than asking for each unit's file.
func wantedAtBoot(ctx context.Context, r reader) (map[string]bool, error) {
	each, errs := schema.Map(ctx, systemd.Parallel, []string{"default.target", "multi-user.target", "timers.target"}, r.Wanted)
	wanted := map[string]bool{}
	for _, name := range slices.Concat(each...) {
		wanted[name] = systemd.TypeOf(name) == "service" || systemd.TypeOf(name) == "timer"
	}
	return wanted, firstError(errs)
}

// dormant finds a timer or a long-running service that is enabled, and not active.
func dormant(ctx context.Context, r reader, u systemd.Unit) (fault, error) {
	if !shouldBeActive(u) {
		return fault{}, nil
	}
	if wanted, err := wantedAtBoot(ctx, r); err != nil || !wanted[u.Name] {
		return fault{}, err
	}
	// Of two that exclude each other, such as two time daemons, only one can run.
	// And one that a socket, a timer or a path starts may rest while that waits.
	others, err := loadAll(ctx, r, slices.Concat(u.Conflicts, u.TriggeredBy))
	if err != nil || slices.ContainsFunc(others, systemd.Unit.Running) {
		return fault{}, err
	}
	facts := "enabled, but not running"
	if systemd.TypeOf(u.Name) == "timer" {
		facts = "enabled, but not active, so it starts nothing"
	}
	return fault{severity: schema.SeverityWarning, facts: facts, quiet: true}, nil
}

func shouldBeActive(u systemd.Unit) bool {
	switch {
	case u.ActiveState != "inactive" || u.FileState != "enabled" || u.HasJob || len(u.FailedConditions) > 0 || u.Untried:
		return false
	case systemd.TypeOf(u.Name) == "timer":
		return u.Remains
	case u.Type == "oneshot" || u.Type == "dbus" || u.Result == "exec-condition":
		return false
	case u.Left.IsZero():
		return u.Started.IsZero()
	default:
		// A service that is told to stop leaves the active state first, and exits afterwards.
		return u.Signal != nil || u.Exited.After(u.Left)
	}
}
