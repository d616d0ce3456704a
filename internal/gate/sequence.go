package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"labhand/internal/config"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

type planResult struct {
	Changed bool         `json:"changed"`
	Steps   []stepResult `json:"steps"`
}

type stepResult struct {
	Tool   string           `json:"tool"`
	Status state.StepStatus `json:"status"`
	Undo   *schema.Call     `json:"undo"`
	Result jsontree.Value   `json:"result" help:"Left out if the whole would be too large"`

	changed bool
}

// sequence is a lab_plan that is running.
type sequence struct {
	*attempt
	claim   *state.Claim
	request state.Request
	// line is the audit entry of the whole.
	line  state.Entry
	calls []*step
	// paid are the quotas that were spent for a plan that runs unasked.
	paid []state.Quota

	expected []expectation
	work     work
	result   planResult
}

// sequence returns how to run steps in order. The first is prepared already.
func (a *attempt) sequence(calls []*step, first *step, paid []state.Quota) runner {
	return func(ctx context.Context, claim *state.Claim, request state.Request, entry state.Entry) (o outcome) {
		defer func() { a.gate.record(ended(entry, a.started, o.err)) }()
		defer schema.Recover(&o.err)
		request.Steps = slices.Clone(request.Steps)
		q := &sequence{attempt: a, claim: claim, request: request, line: entry, paid: paid, expected: schema.Each(request.Steps, expect), work: work{asked: request.Created}}
		for i, call := range calls {
			args := call.args
			args.Target = request.Steps[i].Target
			args.Turn = schema.Turn{Later: i > 0, Settled: true, Shown: request.Steps[i].Objects}
			q.calls = append(q.calls, &step{tool: call.tool, args: args})
		}
		for i, call := range q.calls {
			s := first
			if i > 0 {
				s = a.prepare(ctx, call.tool, call.args)
			}
			if err := q.take(ctx, i, s); err != nil {
				err = q.stopped(i, err)
				return outcome{err: err, undo: q.undo()}
			}
		}
		return outcome{result: q.encode(), undo: q.undo()}
	}
}

// take runs one step if it still may. It is on disk as running, and audited, before it starts.
func (q *sequence) take(ctx context.Context, i int, s *step) error {
	record, entry, started := &q.request.Steps[i], s.describe(q.line), time.Now()
	if entry.Step = i + 1; q.request.Approver != "" && s.verdict.action != config.Deny {
		entry.Decision = string(config.Ask)
	}
	if err := q.admit(i, s); err != nil {
		if s.fault != nil && !schema.Is(s.fault, schema.Denied) {
			record.Status = state.StepFailed
		}
		q.gate.record(ended(entry, started, err))
		return err
	}
	followers := q.unchangedFollowers(ctx, i)

	intent := entry
	intent.Event, record.Status = state.EventIntent, state.StepRunning
	err := q.claim.Record(q.request.Steps)
	if err == nil {
		err = q.gate.Audit(intent)
	}
	if err != nil {
		record.Status = state.StepNotRun
		return stateFault(err)
	}
	progress := func(text string) { schema.Progress(ctx, "step %d of %d: %s", i+1, len(q.calls), text) }
	progress(s.tool.Name)
	o := q.execute(schema.WithProgress(ctx, progress), s, entry, started, q.request.ResultBytes)
	if o.err != nil {
		if record.Status = state.StepFailed; schema.Is(o.err, schema.OutcomeUnknown) {
			record.Status = state.StepUnknown
		}
		return o.err
	}
	record.Status, record.Undo = state.StepDone, o.undo
	_ = q.claim.Record(q.request.Steps) // the next record, which does have to succeed, holds this too

	result, _ := jsontree.Parse(o.result) // it has just been encoded
	changed := result.Get("changed").Text != "false"
	q.result.Steps = append(q.result.Steps, stepResult{s.tool.Name, state.StepDone, o.undo, result.With("undo", jsontree.Value{}), changed})
	if changed {
		q.result.Changed = true
		q.work.add(s)
		q.adopt(ctx, followers)
	}
	return nil
}

// admit says why a step may not run as it has now been planned.
func (q *sequence) admit(i int, s *step) error {
	unpaid := slices.ContainsFunc(s.verdict.quotas, func(quota state.Quota) bool { return !slices.Contains(q.paid, quota) })
	switch {
	case s.fault != nil:
		return s.fault
	case s.tier == schema.TierCritical && q.request.Tier != schema.TierCritical:
		return schema.Errorf(schema.Conflict, "it is now critical, and was not approved as that: %s", s.critical)
	case q.request.Approver == "" && (unpaid || s.verdict.action.Stricter(config.Action(q.line.Decision))):
		return schema.Errorf(schema.Conflict, "the rules no longer let it run unasked")
	case s.binding() != q.expected[i].binding:
		return schema.Errorf(schema.Conflict, "it differs from what was shown, by more than the work of earlier steps: %s. It would now be: %s",
			q.foreign(i, s), q.brief(s))
	}
	return nil
}

// foreign says how step i, planned as s, first came to differ from what is expected of it.
func (q *sequence) foreign(i int, s *step) string {
	shown := q.request.Steps[i]
	shown.Sources = q.expected[i].sources
	return cmp.Or(q.expected[i].foreign, difference(shown, q.gate.recordOf(s)))
}

func (q *sequence) brief(s *step) string {
	now := q.gate.recordOf(s)
	return Brief(q.gate.redacted(state.Request{Tool: now.Tool, Arguments: now.Arguments, Summary: now.Summary, Shown: now.Shown}), q.request.ResultBytes/4)
}

// replan prepares some of the later steps, and passes each to visit.
func (q *sequence) replan(ctx context.Context, later []int, visit func(j int, s *step)) {
	steps, _ := q.prepareAll(ctx, schema.Each(later, func(j int) *step { return q.calls[j] })) // one that panics is nil, and stops at its turn
	for k, s := range steps {
		if s != nil {
			visit(later[k], s)
		}
	}
}

// unchangedFollowers lists the later steps that step i may change, and that nothing else has changed so far.
func (q *sequence) unchangedFollowers(ctx context.Context, i int) (unchanged []int) {
	var followers []int
	for j, record := range q.request.Steps {
		if slices.Contains(record.Follows, i+1) {
			followers = append(followers, j)
		}
	}
	q.replan(ctx, followers, func(j int, s *step) {
		if s.binding() == q.expected[j].binding {
			unchanged = append(unchanged, j)
		} else {
			q.expected[j].foreign = q.foreign(j, s) // before step i adds its own work to that
		}
	})
	return unchanged
}

// adopt takes what those steps' plans are now for what is expected of them, as far as the work done explains it.
func (q *sequence) adopt(ctx context.Context, followers []int) {
	q.replan(ctx, followers, func(j int, s *step) {
		if q.expected[j].foreign = q.work.unexplained(ctx, q.expected[j], s); q.expected[j].foreign == "" {
			q.expected[j] = q.expected[j].after(s)
		}
	})
}

func (q *sequence) stopped(i int, cause error) error {
	steps, reason := q.request.Steps, q.gate.redactError(cause)
	steps[i].Error = reason
	var undone []int
	for n, step := range steps[:i] {
		if step.Target == steps[i].Target && overlap(step.Objects, schema.RevertedBy(cause)) {
			steps[n].Undo, undone = nil, append(undone, n+1)
		}
	}
	_ = q.claim.Record(steps) // the request's end is recorded with its steps
	err := schema.Errorf(schema.Failed, "the plan stopped at step %d of %d. %s. Step %d: %s: %s", i+1, len(steps), state.Progress(steps), i+1, reason.Code, reason.Message)
	err.Hints = reason.Hints
	for _, n := range undone {
		err = err.Hint("Step %d no longer stands, since step %d put back what it changed", n, i+1)
	}
	for n, step := range steps[:i] {
		if step.Undo != nil {
			err = err.Hint("To undo step %d: %s", n+1, jsontree.From(step.Undo).JSON())
		}
	}
	return err
}

// encode gives up the steps' own results first, and then their undos, since a cut one would be wrong.
func (q *sequence) encode() []byte {
	limit := q.request.ResultBytes - earlierBytes
	for _, drop := range []func(*stepResult){func(r *stepResult) { r.Result = jsontree.Value{} }, func(r *stepResult) { r.Undo = nil }} {
		for i := range q.result.Steps {
			if len(jsontree.From(q.result).JSON()) > limit {
				drop(&q.result.Steps[i])
			}
		}
	}
	return schema.ResultOf(jsontree.From(q.result)).Encode(limit, q.gate.Redactor.Text)
}

// undo is the plan that reverses each step that is done and changed something, last first, if each can be reversed.
func (q *sequence) undo() *schema.Call {
	var calls []*schema.Call
	for i, step := range slices.Backward(q.request.Steps[:len(q.result.Steps)]) {
		if step.Undo != nil {
			calls = append(calls, step.Undo)
		} else if q.result.Steps[i].changed {
			return nil
		}
	}
	if len(calls) == 0 {
		return nil
	}
	return schema.Undo(PlanTool, "steps", string(jsontree.From(calls).JSON()))
}
