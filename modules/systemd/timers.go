package systemd

import (
	"context"
	"strings"
	"time"

	"labhand/backends/systemd"
	"labhand/schema"
)

type timerRow struct {
	Name       string    `json:"name"`
	State      string    `json:"state"`
	Unit       string    `json:"unit,omitempty"`
	Schedule   string    `json:"schedule,omitempty"`
	NextRun    time.Time `json:"next_run"`
	LastRun    time.Time `json:"last_run"`
	LastResult string    `json:"last_result,omitempty" help:"Of its unit. Absent if that has not run since the boot"`
}

type timerList struct {
	schema.Page[timerRow]
	schema.Leads
}

func listTimers(ctx context.Context, r reader, in account) (timerList, error) {
	r, err := in.manager(ctx, r)
	if err != nil {
		return timerList{}, err
	}
	timers, _, err := allUnits(ctx, r, "timer")
	if err != nil {
		return timerList{}, err
	}
	rows, errs := schema.Map(ctx, systemd.Parallel, timers, func(ctx context.Context, listed systemd.Listed) (timerRow, error) {
		timer, err := r.Unit(ctx, listed.Name)
		row := timerRow{Name: listed.Name, State: timer.ActiveState, Schedule: strings.Join(timer.Schedule, ", "), NextRun: timer.Next, LastRun: timer.Last}
		if timer.LoadState == "masked" {
			row.State = timer.LoadState
		}
		if err != nil || len(timer.Triggers) == 0 {
			return row, err
		}
		u, err := r.Unit(ctx, timer.Triggers[0])
		switch row.Unit, row.LastResult = u.Name, lastResult(u); {
		case u.Running() && !u.AwaitsRestart() && u.SubState != "exited":
			row.LastResult = "still running"
		case row.LastResult != "" && row.LastResult != "success":
			row.LastResult = "failed: " + ending(u)
		}
		return row, err
	})
	var calls []schema.Call
	for _, row := range rows {
		if strings.HasPrefix(row.LastResult, "failed") {
			calls = append(calls, in.call("systemd_logs", row.Unit))
		}
	}
	return timerList{schema.List(rows), schema.Suggest(ctx, calls...)}, firstError(errs)
}
