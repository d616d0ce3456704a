package cron

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"labhand/backends/machine"
)

type kind int

const (
	unseen kind = iota // the account sees only its own processes
	absent
	debian
	cronie
	busybox
)

// NoDaemon is the Problem of the jobs on a host where no cron runs.
const NoDaemon = "no cron daemon is running"

// daemon is the cron that runs.
type daemon struct {
	kind kind
	// spool and log are the directory of crontabs and the log file that busybox was given.
	spool, log string
	// logsFailures is set if it logs each job that fails.
	logsFailures bool
	// hidden is set if the account can't see its process, and so its options.
	hidden bool
}

func findDaemon(ctx context.Context, m machine.Machine) (daemon, error) {
	if d, known, err := debianDaemon(ctx, m); known || err != nil {
		return d, err
	}
	files, err := m.ReadFiles(ctx, "/proc/*/cmdline", "/etc/alpine-release", "/etc/openwrt_release")
	has := func(name string) bool {
		return slices.ContainsFunc(files, func(f machine.File) bool { return f.Path == name && f.Err == nil })
	}
	found := daemon{kind: absent}
	if !has("/proc/1/cmdline") {
		found.kind = unseen
	}
	for _, file := range files {
		d := daemonOf(strings.Split(string(file.Data), "\x00"), has("/etc/alpine-release") || has("/etc/openwrt_release"))
		if d.kind == absent {
			continue
		}
		// A container's cron runs the container's jobs.
		groups, _ := machine.ReadFile(ctx, m, path.Dir(file.Path)+"/cgroup") // one that has ended has none
		if !slices.ContainsFunc([]string{"/docker/", "/docker-", "/libpod-", "/lxc", "/kubepods"}, func(part string) bool { return strings.Contains(string(groups), part) }) {
			return d, err
		}
	}
	return found, err
}

func daemonOf(argv []string, busyboxHost bool) daemon {
	if path.Base(argv[0]) == "busybox" && len(argv) > 1 {
		argv, busyboxHost = argv[1:], true
	}
	switch name := path.Base(argv[0]); {
	case name == "cron":
		const failedJobs = 4
		level, _ := strconv.Atoi(option(argv, "-L")) // by default it logs only starts
		return daemon{kind: debian, logsFailures: level&failedJobs != 0}
	case name == "crond" && (busyboxHost || option(argv, "-c") != ""):
		return daemon{kind: busybox, spool: absolute(option(argv, "-c")), log: absolute(option(argv, "-L"))}
	case name == "crond":
		return daemon{kind: cronie}
	default:
		return daemon{kind: absent}
	}
}

func option(argv []string, name string) string {
	for i, word := range argv {
		if word == name && i+1 < len(argv) {
			return argv[i+1]
		} else if value, ok := strings.CutPrefix(word, name); ok {
			return value
		}
	}
	return ""
}

func absolute(file string) string {
	if !path.IsAbs(file) || strings.HasPrefix(file, "/dev/") {
		return ""
	}
	return path.Clean(file)
}

// ignores says why the daemon runs none of a file's jobs.
func (d daemon) ignores(file string, system, broken, unfinished bool) string {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	switch {
	case d.kind == absent:
		return NoDaemon
	case d.kind == busybox && (system || d.spool != "" && path.Dir(file) != d.spool):
		return "busybox crond does not read this file"
	case d.kind != debian:
		return ""
	case path.Dir(file) == systemDir && strings.Trim(path.Base(file), allowed) != "":
		return "cron ignores a file in /etc/cron.d whose name has a dot or another odd character"
	case !system && path.Dir(file) != debianSpool:
		return "cron does not read this file"
	case broken:
		return "cron ignores the whole file, because another line has an error"
	case unfinished:
		return "cron ignores the whole file, because it does not end in a newline"
	default:
		return ""
	}
}

// LogsFailures reports whether a run with no failure in the log has not failed.
func (t Table) LogsFailures() bool { return t.daemon.logsFailures }

// MayLogFailures is a quick test of whether the host's cron is set to log the jobs that fail. Only Debian's can be.
func MayLogFailures(ctx context.Context, m machine.Machine) (bool, error) {
	d, _, err := debianDaemon(ctx, m)
	return Table{daemon: d}.MayLogFailures(), err
}

// MayLogFailures is also true of a daemon whose options the account can't see.
func (t Table) MayLogFailures() bool { return t.daemon.logsFailures || t.daemon.hidden }

// debianDaemon finds Debian's cron without a look at every process.
func debianDaemon(ctx context.Context, m machine.Machine) (d daemon, known bool, _ error) {
	files, err := m.ReadFiles(ctx, "/run/crond.pid", "/etc/debian_version")
	if err != nil || len(files) < 2 {
		return d, false, err
	}
	i := slices.IndexFunc(files, func(f machine.File) bool { return f.Path == "/run/crond.pid" })
	pid, _ := strconv.Atoi(strings.TrimSpace(string(files[i].Data))) // no process is 0
	if files, err = m.ReadFiles(ctx, "/proc/"+strconv.Itoa(pid)+"/cmdline", "/proc/1/cmdline"); len(files) == 0 {
		return daemon{kind: debian, hidden: true}, err == nil, err
	}
	for _, file := range files {
		if d = daemonOf(strings.Split(string(file.Data), "\x00"), false); d.kind == debian {
			return d, true, err
		}
	}
	return d, false, err
}
