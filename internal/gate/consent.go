package gate

import (
	"context"
	"encoding/json"

	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// Decide records a person's answer to a request. An approval that can't be audited is refused.
func (g *Gate) Decide(id string, answer state.Answer) (*state.Request, error) {
	requests, err := g.decideAll([]string{id}, answer)
	if err != nil {
		return nil, err
	}
	return requests[0], nil
}

func (g *Gate) decideAll(ids []string, answer state.Answer) ([]*state.Request, error) {
	entry := func(r *state.Request) state.Entry {
		e := state.Entry{
			Event: state.EventApproval, Caller: r.Caller, Tool: r.Tool, Tier: r.Tier, Target: r.Target, Arguments: r.Arguments, AgentReason: r.AgentReason,
			Summary: r.Summary, Request: r.ID, Approver: answer.Approver, Decision: "denied", Outcome: "ok", Error: answer.Reason,
		}
		if answer.Approve {
			e.Decision = "approved"
		}
		return e
	}
	requests, err := g.Store.Decide(ids, answer, func(r *state.Request) error {
		if answer.Approve {
			return g.Audit(entry(r))
		}
		g.record(entry(r))
		return nil
	})
	if err != nil && len(requests) > 0 {
		refused, e := entry(requests[len(requests)-1]), schema.AsError(err)
		refused.Decision, refused.Outcome, refused.Error = "refused", string(e.Code), e.Message
		g.record(refused)
	}
	return requests, err
}

// Run runs an approved request now, in its caller's name, and waits for its end or for ctx's.
// The caller gets the same outcome when it repeats its call.
func (g *Gate) Run(ctx context.Context, request *state.Request, progress func(string)) Reply {
	view, err := g.View()
	if err != nil {
		return Reply{Err: schema.AsError(err)}
	}
	a := view.attempt(Call{Caller: request.Caller, Tool: request.Tool, Progress: progress, Patient: true})
	a.forApprover, a.entry.Tool, a.entry.Request = true, request.Tool, request.ID
	return a.reply(a.resume(ctx, request))
}

// shownArguments hides nothing from the approver but configured credentials.
func (g *Gate) shownArguments(arguments json.RawMessage) json.RawMessage {
	tree, _ := jsontree.Parse(arguments) // the store has parsed it before
	return tree.MapStrings(g.Redactor.Known).JSON()
}
