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
	"labhand/internal/look"
	"labhand/internal/state"
	"labhand/schema"
)

type timelineInput struct {
	schema.Window
	Contains string `json:"contains"`
}

// Event is a row of the timeline.
type Event struct {
	Time time.Time `json:"time"`
	look.Place
	Kind     string   `json:"kind"`
	Name     string   `json:"name"`
	What     string   `json:"what"`
	Request  string   `json:"request,omitempty" help:"Set for a change that labhand made"`
	Evidence []string `json:"evidence,omitempty" help:"The last log lines when a problem opened"`
}

type timelineResult struct {
	schema.Page[Event]
	Since time.Time `json:"since"`
	Note  string    `json:"note,omitempty"`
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
	all := look.Gather(ctx, schema.TopicEvents, schema.Question{Window: in.Window})
	events, note := recalled(ctx, in.Window, all)
	blind := all.Blind()
	if len(events) > 0 {
		blind = nil // the monitor knows of a host that is down now
	}
	events = append(events, ownChanges(ctx, in.Window, all)...)
	for _, f := range all.Findings {
		for _, e := range schema.Where(f.Events, func(e schema.Event) bool { return !covered(all, f, e) }) {
			events = append(events, Event{Time: e.Time, Place: f.Place, Kind: e.Kind, Name: schema.Text(ctx, e.Name), What: schema.Text(ctx, e.What)})
		}
	}
	events = slices.DeleteFunc(events, func(e Event) bool {
		return !in.Holds(e.Time) || !schema.Contains(strings.Join([]string{e.Where(), e.Kind, e.Name, e.What}, " "), in.Contains)
	})
	schema.Sort(events, func(a, b Event) int { return b.Time.Compare(a.Time) })
	return timelineResult{schema.List(events, all.Skipped()...), in.Since, note}, blind
}

// covered reports whether another module of the same target tells an event better.
func covered(all *look.Gathered, own look.Finding, e schema.Event) bool {
	return slices.ContainsFunc(all.Findings, func(f look.Finding) bool {
		return f.Source != own.Source && f.Target.Name == own.Target.Name && slices.ContainsFunc(f.Events, func(other schema.Event) bool {
			return other.Covers == e.Name && other.Time.Sub(e.Time).Abs() < schema.SameMoment
		})
	})
}

// ownChanges reads from the audit log what labhand has changed, in the modules that the caller sees.
func ownChanges(ctx context.Context, window schema.Window, all *look.Gathered) []Event {
	scope := gate.ScopeOf(ctx)
	var events []Event
	for entry, err := range scope.View.Gate().Store.ReadAudit(window, `"applied":true`) {
		switch module := scope.ModuleOf(entry.Tool); {
		case err != nil:
			all.Note("", "labhand's own changes", scope.Reason(err))
			if !errors.Is(err, state.ErrTornLine) {
				return events
			}
		case entry.Applied && module != nil && scope.MayKnow(entry.Tool, entry.Target, entry.Objects):
			outcome := "Done"
			if entry.Outcome != "ok" {
				outcome = "Ended as " + entry.Outcome
			}
			events = append(events, Event{
				Time: entry.Time, Place: look.PlaceOf(module, entry.Target), Kind: "change", Name: cmp.Or(strings.Join(entry.Objects, ", "), entry.Target),
				What: entry.Summary + " " + outcome + ", for " + entry.Caller + ".", Request: entry.Request,
			})
		}
	}
	return events
}

// evidenceShown is how many of the kept lines a row has.
const evidenceShown = 5

// recalled gives what the monitor has noticed, as far as the caller may know of it, or says why there is nothing.
func recalled(ctx context.Context, window schema.Window, all *look.Gathered) (events []Event, note string) {
	scope, store := gate.ScopeOf(ctx), historyOf(ctx)
	memory, err := store.Memory()
	if err == nil && memory.LastLook.IsZero() {
		return nil, "Changes made by hand are not listed, because the monitor has never looked. " + turnOn + "."
	}
	kept, readErr := store.Events(window)
	if err = cmp.Or(err, readErr); err != nil {
		all.Note("", "the monitor's history", scope.Reason(err))
	}
	for _, gap := range gapsIn(memory, window) {
		all.Note("", gap.Source, gap.Reason)
	}
	for _, e := range kept {
		row := Event{Time: e.Time, Kind: e.Kind, Name: e.Object.Name, What: e.What, Request: e.Request}
		if module := scope.ModuleOf(e.Tool); module != nil && scope.MayRecall(e.Tool, e.Target, e.Object) {
			row.Place = look.PlaceAmong(scope.View.Gate().Modules(), module, e.Target)
		} else if e.Tool != "" || !scope.SeesAll(schema.TopicPresence) { // a name that is expected and does not exist is of no module
			continue
		}
		if ev := e.Evidence; ev != nil && scope.View.Tool(ev.Tool) != nil && scope.AllowsObject(ev.Tool, e.Target, ev.Object) {
			row.Evidence = ev.Lines[max(0, len(ev.Lines)-evidenceShown):]
		} else if ev != nil {
			all.Note(e.Target, "the kept log lines of "+e.Object.Name, "this caller may not read that log.")
		}
		events = append(events, row)
	}
	if memory.FirstLook.After(window.Since) {
		note = "Changes made by hand are listed only from " + stamp(memory.FirstLook) + ", when the monitor first looked."
	}
	return events, note
}
