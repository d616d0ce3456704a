package gate

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// errVoid is wrapped by the error for a request that expired or was withdrawn, or that the world has overtaken.
var errVoid = errors.New("did not run")

// resume makes the one attempt that an approval is good for. The change is planned and judged afresh.
func (a *attempt) resume(ctx context.Context, request *state.Request) (json.RawMessage, error) {
	a.entry.Tool, a.entry.Tier, a.entry.Arguments, a.entry.Request = request.Tool, request.Tier, request.Arguments, request.ID
	p, err := a.proposeAgain(ctx, request)
	if err == nil {
		p.Only = request.ID
		return a.submit(ctx, p)
	}
	if ctx.Err() != nil {
		return nil, err // the caller left, which says nothing about the change
	}
	lockCtx, cancel := a.forLock(ctx)
	defer cancel()
	failure := a.gate.redactError(err).Hint("Nothing was changed, and the approval of request %s is used up", request.ID)
	now, stateErr := a.gate.Store.Fail(lockCtx, request.ID, failure)
	switch {
	case stateErr != nil:
		return nil, stateFault(errors.Join(stateErr, errors.New(failure.Message)))
	case now.Error != failure:
		return a.follow(ctx, now) // another process has run it, and so has made the plan fail
	}
	a.entry.Summary, a.entry.Approver = request.Summary, request.Approver
	a.deliver(ctx, request.ID)
	return nil, failure
}

func (a *attempt) proposeAgain(ctx context.Context, request *state.Request) (proposal, error) {
	if request.Tool == PlanTool {
		return a.resumeSteps(ctx, request)
	}
	tool, args, err := a.stored(request.Tool, request.Arguments, request.Target)
	if err != nil {
		return proposal{}, err
	}
	if tool.Tier == schema.TierRead {
		return a.proposeOne(a.prepareRead(tool, args, &reach{request.Target, request.Objects}))
	}
	return a.proposeOne(a.prepare(ctx, tool, args))
}

// stored decodes a call that has been filed, for the target that it was planned on.
func (a *attempt) stored(name string, raw json.RawMessage, target string) (*schema.Tool, schema.Args, error) {
	tool, err := a.view.find(name)
	if err != nil {
		return nil, schema.Args{}, err
	}
	arguments, err := jsontree.Parse(raw)
	if err != nil {
		return nil, schema.Args{}, err
	}
	if tool.Module.Param != "" {
		arguments = arguments.With(tool.Module.Param, jsontree.Str(target))
	}
	args, err := tool.Decode(arguments.JSON(), a.gate.Store.Now())
	return tool, args, err
}

// showsNothingNew reports whether a request that was bound only to its tier, target and objects
// showed all that the step's plan now has.
func (g *Gate) showsNothingNew(s *step, filed *state.Request) bool {
	c := s.change
	binding := digest(append([]string{string(s.tier), c.Target.Name, c.Target.Address}, sortedIdentities(filed.Objects)...)...)
	sentence := regexp.QuoteMeta(g.Redactor.Text(c.Summary))
	for _, drift := range c.Drifts {
		shown, earlier := regexp.QuoteMeta(drift.Shown), ".*"
		if drift.Bound != "" {
			earlier = regexp.QuoteMeta(drift.Bound)
		}
		sentence = strings.Replace(sentence, shown, "(?:"+shown+"|"+earlier+")", 1)
	}
	same, _ := regexp.MatchString("(?s)^"+sentence+"$", filed.Summary) // a sentence that is no valid text is not the same
	return same && binding == filed.Binding && slices.Equal(slices.Compact(sortedIdentities(s.reached())), slices.Compact(sortedIdentities(filed.Objects))) &&
		!slices.ContainsFunc(c.Details, func(d schema.Detail) bool { return d.Diff })
}
