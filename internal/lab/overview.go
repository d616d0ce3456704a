package lab

import (
	"cmp"
	"context"
	"slices"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/schema"
)

type problem struct {
	Severity schema.Severity `json:"severity"`
	place
	Kind  string       `json:"kind"`
	Name  string       `json:"name"`
	Facts string       `json:"facts"`
	Next  *schema.Call `json:"next"`
}

type overviewResult struct {
	schema.Page[problem]
	Healthy map[string]int `json:"healthy"`
	Ignored int            `json:"ignored,omitempty" help:"Problems that the config's ignore list leaves out"`
}

func overview(ctx context.Context, cfg *config.Config, _ struct{}) (overviewResult, error) {
	all := gather(ctx, schema.TopicProblems, schema.Question{})
	result := overviewResult{Page: schema.List[problem](nil, all.skipped()...), Healthy: map[string]int{}}
	for _, f := range all.findings {
		for what, n := range f.Healthy {
			result.Healthy[what] += n
		}
		for _, p := range f.Problems {
			if config.Match(cfg.Ignore, p.Name) {
				result.Ignored++
				continue
			}
			result.Items = append(result.Items, problem{p.Severity, f.place, p.Kind, p.Name, p.Facts, gate.ScopeOf(ctx).Next(f.target, p.Next)})
		}
	}
	rank := func(p problem) int {
		return slices.Index([]schema.Severity{schema.SeverityCritical, schema.SeverityWarning}, p.Severity)
	}
	// Within a severity the modules' own order stands, since each puts its worst first.
	schema.Sort(result.Items, func(a, b problem) int { return cmp.Compare(rank(a), rank(b)) })
	return result, all.blind()
}
