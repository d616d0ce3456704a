package gate

import (
	"context"
	"slices"

	"labhand/internal/config"
	"labhand/schema"
)

type scopeKey struct{}

// Scope is what the caller of a lab_ tool may see.
type Scope struct {
	View   *View
	Caller string
	// operator is set for looks that are made for the operator, whom no rule binds.
	operator bool
}

// ScopeOf returns the scope of the call that ctx belongs to.
func ScopeOf(ctx context.Context) *Scope { return ctx.Value(scopeKey{}).(*Scope) }

// AsOperator returns the context for looking at the lab with every provider and no rule. The gate's
// backends stay open until done is called.
func (g *Gate) AsOperator(ctx context.Context) (_ context.Context, done func()) {
	view, _ := g.View() // with no grant, it fails only on a bound that the config's loader has checked
	g.busy.Add(1)
	return context.WithValue(schema.WithRedactor(ctx, g.Redactor), scopeKey{}, &Scope{View: view, operator: true}), func() { g.busy.Add(-1) }
}

// SeesAll reports whether Sources leaves no provider of a topic out.
func (s *Scope) SeesAll(topic schema.Topic) bool {
	return !slices.ContainsFunc(s.View.gate.modules, func(m *schema.Module) bool {
		return len(m.Targets) > 0 && slices.ContainsFunc(m.Providers, func(p *schema.Provider) bool { return p.Topic == topic && !s.View.sees(s.View.gate.byName[p.Tool]) })
	})
}

// MayRecall reports whether the caller may have from the history what a provider tied to this tool reported of an object.
func (s *Scope) MayRecall(tool, target string, object schema.Object) bool {
	t := s.View.gate.byName[tool]
	return t != nil && s.View.sees(t) && s.AllowsObject(tool, target, object)
}

// AllowsObject is Allows for an object with all of its names.
func (s *Scope) AllowsObject(tool, target string, object schema.Object) bool {
	t := s.View.gate.byName[tool]
	return t != nil && !s.judge(t, target, nil, object).Stricter(config.Notify)
}

// Source is a provider on one of its targets.
type Source struct {
	Provider *schema.Provider
	Target   *schema.Target
}

// Sources lists the providers of a topic that the caller's grant covers, on each of their targets.
func (s *Scope) Sources(topic schema.Topic) []Source {
	var sources []Source
	for _, m := range s.View.gate.modules {
		for _, p := range m.Providers {
			if p.Topic == topic && s.View.sees(s.View.gate.byName[p.Tool]) {
				for _, target := range m.Targets {
					sources = append(sources, Source{p, target})
				}
			}
		}
	}
	return sources
}

// ModuleOf returns the module of a tool, or nil.
func (s *Scope) ModuleOf(tool string) *schema.Module {
	if t := s.View.gate.byName[tool]; t != nil {
		return t.Module
	}
	return nil
}

// MayKnow reports whether the caller could learn of a change to these names on a target: from a
// provider of the tool's module, or where there is none by being allowed the tool itself.
func (s *Scope) MayKnow(tool, target string, names []string) bool {
	m := s.ModuleOf(tool)
	if len(m.Providers) == 0 {
		return s.View.Tool(tool) != nil && s.judge(s.View.Tool(tool), target, nil, objectsNamed(names)...) != config.Deny
	}
	return slices.ContainsFunc(m.Providers, func(p *schema.Provider) bool {
		return s.View.sees(s.View.gate.byName[p.Tool]) && s.Allows(p.Tool, target, names...)
	})
}

// Reason is an error's text without its code, and without the hints that name a hidden tool.
func (s *Scope) Reason(err error) string {
	e := *schema.AsError(err)
	e.Hints = slices.DeleteFunc(slices.Clone(e.Hints), s.View.namesHiddenTool)
	return e.Reason()
}

// Allows reports whether the rules let the caller use a tool on a target without asking anyone,
// for the objects of these names if any are given.
func (s *Scope) Allows(tool, target string, names ...string) bool {
	t := s.View.gate.byName[tool]
	return t != nil && !s.judge(t, target, nil, objectsNamed(names)...).Stricter(config.Notify)
}

func objectsNamed(names []string) []schema.Object {
	return schema.Each(names, func(name string) schema.Object { return schema.Object{Name: name} })
}

func (s *Scope) judge(t *schema.Tool, target string, args map[string][]string, objects ...schema.Object) config.Action {
	if s.operator {
		return config.Auto
	}
	return s.View.gate.judge(ruleInput{caller: s.Caller, tool: t, args: args, host: target}, objects).action
}

// As returns the context in which a provider runs: schema.Permits then judges objects as for the provider's own tool.
func (s *Scope) As(ctx context.Context, tool string) context.Context {
	if s.operator {
		return ctx
	}
	return schema.WithGuard(ctx, &guard{Scope: s, gate: s.View.gate, call: ruleInput{caller: s.Caller, tool: s.View.gate.byName[tool]}})
}
