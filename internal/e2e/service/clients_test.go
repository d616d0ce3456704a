package service

import (
	"context"
	"encoding/json"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/internal/e2e/rig"
	"labhand/schema/jsontree"
)

func TestAClientWithoutMCPGetsItsTokensToolsUnderTheSameGate(t *testing.T) {
	w := serve(t, "http: {allowed_origins: [https://chat.example]}\nrules: [{object: dns, action: deny}, {object: slow, action: auto}]")
	narrow := w.Token(t, "narrow", "--profile", "add")
	document, _ := jsontree.Parse([]byte(w.Do(t, "GET /openapi.json", narrow, "").Want(t, 200, "").Body))
	if err := rig.Match(`{"openapi": "3.1.0", "paths": {"/api/tools/tally_force": null, "/api/tools/tally_add": {"post": {"operationId": "tally_add",
		"requestBody": {"content": {"application/json": {"schema": {"required": ["name"]}}}}}}}}`, document); err != nil {
		t.Error(err)
	}
	w.Do(t, "POST /api/tools/tally_ping", narrow, "").Want(t, 200, `^\{"changed":false\}`)
	for _, c := range []struct {
		path, body string
		status     int
		code       string
	}{
		{"tally_force", `{"name":"n"}`, 404, "not_found"}, {"tally_add", `{"nam":"n"}`, 400, "invalid"}, {"tally_add", `{"name":`, 400, "invalid"},
		{"tally_add", `{"name":"dns"}`, 403, "denied"}, {"tally_add", `{"name":"n"}`, 428, "approval_required"}, {"tally_add?dryrun=true", `{"name":"slow"}`, 400, "invalid"},
	} {
		w.Do(t, "POST /api/tools/"+c.path, narrow, c.body).Want(t, c.status, `^\{"error":\{"code":"`+c.code+`","message":"[^"]`)
	}
	w.Do(t, "GET /api/tools/tally_add", narrow, "").Want(t, 405, "is called with POST")
	w.Do(t, "POST /api/tools/tally_add?dry_run=true", narrow, `{"name":"slow"}`).Want(t, 200, `"action":"auto"`)
	if w.tally() != "" {
		t.Errorf("%q ran", w.tally())
	}
	w.Do(t, "POST /api/tools/tally_add?wait=1s", narrow, `{"name":"slow","until":"`+filepath.Join(w.Dir, "go-on")+`"}`).Want(t, 202, `"code":"running"`)
	w.touch(t, "go-on")

	allowed := w.Do(t, "OPTIONS /api/tools/tally_add", "", "", "Origin", "https://chat.example").Want(t, 204, "")
	if allowed.Header.Get("Access-Control-Allow-Origin") != "https://chat.example" {
		t.Error(allowed.Header)
	}
	w.Do(t, "POST /api/tools/tally_ping", narrow, "", "Origin", "https://evil.example").Want(t, 403, "other sites")
	w.Do(t, "GET /api/approvals", w.approver, "", "Origin", "https://chat.example").Want(t, 403, "other sites")
}

func TestCallGoesThroughTheService(t *testing.T) {
	w := serve(t, "")
	remote := rig.New(t, rig.Setup{Env: []string{"LABHAND_TOKEN=" + w.agent}})
	call := func(more ...string) rig.Output {
		return remote.Try(t, append([]string{"call", "tally_add", "name=n", "--connect", w.URL}, more...)...)
	}
	if out := call("--dry-run"); !strings.Contains(out.Stdout, "Add n") {
		t.Errorf("got %+v", out)
	}
	if out := call("--profile", "ping"); !strings.HasPrefix(out.Stderr, "not_found") {
		t.Errorf("got %+v", out)
	}
	id := regexp.MustCompile(`^approval_required: .*Request (\w+) waits`).FindStringSubmatch(call().Stderr)
	w.Run(t, "approve", id[1], "--yes", "--reason", "fine by me")
	if out := call("--json"); out.Status != 0 || !strings.Contains(out.Stdout, `"operator_note":"fine by me"`) || w.tally() != "n" {
		t.Errorf("got %+v", out)
	}
}

func TestACriticalRequestOpensItsPageInAClientThatCan(t *testing.T) {
	w := serve(t, "")
	opened := make(chan string, 1)
	agent := w.Connect(t, &mcp.StreamableClientTransport{Endpoint: w.URL + "/mcp", HTTPClient: &http.Client{Transport: rig.Bearer(w.agent)}}, mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}},
		ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			opened <- req.Params.URL
			return &mcp.ElicitResult{Action: "accept"}, nil
		},
	})
	code, results := w.Code(t), make(chan *mcp.CallToolResult, 1)
	go func() {
		result, _ := agent.Session.CallTool(t.Context(), &mcp.CallToolParams{Name: "tally_force", Arguments: json.RawMessage(`{"name":"n"}`)})
		results <- result
	}()
	page := strings.TrimPrefix(<-opened, w.URL)
	if w.Do(t, "GET "+page, w.approver, "").Want(t, 200, "waiting"); w.tally() != "" {
		t.Fatal("opening the page has approved it")
	}
	w.Do(t, "POST "+page, w.approver, "action=approve&code="+code).Want(t, 303, "")
	if result := <-results; result == nil || result.IsError || w.tally() != "n" {
		t.Errorf("got %+v", result)
	}
}

func TestPromptsNameOnlyTheCallersTools(t *testing.T) {
	t.Parallel()
	l := rig.New(t, rig.Setup{Config: "profiles: {few: {tools: [lab_overview]}, none: {tools: [lab_find]}}"})
	relayed := rig.Launch(t, rig.Setup{Env: []string{"LABHAND_TOKEN=" + l.Token(t, "bot")}}, "--connect", l.Serve(t).URL)
	for agent, want := range map[*rig.Agent]string{l.Launch(t, "--profile", "few"): "lab_overview", relayed: "lab_overview lab_timeline lab_trend"} {
		list, listErr := agent.Session.ListPrompts(t.Context(), nil)
		got, err := agent.Session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "morning-report"})
		if listErr != nil || err != nil || len(list.Prompts) != 3 {
			t.Fatalf("got %+v, %v, %v", list, listErr, err)
		}
		if named := regexp.MustCompile(`\w+_\w+`).FindAllString(got.Messages[0].Content.(*mcp.TextContent).Text, -1); strings.Join(named, " ") != want {
			t.Errorf("it names %v", named)
		}
	}
	if list, err := l.Launch(t, "--profile", "none").Session.ListPrompts(t.Context(), nil); err != nil || len(list.Prompts) > 0 {
		t.Errorf("got %+v, %v", list, err)
	}
}
