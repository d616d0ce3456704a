package filesuite

import (
	"fmt"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func editOf(path, old, replacement string) string {
	return fmt.Sprintf(`{"path": %q, "old": %q, "new": %q}`, path, old, replacement)
}

func severalFaults(t *testing.T, lab *rig.Lab, agent *rig.Agent) {
	const site, compose = "/etc/nginx/conf.d/two.conf", "/opt/stacks/two/compose.yaml"
	lab.Sh(t, `printf 'server {\n lisen 81;\n rot /srv;\n}\n' >`+site+`; mkdir /opt/stacks/two
		printf 'services:\n  a: {imgae: x}\n  b: {image: x, prots: []}\n  c: {image: x, volums: []}\n   d: {image: x}\n' >`+compose)
	defer lab.Sh(t, "rm -r /opt/stacks/two "+site)
	agent.Change(t, "host_file_edit", editOf(site, "lisen", "listen")).Want(t, `{"warnings": ["~nginx -t failed before.*still fails.*rot"]}`)
	agent.Change(t, "host_file_edit", editOf(site, "rot", "root")).Want(t, `{"changed": true, "warnings": null}`)

	agent.Change(t, "host_file_edit", editOf(compose, "   d", "  d")).Want(t, `{"warnings": ["~Compose's check failed before"]}`)
	agent.Call(t, "host_file_edit", editOf(compose, "imgae", "]")).Fails(t, "invalid: .*would not be valid YAML")
	// Compose names any one of the faults, and that voids no approval.
	asked := agent.Call(t, "host_file_edit", editOf(compose, "imgae", "image"))
	asked.Fails(t, "approval_required: .*still won't be: .*(prots|volums)")
	agent.Approve(t, asked)
	agent.Finish(t, "host_file_edit", editOf(compose, "imgae", "image")).Want(t, `{"warnings": ["~still fails: .*(prots|volums)"]}`)
	agent.Change(t, "lab_plan", steps(edit(compose, "prots", "ports"), edit(compose, "volums", "volumes"))).Want(t, `{"changed": true}`)
	lab.Sh(t, "nginx -t && docker compose -f "+compose+" config -q")
}

func suppliedSecrets(t *testing.T, lab *rig.Lab, agent *rig.Agent) {
	const env, compose, unit = "/opt/stacks/new/.env", "/opt/stacks/new/compose.yaml", "/etc/systemd/system/new.service"
	plan := steps(create(env, "A=supplied-one\n"), edit(env, "[redacted]", "supplied-two"),
		create(compose, "services:\n  a:\n    image: x\n    environment: {b: supplied-three}\n"), edit(compose, "b: [redacted]", "b: supplied-four"),
		create(unit, "[Service]\nExecStart=/bin/true\nEnvironment=C=supplied-five\n"))
	asked := agent.Call(t, "lab_plan", plan)
	if shown := agent.Run(t, "call", "lab_plan", "steps="+strings.TrimSuffix(strings.TrimPrefix(plan, `{"steps": `), "}"), "--dry-run"); !strings.Contains(shown, "+A=supplied-one") || !strings.Contains(shown, "supplied-four") {
		t.Errorf("the approver sees:\n%s", shown)
	}
	agent.Approve(t, asked)
	said := asked.Text + agent.Finish(t, "lab_plan", plan).Want(t, `{"changed": true}`).Text
	said += agent.Call(t, "host_file_create", `{"path": "/nowhere/.env", "content": "D=supplied-six"}`).Text
	said += agent.Call(t, "lab_plan", fmt.Sprintf(`{"steps": %q}`, "["+create(env, "E=supplied-seven")+", 1]")).Text
	for _, file := range []string{env, compose, unit} {
		said += agent.Call(t, "host_file_read", `{"path": "`+file+`"}`).Want(t, `{"more": false}`).Text
	}
	for line := range strings.Lines(said + agent.Audit(t)) {
		if strings.Contains(line, "supplied-") {
			t.Errorf("a value is in %s", line)
		}
	}
	lab.Sh(t, "grep -x A=supplied-two "+env+" && grep supplied-four "+compose+" && rm -r /opt/stacks/new "+unit)
}

func crontab(t *testing.T, _ *rig.Lab, agent *rig.Agent) {
	const args = `{"path": "/etc/cron.d/nightly", "content": "1 2 * * * root true"}`
	asked := agent.Call(t, "host_file_create", args)
	asked.Fails(t, "approval_required: .*Line 1 will not run as written: .*does not end in a newline")
	agent.Approve(t, asked)
	agent.Finish(t, "host_file_create", args).Want(t, `{"warnings": ["~newline"]}`)
	agent.Change(t, "host_file_edit", editOf("/etc/cron.d/nightly", "true", "date +%F\n")).Want(t, `{"warnings": ["~first %"]}`)
}

// lostConnection cuts the connection while the script is on its way, and then while it is half done.
func lostConnection(t *testing.T, lab *rig.Lab, agent *rig.Agent) {
	const file, whole = "/srv/cut/a", ` | cmp - /srv/cut/a && [[ $(ls -A /srv/cut) == a ]]`
	lab.Sh(t, `mkdir /srv/cut; { echo first; seq 100000; } >`+file)
	args := editOf(file, "first", "second")
	agent.Approve(t, agent.Call(t, "host_file_edit", args))
	lab.Sh(t, `nft 'table inet cut { chain in { type filter hook input priority 0; tcp dport 22 quota over 500 kbytes reject with tcp reset; }; }'`)
	agent.Finish(t, "host_file_edit", args).Fails(t, "outcome_unknown: .*old content or the new")
	lab.Sh(t, `nft delete table inet cut; { echo first; seq 100000; }`+whole)

	// The copy is synced with dd, just before it takes the file's place.
	lab.Sh(t, `printf '#!/bin/sh\ncase $* in *fsync*) kill -KILL $(pgrep -x sshd-session); sleep 1 ;; esac\nexec /usr/bin/dd "$@"\n' >/usr/local/bin/dd; chmod +x /usr/local/bin/dd`)
	defer lab.Sh(t, "rm /usr/local/bin/dd")
	agent.Change(t, "host_file_edit", editOf(file, "first", "third")).Fails(t, "outcome_unknown: .*old content or the new")
	lab.Await(t, `{ echo third; seq 100000; }`+whole)
}
