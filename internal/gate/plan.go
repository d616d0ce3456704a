package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"labhand/internal/config"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

const (
	maxSteps = 50
	// plansAtOnce is twice what one target takes by default.
	plansAtOnce = 16
)

type planInput struct {
	Steps schema.JSON `json:"steps" arg:"required,unstored" help:"JSON: [{\"tool\":NAME,\"args\":{...}}]"`
}

func planModule() *schema.Module {
	m := &schema.Module{Name: PlanTool}
	schema.RelayChange[planInput, planResult](m, PlanTool, "Make several changes in order, under one approval. Stops at the first failure.").
		Keywords("batch, several steps, all at once, one approval, sequence, multiple changes, runbook, maintenance window")
	m.Slice("stacks repair upkeep", PlanTool)
	return m
}

// decodeSteps validates each step as a call of its own. The plan's arguments become those of its
// steps in canonical form, so that a repeat which is worded otherwise is the same call.
func (a *attempt) decodeSteps(list jsontree.Value) error {
	if list.Kind == jsontree.Object {
		list = jsontree.Arr(list)
	}
	if n := len(list.Items); n == 0 || n > maxSteps {
		return schema.Errorf(schema.Invalid, "steps has %s, and must have 1 to %d", schema.Count(n, "step"), maxSteps)
	}
	var canonical []jsontree.Value
	for i, item := range list.Items {
		s, err := a.decodeStep(item, i > 0)
		if err != nil {
			return inStep(i, err)
		}
		s.args.Turn.Later = i > 0
		args := s.args.Given
		if s.tool.Module.Several() && s.args.Target != "" {
			args = args.With(s.tool.Module.Param, jsontree.Str(s.args.Target))
		}
		a.steps, canonical = append(a.steps, s), append(canonical, jsontree.Obj().With("tool", jsontree.Str(s.tool.Name)).With("args", args))
	}
	a.args.Given = jsontree.Obj().With("steps", jsontree.Arr(canonical...))
	return nil
}

func (a *attempt) decodeStep(item jsontree.Value, counts bool) (*step, error) {
	if item.Get("tool").Kind != jsontree.String || slices.ContainsFunc(item.Members, func(m jsontree.Member) bool { return m.Key != "tool" && m.Key != "args" }) {
		return nil, schema.Errorf(schema.Invalid, `it must be {"tool": NAME, "args": {...}}, with no other key`)
	}
	tool, err := a.view.find(strings.TrimSpace(item.Get("tool").Text))
	if err != nil {
		return nil, err
	}
	if tool.Tier == schema.TierRead || tool.Name == PlanTool {
		return nil, schema.Errorf(schema.Invalid, "%s is not a single change", tool.Name).Hint("Call it by itself")
	}
	if counts { // the call itself has counted for the first
		if err := a.gate.limiter.allow(a.Caller, tool, a.gate.Config.Limits, a.gate.Store.Now()); err != nil {
			return nil, err
		}
	}
	args, err := tool.Decode(item.Get("args").JSON(), a.gate.Store.Now())
	return &step{tool: tool, args: args}, err
}

func inStep(i int, err error) *schema.Error {
	return schema.AsError(fmt.Errorf("step %d: %w", i+1, schema.AsError(err)))
}

// prepareAll prepares steps side by side, against the world as it is.
func (a *attempt) prepareAll(ctx context.Context, calls []*step) ([]*step, error) {
	steps, errs := schema.Map(ctx, plansAtOnce, calls, func(ctx context.Context, s *step) (*step, error) {
		return a.prepare(ctx, s.tool, s.args), nil
	})
	return steps, cmp.Or(errs...)
}

// planSteps prepares the steps of a lab_plan, and returns them as they are shown.
func (a *attempt) planSteps(ctx context.Context) ([]*step, []state.Step, error) {
	steps, err := a.prepareAll(ctx, a.steps)
	if err != nil {
		return nil, nil, err
	}
	records := make([]state.Step, len(steps))
	for i, s := range steps {
		if s.fault != nil {
			if err := a.deferStep(s, steps[:i]); err != nil {
				if s.verdict.action == config.Deny {
					a.entry.Decision, a.entry.Rule = string(config.Deny), s.verdict.where()
				}
				return nil, nil, inStep(i, err).Hint("No step has run")
			}
		}
		records[i] = a.gate.recordOf(s)
		records[i].Deferred = s.fault != nil
		for j, earlier := range steps[:i] {
			if mayChange(earlier, s) {
				records[i].Follows = append(records[i].Follows, j+1)
			}
		}
	}
	return steps, records, nil
}

// deferStep lets a step that could not be planned wait for the earlier one that makes what it names.
// If there is none, it returns the step's fault.
func (a *attempt) deferStep(s *step, earlier []*step) error {
	if !slices.Contains([]schema.Code{schema.NotFound, schema.Conflict, schema.Failed, schema.Invalid}, schema.AsError(s.fault).Code) {
		return s.fault
	}
	for _, maker := range slices.Backward(earlier) {
		made := schema.Where(maker.makes(), s.needs)
		if len(made) == 0 || !slices.Contains(s.tool.Module.TargetNames(), maker.target()) || s.args.Target != "" && s.args.Target != maker.target() {
			continue
		}
		s.change.Target = &schema.Target{Name: maker.target()}
		s.change.Summary = fmt.Sprintf("Run %s with %s.", s.tool.Name, a.gate.conceal(s.tool.Name, s.args.Given).JSON())
		s.change.Objects = append(s.change.Objects, made...)
		if a.judge(s); s.verdict.action == config.Deny && !a.dryRun {
			return s.fault
		}
		if !s.verdict.action.Stricter(config.Notify) {
			s.verdict = verdict{action: config.Ask} // the rules can't allow what they have not seen
		}
		return nil
	}
	if len(earlier) == 0 || !schema.Is(s.fault, schema.Conflict) {
		return s.fault
	}
	return schema.AsError(s.fault).Hint("A step can wait only for what an earlier step creates. Ask for this one once the others have run")
}

// judgePlan gives the strictest of the steps' verdicts and of a rule for lab_plan itself, and the highest tier.
func (a *attempt) judgePlan(steps []*step) (verdict, schema.Tier, error) {
	call := a.ruleInput(a.gate.byName[PlanTool], a.args, "")
	v, tier := verdict{action: config.Auto}, schema.TierWrite
	// A rule for every tool is for the steps, whose own rules may stand before it.
	if own := a.gate.judge(call, nil); own.rule != nil && slices.ContainsFunc(own.rule.Tool, func(p config.Pattern) bool { return p.Text != "*" }) {
		v = own
	}
	if v.action == config.Deny && !a.dryRun {
		a.entry.Decision, a.entry.Rule = string(config.Deny), v.where()
		return v, tier, v.denial(call, errRule)
	}
	quotas := v.quotas
	for _, s := range steps {
		if quotas = append(quotas, s.verdict.quotas...); s.verdict.action.Stricter(v.action) {
			v = s.verdict
		}
		if s.tier == schema.TierCritical {
			tier = s.tier
		}
	}
	v.quotas = quotas
	a.entry.Tier, a.entry.Decision, a.entry.Rule = tier, string(v.action), v.where()
	return v, tier, nil
}

func summaryOf(steps []state.Step) string {
	if len(steps) == 1 {
		return steps[0].Summary
	}
	const limit = 600
	summary := schema.Count(len(steps), "step") + ", in this order."
	for i, step := range steps {
		sentence := fmt.Sprintf(" (%d) %s", i+1, schema.Cut(step.Summary, limit/2))
		if len(summary)+len(sentence) > limit {
			return fmt.Sprintf("%s And %d more.", summary, len(steps)-i)
		}
		summary += sentence
	}
	return summary
}

func (a *attempt) proposeSteps(ctx context.Context) (proposal, error) {
	steps, records, err := a.planSteps(ctx)
	if err != nil {
		return proposal{}, err
	}
	v, tier, err := a.judgePlan(steps)
	if err != nil {
		return proposal{}, err
	}
	keys := schema.Each(steps, func(s *step) string { return s.changeKey(a.Caller) })
	request := state.Request{
		Tool: PlanTool, Tier: tier, Arguments: a.args.Given.JSON(), Summary: summaryOf(records), Steps: records,
		Shown: state.Shown{AgentReason: a.gate.Redactor.Known(a.args.Reason)}, ChangeKey: keys[0],
		Binding: digest(schema.Each(records, func(r state.Step) string { return r.Binding })...),
	}
	if len(keys) > 1 {
		request.ChangeKey = digest(keys...)
	}
	a.entry.Summary = request.Summary
	return proposal{
		verdict: v, run: a.sequence(steps, steps[0], v.quotas),
		Submission: state.Submission{
			Request: request, ChangeKeys: append(keys, request.ChangeKey),
			Difference: func(filed *state.Request) string { return firstDifference(filed.Steps, records) },
		},
	}, nil
}

// resumeSteps prepares only the first step of an approved plan. The others are prepared at their turn.
func (a *attempt) resumeSteps(ctx context.Context, request *state.Request) (proposal, error) {
	calls := make([]*step, len(request.Steps))
	for i, r := range request.Steps {
		tool, args, err := a.stored(r.Tool, r.Arguments, r.Target)
		if err != nil {
			return proposal{}, inStep(i, err)
		}
		args.Reason = r.AgentReason
		calls[i] = &step{tool: tool, args: args}
	}
	first := a.prepare(ctx, calls[0].tool, calls[0].args)
	if first.fault != nil {
		return proposal{}, inStep(0, first.fault)
	}
	v, _, err := a.judgePlan([]*step{first})
	a.entry.Tier, a.entry.Summary = request.Tier, request.Summary
	return proposal{
		verdict: v, run: a.sequence(calls, first, nil),
		Submission: state.Submission{Difference: func(filed *state.Request) string {
			return firstDifference(filed.Steps, []state.Step{a.gate.recordOf(first)})
		}},
	}, err
}
