package lab

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

type timelineInput struct {
	schema.Window
	Contains string `json:"contains"`
}

type event struct {
	Time time.Time `json:"time"`
	place
	Kind string `json:"kind"`
	Name string `json:"name"`
	What string `json:"what"`
}

type timelineResult struct {
	schema.Page[event]
	Since time.Time `json:"since"`
}

// lastDay fills in the ends of a window that were left open.
func lastDay(w schema.Window) schema.Window {
	if w.Until.IsZero() {
		w.Until = time.Now()
	}
	if w.Since.IsZero() {
		w.Since = w.Until.Add(-24 * time.Hour)
	}
	return w
}

func timeline(ctx context.Context, _ *config.Config, in timelineInput) (timelineResult, error) {
	in.Window = lastDay(in.Window)
	all := gather(ctx, schema.TopicEvents, schema.Question{Window: in.Window})
	events := ownChanges(ctx, in.Window, all)
	for _, f := range all.findings {
		for _, e := range f.Events {
			events = append(events, event{e.Time, f.place, e.Kind, schema.Text(ctx, e.Name), schema.Text(ctx, e.What)})
		}
	}
	events = slices.DeleteFunc(events, func(e event) bool {
		return !in.Holds(e.Time) || !schema.Contains(strings.Join([]string{e.name(), e.Kind, e.Name, e.What}, " "), in.Contains)
	})
	schema.Sort(events, func(a, b event) int { return b.Time.Compare(a.Time) })
	return timelineResult{schema.List(events, all.skipped()...), in.Since}, all.blind()
}

// ownChanges reads from the audit log what labhand has changed, in the modules that the caller sees.
func ownChanges(ctx context.Context, window schema.Window, all *gathered) []event {
	scope := gate.ScopeOf(ctx)
	var events []event
	for entry, err := range scope.View.Gate().Store.ReadAudit(window, `"applied":true`) {
		switch module := scope.ModuleOf(entry.Tool); {
		case err != nil:
			all.note("", "labhand's own changes", scope.Reason(err))
			if !errors.Is(err, state.ErrTornLine) {
				return events
			}
		case entry.Applied && module != nil && scope.MayKnow(entry.Tool, entry.Target, entry.Objects):
			outcome := "Done"
			if entry.Outcome != "ok" {
				outcome = "Ended as " + entry.Outcome
			}
			events = append(events, event{entry.Time, placeOf(module, entry.Target), "change", cmp.Or(strings.Join(entry.Objects, ", "), entry.Target),
				entry.Summary + " " + outcome + ", for " + entry.Caller + "."})
		}
	}
	return events
}
