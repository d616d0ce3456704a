package gate

import (
	"encoding/json"
	"log/slog"
	"time"

	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// A refused call keeps only so much of what it sent, or anyone could fill the disk.
const maxRefusedBytes = 2000

// Audit redacts an entry and writes it. Of a flood of refusals, most are only counted.
func (g *Gate) Audit(entry state.Entry) error {
	if g.Observe != nil {
		g.Observe(entry)
	}
	refused := isRefusal(entry)
	if refused && g.refusals.onlyCounted(g, entry) {
		return nil
	}
	entry.Tool, entry.Summary = g.Redactor.Text(entry.Tool), g.Redactor.Text(entry.Summary)
	entry.Error = schema.Cut(g.Redactor.Text(entry.Error), maxRefusedBytes)
	entry.Objects, entry.Effects = g.Redactor.Args(entry.Objects), g.Redactor.Args(entry.Effects)
	if entry.AgentReason = g.Redactor.Text(entry.AgentReason); refused {
		entry.Summary = schema.Cut(entry.Summary, maxRefusedBytes)
	}
	if len(entry.Arguments) > 0 {
		entry.Arguments = g.redactArguments(entry.Tool, entry.Arguments, refused)
	}
	return g.Store.Audit(entry)
}

// record is Audit for lines whose loss must not fail the call.
func (g *Gate) record(entry state.Entry) {
	if err := g.Audit(entry); err != nil {
		slog.Warn("can't write the audit log; reads go on, and changes are refused", "error", err)
	}
}

func ended(entry state.Entry, started time.Time, err error) state.Entry {
	entry.Outcome, entry.DurationMS = "ok", float64(time.Since(started).Microseconds())/1000
	if err != nil {
		e := schema.AsError(err)
		entry.Outcome = string(e.Code)
		if e.Code != schema.ApprovalRequired && e.Code != schema.Running {
			entry.Error = e.Message
		}
	}
	return entry
}

func (g *Gate) redactArguments(tool string, raw json.RawMessage, refused bool) json.RawMessage {
	arguments, err := schema.ParseArguments(raw)
	if err != nil {
		return jsontree.Obj().With("unreadable_bytes", jsontree.Int(len(raw))).JSON()
	}
	arguments = g.Redactor.Value(g.conceal(tool, arguments))
	if refused {
		return schema.ResultOf(arguments).Encode(maxRefusedBytes, func(text string) string { return text })
	}
	return arguments.JSON()
}

// redacted is a request as it may leave in a notification, or go to the agent.
func (g *Gate) redacted(request state.Request) state.Request {
	request.Shown = g.redactShown(request.Shown, request.Tool, request.Arguments)
	request.Arguments = g.redactArguments(request.Tool, request.Arguments, false)
	request.Steps = schema.Each(request.Steps, func(step state.Step) state.Step {
		step.Arguments, step.Shown = g.redactArguments(step.Tool, step.Arguments, false), g.redactShown(step.Shown, step.Tool, step.Arguments)
		return step
	})
	return request
}
