package host

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"labhand/backends/hosted"
	"labhand/backends/packages"
	"labhand/backends/systemd"
	"labhand/schema"
)

// UpgradeEffects names the running services that the packages bring, which their scripts usually
// restart, and what goes down with those.
func (b backend) UpgradeEffects(ctx context.Context, system packages.System, changes []packages.Change) (effects []schema.Effect, unseen []string) {
	unseen = []string{"A package's scripts run as root, and may restart services other than its own."}
	var kept, removed []string
	for _, c := range changes {
		if c.To == "" && !slices.ContainsFunc(changes, func(other packages.Change) bool { return other.Name == c.Name && other.To != "" }) {
			removed = append(removed, c.Name)
		} else if c.From != "" {
			kept = append(kept, c.Name)
		}
	}
	stopped, stoppedErr := b.servicesOf(ctx, system, removed)
	restarted, err := b.servicesOf(ctx, system, kept)
	if cmp.Or(stoppedErr, err) != nil {
		return nil, append(unseen, "The packages' own services could not be looked up, so they are not listed, and no rule has judged them.")
	}
	for _, u := range stopped {
		effects = append(effects, schema.Effect{Object: u.Object(), What: "may stop and stay down, since a package is removed", Down: true})
	}
	for _, u := range restarted {
		effects = append(effects, schema.Effect{Object: u.Object(), What: "may be restarted"})
	}
	if !slices.ContainsFunc(effects, func(e schema.Effect) bool { return e.Name == "docker.service" }) {
		return effects, unseen
	}
	engine, err := b.Hosted(ctx)
	if err != nil || b.engine == nil {
		return effects, append(unseen, hosted.Unseen)
	}
	onContainers := engine.Restarted()
	if engine.LiveRestore {
		onContainers = engine.Revived()
	}
	for _, e := range onContainers {
		e.What += ", if Docker is restarted"
		effects = append(effects, e)
	}
	return effects, unseen
}

// servicesOf lists the running services whose files the packages hold, and those that stop with them.
func (b backend) servicesOf(ctx context.Context, system packages.System, names []string) (found []systemd.Unit, _ error) {
	if len(names) == 0 {
		return nil, nil
	}
	files, err := system.Files(ctx, names)
	if err != nil {
		return nil, err
	}
	brought := map[string]bool{}
	for _, file := range files {
		if dir := path.Dir(file); strings.HasSuffix(dir, "/systemd/system") {
			brought[path.Base(file)] = true
		} else if strings.HasSuffix(dir, "/init.d") {
			brought[path.Base(file)+".service"] = true
		}
	}
	loaded, err := b.units.Loaded(ctx)
	var queue []string
	for _, u := range loaded {
		if template, _, isInstance := strings.Cut(u.Name, "@"); brought[u.Name] || isInstance && brought[template+"@.service"] {
			queue = append(queue, u.Name)
		}
	}
	for i := 0; i < len(queue) && err == nil; i++ {
		var u systemd.Unit
		if u, err = b.units.Unit(ctx, queue[i]); u.Running() && systemd.TypeOf(queue[i]) == "service" && !comesAndGoes(u) {
			found = append(found, u)
			queue = append(queue, schema.Where(u.StopsWith, func(name string) bool { return !slices.Contains(queue, name) })...)
		}
	}
	schema.Sort(found, func(a, b systemd.Unit) int { return strings.Compare(a.Name, b.Name) })
	return found, err
}

// comesAndGoes reports whether systemd runs the unit on demand, so that naming it would void approvals at random.
func comesAndGoes(u systemd.Unit) bool {
	return u.FileState == "static" && (u.Type == "dbus" || u.Type == "oneshot" || strings.HasPrefix(u.Name, "systemd-") || strings.HasPrefix(u.Name, "user@"))
}
