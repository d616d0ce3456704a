// Package cron reads a host's crontabs, and what its cron daemon has logged of their runs.
package cron

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	spec "github.com/netresearch/go-cron"

	"labhand/backends/machine"
	"labhand/schema"
)

// Job is a line of a crontab. Its text is as it was written.
type Job struct {
	File                    string
	Line                    int
	User, Schedule, Command string
	// Env is what the crontab has set before the line, as NAME=value.
	Env []string
	// Next is zero for @reboot, and for a job that never starts.
	Next time.Time
	// Problem says why it will not run as written.
	Problem string

	// ignored is set if Problem is that of the whole file.
	ignored bool
}

// Table is all of a host's jobs.
type Table struct {
	Jobs    []Job
	Skipped []schema.Skipped

	zone   *time.Location
	daemon daemon
	vetted
}

const (
	systemTable = "/etc/crontab"
	systemDir   = "/etc/cron.d"
	zoneFile    = "/etc/localtime"
	debianSpool = "/var/spool/cron/crontabs"
)

// Read reads the crontabs of the system and of each account.
func Read(ctx context.Context, m machine.Machine) (t Table, err error) {
	if t.daemon, err = findDaemon(ctx, m); err != nil {
		return t, err
	}
	return read(ctx, m, t.daemon)
}

func read(ctx context.Context, m machine.Machine, d daemon) (Table, error) {
	t := Table{daemon: d}
	// A pattern finds nothing in a directory that may not be read, so each is asked for by itself too.
	patterns := []string{zoneFile, systemTable}
	for _, dir := range []string{systemDir, cmp.Or(t.daemon.spool, debianSpool), debianSpool, "/var/spool/cron", "/etc/crontabs"} {
		patterns = append(patterns, dir, dir+"/*")
	}
	files, err := m.ReadFiles(ctx, patterns...)
	t.zone = time.UTC
	seen := map[string]bool{}
	var tables []machine.File
	for _, file := range files {
		// Alpine's spool is a link to /etc/crontabs.
		name := path.Base(file.Path)
		key := name + "\x00" + string(file.Data)
		switch {
		case file.Path == zoneFile:
			if zone, err := time.LoadLocationFromTZData("", file.Data); err == nil {
				t.zone = zone
			}
		case seen[key] || slices.Contains([]string{"atjobs", "atspool", "cron.update"}, name) || name[0] == '.':
		case errors.Is(file.Err, fs.ErrPermission):
			t.Skipped = append(t.Skipped, schema.Skipped{Source: file.Path, Reason: "only root, or an account with CAP_DAC_READ_SEARCH, may read it."})
		case file.Err == nil:
			tables = append(tables, file)
		}
		seen[key] = true
	}
	t.load(ctx, m, tables)
	return t, err
}

// load parses crontabs, and again once it knows what the daemon makes of their accounts and modes.
func (t *Table) load(ctx context.Context, m machine.Machine, tables []machine.File) {
	parse := func() {
		t.Jobs = slices.Concat(schema.Each(tables, func(f machine.File) []Job { return t.parse(f.Path, string(f.Data), time.Now()) })...)
	}
	if parse(); t.daemon.kind == debian && slices.ContainsFunc(t.Jobs, Job.isOwn) {
		t.vetted = vet(ctx, m, t.Jobs)
		parse()
	}
}

var setting = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^["']?([A-Za-z_]\w*)["']?\s*=\s*(.*)`) })

func (t Table) parse(file, text string, now time.Time) (jobs []Job) {
	system := file == systemTable || path.Dir(file) == systemDir
	var env []string
	zone, broken := t.zone, false
	for i, raw := range strings.Split(text, "\n") {
		line := strings.TrimSpace(raw)
		if strings.Contains(line, "\r") {
			jobs = append(jobs, Job{File: file, Line: i + 1, Problem: "its lines end in carriage returns alone, so cron reads them as one"})
			continue
		}
		if why := t.daemon.chokesOn(raw); why != "" {
			broken, jobs = true, append(jobs, Job{File: file, Line: i + 1, Problem: why})
			continue
		}
		if line == "" || line[0] == '#' {
			continue
		}
		if m := setting().FindStringSubmatch(line); m != nil {
			value := strings.Trim(m[2], `"'`)
			if env = append(env, m[1]+"="+value); m[1] == "CRON_TZ" && t.daemon.kind == cronie {
				named, _ := time.LoadLocation(value) // cronie also falls back on UTC
				zone = cmp.Or(named, time.UTC)
			}
			continue
		}
		job, fields := Job{File: file, Line: i + 1, User: path.Base(file), Env: slices.Clip(env)}, 5
		if line[0] == '@' {
			fields = 1
		}
		if job.Schedule, job.Command = cutWords(line, fields); system {
			job.User, job.Command = cutWords(job.Command, 1)
		}
		job.Next, job.Problem = nextRun(job, now.In(zone))
		switch {
		case job.Problem != "":
			// What stands in the place of a schedule may be any text, a secret too.
			broken, job.Schedule, job.Command = true, "", line
			if system {
				job.User = ""
			}
		case t.strangers[job.User] && system:
			broken, job.Problem = true, "the word after its schedule must be an account, and there is none of that name"
		default:
			broken = t.daemon.misreads(&job, raw) || broken
		}
		jobs = append(jobs, job)
	}
	last := strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
	if ignored := cmp.Or(t.daemon.ignores(file, system, broken, last != "" && last[0] != '#'), t.distrusts(file, system)); ignored != "" {
		for i := range jobs {
			jobs[i].Next, jobs[i].ignored, jobs[i].Problem = time.Time{}, jobs[i].Problem == "", cmp.Or(jobs[i].Problem, ignored)
		}
	}
	return jobs
}

// misreads gives a well-formed job the Problem that this daemon has with it, and reports whether that costs the whole file.
func (d daemon) misreads(job *Job, line string) (fatal bool) {
	switch {
	case d.kind == debian && foreignSchedule().MatchString(job.Schedule):
		fatal, job.Problem = true, "Debian's cron knows no ? in a schedule, and takes a step only after * or a range"
	case d.kind == debian && runsBackwards(job.Schedule):
		job.Next, job.Problem = time.Time{}, "a range in its schedule runs backwards, and so matches nothing. Write it in two parts, and Sunday at the end as 7"
	case d.kind == busybox:
	case strings.HasSuffix(line, "\r"):
		job.Problem = "the line ends in a carriage return, as Windows saves it, which becomes part of the command"
	case cutByPercent(job.Command):
		job.Problem = `cron ends the command at its first %, and makes the rest its input. Write \% for each`
	}
	return fatal
}

// cutByPercent reports whether a command has a % that was not meant to begin its input.
func cutByPercent(command string) bool {
	before, _, cut := strings.Cut(strings.NewReplacer(`\\`, "__", `\%`, "__").Replace(command), "%")
	if !cut || strings.Count(before, `"`)%2+strings.Count(before, "'")%2+strings.Count(before, "`")%2 > 0 || strings.Count(before, "(") > strings.Count(before, ")") {
		return cut
	}
	program, _ := cutWords(before, 1)
	return !strings.Contains(before, " #") && !slices.Contains(strings.Fields("mail mailx sendmail wall write cat tee logger"), path.Base(program))
}

// cutWords splits off the first n words, and leaves the spaces within the rest as they are.
func cutWords(text string, n int) (first, rest string) {
	var words []string
	for range n {
		end := strings.IndexAny(text+" ", " \t")
		words, text = append(words, text[:end]), strings.TrimLeft(text[end:], " \t")
	}
	return strings.Join(words, " "), text
}

func nextRun(job Job, now time.Time) (next time.Time, problem string) {
	switch {
	case strings.HasPrefix(job.Schedule, "\ufeff"):
		return next, "the file begins with a byte order mark, which cron can't read"
	case job.Command == "":
		return next, "the line has too few fields"
	case job.Schedule == "@reboot":
		return next, ""
	}
	// As in Vixie cron, a job with both a day of the month and a day of the week runs on either.
	parser := spec.MustNewParser(spec.Minute | spec.Hour | spec.Dom | spec.Month | spec.Dow | spec.Descriptor | spec.DowOrDom | spec.StepWildcard | spec.LenientSteps)
	schedule, err := parser.Parse(job.Schedule)
	if err != nil {
		return next, "its schedule is not valid"
	}
	return schedule.Next(now), ""
}
