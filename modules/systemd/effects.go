package systemd

import (
	"context"
	"slices"

	"labhand/backends/systemd"
	"labhand/schema"
)

// addEffects says in a plan what else a job starts, takes down, cuts off or hides.
func addEffects(ctx context.Context, r reader, plan *schema.Plan[job], touches []touch, x reach) {
	for _, t := range touches {
		// What is sure to happen comes first, and stands.
		down := t.verb == systemd.Stop
		if t.what != "" && !slices.ContainsFunc(plan.Effects, func(e schema.Effect) bool { return e.Name == t.Name && (e.Down || !down) }) {
			plan.Effects = append(plan.Effects, schema.Effect{Object: t.Object(), What: t.what + t.when, Down: down})
		}
	}
	if len(x.started) > mostInSentence {
		plan.Details = append(plan.Details, schema.Detail{Title: "Also started", Lines: schema.NamesOf(objectsOf(x.started...))})
	}
	effects, unseen := containerEffects(ctx, r, touches)
	plan.Effects, plan.Unseen = append(plan.Effects, effects...), append(plan.Unseen, unseen...)
	for _, t := range touches {
		if t.verb != systemd.Stop && !t.Running() && slices.Contains([]string{"mount", "automount"}, systemd.TypeOf(t.Name)) {
			addHiddenData(ctx, r, plan, t.Where)
		}
	}
}

func addHiddenData(ctx context.Context, r reader, plan *schema.Plan[job], dir string) {
	if holds, err := r.HoldsData(ctx, dir); err != nil {
		plan.Unseen = append(plan.Unseen, "labhand can't look into "+dir+". If it holds data, the mount hides that.")
	} else if holds {
		plan.Effects = append(plan.Effects, schema.Effect{Object: schema.Object{Name: dir}, What: "is not empty, and the mount hides what it holds until it is unmounted"})
	}
}

// checkFresh refuses to run a unit with settings that its files no longer have. A reload can't be
// part of the job, since systemd tells only afterwards what the new files reach.
func checkFresh(ctx context.Context, r reader, plan *schema.Plan[job], touches []touch) error {
	stale := schema.Where(touches, func(t touch) bool {
		return t.NeedDaemonReload && t.when == "" && (t.begins() || t.verb == systemd.Reload)
	})
	if len(stale) == 0 {
		return nil
	}
	names := nameList(schema.Each(stale, func(t touch) systemd.Unit { return t.Unit }))
	if _, sure, err := r.Stale(ctx, nil); err != nil {
		return err
	} else if sure && stale[0].Name == touches[0].Name {
		return schema.Errorf(schema.Conflict, "the files of %s have changed since systemd read them, so it would run with the old settings", names).
			Hint("Call systemd_daemon_reload first")
	}
	plan.Unseen = append(plan.Unseen, "systemd needs a daemon-reload. Until then, no edit to the files of "+names+" takes effect.")
	return nil
}

// stateDrift makes one state of running and restarting, between which a unit in a loop goes back and forth.
func stateDrift(u systemd.Unit) []schema.Drift {
	if !u.Running() {
		return nil
	}
	return []schema.Drift{{Shown: "(now " + u.ActiveState + ")", Bound: "(now active)"}}
}
