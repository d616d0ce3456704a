package look

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"labhand/internal/gate"
	"labhand/schema"
)

// Row is a problem as lab_overview gives it.
type Row struct {
	Severity schema.Severity `json:"severity"`
	Place
	Kind          string       `json:"kind"`
	Name          string       `json:"name"`
	Facts         string       `json:"facts"`
	Since         time.Time    `json:"since,omitzero"          help:"When the monitor first saw it"`
	SilencedUntil time.Time    `json:"silenced_until,omitzero"`
	Next          *schema.Call `json:"next,omitempty"`
}

// Problem is a row, and where it comes from.
type Problem struct {
	Row `json:"row"`
	// Key is the same for as long as the problem lasts.
	Key string `json:"key"`
	// Source is the SourceKey of its provider, if it has one. Rules judge it as a call of Tool on Target.
	Source string `json:"source,omitempty"`
	Tool   string `json:"tool,omitempty"`
	Target string `json:"target,omitempty"`
	// Calls are those that Next was chosen from.
	Calls []schema.Call `json:"calls,omitempty"`
	Group string        `json:"group,omitempty"`
}

// Names are those under which a problem can be silenced.
func (p Problem) Names() []string { return []string{p.Name, p.Target, p.Group} }

// ProblemOf returns what a source has reported as a Problem.
func ProblemOf(ctx context.Context, s gate.Source, p schema.Problem) Problem {
	row := Row{
		Severity: p.Severity, Place: PlaceOf(s.Provider.Module, s.Target.Name), Kind: p.Kind, Name: schema.Text(ctx, p.Name), Facts: schema.Text(ctx, p.Facts),
		Next: gate.ScopeOf(ctx).Next(s.Target.Name, p.Next),
	}
	return Problem{row, strings.Join([]string{SourceKey(s), p.Kind, row.Name, p.Aspect}, "/"), SourceKey(s), s.Provider.Tool, s.Target.Name, p.Next, p.Group}
}

// Problems gives those that were gathered, and one for each site or module that gave no answer.
func (g *Gathered) Problems(ctx context.Context) (problems []Problem) {
	keys := map[string]bool{}
	for _, f := range g.Findings {
		for _, p := range f.Problems {
			problem := ProblemOf(ctx, f.Source, p)
			for keys[problem.Key] {
				problem.Key += "+"
			}
			keys[problem.Key], problems = true, append(problems, problem)
		}
	}
	for _, f := range g.failures {
		if problem, found := g.silent(ctx, f, problems); found && !keys[problem.Key] {
			keys[problem.Key], problems = true, append(problems, problem)
		}
	}
	return problems
}

// silent makes one row of a site that can't be reached, however many of its modules fail. On a site
// that answers, only a module that hangs is a problem: one that is down has its unit's row, and one
// that this account may not use is the operator's choice.
func (g *Gathered) silent(ctx context.Context, f failure, others []Problem) (Problem, bool) {
	site, module, scope := siteOf(f.Source), f.Provider.Module, gate.ScopeOf(ctx)
	answers := func(same func(Finding) bool) bool {
		return slices.ContainsFunc(g.Findings, func(other Finding) bool { return siteOf(other.Source) == site && same(other) })
	}
	p := schema.Problem{Severity: schema.SeverityCritical, Kind: site.Param, Name: site.Name}
	switch reason := schema.Cut(strings.TrimSuffix(schema.AsError(f.err).Message, "."), 160); {
	case site.Param == "" || !scope.Allows(f.Provider.Tool, site.Name, site.Name):
		return Problem{}, false
	case !answers(func(Finding) bool { return true }):
		p.Facts, p.Aspect = "can't be reached: "+strings.Replace(reason, " can't be reached: ", ": ", 1), "reach"
	case schema.Is(f.err, schema.Timeout) && !answers(func(other Finding) bool { return other.Provider.Module == module }) &&
		!slices.ContainsFunc(others, func(other Problem) bool { return other.Target == site.Name && other.Name == module.Name+".service" }):
		p.Facts, p.Aspect = module.Name+" hangs, while the "+site.Param+" answers", module.Name
		if p.Next = []schema.Call{schema.Next("host_processes")}; module.Name == "docker" {
			p.Next = slices.Insert(p.Next, 0, schema.Next("systemd_logs", "unit", module.Name))
		}
	default:
		return Problem{}, false
	}
	problem := ProblemOf(ctx, f.Source, p)
	problem.Key, problem.Source = site.String()+"/"+p.Aspect, ""
	return problem, true
}

// Expected gives a problem for each of some names that is not up, or does not exist. A name that
// may be on a site that could not be asked is listed as unsure instead.
func Expected(ctx context.Context, names []string) (problems []Problem, unsure []string) {
	if len(names) == 0 {
		return nil, nil
	}
	all := Gather(ctx, schema.TopicPresence, schema.Question{Names: names})
	complete := !all.broken && !all.withheld && gate.ScopeOf(ctx).SeesAll(schema.TopicPresence)
	for _, name := range names {
		var down []Problem
		up, sure := false, complete
		for _, f := range all.Findings {
			for _, p := range schema.Where(f.Presences, func(p schema.Presence) bool { return p.Expected == name }) {
				if up, sure = up || p.Up, sure && !p.Unsure; p.Unsure {
					continue
				}
				down = append(down, ProblemOf(ctx, f.Source, schema.Problem{
					Severity: schema.SeverityCritical, Kind: "expected", Name: p.Name, Facts: "this " + p.Kind + " should be up, and is " + p.State, Next: p.Next, Group: cmp.Or(p.Groups...),
				}))
			}
		}
		missing := Row{Severity: schema.SeverityCritical, Kind: "expected", Name: name, Facts: "should be up, and no container, stack, unit or guest has this name"}
		missing.Next = gate.ScopeOf(ctx).Next("", []schema.Call{schema.Next("lab_find", "query", name)})
		switch {
		case up:
		case len(down) == 0 && !sure:
			unsure = append(unsure, name)
		default:
			problem := append(down, Problem{Row: missing})[0]
			problem.Key, problem.Source = ExpectedKey(name), ""
			problems = append(problems, problem)
		}
	}
	return append(problems, all.stoppedUnder(ctx, unsure)...), unsure
}

// stoppedUnder gives one row for each engine that is stopped while expected names are found nowhere else.
func (g *Gathered) stoppedUnder(ctx context.Context, names []string) (problems []Problem) {
	for _, f := range g.failures {
		module := f.Provider.Module.Name
		allowed := schema.Where(names, func(name string) bool { return gate.ScopeOf(ctx).Allows(f.Provider.Tool, f.Target.Name, name) })
		if len(allowed) == 0 || !errors.Is(f.err, schema.ErrNotRunning) {
			continue
		}
		problem := ProblemOf(ctx, f.Source, schema.Problem{
			Severity: schema.SeverityCritical, Kind: "expected", Name: module, Next: []schema.Call{schema.Next("systemd_unit", "unit", module)},
			Facts: "it is not running, and what should be up is found nowhere else: " + schema.Cut(strings.Join(allowed, ", "), 120),
		})
		problem.Source = ""
		problems = append(problems, problem)
	}
	return problems
}

// ExpectedKey is the key of the problem of an expected name.
func ExpectedKey(name string) string { return "expected/" + name }

// Filling is the Aspect of a forecast.
const Filling = "filling"

// Explains reports whether p tells of the same cause as another row, and is the one to keep.
func (p Problem) Explains(other Problem) bool {
	same := strings.TrimSuffix(p.Name, ".service") == strings.TrimSuffix(other.Name, ".service")
	switch {
	case p.Key == other.Key || p.Target != other.Target:
		return false
	case other.Kind == "expected":
		return same && p.Kind != "expected" && p.Severity == schema.SeverityCritical
	case p.Kind == "expected":
		return same && other.Severity == schema.SeverityWarning && strings.HasSuffix(other.Key, "/")
	case p.Kind == "mount" && other.Kind == "unit":
		return slices.ContainsFunc(p.Calls, func(call schema.Call) bool { return call.Args["unit"] == other.Name })
	default:
		return same && p.Kind == other.Kind && strings.HasSuffix(other.Key, "/"+Filling)
	}
}

// WorstFirst orders rows.
func WorstFirst(a, b Row) int {
	rank := func(r Row) int {
		return slices.Index([]schema.Severity{schema.SeverityCritical, schema.SeverityWarning}, r.Severity)
	}
	return cmp.Compare(rank(a), rank(b))
}
