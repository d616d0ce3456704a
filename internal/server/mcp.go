// Package server speaks MCP, and hands every call to the gate.
package server

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/internal/gate"
	"labhand/schema"
)

// Client is who is at the other end of a connection, and what it may use.
type Client struct {
	Caller string
	View   *gate.View
	// MayAsk lets a client that has elicitation put the question about a write itself.
	MayAsk bool
}

// tools is what stands behind a server: the gate, or a relay to a service.
type tools interface {
	list(ctx context.Context) ([]*mcp.Tool, error)
	call(ctx context.Context, tool string, req *mcp.CallToolRequest) (*mcp.CallToolResult, error)
	prompts(ctx context.Context) ([]*mcp.Prompt, error)
	prompt(ctx context.Context, name string) (*mcp.GetPromptResult, error)
}

// anyTool is the only tool that the SDK knows. It would refuse an unknown name before the gate
// could audit it, and it parses each schema that it is given, which start-up has no time for.
const anyTool = "any"

// passing is a tools/call on its way past the SDK.
type passing struct {
	tool string
	// asked is set once the client has been told to put a question.
	asked bool
}

type passingKey struct{}

func newServer(version, instructions string, behind tools) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "labhand", Version: version}, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Prompts: &mcp.PromptCapabilities{}},
		// A menu depends on who asks.
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
	server.AddTool(&mcp.Tool{Name: anyTool, InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			p := ctx.Value(passingKey{}).(*passing)
			result, err := behind.call(ctx, p.tool, req)
			p.asked = err == nil && len(result.InputRequests) > 0
			return result, err
		})
	for _, p := range playbooks() {
		server.AddPrompt(&mcp.Prompt{Name: p.name}, func(ctx context.Context, _ *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return behind.prompt(ctx, p.name)
		})
	}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
			defer schema.Recover(&err)
			if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil {
				return pass(ctx, next, call)
			}
			if result, err = next(ctx, method, req); err != nil {
				return result, err
			}
			switch list := result.(type) {
			case *mcp.ListToolsResult:
				list.Tools, err = behind.list(ctx)
			case *mcp.ListPromptsResult:
				list.Prompts, err = behind.prompts(ctx)
			}
			if err != nil {
				return nil, err
			}
			return result, nil
		}
	})
	return server
}

func pass(ctx context.Context, next mcp.MethodHandler, req *mcp.CallToolRequest) (mcp.Result, error) {
	p := &passing{tool: req.Params.Name}
	ctx, req.Params.Name = context.WithValue(ctx, passingKey{}, p), anyTool
	result, err := next(ctx, "tools/call", req)
	if err != nil && p.asked {
		// The client failed to put the question. With no answer, the request goes to the operator.
		req.Params.RequestState, req.Params.InputResponses = "unanswered", nil
		return next(ctx, "tools/call", req)
	}
	return result, err
}

// gated are the tools of a gate.
type gated struct {
	client    func() (Client, error)
	questions *Questions
}

// New returns an MCP server on a gate. client is asked for each request, so that its grant may change.
func New(version, instructions string, questions *Questions, client func() (Client, error)) *mcp.Server {
	return newServer(version, instructions, gated{client, questions})
}

func (g gated) list(context.Context) ([]*mcp.Tool, error) {
	client, err := g.client()
	if err != nil {
		return nil, err
	}
	return menu(client.View), nil
}

func menu(view *gate.View) []*mcp.Tool {
	var tools []*mcp.Tool
	for _, t := range view.Menu() {
		hints := &mcp.ToolAnnotations{ReadOnlyHint: view.ReadOnly(t)}
		if hints.IdempotentHint = hints.ReadOnlyHint; !hints.ReadOnlyHint {
			hints.DestructiveHint = new(t.Tier != schema.TierWrite || t.Name == gate.PlanTool)
		}
		tools = append(tools, &mcp.Tool{
			Name: t.Name, Description: t.Description, InputSchema: t.InputSchema(), OutputSchema: t.OutputSchema(), Annotations: hints,
		})
	}
	return tools
}

func (g gated) call(ctx context.Context, tool string, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	client, err := g.client()
	if err != nil {
		return resultOf(gate.Reply{Err: schema.AsError(err)}), nil
	}
	call := gate.Call{Caller: client.Caller, Tool: tool, Arguments: req.Params.Arguments, Progress: progressOf(ctx, req)}
	reply := client.View.Call(ctx, g.questions.settle(client, call, req.Params))
	if reply.Pending != nil && req.Params.RequestState == "" && tool != gate.JobTool {
		if question := g.questions.ask(client, call, reply.Pending, modesOf(req.ClientCapabilities())); question != nil {
			return question, nil
		}
	}
	return resultOf(reply), nil
}

// resultOf gives a result both as text and as structured content, since clients differ in which
// they show. An error has only text, or a client would check it against the output schema.
func resultOf(reply gate.Reply) *mcp.CallToolResult {
	if reply.Err != nil {
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: reply.Err.Error()}}}
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(reply.Result)}}, StructuredContent: reply.Result}
}

func progressOf(ctx context.Context, req *mcp.CallToolRequest) func(string) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	var steps atomic.Int64
	return func(message string) {
		// A client that has gone is noticed where the call waits.
		_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Message: message, Progress: float64(steps.Add(1))})
	}
}
