package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"labhand/backends/machine"
	"labhand/internal/e2e/rig"
)

func TestCommandsSayWhatHappenedAndExitAccordingly(t *testing.T) {
	t.Parallel()
	l := rig.New(t, rig.Setup{Main: tallyhand, Config: "rules:\n  - {target: free, action: auto}\n  - {target: dns, action: deny, message: It must stay up.}"})
	for _, c := range []struct {
		line           string
		status         int
		stdout, stderr string
	}{
		{"call tally_add name=free", 0, `^changed:  true\n$`, `^$`},
		{"call tally_add name=free --json", 0, `^\{"changed":true\}\n$`, `^$`},
		{"call tally_add name=dns --dry-run", 0, `(?s)plan: +Add dns\..*action: +deny\nrule: +\S+mcp-servers.yaml:4\n`, `^$`},
		{"call tally_add name=dns --json", 1, `^$`, `^denied: .*It must stay up`},
		{"call tally_add name=\x1b[2J", 1, `^$`, `^approval_required: Add \. Request`},
		{"approvals", 0, `^ID +STATUS.*\n\w{8}  pending  write .*Add \\x1b\[2J\.\n$`, `^$`},
		{"approvals --json", 0, `^\[\{"id":"\w{8}","status":"pending"`, `^$`},
		{"call tally_pnig", 1, `^$`, `^not_found: .*Near names: tally_ping`},
		{"call tally_add free", 2, `^$`, `"free" is not key=value`},
		{"call", 2, `^$`, `^usage: labhand call TOOL`},
		{"approve nothing --yes", 1, `^$`, `^not_found`},
		{"audit --tool tally_a* --since 1h", 0, `(?s)^TIME .*intent .*Add free.*deny `, `^$`},
		{"audit --since soon", 2, `^$`, `--since must be a time ago`},
		{"tools", 0, `\ntally_force  critical  Add a line\.\n`, `^$`},
		{"tools tally_add", 0, `\n  name    string   required\n`, `^$`},
		{"tools --prompt --read-only", 0, `## tally\n- tally_ping\(\): Do nothing\.\n\n`, `^$`},
		{"tools --profile compcat", 2, `^$`, `Near names: compact`},
		{"--profile=", 2, `^$`, `--profile is empty`},
		{"--config /nonexistent.yaml tools", 2, `^$`, `can't read the config`},
		{"--result-bytes 5 tools", 2, `^$`, `at least 500`},
		{"cal", 2, `^$`, `(?s)unknown command.*call`},
		{"token lsit", 2, `^$`, `unknown command`},
		{"token add a/b", 2, `^$`, `is not a name`},
		{"token add a --approver --read-only", 2, `^$`, `calls no tools`},
		{"check --json", 0, `^\{"ok":true,.*can bypass labhand.*"what":"tally_ping"`, `^$`},
		{"totp", 0, `^otpauth://totp/labhand:`, `█`},
		{"totp", 1, `^$`, `its current code`},
		{"init", 1, `^$`, `exists, and was left as it is`},
		{"version", 0, `^labhand \S+ \(go`, `^$`},
		{"completion bash", 0, `__start_labhand`, `^$`},
		{"__complete call tally_add n", 0, `^name=`, ``},
	} {
		out := l.Try(t, strings.Fields(c.line)...)
		if out.Status != c.status || !regexp.MustCompile(c.stdout).MatchString(out.Stdout) || !regexp.MustCompile(c.stderr).MatchString(out.Stderr) {
			t.Errorf("labhand %q: %+v", c.line, out)
		}
	}
}

func TestAtATerminalACallAsksInPlace(t *testing.T) {
	t.Parallel()
	l := rig.New(t, rig.Setup{Main: tallyhand})
	if exec.Command("script", "--version").Run() != nil {
		rig.Skip(t, "util-linux's script is not installed")
	}
	for _, c := range []struct {
		tool, name, typed string
		runs              int
	}{{"tally_add", "yes", "y\n", 1}, {"tally_add", "no", "\n", 0}, {"tally_force", "guess", "y\n000\n", 0}, {"tally_force", "code", "y\n" + l.Code(t) + "\n", 1}} {
		cmd := exec.Command("script", "-qec", machine.Quote(l.Command("call", c.tool, "name="+c.name).Args...), os.DevNull)
		cmd.Stdin = strings.NewReader(c.typed)
		if out, err := cmd.Output(); tally(l, c.name) != c.runs || (err == nil) != (c.runs == 1) || !strings.Contains(string(out), "Add "+c.name+".") {
			t.Errorf("%s ran %d times: %v\n%s", c.name, tally(l, c.name), err, out)
		}
	}
	if waiting := l.Run(t, "approvals"); waiting != "No request is waiting.\n" {
		t.Errorf("got %s", waiting)
	}
}

func TestEachClientGetsASnippetInItsOwnFormat(t *testing.T) {
	t.Parallel()
	l := rig.New(t, rig.Setup{})
	for client, remote := range map[string]string{
		"claude-code": `"type": "http"`, "claude-desktop": `"--connect"`, "codex": "bearer_token_env_var", "cursor": `"url"`,
		"gemini": `"httpUrl"`, "goose": "type: streamable_http", "opencode": `"oauth": false`, "vscode": `"servers"`, "lm-studio": `"Bearer <`,
	} {
		stdio, http := l.Run(t, "client-config", client, "--profile", "docker"), l.Run(t, "client-config", client, "--profile", "docker", "--connect", "https://lab.example/")
		for _, text := range []string{stdio, http} {
			if client == "goose" && yaml.Unmarshal([]byte(text), &yaml.Node{}) != nil || client != "goose" && client != "codex" && !json.Valid([]byte(text)) {
				t.Errorf("%s does not parse:\n%s", client, text)
			}
		}
		if !strings.Contains(stdio, filepath.Join(l.Dir, "mcp-servers.yaml")) || !strings.Contains(stdio, `"docker"`) ||
			!strings.Contains(http, remote) || !strings.Contains(http, `"https://lab.example/mcp/docker"`) {
			t.Errorf("%s:\n%s\n%s", client, stdio, http)
		}
	}
	for client, want := range map[string]string{"n8n": "https://lab.example/mcp\n", "home-assistant": "https://lab.example/mcp?wait=25s\n"} {
		if got := l.Run(t, "client-config", client, "--connect", "https://lab.example/"); !strings.Contains(got, want) {
			t.Errorf("%s:\n%s", client, got)
		}
	}
	if out := l.Try(t, "client-config", "open-webui"); out.Status != 2 || !strings.Contains(out.Stderr, "--connect") {
		t.Errorf("got %+v", out)
	}
}
