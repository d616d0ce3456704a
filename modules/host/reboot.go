package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"labhand/backends/hosted"
	"labhand/backends/linux"
	"labhand/backends/systemd"
	"labhand/schema"
)

type rebooting struct {
	Changed  bool   `json:"changed"`
	Hostname string `json:"hostname"`
	State    string `json:"state"`
}

func objectOf(ctx context.Context, id linux.Identity) schema.Object {
	return schema.Object{Name: id.Hostname, ID: id.BootID, Aliases: []string{schema.TargetOf(ctx)}}
}

func inventory(ctx context.Context, r reader) ([]schema.Object, error) {
	id, err := r.Identity(ctx)
	return []schema.Object{objectOf(ctx, id)}, err
}

// planReboot binds the approval to this boot, so that it can't reboot a host that has just come back.
func planReboot(ctx context.Context, r reader, _ struct{}) (schema.Plan[string], error) {
	id, err := r.Identity(ctx)
	if err != nil {
		return schema.Plan[string]{}, err
	}
	plan := schema.Plan[string]{
		Summary: "Reboot the host " + id.Hostname + ", which stops everything that runs on it",
		Objects: []schema.Object{objectOf(ctx, id)},
		Stops:   true, Data: id.Hostname,
	}
	if blockers := r.Blockers(ctx); blockers != "" {
		plan.Summary += ". The host may refuse, since a shutdown is blocked by " + blockers
	}
	services, err := r.Services(ctx)
	if err != nil && !schema.IsAbsent(err) {
		plan.Unseen = append(plan.Unseen, "systemd could not be asked, so the services that stop are not listed, and no rule has judged them.")
	}
	plan.Effects = services
	if slices.ContainsFunc(services, func(e schema.Effect) bool { return e.Name == "pve-guests.service" || e.Name == "libvirtd.service" }) {
		plan.Unseen = append(plan.Unseen, "The host's virtual machines stop too, and are not listed.")
	}
	engine, err := r.Hosted(ctx)
	if err != nil {
		plan.Unseen = append(plan.Unseen, hosted.Unseen)
	}
	plan.Effects = append(plan.Effects, engine.Restarted()...)
	return plan, nil
}

func reboot(ctx context.Context, b backend, hostname string) (rebooting, error) {
	err := b.Reboot(ctx)
	if schema.Is(err, schema.Denied) || schema.Is(err, schema.Failed) {
		if blockers := b.Blockers(ctx); blockers != "" {
			err = schema.Errorf(schema.Conflict, "the host refuses, since a shutdown is blocked by %s", blockers).Hint("Wait for that to end")
		}
	}
	return rebooting{true, hostname, "rebooting"}, err
}

// Blockers names the programs that hold a lock against a shutdown.
func (b backend) Blockers(ctx context.Context) string {
	locks, _ := b.units.ShutdownInhibitors(ctx) // without logind there are none
	names := schema.Each(locks, func(lock systemd.Inhibitor) string {
		return fmt.Sprintf("%q (%q)", schema.Cut(schema.Text(ctx, lock.Who), 60), schema.Cut(schema.Text(ctx, lock.Why), 100))
	})
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}

// Hosted lists the containers that run.
func (b backend) Hosted(ctx context.Context) (hosted.Engine, error) { return b.units.Hosted(ctx) }

// Services gives what a reboot does to each service that runs. It leaves out those that systemd
// starts on demand, which come and go.
func (b backend) Services(ctx context.Context) ([]schema.Effect, error) {
	loaded, err := b.units.Loaded(ctx)
	if err != nil {
		return nil, err
	}
	running := schema.Where(loaded, func(u systemd.Listed) bool {
		return systemd.TypeOf(u.Name) == "service" && u.ActiveState != "inactive" && u.ActiveState != "failed"
	})
	units, errs := schema.Map(ctx, systemd.Parallel, running, func(ctx context.Context, u systemd.Listed) (systemd.Unit, error) { return b.units.Unit(ctx, u.Name) })
	var effects []schema.Effect
	for i, u := range units {
		switch {
		case errs[i] != nil:
			return nil, errs[i]
		case u.FileState == "enabled" || u.FileState == "generated":
			effects = append(effects, schema.Effect{Object: u.Object(), What: "stops, and starts at boot"})
		case len(u.TriggeredBy)+len(u.NeededBy) == 0 && slices.Contains([]string{"disabled", "transient", "linked"}, u.FileState):
			effects = append(effects, schema.Effect{Object: u.Object(), What: "stops and stays down, since it is not enabled", Down: true})
		case u.Type != "dbus" && u.Type != "oneshot" && !strings.HasPrefix(u.Name, "systemd-") && !strings.Contains(u.Name, "@"):
			effects = append(effects, schema.Effect{Object: u.Object(), What: "stops, and starts only if another unit needs it", Down: len(u.TriggeredBy)+len(u.NeededBy) == 0})
		}
	}
	schema.Sort(effects, func(a, b schema.Effect) int { return strings.Compare(a.Name, b.Name) })
	return effects, nil
}
