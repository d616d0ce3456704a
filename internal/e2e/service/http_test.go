// Package service tests labhand serve from outside.
package service

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"labhand/internal/e2e/rig"
)

const (
	tallyhand  = "./internal/e2e/tallyhand"
	profiles   = "profiles: {ping: {tools: [tally_ping]}, add: {tools: [tally_add, tally_ping]}}\n"
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	list       = `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`
)

// world is a service with an agent's token and an approver's.
type world struct {
	*rig.Service
	agent, approver string
}

func serve(t *testing.T, config string, flags ...string) world {
	t.Helper()
	t.Parallel()
	l := rig.New(t, rig.Setup{Main: tallyhand, Config: profiles + config})
	return world{l.Serve(t, flags...), l.Token(t, "bot"), l.Token(t, "olga", "--approver")}
}

func (w world) tally() string {
	data, _ := os.ReadFile(filepath.Join(w.Dir, "tally")) // there is none before the first change
	return strings.Join(strings.Fields(string(data)), " ")
}

func (w world) touch(t *testing.T, name string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(w.Dir, name), []byte("degraded"), 0o644); err != nil {
		t.Fatal(err)
	}
}

func menu(a *rig.Agent) string {
	var names []string
	for _, tool := range a.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func TestEveryRouteButHealthAndTheLoginNeedsAToken(t *testing.T) {
	w := serve(t, "")
	w.Do(t, "GET /healthz", "", "").Want(t, 200, "^ok\n$")
	w.Do(t, "GET /login", "", "").Want(t, 200, "Log in")
	forAgents := []string{"POST /mcp", "POST /mcp/ping", "GET /sse", "GET /sse/ping", "GET /openapi.json", "POST /api/tools/tally_ping"}
	forApprovers := []string{
		"GET /api/approvals", "GET /api/approvals/x", "POST /api/approvals/x/approve", "POST /api/approvals/x/deny",
		"GET /", "GET /requests/x", "POST /requests/x", "GET /audit", "GET /health", "GET /tools", "GET /lab", "GET /agents", "POST /requests/x/undo", "GET /oauth/authorize", "POST /oauth/authorize", "POST /logout", "GET /nothing",
	}
	for _, route := range append(append([]string{"GET /metrics", "GET /api/tools", "POST /api/check"}, forAgents...), forApprovers...) {
		for _, token := range []string{"", "wrong", w.agent + "x"} {
			if got := w.Do(t, route, token, ""); got.Status != 401 || got.Header.Get("WWW-Authenticate") == "" {
				t.Errorf("%s with the token %q: %d", route, token, got.Status)
			}
		}
	}
	for _, route := range forAgents {
		w.Do(t, route, w.approver, initialize).Want(t, 403, "calls no tools")
	}
	for _, route := range forApprovers {
		w.Do(t, route, w.agent, "").Want(t, 403, "approver")
	}
	if stored, err := os.ReadFile(filepath.Join(w.Dir, "state", "tokens.json")); err != nil || strings.Contains(string(stored)+w.Audit(t)+w.Log(), w.agent) {
		t.Errorf("the token itself is stored: %v", err)
	}
}

func TestAForeignHostOrOriginAndAnOversizedBodyAreRefused(t *testing.T) {
	w := serve(t, `http: {public_url: "https://lab.example/", allowed_hosts: ["Host.Docker.Internal:8750"]}`)
	for _, c := range []struct {
		host, origin string
		status       int
	}{
		{"evil.example", "", 403}, {"evil.example", "http://evil.example", 403}, {"lab.example.evil.example", "", 403}, {"192.0.2.1", "", 403},
		{"", "http://evil.example", 403}, {"", "null", 403}, {"", "http://127.0.0.1:1", 403}, {"", w.URL, 200},
		{"localhost:1", "", 200}, {"host.docker.internal:8750", "", 200}, {"lab.example", "https://lab.example", 200}, {"", "https://lab.example", 200},
	} {
		for route, body := range map[string]string{"POST /mcp": initialize, "GET /api/tools": ""} {
			if got := w.Do(t, route, w.agent, body, "Host", c.host, "Origin", c.origin); got.Status != c.status {
				t.Errorf("%s with %+v: %d %s", route, c, got.Status, got.Body)
			}
		}
	}
	huge := `{"reason":"` + strings.Repeat("x", 5<<20) + `"}`
	for path, token := range map[string]string{"/mcp": w.agent, "/api/approvals/x/deny": w.approver} {
		for _, length := range []int64{int64(len(huge)), -1} {
			req, _ := http.NewRequest(http.MethodPost, w.URL+path, strings.NewReader(huge))
			req.ContentLength, req.Header = length, http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Expect": {"100-continue"}}
			if response, err := rig.Bearer(token).RoundTrip(req); err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusRequestEntityTooLarge {
				t.Errorf("%s with a length of %d: %v, %v", path, length, response, err)
			}
		}
	}
	form := strings.NewReader("token=" + strings.Repeat("x", 20<<10))
	req, _ := http.NewRequest(http.MethodPost, w.URL+"/login", form)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if response, err := rig.Bearer("wrong").RoundTrip(req); err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a large login form: %v, %v", response, err)
	}
}

func TestTheFlagTheTokenAndTheURLOnlyNarrowEachOther(t *testing.T) {
	w := serve(t, "", "--profile", "add")
	narrow, reader := w.Token(t, "narrow", "--profile", "ping"), w.Token(t, "reader", "--read-only")
	const both, one = "tally_ping tally_add lab_job", "tally_ping lab_job"
	for _, c := range []struct{ path, token, want string }{
		{"/mcp", w.agent, both}, {"/mcp/", w.agent, both}, {"/sse", w.agent, both}, {"/mcp/ping,add", w.agent, both},
		{"/mcp/ping", w.agent, one}, {"/sse/ping", w.agent, one}, {"/mcp?read_only=true", w.agent, one}, {"/mcp/add", narrow, one}, {"/mcp/add", reader, one},
	} {
		agent := w.Agent(t, c.path, c.token)
		if agent.Call(t, "tally_ping", "").Want(t, `{}`); menu(agent) != c.want {
			t.Errorf("%s lists %s", c.path, menu(agent))
		}
		if agent.Call(t, "tally_force", `{"name":"n"}`).Fails(t, "not_found"); c.want == one {
			agent.Call(t, "tally_add", `{"name":"n"}`).Fails(t, "not_found")
		}
	}
	w.Do(t, "POST /mcp/pign", w.agent, initialize).Want(t, 404, `"near":\["ping"\]`)
	w.Do(t, "GET /api/tools", narrow, "").Want(t, 200, `^\[\{"name":"tally_ping","module":"tally","source":"labhand","tier":"read"[^\n]*\{"name":"lab_job"`)

	session := w.Do(t, "POST /mcp", w.agent, initialize).Header.Get("Mcp-Session-Id")
	w.Do(t, "POST /mcp", w.agent, list, "Mcp-Session-Id", session).Want(t, 200, "tally_add")
	w.Do(t, "POST /mcp", narrow, list, "Mcp-Session-Id", session).Want(t, 404, "")
}

func TestARevokedTokenEndsAtOnceWithItsRequests(t *testing.T) {
	w := serve(t, "")
	id := w.Agent(t, "/mcp", w.agent).Call(t, "tally_add", `{"name":"n"}`).Request(t)
	session := w.Do(t, "POST /mcp", w.agent, initialize).Header.Get("Mcp-Session-Id")
	w.Run(t, "token", "revoke", "bot")
	w.Do(t, "POST /mcp", w.agent, list, "Mcp-Session-Id", session).Want(t, 401, "revoked")
	w.Do(t, "POST /api/approvals/"+id+"/approve", w.approver, `{"run":true}`).Want(t, 409, "its token was revoked")
	if tokens := w.Run(t, "token", "list", "--json"); strings.Contains(tokens, "bot") || !strings.Contains(tokens, `"name":"olga","approver":true`) {
		t.Errorf("got %s", tokens)
	}
}

func TestAReloadTakesEffectAndABadOneLeavesTheOldConfig(t *testing.T) {
	w := serve(t, "")
	agent := w.Agent(t, "/sse", w.agent)
	reload := func(config, logged string) {
		if err := os.WriteFile(filepath.Join(w.Dir, "mcp-servers.d", "new.yaml"), []byte(config), 0o600); err != nil || w.Cmd.Process.Signal(syscall.SIGHUP) != nil {
			t.Fatal(err)
		}
		rig.Eventually(t, "it has logged "+logged, func() bool { return strings.Contains(w.Log(), logged) })
	}
	reload("rules: [{tool: tally_ping, action: deny}]", "reloaded the config")
	agent.Call(t, "tally_ping", "").Fails(t, "denied")
	reload("rules: [{tool: tally_ping, action: allow}]", "new.yaml:1: rules[0].action")
	agent.Call(t, "tally_ping", "").Fails(t, "denied")
	w.Do(t, "POST /api/check", w.agent, "").Want(t, 200, "The last reload failed.*new.yaml:1") // which calls each read
	agent.Call(t, "made\nup", "").Fails(t, "not_found")
	metrics := w.Do(t, "GET /metrics", w.agent, "")
	for _, want := range []string{
		`labhand_calls_total\{outcome="denied",tier="read",tool="tally_ping"\} 3`, `tool="unknown"\} 1`, "labhand_config_last_reload_successful 0", "labhand_requests_pending 0",
	} {
		metrics.Want(t, 200, want)
	}
}

func TestTheRelayAndTheOperatorsCommandsReachAServiceAcrossARestart(t *testing.T) {
	w := serve(t, "")
	// Neither has the service's config or state.
	with := func(token string) *rig.Labhand {
		return rig.New(t, rig.Setup{Config: "broken", Env: []string{"LABHAND_TOKEN=" + token}})
	}
	agent, operator := with(w.agent).Launch(t, "--connect", w.URL, "--profile", "add"), with(w.approver)
	if menu(agent) != "tally_ping tally_add lab_job" || !strings.Contains(agent.Session.InitializeResult().Instructions, "approval_required") {
		t.Errorf("the relay lists %s", menu(agent))
	}
	yes, no := agent.Call(t, "tally_add", `{"name":"yes"}`).Request(t), agent.Call(t, "tally_add", `{"name":"no"}`).Request(t)

	w.Stop()
	agent.Call(t, "tally_add", `{"name":"yes"}`).Fails(t, "unavailable: the labhand service can't be reached")
	w.Service = w.Serve(t, "--listen", strings.TrimPrefix(w.URL, "http://"))
	if out := with(w.agent).Try(t, "approve", yes, "--yes", "--connect", w.URL); out.Status != 1 || !strings.Contains(out.Stderr, "an agent's can't approve") {
		t.Errorf("the agent approving itself: %+v", out)
	}
	if waiting := operator.Run(t, "approvals", "--connect", w.URL); !strings.Contains(waiting, "Add yes.") || !strings.Contains(waiting, "Add no.") {
		t.Errorf("got %s", waiting)
	}
	operator.Run(t, "deny", no, "--reason", "not that", "--connect", w.URL)
	if ran := operator.Run(t, "approve", yes, "--yes", "--run", "--connect", w.URL+"/mcp"); !strings.Contains(ran, "changed:  true") {
		t.Errorf("got %s", ran)
	}
	agent.Call(t, "tally_add", `{"name":"yes"}`).Want(t, `{"changed":true,"ran_at":"*"}`)
	agent.Call(t, "tally_add", `{"name":"no"}`).Fails(t, "denied: .*not that")
	if report := operator.Run(t, "check", "--all", "--connect", w.URL); w.tally() != "yes" || !strings.Contains(report, "The service holds the credentials") || !strings.Contains(report, "tally_ping") {
		t.Errorf("%q ran, and check says\n%s", w.tally(), report)
	}
	if out := with("wrong").Try(t, "--connect", w.URL); out.Status != 1 || !strings.Contains(out.Stderr, "missing, wrong or revoked") {
		t.Errorf("a relay with a wrong token: %+v", out)
	}
}

func TestAChangeIsFinishedWhenTheServiceIsStopped(t *testing.T) {
	w := serve(t, "rules: [{action: auto}]\nlimits: {wait: 100ms}")
	release := filepath.Join(w.Dir, "release")
	arguments := fmt.Sprintf(`{"name":"n","until":%q}`, release)
	agent := w.Agent(t, "/mcp", w.agent)
	agent.Call(t, "tally_add", arguments).Fails(t, "running")
	_ = w.Cmd.Process.Signal(syscall.SIGTERM)
	rig.Eventually(t, "it is stopping", func() bool { return agent.Call(t, "tally_ping", "").IsError })
	if err := os.WriteFile(release, nil, 0o600); err != nil || w.Cmd.Wait() != nil {
		t.Fatal(err, w.Log())
	}
	w.Service = w.Serve(t)
	if w.Agent(t, "/mcp", w.agent).Finish(t, "tally_add", arguments).Want(t, `{"changed":true}`); w.tally() != "n" {
		t.Errorf("%q ran", w.tally())
	}
}

func TestCheckTellsOfAnEditThatIsNotInForceAndOfACallerThatNoTokenIs(t *testing.T) {
	w := serve(t, "rules: [{caller: bot, tool: tally_force, action: deny}, {caller: ann, action: deny}]")
	report := w.Do(t, "POST /api/check", w.agent, "").Want(t, 200, `caller of rules\[1\] is no token's name`)
	if strings.Contains(report.Body, "rules[0]") || strings.Contains(report.Body, "have changed since") {
		t.Error(report.Body)
	}
	if err := os.WriteFile(filepath.Join(w.Dir, "mcp-servers.d", "new.yaml"), []byte("ignore: [a]"), 0o600); err != nil {
		t.Fatal(err)
	}
	w.Do(t, "POST /api/check", w.agent, "").Want(t, 200, "have changed since the service read them")
}
