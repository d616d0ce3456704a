package lab

import (
	"context"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/history"
	"labhand/internal/look"
	"labhand/schema"
	"labhand/schema/jsontree"
)

const (
	trendPoints  = 12
	defaultTrend = 7 * 24 * time.Hour
	// furthestDays is as far as a forecast is given.
	furthestDays = 3650
	mostGaps     = 5
)

type trendInput struct {
	Name  string    `json:"name" arg:"required" max:"1000" help:"A mount, host, container or guest"`
	Since time.Time `json:"since" help:"Default 7d"`
}

// Trend is one figure of one thing over time.
type Trend struct {
	look.Place
	Kind          string           `json:"kind"`
	Name          string           `json:"name"`
	Metric        schema.Metric    `json:"metric"`
	Lowest        float64          `json:"lowest"`
	Highest       float64          `json:"highest"`
	Now           *float64         `json:"now" help:"Absent if the last look did not find it"`
	Capacity      *float64         `json:"capacity"`
	ChangePerDay  *float64         `json:"change_per_day"`
	DaysUntilFull *float64         `json:"days_until_full"`
	Forecast      string           `json:"forecast,omitempty" help:"What days_until_full rests on, or why there is none"`
	From          time.Time        `json:"from"`
	To            time.Time        `json:"to"`
	Points        []jsontree.Value `json:"points" help:"Means of equal stretches between from and to. null is a stretch without looks"`

	trusted bool
}

// Trusted reports whether the rise has lasted long enough for DaysUntilFull to be more than a guess.
func (row *Trend) Trusted() bool { return row.trusted }

func trend(ctx context.Context, _ *config.Config, in trendInput) (page schema.Page[Trend], _ error) {
	scope, store, now, name := gate.ScopeOf(ctx), historyOf(ctx), time.Now(), strings.TrimSpace(in.Name)
	if strings.HasPrefix(name, "/") {
		name = path.Clean(name)
	}
	if in.Since.IsZero() {
		in.Since = now.Add(-defaultTrend)
	}
	if err := schema.Touch(ctx, schema.Object{Name: name}); err != nil {
		return page, err
	}
	memory, err := store.Memory()
	if err != nil {
		return page, err
	}
	if memory.LastLook.IsZero() {
		return page, schema.Errorf(schema.Conflict, "there is no history, because the monitor has never looked").Hint(turnOn)
	}
	var known []string
	wanted := func(s history.Series) bool {
		if !scope.MayRecall(s.Tool, s.Target, s.Object) {
			return false
		}
		known = append(known, s.Object.Name)
		return slices.ContainsFunc(append([]string{s.Object.Name}, s.Object.Aliases...), func(own string) bool { return strings.EqualFold(own, name) })
	}
	if page.Items, err = trends(ctx, memory, in.Since, plain(name), wanted); err == nil && len(page.Items) == 0 {
		_, _ = store.Read(memory.LastLook.Add(-time.Hour), now, "", wanted) // only for near names
		return page, schema.Missing("mount, host, container or guest with figures in that time", name, slices.Compact(slices.Sorted(slices.Values(known)))).
			Hint("The monitor looked from %s to %s", stamp(memory.FirstLook), stamp(memory.LastLook))
	}
	page.Skipped = gapsIn(memory, schema.Window{Since: in.Since, Until: now})
	return page, err
}

// trends reads the wanted series among those whose key holds a text.
func trends(ctx context.Context, memory *history.Memory, since time.Time, holding string, wanted func(history.Series) bool) (rows []Trend, _ error) {
	store, now := historyOf(ctx), time.Now()
	traces, err := store.ReadFinest(since, now, holding, wanted)
	if err != nil || len(traces) == 0 {
		return nil, err
	}
	capacity := func(s history.Series) float64 {
		if site := memory.Sites[s.Site]; site != nil && wanted(s) {
			return site.Capacities[s.Label()]
		}
		return 0
	}
	forecasts, err := store.Forecasts(now, holding, capacity)
	for _, trace := range traces {
		row := rowOf(trace, memory)
		row.Place = look.PlaceOf(gate.ScopeOf(ctx).ModuleOf(trace.Tool), trace.Target)
		if full := capacity(trace.Series); full > 0 {
			forecast, rises := forecasts[[2]string{trace.Site, trace.Label()}]
			row.foresee(full, forecast, rises)
		}
		rows = append(rows, row)
	}
	schema.Sort(rows, func(a, b Trend) int {
		return strings.Compare(a.Where()+a.Kind+string(a.Metric), b.Where()+b.Kind+string(b.Metric))
	})
	return rows, err
}

// plain is the start of a name, up to the first character that a series' key may spell otherwise.
func plain(name string) string {
	return name[:strings.IndexFunc(name+"\x00", func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r) })]
}

func rowOf(trace *history.Trace, memory *history.Memory) Trend {
	points := trace.Points
	first, last, all := points[0], points[len(points)-1], history.Merge(points)
	row := Trend{
		Kind: trace.Kind, Name: trace.Object.Name, Metric: trace.Metric, Lowest: schema.Round(all.Min), Highest: schema.Round(all.Max), From: first.Time, To: last.Time,
	}
	if time.Since(last.Time) <= memory.Patience() {
		row.Now = new(schema.Round(last.Mean))
	}
	span, n := last.Time.Sub(first.Time), min(trendPoints, len(points))
	stretches := make([][]history.Point, n)
	for _, p := range points {
		i := min(n-1, int(math.Round(float64(n-1)*float64(p.Time.Sub(first.Time))/float64(max(span, 1)))))
		stretches[i] = append(stretches[i], p)
	}
	for _, stretch := range stretches {
		if len(stretch) == 0 {
			row.Points = append(row.Points, jsontree.Null())
		} else {
			row.Points = append(row.Points, jsontree.From(schema.Round(history.Merge(stretch).Mean)))
		}
	}
	if span > 0 {
		row.ChangePerDay = new(schema.Round(slope(points)))
	}
	return row
}

// slope is that of the straight line which fits the points best, in a day.
func slope(points []history.Point) float64 {
	var x, y, xx, xy float64
	for _, p := range points {
		at := p.Time.Sub(points[0].Time).Hours() / 24
		x, y, xx, xy = x+at, y+p.Mean-points[0].Mean, xx+at*at, xy+at*(p.Mean-points[0].Mean)
	}
	n := float64(len(points))
	return (n*xy - x*y) / (n*xx - x*x)
}

func (row *Trend) foresee(capacity float64, f history.Forecast, rises bool) {
	row.Capacity, row.Forecast = new(schema.Round(capacity)), "none: it has not risen steadily over at least 8 recent looks"
	if rises && f.Days > furthestDays {
		row.Forecast = "not full within ten years"
	} else if rises {
		row.DaysUntilFull, row.Forecast = new(schema.Round(f.Days)), "from its rise over the last "+history.About(f.From)
		if row.trusted = f.Trusted(); !row.trusted {
			row.Forecast = "only a guess, " + row.Forecast
		}
	}
}

// gapsIn names the latest times in a window at which the monitor did not look.
func gapsIn(memory *history.Memory, w schema.Window) []schema.Skipped {
	gaps := memory.GapsIn(w, time.Now())
	skipped := schema.Each(gaps[max(0, len(gaps)-mostGaps):], func(g history.Gap) schema.Skipped {
		return schema.Skipped{Source: stamp(g.From) + " to " + stamp(g.To), Reason: "a gap: the monitor did not look."}
	})
	if len(gaps) > mostGaps {
		skipped = append(skipped, schema.Skipped{Source: schema.Count(len(gaps)-mostGaps, "earlier gap"), Reason: "the monitor did not look."})
	}
	return skipped
}
