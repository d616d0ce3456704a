package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"labhand/backends/cron"
	"labhand/backends/leads"
	"labhand/schema"
)

const failuresUnknown = "This cron does not log whether a job failed, so only the job's own log tells. Debian's does with -L 5 in /etc/default/cron."

type cronRow struct {
	User       string    `json:"user,omitempty"`
	Schedule   string    `json:"schedule,omitempty"`
	Command    string    `json:"command"`
	File       string    `json:"file"                  help:"With the line's number"`
	NextRun    time.Time `json:"next_run"`
	LastRun    time.Time `json:"last_run"              help:"Absent if cron's log holds none"`
	LastResult string    `json:"last_result,omitempty" help:"Absent where cron does not log failures"`
	Problem    string    `json:"problem,omitempty"     help:"Why it does not run as written"`
	Log        string    `json:"log,omitempty"         help:"The file that its command logs to"`

	run cron.Run
}

type cronList struct {
	schema.Page[cronRow]
	RunsSince time.Time `json:"runs_since" help:"Set if cron's log was read only this far back"`
	Note      string    `json:"note,omitempty"`
	schema.Leads
}

// Cron reads the jobs.
func (b backend) Cron(ctx context.Context) (cron.Table, error) { return cron.Read(ctx, b.machine) }

// CronAtAGlance is quicker, and leaves out the jobs of a host that makes no use of cron.
func (b backend) CronAtAGlance(ctx context.Context) (cron.Table, error) {
	return cron.Glance(ctx, b.machine)
}

// CronRuns reads cron's log.
func (b backend) CronRuns(ctx context.Context, table cron.Table) (cron.Runs, error) {
	return table.Runs(ctx, b.machine, b.units)
}

// CronIsEnabled reports whether systemd is to start a cron, so that one which is down is a problem of its unit.
func (b backend) CronIsEnabled(ctx context.Context) bool {
	return slices.ContainsFunc([]string{"cron.service", "crond.service", "cronie.service"}, func(name string) bool {
		u, err := b.units.Unit(ctx, name)
		return err == nil && u.FileState == "enabled"
	})
}

// Leads finds the host's files that a command names.
func (b backend) Leads() leads.Finder { return leads.Finder{Machine: b.machine} }

func listCron(ctx context.Context, r reader, _ struct{}) (cronList, error) {
	table, err := r.Cron(ctx)
	if err != nil {
		return cronList{}, err
	}
	list := cronJobs(ctx, r, table)
	var calls []schema.Call
	for _, row := range list.Items[:min(len(list.Items), 3)] {
		calls = append(calls, row.next(ctx, r)...)
	}
	list.Leads = schema.Suggest(ctx, calls...)
	return list, nil
}

func cronJobs(ctx context.Context, r reader, table cron.Table) cronList {
	list := cronList{Page: schema.List[cronRow](nil, table.Skipped...)}
	var runs cron.Runs
	if len(table.Jobs) > 0 {
		var err error
		if runs, err = r.CronRuns(ctx, table); err != nil {
			list.Skipped = append(list.Skipped, schema.Skip("the last runs", err))
		}
	}
	list.RunsSince = runs.Since
	for _, job := range table.Jobs {
		ctx := schema.WithRedactor(ctx, schema.RedactorOf(ctx).WithEnv(job.Env))
		command := schema.Text(ctx, job.Command)
		row := cronRow{
			User: schema.Text(ctx, job.User), Schedule: job.Schedule, Command: schema.Cut(command, 300), NextRun: job.Next, Problem: job.Problem,
			File: placeOf(ctx, job),
		}
		if paths := leads.LogPaths(command); len(paths) > 0 {
			row.Log = paths[0]
		}
		if run := runs.Of(job); run != nil {
			switch row.run, row.LastRun = *run, run.Began; {
			case run.Failure != "":
				row.LastResult = "failed: " + run.Failure
			case table.LogsFailures():
				row.LastResult = "no failure logged"
			default:
				list.Note = failuresUnknown
			}
		}
		list.Items = append(list.Items, row)
	}
	schema.Sort(list.Items, func(a, b cronRow) int {
		return cmp.Or(a.rank()-b.rank(), b.LastRun.Truncate(time.Minute).Compare(a.LastRun.Truncate(time.Minute)))
	})
	return list
}

// rank puts failed jobs first, and then those that run and have a log to look at.
func (row cronRow) rank() int {
	return slices.Index([]bool{row.run.Failure != "", row.Log != "" && row.Problem == "", row.Problem != "", true}, true)
}

func (row cronRow) next(ctx context.Context, r reader) (calls []schema.Call) {
	if row.Log != "" {
		calls = r.Leads().Logs(ctx, row.Log)
	}
	// What a job sends to syslog is filed under the daemon's unit.
	if row.run.Failure != "" && row.run.Unit != "" {
		calls = append(calls, schema.Next("systemd_logs", "unit", row.run.Unit, "since", row.LastRun.Add(-time.Second).UTC().Format(time.RFC3339)))
	}
	return calls
}

func placeOf(ctx context.Context, job cron.Job) string {
	return fmt.Sprintf("%s:%d", schema.Text(ctx, job.File), job.Line)
}

func cronProblems(ctx context.Context, r reader) (report schema.Report, _ error) {
	table, err := r.CronAtAGlance(ctx)
	if err != nil {
		return report, err
	}
	add := func(name, facts string, next ...schema.Call) {
		if !slices.ContainsFunc(report.Problems, func(p schema.Problem) bool { return p.Name == name }) {
			report.Problems = append(report.Problems, schema.Problem{
				Severity: schema.SeverityWarning, Kind: "cron", Name: name, Facts: facts, Next: append(next, schema.Next("host_cron")),
			})
		}
	}
	for _, job := range table.Faults() {
		if job.Problem != cron.NoDaemon {
			add(placeOf(ctx, job), "does not run as written: "+job.Problem, schema.Next("host_file_read", "path", job.File))
		} else if !r.CronIsEnabled(ctx) {
			add(placeOf(ctx, job), "does not run, nor does any other job: "+job.Problem)
		}
	}
	if !table.MayLogFailures() {
		return report, nil
	}
	list := cronJobs(ctx, r, table)
	for _, row := range list.Items {
		if row.run.Failure != "" {
			add(row.File, fmt.Sprintf("its last run failed with %s: %s", row.run.Failure, schema.Cut(row.Command, 80)), row.next(ctx, r)...)
		}
	}
	// Where failures are not known to be logged, nothing has been missed.
	if slices.ContainsFunc(list.Items, func(row cronRow) bool { return row.LastResult != "" }) {
		report.Skipped = list.Skipped
	}
	return report, nil
}
