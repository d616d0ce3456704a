package systemd

import (
	"context"
	"fmt"
	"time"

	"labhand/backends/systemd"
	"labhand/schema"
)

// A looping service reads "running" between its deaths. It counts as looping while it has been
// restarted this often and its current run is this young.
const (
	loopRestarts = 3
	loopRun      = 5 * time.Minute
	// A service that waits this long after a clean exit is using Restart= as a timer.
	deliberateDelay = 30 * time.Second
)

// fault is what is wrong with a unit. Its zero value is a unit that is well, or stopped on purpose.
type fault struct {
	severity schema.Severity
	facts    string
	// quiet is set if the unit has not run into anything, so that its state tells more than its log.
	quiet bool
}

func diagnose(u systemd.Unit, now time.Time) fault {
	quick := u.RestartDelay < deliberateDelay
	switch {
	case u.ActiveState == "failed":
		return fault{severity: schema.SeverityCritical, facts: "failed: " + ending(u)}
	case u.AwaitsRestart() && (quick || u.Result != "success"):
		return fault{severity: schema.SeverityCritical, facts: "restart loop: " + schema.Count(u.Restarts, "restart") + ", " + ending(u)}
	case u.Running() && quick && u.Restarts >= loopRestarts && now.Sub(u.Started) < loopRun:
		up := max(0, now.Sub(u.Started)).Round(time.Second)
		return fault{severity: schema.SeverityCritical, facts: fmt.Sprintf("restart loop: %s, up for %s", schema.Count(u.Restarts, "restart"), schema.Duration(up))}
	case badlyLoaded(u.LoadState):
		return fault{severity: schema.SeverityWarning, facts: "its unit file has an error"}
	default:
		return fault{}
	}
}

func badlyLoaded(state string) bool { return state == "bad-setting" || state == "error" }

// ending says how a unit's last run ended.
func ending(u systemd.Unit) string {
	var process string
	switch {
	case u.Signal != nil:
		process = fmt.Sprintf("killed by signal %d", *u.Signal)
	case u.ExitStatus != nil && (*u.ExitStatus != 0 || u.Result == "success"):
		process = fmt.Sprintf("exit status %d", *u.ExitStatus)
	}
	switch {
	case u.Result == "oom-kill" && u.MemoryMax != nil:
		return fmt.Sprintf("OOM-killed, with a limit of %v MB", schema.MB(*u.MemoryMax))
	case u.Result == "oom-kill":
		return "OOM-killed"
	case process == "" && u.Result == "":
		return "no result recorded"
	case process == "":
		return "result " + u.Result
	case u.Result == "exit-code" || u.Result == "signal" || u.Result == "success":
		return process
	default:
		return u.Result + ", " + process
	}
}

// diagnoseAll reads in full only the units that a list gives reason to suspect.
func diagnoseAll(ctx context.Context, r reader, units []systemd.Listed) (map[string]fault, error) {
	atBoot, err := wantedAtBoot(ctx, r)
	if err != nil {
		return nil, err
	}
	each, errs := schema.Map(ctx, systemd.Parallel, units, func(ctx context.Context, listed systemd.Listed) (fault, error) {
		switch {
		case listed.ActiveState == "failed" || listed.ActiveState == "activating" || badlyLoaded(listed.LoadState):
		case listed.ActiveState == "inactive" && listed.LoadState == "loaded" && atBoot[listed.Name]:
			u, err := r.Unit(ctx, listed.Name)
			if err != nil {
				return fault{}, err
			}
			return dormant(ctx, r, u)
		case listed.ActiveState == "inactive" || listed.SubState == "exited" || systemd.TypeOf(listed.Name) != "service":
			return fault{}, nil
		default:
			if n, err := r.Restarts(ctx, listed.Name); err != nil || n < loopRestarts {
				return fault{}, err
			}
		}
		u, err := r.Unit(ctx, listed.Name)
		return diagnose(u, time.Now()), err
	})
	faults := map[string]fault{}
	for i, f := range each {
		faults[units[i].Name] = f
	}
	return faults, firstError(errs)
}
