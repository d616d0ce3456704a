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

// changingVerbs are those of docker, Compose and Podman that start, stop or delete something.
const changingVerbs = endingVerbs + " restart up run start unpause remove rmi prune reset"

const endingVerbs = "stop down kill rm pause"

// relevant are the commands that the job runs. For a unit that is up, those that started it tell what its stop will end.
func (t touch) relevant() []systemd.Exec {
	if t.Running() {
		return t.Execs
	}
	return t.execs()
}

// words splits the relevant commands, also inside a line for sh -c.
func (t touch) words() []string {
	all := slices.Concat(schema.Each(t.relevant(), func(e systemd.Exec) []string { return e.Argv })...)
	return strings.FieldsFunc(strings.Join(all, " "), func(r rune) bool { return strings.ContainsRune(" \t\n;&|()=\"'", r) })
}

func anyCall(execs []systemd.Exec, verbs string) bool {
	return slices.ContainsFunc(engineCalls(commandsOfAll(execs)), func(call invocation) bool { return call.is(verbs) })
}

func (t touch) runs(programs ...string) bool {
	return slices.ContainsFunc(t.words(), func(word string) bool { return slices.Contains(programs, path.Base(word)) })
}

func (t touch) isEngine() bool {
	return t.runs("dockerd", "dockerd-wrapper") || t.Name == "docker.service" || t.Name == "snap.docker.dockerd.service"
}

// drivesEngine reports whether the unit's own commands start or stop containers.
func (t touch) drivesEngine() bool {
	return anyCall(t.relevant(), endingVerbs+" restart up"+when(t.ends(), " run start"))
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
	switch deletes := anyCall(t.execs(), "down rm"); {
	case t.verb == systemd.Stop && deletes:
		return schema.Effect{Object: c.Object, What: "is stopped and deleted by " + t.Name, Down: true}
	case t.verb == systemd.Stop:
		return c.Stopped(t.Name + " runs it")
	case t.drivesEngine() && !anyCall(t.relevant(), "up start restart run unpause"):
		return c.Stopped(t.Name + " stops it")
	case t.verb == systemd.Restart && t.Running() && deletes:
		return schema.Effect{Object: c.Object, What: "is deleted and made again by " + t.Name}
	case t.verb == systemd.Restart && t.Running():
		return schema.Effect{Object: c.Object, What: "is restarted by " + t.Name}
	default:
		return schema.Effect{Object: c.Object, What: "may be restarted by " + t.Name}
	}
}

// containerEffects tells which containers a job reaches: all of them through their engine, or those
// that a unit runs. The engine is asked only if it matters, since asking may start it.
func containerEffects(ctx context.Context, r reader, touches []touch) (effects []schema.Effect, unseen []string) {
	touches = schema.Where(touches, func(t touch) bool {
		if t.ends() && strings.HasPrefix(t.Name, "user@") {
			unseen = append(unseen, "The units and containers of the account that "+t.Name+" serves stop too, and are not listed.")
		}
		if t.isEngine() && t.begins() && !t.Running() {
			unseen = append(unseen, t.Name+" starts the containers whose restart policy says so. They are not listed, since the engine is down.")
		}
		return !t.idle() && (t.ends() && (t.isEngine() || t.isScope()) || t.drivesEngine() || t.mayDriveEngine())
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
	// What may happen does not hide what is sure to.
	var possible []schema.Effect
	for _, t := range touches {
		own, unknown := t.effects(engine)
		for i := range own {
			own[i].What += t.when
		}
		if t.when == "" {
			effects = append(effects, own...)
		} else {
			possible = append(possible, own...)
		}
		if unknown {
			unseen = append(unseen, t.Name+" uses the container engine, and labhand can't tell on which containers.")
		}
	}
	effects = onePerObject(effects)
	for _, e := range onePerObject(possible) {
		if !slices.ContainsFunc(effects, func(sure schema.Effect) bool { return sure.ID == e.ID && (sure.Down || !e.Down) }) {
			effects = append(effects, e)
		}
	}
	return engine.WithSharers(effects), unseen
}

func (t touch) effects(engine hosted.Engine) (effects []schema.Effect, unknown bool) {
	switch {
	case !t.isEngine():
		effects = schema.Each(schema.Where(engine.Containers, t.manages), t.effectOn)
		open := slices.ContainsFunc(engineCalls(commandsOfAll(t.execs())), func(call invocation) bool { return call.open && call.is(endingVerbs+" restart") })
		return effects, open || len(effects) == 0 && (t.ends() || !t.runs("up", "run"))
	case engine.LiveRestore && t.verb == systemd.Restart:
		return engine.Revived(), false
	case engine.LiveRestore || !t.ends():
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
