package lab

import (
	"context"
	"slices"
	"strings"

	"labhand/internal/gate"
	"labhand/schema"
)

// place says which target a row is from, by the parameter that names it, where there are several.
type place struct {
	Host    string `json:"host,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	Server  string `json:"server,omitempty"`
}

func placeOf(m *schema.Module, target string) place {
	switch {
	case !m.Several():
		return place{}
	case m.Param == "cluster":
		return place{Cluster: target}
	case m.Param == "server":
		return place{Server: target}
	default:
		return place{Host: target}
	}
}

func (p place) name() string { return p.Host + p.Cluster + p.Server }

// finding is what one provider reported on one target, less what the rules keep from the caller.
type finding struct {
	schema.Report
	target string
	place  place
}

// gap is something that could not be read. Gaps on a target for one reason are told as one.
type gap struct {
	target, reason string
	what           []string
}

type gathered struct {
	findings []finding
	gaps     []gap
	// broken is set if a source that should be there gave no answer.
	broken bool
}

// gather puts a question to every provider that the caller may use, all at once.
func gather(ctx context.Context, topic schema.Topic, question schema.Question) *gathered {
	scope := gate.ScopeOf(ctx)
	sources := scope.Sources(topic)
	reports, errs := schema.Map(ctx, len(sources), sources, func(ctx context.Context, s gate.Source) (schema.Report, error) {
		if !scope.Allows(s.Provider.Tool, s.Target.Name) {
			return schema.Report{}, schema.Errorf(schema.Denied, "a rule keeps it from this caller")
		}
		if topic == schema.TopicLogs && scope.View.Tool(s.Provider.Tool) == nil {
			return schema.Report{}, schema.Errorf(schema.Denied, "its logs are not in this caller's profile")
		}
		return s.Provider.Ask(scope.As(ctx, s.Provider.Tool), s.Target, question)
	})
	g := &gathered{}
	for i, s := range sources {
		module, target := s.Provider.Module, s.Target.Name
		if errs[i] != nil {
			g.note(target, module.Name, scope.Reason(errs[i]))
			g.broken = g.broken || !schema.IsAbsent(errs[i])
			continue
		}
		report := reports[i]
		withheld := func(name string) bool {
			if scope.Allows(s.Provider.Tool, target, name) {
				return false
			}
			g.note(target, module.Name, "a rule keeps some names from this caller.")
			return true
		}
		report.Problems = slices.DeleteFunc(report.Problems, func(p schema.Problem) bool { return withheld(p.Name) })
		report.Events = slices.DeleteFunc(report.Events, func(e schema.Event) bool { return withheld(e.Name) })
		report.Matches = slices.DeleteFunc(report.Matches, func(m schema.Match) bool { return withheld(m.Name) })
		for _, skipped := range report.Skipped {
			g.note(target, skipped.Source, skipped.Reason)
		}
		g.findings = append(g.findings, finding{report, target, placeOf(module, target)})
	}
	if len(sources) == 0 && topic == schema.TopicEvents {
		// Not every module has a history, and the timeline still has labhand's own changes.
		g.note("", "every module", "none that is configured and in this caller's profile keeps a history.")
	} else if len(sources) == 0 {
		g.note("", "every module", "none that is configured is in this caller's profile.")
		g.broken = true
	}
	return g
}

func (g *gathered) note(target, what, reason string) {
	i := slices.IndexFunc(g.gaps, func(other gap) bool { return other.target == target && other.reason == reason })
	if i < 0 {
		g.gaps = append(g.gaps, gap{target, reason, []string{what}})
	} else if !slices.Contains(g.gaps[i].what, what) {
		g.gaps[i].what = append(g.gaps[i].what, what)
	}
}

func (g *gathered) skipped() []schema.Skipped {
	var all []schema.Skipped
	for _, gap := range g.gaps {
		source := strings.Join(gap.what, ", ")
		if gap.target != "" && gap.target != source {
			source += " on " + gap.target
		}
		all = append(all, schema.Skipped{Source: source, Reason: gap.reason})
	}
	return all
}

// blind is the error for an answer that would be empty only because nothing could be read.
func (g *gathered) blind() error {
	if len(g.findings) > 0 || !g.broken {
		return nil
	}
	var parts []string
	for _, skipped := range g.skipped() {
		parts = append(parts, skipped.Source+": "+skipped.Reason)
	}
	return schema.Errorf(schema.Unavailable, "nothing could be checked. %s", strings.Join(parts, " "))
}
