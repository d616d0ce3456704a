// Package look puts questions to the modules' providers. The lab_ tools, the monitor, the page and
// /metrics all see the lab through it.
package look

import (
	"context"
	"slices"
	"strings"

	"labhand/internal/gate"
	"labhand/schema"
)

// Place says which target a row is from, by the parameter that names it, where there are several.
type Place struct {
	Host    string `json:"host,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	Server  string `json:"server,omitempty"`
}

// PlaceOf returns the place of a module's target.
func PlaceOf(m *schema.Module, target string) Place {
	if !m.Several() {
		return Place{}
	}
	return placeNamed(m.Param, target)
}

// PlaceAmong is PlaceOf where the module may serve only one of several hosts.
func PlaceAmong(all []*schema.Module, m *schema.Module, target string) Place {
	if i := slices.IndexFunc(all, func(other *schema.Module) bool { return other.Param == m.Param && other.Several() }); i >= 0 && m.Param == "host" {
		m = all[i]
	}
	return PlaceOf(m, target)
}

func placeNamed(param, target string) Place {
	switch param {
	case "cluster":
		return Place{Cluster: target}
	case "server":
		return Place{Server: target}
	default:
		return Place{Host: target}
	}
}

// Where is the target's name, or empty if there is only one.
func (p Place) Where() string { return p.Host + p.Cluster + p.Server }

// Site is a host, cluster or server with all of its modules, or a module that has only one target.
type Site struct{ Param, Name string }

func siteOf(s gate.Source) Site { return Site{s.Provider.Module.Param, s.Target.Name} }

func (s Site) String() string { return s.Param + ":" + s.Name }

// Sites lists those that the caller sees.
func Sites(ctx context.Context) (sites []Site) {
	scope := gate.ScopeOf(ctx)
	for _, s := range slices.Concat(scope.Sources(schema.TopicProblems), scope.Sources(schema.TopicSurvey)) {
		if !slices.Contains(sites, siteOf(s)) {
			sites = append(sites, siteOf(s))
		}
	}
	return sites
}

// Finding is what one provider reported on one target, less what the rules keep from the caller.
type Finding struct {
	schema.Report
	gate.Source
	Place Place
}

// SourceKey names a provider on a target, the same from one run to the next.
func SourceKey(s gate.Source) string { return siteOf(s).String() + "/" + s.Provider.Tool }

// gap is something that could not be read. Gaps on a target for one reason are told as one.
type gap struct {
	target, reason string
	what           []string
}

type failure struct {
	gate.Source
	err error
}

// Gathered is what the providers said.
type Gathered struct {
	Findings []Finding
	// failures are of sources that should be there, and gave no answer.
	failures []failure
	gaps     []gap
	// withheld is set if a rule kept a source or a name from the caller.
	withheld bool
	// broken is set if nothing was asked, or a source gave no answer or was withheld.
	broken bool
}

// Gather puts a question to every provider that the caller may use, all at once.
func Gather(ctx context.Context, topic schema.Topic, question schema.Question) *Gathered {
	sources := gate.ScopeOf(ctx).Sources(topic)
	g := ask(ctx, sources, question)
	if len(sources) == 0 && topic == schema.TopicEvents {
		// Not every module has a history, and the timeline still has labhand's own changes.
		g.Note("", "every module", "none that is configured and in this caller's profile keeps a history.")
	} else if len(sources) == 0 {
		g.Note("", "every module", "the config names no host, cluster or server that this caller's profile covers.")
		g.broken = true
	}
	return g
}

// GatherAt is Gather for one site.
func GatherAt(ctx context.Context, site Site, topic schema.Topic, question schema.Question) *Gathered {
	return ask(ctx, schema.Where(gate.ScopeOf(ctx).Sources(topic), func(s gate.Source) bool { return siteOf(s) == site }), question)
}

func ask(ctx context.Context, sources []gate.Source, question schema.Question) *Gathered {
	scope := gate.ScopeOf(ctx)
	refusals := schema.Each(sources, func(s gate.Source) string {
		switch {
		case !scope.Allows(s.Provider.Tool, s.Target.Name):
			return "a rule keeps it from this caller."
		case s.Provider.Topic == schema.TopicLogs && scope.View.Tool(s.Provider.Tool) == nil:
			return "its logs are not in this caller's profile."
		}
		return ""
	})
	reports, errs := schema.Map(ctx, len(sources), sources, func(ctx context.Context, s gate.Source) (schema.Report, error) {
		if refusals[slices.Index(sources, s)] != "" {
			return schema.Report{}, nil
		}
		return s.Provider.Ask(scope.As(ctx, s.Provider.Tool), s.Target, question)
	})
	g := &Gathered{}
	for i, s := range sources {
		switch module, target := s.Provider.Module.Name, s.Target.Name; {
		case refusals[i] != "":
			g.Note(target, module, refusals[i])
			g.withheld, g.broken = true, true
		case errs[i] == nil:
			g.add(scope, s, reports[i])
		default:
			if g.Note(target, module, scope.Reason(errs[i])); !schema.IsAbsent(errs[i]) {
				g.failures, g.broken = append(g.failures, failure{s, errs[i]}), true
			}
		}
	}
	return g
}

func (g *Gathered) add(scope *gate.Scope, s gate.Source, report schema.Report) {
	target := s.Target.Name
	withheld := func(o schema.Object) bool {
		if scope.AllowsObject(s.Provider.Tool, target, o) {
			return false
		}
		g.Note(target, s.Provider.Module.Name, "a rule keeps some names from this caller.")
		g.withheld = true
		return true
	}
	report.Problems = slices.DeleteFunc(report.Problems, func(p schema.Problem) bool { return withheld(schema.Object{Name: p.Name}) })
	report.Events = slices.DeleteFunc(report.Events, func(e schema.Event) bool { return withheld(schema.Object{Name: e.Name}) })
	report.Matches = slices.DeleteFunc(report.Matches, func(m schema.Match) bool { return withheld(schema.Object{Name: m.Name}) })
	report.Presences = slices.DeleteFunc(report.Presences, func(p schema.Presence) bool { return withheld(p.Object) })
	for _, skipped := range report.Skipped {
		g.Note(target, skipped.Source, skipped.Reason)
	}
	g.Findings = append(g.Findings, Finding{report, s, PlaceOf(s.Provider.Module, target)})
}

// Note records something that could not be read.
func (g *Gathered) Note(target, what, reason string) {
	i := slices.IndexFunc(g.gaps, func(other gap) bool { return other.target == target && other.reason == reason })
	if i < 0 {
		g.gaps = append(g.gaps, gap{target, reason, []string{what}})
	} else if !slices.Contains(g.gaps[i].what, what) {
		g.gaps[i].what = append(g.gaps[i].what, what)
	}
}

// Skipped lists what could not be read.
func (g *Gathered) Skipped() []schema.Skipped {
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

// Blind is the error for an answer that would be empty only because nothing could be read.
func (g *Gathered) Blind() error {
	if len(g.Findings) > 0 || !g.broken {
		return nil
	}
	var parts []string
	for _, skipped := range g.Skipped() {
		parts = append(parts, skipped.Source+": "+skipped.Reason)
	}
	return schema.Errorf(schema.Unavailable, "nothing could be checked. %s", strings.Join(parts, " "))
}

// Unsure reports whether a source's silence about a name may not mean that all is well with it.
func (g *Gathered) Unsure(sourceKey, name string) bool {
	return slices.ContainsFunc(g.failures, func(f failure) bool { return SourceKey(f.Source) == sourceKey }) ||
		slices.ContainsFunc(g.Findings, func(f Finding) bool {
			return SourceKey(f.Source) == sourceKey && slices.ContainsFunc(f.Skipped, func(s schema.Skipped) bool {
				return slices.Contains(strings.Fields(strings.ReplaceAll(s.Source, ",", " ")), name)
			})
		})
}
