package e2e

import (
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

const ownCommands = `
rules: [{tool: cmd_fail, host: lab, action: auto}, {tool: cmd_hang, action: auto}]
commands:
  note:
    description: Write a note.
    run: [sh, -c, 'printf "%s\n" "$@" >/tmp/note; echo "logged in with $NOTE_TOKEN"', sh, "{text}", "--to={who}", "{{.Name}}"]
    params: {text: {pattern: "(?s).*"}, who: {enum: [ann, bob]}}
    env: {NOTE_TOKEN: planted-in-command-4e1}
  count: {description: Count., run: [seq, "{n}"], params: {n: {pattern: "[0-9]+"}}, tier: read}
  fail: {description: Fail., run: [ls, /nowhere], tier: write}
  hang: {description: Hang., run: [sleep, "600"], tier: write, timeout: 1s}
  fork: {description: Fork., run: [sh, -c, "sleep 700 & echo started"], tier: read, timeout: 30s}
  braces: {description: Braces., run: [echo, "{{.Names}} {{json .}}", '%\{http_code}', '\{print}', "{}", '{"a":{"b":1}}'], tier: read}
  plain: {description: No x bit., run: [/srv/plain.sh], tier: read}
  windows: {description: CRLF., run: [/srv/windows.sh], tier: read}
  slow: {description: Slow., run: [sh, -c, "echo half way; exec sleep 800"], tier: read, timeout: 5s}
  absent: {description: Not there., run: [no-such-program], tier: read}
`

func TestTheOperatorsCommandsRunAsShownAndTakeValuesAsText(t *testing.T) {
	t.Parallel()
	for name, boot := range map[string]rig.Booter{"local": rig.Boot, "over SSH": rig.BootOverSSH} {
		t.Run(name, func(t *testing.T) {
			lab := boot(t)
			agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "modules: [host]", Config: ownCommands}), "--profile", "commands")
			const hostile = `{"text": "$(touch /tmp/pwned); ' {who}\n*", "who": "Bob"}`
			asked := agent.Call(t, "cmd_note", hostile)
			asked.Fails(t, `approval_required: Run on lab: sh -c .*--to=bob.*TOTP`)
			agent.Approve(t, asked)
			agent.Finish(t, "cmd_note", hostile).Want(t, `{"changed": true, "stdout": "logged in with [redacted]\n"}`)
			if got := lab.Sh(t, "test ! -e /tmp/pwned && cat /tmp/note"); got != "$(touch /tmp/pwned); ' {who}\n*\n--to=bob\n{{.Name}}" {
				t.Errorf("the program got %q", got)
			}
			agent.Call(t, "cmd_note", `{"text": "--force", "who": "ann"}`).Fails(t, "invalid: text must not begin with -")
			agent.Call(t, "cmd_note", `{"text": "x", "who": "eve"}`).Fails(t, "invalid: who must be one of")
			agent.Call(t, "cmd_count", `{"n": "2\n"}`).Fails(t, "invalid: n must match")
			agent.Call(t, "cmd_count", `{"n": 2}`).Want(t, `{"stdout": "1\n2\n", "changed": null}`)
			agent.Call(t, "cmd_count", `{"n": 500000}`).Want(t, `{"stdout": "~(?s)^\\[cut \\d+ bytes\\].*500000\n$"}`)
			agent.Finish(t, "cmd_fail", `{}`).Fails(t, "failed: ls exited with status 2.*No such file")
			agent.Finish(t, "cmd_hang", `{}`).Fails(t, "outcome_unknown: .*killed after its time-out of 1s")
			lab.Await(t, "! pgrep -fx 'sleep 600'")
			agent.Finish(t, "cmd_fork", `{}`).Want(t, `{"stdout": "started\n"}`)
			lab.Sh(t, "pgrep -fx 'sleep 700'")
			agent.Call(t, "cmd_braces", `{}`).Want(t, `{"stdout": "{{.Names}} {{json .}} %{http_code} {print} {} {\"a\":{\"b\":1}}\n"}`)
			agent.Call(t, "cmd_absent", `{}`).Fails(t, "failed: no-such-program is not installed on lab")
			agent.Finish(t, "cmd_slow", `{}`).Fails(t, `timeout: .*stdout: "half way`)
			lab.Sh(t, `echo true >/srv/plain.sh; printf '#!/bin/sh\r\ntrue\r\n' >/srv/windows.sh; chmod +x /srv/windows.sh`)
			agent.Call(t, "cmd_plain", `{}`).Fails(t, "failed: /srv/plain.sh is not executable")
			agent.Call(t, "cmd_windows", `{}`).Fails(t, "failed: /srv/windows.sh is a script with Windows line endings")
			if out := agent.Try(t, "check"); out.Status != 1 || !strings.Contains(out.Stdout, "plain.sh is not executable") || !strings.Contains(out.Stdout, "no-such-program is not installed") || strings.Contains(agent.Audit(t), "planted-in") {
				t.Errorf("got %+v", out)
			}
		})
	}
}

func TestACommandThatCouldBeMisusedDoesNotLoad(t *testing.T) {
	t.Parallel()
	const param = `, params: {x: {pattern: ".*"}}`
	for command, want := range map[string]string{
		`run: [bash, -ec, "echo {x}"]` + param:          "a shell would read {x} as code",
		`run: [ssh, nas, ls, "{x}"]` + param:            "a shell would read",
		`run: ["{x}"]` + param:                          "must begin with a program",
		`run: [ls, "{y}"]` + param:                      "{y} is not under params",
		`run: [ls]` + param:                             "x must appear in run",
		`run: [ls, "{x}"], params: {x: {}}`:             "needs either enum or pattern",
		`run: [ls, "{x}"], params: {x: {enum: [-l]}}`:   "would be an option",
		`run: [ls, "{x}"], params: {x: {pattern: "("}}`: "missing closing",
		`run: restic unlock`:                            "no shell splits it",
		`run: [ls], host: nas`:                          "must be one of those under hosts: local",
	} {
		out := rig.New(t, rig.Setup{Config: "hosts: {local: {}}\ncommands: {a: {description: A., " + command + "}}"}).Try(t, "tools")
		if out.Status != 2 || !strings.Contains(out.Stderr, want) {
			t.Errorf("%s: got %+v", command, out)
		}
	}
}
