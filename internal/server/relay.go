package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/internal/gate"
	"labhand/schema"
)

// Relay passes a stdio client's calls on to a service. It speaks the protocol without sessions
// there, so it carries on when the service has restarted.
type Relay struct {
	URL string
	// HTTP adds the token, and gives a *schema.Error for a request that the service turns away.
	HTTP    *http.Client
	Version string

	mu sync.Mutex
	// sessions holds a connection for each kind of client.
	sessions map[modes]*mcp.ClientSession
	// readOnly holds the names of the tools that change nothing, and progress each call's listener.
	readOnly, progress sync.Map
}

// Serve relays until the client's input or ctx ends.
func (r *Relay) Serve(ctx context.Context, transport Stdio) error {
	session, err := r.session(ctx, modes{})
	if err != nil {
		return unreached(err)
	}
	return serve(ctx, newServer(r.Version, session.InitializeResult().Instructions, r), transport)
}

func (r *Relay) session(ctx context.Context, elicits modes) (*mcp.ClientSession, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if session := r.sessions[elicits]; session != nil {
		return session, nil
	}
	options := &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{}, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
			token, _ := req.Params.ProgressToken.(string)
			if report, ok := r.progress.Load(token); ok {
				report.(func(string))(req.Params.Message)
			}
		},
	}
	if elicits != (modes{}) {
		options.Capabilities.Elicitation = &mcp.ElicitationCapabilities{}
	}
	if elicits.form {
		options.Capabilities.Elicitation.Form = &mcp.FormElicitationCapabilities{}
	}
	if elicits.url {
		options.Capabilities.Elicitation.URL = &mcp.URLElicitationCapabilities{}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "labhand-relay", Version: r.Version}, options).
		Connect(ctx, &mcp.StreamableClientTransport{Endpoint: r.URL, HTTPClient: r.HTTP, MaxRetries: -1, DisableStandaloneSSE: true}, nil)
	if err != nil {
		return nil, err
	}
	if r.sessions == nil {
		r.sessions = map[modes]*mcp.ClientSession{}
	}
	r.sessions[elicits] = session
	return session, nil
}

// drop has the next call connect afresh, since the SDK gives a connection up after some errors.
func (r *Relay) drop(elicits modes) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if session := r.sessions[elicits]; session != nil {
		go session.Close()
	}
	delete(r.sessions, elicits)
}

// fetch asks the service for something that changes nothing.
func fetch[T any](ctx context.Context, r *Relay, ask func(*mcp.ClientSession) (*T, error)) (*T, error) {
	session, err := r.session(ctx, modes{})
	if err != nil {
		return nil, unreached(err)
	}
	result, err := ask(session)
	if err != nil {
		r.drop(modes{})
		return nil, unreached(err)
	}
	return result, nil
}

func (r *Relay) prompts(ctx context.Context) ([]*mcp.Prompt, error) {
	list, err := fetch(ctx, r, func(s *mcp.ClientSession) (*mcp.ListPromptsResult, error) { return s.ListPrompts(ctx, nil) })
	if err != nil {
		return nil, err
	}
	return list.Prompts, nil
}

func (r *Relay) prompt(ctx context.Context, name string) (*mcp.GetPromptResult, error) {
	got, err := fetch(ctx, r, func(s *mcp.ClientSession) (*mcp.GetPromptResult, error) {
		return s.GetPrompt(ctx, &mcp.GetPromptParams{Name: name})
	})
	if err != nil {
		return nil, err
	}
	return &mcp.GetPromptResult{Description: got.Description, Messages: got.Messages}, nil
}

func (r *Relay) list(ctx context.Context) ([]*mcp.Tool, error) {
	list, err := fetch(ctx, r, func(s *mcp.ClientSession) (*mcp.ListToolsResult, error) { return s.ListTools(ctx, nil) })
	if err != nil {
		return nil, err
	}
	for _, tool := range list.Tools {
		r.readOnly.Store(tool.Name, tool.Annotations != nil && tool.Annotations.ReadOnlyHint && tool.Name != gate.JobTool)
	}
	return list.Tools, nil
}

func (r *Relay) call(ctx context.Context, tool string, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	elicits := modesOf(req.ClientCapabilities())
	session, err := r.session(ctx, elicits)
	if err != nil {
		return resultOf(gate.Reply{Err: unreached(err)}), nil
	}
	params := &mcp.CallToolParams{Name: tool, InputResponses: req.Params.InputResponses, RequestState: req.Params.RequestState}
	if len(req.Params.Arguments) > 0 {
		params.Arguments = req.Params.Arguments
	}
	if report := progressOf(ctx, req); report != nil {
		token := rand.Text()
		params.SetProgressToken(token)
		r.progress.Store(token, report)
		defer r.progress.Delete(token)
	}
	result, err := session.CallTool(ctx, params)
	if err != nil {
		r.drop(elicits)
		return resultOf(gate.Reply{Err: r.lost(tool, err)}), nil
	}
	// Only the answer is passed on: the rest belongs to the protocol that the service spoke.
	passed := &mcp.CallToolResult{Content: result.Content, IsError: result.IsError, InputRequests: result.InputRequests, RequestState: result.RequestState}
	if result.StructuredContent != nil && len(result.Content) == 1 {
		if text, ok := result.Content[0].(*mcp.TextContent); ok {
			passed.StructuredContent = json.RawMessage(text.Text) // decoding has lost the order of its keys
		}
	}
	return passed, nil
}

func unreached(err error) *schema.Error {
	if e, ok := errors.AsType[*schema.Error](err); ok {
		return e
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op
	}
	return schema.Errorf(schema.Unavailable, "the labhand service can't be reached: %s", err)
}

// lost is the error for a call that got no reply. A change may have been made all the same.
func (r *Relay) lost(tool string, err error) *schema.Error {
	_, turnedAway := errors.AsType[*schema.Error](err)
	op, _ := errors.AsType[*net.OpError](err)
	if readOnly, _ := r.readOnly.Load(tool); readOnly == true || turnedAway || op != nil && op.Op == "dial" {
		return unreached(err)
	}
	return schema.Errorf(schema.OutcomeUnknown, "the reply of the labhand service was lost, so a change may or may not have been made: %s", err).
		Hint("Check the state before asking for it again")
}
