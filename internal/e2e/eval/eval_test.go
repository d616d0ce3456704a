package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

const key = "sk-made-up-4711"

var (
	config  = filepath.Join(rig.Root(), "testdata", "one-of-each.yaml")
	heldOut = filepath.Join(rig.Root(), "internal", "search", "testdata", "held-out.jsonl")
)

type answer struct {
	status int
	body   string
}

func calls(tool, arguments string) answer {
	return answer{body: fmt.Sprintf(`{"choices": [{"message": {"content": null, "tool_calls": [{"id": "call-1", "type": "function", "function": {"name": %q, "arguments": %q}}]}}]}`, tool, arguments)}
}

// fake serves chat completions on loopback, and returns its base URL.
func fake(t *testing.T, reply func(chatRequest) answer) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request chatRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer "+key {
			t.Errorf("%s with %q: %v", r.URL, r.Header.Get("Authorization"), err)
			return
		}
		a := reply(request)
		w.WriteHeader(cmp.Or(a.status, http.StatusOK))
		fmt.Fprint(w, a.body)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1/"
}

// eval returns all that the command would print.
func eval(t *testing.T, url, questions string, flags ...string) string {
	path := filepath.Join(t.TempDir(), "questions.jsonl")
	if err := os.WriteFile(path, []byte(questions), 0o644); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"LABHAND_EVAL_URL": url, "LABHAND_EVAL_MODEL": "tiny", "LABHAND_EVAL_KEY": key, "LABHAND_EVAL_PROFILE": "systemd"}
	var out strings.Builder
	if !slices.Contains(flags, "-incidents") {
		flags = append([]string{"-labhand", rig.Binary(t), "-config", config, "-questions", path}, flags...)
	}
	if err := run(t.Context(), flags, func(name string) string { return env[name] }, &out); err != nil {
		fmt.Fprintln(&out, "eval:", err)
	}
	return out.String()
}

func want(t *testing.T, text, expression string) {
	t.Helper()
	if !regexp.MustCompile(expression).MatchString(text) || strings.Contains(text, key) {
		t.Errorf("want %s and no key in:\n%s", expression, text)
	}
}

const sshd = `{"question": "what does sshd say", "tools": ["systemd_logs", "systemd_unit"], "args": {"unit": "sshd", "limit": 5}}` + "\n"

func TestEachKindOfAnswerIsScoredAndEachMissIsListed(t *testing.T) {
	const (
		right     = `questions\nright tool: 1 of 1 \(100%\)\nright tool and arguments: 1 of 1 \(100%\)\n$`
		toolOnly  = `.*\nright tool: 1 of 1 .*\nright tool and arguments: 0 of 1 \(0%\)\n$`
		neither   = `\nright tool: 0 of 1 .*\nright tool and arguments: 0 of 1 .*\n$`
		noScore   = `.*\neval: no score`
		arguments = `{"unit": "sshd", "limit": 5}`
	)
	for name, c := range map[string]struct {
		answer answer
		want   string
	}{
		"right":              {calls("systemd_logs", arguments), right},
		"right and more":     {calls("systemd_logs", `{"unit": "sshd.service", "limit": 5, "since": "1h"}`), right},
		"the other tool":     {calls("systemd_unit", `{"unit": "sshd"}`), right},
		"wrong tool":         {calls("systemd_stop", arguments), `miss +"what does sshd say": want systemd_logs, got "systemd_stop"` + neither},
		"no call":            {answer{body: `{"choices": [{"message": {"content": "Try journalctl."}}]}`}, `got no tool call` + neither},
		"wrong value":        {calls("systemd_logs", `{"unit": "cron", "limit": 5}`), `wants unit="sshd"` + toolOnly},
		"missing value":      {calls("systemd_logs", ``), `wants limit=5` + toolOnly},
		"malformed":          {calls("systemd_logs", `{"unit": "ssh`), `invalid arguments.*unexpected end` + toolOnly},
		"no object":          {calls("systemd_logs", `["sshd"]`), `invalid arguments` + toolOnly},
		"invented parameter": {calls("systemd_logs", `{"unit": "sshd", "limit": 5, "follow": true}`), `no parameter is called follow` + toolOnly},
		"outside the enum":   {calls("systemd_logs", `{"unit": "sshd", "limit": 5, "priority": "loud"}`), `invalid arguments.*enum` + toolOnly},
		"required left out":  {calls("systemd_unit", `{}`), `invalid arguments.*required` + toolOnly},
		"key refused":        {answer{401, "bad key " + key + "\x1b[2J"}, `HTTP 401 .*bad key \[key\]\\x1b` + noScore},
		"another dialect":    {answer{body: `{"choices": [{"message": {"content": [{"text": "hm"}]}}]}`}, `choices.message.content is a JSON array` + noScore},
		"a web page":         {answer{body: "<html>"}, `HTTP 200 with no chat completion` + noScore},
	} {
		t.Run(name, func(t *testing.T) {
			want(t, eval(t, fake(t, func(chatRequest) answer { return c.answer }), sshd), c.want)
		})
	}
}

func TestOneFailureIsAMissAndThreeInARowEndTheRun(t *testing.T) {
	right, broken := calls("systemd_unit", `{"unit": "sshd"}`), answer{500, "out of memory"}
	inTurn := func(answers ...answer) string {
		queue := make(chan answer, len(answers))
		for _, a := range answers {
			queue <- a
		}
		close(queue)
		return eval(t, fake(t, func(chatRequest) answer { return <-queue }), strings.Repeat(sshd, len(answers)))
	}
	want(t, inTurn(broken, broken, right, broken), `arguments: 1 of 4 \(25%\)\neval: the endpoint failed on 3 of 4`)
	want(t, inTurn(right, broken, broken, broken, right), `questions\n(failed .*out of memory.*\n){3}eval: no score`)
}

func TestMisuseIsNamedAndAsksNothing(t *testing.T) {
	url := fake(t, func(chatRequest) answer { t.Error("a question was put"); return answer{} })
	want(t, eval(t, "", sshd), `^eval: usage: .*-url`)
	want(t, eval(t, url, sshd, "-profile", "dokcer"), `(?s)^eval: starting labhand.*dokcer`)
	want(t, eval(t, url, sshd, "-profile", "docker"), `^eval: no question .* is for a tool of docker`)
	want(t, eval(t, url, sshd+"\n{"), `questions.jsonl:3: `)
	want(t, eval(t, url, `{"question": "hm"}`), `questions.jsonl:1: question and tools`)
	want(t, eval(t, url, strings.Replace(sshd, "args", "arg", 1)), `questions.jsonl:1: .*unknown field "arg"`)
	want(t, eval(t, url, sshd, "-profile", "compact"), `^eval: compact takes a search`)
	want(t, eval(t, url, sshd, "-only", "healthy"), `^eval: -only needs -incidents`)
	want(t, eval(t, url, "", "-incidents", "-config", config), `^eval: -config does not go with -incidents`)
}

func TestTheScriptShowsAProfilesRealMenuAndPutsOnlyItsQuestions(t *testing.T) {
	questions, err := readQuestions(heldOut)
	if err != nil {
		t.Fatal(err)
	}
	url := fake(t, func(r chatRequest) answer {
		ports := slices.IndexFunc(r.Tools, func(o offer) bool { return o.Function.Name == "host_ports" })
		if r.Model != "tiny" || r.Messages[0].Content == "" || ports < 0 || !strings.Contains(string(r.Tools[ports].Function.Parameters), `"port"`) ||
			slices.ContainsFunc(r.Tools, func(o offer) bool { return o.Function.Name == "docker_logs" }) {
			t.Errorf("not the host profile: %+v", r)
		}
		return calls("host_status", "{}")
	})
	count := func(expression string) int {
		return len(slices.DeleteFunc(slices.Clone(questions), func(q question) bool { return !regexp.MustCompile(expression).MatchString(q.Tools[0]) }))
	}
	out, err := exec.Command(filepath.Join(rig.Root(), "scripts", "eval"), "-url", url, "-model", "tiny", "-key", key, "-profile", "host").CombinedOutput()
	if err != nil {
		t.Error(err)
	}
	t.Logf("%s", out)
	want(t, string(out), fmt.Sprintf(`right tool and arguments: %d of %d `, count("^host_status$"), count("^host_|^lab_job$")))
}

// A label that no valid call can meet would count against every model.
func TestTheLabelledArgumentsFitTheirTools(t *testing.T) {
	checked := 0
	for _, profile := range []string{"oncall", "docker", "docker-admin", "systemd", "host", "network", "proxmox",
		"proxmox-storage", "proxmox-nodes", "proxmox-admin", "mssql", "mssql-upkeep", "mssql-data"} {
		m, err := readMenu(t.Context(), rig.Binary(t), config, profile)
		if err != nil {
			t.Fatal(err)
		}
		questions, err := readQuestions(heldOut)
		if err != nil {
			t.Fatal(err)
		}
		for _, q := range questions {
			if input := m.schemas[q.Tools[0]]; input != nil && q.Args != nil {
				checked++
				input.Schema().Required = nil
				arguments, _ := json.Marshal(q.Args) // it was read from JSON
				if _, err := validate(input, string(arguments)); err != nil {
					t.Errorf("%q: %s: %v", q.Question, q.Tools[0], err)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no label was checked")
	}
}
