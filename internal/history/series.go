package history

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"labhand/schema"
)

// Series is one figure of one thing. Rules judge it as a call of Tool on Target for Object.
type Series struct {
	Site   string        `json:"site"`
	Target string        `json:"target"`
	Tool   string        `json:"tool"`
	Kind   string        `json:"kind"`
	Object schema.Object `json:"object"`
	Metric schema.Metric `json:"metric"`
}

// Label tells a series from the others of its site, whatever becomes of its aliases and groups.
func (s Series) Label() string { return s.Kind + "/" + s.Object.Name + "/" + string(s.Metric) }

func (s Series) same(other Series) bool { return s.Site == other.Site && s.Label() == other.Label() }

// Figure is the value of a series at a look.
type Figure struct {
	Series
	Value float64
}

// tier is a directory of files, each named for the UTC time at which it begins.
type tier struct {
	dir, layout string
	// step is the time that one point stands for.
	step time.Duration
}

const day = 24 * time.Hour

// Figures get coarser with age: each look for two days, each hour for five weeks, and then each day.
const (
	looksKept = 2 * day
	hoursKept = 35 * day
)

// tiers are coarsest first. A file of one becomes a frame of the one before.
func tiers() []tier {
	return []tier{{"days", "2006-01", day}, {"hours", time.DateOnly, time.Hour}, {"looks", "2006-01-02T15", time.Millisecond}}
}

func (s *Store) fileOf(t tier, at time.Time) string { return s.path(t.dir, at.UTC().Format(t.layout)) }

type file struct {
	path         string
	begins, ends time.Time
}

// filesIn lists the files that may hold times in a window, oldest first.
func (s *Store) filesIn(t tier, w schema.Window) (files []file, err error) {
	if err := s.checkFormat(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(s.path(t.dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		begins, notOurs := time.Parse(t.layout, entry.Name())
		f := file{s.path(t.dir, entry.Name()), begins, begins.Add(time.Hour)}
		if len(t.layout) < len(time.DateOnly) {
			f.ends = begins.AddDate(0, 1, 0)
		} else if t.layout == time.DateOnly {
			f.ends = begins.Add(day)
		}
		if notOurs == nil && f.ends.After(w.Since) && (w.Until.IsZero() || !begins.After(w.Until)) {
			files = append(files, f)
		}
	}
	return files, err
}

// AddFigures is for the writer. The first figures of an hour also sum up the hours and days that have ended.
func (s *Store) AddFigures(at time.Time, figures []Figure) error {
	points := make(map[string]Point, len(figures))
	for _, f := range figures {
		f.Object.ID = ""                 // a container that is recreated keeps its series
		key, _ := json.Marshal(f.Series) // it has only strings
		points[string(key)] = Point{Min: f.Value}
	}
	all := tiers()
	current, err := readSegment(s.fileOf(all[2], at))
	if err != nil || len(points) == 0 {
		return err
	}
	if current.end == 0 {
		err = errors.Join(s.sumUp(all[2], all[1], at), s.sumUp(all[1], all[0], at))
	}
	return errors.Join(err, current.add(valuesRecord, at, points))
}

// sumUp gives the coarse tier a frame for each ended file of the fine one that it lacks.
func (s *Store) sumUp(fine, coarse tier, now time.Time) error {
	files, err := s.filesIn(fine, schema.Window{})
	if err != nil {
		return err
	}
	into := &segment{}
	for _, f := range schema.Where(files, func(f file) bool { return !f.ends.After(now) }) {
		if path := s.fileOf(coarse, f.begins); path != into.path {
			if into, err = readSegment(path); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(into.frames, func(other frame) bool { return other.time().Equal(f.begins) }) {
			continue
		}
		from, err := readSegment(f.path)
		if err == nil {
			err = into.add(rangesRecord, f.begins, from.summary())
		}
		if into = (&segment{}); err != nil {
			return err
		}
	}
	return nil
}

// Prune is for the writer. It removes what is older than its tier, or keep, allows.
func (s *Store) Prune(now time.Time, keep time.Duration) (err error) {
	all := tiers()
	for t, kept := range map[tier]time.Duration{all[0]: keep, all[1]: min(keep, hoursKept), all[2]: min(keep, looksKept), eventFiles(): keep} {
		files, listErr := s.filesIn(t, schema.Window{Until: now.Add(-kept)})
		err = errors.Join(err, listErr)
		for _, f := range schema.Where(files, func(f file) bool { return now.Sub(f.ends) > kept }) {
			err = errors.Join(err, os.Remove(f.path))
		}
	}
	return err
}

// Trace is a series with its points, oldest first.
type Trace struct {
	Series
	Points []Point
}

// Read gives the series that are wanted, from a time up to now, as finely as that time is kept. Only
// series whose key holds the text, in any case, are looked at.
func (s *Store) Read(since, now time.Time, holding string, wanted func(Series) bool) ([]*Trace, error) {
	r := reading{holding: strings.ToLower(holding), wanted: wanted, byKey: map[string]*Trace{}}
	all, from := tiers(), since
	if age := now.Sub(since); age <= looksKept {
		all = all[2:]
	} else if age <= hoursKept {
		all = all[1:]
	}
	for _, t := range all {
		files, err := s.filesIn(t, schema.Window{Since: from, Until: now})
		if err != nil {
			return nil, err
		}
		start := from
		for _, f := range files {
			segment, err := readSegment(f.path)
			if err != nil {
				return nil, err
			}
			segment.frames = schema.Where(segment.frames, func(f frame) bool { return f.time().Add(t.step).After(start) && !f.time().After(now) })
			r.take(segment)
			for _, f := range segment.frames { // a finer tier goes on from here
				if end := f.time().Add(t.step); end.After(from) {
					from = end
				}
			}
		}
	}
	for _, trace := range r.traces {
		schema.Sort(trace.Points, func(a, b Point) int { return a.Time.Compare(b.Time) })
	}
	return schema.Where(r.traces, func(t *Trace) bool { return len(t.Points) > 0 }), nil
}

// ReadFinest is Read, but gives a series that began after since as finely as its own age allows. A
// summary is dated to the start of its hour or day, which would skew the slope of a short series.
func (s *Store) ReadFinest(since, now time.Time, holding string, wanted func(Series) bool) ([]*Trace, error) {
	traces, err := s.Read(since, now, holding, wanted)
	for _, kept := range []time.Duration{hoursKept, looksKept} {
		young := schema.Where(traces, func(t *Trace) bool { return now.Sub(t.Points[0].Time) < kept })
		if err != nil || len(young) == 0 || now.Sub(since) <= kept {
			continue
		}
		var finer []*Trace
		finer, err = s.Read(now.Add(-kept), now, holding, wanted)
		for _, t := range finer {
			if i := slices.IndexFunc(young, func(old *Trace) bool { return old.same(t.Series) }); i >= 0 {
				*young[i] = *t
			}
		}
	}
	return traces, err
}

type reading struct {
	holding string
	wanted  func(Series) bool
	// byKey has nil for a key that is not wanted.
	byKey  map[string]*Trace
	traces []*Trace
}

func (r *reading) take(s *segment) {
	for i, key := range s.keys {
		trace, known := r.byKey[key]
		if !known {
			trace = r.traceOf(key)
			r.byKey[strings.Clone(key)] = trace
		}
		for j := 0; trace != nil && j < len(s.frames); j++ {
			if p, ok := s.frames[j].point(i); ok {
				trace.Points = append(trace.Points, p)
			}
		}
	}
}

func (r *reading) traceOf(key string) *Trace {
	var series Series
	if !strings.Contains(strings.ToLower(key), r.holding) || json.Unmarshal([]byte(key), &series) != nil || !r.wanted(series) {
		return nil
	}
	for _, trace := range r.traces {
		if trace.same(series) {
			trace.Series = series
			return trace
		}
	}
	r.traces = append(r.traces, &Trace{Series: series})
	return r.traces[len(r.traces)-1]
}
