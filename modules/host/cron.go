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

// Cron reads the jobs. runsErr says why their runs are not known.
func (b backend) Cron(ctx context.Context) (table cron.Table, runs cron.Runs, runsErr, err error) {
	if table, err = cron.Read(ctx, b.machine); err == nil && len(table.Jobs) > 0 {
		runs, runsErr = table.Runs(ctx, b.machine, b.units)
	}
	return table, runs, runsErr, err
}

// CronLogsFailures is quick, and false on most hosts.
func (b backend) CronLogsFailures(ctx context.Context) (bool, error) {
	return cron.MayLogFailures(ctx, b.machine)
}

// Leads finds the host's files that a command names.
func (b backend) Leads() leads.Finder { return leads.Finder{Machine: b.machine} }

func listCron(ctx context.Context, r reader, _ struct{}) (cronList, error) {
	list, err := cronJobs(ctx, r)
	var calls []schema.Call
	for _, row := range list.Items[:min(len(list.Items), 3)] {
		calls = append(calls, row.next(ctx, r)...)
	}
	list.Leads = schema.Suggest(ctx, calls...)
	return list, err
}

func cronJobs(ctx context.Context, r reader) (cronList, error) {
	table, runs, runsErr, err := r.Cron(ctx)
	list := cronList{Page: schema.List[cronRow](nil, table.Skipped...), RunsSince: runs.Since}
	if runsErr != nil {
		list.Skipped = append(list.Skipped, schema.Skip("the last runs", runsErr))
	}
	for _, job := range table.Jobs {
		ctx := schema.WithRedactor(ctx, schema.RedactorOf(ctx).WithEnv(job.Env))
		command := schema.Text(ctx, job.Command)
		row := cronRow{
			User: schema.Text(ctx, job.User), Schedule: job.Schedule, Command: schema.Cut(command, 300), NextRun: job.Next, Problem: job.Problem,
			File: fmt.Sprintf("%s:%d", schema.Text(ctx, job.File), job.Line),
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
	return list, err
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

func cronProblems(ctx context.Context, r reader) (report schema.Report, _ error) {
	if logs, err := r.CronLogsFailures(ctx); err != nil || !logs {
		return report, err
	}
	list, err := cronJobs(ctx, r)
	for _, row := range list.Items {
		if row.run.Failure != "" {
			report.Problems = append(report.Problems, schema.Problem{
				Severity: schema.SeverityWarning, Kind: "cron", Name: row.File,
				Facts: fmt.Sprintf("its last run failed with %s: %s", row.run.Failure, schema.Cut(row.Command, 80)),
				Next:  append(row.next(ctx, r), schema.Next("host_cron")),
			})
		}
	}
	// Where failures are not known to be logged, nothing has been missed.
	if slices.ContainsFunc(list.Items, func(row cronRow) bool { return row.LastResult != "" }) {
		report.Skipped = list.Skipped
	}
	return report, err
}
