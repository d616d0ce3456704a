package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"labhand/internal/config"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// Preview is what a call would do.
type Preview struct {
	Tool    string          `json:"tool"`
	Tier    schema.Tier     `json:"tier"`
	Target  string          `json:"target,omitempty"`
	Plan    string          `json:"plan"`
	Objects []schema.Object `json:"objects,omitempty"`
	Action  config.Action   `json:"action"`
	// Rule is the file and line of the rule that decides, or says why none does.
	Rule    string `json:"rule"`
	Message string `json:"message,omitempty"`
	Max     string `json:"max,omitempty"`
	state.Shown
	Steps []state.Step `json:"steps,omitempty"`
}

// DryRun plans a call and applies the rules, but files no request and runs nothing. Its result is
// a Preview, which is not cut to size.
func (v *View) DryRun(ctx context.Context, call Call) Reply {
	a := v.attempt(call)
	a.dryRun = true
	result, err := a.preview(ctx)
	a.entry.Decision = "dry_run"
	return a.reply(result, err)
}

func (a *attempt) preview(ctx context.Context) (json.RawMessage, error) {
	if err := a.validate(); err != nil {
		return nil, err
	}
	s := &step{tool: a.tool, args: a.args, change: &schema.Change{Target: &schema.Target{Name: a.args.Target}}}
	var steps []state.Step
	switch {
	case a.tool.Tier == schema.TierRead:
		s.change.Summary, s.change.Objects = "Read only; its names are judged as given, and a call also judges what they resolve to.", s.givenNames()
		a.judge(s)
	case a.tool.Name == PlanTool:
		prepared, records, err := a.planSteps(ctx)
		if err != nil {
			return nil, err
		}
		s.verdict, s.tier, s.fault = a.judgePlan(prepared)
		s.change.Summary, steps = summaryOf(records), schema.Each(records, a.gate.listStep)
	default:
		s = a.prepare(ctx, a.tool, a.args)
	}
	if s.fault != nil {
		return nil, s.fault
	}
	r, v := a.gate.recordOf(s), s.verdict
	preview := Preview{Tool: r.Tool, Tier: r.Tier, Target: r.Target, Plan: r.Summary, Action: v.action, Rule: v.where(), Shown: r.Shown, Steps: steps}
	for _, o := range r.Objects {
		o.Aliases = slices.Concat(o.Aliases, o.Groups) // programs find a container's stack here
		preview.Objects = append(preview.Objects, o)
	}
	switch {
	case v.rule != nil:
		preview.Message = v.rule.Message
		if v.rule.Max.Count > 0 {
			preview.Max = v.rule.Max.String()
		}
	case s.critical != "":
		preview.Rule = "none; " + s.critical
	default:
		preview.Rule = fmt.Sprintf("none; the default for this %s tool", r.Tier)
	}
	if !v.action.Stricter(config.Notify) && !a.gate.Store.Affords(v.quotas) {
		preview.Action, preview.Rule = config.Ask, preview.Rule+"; a max is used up"
	}
	return jsontree.From(preview).MapStrings(a.gate.Redactor.Known).JSON(), nil
}

// givenNames are the objects that a step's arguments name, unresolved.
func (s *step) givenNames() (objects []schema.Object) {
	for _, p := range s.tool.Params() {
		if p.NamesObject() && p.Name != s.tool.Module.Param {
			objects = append(objects, schema.Each(s.args.Values[p.Name], func(name string) schema.Object { return schema.Object{Name: name} })...)
		}
	}
	return objects
}
