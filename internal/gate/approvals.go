package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"labhand/internal/state"
	"labhand/schema"
)

// Listed is a request as its approver sees it.
type Listed struct {
	ID        string          `json:"id"`
	Status    state.Status    `json:"status"`
	Caller    string          `json:"caller"`
	Tool      string          `json:"tool"`
	Tier      schema.Tier     `json:"tier"`
	Target    string          `json:"target"`
	Arguments json.RawMessage `json:"arguments"`
	Summary   string          `json:"summary"`
	Objects   []string        `json:"objects,omitempty"`
	state.Shown
	Steps    []state.Step    `json:"steps,omitempty"`
	Created  time.Time       `json:"created"`
	Expires  time.Time       `json:"expires,omitzero"`
	Approver string          `json:"approver,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Decided  time.Time       `json:"decided,omitzero"`
	Finished time.Time       `json:"finished,omitzero"`
	Result   json.RawMessage `json:"result,omitempty"`
	Error    *schema.Error   `json:"error,omitempty"`
	Undo     *schema.Call    `json:"undo,omitempty"`
}

// List returns a request as its approver sees it.
func (g *Gate) List(r *state.Request) Listed {
	return Listed{
		r.ID, r.Status, r.Caller, r.Tool, r.Tier, r.Target, g.shownArguments(r.Arguments), r.Summary, g.Redactor.Args(schema.NamesOf(r.Objects)),
		r.Shown, schema.Each(r.Steps, g.listStep), r.Created, r.Expires, r.Approver, cmp.Or(r.Reason, r.Note), r.Decided, r.Finished, r.Result, r.Error, r.Undo,
	}
}

// Fault says why a request that has ended gave no result. It is nil for any other.
func (r Listed) Fault() *schema.Error {
	if slices.Contains([]state.Status{state.Void, state.Expired, state.Denied}, r.Status) {
		return schema.Errorf(schema.Conflict, "request %s did not run, and is %s", r.ID, (&state.Request{Status: r.Status, Reason: r.Reason}).Standing())
	}
	return r.Error
}

// Standing is the status in a person's words, in which a change that ran and failed is not done.
func (r Listed) Standing() string {
	switch {
	case r.Status == state.Claimed:
		return "running"
	case r.Error != nil && r.Error.Code == schema.OutcomeUnknown:
		return "unknown"
	case r.Error != nil:
		return string(state.Failed)
	default:
		return string(r.Status)
	}
}

// listStep leaves out the hashes, against which a secret in a file could be guessed.
func (g *Gate) listStep(step state.Step) state.Step {
	step.Arguments, step.Binding, step.Sources = g.shownArguments(step.Arguments), "", nil
	step.Objects = schema.Each(step.Objects, func(o schema.Object) schema.Object { return schema.Object{Name: g.Redactor.Text(o.Name)} })
	return step
}

// Requests lists the requests that have yet to end, or all of the last seven days, oldest first.
func (g *Gate) Requests(all bool) ([]Listed, error) {
	requests, err := g.Store.Requests()
	var listed []Listed
	for _, r := range requests {
		if all || r.Open() || r.Status == state.Claimed {
			listed = append(listed, g.List(r))
		}
	}
	return listed, err
}

// Approvals is where one person answers requests: at the command line, on the web page or through the API.
type Approvals struct {
	Gate     *Gate
	Approver string
	// Progress, if set, hears how far a change has come that is run from here.
	Progress func(message string)
}

// Decision is what goes with a yes or a no.
type Decision struct {
	Code   string `json:"code,omitempty"`
	Run    bool   `json:"run,omitempty"`
	Reason string `json:"reason,omitempty"`
}

const (
	// maxReasonBytes bounds the approver's reason.
	maxReasonBytes = 1000
	// maxAtOnce bounds the requests that one answer covers.
	maxAtOnce = 200
)

// Requests is Gate.Requests.
func (d Approvals) Requests(_ context.Context, all bool) ([]Listed, error) {
	return d.Gate.Requests(all)
}

// Request returns one request.
func (d Approvals) Request(_ context.Context, id string) (Listed, error) {
	request, err := d.Gate.Store.Request(id)
	if err != nil {
		return Listed{}, err
	}
	return d.Gate.List(request), nil
}

// Decide answers requests with one decision and one code, and returns them as they then are. Those
// that are to run, run in turn. One that fails says so itself; the error is for one that stays approved.
func (d Approvals) Decide(ctx context.Context, ids []string, approve bool, decision Decision) ([]Listed, error) {
	switch {
	case len(decision.Reason) > maxReasonBytes:
		return nil, schema.Errorf(schema.Invalid, "the reason is longer than %d bytes", maxReasonBytes)
	case len(ids) == 0 || len(ids) > maxAtOnce:
		return nil, schema.Errorf(schema.Invalid, "choose 1 to %d requests", maxAtOnce)
	}
	requests, err := d.Gate.decideAll(ids, state.Answer{Approve: approve, Approver: d.Approver, Code: decision.Code, Reason: decision.Reason})
	if err != nil {
		return nil, err
	}
	listed := schema.Each(requests, d.Gate.List)
	if !approve || !decision.Run {
		return listed, nil
	}
	for i, request := range requests {
		reply := d.Gate.Run(ctx, request, d.Progress)
		if listed[i], err = d.Request(ctx, request.ID); err != nil {
			return listed, err
		}
		if reply.Err != nil && (listed[i].Status == state.Approved || listed[i].Status == state.Claimed) {
			return listed, reply.Err
		}
	}
	return listed, nil
}
