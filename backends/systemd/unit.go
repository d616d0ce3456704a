package systemd

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"labhand/schema"
)

// Unit is what systemd knows of one unit. A name that it does not know has LoadState not-found.
type Unit struct {
	Name, Description                           string
	Names                                       []string
	LoadState, LoadError, ActiveState, SubState string
	FileState, FragmentPath, SourcePath         string
	DropInPaths                                 []string
	NeedDaemonReload, CanReload, HasJob         bool
	RefuseManualStart, RefuseManualStop         bool
	Since                                       time.Time
	// Invocation differs for each run.
	Invocation string
	Result     string
	// FailedConditions are the conditions and assertions that kept it from starting.
	FailedConditions []string
	// Untried is set if it has conditions, and systemd has not tested them.
	Untried bool
	// Left is when it last stopped being active.
	Left time.Time
	// Actions holds each setting that acts on the whole machine, as in FailureAction=reboot.
	Actions []string

	Requires, Wants, Conflicts, StopsWith, ReloadsWith []string
	Triggers, TriggeredBy, OnSuccess, OnFailure        []string
	// NeededBy are the units that start it when they start.
	NeededBy []string
	// Where is the directory of a mount.
	Where string

	Service
	Timer
}

// Service holds what units with processes have.
type Service struct {
	Type, User, Restart, Status, WorkingDirectory string
	// Commands are those of ExecStart, and Hooks those of the other Exec settings.
	Commands, Hooks [][]string
	// Execs are all of them, in the order of a unit's life.
	Execs            []Exec
	RemainsAfterExit bool
	MainPID          int
	Started, Exited  time.Time
	// LogsToFile is set if its StandardOutput or StandardError is a file.
	LogsToFile      bool
	LogsDirectories []string
	// ExitStatus or Signal is how the main process last ended.
	ExitStatus, Signal            *int
	Restarts                      int
	RestartDelay                  time.Duration
	ControlGroup                  string
	Memory, MemoryMax, CPU, Tasks *uint64 // bytes, bytes, nanoseconds, a count
}

// Exec is one command, and the setting that gives it.
type Exec struct {
	Setting string
	Argv    []string
}

// Timer holds what timers have.
type Timer struct {
	Schedule   []string
	Next, Last time.Time
	// Remains is set if the timer stays active after its last run.
	Remains bool
}

// Running reports whether the unit is up, or on its way up or down.
func (u Unit) Running() bool { return u.ActiveState != "inactive" && u.ActiveState != "failed" }

// AwaitsRestart reports whether the unit has ended and systemd is about to start it again.
func (u Unit) AwaitsRestart() bool { return strings.HasPrefix(u.SubState, "auto-restart") }

// Exists is false for a name that has no file, and is neither running nor failed.
func (u Unit) Exists() bool { return u.LoadState != "not-found" || u.ActiveState != "inactive" }

// Object identifies a unit by its file too: another file under the same name is another unit.
func (u Unit) Object() schema.Object {
	object := schema.Object{Name: u.Name, ID: u.FragmentPath}
	for _, name := range u.Names {
		for _, alias := range []string{name, strings.TrimSuffix(name, ".service")} {
			if !slices.Contains(object.Names(), alias) {
				object.Aliases = append(object.Aliases, alias)
			}
		}
	}
	return object
}

// Unit reads a unit by any of its full names.
func (c *Client) Unit(ctx context.Context, name string) (Unit, error) {
	p, err := ask(ctx, c, func(b *bus) (properties, error) { return b.GetAllPropertiesContext(ctx, name) })
	if err != nil {
		return Unit{}, err
	}
	u := Unit{
		Name: p.text("Id"), Names: p.names("Names"), Description: p.text("Description"),
		LoadState: p.text("LoadState"), LoadError: at[string](get[[]any](p, "LoadError"), 1),
		ActiveState: p.text("ActiveState"), SubState: p.text("SubState"), Since: p.time("StateChangeTimestamp"),
		FileState: p.text("UnitFileState"), FragmentPath: p.text("FragmentPath"), SourcePath: p.text("SourcePath"), DropInPaths: get[[]string](p, "DropInPaths"),
		NeedDaemonReload: get[bool](p, "NeedDaemonReload"), CanReload: get[bool](p, "CanReload"),
		RefuseManualStart: get[bool](p, "RefuseManualStart"), RefuseManualStop: get[bool](p, "RefuseManualStop"),
		HasJob:     at[uint32](get[[]any](p, "Job"), 0) != 0,
		Invocation: string(get[[]byte](p, "InvocationID")), Result: p.text("Result"), FailedConditions: p.failedConditions(),
		Requires: p.names("Requires", "Requisite", "BindsTo"), Wants: p.names("Wants", "Upholds"),
		Conflicts:   p.names("Conflicts", "ConflictedBy"),
		StopsWith:   p.names("RequiredBy", "RequisiteOf", "BoundBy", "ConsistsOf", "PropagatesStopTo"),
		ReloadsWith: p.names("PropagatesReloadTo"),
		Triggers:    p.names("Triggers"), TriggeredBy: p.names("TriggeredBy"), OnSuccess: p.names("OnSuccess"), OnFailure: p.names("OnFailure"),
		NeededBy: p.names("RequiredBy", "WantedBy", "BoundBy", "UpheldBy"), Where: p.text("Where"),
		Untried: len(get[[][]any](p, "Conditions")) > 0 && p.time("ConditionTimestamp").IsZero(), Left: p.time("ActiveExitTimestamp"),
		Service: p.service(), Timer: p.timer(),
	}
	for _, key := range []string{"SuccessAction", "FailureAction", "StartLimitAction", "JobTimeoutAction"} {
		if action := p.text(key); action != "" && action != "none" {
			u.Actions = append(u.Actions, key+"="+action)
		}
	}
	return u, nil
}

func (p properties) service() Service {
	s := Service{
		User: p.text("User"), Restart: p.text("Restart"), Status: p.text("StatusText"),
		WorkingDirectory: strings.TrimLeft(p.text("WorkingDirectory"), "!-"), // the mark of a directory that may be missing
		Commands:         p.commands("ExecStart"), Hooks: p.commands("ExecCondition", "ExecStartPre", "ExecStartPost", "ExecReload", "ExecStop", "ExecStopPost"),
		MainPID: int(get[uint32](p, "MainPID")), Started: p.time("ExecMainStartTimestamp"), Type: p.text("Type"),
		Exited: p.time("ExecMainExitTimestamp"), LogsDirectories: p.names("LogsDirectory"),
		Restarts: int(get[uint32](p, "NRestarts")), RestartDelay: time.Duration(get[uint64](p, "RestartUSec")) * time.Microsecond,
		ControlGroup: p.text("ControlGroup"), Memory: p.amount("MemoryCurrent"), MemoryMax: p.amount("MemoryMax"), CPU: p.amount("CPUUsageNSec"), Tasks: p.amount("TasksCurrent"),
	}
	s.RemainsAfterExit = get[bool](p, "RemainAfterExit")
	for key := range strings.FieldsSeq("ExecCondition ExecStartPre ExecStart ExecStartPost ExecReload ExecStopPre ExecStop ExecStopPost") {
		for _, argv := range p.commands(key) {
			s.Execs = append(s.Execs, Exec{key, argv})
		}
	}
	for _, key := range []string{"StandardOutput", "StandardError"} {
		s.LogsToFile = s.LogsToFile || slices.Contains([]string{"file", "append", "truncate"}, p.text(key))
	}
	const exited = 1 // CLD_EXITED; higher codes are deaths by a signal
	switch code, status := get[int32](p, "ExecMainCode"), int(get[int32](p, "ExecMainStatus")); {
	case code == exited:
		s.ExitStatus = &status
	case code > exited:
		s.Signal = &status
	}
	return s
}

func (p properties) timer() Timer {
	t := Timer{Next: p.time("NextElapseUSecRealtime"), Last: p.time("LastTriggerUSec"), Remains: get[bool](p, "RemainAfterElapse")}
	// One moment that systemd gives on both clocks converts between them.
	if next := get[uint64](p, "NextElapseUSecMonotonic"); next != 0 && next != math.MaxUint64 {
		wall := time.UnixMicro(int64(next + get[uint64](p, "StateChangeTimestamp") - get[uint64](p, "StateChangeTimestampMonotonic")))
		if t.Next.IsZero() || wall.Before(t.Next) {
			t.Next = wall
		}
	}
	for _, row := range get[[][]any](p, "TimersCalendar") {
		t.Schedule = append(t.Schedule, at[string](row, 1))
	}
	for _, row := range get[[][]any](p, "TimersMonotonic") {
		t.Schedule = append(t.Schedule, strings.Replace(at[string](row, 0), "USec", "Sec", 1)+"="+microseconds(at[uint64](row, 1)))
	}
	return t
}
