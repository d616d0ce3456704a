package lab

import (
	"context"
	"maps"
	"slices"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/history"
	"labhand/internal/look"
	"labhand/schema"
)

// Overview is what is wrong with the lab, and how much is well.
type Overview struct {
	schema.Page[look.Row]
	Healthy map[string]int `json:"healthy"`
	Ignored int            `json:"ignored,omitempty" help:"Problems that the config's ignore list leaves out"`
}

// Look looks at the lab now, as the caller of ctx may.
func Look(ctx context.Context, cfg *config.Config, _ struct{}) (Overview, error) {
	var (
		all      *look.Gathered
		expected []look.Problem
		unsure   []string
	)
	if err := schema.All(ctx,
		func(ctx context.Context) error {
			all = look.Gather(ctx, schema.TopicProblems, schema.Question{})
			return nil
		},
		func(ctx context.Context) error { expected, unsure = look.Expected(ctx, cfg.Expect); return nil },
	); err != nil {
		return Overview{}, err
	}
	scope, problems := gate.ScopeOf(ctx), all.Problems(ctx)
	for _, name := range schema.Where(unsure, func(name string) bool { return scope.Allows("lab_overview", "labhand", name) }) {
		all.Note("", "the expected "+name, "it was not found, but not every place could be searched.")
	}
	memory, err := historyOf(ctx).Memory()
	if err != nil {
		all.Note("", "the monitor's history", scope.Reason(err))
	}
	found := slices.Concat(problems, expected, forecasts(scope, memory))
	problems = schema.Where(found, func(lesser look.Problem) bool {
		return !slices.ContainsFunc(found, func(p look.Problem) bool { return p.Explains(lesser) })
	})
	if cfg.Monitor != nil && !memory.LastLook.IsZero() && !memory.Fresh(time.Now()) {
		all.Note("", "forecasts", "the monitor has not looked since "+stamp(memory.LastLook)+".")
	}

	result := Overview{Page: schema.List[look.Row](nil, all.Skipped()...), Healthy: map[string]int{}}
	for _, f := range all.Findings {
		for what, n := range f.Healthy {
			result.Healthy[what] += n
		}
	}
	result.add(scope.View.Gate(), memory, problems)
	if len(problems) > 0 {
		return result, nil
	}
	return result, all.Blind()
}

func (o *Overview) add(g *gate.Gate, memory *history.Memory, problems []look.Problem) {
	silences, _ := g.Store.Silences() // without them, alerts go out, and no row is marked
	for _, p := range problems {
		if config.Match(g.Config.Ignore, p.Name) {
			o.Ignored++
			continue
		}
		if tracked := memory.Problems[p.Key]; tracked != nil && (tracked.Open || tracked.Seen > 0) {
			p.Since = tracked.Since
		}
		p.SilencedUntil = silences.Until(time.Now(), p.Names()...)
		o.Items = append(o.Items, p.Row)
	}
	schema.Sort(o.Items, look.WorstFirst)
}

// current lists the problems of the monitor's last look.
func current(memory *history.Memory) []*history.Tracked {
	all := schema.Each(slices.Sorted(maps.Keys(memory.Problems)), func(key string) *history.Tracked { return memory.Problems[key] })
	return schema.Where(all, func(t *history.Tracked) bool { return t.Seen > 0 })
}

func forecasts(scope *gate.Scope, memory *history.Memory) (problems []look.Problem) {
	for _, t := range current(memory) {
		if t.Forecast && memory.Fresh(time.Now()) && scope.MayRecall(t.Tool, t.Target, schema.Object{Name: t.Name}) {
			t.Next, t.Facts = scope.Next(t.Target, t.Calls), t.Facts+", as the monitor saw it "+history.About(time.Since(memory.LastLook))+" ago"
			problems = append(problems, t.Problem)
		}
	}
	return problems
}

// Latest is the overview for the operator: the monitor's last look if that is fresh, and otherwise a new one.
func Latest(ctx context.Context, g *gate.Gate) (o Overview, looked time.Time, err error) {
	ctx, done := g.AsOperator(ctx)
	defer done()
	memory, err := historyOf(ctx).Memory()
	if err != nil || !memory.Fresh(time.Now()) {
		o, err = Look(ctx, g.Config, struct{}{})
		return o, time.Now(), err
	}
	o.Healthy = map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(memory.Sites)) {
		o.Skipped = append(o.Skipped, memory.Sites[name].Skipped...)
		for what, n := range memory.Sites[name].Healthy {
			o.Healthy[what] += n
		}
	}
	o.add(g, memory, schema.Each(current(memory), func(t *history.Tracked) look.Problem { return t.Problem }))
	return o, memory.LastLook, nil
}

func historyOf(ctx context.Context) *history.Store {
	return history.Open(gate.ScopeOf(ctx).View.Gate().Store.Dir())
}

func stamp(t time.Time) string { return t.Local().Format(time.RFC3339) }

// turnOn says how to get a history.
const turnOn = "The operator can turn it on with monitor: {every: 60s} in the config, for labhand serve, or run labhand monitor --once from a timer"
