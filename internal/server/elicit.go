package server

import (
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// Some clients accept an empty form without showing it, so consent is a field that must be set.
const consentForm = `{"type":"object","properties":{"approve":{"type":"boolean","title":"Approve"}},"required":["approve"]}`

const consentKey = "approval"

// Questions are those that clients have been told to put to their users. The SDK passes on any
// answer that a client invents, so one counts only with the single-use id of its question.
// The zero value is ready for use.
type Questions struct {
	mu   sync.Mutex
	open map[string]question
}

type question struct {
	caller, tool, request string
	expires               time.Time
	// onPage is set if the user was only sent to the request's page.
	onPage bool
}

// modes are the kinds of elicitation that a client has.
type modes struct{ form, url bool }

func modesOf(client *mcp.ClientCapabilities) modes {
	if client == nil || client.Elicitation == nil {
		return modes{}
	}
	return modes{form: client.Elicitation.Form != nil || client.Elicitation.URL == nil, url: client.Elicitation.URL != nil}
}

// ask returns the question about a request, or nil. What may not be answered in the client, or does
// not fit there, is an offer to open its page, which needs an approver's login.
func (q *Questions) ask(client Client, call gate.Call, request *state.Request, can modes) *mcp.CallToolResult {
	g := client.View.Gate()
	params := &mcp.ElicitParams{Mode: "form", Message: g.List(request).Text(), RequestedSchema: json.RawMessage(consentForm)}
	switch {
	case request.Status != state.Pending:
		return nil
	case can.form && client.MayAsk && request.Tier != schema.TierCritical && gate.Fits(params.Message):
	case can.url && g.Link(request.ID) != "" && g.Config.Approval.InClient != "never":
		params = &mcp.ElicitParams{Mode: "url", URL: g.Link(request.ID), ElicitationID: request.ID,
			Message: "labhand needs your approval, on its own page: " + schema.Cut(schema.Printable(request.Summary), 300)}
	default:
		return nil
	}
	id := rand.Text()
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open == nil {
		q.open = map[string]question{}
	}
	maps.DeleteFunc(q.open, func(_ string, old question) bool { return old.request == request.ID || time.Now().After(old.expires) })
	q.open[id] = question{call.Caller, call.Tool, request.ID, request.Expires, params.Mode == "url"}
	return &mcp.CallToolResult{RequestState: id, InputRequests: mcp.InputRequestMap{consentKey: params}}
}

// settle records the answer that a repeated call carries, and returns the call to make. The answer
// goes to the request that was asked about, so it covers no other arguments.
func (q *Questions) settle(client Client, call gate.Call, params *mcp.CallToolParamsRaw) gate.Call {
	q.mu.Lock()
	asked, known := q.open[params.RequestState]
	delete(q.open, params.RequestState)
	q.mu.Unlock()
	answer, _ := params.InputResponses[consentKey].(*mcp.ElicitResult)
	if !known || answer == nil || asked.caller != call.Caller || asked.tool != call.Tool {
		return call
	}
	if asked.onPage && answer.Action == "accept" { // the page has been opened, so the answer is worth waiting for
		call.Tool, call.Arguments = gate.JobTool, jsontree.Obj().With("id", jsontree.Str(asked.request)).JSON()
	}
	if asked.onPage || !client.MayAsk {
		return call
	}
	approve, explicit := answer.Content["approve"].(bool)
	if answer.Action == "decline" || answer.Action == "accept" && explicit {
		_, err := client.View.Gate().Decide(asked.request, state.Answer{
			Approve: approve && answer.Action == "accept", Approver: call.Caller + " (in the client)", InClient: true,
		})
		if err != nil {
			slog.Warn("an answer from the client was not taken", "request", asked.request, "error", err)
		}
	}
	return call
}
