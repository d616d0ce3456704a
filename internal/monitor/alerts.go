package monitor

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"labhand/internal/config"
	"labhand/internal/history"
	"labhand/internal/look"
	"labhand/internal/notify"
	"labhand/schema"
)

// These count looks.
const (
	// confirm is how many in a row open a problem, or close it.
	confirm = 2
	// A problem flaps once it has opened three times within flapWindow, and until it has kept still for calm.
	flapTurns, flapWindow, calm = 5, 60, 20
)

func (m *monitor) tracked() []*history.Tracked {
	return schema.Each(slices.Sorted(maps.Keys(m.memory.Problems)), func(key string) *history.Tracked { return m.memory.Problems[key] })
}

// track counts a look for each of its site's problems, and returns an event for each that opened or closed.
func (m *monitor) track(now time.Time, s *sight) []history.Event {
	seen, known := map[string]bool{}, m.tracked()
	for i, p := range slices.Concat(s.problems, s.forecasts) {
		forecast, t := i >= len(s.problems), m.memory.Problems[p.Key]
		explained := slices.ContainsFunc(s.problems, func(other look.Problem) bool { return other.Explains(p) }) ||
			slices.ContainsFunc(known, func(other *history.Tracked) bool {
				return other.Seen > 0 && other.Site != s.site.String() && other.Explains(p)
			})
		if explained && (t == nil || !t.Open) {
			continue
		}
		if t == nil {
			t = &history.Tracked{Site: s.site.String(), Forecast: forecast}
			m.memory.Problems[p.Key] = t
		}
		if p.Since = t.Since; !t.Open && t.Seen == 0 {
			p.Since = now
		}
		t.Problem, t.Seen, t.Missed, seen[p.Key] = p, t.Seen+1, 0, true
		if evidence := s.evidence[p.Target+"/"+p.Name]; evidence != nil && !t.Open {
			t.Evidence = evidence
		}
	}
	return m.age(now, s, seen)
}

// age moves each of the site's problems on by one look, unless that could not have seen it.
func (m *monitor) age(now time.Time, s *sight, seen map[string]bool) (events []history.Event) {
	for _, t := range m.tracked() {
		if t.Site != s.site.String() || !seen[t.Key] && s.unsure(t) {
			continue
		}
		if t.Age++; !seen[t.Key] {
			t.Seen, t.Missed = 0, t.Missed+1
		}
		if t.Open && t.Missed >= confirm || !t.Open && t.Seen >= confirm {
			events = append(events, turn(now, t))
		}
		if t.Flapping && t.Age-t.Turns[len(t.Turns)-1] >= calm {
			t.Flapping, t.ToldFlapping, t.Turns = false, false, t.Turns[len(t.Turns)-1:]
		}
		if !t.Open && t.Told == "" && t.Missed > 0 && (len(t.Turns) == 0 || t.Missed > flapWindow) {
			delete(m.memory.Problems, t.Key)
		}
	}
	return events
}

// turn opens a problem, or closes it.
func turn(now time.Time, t *history.Tracked) history.Event {
	t.Open, t.Turns = !t.Open, append(t.Turns[max(0, len(t.Turns)-flapTurns+1):], t.Age)
	event := history.Event{Time: now, Tool: t.Tool, Target: t.Target, Kind: "problem", Object: schema.Object{Name: t.Name}, What: t.Facts, Evidence: t.Evidence}
	if t.Open {
		t.Flapping = t.Flapping || len(t.Turns) == flapTurns && t.Age-t.Turns[0] <= flapWindow
		return event
	}
	event.Kind, event.What, event.Evidence, t.Evidence = "resolved", "no longer: "+t.Facts, nil, nil
	return event
}

// announce queues what differs from what the operator last heard. What a silence holds back is told when that ends.
func (m *monitor) announce(now time.Time) {
	silences, err := m.gate.Store.Silences()
	m.warn(err)
	opened, closed := history.Alert{Event: notify.EventProblem, Time: now}, history.Alert{Event: notify.EventResolved, Time: now}
	for _, t := range m.tracked() {
		row := t.Row
		switch {
		case !silences.Until(now, t.Names()...).IsZero(), t.ToldFlapping:
		case t.Flapping:
			row.Facts = "flapping: it keeps coming and going, and is not told again until it keeps still. " + row.Facts
			opened.Problems, t.Told, t.ToldFlapping = append(opened.Problems, row), t.Severity, true
		case t.Open && (t.Told == "" || t.Told == schema.SeverityWarning && t.Severity == schema.SeverityCritical):
			opened.Problems, t.Told = append(opened.Problems, row), t.Severity
		case !t.Open && t.Told != "":
			row.Next = nil
			closed.Problems, t.Told = append(closed.Problems, row), ""
		}
	}
	for _, alert := range []history.Alert{opened, closed} {
		if len(alert.Problems) > 0 {
			m.queue(alert)
		}
	}
}

// digest queues the day's summary once its time has come.
func (m *monitor) digest(now time.Time) {
	at, today := m.gate.Config.Monitor.WithDefaults().Digest, now.Local().Format(time.DateOnly)
	if at == "" || m.memory.Digest == today || now.Local().Format("15:04") < at {
		return
	}
	m.memory.Digest = today
	window := schema.Window{Since: now.Add(-24 * time.Hour), Until: now}
	alert := history.Alert{Event: notify.EventDigest, Time: now, Problems: []look.Row{}}
	for _, t := range m.tracked() {
		if (t.Open || t.Seen > 0) && !config.Match(m.gate.Config.Ignore, t.Name) {
			alert.Problems = append(alert.Problems, t.Row)
		}
	}
	events, err := m.store.Events(window)
	count := func(keep func(history.Event) bool) int { return len(schema.Where(events, keep)) }
	if m.warn(err) {
		alert.Notes = append(alert.Notes, fmt.Sprintf("In the last day: %s opened, %d closed, %s by labhand and %d by others.",
			schema.Count(count(func(e history.Event) bool { return e.Kind == "problem" }), "problem"), count(func(e history.Event) bool { return e.Kind == "resolved" }),
			schema.Count(count(func(e history.Event) bool { return e.Request != "" }), "change"), count(func(e history.Event) bool { return e.Change && e.Request == "" })))
	}
	for _, gap := range m.memory.GapsIn(window, now) {
		alert.Notes = append(alert.Notes, fmt.Sprintf("The monitor did not look for %s, until %s.", history.About(gap.To.Sub(gap.From)), gap.To.Local().Format("15:04")))
	}
	for _, name := range slices.Sorted(maps.Keys(m.memory.Sites)) {
		for _, skipped := range m.memory.Sites[name].Skipped {
			alert.Notes = append(alert.Notes, "Not checked: "+skipped.Source+".")
		}
	}
	m.queue(alert)
}
