package systemd

import (
	"context"
	"path"
	"slices"
	"strings"

	"labhand/backends/hosted"
	"labhand/backends/systemd"
	"labhand/schema"
)

// touch is what a job does to one unit.
type touch struct {
	systemd.Unit
	verb systemd.Verb
}

// words splits the commands that the job runs, also inside a line for sh -c. The ones that started a
// unit tell what its stop will end.
func (t touch) words() []string {
	commands := slices.Concat(t.Commands, t.Hooks)
	if t.verb == systemd.Start {
		commands = t.Commands
	}
	return strings.FieldsFunc(strings.Join(slices.Concat(commands...), " "), func(r rune) bool { return strings.ContainsRune(" \t\n;&|()=\"'", r) })
}

func (t touch) runs(programs ...string) bool {
	return slices.ContainsFunc(t.words(), func(word string) bool { return slices.Contains(programs, path.Base(word)) })
}

func (t touch) ends() bool {
	return t.Running() && (t.verb == systemd.Stop || t.verb == systemd.Restart)
}

func (t touch) isEngine() bool {
	return t.runs("dockerd", "dockerd-wrapper") || t.Name == "docker.service" || t.Name == "snap.docker.dockerd.service"
}

// drivesEngine reports whether the unit's own commands start or stop containers.
func (t touch) drivesEngine() bool {
	verbs := []string{"stop", "down", "kill", "rm", "restart", "pause", "up"}
	if t.ends() {
		verbs = append(verbs, "run", "start")
	}
	return t.runs("docker", "docker-compose", "podman", "podman-compose") && t.runs(verbs...)
}

// mayDriveEngine reports whether the unit runs a program of its own that needs the engine.
func (t touch) mayDriveEngine() bool {
	return len(t.Commands) > 0 && !t.isEngine() && slices.Contains(pulledIn(t.Unit), "docker.service")
}

func (t touch) isScope() bool {
	return systemd.TypeOf(t.Name) == "scope" && (strings.HasPrefix(t.Name, "docker-") || strings.HasPrefix(t.Name, "libpod-"))
}

// manages reports whether the unit names a container, its stack or that stack's files.
func (t touch) manages(c hosted.Container) bool {
	if c.Unit == t.Name || t.isScope() && strings.Contains(t.Name, c.ID) {
		return true
	}
	if !t.drivesEngine() && !t.mayDriveEngine() {
		return false
	}
	usesDir := t.runs("compose", "docker-compose", "podman-compose") || !t.drivesEngine()
	return usesDir && c.Dir != "" && path.Clean(t.WorkingDirectory) == c.Dir || slices.ContainsFunc(t.words(), func(word string) bool {
		place := path.Clean(word)
		if !path.IsAbs(word) {
			place = path.Join(t.WorkingDirectory, word)
		}
		return slices.Contains(c.Names(), word) || c.Dir != "" && (place == c.Dir && path.IsAbs(word) || slices.Contains(c.Files, place))
	})
}

func (t touch) effectOn(c hosted.Container) schema.Effect {
	switch {
	case t.verb == systemd.Stop:
		return c.Stopped(t.Name + " runs it")
	case t.verb == systemd.Restart && t.Running():
		return schema.Effect{Object: c.Object, What: "is restarted by " + t.Name}
	case t.verb == systemd.Reload || t.runs("up", "start", "restart", "run", "unpause") || !t.drivesEngine():
		return schema.Effect{Object: c.Object, What: "may be restarted by " + t.Name}
	default:
		return c.Stopped(t.Name + " stops it")
	}
}

// containerEffects tells which containers a job reaches: all of them through their engine, or those
// that a unit runs. The engine is asked only if it matters, since asking may start it.
func containerEffects(ctx context.Context, r reader, touches []touch) (effects []schema.Effect, unseen []string) {
	touches = schema.Where(touches, func(t touch) bool {
		if t.ends() && strings.HasPrefix(t.Name, "user@") {
			unseen = append(unseen, "The units and containers of the account that "+t.Name+" serves stop too, and are not listed.")
		}
		idle := t.verb == systemd.Stop && !t.Running() || t.verb == systemd.Start && t.Running()
		return !idle && (t.ends() && (t.isEngine() || t.isScope()) || t.drivesEngine() || t.mayDriveEngine())
	})
	if len(touches) == 0 {
		return nil, unseen
	}
	if daemon, err := r.Unit(ctx, "docker.service"); err == nil && daemon.Exists() && !daemon.Running() {
		return nil, unseen
	}
	engine, err := r.Hosted(ctx)
	if err != nil {
		return nil, append(unseen, hosted.Unseen)
	}
	for _, t := range touches {
		own, unknown := t.effects(engine)
		if effects = append(effects, own...); unknown {
			unseen = append(unseen, t.Name+" uses the container engine, and labhand can't tell on which containers.")
		}
	}
	return engine.WithSharers(onePerObject(effects)), unseen
}

func (t touch) effects(engine hosted.Engine) (effects []schema.Effect, unknown bool) {
	switch {
	case !t.isEngine():
		effects = schema.Each(schema.Where(engine.Containers, t.manages), t.effectOn)
		return effects, len(effects) == 0 && (t.ends() || !t.runs("up", "run"))
	case engine.LiveRestore:
		return nil, false
	case t.verb == systemd.Restart:
		return engine.Restarted(), false
	default:
		return schema.Each(engine.Containers, func(c hosted.Container) schema.Effect { return c.Stopped("") }), false
	}
}

// onePerObject keeps one effect for each object. If a unit brings it back, that counts; otherwise the first.
func onePerObject(effects []schema.Effect) (kept []schema.Effect) {
	for _, e := range effects {
		if i := slices.IndexFunc(kept, func(k schema.Effect) bool { return k.Name == e.Name }); i < 0 {
			kept = append(kept, e)
		} else if !e.Down {
			kept[i] = e
		}
	}
	return kept
}
