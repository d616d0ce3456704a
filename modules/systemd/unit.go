package systemd

import (
	"context"
	"slices"
	"strings"
	"time"

	"labhand/backends/systemd"
	"labhand/schema"
)

type unitDetail struct {
	Name               string           `json:"name"`
	Aliases            []string         `json:"aliases,omitempty"`
	Description        string           `json:"description"`
	State              string           `json:"state"`
	SubState           string           `json:"sub_state"`
	Since              time.Time        `json:"since"`
	Problem            string           `json:"problem,omitempty"`
	LoadError          string           `json:"load_error,omitempty"`
	Result             string           `json:"result,omitempty" help:"Of the last or current run. Absent if systemd remembers none"`
	ExitStatus         *int             `json:"exit_status"`
	Signal             *int             `json:"signal"`
	Restarts           *int             `json:"restarts" help:"Automatic ones, since it was last started by hand"`
	RestartPolicy      string           `json:"restart_policy,omitempty"`
	Status             string           `json:"status,omitempty" help:"What the service says of itself"`
	Type               string           `json:"type,omitempty"`
	Commands           []string         `json:"commands,omitempty"`
	User               string           `json:"user,omitempty"`
	PID                int              `json:"pid,omitempty"`
	MemoryMB           *float64         `json:"memory_mb" help:"With file cache"`
	FileCacheMB        *float64         `json:"of_which_file_cache_mb"`
	MemoryLimitMB      *float64         `json:"memory_limit_mb"`
	CPUSeconds         *float64         `json:"cpu_seconds"`
	Tasks              *uint64          `json:"tasks"`
	NextRun            time.Time        `json:"next_run"`
	FailedConditions   []string         `json:"failed_conditions,omitempty"`
	MissingFiles       []string         `json:"missing_environment_files,omitempty" help:"It can't start without them"`
	FailedDependencies []dependency     `json:"failed_dependencies,omitempty"`
	Triggers           []string         `json:"triggers,omitempty"`
	TriggeredBy        []string         `json:"triggered_by,omitempty"`
	FileState          string           `json:"file_state,omitempty"`
	File               string           `json:"file,omitempty"`
	NeedsDaemonReload  bool             `json:"needs_daemon_reload,omitempty"`
	Skipped            []schema.Skipped `json:"skipped,omitempty"`
	schema.Leads
}

type dependency struct {
	Name    string `json:"name"`
	Problem string `json:"problem"`
}

func showUnit(ctx context.Context, r reader, in ownUnitInput) (unitDetail, error) {
	r, err := in.manager(ctx, r)
	if err != nil {
		return unitDetail{}, err
	}
	u, err := resolve(ctx, r, in.Unit)
	if err != nil {
		return unitDetail{}, err
	}
	ctx, env, err := withSecretsOf(ctx, r, u.Name)
	if err != nil {
		return unitDetail{}, err
	}
	d := unitDetail{
		Name: u.Name, Aliases: slices.DeleteFunc(slices.Clone(u.Names), func(name string) bool { return name == u.Name }),
		Description: schema.Text(ctx, u.Description), State: u.ActiveState, SubState: u.SubState, Since: u.Since,
		Problem: diagnose(u, time.Now()).facts, LoadError: u.LoadError, Result: lastResult(u), ExitStatus: u.ExitStatus, Signal: u.Signal,
		RestartPolicy: u.Restart, Status: schema.Text(ctx, u.Status), Type: u.Type, User: u.User, PID: u.MainPID,
		MemoryMB: megabytes(u.Memory), FileCacheMB: megabytes(r.FileCache(ctx, u)), MemoryLimitMB: megabytes(u.MemoryMax), Tasks: u.Tasks, NextRun: u.Next,
		FailedConditions: u.FailedConditions, Triggers: u.Triggers, TriggeredBy: u.TriggeredBy,
		FileState: u.FileState, File: u.FragmentPath, NeedsDaemonReload: u.NeedDaemonReload, MissingFiles: env.Missing,
	}
	if env.Hung != nil {
		d.Status, d.Skipped = "", []schema.Skipped{schema.Skip("status, which may hold the unit's secrets", env.Hung)}
	}
	if systemd.TypeOf(u.Name) == "service" {
		d.Restarts = &u.Restarts
	}
	if u.CPU != nil {
		d.CPUSeconds = new(schema.Round(time.Duration(*u.CPU).Seconds()))
	}
	for _, argv := range u.Commands {
		d.Commands = append(d.Commands, commandLine(ctx, argv))
	}
	if d.Problem == "" {
		f, err := dormant(ctx, r, u)
		if d.Problem = f.facts; err != nil {
			return d, err
		}
	}
	if d.Problem != "" && len(env.Missing) > 0 {
		d.Problem += ", and " + lacks(env)
	}
	d.FailedDependencies, err = failedDependencies(ctx, r, u)
	d.Leads = unitLeads(ctx, r, in.account, u, d)
	return d, err
}

func lacks(env systemd.Env) string {
	return "its EnvironmentFile " + strings.Join(env.Missing, " and ") + " does not exist"
}

func commandLine(ctx context.Context, argv []string) string {
	return schema.Cut(wholeCommandLine(ctx, argv), 400)
}

// lastResult is empty for a unit that has not run, of which systemd says "success".
func lastResult(u systemd.Unit) string {
	if u.Result == "success" && !u.Running() && u.Started.IsZero() {
		return ""
	}
	return u.Result
}

func megabytes(bytes *uint64) *float64 {
	if bytes == nil {
		return nil
	}
	return new(schema.MB(*bytes))
}

// failedDependencies also follows required units that are down, since the cause may lie behind them.
func failedDependencies(ctx context.Context, r reader, u systemd.Unit) ([]dependency, error) {
	required, err := walk(ctx, r, []systemd.Unit{u}, func(d systemd.Unit) []string {
		if d.Name != u.Name && d.Running() {
			return nil
		}
		return d.Requires
	}, func(systemd.Unit) bool { return true })
	if err != nil {
		return nil, err
	}
	var failed []dependency
	for _, d := range required {
		switch f := diagnose(d, time.Now()); {
		case f.facts != "":
			failed = append(failed, dependency{d.Name, f.facts})
		case d.Running():
		case d.LoadState != "loaded":
			failed = append(failed, dependency{d.Name, d.LoadState})
		case systemd.TypeOf(d.Name) == "device":
			failed = append(failed, dependency{d.Name, "not plugged in"})
		}
	}
	loaded, err := r.Loaded(ctx)
	for _, d := range loaded {
		if d.ActiveState == "failed" && slices.Contains(u.Wants, d.Name) && !slices.Contains(u.Requires, d.Name) {
			failed = append(failed, dependency{d.Name, "failed, but only wanted"})
		}
	}
	return failed, err
}
