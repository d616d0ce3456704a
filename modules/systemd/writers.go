package systemd

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/systemd"
	"labhand/schema"
)

// writer is the container that an entry came from, or else the unit.
type writer struct{ unit, container, id string }

func writerOf(e systemd.Entry) writer {
	switch {
	case e.Container != "":
		return writer{e.Unit, e.Container, e.ContainerID}
	case e.PID == "1":
		return writer{} // what systemd says of a unit needs none of its secrets
	default:
		return writer{unit: e.Unit}
	}
}

// writers knows the secrets of the units and containers whose lines one call has met, and whose
// lines it must leave out.
type writers struct {
	r        reader
	redactor schema.Redactor
	shown    map[writer]bool
	skipped  []schema.Skipped
}

func newWriters(ctx context.Context, r reader) *writers {
	return &writers{r: r, redactor: schema.RedactorOf(ctx), shown: map[writer]bool{{}: true}}
}

// learn looks up the writers that are new.
func (w *writers) learn(ctx context.Context, entries []systemd.Entry, asked string) error {
	units, containers := map[string]bool{asked: true}, map[writer]bool{}
	for _, e := range entries {
		units[e.Unit] = true
		if _, known := w.shown[writerOf(e)]; !known && e.Container != "" {
			containers[writerOf(e)] = true
		}
	}
	maps.DeleteFunc(units, func(unit string, _ bool) bool { _, known := w.shown[writer{unit: unit}]; return known })
	names := slices.Sorted(maps.Keys(units))
	envs, err := w.r.Environments(ctx, names...)
	if err != nil {
		return err
	}
	for _, unit := range names {
		w.redactor = w.redactor.WithEnv(envs[unit].Pairs)
		w.decide(writer{unit: unit}, unit, envs[unit].Hung)
	}
	w.learnAccounts(ctx, entries)
	each := slices.Collect(maps.Keys(containers))
	schema.Sort(each, func(a, b writer) int { return strings.Compare(a.container, b.container) })
	found, errs := schema.Map(ctx, systemd.Parallel, each, w.containerEnv)
	for i, c := range each {
		w.redactor = w.redactor.WithEnv(found[i])
		w.decide(c, "the container "+schema.Text(ctx, c.container), errs[i])
	}
	return nil
}

// learnAccounts adds the secrets of accounts' own units, whose lines the system files under user@UID.service.
func (w *writers) learnAccounts(ctx context.Context, entries []systemd.Entry) {
	units := map[string][]string{}
	for _, e := range entries {
		uid, isAccount := strings.CutPrefix(strings.TrimSuffix(e.Unit, ".service"), "user@")
		if who := (writer{unit: e.Unit + "/" + e.UserUnit}); isAccount && !w.shown[who] {
			w.shown[who], units[uid] = true, append(units[uid], e.UserUnit)
		}
	}
	for uid, names := range units {
		// A systemd that has ended, or that this account may not ask, is like a file that it may not read.
		if own, _, err := w.r.Account(ctx, uid); err == nil {
			envs, _ := own.Environments(ctx, names...)
			for _, env := range envs {
				w.redactor = w.redactor.WithEnv(env.Pairs)
			}
		}
	}
}

func (w *writers) decide(who writer, name string, withheld error) {
	if w.shown[who] = withheld == nil; withheld != nil {
		if skip := schema.Skip("the lines of "+name, withheld); !slices.Contains(w.skipped, skip) {
			w.skipped = append(w.skipped, skip)
		}
	}
}

// containerEnv fails if the container's lines are to be left out.
func (w *writers) containerEnv(ctx context.Context, who writer) (env []string, _ error) {
	object := schema.Object{Name: who.container, ID: who.id}
	named := func(name string) []string {
		return slices.DeleteFunc([]string{name}, func(n string) bool { return n == "" })
	}
	var err error
	// One that was removed has often been made again, with the same name and secrets.
	for _, id := range []string{who.id, who.container} {
		// Any program can set these fields.
		if id == "" || id[0] == '.' || strings.ContainsAny(id, `/\?#% `) {
			continue
		}
		var c container.InspectResponse
		if c, err = w.r.Container(ctx, id); err == nil {
			env = c.Config.Env
			object.Aliases, object.Groups = named(strings.TrimPrefix(c.Name, "/")), named(c.Config.Labels["com.docker.compose.project"])
			object.Roles = named(c.Config.Labels["com.docker.compose.service"])
		}
		if !schema.Is(err, schema.NotFound) {
			break
		}
	}
	// An engine that this account may not use is like a file that it may not read, and Podman needs
	// no socket. Only a Docker that is down could give the secrets later.
	if err != nil && (schema.Is(err, schema.NotFound) || schema.Is(err, schema.Denied) || !strings.Contains(who.unit, "docker")) {
		err = nil
	} else if err != nil {
		err = schema.Errorf(schema.Unavailable, "its secrets can't be looked up: %s", schema.AsError(err).Message)
	}
	return env, cmp.Or(schema.Permits(ctx, object), err)
}

// cleaner returns the function that redacts entries, which it must get oldest first. It follows each
// process apart, since others' lines come between those of a secret.
func (w *writers) cleaner() func(systemd.Entry) (text string, shown bool) {
	type stream struct{ pid, container, priority string }
	logs := map[stream]func(string) string{}
	return func(e systemd.Entry) (string, bool) {
		if !w.shown[writerOf(e)] {
			return "", false
		}
		key := stream{e.PID, e.ContainerID, e.Priority}
		if logs[key] == nil {
			logs[key] = w.redactor.Log()
		}
		return logs[key](e.Message), true
	}
}
