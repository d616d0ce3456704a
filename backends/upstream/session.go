package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/backends/machine"
	"labhand/schema"
)

// MaxMessageBytes bounds one message from a server.
const MaxMessageBytes = 8 << 20

// session is one connection. It is over once life has ended.
type session struct {
	*mcp.ClientSession
	life  context.Context
	end   context.CancelFunc
	child *machine.Child
	// busy counts the calls that are under way.
	busy atomic.Int32
	// listed is when its tools were last listed, in Unix nanoseconds, or 0 if it has said since that they changed.
	listed atomic.Int64
}

func (c *Client) dial(ctx context.Context) (*session, error) {
	s := &session{}
	s.life, s.end = context.WithCancel(context.Background())
	// A stream lasts as long as the context that it is opened with, so ctx only bounds the wait.
	defer context.AfterFunc(ctx, s.end)()
	transport, err := c.transport(s)
	if err == nil {
		client := mcp.NewClient(&mcp.Implementation{Name: "labhand", Version: "1"}, &mcp.ClientOptions{
			Capabilities:                &mcp.ClientCapabilities{}, // it may not ask for roots, samples or answers
			ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { s.listed.Store(0) },
			ProgressNotificationHandler: c.onProgress,
		})
		client.AddSendingMiddleware(uncached)
		s.ClientSession, err = client.Connect(s.life, transport, nil)
	}
	if err != nil {
		return nil, c.lost(ctx, s, err)
	}
	context.AfterFunc(s.life, func() { _ = s.Close() })
	go func() {
		_ = s.Wait() // the next call finds out, and connects again
		s.end()
	}()
	return s, nil
}

// uncached keeps the SDK from holding on to a list of tools for as long as the server likes, which
// would let that server hide a change.
func uncached(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if list, ok := result.(*mcp.ListToolsResult); ok && list != nil {
			list.Cacheable = mcp.Cacheable{}
		}
		return result, err
	}
}

func (c *Client) transport(s *session) (mcp.Transport, error) {
	if c.config.URL == "" {
		var env []string
		for name, value := range c.config.Env {
			env = append(env, name+"="+value)
		}
		child, err := machine.Spawn(slices.Concat(c.config.Command, c.config.Args), env)
		if errors.Is(err, machine.ErrNoProgram) {
			return nil, fmt.Errorf("%w, or not on labhand's PATH: give its full path under command", err)
		} else if err != nil {
			return nil, err
		}
		s.child = child
		context.AfterFunc(s.life, func() { _ = child.Close() })
		return &mcp.IOTransport{Reader: child, Writer: child, MaxLineLength: MaxMessageBytes}, nil
	}
	origin, err := url.Parse(c.config.URL)
	if err != nil {
		return nil, err
	}
	connections := &http.Transport{IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 8}
	context.AfterFunc(s.life, connections.CloseIdleConnections)
	client := &http.Client{Transport: &pinned{origin, c.config.Headers, connections}}
	if c.config.Transport == "sse" {
		return &mcp.SSEClientTransport{Endpoint: c.config.URL, HTTPClient: client, MaxEventSize: MaxMessageBytes}, nil
	}
	return &mcp.StreamableClientTransport{Endpoint: c.config.URL, HTTPClient: client, MaxRetries: -1, MaxEventSize: MaxMessageBytes}, nil
}

// pinned sends the configured headers, and only to the configured origin: a redirect, or an SSE
// server's endpoint event, could name another.
type pinned struct {
	origin  *url.URL
	headers map[string]string
	next    http.RoundTripper
}

func (p *pinned) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != p.origin.Scheme || req.URL.Host != p.origin.Host {
		return nil, errors.New("it points to another address than its url, which is not followed")
	}
	req = req.Clone(req.Context())
	for name, value := range p.headers {
		req.Header.Set(name, value)
	}
	response, err := p.next.RoundTrip(req)
	if err == nil && !isEventStream(response) {
		response.Body = http.MaxBytesReader(nil, response.Body, MaxMessageBytes)
	}
	return response, err
}

func isEventStream(response *http.Response) bool {
	return response.StatusCode == http.StatusOK && schema.Glob("text/event-stream*", response.Header.Get("Content-Type"))
}

// refusal returns the error with which the server itself answered, if it did.
func refusal(err error) *jsonrpc.Error {
	// The SDK reports a closed connection and a failed transport with codes of its own.
	const clientClosing, rejected = -32003, -32005
	if e, ok := errors.AsType[*jsonrpc.Error](err); ok && (e.Code > clientClosing || e.Code < rejected) {
		return e
	}
	return nil
}

// lost ends a session that has failed, and says why.
func (c *Client) lost(ctx context.Context, s *session, err error) error {
	s.end()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	text := err.Error()
	if request, ok := errors.AsType[*url.Error](err); ok {
		text = request.Err.Error() // without the URL, which may hold a token
	}
	if s.child != nil {
		text += " (" + s.child.Ending() + ")"
	}
	e := schema.Errorf(schema.Unavailable, "the server %s: %s", c.name, withoutStack(schema.Text(ctx, text)))
	// Denied memory that it can both write and run, Node.js aborts with only a stack trace.
	if s.child != nil && strings.HasPrefix(s.child.Ending(), "signal: ") && os.Getenv("INVOCATION_ID") != "" {
		return e.Hint("If it runs on Node.js, labhand's service needs the drop-in jit.conf: sudo labhand setup --with jit")
	}
	return e
}

// withoutStack puts a program's last words on one line, without the frames of a stack trace.
func withoutStack(text string) string {
	text = regexp.MustCompile(`(?m)^(\s+at .*|\s*\d+: 0x.*)$`).ReplaceAllString(text, "")
	return schema.Cut(strings.Join(strings.Fields(text), " "), 1000)
}

// probe ends a session that no longer answers at all, so that the next call starts afresh. While
// another call is under way, the server may only be busy with that.
func (s *session) probe() {
	const patience = 2 * time.Second
	silent := time.AfterFunc(patience, func() {
		if s.busy.Load() == 0 {
			s.end()
		}
	})
	ctx, cancel := context.WithTimeout(s.life, 2*patience)
	defer cancel()
	// The newest protocol has no ping.
	if _, err := s.ListTools(ctx, nil); err == nil || refusal(err) != nil {
		silent.Stop()
	}
}
