package systemd

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"labhand/backends/systemd"
	"labhand/schema"
)

// A job is done once a simple service has forked, so the unit is watched for a while after it.
const (
	holdFor   = 2 * time.Second
	holdCheck = 200 * time.Millisecond
)

func runJob(ctx context.Context, c *systemd.Client, j job) (unitChange, error) {
	defer c.Pin(ctx, j.unit)()
	before, err := c.Unit(ctx, j.unit)
	if err != nil {
		return unitChange{}, schema.Unsent(err)
	}
	began := time.Now()
	schema.Progress(ctx, "waiting for systemd to %s %s", j.verb, j.unit)
	outcome, err := c.Run(ctx, j.verb, j.unit)
	if err != nil {
		return unitChange{}, err
	}
	u, err := c.Unit(ctx, j.unit)
	switch {
	case err != nil:
		return unitChange{}, err
	case outcome == systemd.JobUnseen && j.verb == systemd.Reload:
		return unitChange{}, schema.Errorf(schema.Unavailable, "the reload ended while systemd could not be reached")
	case outcome != systemd.JobDone && outcome != systemd.JobUnseen:
		return unitChange{}, failure(ctx, c, u, began, jobFailure(ctx, c, j.verb, outcome, u))
	case j.verb == systemd.Stop:
		return stopped(ctx, c, before, u, began)
	case j.verb == systemd.Start && before.ActiveState == "active" && u.Invocation == before.Invocation:
		return changeOf(u, false), nil
	}
	u, why, err := hold(ctx, c, u)
	if err == nil && why != "" {
		err = failure(ctx, c, u, began, why)
	}
	return changeOf(u, true), err
}

// hold watches a unit whose job is done, and says why if it does not stay up.
func hold(ctx context.Context, r reader, u systemd.Unit) (_ systemd.Unit, why string, err error) {
	first := u
	for until := time.Now().Add(holdFor); ; {
		switch {
		case !u.Running() && len(u.FailedConditions) > 0:
			return u, "was not started, because " + strings.Join(u.FailedConditions, " and ") + " does not hold", nil
		case u.ActiveState == "inactive" && u.Result == "exec-condition":
			return u, "was not started, because its ExecCondition does not hold", nil
		case u.ActiveState == "inactive" && (u.Type == "oneshot" || len(u.TriggeredBy) > 0):
			return u, "", nil // it is meant to end
		case !u.Running() || u.AwaitsRestart():
			return u, "did not stay up: " + ending(u), nil
		case u.Invocation != first.Invocation:
			return u, "did not stay up, and systemd has restarted it", nil
		case u.ActiveState == "active" && (time.Now().After(until) || u.MainPID == 0 && u.SubState != "running"):
			return u, "", nil
		case u.ActiveState != "deactivating" && time.Now().After(until):
			return u, "", nil
		}
		if err := schema.Sleep(ctx, holdCheck); err != nil {
			return u, "", err
		}
		if u, err = r.Unit(ctx, u.Name); err != nil {
			return u, "", err
		}
	}
}

// stopped reports a stop. One that ends in failed has still stopped the unit, and says so in problem.
func stopped(ctx context.Context, r reader, before, u systemd.Unit, began time.Time) (unitChange, error) {
	if u.Running() {
		return unitChange{}, failure(ctx, r, u, began, "was stopped, and something has started it again")
	}
	change := changeOf(u, before.Running())
	triggers, err := loadAll(ctx, r, u.TriggeredBy)
	for _, trigger := range triggers {
		if err == nil && trigger.Running() {
			change.TriggeredBy = append(change.TriggeredBy, trigger.Name)
		}
	}
	return change, err
}

func jobFailure(ctx context.Context, r reader, verb systemd.Verb, outcome string, u systemd.Unit) string {
	why := "its job ended as " + outcome
	switch {
	case outcome == "dependency":
		why = "a unit that it requires failed"
		if failed, _ := failedDependencies(ctx, r, u); len(failed) > 0 { // the failure stands without the detail
			why = "it requires " + failed[0].Name + " (" + failed[0].Problem + ")"
		}
	case len(u.FailedConditions) > 0:
		why = strings.Join(u.FailedConditions, " and ") + " does not hold"
	case verb != systemd.Reload && u.Result != "success":
		why = ending(u)
	}
	return fmt.Sprintf("failed to %s: %s", verb, why)
}

// failure is the error for a job that went wrong, with the unit's last lines.
func failure(ctx context.Context, r reader, u systemd.Unit, began time.Time, what string) error {
	const (
		lines = 8
		// journald takes a moment to store a line, and the host's clock may differ from ours.
		settle, skew = 300 * time.Millisecond, time.Minute
	)
	_ = schema.Sleep(ctx, settle) // an ended context shows in the search
	log, err := search(ctx, r, systemd.Query{Unit: u.Name, Limit: lines, Window: schema.Window{Since: began.Add(-skew)}}, "")
	message := fmt.Sprintf("%s %s. It is now %s.", u.Name, what, u.ActiveState)
	if envs, _ := r.Environments(ctx, u.Name); len(envs[u.Name].Missing) > 0 { // the failure stands without the detail
		message += " It can't start, since " + lacks(envs[u.Name]) + "."
	}
	if err = cmp.Or(err, r.JournalAccess(ctx)); err != nil {
		message += " Its log can't be read: " + schema.AsError(err).Message
	} else if len(log.Items) > 0 {
		var quoted []string
		for _, line := range log.Items {
			quoted = append(quoted, fmt.Sprintf("%q", schema.Cut(line.Text, 160)))
		}
		message += " Its last log lines: " + strings.Join(quoted, " ")
	}
	e := schema.Errorf(schema.Failed, "%s", message)
	if u.Result == "start-limit-hit" || strings.Contains(message, "repeated too quickly") {
		e = e.Hint("systemd_reset_failed clears the start limit")
	}
	return e.Hint("See systemd_logs")
}
