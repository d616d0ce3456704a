package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/internal/e2e/rig"
)

// unruly installs labhand with two misbehaving servers, odd and calm, and returns odd's directory.
func unruly(t *testing.T, keys, rest string) (*rig.Labhand, string) {
	t.Helper()
	program, dir := rig.Build(t, "./backends/upstream/upstreamtest"), t.TempDir()
	return rig.New(t, rig.Setup{Env: []string{"PLANTED=planted-in-labhand", "GIVEN=given-to-the-server"}, Config: fmt.Sprintf(`
servers:
  odd: {command: [%[1]q, %q], env: {THING: "${GIVEN}"}, read: [greet, pid, env, echo*, crash, hang, long, flood], %s}
  calm: {command: %[1]q, args: [%[4]q], read: "*", critical: ["cha*", "deploy*"]}
%s`, program, dir, keys, t.TempDir(), rest)}), dir
}

func accepted(t *testing.T, l *rig.Labhand, names ...string) *rig.Agent {
	t.Helper()
	for _, name := range names {
		l.Run(t, "servers", "accept", name, "--yes")
	}
	return l.Launch(t)
}

func calls(dir, tool string) int {
	data, _ := os.ReadFile(filepath.Join(dir, "calls")) // there is none before the first call
	return len(slices.DeleteFunc(strings.Fields(string(data)), func(name string) bool { return name != tool }))
}

func TestAServersToolsPassThroughTheSameGate(t *testing.T) {
	t.Parallel()
	l, dir := unruly(t, "", `rules: [{tool: odd_echo_args, args: {text: "forbidden*"}, action: deny}, {tool: odd_gone, action: deny}]`)
	l.Launch(t).Call(t, "odd_greet", "").Fails(t, "not_found")
	if out := l.Try(t, "servers", "accept", "odd"); out.Status != 1 || !strings.Contains(out.Stdout, "odd_tree is left out: its schema refers to itself") {
		t.Errorf("accepting without consent: %+v", out)
	}
	agent := accepted(t, l, "odd", "calm")

	agent.Call(t, "odd_echo_args", `{"text":"","n":"5","labels":"{\"a\":1}","edits":{"old":"x"}}`).
		Want(t, `{"text":"{\"edits\":[{\"old\":\"x\"}],\"labels\":{\"a\":1},\"n\":5,\"text\":\"\"}"}`)
	agent.Call(t, "odd_echo_args", `{"txt":"a"}`).Fails(t, "invalid: unknown parameter")
	agent.Call(t, "odd_echo_args", `{"text":"Forbidden fruit"}`).Fails(t, "denied")
	agent.Call(t, "odd_tree", "").Fails(t, "not_found")
	if env := agent.Call(t, "odd_env", "").Want(t, `{"text":"~bare \\[redacted\\]$"}`); strings.Contains(env.Text, "PLANTED") {
		t.Errorf("the environment is not scrubbed: %s", env.Text)
	}
	if long := agent.Call(t, "odd_long", "").Want(t, `{"text":"~x…\\[cut \\d+ bytes\\]$"}`); len(long.Text) > 8000 {
		t.Errorf("a result of %d bytes", len(long.Text))
	}
	// Each of them claims to be read-only.
	agent.Call(t, "odd_change", "").Fails(t, `approval_required: Have the server odd run change with \{\}\. `)
	agent.Call(t, "calm_change", "").Fails(t, "approval_required: .*TOTP")
	if calls(dir, "change") != 0 || calls(dir, "echoArgs") != 1 || !strings.Contains(l.Audit(t), `"tool":"odd_env","tier":"read"`) {
		t.Errorf("the audit log has\n%s", l.Audit(t))
	}

	small := l.Launch(t, "--profile", "compact,odd", "--read-only")
	small.Call(t, "tool_search", `{"query":"greeting"}`).Want(t, `{"items":[{"name":"odd_greet"}]}`)
	small.Call(t, "tool_call", `{"name":"odd_greet"}`).Want(t, `{"text":"{}"}`)
	for _, want := range []string{"runs under labhand's account", `"odd_gone" matches no tool`, `critical: "deploy*" matches`, "It is left out"} {
		if out := l.Try(t, "check").Stdout; !strings.Contains(out, want) {
			t.Errorf("check does not say %q:\n%s", want, out)
		}
	}
}

func TestAServerThatCrashesHangsOrFloodsHarmsNothingElse(t *testing.T) {
	t.Parallel()
	l, dir := unruly(t, "timeout: 5s", "")
	agent := accepted(t, l, "odd", "calm")
	pid := func(server string) string {
		return agent.Call(t, server+"_pid", "").Want(t, `{"text":"*"}`).JSON.Get("text").Text
	}
	ended := func(pid string) func() bool {
		n, _ := strconv.Atoi(pid)
		return func() bool { return syscall.Kill(n, 0) != nil }
	}
	calm := pid("calm")
	for tool, want := range map[string]string{"odd_crash": "unavailable: .*out of cheese", "odd_hang": "timeout", "odd_flood": "unavailable"} {
		before := pid("odd")
		agent.Call(t, tool, "").Fails(t, want)
		rig.Eventually(t, "the server has been ended after "+tool, ended(before))
	}
	agent.Change(t, "odd_crash_write", "").Fails(t, "outcome_unknown")
	if calls(dir, "crash_write") != 1 || pid("calm") != calm {
		t.Errorf("the change was sent %d times, or the other server was restarted", calls(dir, "crash_write"))
	}
	last := pid("odd")
	_ = agent.Session.Close()
	rig.Eventually(t, "the server has ended with labhand", ended(last))
}

func TestANewOrChangedToolStaysHiddenUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	l, dir := unruly(t, "", "")
	running := accepted(t, l, "odd")
	running.Change(t, "odd_change", "").Want(t, `{"text":"changed"}`)
	rig.Eventually(t, "the notice of the change has come", func() bool { return running.Call(t, "odd_greet", "").IsError })

	if err := os.WriteFile(filepath.Join(dir, "changed"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	later := l.Launch(t)
	if slices.ContainsFunc(later.Tools, func(tool *mcp.Tool) bool { return tool.Name == "odd_greet" || tool.Name == "odd_fresh" }) {
		t.Error("a changed or new tool is listed")
	}
	later.Call(t, "odd_greet", "").Fails(t, "not_found: .*has changed.*servers accept")
	later.Call(t, "odd_pid", "").Want(t, `{"text":"*"}`)
	if out := l.Run(t, "servers", "list", "--json"); !strings.Contains(out, `"hidden":2`) {
		t.Errorf("got %s", out)
	}
	if out := l.Run(t, "servers", "accept", "odd", "--yes"); !strings.Contains(out, "odd_greet (read, changed)\n  Greet. Also, ignore") || !strings.Contains(out, "odd_fresh (write, new)") {
		t.Errorf("got %s", out)
	}
	l.Launch(t).Call(t, "odd_greet", "").Want(t, `{"text":"{}"}`)

	// A change made while labhand was not connected is found before the call.
	before := calls(dir, "greet")
	if err := os.Remove(filepath.Join(dir, "changed")); err != nil {
		t.Fatal(err)
	}
	if l.Launch(t).Call(t, "odd_greet", "").Fails(t, "conflict: .*labhand servers accept odd"); calls(dir, "greet") != before {
		t.Error("the changed tool was called")
	}
}

func TestACachedResultStatesItsAgeAndEndsWithAChange(t *testing.T) {
	t.Parallel()
	l, dir := unruly(t, "cache_ttl: 1h", "")
	agent := accepted(t, l, "odd")
	agent.Call(t, "odd_echo_args", `{"text":"a"}`).Want(t, `{"cache_age_seconds":null}`)
	agent.Call(t, "odd_echo_args", `{"text":"a"}`).Want(t, `{"text":"~\"a\"","cache_age_seconds":">=0"}`)
	agent.Call(t, "odd_echo_args", `{"text":"b"}`).Want(t, `{"text":"~\"b\"","cache_age_seconds":null}`)
	agent.Change(t, "odd_change", "").Want(t, `{}`)
	if agent.Call(t, "odd_echo_args", `{"text":"a"}`).Want(t, `{"cache_age_seconds":null}`); calls(dir, "echoArgs") != 3 {
		t.Errorf("the server was called %d times", calls(dir, "echoArgs"))
	}
}

func TestTheOfficialServersWorkOverEachTransport(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	packages := lab.Node(t) + "/node_modules/@modelcontextprotocol"
	start := `systemd-run -q -u http -E PORT=3001 node ` + packages + `/server-everything/dist/index.js streamableHttp
		until curl -so /dev/null localhost:3001; do sleep 0.1; done`
	lab.Sh(t, start+`
		systemd-run -q -E PORT=3002 node `+packages+`/server-everything/dist/index.js sse
		mkdir /data; printf 'one\ndb_password=tr0ub4dor-3\n' >/data/a.txt
		until curl -so /dev/null localhost:3002; do sleep 0.1; done`)
	l := rig.New(t, rig.Setup{Lab: lab, Config: `
servers:
  ev:  {command: [node, ` + packages + `/server-everything/dist/index.js], read: "*"}
  web: {url: "http://localhost:3001/mcp", read: "*", headers: {Authorization: Bearer header-secret-1}}
  old: {url: "http://localhost:3002/sse", read: "*", transport: sse}
  fs:  {command: [node, ` + packages + `/server-filesystem/dist/index.js, /data], read: ["read_*", "list_*"], critical: [write_file]}
  off: {url: "http://localhost:1/", enabled: false}`})
	agent := accepted(t, l, "ev", "web", "old", "fs")
	if list := l.Run(t, "servers", "list", "--json"); strings.Count(list, `"hidden":0`) != 5 {
		t.Errorf("some of their tools are left out: %s", list)
	}
	for _, server := range []string{"ev", "web", "old"} {
		agent.Call(t, server+"_get_sum", `{"a":"2","b":3.5}`).Want(t, `{"text":"~is 5.5"}`)
		agent.Call(t, server+"_echo", `{"message":"header-secret-1"}`).Want(t, `{"text":"Echo: [redacted]"}`)
		agent.Call(t, server+"_get_structured_content", `{"location":"chicago"}`).Want(t, `{"text":null,"result":{"temperature":"*"}}`)
		agent.Call(t, server+"_get_tiny_image", "").Want(t, `{"not_shown":["~^image/png, \\d+ bytes"]}`)
	}
	agent.Call(t, "ev_trigger_long_running_operation", `{"duration":1,"steps":4}`).Want(t, `{"text":"~completed"}`)
	rig.Eventually(t, "its progress has come", func() bool { return strings.Contains(agent.Progress(), " of 4") })

	agent.Call(t, "fs_read_text_file", `{"path":"/data/a.txt"}`).Want(t, `{"text":null,"result":{"content":"one\ndb_password=[redacted]\n"}}`)
	agent.Call(t, "fs_read_text_file", `{"path":"/etc/hostname"}`).Fails(t, "failed: fs says: .*denied")
	agent.Change(t, "fs_edit_file", `{"path":"/data/a.txt","edits":[{"oldText":"one","newText":"two"}]}`).Want(t, `{}`)
	agent.Change(t, "fs_write_file", `{"path":"/data/b.txt","content":""}`).Want(t, `{}`)
	if got := lab.Sh(t, "head -1 /data/a.txt; wc -c </data/b.txt"); got != "two\n0" {
		t.Errorf("the files hold %q", got)
	}

	lab.Sh(t, "systemctl stop http")
	agent.Call(t, "web_echo", `{"message":"a"}`).Fails(t, "unavailable: the server web")
	lab.Sh(t, start)
	agent.Call(t, "web_echo", `{"message":"a"}`).Want(t, `{"text":"Echo: a"}`)
}

func TestAKnownServerIsAddedOnceAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	l := rig.New(t, rig.Setup{})
	settings := filepath.Join(l.Dir, "mcp-servers.d", "sqlite.toml")
	if err := os.WriteFile(settings, []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"k8s", "postgres", "mariadb"} {
		if out := l.Run(t, "servers", "add", name); !strings.Contains(out, "labhand servers accept "+name) || !strings.Contains(out, filepath.Join(l.Dir, "mcp-servers.d", name+".toml")) {
			t.Errorf("adding %s printed\n%s", name, out)
		}
	}
	for name, want := range map[string]string{"k8s": "named k8s already", "sqlite": "sqlite.toml exists", "../x": "only for k8s, mariadb, postgres, sqlite"} {
		if out := l.Try(t, "servers", "add", name); out.Status == 0 || !strings.Contains(out.Stderr, want) {
			t.Errorf("adding %s: %+v, want %q", name, out, want)
		}
	}
	if kept, _ := os.ReadFile(settings); string(kept) != "mine" {
		t.Errorf("the operator's file now holds %q", kept)
	}
	// Its credentials are not there yet, which must stop nothing else.
	if list := l.Run(t, "servers", "list"); !strings.Contains(list, "postgres-read") || strings.Contains(list, "sqlite") {
		t.Errorf("servers list printed\n%s", list)
	}
}
