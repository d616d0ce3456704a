package server

import (
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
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
}

func canElicit(client *mcp.ClientCapabilities) bool {
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

// fits reports whether a client's dialog can be trusted to show all of a text.
func fits(text string) bool {
	const maxBytes, maxLines = 4000, 30
	return len(text) <= maxBytes && strings.Count(text, "\n") < maxLines
}

// ask returns the question about a request, or nil if only the operator's own channels may answer it.
func (q *Questions) ask(client Client, call gate.Call, request *state.Request) *mcp.CallToolResult {
	text := client.View.Gate().List(request).Text()
	if request.Tier == schema.TierCritical || request.Status != state.Pending || !fits(text) {
		return nil
	}
	id := rand.Text()
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open == nil {
		q.open = map[string]question{}
	}
	maps.DeleteFunc(q.open, func(_ string, old question) bool { return old.request == request.ID || time.Now().After(old.expires) })
	q.open[id] = question{call.Caller, call.Tool, request.ID, request.Expires}
	return &mcp.CallToolResult{RequestState: id, InputRequests: mcp.InputRequestMap{consentKey: &mcp.ElicitParams{
		Mode: "form", Message: text, RequestedSchema: json.RawMessage(consentForm),
	}}}
}

// settle records the answer that a repeated call carries, and reports whether it carries one. The
// answer goes to the request that was asked about, so it covers no other arguments.
func (q *Questions) settle(client Client, call gate.Call, params *mcp.CallToolParamsRaw) bool {
	q.mu.Lock()
	asked, known := q.open[params.RequestState]
	delete(q.open, params.RequestState)
	q.mu.Unlock()
	answer, _ := params.InputResponses[consentKey].(*mcp.ElicitResult)
	if !known || answer == nil || !client.MayAsk || asked.caller != call.Caller || asked.tool != call.Tool {
		return params.RequestState != ""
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
	return true
}
