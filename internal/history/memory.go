package history

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"labhand/internal/look"
	"labhand/schema"
)

// Memory is what the monitor carries from one look to the next.
type Memory struct {
	FirstLook time.Time           `json:"first_look,omitzero"`
	LastLook  time.Time           `json:"last_look,omitzero"`
	Every     time.Duration       `json:"every"`
	Gaps      []Gap               `json:"gaps,omitempty"`
	Problems  map[string]*Tracked `json:"problems,omitempty"`
	// Sites has what the last look at each found, beside its problems.
	Sites map[string]*Site `json:"sites,omitempty"`
	// Outbox has, for a hash of each channel, what it has yet to be told.
	Outbox map[string][]Alert `json:"outbox,omitempty"`
	// Digest is the date of the last one.
	Digest string `json:"digest,omitempty"`
}

// Gap is a time without looks.
type Gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Site is the rest of the last look at a host, cluster or server.
type Site struct {
	Looked  time.Time        `json:"looked"`
	Healthy map[string]int   `json:"healthy,omitempty"`
	Skipped []schema.Skipped `json:"skipped,omitempty"`
	// Capacities are those of its series, and Counters their last CPU seconds, by Series.Label.
	Capacities map[string]float64 `json:"capacities,omitempty"`
	Counters   map[string]float64 `json:"counters,omitempty"`
}

// Tracked is a problem that has been seen lately.
type Tracked struct {
	look.Problem
	Site string `json:"site"`
	// Forecast is set for one that comes from the history, which a live look can't find.
	Forecast bool `json:"forecast,omitempty"`
	// Seen and Missed count the last looks in a row with it and without it. Age counts all since the first.
	Seen   int  `json:"seen,omitempty"`
	Missed int  `json:"missed,omitempty"`
	Age    int  `json:"age"`
	Open   bool `json:"open,omitempty"`
	// Turns are the ages at which it last opened or closed.
	Turns    []int `json:"turns,omitempty"`
	Flapping bool  `json:"flapping,omitempty"`
	// Told is what the operator last heard: its severity, or nothing if it is over.
	Told         schema.Severity `json:"told,omitempty"`
	ToldFlapping bool            `json:"told_flapping,omitempty"`
	Evidence     *Evidence       `json:"evidence,omitempty"`
}

// Evidence is the end of an object's log when its problem opened. Rules judge it as a call of Tool.
type Evidence struct {
	Tool   string        `json:"tool"`
	Object schema.Object `json:"object"`
	Lines  []string      `json:"lines"`
}

// Alert is a message for the channels.
type Alert struct {
	Event    string     `json:"event"`
	Time     time.Time  `json:"time"`
	Problems []look.Row `json:"problems"`
	Notes    []string   `json:"notes,omitempty"`
}

// Patience is how long after a look the next is overdue, so that there is a gap. A timer may be slower than every says.
func (m *Memory) Patience() time.Duration { return max(3*m.Every, 30*time.Second) }

// Fresh reports whether the last look is recent enough to stand for the present.
func (m *Memory) Fresh(now time.Time) bool {
	return !m.LastLook.IsZero() && now.Sub(m.LastLook).Abs() <= m.Patience()
}

// GapsIn lists the times in a window that had no looks, from the first look up to now.
func (m *Memory) GapsIn(w schema.Window, now time.Time) []Gap {
	gaps := slices.Clip(m.Gaps)
	if !m.LastLook.IsZero() && now.Sub(m.LastLook) > m.Patience() {
		gaps = append(gaps, Gap{m.LastLook, now})
	}
	return schema.Where(gaps, func(g Gap) bool { return g.To.After(w.Since) && g.From.Before(w.Until) })
}

// Memory returns what was last saved. It is empty if the monitor has never looked.
func (s *Store) Memory() (*Memory, error) {
	m := &Memory{Problems: map[string]*Tracked{}, Sites: map[string]*Site{}, Outbox: map[string][]Alert{}}
	return m, s.load("memory", m)
}

// SaveMemory is for the writer.
func (s *Store) SaveMemory(m *Memory) error { return s.save("memory", m) }

// Facts is how one source's things were set up, by kind and name. A hidden value is kept as a short salted hash.
type Facts struct {
	Salt  string                     `json:"salt"`
	Kinds map[string]map[string]Fact `json:"kinds"`
}

// Fact is one thing's set-up.
type Fact struct {
	Object   schema.Object     `json:"object"`
	Settings map[string]string `json:"settings,omitempty"`
	Hidden   map[string]string `json:"hidden,omitempty"`
}

func factsName(sourceKey string) string {
	return fmt.Sprintf("facts/%.8x", sha256.Sum256([]byte(sourceKey)))
}

// Facts returns what was last saved for a source.
func (s *Store) Facts(sourceKey string) (Facts, error) {
	facts := Facts{Kinds: map[string]map[string]Fact{}}
	err := s.load(factsName(sourceKey), &facts)
	return facts, err
}

// SaveFacts is for the writer.
func (s *Store) SaveFacts(sourceKey string, facts Facts) error {
	return s.save(factsName(sourceKey), facts)
}
