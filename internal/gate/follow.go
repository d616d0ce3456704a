package gate

import (
	"context"
	"encoding/json"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// The tools that the gate knows by name.
const (
	JobTool    = "lab_job"
	CallTool   = "tool_call"
	SearchTool = "tool_search"
	PlanTool   = "lab_plan"
)

const relayName = "gate"

// pollEvery is how often a request that another process may answer or finish is read again.
const pollEvery = 100 * time.Millisecond

type jobInput struct {
	ID     string `json:"id"     arg:"required"`
	Cancel bool   `json:"cancel"`
}

type callInput struct {
	Name      string      `json:"name"      arg:"required"`
	Arguments schema.JSON `json:"arguments" help:"A JSON object"`
}

// relayModule holds the tools whose answer is that of another call.
func relayModule() *schema.Module {
	m := &schema.Module{Name: relayName}
	schema.Relay[callInput](m, CallTool, "Run a tool found with tool_search.")
	schema.Relay[jobInput](m, JobTool, "Wait for a running job or an approval request, and get its result.").
		Keywords("still running, finished yet, approved yet, pending request, cancel job, abort scan")
	m.Slice(Compact, "lab_overview", SearchTool, CallTool)
	return m
}

// job answers lab_job.
func (a *attempt) job(ctx context.Context, in jobInput) (json.RawMessage, error) {
	id := strings.ToLower(strings.TrimSpace(in.ID))
	unknown := schema.Errorf(schema.NotFound, "you have no job or request with the id %q", schema.Cut(id, 40)).Hint("Make the original call again")
	cancelled := jsontree.Obj().With("id", jsontree.Str(id)).With("cancelled", jsontree.Bool(true)).JSON()

	if j := a.gate.jobs.get(id); j != nil && j.cancel != nil {
		if j.caller != a.Caller || a.view.Tool(j.tool) == nil {
			return nil, unknown
		}
		if in.Cancel && !j.ended() {
			j.cancel()
			<-j.done
			a.gate.jobs.setKey(j, "")
			return cancelled, nil
		}
		return a.joinRead(ctx, j)
	}

	request, err := a.gate.Store.Request(id)
	if schema.Is(err, schema.NotFound) || err == nil && (request.Caller != a.Caller || a.view.Tool(request.Tool) == nil) {
		return nil, unknown
	}
	if err != nil {
		return nil, err
	}
	a.entry.Request = id
	if in.Cancel {
		lockCtx, cancel := a.forLock(ctx)
		defer cancel()
		if request, err = a.gate.Store.Withdraw(lockCtx, id, "the caller withdrew it"); err != nil {
			return nil, err
		}
		if request.Status == state.Claimed || request.Status == state.Done {
			return nil, schema.Errorf(schema.Conflict, "request %s is %s, and a change that has begun can't be cancelled", id, request.Standing()).
				Hint("Get its result with %s id=%s", JobTool, id)
		}
		return cancelled, nil
	}
	if request, err = a.await(ctx, request, state.Pending); err != nil {
		return nil, err
	}
	if request.Status == state.Approved {
		return a.resume(ctx, request)
	}
	return a.follow(ctx, request)
}

// await reads a request again until it leaves a status or the caller's time is up.
func (a *attempt) await(ctx context.Context, request *state.Request, status state.Status) (*state.Request, error) {
	for deadline := a.deadline(); request.Status == status; {
		select {
		case <-deadline:
			return request, nil
		case <-ctx.Done():
			return request, nil
		case <-time.After(pollEvery):
		}
		var err error
		if request, err = a.gate.Store.Request(request.ID); err != nil {
			return nil, err
		}
	}
	return request, nil
}

// follow answers with the outcome of a request that this call does not run itself.
func (a *attempt) follow(ctx context.Context, request *state.Request) (result json.RawMessage, err error) {
	a.entry.Request, a.entry.Summary, a.entry.Approver = request.ID, request.Summary, request.Approver
	if request.Status != state.Pending {
		a.entry.Decision = "joined"
	}
	if j := a.gate.jobs.get(request.ID); j != nil && request.Status == state.Claimed && !j.wait(ctx, a) {
		return nil, j.stillRunning()
	}
	if request, err = a.await(ctx, request, state.Claimed); err != nil {
		return nil, err
	}
	switch request.Status {
	case state.Pending, state.Approved:
		return nil, a.approvalRequired(request)
	case state.Claimed:
		return nil, stillRunning(request.ID, request.Tool, a.started, "")
	case state.Denied:
		a.entry.Decision = "denied"
		a.deliver(ctx, request.ID)
		reason := strings.TrimPrefix(request.Standing(), string(state.Denied))
		return nil, schema.Errorf(schema.Denied, "the operator denied request %s%s", request.ID, reason).Hint("Nothing was changed. Do not try another way")
	case state.Done, state.Failed:
		a.deliver(ctx, request.ID)
		if request.Error != nil {
			return a.withNote(request.Note, nil, earlierFault(request.Error, request.Finished))
		}
		// The request may have been made under a wider bound than this caller's.
		stored, err := jsontree.Parse(earlier(request.Result, request.Finished))
		return a.withNote(request.Note, a.gate.encodeWithUndo(schema.ResultOf(stored), a.view.resultBytes), err)
	default:
		return nil, schema.Errorf(schema.Conflict, "request %s %w, and is %s", request.ID, errVoid, request.Standing()).
			Hint("If it is still wanted, call %s again", request.Tool)
	}
}

// withNote adds to an outcome what its approver said with the yes.
func (a *attempt) withNote(note string, result json.RawMessage, err error) (json.RawMessage, error) {
	if note == "" {
		return result, err
	}
	note = schema.Cut(note, a.view.resultBytes/4)
	if err != nil {
		e := *schema.AsError(err)
		e.Hints = append([]string{"The operator approved it with the words " + strconv.Quote(note)}, e.Hints...)
		return nil, &e
	}
	object, err := jsontree.Parse(result)
	return a.gate.encodeWithUndo(schema.ResultOf(object.With("operator_note", jsontree.Str(note))), a.view.resultBytes), err
}

func (a *attempt) deliver(ctx context.Context, id string) {
	if a.forApprover {
		return
	}
	ctx, cancel := a.forLock(context.WithoutCancel(ctx))
	defer cancel()
	if err := a.gate.Store.Deliver(ctx, id); err != nil {
		slog.Warn("can't record that a result was delivered; a repeat of the call will get it again", "request", id, "error", err)
	}
}
