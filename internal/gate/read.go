package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"labhand/internal/config"
	"labhand/internal/state"
	"labhand/schema"
)

// read runs a read tool, as a job if it takes long.
func (a *attempt) read(ctx context.Context) (json.RawMessage, error) {
	key := digest(a.callKey(), a.args.Target, a.view.key)
	if j := a.gate.jobs.withKey(key); j != nil {
		return a.joinRead(ctx, j)
	}

	gd := a.guard(a.tool, a.args)
	j := newJob(state.NewID(), a.tool.Name, a)
	runCtx, cancel := context.WithCancel(schema.WithProgress(a.context(ctx, gd), j.report))
	j.cancel = cancel
	// handedOver gets whether the caller left with the job's id, and so needs a second audit line.
	handedOver, entry := make(chan bool, 1), a.entry
	err := a.gate.jobs.start(j, &a.gate.jobs.reads, func() {
		defer cancel()
		j.finish(a.runRead(runCtx))
		if <-handedOver {
			entry.Request = j.id
			a.gate.record(ended(entry, a.started, j.err))
		}
	})
	if err != nil {
		cancel()
		return nil, err
	}

	finished := j.wait(ctx, a)
	handedOver <- !finished && ctx.Err() == nil
	if !finished && ctx.Err() == nil {
		a.gate.jobs.setKey(j, key)
		a.entry.Request = j.id
		return nil, j.stillRunning()
	}
	a.gate.jobs.forget(j.id)
	if !finished {
		cancel()
		return nil, schema.Errorf(schema.Failed, "the call was cancelled")
	}

	gd.mu.Lock()
	held, denied := gd.held, gd.denied
	gd.mu.Unlock()
	if held != nil && j.err != nil {
		return a.readWithConsent(ctx, held)
	}
	if schema.Is(j.err, schema.Denied) && denied.rule != nil {
		a.entry.Decision, a.entry.Rule = string(config.Deny), denied.where()
	}
	return j.result, j.err
}

func (a *attempt) runRead(ctx context.Context) (encoded json.RawMessage, err error) {
	defer schema.Recover(&err)
	result, err := a.tool.Read(ctx, a.args)
	if err != nil {
		return nil, err
	}
	limit := a.view.resultBytes
	if time.Since(a.started) > a.view.wait/2 {
		limit -= earlierBytes // it may be handed out later
	}
	return result.Encode(limit, a.gate.Redactor.Text), nil
}

func (a *attempt) joinRead(ctx context.Context, j *job) (json.RawMessage, error) {
	a.entry.Request = j.id
	if !j.wait(ctx, a) {
		return nil, j.stillRunning()
	}
	a.gate.jobs.setKey(j, "")
	if j.err != nil {
		return nil, earlierFault(j.err, j.finished)
	}
	return earlier(j.result, j.finished), nil
}

// readWithConsent takes a read that a rule holds back along the path of a change.
func (a *attempt) readWithConsent(ctx context.Context, held *reach) (json.RawMessage, error) {
	if request, err := a.gate.Store.Outstanding(a.callKey(), held.target); err != nil {
		return nil, stateFault(err)
	} else if request != nil && request.Status != state.Approved {
		return a.follow(ctx, request)
	}
	p, err := a.proposeOne(a.prepareRead(a.tool, a.args, held))
	if err != nil {
		return nil, err
	}
	return a.submit(ctx, p)
}

func (a *attempt) prepareRead(tool *schema.Tool, args schema.Args, held *reach) *step {
	change := &schema.Change{Objects: held.objects, Summary: fmt.Sprintf("Run %s with %s.", tool.Name, args.Given.JSON())}
	for _, target := range tool.Module.Targets {
		if target.Name == held.target {
			change.Target = target
		}
	}
	if tool.Module.Several() {
		change.Summary = fmt.Sprintf("On %s: run %s with %s.", held.target, tool.Name, args.Given.JSON())
	}
	s := &step{tool: tool, args: args, change: change, apply: func(ctx context.Context) (*schema.Result, error) {
		gd := a.guard(tool, args)
		gd.cleared, args.Target = held, held.target
		return tool.Read(schema.WithGuard(ctx, gd), args)
	}}
	a.judge(s)
	return s
}
