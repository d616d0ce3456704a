package history

import (
	"slices"
	"time"

	"labhand/schema"
)

const (
	// fewestPoints is how many a forecast needs.
	fewestPoints = 8
	// A forecast goes by two weeks, and looks for a sudden rise in the last hours.
	longView, shortView = 14 * day, 3 * time.Hour
	// reach is how many times further ahead than it has looked back a forecast is trusted for a warning.
	reach = 10
)

// Forecast says when something that has been rising steadily is full.
type Forecast struct {
	Days, PerDay float64
	// From is the time that the rise was seen over.
	From time.Duration
}

// Trusted reports whether the rise has lasted long enough to warn of where it leads.
func (f Forecast) Trusted() bool { return f.Days <= reach*days(f.From) }

func days(d time.Duration) float64 { return float64(d) / float64(day) }

// Forecasts gives one for each wanted series that rises, by its site and label. capacity is 0 for one that can't be full.
func (s *Store) Forecasts(now time.Time, holding string, capacity func(Series) float64) (map[[2]string]Forecast, error) {
	wanted := func(series Series) bool { return capacity(series) > 0 }
	long, err := s.Read(now.Add(-longView), now, holding, wanted)
	if err != nil {
		return nil, err
	}
	short, err := s.Read(now.Add(-shortView), now, holding, wanted)
	forecasts := map[[2]string]Forecast{}
	for _, recent := range short {
		if i := slices.IndexFunc(long, func(t *Trace) bool { return t.same(recent.Series) }); i >= 0 {
			if f, rises := forecast(long[i].Points, recent.Points, capacity(recent.Series)); rises {
				forecasts[[2]string{recent.Site, recent.Label()}] = f
			}
		}
	}
	return forecasts, err
}

// forecast takes the soonest of several views, a trusted one first. A short view counts only if its rise has
// gone well past every earlier peak, since a backup that is written and pruned rises like that each night.
func forecast(long, recent []Point, capacity float64) (soonest Forecast, rises bool) {
	last := recent[len(recent)-1]
	older := schema.Where(long, func(p Point) bool { return p.Time.Before(recent[0].Time.Truncate(time.Hour)) })
	all := slices.Concat(older, recent)
	lastDay := schema.Where(long, func(p Point) bool { return last.Time.Sub(p.Time) <= day })
	for _, view := range [][]Point{hourly(long), hourly(lastDay), recent, recent[max(0, len(recent)-3*fewestPoints):], recent[max(0, len(recent)-fewestPoints):]} {
		f, ok := project(view, capacity)
		if !ok {
			continue
		}
		if before := schema.Where(all, func(p Point) bool { return p.Time.Before(view[0].Time) }); len(before) > 0 && last.Max-Merge(before).Max < (last.Max-view[0].Min)/2 {
			continue
		}
		if !rises || f.Trusted() && !soonest.Trusted() || f.Trusted() && f.Days < soonest.Days/2 {
			soonest, rises = f, true
		}
	}
	return soonest, rises
}

// hourly merges the looks of the hour that has not ended, so that they weigh as one.
func hourly(points []Point) (merged []Point) {
	for len(points) > 0 {
		n := 1
		for n < len(points) && points[n].Time.Truncate(time.Hour).Equal(points[0].Time.Truncate(time.Hour)) {
			n++
		}
		merged, points = append(merged, Merge(points[:n])), points[n:]
	}
	return merged
}

// project follows the lowest values of a view's days, or of its quarters, since those are what stays.
// Most of them must rise, so one large copy is no trend. What is free is counted from the last peak.
func project(view []Point, capacity float64) (f Forecast, rises bool) {
	if len(view) < fewestPoints {
		return f, false
	}
	end := view[len(view)-1].Time
	f.From = end.Sub(view[0].Time)
	var blocks []Point
	if whole := int(f.From / day); whole >= 3 {
		for n := whole; n > 0; n-- {
			if own := schema.Where(view, func(p Point) bool { return int(end.Sub(p.Time)/day) == n-1 }); len(own) > 0 {
				blocks = append(blocks, Merge(own))
			}
		}
	} else {
		for n := range 4 {
			blocks = append(blocks, Merge(view[n*len(view)/4:(n+1)*len(view)/4]))
		}
	}
	var slopes []float64
	for i := 1; i < len(blocks); i++ {
		slopes = append(slopes, (blocks[i].Min-blocks[i-1].Min)/days(max(time.Millisecond, blocks[i].Time.Sub(blocks[i-1].Time))))
	}
	if slices.Sort(slopes); len(slopes) < 2 || slopes[(len(slopes)-1)/3] <= 0 {
		return f, false
	}
	f.PerDay = slopes[len(slopes)/2]
	f.Days = max(0, capacity-blocks[len(blocks)-1].Max) / f.PerDay
	return f, true
}

// About writes a duration in its largest fitting unit.
func About(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{day, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}} {
		if d >= 2*unit.size {
			return schema.Count(int(d.Round(unit.size)/unit.size), unit.name)
		}
	}
	return schema.Count(int(d.Round(time.Second)/time.Second), "second")
}
