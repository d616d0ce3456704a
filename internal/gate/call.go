package gate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// Call is one call of a tool.
type Call struct {
	// Caller is a token's name or the OS user, followed by a slash and a label if there is one.
	Caller    string
	Tool      string
	Arguments json.RawMessage
	// Progress, if set, hears how far a slow call has come.
	Progress func(message string)
	// Patient callers wait for the end of a slow call, instead of being handed a job.
	Patient bool
}

// Reply is a call's outcome, redacted and bounded: a JSON object or an error.
type Reply struct {
	Result json.RawMessage
	Err    *schema.Error
	// Pending is the request that an approval_required error is about.
	Pending *state.Request
}

// attempt is a call on its way through the gate.
type attempt struct {
	Call
	gate *Gate
	view *View
	tool *schema.Tool
	args schema.Args
	// steps are the calls that a lab_plan holds.
	steps []*step

	started time.Time
	entry   state.Entry
	// audited is set when the line that ended the change stands for the call too.
	audited bool
	pending *state.Request
	// forApprover is set when the outcome goes to the approver, so the caller has yet to hear it.
	forApprover bool
	dryRun      bool
	// voided is the approved request that this call found to be void.
	voided *state.Request
}

// Call takes a call through the gate.
func (v *View) Call(ctx context.Context, call Call) Reply {
	a := v.attempt(call)
	return a.reply(a.run(ctx))
}

func (v *View) attempt(call Call) *attempt {
	v.gate.busy.Add(1) // until reply
	return &attempt{Call: call, gate: v.gate, view: v, started: time.Now(), entry: state.Entry{Event: state.EventCall, Caller: call.Caller}}
}

func (a *attempt) run(ctx context.Context) (result json.RawMessage, err error) {
	defer schema.Recover(&err)
	if err := a.validate(); err != nil {
		return nil, err
	}
	switch {
	case a.tool.Name == JobTool:
		return a.job(ctx, a.args.Input.(jobInput))
	case a.tool.Tier == schema.TierRead:
		return a.read(ctx)
	default:
		return a.change(ctx)
	}
}

// validate looks the tool up, counts the call and decodes its arguments. A tool_call becomes the call that it holds.
func (a *attempt) validate() (err error) {
	a.entry.Tool, a.entry.Arguments, a.entry.Decision = schema.Cut(a.Tool, 100), a.Arguments, "refused"
	a.tool, err = a.view.find(a.Tool)
	if limited := a.gate.limiter.allow(a.Caller, a.tool, a.gate.Config.Limits, a.gate.Store.Now()); limited != nil {
		return limited
	}
	if err != nil {
		return err
	}
	a.entry.Tier = a.tool.Tier
	if a.args, err = a.tool.Decode(a.Arguments, a.gate.Store.Now()); err != nil {
		return err
	}
	if inner, ok := a.args.Input.(callInput); ok {
		if inner.Name == CallTool {
			return schema.Errorf(schema.Invalid, "name must be the tool to run, not %s", CallTool)
		}
		a.Tool, a.Arguments = inner.Name, inner.Arguments.JSON()
		return a.validate()
	}
	if plan, ok := a.args.Input.(planInput); ok {
		if err := a.decodeSteps(plan.Steps.Value); err != nil {
			return err
		}
	}
	a.entry.Arguments, a.entry.Target, a.entry.AgentReason, a.entry.Decision = a.args.Given.JSON(), a.args.Target, a.args.Reason, "auto"
	if a.tool.Tier != schema.TierRead {
		a.entry.Decision = "refused" // until the rules have seen a plan
	}
	return nil
}

// reply audits the call and puts its error into the form in which it leaves.
func (a *attempt) reply(result json.RawMessage, err error) Reply {
	defer a.gate.busy.Add(-1)
	if !a.audited {
		a.gate.record(ended(a.entry, a.started, err))
	}
	if err == nil {
		return Reply{Result: result}
	}
	e := a.gate.redactError(err)
	e.Hints = slices.DeleteFunc(e.Hints, a.view.namesHiddenTool)
	// The message gives way first: the hints hold the id to go on with.
	const cutMarker = 24
	for len(e.Error()) > a.view.resultBytes {
		if room := a.view.resultBytes - (len(e.Error()) - len(e.Message)) - cutMarker; room >= 100 {
			e.Message = schema.Cut(e.Message, room)
			break
		}
		if len(e.Near) > 0 {
			e.Near = nil
		} else {
			e.Hints = e.Hints[:len(e.Hints)-1]
		}
	}
	return Reply{Err: e, Pending: a.pending}
}

func (g *Gate) redactError(err error) *schema.Error {
	e := schema.AsError(err)
	clean := &schema.Error{Code: e.Code, Message: schema.Text(schema.WithRedactor(context.Background(), g.Redactor), e.Message)}
	if schema.IsAbsent(e) {
		clean = schema.Absent("%s", clean.Message)
	}
	for _, name := range e.Near {
		clean.Near = append(clean.Near, g.Redactor.Text(name))
	}
	for _, hint := range e.Hints {
		// Hints are our own words, and may well name a setting such as password.
		clean.Hints = append(clean.Hints, g.Redactor.Known(hint))
	}
	return clean
}

func (a *attempt) ruleInput(tool *schema.Tool, args schema.Args, host string) ruleInput {
	return ruleInput{caller: a.Caller, tool: tool, args: args.Values, host: host}
}

// context returns what a tool runs under. It does not end when the caller leaves.
func (a *attempt) context(ctx context.Context, gd *guard) context.Context {
	ctx = schema.WithGuard(schema.WithRedactor(context.WithoutCancel(ctx), a.gate.Redactor), gd)
	return context.WithValue(ctx, scopeKey{}, gd.Scope)
}

func (a *attempt) guard(tool *schema.Tool, args schema.Args) *guard {
	return &guard{Scope: &Scope{View: a.view, Caller: a.Caller}, gate: a.gate, call: a.ruleInput(tool, args, "")}
}

// callKey is the same for calls that repeat each other, whichever target they turn out to be for.
func (a *attempt) callKey() string {
	return digest(a.Caller, a.tool.Name, string(a.args.Given.JSON()))
}

// deadline ends when a call has to become a job.
func (a *attempt) deadline() <-chan time.Time {
	if a.Patient {
		return nil
	}
	return time.After(a.view.wait - time.Since(a.started))
}

// forLock bounds the wait for the state's lock, so that a change is not claimed after its caller has given up.
func (a *attempt) forLock(ctx context.Context) (context.Context, context.CancelFunc) {
	const least = 2 * time.Second // planning may have taken all of limits.wait
	if a.Patient {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, max(least, a.view.wait-time.Since(a.started)))
}

// earlierBytes is the room that earlier takes in a result.
const earlierBytes = len(`,"ran_at":"2006-01-02T15:04:05+00:00"`)

// earlier marks the result of work that this call did not start, so that it is not taken for news.
func earlier(result json.RawMessage, finished time.Time) json.RawMessage {
	object, err := jsontree.Parse(result)
	if err != nil {
		return result
	}
	return object.With("ran_at", jsontree.From(finished)).JSON()
}

// earlierFault is earlier for an error.
func earlierFault(err error, finished time.Time) error {
	e := *schema.AsError(err)
	e.Hints = append([]string{"This is the outcome of an earlier call, with ran_at " + jsontree.From(finished).Text + ", and may no longer hold"}, e.Hints...)
	return &e
}

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func userOf(caller string) string {
	user, _, _ := strings.Cut(caller, "/")
	return user
}
