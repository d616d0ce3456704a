package monitor

import (
	"context"
	"slices"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/history"
	"labhand/internal/look"
	"labhand/schema"
)

const evidenceLines, evidenceLineBytes = 20, 300

// expectations stands for the names under expect, which may be on any site.
func expectations() look.Site { return look.Site{Param: "expect"} }

// sight is one look at one site.
type sight struct {
	site     look.Site
	began    time.Time
	problems []look.Problem
	// forecasts are added once the look's figures are kept.
	forecasts []look.Problem
	// unsure reports whether a problem that was not seen may still be there.
	unsure   func(*history.Tracked) bool
	evidence map[string]*history.Evidence
	survey   []look.Finding
	healthy  map[string]int
	skipped  []schema.Skipped
}

// opened lists the keys of a site's open problems.
func (m *monitor) opened(site look.Site) (keys []string) {
	for key, t := range m.memory.Problems {
		if t.Open && t.Site == site.String() {
			keys = append(keys, key)
		}
	}
	return keys
}

// see looks at a site. It also reads the logs of what has a problem that is not yet open.
func see(ctx context.Context, g *gate.Gate, site look.Site, open []string) *sight {
	ctx, done := g.AsOperator(ctx)
	defer done()
	s := &sight{site: site, began: g.Store.Now().Round(0), healthy: map[string]int{}, evidence: map[string]*history.Evidence{}}
	if site == expectations() {
		var unsure []string
		s.problems, unsure = look.Expected(ctx, g.Config.Expect)
		s.unsure = func(t *history.Tracked) bool { return slices.Contains(schema.Each(unsure, look.ExpectedKey), t.Key) }
	} else {
		s.gather(ctx)
	}
	s.problems = slices.DeleteFunc(s.problems, func(p look.Problem) bool { return config.Match(g.Config.Ignore, p.Name) })
	s.keepEvidence(ctx, schema.Where(s.problems, func(p look.Problem) bool { return !slices.Contains(open, p.Key) }))
	return s
}

func (s *sight) gather(ctx context.Context) {
	both, _ := schema.Map(ctx, 2, []schema.Topic{schema.TopicProblems, schema.TopicSurvey}, func(ctx context.Context, topic schema.Topic) (*look.Gathered, error) {
		return look.GatherAt(ctx, s.site, topic, schema.Question{}), nil // a provider's panic is its error
	})
	problems, survey := both[0], both[1]
	s.problems, s.survey, s.skipped = problems.Problems(ctx), survey.Findings, problems.Skipped()
	s.unsure = func(t *history.Tracked) bool {
		if t.Forecast {
			return survey.Unsure(t.Source, t.Name)
		}
		return problems.Unsure(t.Source, t.Name) || len(problems.Findings) == 0
	}
	for _, f := range problems.Findings {
		for what, n := range f.Healthy {
			s.healthy[what] += n
		}
	}
}

func (s *sight) keepEvidence(ctx context.Context, problems []look.Problem) {
	byTarget := map[string][]string{}
	for _, p := range problems {
		if slices.Contains([]string{"container", "unit", "expected"}, p.Kind) && p.Target != "" {
			byTarget[p.Target] = append(byTarget[p.Target], p.Name)
		}
	}
	for target, names := range byTarget {
		question := schema.Question{Names: names, Limit: evidenceLines}
		for _, f := range look.GatherAt(ctx, look.Site{Param: "host", Name: target}, schema.TopicLogs, question).Findings {
			for _, object := range f.Objects {
				evidence := &history.Evidence{Tool: f.Provider.Tool, Object: object}
				for _, line := range slices.Backward(schema.Where(f.Lines, func(line schema.Event) bool { return line.Name == object.Name })) {
					evidence.Lines = append(evidence.Lines, schema.Cut(line.What, evidenceLineBytes))
				}
				if len(evidence.Lines) > 0 {
					s.evidence[target+"/"+object.Name] = evidence
				}
			}
		}
	}
}
