package gate

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"labhand/internal/config"
	"labhand/internal/state"
	"labhand/schema"
)

// proposal is what a call asks for, prepared: one step, or those of a lab_plan.
type proposal struct {
	state.Submission
	verdict verdict
	run     runner
}

// runner executes a proposal under its claim, once the intent is audited.
type runner func(ctx context.Context, claim *state.Claim, request state.Request, entry state.Entry) outcome

// change runs a write or critical tool.
func (a *attempt) change(ctx context.Context) (json.RawMessage, error) {
	// This comes before the plan, which fails once the change has removed its object.
	request, err := a.gate.Store.Outstanding(a.callKey(), a.args.Target)
	if err != nil {
		return nil, stateFault(err)
	}
	if request != nil && request.Status != state.Approved {
		return a.follow(ctx, request)
	}
	if request != nil {
		entry := a.entry
		if result, err := a.resume(ctx, request); !errors.Is(err, errVoid) {
			return result, err
		}
		a.entry = entry
		a.voided, _ = a.gate.Store.Request(request.ID) // it is only for a hint
	}
	p, err := a.propose(ctx)
	if err != nil {
		return nil, err
	}
	return a.submit(ctx, p)
}

func (a *attempt) propose(ctx context.Context) (proposal, error) {
	if a.tool.Name == PlanTool {
		return a.proposeSteps(ctx)
	}
	return a.proposeOne(a.prepare(ctx, a.tool, a.args))
}

func (a *attempt) proposeOne(s *step) (proposal, error) {
	if a.entry = s.describe(a.entry); s.fault != nil {
		return proposal{}, s.fault
	}
	r, key := a.gate.recordOf(s), s.changeKey(a.Caller)
	return proposal{
		verdict: s.verdict,
		Submission: state.Submission{
			Request: state.Request{
				Tool: r.Tool, Tier: r.Tier, Arguments: r.Arguments, Target: r.Target, Summary: r.Summary, Objects: r.Objects, Shown: r.Shown,
				Binding: r.Binding, Sources: r.Sources, ChangeKey: key,
			},
			ChangeKeys: []string{key},
			Difference: func(filed *state.Request) string {
				if filed.BindsAll {
					return difference(filed.Step(), r)
				}
				if a.gate.showsNothingNew(s, filed) {
					return ""
				}
				return "it was asked for under an earlier release, which showed less"
			},
		},
		run: func(ctx context.Context, _ *state.Claim, request state.Request, entry state.Entry) outcome {
			return a.execute(ctx, s, entry, a.started, request.ResultBytes)
		},
	}, nil
}

// submit runs what is proposed, or files a request for it.
func (a *attempt) submit(ctx context.Context, p proposal) (json.RawMessage, error) {
	if r := &p.Request; p.Only == "" {
		r.Caller, r.TargetNamed, r.CallKey, r.BindsAll, r.ResultBytes = a.Caller, a.args.Target != "", a.callKey(), true, a.view.resultBytes
	}
	p.Auto, p.Quotas, p.MaxPending = p.verdict.action != config.Ask, p.verdict.quotas, a.gate.Config.Limits.Pending
	lockCtx, cancel := a.forLock(ctx)
	defer cancel()
	admission, err := a.gate.Store.Submit(lockCtx, p.Submission)
	if err != nil {
		return nil, stateFault(err)
	}
	request := admission.Request
	a.entry.Request, a.entry.Approver, a.entry.AgentReason = request.ID, request.Approver, request.AgentReason
	if admission.UsedUp != nil || request.Approver != "" {
		a.entry.Decision = string(config.Ask)
	}
	if admission.New && a.gate.Notifier != nil {
		a.gate.Notifier.Requested(a.gate.redacted(*request))
	}
	switch {
	case admission.Claim != nil:
		return a.runClaimed(ctx, p, admission)
	case admission.UsedUp != nil:
		rate := config.Rate{Count: admission.UsedUp.Count, Period: admission.UsedUp.Period}
		return nil, a.approvalRequired(request).Hint("It may run unasked only %s, and that is used up", rate)
	default:
		return a.follow(ctx, request)
	}
}

// runClaimed runs a claimed change to its end, whatever becomes of the caller.
func (a *attempt) runClaimed(ctx context.Context, p proposal, admission state.Admission) (json.RawMessage, error) {
	request, entry := *admission.Request, a.entry
	j := newJob(request.ID, request.Tool, a)

	intent := entry
	intent.Event = state.EventIntent
	err := a.gate.Audit(intent)
	if err == nil {
		err = a.gate.jobs.start(j, &a.gate.changes, func() {
			o := p.run(schema.WithProgress(context.WithoutCancel(ctx), j.report), admission.Claim, request, entry)
			if o.err != nil {
				request.Error = a.gate.redactError(o.err)
			}
			if err := admission.Claim.Finish(o.result, o.undo, request.Error); err != nil {
				slog.Warn("can't record how a change ended; other processes will see outcome_unknown", "request", request.ID, "error", err)
			}
			if entry.Decision == string(config.Notify) {
				request.Status, request.Finished, request.Result = state.Done, time.Now(), o.result
				a.gate.tell(request)
			}
			j.finish(o.result, o.err)
			a.gate.jobs.forget(j.id)
		})
	}
	if err != nil {
		return nil, stateFault(errors.Join(err, admission.Claim.Release()))
	}

	if !j.wait(ctx, a) {
		return nil, j.stillRunning()
	}
	a.audited = true
	a.deliver(ctx, request.ID)
	return a.withNote(admission.Request.Note, j.result, j.err)
}

func (g *Gate) tell(request state.Request) {
	if g.Notifier == nil {
		slog.Warn("a notify rule let a call run, and no channel is configured to tell", "caller", request.Caller, "what", request.Summary)
		return
	}
	g.Notifier.Ran(g.redacted(request))
}

func (a *attempt) approvalRequired(r *state.Request) *schema.Error {
	a.pending = r
	code, link := "", ""
	if page := a.gate.Link(r.ID); page != "" {
		link = "open " + page + " or "
	}
	if r.Tier == schema.TierCritical {
		code = ", with their TOTP code"
	}
	err := schema.Errorf(schema.ApprovalRequired, "%s", Brief(a.gate.redacted(*r), a.view.resultBytes/4)).
		Hint("Request %s waits for the operator, and nothing has run", r.ID).
		Hint("Ask them to %srun `labhand approve %s`%s", link, r.ID, code).
		Hint("Then repeat this call, or wait with %s id=%s", JobTool, r.ID)
	if a.voided != nil {
		err = err.Hint("The earlier approval, of %s, is %s", a.voided.ID, a.voided.Standing())
	}
	return err
}

// stateFault is the error for a change that can't be recorded, and so is not made.
func stateFault(err error) error {
	if e, ok := errors.AsType[*schema.Error](err); ok {
		return e
	}
	return schema.Errorf(schema.Unavailable, "nothing was changed, because it could not be recorded: %w", err).
		Hint("If that lasts, the operator has to look at labhand's state directory")
}
