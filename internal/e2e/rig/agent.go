package rig

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/schema"
	"labhand/schema/jsontree"
)

// Agent is an MCP client that is connected to labhand. It ends with its test.
type Agent struct {
	*Labhand
	Session *mcp.ClientSession
	Tools   []*mcp.Tool

	heard lockedText
	// progress holds the progress messages, one to a line.
	progress lockedText
}

// Launch installs labhand and starts it over stdio with these flags.
func Launch(tb testing.TB, setup Setup, flags ...string) *Agent {
	tb.Helper()
	return New(tb, setup).Launch(tb, flags...)
}

// Launch starts one more labhand over stdio, for a client that can't be asked questions.
func (l *Labhand) Launch(tb testing.TB, flags ...string) *Agent {
	tb.Helper()
	return l.LaunchWith(tb, mcp.ClientOptions{}, flags...)
}

// LaunchWith is Launch for a client with options.
func (l *Labhand) LaunchWith(tb testing.TB, options mcp.ClientOptions, flags ...string) *Agent {
	tb.Helper()
	a := &Agent{Labhand: l}
	cmd := l.Command(slices.Concat(l.Flags, flags)...)
	cmd.Stderr = &a.heard
	a.connect(tb, &mcp.CommandTransport{Command: cmd}, options)
	return a
}

// Connect connects over a transport to a labhand that is running.
func (l *Labhand) Connect(tb testing.TB, transport mcp.Transport, options mcp.ClientOptions) *Agent {
	tb.Helper()
	a := &Agent{Labhand: l}
	a.connect(tb, transport, options)
	return a
}

func (a *Agent) connect(tb testing.TB, transport mcp.Transport, options mcp.ClientOptions) {
	tb.Helper()
	options.ProgressNotificationHandler = func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
		_, _ = a.progress.Write([]byte(req.Params.Message + "\n"))
	}
	var err error
	if a.Session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, &options).Connect(context.Background(), transport, nil); err != nil {
		tb.Fatalf("connecting to labhand: %v\n%s", err, a.Heard())
	}
	tb.Cleanup(func() { _ = a.Session.Close() })
	for tool, err := range a.Session.Tools(context.Background(), nil) {
		must(tb, err)
		a.Tools = append(a.Tools, tool)
	}
}

// Heard is every reply and progress message so far, and all that labhand wrote to stderr.
func (a *Agent) Heard() string { return a.heard.String() + a.Progress() }

// Progress is the progress messages so far, one to a line.
func (a *Agent) Progress() string { return a.progress.String() }

// Reply is a tool's result or its error.
type Reply struct {
	Text    string
	IsError bool
	JSON    jsontree.Value
}

// Call calls a tool with arguments in JSON. It checks what must hold for any reply: the text is
// the structured content, which fits the output schema, and an error has only text.
func (a *Agent) Call(tb testing.TB, tool, arguments string) Reply {
	tb.Helper()
	params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(cmp.Or(arguments, "{}"))}
	params.SetProgressToken("progress")
	result, err := a.Session.CallTool(context.Background(), params)
	if err != nil || len(result.Content) != 1 {
		tb.Fatalf("%s %s: %v, %+v\n%s", tool, arguments, err, result, a.Heard())
	}
	reply := Reply{Text: result.Content[0].(*mcp.TextContent).Text, IsError: result.IsError}
	_, _ = a.heard.Write([]byte(reply.Text + "\n"))
	// A benchmark prints its log even if it passes.
	if _, benchmark := tb.(*testing.B); !benchmark {
		tb.Logf("%s %s → %.1500s", tool, arguments, reply.Text)
	}
	if reply.IsError {
		if result.StructuredContent != nil || !errorForm().MatchString(reply.Text) || strings.Contains(reply.Text, "labhand has a bug") {
			tb.Errorf("%s: not a proper error: %s", tool, reply.Text)
		}
		return reply
	}
	reply.JSON, err = jsontree.Parse([]byte(reply.Text))
	must(tb, err)
	var fromText, structured any
	must(tb, json.Unmarshal([]byte(reply.Text), &fromText))
	remarshal(tb, result.StructuredContent, &structured)
	if !reflect.DeepEqual(fromText, structured) {
		tb.Errorf("%s: the text and the structured content differ: %v", tool, structured)
	}
	a.validate(tb, tool, structured)
	return reply
}

var errorForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(invalid|not_found|conflict|denied|approval_required|unavailable|timeout|failed|running|outcome_unknown): \S`)
})

func (a *Agent) validate(tb testing.TB, name string, result any) {
	tb.Helper()
	for _, tool := range a.Tools {
		if tool.Name == name {
			var output jsonschema.Schema
			remarshal(tb, tool.OutputSchema, &output)
			resolved, err := output.Resolve(nil)
			must(tb, err)
			if err := resolved.Validate(result); err != nil {
				tb.Errorf("%s: the result does not fit the output schema: %v", name, err)
			}
		}
	}
}

// Change calls a tool that needs consent, approves it, calls it again and waits for its end.
func (a *Agent) Change(tb testing.TB, tool, arguments string) Reply {
	tb.Helper()
	a.Approve(tb, a.Call(tb, tool, arguments))
	return a.Finish(tb, tool, arguments)
}

// Finish calls a tool, and again for as long as it goes on as a job.
func (a *Agent) Finish(tb testing.TB, tool, arguments string) Reply {
	tb.Helper()
	for {
		if reply := a.Call(tb, tool, arguments); reply.Code() != "running" {
			return reply
		}
	}
}

// Code is an error's code, or empty for a result.
func (r Reply) Code() string {
	if !r.IsError {
		return ""
	}
	code, _, _ := strings.Cut(r.Text, ":")
	return code
}

// Request is the id that an approval_required or running error names.
func (r Reply) Request(tb testing.TB) string {
	tb.Helper()
	id := regexp.MustCompile(`(?:Request|as job) ([a-z0-9]{8})\b`).FindStringSubmatch(r.Text)
	if id == nil {
		tb.Fatalf("want a request or a job, got: %s", r.Text)
	}
	return id[1]
}

// Want fails the test unless the reply is a result that fits the pattern. See Match.
func (r Reply) Want(tb testing.TB, pattern string) Reply {
	tb.Helper()
	if r.IsError {
		tb.Fatalf("want %s, got the error %s", pattern, r.Text)
	}
	if err := Match(pattern, r.JSON); err != nil {
		tb.Errorf("%v\nin %s", err, r.Text)
	}
	return r
}

// Fails fails the test unless the reply is an error that begins as the regular expression says.
func (r Reply) Fails(tb testing.TB, expression string) Reply {
	tb.Helper()
	if !r.IsError || !regexp.MustCompile(`(?s)^(?:`+expression+`)`).MatchString(r.Text) {
		tb.Errorf("want the error %s, got: %s", expression, r.Text)
	}
	return r
}

func remarshal(tb testing.TB, from, into any) {
	tb.Helper()
	data, err := json.Marshal(from)
	must(tb, err)
	must(tb, json.Unmarshal(data, into))
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// ReplyOf is the Reply for a call that a test has made on a gate in its own process.
func ReplyOf(result []byte, err *schema.Error) Reply {
	if err != nil {
		return Reply{Text: err.Error(), IsError: true}
	}
	tree, _ := jsontree.Parse(result) // the gate has encoded it
	return Reply{Text: string(result), JSON: tree}
}
