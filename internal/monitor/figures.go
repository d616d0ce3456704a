package monitor

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"labhand/internal/config"
	"labhand/internal/history"
	"labhand/internal/look"
	"labhand/schema"
)

// A disk that is full within warningDays is a problem, and within criticalDays a critical one.
const warningDays, criticalDays = 7, 1

func seriesOf(s *sight, f look.Finding, sample schema.Sample) history.Series {
	return history.Series{Site: s.site.String(), Target: f.Target.Name, Tool: f.Provider.Tool, Kind: sample.Kind, Object: sample.Object, Metric: sample.Metric}
}

// keepFigures stores the samples, and adds to each sight the disks that are filling.
func (m *monitor) keepFigures(ctx context.Context, now time.Time, sights []*sight) {
	var figures []history.Figure
	disks := map[[2]string]float64{}
	for _, s := range sights {
		before := m.memory.Sites[s.site.String()]
		if before == nil {
			before = &history.Site{}
		}
		site := &history.Site{Looked: before.Looked, Healthy: s.healthy, Skipped: s.skipped, Capacities: map[string]float64{}, Counters: map[string]float64{}}
		if m.memory.Sites[s.site.String()] = site; len(s.survey) == 0 {
			site.Capacities = before.Capacities
		}
		for _, f := range s.survey {
			for _, sample := range f.Samples {
				figure := history.Figure{Series: seriesOf(s, f, sample), Value: sample.Value}
				if sample.Metric == schema.CPUSeconds && !m.asRate(&figure, before, site, s.began) {
					continue
				}
				if figures = append(figures, figure); sample.Capacity > 0 && !math.IsInf(sample.Capacity, 0) {
					site.Capacities[figure.Label()] = sample.Capacity
				}
				if sample.Metric == schema.DiskUsedGB {
					disks[[2]string{figure.Site, figure.Label()}] = sample.Capacity
				}
			}
		}
	}
	if m.warn(m.store.AddFigures(now, figures)); len(disks) == 0 {
		return
	}
	forecasts, err := m.store.Forecasts(now, string(schema.DiskUsedGB), func(s history.Series) float64 { return disks[[2]string{s.Site, s.Label()}] })
	m.warn(err)
	for _, s := range sights {
		m.foresee(ctx, s, forecasts)
	}
}

// asRate turns a counter of CPU seconds into percent since the last look, and reports whether it could.
func (m *monitor) asRate(figure *history.Figure, before, site *history.Site, now time.Time) bool {
	figure.Metric = schema.CPUPercent
	seconds, elapsed := figure.Value, now.Sub(before.Looked)
	last, known := before.Counters[figure.Label()]
	site.Counters[figure.Label()], figure.Value = seconds, 100*(seconds-last)/elapsed.Seconds()
	// A counter that went back belongs to a new run.
	return known && seconds >= last && elapsed > 0 && elapsed <= m.memory.Patience()
}

func (m *monitor) foresee(ctx context.Context, s *sight, forecasts map[[2]string]history.Forecast) {
	for _, f := range s.survey {
		for _, sample := range f.Samples {
			forecast, rises := forecasts[[2]string{s.site.String(), seriesOf(s, f, sample).Label()}]
			if !rises || !forecast.Trusted() || forecast.Days > warningDays || config.Match(m.gate.Config.Ignore, sample.Name) {
				continue
			}
			p := schema.Problem{
				Severity: schema.SeverityWarning, Kind: "disk", Name: sample.Name, Aspect: look.Filling,
				Facts: fmt.Sprintf("%.0f%% full, and full in about %s at the rate of the last %s", 100*sample.Value/sample.Capacity,
					history.About(time.Duration(forecast.Days*24*float64(time.Hour))), history.About(forecast.From)),
				Next: append(slices.Clip(sample.Next), schema.Next("lab_trend", "name", sample.Name)),
			}
			if forecast.Days <= criticalDays {
				p.Severity = schema.SeverityCritical
			}
			s.forecasts = append(s.forecasts, look.ProblemOf(ctx, f.Source, p))
		}
	}
}
