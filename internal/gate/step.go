package gate

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"labhand/internal/config"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// step is something that needs a record before it runs: a change, or a read that a rule holds back.
// It is prepared, and then executed. A call is one step, and lab_plan a list of them.
type step struct {
	tool *schema.Tool
	args schema.Args

	// change is the plan. If that failed, fault says why, and change has what was found until then.
	change *schema.Change
	fault  error
	apply  func(context.Context) (*schema.Result, error)

	verdict  verdict
	tier     schema.Tier
	critical string
}

func (s *step) target() string { return s.change.Target.Name }

// prepare plans a change and applies the rules to it. A denial is its fault.
func (a *attempt) prepare(ctx context.Context, tool *schema.Tool, args schema.Args) *step {
	s, gd := &step{tool: tool, args: args, tier: tool.Tier}, a.guard(tool, args)
	gd.planning, gd.admitsAll = true, a.dryRun
	planCtx, cancel := context.WithCancel(a.context(ctx, gd))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	if s.change, s.fault = tool.Plan(planCtx, args); s.fault == nil {
		s.apply = s.change.Apply
		a.judge(s)
		return s
	}
	s.change = &schema.Change{Target: &schema.Target{Name: args.Target}, Sources: schema.SourcesOf(s.fault)}
	gd.mu.Lock()
	defer gd.mu.Unlock()
	if schema.Is(s.fault, schema.Denied) {
		s.verdict = gd.denied
	}
	// Why a plan failed may tell of an object's contents, so that is not for a caller who is denied it.
	for _, target := range slices.Sorted(maps.Keys(gd.touched)) {
		s.change.Objects = append(s.change.Objects, gd.touched[target]...)
		if v := a.gate.judge(gd.on(target), gd.touched[target]); v.action == config.Deny {
			s.verdict, s.fault = v, v.denial(gd.on(target), errRule)
		}
	}
	return s
}

// judge goes by the newest config, which may have been reloaded while earlier steps ran.
func (a *attempt) judge(s *step) {
	call := a.ruleInput(s.tool, s.args, s.target())
	s.verdict, s.tier, s.critical = a.gate.newest.Load().judgeChange(call, s.change)
	if s.verdict.action == config.Deny && !a.dryRun {
		s.fault = s.verdict.denial(call, errRule)
	}
}

// binding is a hash of all that an approval holds for. The order of objects and effects is not part of it.
func (s *step) binding() string {
	c := s.change
	if s.fault != nil {
		return digest("unplanned", identities(c.Sources))
	}
	sentence := c.Summary
	for _, drift := range c.Drifts {
		sentence = strings.Replace(sentence, drift.Shown, drift.Bound, 1)
	}
	effects := schema.Each(c.Effects, func(e schema.Effect) string { return digest(e.Name, e.ID, e.What, jsontree.Bool(e.Down).Text) })
	slices.Sort(effects)
	details := schema.Each(c.Details, func(d schema.Detail) string { return digest(d.Title, digest(d.Lines...)) })
	return digest(string(s.tier), c.Target.Name, c.Target.Address, sentence, identities(c.Objects), identities(c.Sources),
		digest(effects...), digest(details...), digest(c.Unseen...))
}

func identities(objects []schema.Object) string { return digest(sortedIdentities(objects)...) }

func sortedIdentities(objects []schema.Object) []string {
	return slices.Sorted(slices.Values(schema.Each(objects, func(o schema.Object) string { return digest(o.Name, o.ID) })))
}

// reached lists the step's objects, and those that it has effects on.
func (s *step) reached() []schema.Object {
	return slices.Concat(s.change.Objects, schema.Each(s.change.Effects, func(e schema.Effect) schema.Object { return e.Object }))
}

// changeKey is the same for calls that ask for the same change, by whichever of its objects' names.
func (s *step) changeKey(caller string) string {
	parts, resolved := []string{caller, s.tool.Name, s.target()}, ruleInput{tool: s.tool, args: s.args.Values}.resolving(s.change.Objects).resolved
	for _, name := range slices.Sorted(maps.Keys(s.args.Values)) {
		if names := resolved[name]; len(names) > 0 {
			parts = append(parts, name, digest(names...))
		} else if name != s.tool.Module.Param {
			parts = append(parts, name, digest(s.args.Values[name]...))
		}
	}
	return digest(parts...)
}

// recordOf returns the step as it is shown and stored.
func (g *Gate) recordOf(s *step) state.Step {
	c := s.change
	shown := state.Shown{AgentReason: s.args.Reason, Critical: s.critical, Effects: c.Effects, Unseen: c.Unseen, Details: c.Details}
	return state.Step{
		Tool: s.tool.Name, Tier: s.tier, Target: s.target(), Arguments: s.args.Given.JSON(), Summary: g.Redactor.Text(c.Summary), Objects: c.Objects,
		Shown: mapShown(shown, g.Redactor.Known), Binding: s.binding(), Sources: c.Sources, Status: state.StepNotRun,
	}
}

// describe puts a step into an audit entry.
func (s *step) describe(entry state.Entry) state.Entry {
	entry.Tool, entry.Tier, entry.Target, entry.Arguments = s.tool.Name, s.tier, s.target(), s.args.Given.JSON()
	if s.args.Reason != "" {
		entry.AgentReason = s.args.Reason
	}
	if s.verdict.action != "" {
		entry.Decision, entry.Rule = string(s.verdict.action), s.verdict.where()
	}
	entry.Summary, entry.Objects = s.change.Summary, schema.NamesOf(s.change.Objects)
	entry.Effects = schema.Each(s.change.Effects, func(e schema.Effect) string { return e.Name })
	return entry
}

// outcome is how a step or a whole plan ended.
type outcome struct {
	result json.RawMessage
	undo   *schema.Call
	err    error
}

// execute runs a step whose intent has been audited, and audits its end. The result has at most limit bytes.
func (a *attempt) execute(ctx context.Context, s *step, entry state.Entry, started time.Time, limit int) (o outcome) {
	defer func() {
		entry.Applied = s.tool.Tier != schema.TierRead
		a.gate.record(ended(entry, started, o.err))
	}()
	defer schema.Recover(&o.err)
	gd := a.guard(s.tool, s.args)
	gd.planning = true
	result, err := s.apply(schema.WithShutdown(a.context(ctx, gd), a.gate.open))
	if err != nil {
		return outcome{err: err}
	}
	if undo := result.Field("undo"); !undo.IsNull() && undo.MapStrings(a.gate.Redactor.Text).Equal(undo) {
		_ = json.Unmarshal(undo.JSON(), &o.undo) // it was made from a Call
	}
	o.result = a.gate.encodeWithUndo(result, limit-earlierBytes)
	return o
}

// encodeWithUndo leaves an undo out rather than give one that is cut or redacted, and so would do something else.
func (g *Gate) encodeWithUndo(result *schema.Result, limit int) json.RawMessage {
	encoded := result.Encode(limit, g.Redactor.Text)
	if undo := result.Field("undo"); !undo.IsNull() {
		if tree, err := jsontree.Parse(encoded); err == nil && !tree.Get("undo").Equal(undo) {
			return result.With("undo", jsontree.Value{}).Encode(limit, g.Redactor.Text)
		}
	}
	return encoded
}
