package systemd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"labhand/backends/systemd"
	"labhand/schema"
)

type job struct {
	verb systemd.Verb
	unit string
	// reversible is set if the opposite job would put back all that this one takes down.
	reversible bool
}

type unitChange struct {
	Changed           bool     `json:"changed"`
	Name              string   `json:"name"`
	State             string   `json:"state"`
	SubState          string   `json:"sub_state"`
	Result            string   `json:"result,omitempty"`
	Problem           string   `json:"problem,omitempty"`
	PID               int      `json:"pid,omitempty"`
	FileState         string   `json:"file_state,omitempty"`
	NeedsDaemonReload bool     `json:"needs_daemon_reload,omitempty" help:"Edits to its files are not in effect"`
	TriggeredBy       []string `json:"triggered_by,omitempty" help:"Active timers, sockets and paths that may start it again"`
}

// reversibleChange is a unitChange that may have an undo.
type reversibleChange struct {
	unitChange
	Undo *schema.Call `json:"undo"`
}

func (c unitChange) undoneBy(tool string, possible bool) reversibleChange {
	if !c.Changed || !possible {
		return reversibleChange{unitChange: c}
	}
	return reversibleChange{c, schema.Undo(tool, "unit", c.Name)}
}

func start(ctx context.Context, c *systemd.Client, j job) (reversibleChange, error) {
	change, err := runJob(ctx, c, j)
	return change.undoneBy("systemd_stop", j.reversible && change.State == "active"), err
}

func stop(ctx context.Context, c *systemd.Client, j job) (reversibleChange, error) {
	change, err := runJob(ctx, c, j)
	return change.undoneBy("systemd_start", j.reversible), err
}

func changeOf(u systemd.Unit, changed bool) unitChange {
	c := unitChange{
		Changed: changed, Name: u.Name, State: u.ActiveState, SubState: u.SubState, PID: u.MainPID,
		FileState: u.FileState, NeedsDaemonReload: u.NeedDaemonReload, Problem: diagnose(u, time.Now()).facts,
	}
	if !u.Running() {
		c.Result = lastResult(u)
	}
	return c
}

func planJob(verb systemd.Verb) func(context.Context, reader, unitInput) (schema.Plan[job], error) {
	return func(ctx context.Context, r reader, in unitInput) (plan schema.Plan[job], err error) {
		u, err := resolve(ctx, r, in.Unit)
		if err != nil {
			return plan, err
		}
		x, err := reachOf(ctx, r, verb, u)
		if err != nil {
			return plan, err
		}
		starting, stopping := slices.Concat([]systemd.Unit{u}, x.along, x.started), x.stopped
		if verb == systemd.Stop {
			starting, stopping = nil, starting
		}
		direct := touch{Unit: u, verb: verb}.withReach(x)
		touches, unseen, err := follow(ctx, r, direct)
		if err != nil {
			return plan, err
		}
		for _, t := range touches[len(direct):] {
			if t.verb == systemd.Stop {
				stopping = append(stopping, t.Unit)
			} else {
				starting = append(starting, t.Unit)
			}
		}
		plan.Unseen = unseen
		if err := cmp.Or(addRuns(ctx, r, &plan, touches), spareHost(ctx, r, u, starting, stopping), checkFresh(ctx, r, &plan, touches), allowed(verb, u)); err != nil {
			return plan, err
		}
		plan.Summary, plan.Drifts, plan.Objects, plan.Stops = describeJob(verb, u, x), stateDrift(u), objectsOf(x.all(u)...), verb == systemd.Stop
		plan.Data = job{verb, u.Name, plan.Critical == "" && reversible(touches)}
		addEffects(ctx, r, &plan, touches, x)
		return plan, nil
	}
}

// reversible reports whether the opposite job would put back all that these touches take down, and destroy nothing.
func reversible(touches []touch) bool {
	t := touches[0]
	// A transient unit is gone once it has stopped, and the engine does not bring every container back.
	return t.FileState != "transient" && (t.verb != systemd.Stop || !t.isEngine()) &&
		!slices.ContainsFunc(touches[1:], func(other touch) bool { return other.verb != systemd.Start && other.when == "" }) &&
		!slices.ContainsFunc(engineCalls(commandsOfAll(t.Execs)), func(call invocation) bool { return call.deletes() != "" })
}

func allowed(verb systemd.Verb, u systemd.Unit) error {
	starts, stops := verb == systemd.Start || verb == systemd.Restart, verb == systemd.Stop || verb == systemd.Restart
	switch {
	case starts && u.LoadState == "masked":
		return masked(u)
	case starts && u.LoadState != "loaded":
		return schema.Errorf(schema.Conflict, "%s can't be loaded: %s", u.Name, u.LoadError).Hint("See systemd_logs")
	case starts && u.RefuseManualStart, stops && u.RefuseManualStop:
		return schema.Errorf(schema.Conflict, "%s refuses a %s by hand", u.Name, verb)
	case verb == systemd.Reload && !u.CanReload:
		return schema.Errorf(schema.Conflict, "%s has no way to reload", u.Name).Hint("Use systemd_restart")
	case verb == systemd.Reload && u.ActiveState != "active":
		return schema.Errorf(schema.Conflict, "%s is %s, so there is nothing to reload", u.Name, u.ActiveState).Hint("Use systemd_start")
	default:
		return nil
	}
}

func masked(u systemd.Unit) error {
	return schema.Errorf(schema.Conflict, "%s is masked", u.Name).Hint("Only the operator can unmask it")
}

func describeJob(verb systemd.Verb, u systemd.Unit, x reach) string {
	sentence := fmt.Sprintf("%s%s %s (now %s)", strings.ToUpper(string(verb[:1])), verb[1:], u.Name, u.ActiveState)
	if len(x.along) > 0 {
		sentence += ", and with it " + nameList(x.along)
	}
	if len(x.started) > 0 {
		sentence += ", and start " + nameList(x.started)
	}
	if len(x.stopped) > 0 {
		sentence += ", which stops " + nameList(x.stopped)
	}
	return sentence
}
