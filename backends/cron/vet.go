package cron

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
)

// vetted is what Debian's cron looks at beside a crontab's text.
type vetted struct {
	// strangers are the jobs' users that have no account.
	strangers map[string]bool
	stats     map[string]stat
}

type stat struct {
	owner string
	mode  uint64
}

// vet finds nothing where the host lacks the programs for it.
func vet(ctx context.Context, m machine.Machine, jobs []Job) vetted {
	const script = `for word; do case $word in
/*) stat -L -c '%a %U %n' -- "$word" ;;
*) id -u -- "$word" >/dev/null; [ $? != 1 ] || printf '%s\n' "$word" ;;
esac; done 2>/dev/null; true`
	words := slices.Concat(schema.Each(jobs, func(j Job) string { return j.File }), schema.Each(jobs, func(j Job) string { return j.User }))
	words = schema.Where(slices.Compact(slices.Sorted(slices.Values(words))), func(word string) bool { return word != "" && word != "root" })
	out, _ := machine.Output(ctx, m, append([]string{"sh", "-c", script, "sh"}, words...)...)
	v := vetted{strangers: map[string]bool{}, stats: map[string]stat{}}
	// A path in the place of the user is the command of a line that lacks one.
	for _, job := range jobs {
		v.strangers[job.User] = strings.Contains(job.User, "/")
	}
	for line := range strings.Lines(string(out)) {
		if fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3); len(fields) == 3 {
			mode, _ := strconv.ParseUint(fields[0], 8, 32) // stat wrote it
			v.stats[fields[2]] = stat{fields[1], mode}
		} else {
			v.strangers[fields[0]] = true
		}
	}
	return v
}

// distrusts says why the daemon ignores a file, whatever is in it.
func (v vetted) distrusts(file string, system bool) string {
	switch s, known := v.stats[file]; {
	case !known:
		return ""
	case system && s.owner != "root":
		return "cron ignores the file, because root does not own it"
	case system && s.mode&0o022 != 0:
		return "cron ignores the file, because its group or others may write it"
	case !system && v.strangers[path.Base(file)]:
		return "cron ignores the file, because no account has its name"
	case !system && s.mode != 0o600:
		return "cron ignores the file, because its mode is not 0600"
	default:
		return ""
	}
}
