// Package detached runs programs that outlive the connection to their host, and labhand itself. All
// that is known of a run is in its log on the host, so any later process can tell how it ended.
package detached

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
)

const (
	pollEvery = 300 * time.Millisecond
	// pollLimit gives up on a connection that has gone silent, and startLimit on a run that never begins.
	pollLimit  = 20 * time.Second
	startLimit = time.Minute
)

// State is how far a run has come.
type State string

// The states.
const (
	Running State = "running"
	Ended   State = "ended"
	// Interrupted is a run whose process is gone, and which recorded no end, as after a power cut.
	Interrupted State = "interrupted"
	// Unknown is a run with no end recorded, on a host that hides its processes from the account.
	Unknown State = "unknown"
)

// Run is the last run of some name.
type Run struct {
	State  State
	Began  time.Time
	Status int
	Output string

	id string
}

// Runner starts programs as root on one machine, and follows them by a name.
type Runner struct{ Machine machine.Machine }

// Log is the file that holds the output of the last run of a name.
func Log(name string) string { return "/var/log/labhand-" + name + ".log" }

// job runs "$@" into the log, between a first and a last line that Last reads.
const job = `id=$1 log=$2; shift 2; umask 022
echo "labhand: run $id began at $(date +%s) as process $$" >"$log.new" && mv -f "$log.new" "$log" || exit
"$@" </dev/null >>"$log" 2>&1
printf '\nlabhand: run %s ended with status %s\n' "$id" $? >>"$log"`

// Do starts a program, and waits for its end. If ctx ends first, the program goes on.
func (r Runner) Do(ctx context.Context, name string, argv ...string) (Run, error) {
	last, err := r.Last(ctx, name)
	if err != nil {
		return Run{}, schema.Unsent(err)
	}
	if last != nil && last.State == Running {
		return Run{}, schema.Errorf(schema.Conflict, "an earlier %s is still running, and logs to %s", name, Log(name))
	}
	id := rand.Text()
	// A connection that is lost now may still have started it.
	if err := r.start(ctx, name, slices.Concat([]string{"sh", "-c", job, "sh", id, Log(name), "env", "LC_ALL=C"}, argv)); err != nil && !schema.Is(err, schema.Unavailable) {
		return Run{}, err
	}
	return r.await(ctx, name, id)
}

func (r Runner) start(ctx context.Context, name string, argv []string) error {
	_, err := machine.Output(ctx, r.Machine, "test", "-d", "/run/systemd/system")
	if _, exited := errors.AsType[*machine.ExitError](err); exited {
		_, err = machine.Output(ctx, r.Machine, append([]string{"sh", "-c", `command -v setsid >&2 && { setsid "$@" </dev/null >/dev/null 2>&1 & }`, "sh"}, argv...)...)
		return err
	} else if err != nil {
		return err
	}
	// A unit of its own is outside labhand's and the SSH session's, whose processes systemd ends with them.
	words := schema.Each(argv, func(word string) string { return strings.ReplaceAll(word, "$", "$$") })
	_, err = machine.Output(ctx, r.Machine, append([]string{
		"systemd-run", "--quiet", "--collect", "--unit=labhand-" + name, "--description=labhand " + name,
		"--property=KillMode=process", "--property=IgnoreSIGPIPE=no", "--",
	}, words...)...)
	return err
}

func (r Runner) await(ctx context.Context, name, id string) (Run, error) {
	// labhand must not wait for a program that may be waiting for labhand to restart.
	ctx, cancel := schema.UntilShutdown(ctx)
	defer cancel()
	for began := time.Now(); schema.Sleep(ctx, pollEvery) == nil; {
		poll, cancel := context.WithTimeout(ctx, pollLimit)
		run, err := r.Last(poll, name)
		cancel()
		switch {
		case err != nil:
			schema.Progress(ctx, "the host does not answer, and the %s goes on there", name)
			_ = schema.Sleep(ctx, 10*pollEvery) // the loop sees an ended context
		case run != nil && run.id == id && run.State != Running && run.State != Unknown:
			return *run, nil
		case (run == nil || run.id != id) && time.Since(began) > startLimit:
			return Run{}, schema.Errorf(schema.Failed, "the %s did not begin: %s could not be written, as on a full disk", name, Log(name))
		}
	}
	return Run{}, schema.Errorf(schema.Unavailable, "labhand has stopped waiting for the %s, which goes on without it and logs to %s", name, Log(name))
}

// Last reads the last run of a name. It is nil if there has been none.
func (r Runner) Last(ctx context.Context, name string) (*Run, error) {
	run, pid, err := r.read(ctx, name)
	if run == nil || run.State == Ended {
		return run, err
	}
	files, err := r.Machine.ReadFiles(ctx, fmt.Sprintf("/proc/%d/cmdline", pid), "/proc/1/cmdline")
	if err != nil || slices.ContainsFunc(files, func(f machine.File) bool { return strings.Contains(string(f.Data), run.id) }) {
		return run, err
	}
	// It may have ended between the two reads.
	if run, _, err = r.read(ctx, name); run != nil && run.State != Ended {
		if run.State = Interrupted; len(files) == 0 {
			run.State = Unknown
		}
	}
	return run, err
}

func (r Runner) read(ctx context.Context, name string) (_ *Run, pid int, _ error) {
	data, err := machine.ReadFile(ctx, r.Machine, Log(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	first, rest, _ := strings.Cut(string(data), "\n")
	run, began := Run{State: Running}, int64(0)
	if n, _ := fmt.Sscanf(first, "labhand: run %s began at %d as process %d", &run.id, &began, &pid); n != 3 {
		return nil, 0, nil // it has been emptied
	}
	output, last, _ := strings.Cut(rest, "\nlabhand: run "+run.id+" ended with status ")
	run.Began, run.Output = time.Unix(began, 0), output
	status, _, whole := strings.Cut(last, "\n")
	if n, err := strconv.Atoi(status); whole && err == nil {
		run.State, run.Status = Ended, n
	}
	return &run, pid, nil
}
