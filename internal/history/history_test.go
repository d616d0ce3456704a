package history_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"labhand/internal/history"
	"labhand/schema"
)

const day = 24 * time.Hour

func disk(name string) history.Series {
	return history.Series{Site: "host:nas", Kind: "disk", Object: schema.Object{Name: name}, Metric: schema.DiskUsedGB}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Each disk holds 1,000 GB, and is looked at for ten days: each hour, and at the end each five minutes.
func TestAForecastFollowsWhatStaysOnTheDisk(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 0))
	// A backup of 300 GB is written from 1:00 to 4:00, and pruned at 6:00. The last look is at 3:55.
	backup := func(d float64) float64 {
		if hour := math.Mod(d, 1) * 24; hour < 6 {
			return 100 * min(max(hour-1, 0), 3)
		}
		return 0
	}
	const end = 10 + (3+55.0/60)/24
	disks := map[string]struct {
		used func(days float64) float64
		days float64 // 0 for no forecast
	}{
		"flat":                {func(float64) float64 { return 500 + random.Float64() }, 0},
		"shrinking":           {func(d float64) float64 { return 900 - 10*d }, 0},
		"one large copy":      {func(d float64) float64 { return 300 + 500*min(max(d-8, 0)*24, 1) }, 0},
		"a nightly backup":    {func(d float64) float64 { return 600 + backup(d) }, 0},
		"growing":             {func(d float64) float64 { return 400 + 40*d + random.Float64() }, 4.8},
		"growing, and backup": {func(d float64) float64 { return 400 + 20*d + backup(d) }, 5.2},
		"a runaway":           {func(d float64) float64 { return 500 + 2400*max(d-end+1.0/24, 0) }, 0.17},
	}
	store, start := history.Open(t.TempDir()), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	now := start.Add(10*day + 235*time.Minute)
	for at := start; !at.After(now); {
		var figures []history.Figure
		for name, d := range disks {
			figures = append(figures, history.Figure{Series: disk(name), Value: d.used(at.Sub(start).Hours() / 24)})
		}
		must(t, store.AddFigures(at, figures))
		if at.Before(start.Add(10 * day)) {
			at = at.Add(55 * time.Minute)
		}
		at = at.Add(5 * time.Minute)
	}
	forecasts, err := store.Forecasts(now, "", func(history.Series) float64 { return 1000 })
	must(t, err)
	for name, d := range disks {
		f, rises := forecasts[[2]string{"host:nas", disk(name).Label()}]
		if warns := rises && f.Trusted(); warns != (d.days > 0) || warns && math.Abs(f.Days-d.days) > d.days/10 {
			t.Errorf("%s: got %+v, want %v days", name, f, d.days)
		}
	}
}

func TestASeriesThatBeganJustBeforeMidnightKeepsEachLook(t *testing.T) {
	store, midnight := history.Open(t.TempDir()), time.Date(2026, 3, 9, 0, 0, 0, 0, time.UTC)
	must(t, store.AddFigures(midnight.Add(-5*day), []history.Figure{{Series: disk("old")}}))
	for minute := -3; minute < 3; minute++ {
		must(t, store.AddFigures(midnight.Add(time.Duration(minute)*time.Minute), []history.Figure{{Series: disk("old")}, {Series: disk("new")}}))
	}
	for _, back := range []time.Duration{7 * day, 300 * day} {
		traces, err := store.ReadFinest(midnight.Add(-back), midnight.Add(time.Hour), "", func(history.Series) bool { return true })
		must(t, err)
		if len(traces) != 2 || len(traces[0].Points) != 5 || len(traces[1].Points) != 6 || !traces[1].Points[0].Time.Equal(midnight.Add(-3*time.Minute)) {
			t.Errorf("over %v, got %+v", back, schema.Each(traces, func(t *history.Trace) history.Trace { return *t }))
		}
	}
}

func TestFiguresGetCoarserWithAgeAndKeepTheirExtremes(t *testing.T) {
	dir, start := t.TempDir(), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	store, now := history.Open(dir), start.Add(60*day+10*time.Minute)
	for d := range 61 {
		for minute, value := range []float64{10, 10 + float64(d), 7} {
			at := start.Add(time.Duration(d)*day + time.Duration(minute)*time.Minute)
			must(t, store.AddFigures(at, []history.Figure{{Series: disk("/data"), Value: value}}))
		}
		must(t, store.Prune(start.Add(time.Duration(d)*day), 40*day))
	}
	for since, want := range map[time.Duration][3]float64{time.Hour: {3, 7, 70}, 5 * day: {5 + 3, 7, 70}, 45 * day: {45 + 3, 7, 70}} {
		traces, err := store.Read(now.Add(-since), now, "/DATA", func(history.Series) bool { return true })
		must(t, err)
		if all := history.Merge(traces[0].Points); [3]float64{float64(len(traces[0].Points)), all.Min, all.Max} != want {
			t.Errorf("since %s: %d points, from %v to %v, want %v", since, len(traces[0].Points), all.Min, all.Max, want)
		}
	}
	for tier, want := range map[string]int{"looks": 3, "hours": 36, "days": 3} {
		if files, _ := os.ReadDir(filepath.Join(dir, "history", tier)); len(files) != want {
			t.Errorf("%s has %d files, want %d", tier, len(files), want)
		}
	}
}

func TestOneProcessWritesAndALaterFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	unlock, err := history.Open(dir).Lock()
	must(t, err)
	if _, err := history.Open(dir).Lock(); !errors.Is(err, history.ErrBusy) {
		t.Errorf("got %v", err)
	}
	unlock()
	must(t, os.WriteFile(filepath.Join(dir, "history", "format"), []byte("2\n"), 0o600))
	if _, err := history.Open(dir).Memory(); !errors.Is(err, history.ErrLater) {
		t.Errorf("got %v", err)
	}
}
