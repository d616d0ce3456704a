package systemd

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"labhand/backends/systemd"
	"labhand/schema"
)

// mostTouches ends a chain of units that set each other off.
const mostTouches = 300

// touch is what a job does to one unit.
type touch struct {
	systemd.Unit
	verb systemd.Verb
	// what is its effect. It is empty for a unit that the plan's sentence covers.
	what string
	// when is the condition on which it happens, if it is not sure: ", if web.service fails".
	when string
}

func (t touch) idle() bool {
	return t.verb != systemd.Restart && t.Running() == (t.verb == systemd.Start)
}

func (t touch) ends() bool {
	return t.Running() && (t.verb == systemd.Stop || t.verb == systemd.Restart)
}

func (t touch) begins() bool {
	return !t.idle() && (t.verb == systemd.Start || t.verb == systemd.Restart)
}

// execs are the commands that the job is sure to reach, in their order.
func (t touch) execs() (execs []systemd.Exec) {
	if t.ends() {
		execs = t.execsOf("ExecStop")
	}
	switch {
	case t.verb == systemd.Reload:
		return t.execsOf("ExecReload")
	case t.begins() && t.Type == "oneshot" && !t.RemainsAfterExit && !t.ends():
		return slices.Concat(t.execsOf("ExecCondition"), t.execsOf("ExecStart"), t.execsOf("ExecStop"))
	case t.begins():
		return slices.Concat(execs, t.execsOf("ExecCondition"), t.execsOf("ExecStart"))
	default:
		return execs
	}
}

// possibleExecs adds those that run if a start fails, or the service ends by itself.
func (t touch) possibleExecs() []systemd.Exec {
	switch {
	case !t.begins() || t.ends() || t.Type == "oneshot" && !t.RemainsAfterExit:
		return t.execs()
	case t.RemainsAfterExit:
		return append(t.execs(), t.execsOf("ExecStopPost")...)
	default:
		return append(t.execs(), t.execsOf("ExecStop")...)
	}
}

func (t touch) execsOf(prefix string) []systemd.Exec {
	return schema.Where(t.Execs, func(e systemd.Exec) bool { return strings.HasPrefix(e.Setting, prefix) })
}

func commandsOfAll(execs []systemd.Exec) []command {
	return slices.Concat(schema.Each(execs, func(e systemd.Exec) []command { return commandsOf(e.Argv) })...)
}

// withReach lists a touch, and what systemd does along with it.
func (t touch) withReach(x reach) []touch {
	with := "it"
	if t.what != "" {
		with = t.Name
	}
	what := map[systemd.Verb]string{systemd.Stop: "stops with ", systemd.Restart: "is restarted with ", systemd.Reload: "is reloaded with "}[t.verb]
	touches := []touch{t}
	for _, other := range x.along {
		touches = append(touches, touch{other, t.verb, what + with, t.when})
	}
	for _, other := range x.stopped {
		touches = append(touches, touch{other, systemd.Stop, "stops and stays down, because of a conflict" + when(t.what != "", " with "+t.Name), t.when})
	}
	for _, other := range x.started {
		touches = append(touches, touch{other, systemd.Start, when(t.what != "", "is started with "+t.Name), t.when})
	}
	return touches
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// sequel is a job that another one sets off.
type sequel struct {
	unit       string
	verb       systemd.Verb
	what, when string
	// returns is set for a stop that the same unit's commands follow with a start.
	returns bool
}

// sequels lists the jobs that a touch sets off. unseen is set if it runs systemctl in a way that can't be followed.
func (t touch) sequels() (sequels []sequel, unseen bool) {
	if t.idle() {
		return nil, false
	}
	starts := func(units []string, condition string) {
		for _, unit := range units {
			sequels = append(sequels, sequel{unit: unit, verb: systemd.Start, what: "is started", when: condition})
		}
	}
	if t.begins() {
		starts(t.Triggers, ", when "+t.Name+" triggers it")
	}
	if t.verb != systemd.Reload {
		starts(t.OnSuccess, ", when "+t.Name+" ends cleanly")
	}
	if t.verb != systemd.Stop || systemd.TypeOf(t.Name) != "target" { // stopping a target can't fail
		starts(t.OnFailure, ", if "+t.Name+" fails")
	}
	for _, call := range unitCalls(commandsOfAll(t.execs())) {
		verb := call.job()
		if verb == "" {
			continue
		}
		elsewhere := call.has("", "--user") || call.has("H", "--host") || call.has("M", "--machine")
		unseen = unseen || call.open || elsewhere
		for _, name := range call.units() {
			full, err := systemd.FullName(name)
			if err != nil || elsewhere {
				continue
			}
			if i := slices.IndexFunc(sequels, func(s sequel) bool { return s.unit == full && s.verb == systemd.Stop }); i >= 0 && (verb == systemd.Start || verb == systemd.Restart) {
				sequels[i].returns = true
			}
			done := map[systemd.Verb]string{systemd.Start: "started", systemd.Stop: "stopped", systemd.Restart: "restarted", systemd.Reload: "reloaded"}[verb]
			sequels = append(sequels, sequel{unit: full, verb: verb, what: "is " + done + " by a command of " + t.Name, when: t.when})
		}
	}
	return sequels, unseen
}

// job is the kind of job that a call of systemctl makes, if it makes one.
func (call invocation) job() systemd.Verb {
	switch now := call.has("", "--now"); {
	case call.is("start"), call.is("enable") && now:
		return systemd.Start
	case call.is("stop kill"), call.is("disable mask") && now:
		return systemd.Stop
	case call.is("reload"):
		return systemd.Reload
	case strings.Contains(call.verb, "restart"), call.is("force-reload"):
		return systemd.Restart
	default:
		return ""
	}
}

// follow adds to some touches all that they set off, and what those do in turn.
func follow(ctx context.Context, r reader, touches []touch) (_ []touch, unseen []string, _ error) {
	covered := func(t touch) bool {
		return t.idle() || slices.ContainsFunc(touches, func(o touch) bool {
			return o.Name == t.Name && (o.verb == t.verb || t.begins() && o.begins()) && (o.when == "" || t.when != "")
		})
	}
	for i := 0; i < len(touches); i++ {
		if len(touches) > mostTouches {
			return touches, append(unseen, "It reaches too many units for labhand to follow what they set off."), nil
		}
		sequels, open := touches[i].sequels()
		if open {
			unseen = append(unseen, touches[i].Name+" runs systemctl, and labhand can't tell on which units.")
		}
		for _, s := range sequels {
			u, err := r.Unit(ctx, s.unit)
			if err != nil {
				return nil, nil, err
			}
			head := touch{u, s.verb, s.what, cmp.Or(s.when, touches[i].when)}
			if !u.Exists() || covered(head) {
				continue
			}
			x, err := reachOf(ctx, r, s.verb, u)
			if err != nil {
				return nil, nil, err
			}
			more := head.withReach(x)
			if s.returns {
				more[0].verb, more[0].what = systemd.Restart, "is stopped and started again by commands of "+touches[i].Name
			}
			touches = append(touches, schema.Where(more, func(t touch) bool { return !covered(t) })...)
		}
	}
	return touches, unseen, nil
}
