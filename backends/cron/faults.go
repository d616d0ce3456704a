package cron

import (
	"context"
	"path"
	"regexp"
	"slices"
	"sync"
	"time"

	"labhand/backends/machine"
)

var (
	// setAside matches the names by which people and package managers turn a file off.
	setAside = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(~|\.(bak|backup|old|orig|save|swp|off|disabled?|example|sample|dist|(dpkg|ucf)-\w+|rpm\w+))$`)
	})
	// packaged matches the jobs that packages bring whether or not cron is installed.
	packaged = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`run-parts|/run/systemd/system|debian-sa1|/usr/(lib|libexec|share)/|/etc/cron\.daily/`)
	})
)

// Glance is Read, but looks for the daemon only on a host that has jobs of its own. Any other gets an empty Table.
func Glance(ctx context.Context, m machine.Machine) (Table, error) {
	d, known, err := debianDaemon(ctx, m)
	if err != nil {
		return Table{}, err
	}
	t, err := read(ctx, m, d)
	switch {
	case known || err != nil:
		return t, err
	case slices.ContainsFunc(t.Jobs, Job.isOwn):
		return Read(ctx, m)
	default:
		return Table{}, nil
	}
}

func (j Job) isOwn() bool {
	return !setAside().MatchString(j.File) && !packaged().MatchString(j.Command)
}

// Faults gives one job for each cause that keeps a wanted job from running: its line, its file, or that no daemon runs.
func (t Table) Faults() (faults []Job) {
	for _, job := range t.Jobs {
		switch {
		case job.Problem == "", setAside().MatchString(job.File):
		case t.daemon.kind == absent:
			if job.isOwn() {
				job.Problem = NoDaemon
				return []Job{job}
			}
		case !job.ignored:
			faults = append(faults, job)
		case t.daemon.kind == busybox && !job.isOwn():
		case !slices.ContainsFunc(t.Jobs, func(other Job) bool {
			return other.File == job.File && (!other.ignored || other.Line < job.Line && (t.daemon.kind != busybox || other.isOwn()))
		}):
			faults = append(faults, job)
		}
	}
	return faults
}

// Faults gives those of a text that is about to be a file's. It has none unless the file is a crontab.
func Faults(ctx context.Context, m machine.Machine, file, text string) []Job {
	if file != systemTable && !slices.Contains([]string{systemDir, debianSpool, "/var/spool/cron", "/etc/crontabs"}, path.Dir(file)) {
		return nil
	}
	t := Table{zone: time.UTC}
	// Where none is seen, the strictest one may be started later.
	if t.daemon, _ = findDaemon(ctx, m); t.daemon.kind == absent || t.daemon.kind == unseen {
		t.daemon.kind = debian
	}
	t.load(ctx, m, []machine.File{{Path: file, Data: []byte(text)}})
	return t.Faults()
}
