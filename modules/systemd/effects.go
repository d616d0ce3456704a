package systemd

import (
	"cmp"
	"context"
	"slices"

	"labhand/backends/systemd"
	"labhand/schema"
)

// addEffects says in a plan what else a job takes down, cuts off or hides.
func addEffects(ctx context.Context, r reader, plan *schema.Plan[job], u systemd.Unit, x reach) {
	verb := plan.Data.verb
	touches := []touch{{u, verb}}
	what := map[systemd.Verb]string{systemd.Stop: "stops with it", systemd.Restart: "is restarted with it", systemd.Reload: "is reloaded with it"}[verb]
	for _, other := range x.along {
		touches = append(touches, touch{other, verb})
		plan.Effects = append(plan.Effects, schema.Effect{Object: other.Object(), What: what, Down: verb == systemd.Stop})
	}
	for _, other := range x.stopped {
		touches = append(touches, touch{other, systemd.Stop})
		plan.Effects = append(plan.Effects, schema.Effect{Object: other.Object(), What: "stops and stays down, because of a conflict", Down: true})
	}
	for _, other := range x.started {
		touches = append(touches, touch{other, systemd.Start})
	}
	if len(x.started) > mostInSentence {
		plan.Details = append(plan.Details, schema.Detail{Title: "Also started", Lines: schema.NamesOf(objectsOf(x.started...))})
	}
	effects, unseen := containerEffects(ctx, r, touches)
	plan.Effects, plan.Unseen = append(onePerObject(plan.Effects), effects...), unseen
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

// sourcesOf binds a plan to the unit's files, as far as they can be read.
func sourcesOf(ctx context.Context, r reader, u systemd.Unit) (sources []schema.Object) {
	// A generated file is made anew at each daemon-reload, from the one that is edited.
	u.FragmentPath = cmp.Or(u.Origin(), u.FragmentPath)
	files, _ := r.Files(ctx, u) // the job needs none of them
	for _, file := range files {
		if file.Err == nil {
			sources = append(sources, schema.Object{Name: file.Path, ID: schema.Digest(file.Data)})
		}
	}
	return sources
}

// stateDrift makes one state of running and restarting, between which a unit in a loop goes back and forth.
func stateDrift(u systemd.Unit) []schema.Drift {
	if !u.Running() {
		return nil
	}
	return []schema.Drift{{Shown: "(now " + u.ActiveState + ")", Bound: "(now active)"}}
}
