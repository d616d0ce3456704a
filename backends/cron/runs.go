package cron

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"labhand/backends/machine"
	"labhand/backends/systemd"
	"labhand/schema"
)

// maxEntries bounds how much of the journal is read. A job that runs each minute fills it in a few days.
const maxEntries = 10000

// Run is a job's last run.
type Run struct {
	Began time.Time
	// Failure is how it ended, if the log says that it failed.
	Failure string
	// Unit is the daemon's, where the journal has it.
	Unit string
}

// Runs are the last runs that the log holds.
type Runs struct {
	// Since is set if older entries were not read.
	Since time.Time

	last map[string]*Run
}

type journal interface {
	JournalAccess(ctx context.Context) error
	Journal(ctx context.Context, q systemd.Query) ([]systemd.Entry, bool, error)
}

// Runs reads the daemon's log: the journal, or its own file, or those of syslog.
func (t Table) Runs(ctx context.Context, m machine.Machine, j journal) (Runs, error) {
	err := j.JournalAccess(ctx)
	if t.daemon.log != "" || schema.IsAbsent(err) {
		return t.runsFromFiles(ctx, m)
	} else if err != nil {
		return Runs{}, err
	}
	// Only root's entries count, since any account can log in cron's name. Debian's logs before it changes user.
	entries, more, err := j.Journal(ctx, systemd.Query{Limit: maxEntries, Matches: []string{"SYSLOG_FACILITY=9", "_UID=0"}})
	slices.Reverse(entries)
	runs := runsOf(entries)
	if more {
		runs.Since = entries[0].Time
	}
	return runs, err
}

type patterns struct{ start, failure, syslog *regexp.Regexp }

var logPatterns = sync.OnceValue(func() patterns {
	return patterns{
		start:   regexp.MustCompile(`^\((\S+)\) CMD \((?:\[(\d+)\] )?(.*)\)$|USER (\S+) pid +(\d+) cmd (.*)`),
		failure: regexp.MustCompile(`^\(CRON\) error \(grandchild #(\d+) (?:failed with|terminated by) (exit status \d+|signal \d+)`),
		syslog:  regexp.MustCompile(`^(\w{3} +\d+ [\d:]{8}|\d{4}-\S+) .*?(?i:cron)[dD]?(?:\[(\d+)\])?: (.*)`),
	}
})

// runsOf takes entries oldest first.
func runsOf(entries []systemd.Entry) Runs {
	runs, byPID := Runs{last: map[string]*Run{}}, map[string]*Run{}
	for _, e := range entries {
		if m := logPatterns().start.FindStringSubmatch(strings.TrimRight(e.Message, "\n")); m != nil {
			run, pid := &Run{Began: e.Time, Unit: e.Unit}, m[2]+m[5]
			if pid == "" {
				pid = e.PID
			}
			runs.last[m[1]+m[4]+" "+strings.TrimSpace(m[3]+m[6])], byPID[e.BootID+pid] = run, run
		} else if m := logPatterns().failure.FindStringSubmatch(e.Message); m != nil && byPID[e.BootID+m[1]] != nil {
			byPID[e.BootID+m[1]].Failure = m[2]
		}
	}
	return runs
}

// Of is nil for a job of which the log holds no run.
func (r Runs) Of(job Job) *Run {
	if run := r.last[job.User+" "+job.Command]; run != nil {
		return run
	}
	// Vixie cron logs the command as it runs it: up to the first bare %, and with \% as %.
	command, _, _ := strings.Cut(strings.ReplaceAll(job.Command, `\%`, "\x00"), "%")
	return r.last[job.User+" "+strings.TrimSpace(strings.ReplaceAll(command, "\x00", "%"))]
}

const readLogs = `for f; do [ -e "$f" ] || continue; [ -r "$f" ] || exit 3; found=1; tail -c 4000000 "$f" | grep -i cron; done; [ "$found" ]`

func (t Table) runsFromFiles(ctx context.Context, m machine.Machine) (Runs, error) {
	files := []string{"/var/log/messages.0", "/var/log/messages", "/var/log/syslog", "/var/log/cron", "/var/log/cron.log"}
	if t.daemon.log != "" {
		files = []string{t.daemon.log}
	}
	out, err := machine.Output(ctx, m, append([]string{"sh", "-c", readLogs, "sh"}, files...)...)
	if _, exited := errors.AsType[*machine.ExitError](err); exited {
		return Runs{}, schema.Errorf(schema.Unavailable, "cron's log is in no file that this account can read, such as %s", files[len(files)/2])
	}
	var entries []systemd.Entry
	for line := range strings.Lines(string(out)) {
		if m := logPatterns().syslog.FindStringSubmatch(line); m != nil {
			entries = append(entries, systemd.Entry{Time: syslogTime(m[1], time.Now().In(t.zone)), PID: m[2], Message: m[3]})
		}
	}
	if err == nil && len(entries) == 0 && len(out) > 0 && t.daemon.log != "" {
		err = schema.Errorf(schema.Unavailable, "the lines of %s have no times", t.daemon.log)
	}
	schema.Sort(entries, func(a, b systemd.Entry) int { return a.Time.Compare(b.Time) })
	return runsOf(entries), err
}

// syslogTime also reads the old form, which has no year.
func syslogTime(text string, now time.Time) time.Time {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at
	}
	at, err := time.ParseInLocation("2006 "+time.Stamp, now.Format("2006 ")+text, now.Location())
	if err == nil && at.After(now.AddDate(0, 0, 1)) {
		return at.AddDate(-1, 0, 0)
	}
	return at
}
