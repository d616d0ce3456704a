package monitor

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"labhand/internal/history"
	"labhand/internal/look"
	"labhand/internal/state"
	"labhand/schema"
)

const maxWhatBytes = 500

// changes gives an event for each thing that is set up otherwise than at the last look.
func (m *monitor) changes(ctx context.Context, now time.Time, s *sight) (events []history.Event) {
	last := m.memory.Sites[s.site.String()].Looked
	own := sync.OnceValue(func() []state.Entry { return m.ownChanges(last) })
	for _, f := range schema.Where(s.survey, func(f look.Finding) bool { return len(f.Listed) > 0 }) {
		key := look.SourceKey(f.Source)
		facts, err := m.store.Facts(key)
		if !m.warn(err) {
			continue
		}
		var found []history.Event
		facts.Salt = cmp.Or(facts.Salt, rand.Text())
		dirty := false
		for _, kind := range f.Listed {
			before, known := facts.Kinds[kind]
			facts.Kinds[kind] = factsOf(ctx, facts.Salt, kind, f.Facts)
			if dirty = dirty || !known; known { // the first list is where changes start from
				found = append(found, differences(kind, before, facts.Kinds[kind])...)
			}
		}
		// What could not be saved is found again at the next look.
		if (dirty || len(found) > 0) && m.warn(m.store.SaveFacts(key, facts)) {
			for _, e := range found {
				e.Time, e.Tool, e.Target, e.Change = now, f.Provider.Tool, f.Target.Name, true
				if e.Request = requestFor(own(), e); e.Request != "" {
					e.What += ", by labhand's request " + e.Request
				}
				if now.Sub(last) > m.memory.Patience() {
					e.What += ", at some time since " + last.Local().Format(time.RFC3339)
				}
				events = append(events, e)
			}
		}
	}
	return events
}

func factsOf(ctx context.Context, salt, kind string, reported []schema.Fact) map[string]history.Fact {
	facts := map[string]history.Fact{}
	for _, f := range reported {
		if f.Kind != kind {
			continue
		}
		f.Name = schema.Text(ctx, f.Name)
		fact := history.Fact{Object: f.Object, Settings: map[string]string{}, Hidden: map[string]string{}}
		for name, value := range f.Settings {
			fact.Settings[name] = schema.Text(ctx, value)
		}
		for name, value := range f.Hidden {
			fact.Hidden[name] = state.HashOf(salt + value)[:4] // too short to tell which secret it was
		}
		facts[f.Name] = fact
	}
	return facts
}

func keysOf[T any](a, b map[string]T) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

func differences(kind string, before, after map[string]history.Fact) (events []history.Event) {
	for _, name := range keysOf(before, after) {
		old, was := before[name]
		fact, is := after[name]
		event := history.Event{Kind: kind, Object: fact.Object}
		switch {
		case !is:
			event.Object, event.What = old.Object, "removed"
		case !was:
			settings := schema.Each(keysOf(fact.Settings, nil), func(key string) string { return key + " " + fact.Settings[key] })
			event.What = strings.TrimSuffix("added, with "+strings.Join(settings, ", "), ", with ")
		case maps.Equal(old.Settings, fact.Settings) && maps.Equal(old.Hidden, fact.Hidden):
			continue
		default:
			event.What = "changed: " + strings.Join(changedSettings(old, fact), ", ")
		}
		event.What = schema.Cut(event.What, maxWhatBytes)
		events = append(events, event)
	}
	return events
}

func changedSettings(old, fact history.Fact) (parts []string) {
	for _, key := range keysOf(old.Settings, fact.Settings) {
		if from, to := old.Settings[key], fact.Settings[key]; from != to && old.Hidden[key]+fact.Hidden[key] == "" {
			parts = append(parts, key+" from "+cmp.Or(from, "none")+" to "+cmp.Or(to, "none"))
		}
	}
	for _, key := range keysOf(old.Hidden, fact.Hidden) {
		switch from, to := old.Hidden[key], fact.Hidden[key]; {
		case from == "" && old.Settings[key] == "":
			parts = append(parts, key+" set")
		case to == "" && fact.Settings[key] == "":
			parts = append(parts, key+" unset")
		case from != to:
			parts = append(parts, key+" changed")
		}
	}
	return parts
}

// ownChanges lists the changes that labhand has made since a time, and those that it is making.
func (m *monitor) ownChanges(since time.Time) (entries []state.Entry) {
	for entry, err := range m.gate.Store.ReadAudit(schema.Window{Since: since}, `"applied":true`) {
		if err == nil && entry.Applied {
			entries = append(entries, entry)
		}
	}
	active, _ := m.gate.Store.Active() // a change then names no request
	for _, r := range schema.Where(active, func(r *state.Request) bool { return r.Status == state.Claimed }) {
		for _, step := range append(r.Steps, state.Step{Target: r.Target, Objects: r.Objects, Shown: r.Shown, Status: state.StepRunning}) {
			if step.Status == state.StepRunning {
				entries = append(entries, state.Entry{
					Request: r.ID, Target: step.Target, Objects: schema.NamesOf(step.Objects), Effects: schema.Each(step.Effects, func(e schema.Effect) string { return e.Name }),
				})
			}
		}
	}
	return entries
}

func requestFor(own []state.Entry, e history.Event) string {
	for _, entry := range slices.Backward(own) {
		if entry.Target == e.Target && slices.ContainsFunc(slices.Concat(entry.Objects, entry.Effects), func(name string) bool { return slices.Contains(e.Object.Names(), name) }) {
			return entry.Request
		}
	}
	return ""
}
