package systemdsuite

import (
	"fmt"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func TestSystemd(t *testing.T) {
	lab := rig.Boot(t)
	plant(t, lab)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *rig.Lab)
	}{
		{"the lab tools tell of failures, OOM kills and boots", providers},
		{"no unit tool takes the host down", hostIsSpared},
		{"rules and protected names can't be sidestepped", noSidestep},
		{"an unprivileged account is told how to get more", unprivileged},
		{"a search says how far back it went", deepSearch},
		{"the journal hides keys, and containers' secrets and denied lines", journalSecrets},
		{"an environment file that hangs costs only its unit's lines", hungEnvironment},
		{"tools go on after D-Bus and systemd restart", reconnects},
		{"a host without systemd says so", absent},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, lab) })
	}
}

func providers(t *testing.T, lab *rig.Lab) {
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "modules: [systemd]"}), "--profile", "triage")
	overview := agent.Call(t, "lab_overview", "").Want(t, `{"healthy": {"services": ">5"}, "items": [
		{"name": "backup.service"}, {"name": "broken.service", "severity": "critical"}, {"name": "flapping.service"}, {"name": "looping.service"}]}`)
	next := overview.JSON.Get("items").Items[1].Get("next")
	agent.Call(t, next.Get("tool").Text, string(next.Get("args").JSON())).Want(t, `{"items": ["...", {"text": "~exit-code"}]}`)
	agent.Call(t, "lab_timeline", "").Want(t, `{"items": ["...", {"name": "flapping.service", "what": "~^failed with result exit-code, 3 times"},
		{"name": "java", "what": "~OOM-killed"}, {"name": "lab", "what": "booted"}, {"what": "shut down"}, {"what": "~no shutdown"}]}`)
	agent.Call(t, "lab_find", `{"query": "idle"}`).Want(t, `{"items": [{"name": "idle.service", "next": {"tool": "systemd_unit"}}]}`)
}

func hostIsSpared(t *testing.T, lab *rig.Lab) {
	agent := rig.Launch(t, lab.Setup(rig.Host{}))
	for unit := range strings.FieldsSeq("reboot.target runlevel6.target ctrl-alt-del.target systemd-poweroff.service rescue.target " +
		"emergency.service systemd-suspend.service exit.target sly final-act nightly nightly.timer") {
		for _, tool := range []string{"systemd_start", "systemd_restart"} {
			agent.Call(t, tool, fmt.Sprintf(`{"unit": %q}`, unit)).Fails(t, "denied: .*host_reboot")
		}
	}
	agent.Call(t, "systemd_stop", `{"unit": "final-act"}`).Fails(t, "denied: final-act.service has SuccessAction=reboot")
	agent.Call(t, "systemd_enable", `{"unit": "nightly.timer"}`).Fails(t, "denied: .*runs systemctl reboot")
	agent.Call(t, "systemd_stop", `{"unit": "nightly.timer"}`).Fails(t, "approval_required")
}

func noSidestep(t *testing.T, lab *rig.Lab) {
	agent := rig.Launch(t, lab.Setup(rig.Host{Config: "rules: [{target: [helper, www], tool: [systemd_stop, systemd_restart, systemd_logs], action: deny}]"}))
	agent.Call(t, "systemd_stop", `{"unit": "worker"}`).Fails(t, "denied: .*helper.service")
	agent.Call(t, "systemd_restart", `{"unit": "worker"}`).Fails(t, "denied: .*helper.service")
	agent.Call(t, "systemd_logs", `{"unit": "web.service"}`).Fails(t, "denied: .*web.service")
	agent.Call(t, "systemd_stop", `{"unit": "sshd"}`).Fails(t, "approval_required: Stop ssh.service.*TOTP")
	agent.Call(t, "systemd_start", `{"unit": "rival"}`).Fails(t, "approval_required: .*which stops ssh.service.*TOTP")
	agent.Call(t, "systemd_disable", `{"unit": "bundle"}`).Fails(t, "approval_required: .*with it ssh.service.*TOTP")
}

func unprivileged(t *testing.T, lab *rig.Lab) {
	const asPlain = "echo my own line | setpriv --reuid plain --regid plain --clear-groups systemd-cat; journalctl --sync"
	agent := rig.Launch(t, lab.Setup(rig.Host{User: "plain", Keys: "modules: [systemd]"}))
	agent.Call(t, "systemd_unit", `{"unit": "web"}`).Want(t, `{"state": "active"}`)
	agent.Call(t, "systemd_logs", `{"unit": "web"}`).Fails(t, "denied: .*group systemd-journal")
	lab.Sh(t, asPlain)
	agent.Call(t, "systemd_logs", "").Want(t, `{"items": [{"text": "my own line"}], "skipped": [{"reason": "~group systemd-journal"}]}`)
	agent.Call(t, "systemd_logs", `{"unit": "web"}`).Fails(t, "denied: .*group systemd-journal")
	agent.Call(t, "systemd_boots", "").Fails(t, "denied: .*group systemd-journal")
	agent.Change(t, "systemd_start", `{"unit": "once"}`).Fails(t, "denied: .*manage-units with a polkit rule")
	if out := agent.Try(t, "check"); out.Status != 1 || !strings.Contains(out.Stdout, "systemd1.manage-units") {
		t.Errorf("check: %+v", out)
	}

	lab.Sh(t, `usermod -aG systemd-journal plain
		echo 'polkit.addRule(function(a, s) { if (a.id == "org.freedesktop.systemd1.manage-units" && s.user == "plain") return polkit.Result.YES })' \
			>/etc/polkit-1/rules.d/plain.rules
		systemctl restart polkit`)
	agent = rig.Launch(t, agent.Setup)
	agent.Change(t, "systemd_start", `{"unit": "once"}`).Want(t, `{"changed": true}`)
	if out := agent.Try(t, "check"); out.Status != 0 || strings.Contains(out.Stdout, "systemd1.manage-units") {
		t.Errorf("check, once mended: %+v", out)
	}
}

func deepSearch(t *testing.T, lab *rig.Lab) {
	// The unit stays: journald finds a unit's own rate limit only while it runs.
	lab.Sh(t, `systemd-run -q -u chatty -p LogRateLimitBurst=1000000 sh -c 'echo the needle; seq 51000; exec sleep 1d'`)
	lab.Await(t, "journalctl -u chatty -n 20 -o cat | grep -x 51000")
	agent := rig.Launch(t, lab.Setup(rig.Host{}))
	reply := agent.Call(t, "systemd_logs", `{"unit": "chatty", "contains": "sh: the needle"}`).Want(t, `{"items": [], "more": true, "searched_back_to": "*"}`)
	for len(reply.JSON.Get("items").Items) == 0 && reply.JSON.Get("more").Text == "true" {
		reply = agent.Call(t, "systemd_logs", fmt.Sprintf(`{"unit": "chatty", "contains": "sh: the needle", "cursor": %q}`, reply.JSON.Get("cursor").Text))
	}
	reply.Want(t, `{"items": [{"text": "the needle"}], "more": false}`)
}

func reconnects(t *testing.T, lab *rig.Lab) {
	agent := rig.Launch(t, lab.Setup(rig.Host{}))
	for _, upset := range []string{"true", "systemctl daemon-reexec", "systemctl restart dbus"} {
		lab.Sh(t, upset)
		agent.Call(t, "systemd_unit", `{"unit": "web"}`).Want(t, `{"state": "active"}`)
	}
	agent.Change(t, "systemd_restart", `{"unit": "dbus"}`).Want(t, `{"changed": true, "state": "active"}`)
	lab.Sh(t, "mv /run/dbus/system_bus_socket /run/dbus/away")
	defer lab.Sh(t, "mv /run/dbus/away /run/dbus/system_bus_socket")
	rig.Launch(t, agent.Setup).Change(t, "systemd_start", `{"unit": "idle"}`).Want(t, `{"changed": true, "state": "active"}`)
}

func absent(t *testing.T, lab *rig.Lab) {
	setup := lab.Setup(rig.Host{})
	setup.Wrap = []string{"unshare", "--mount", "sh", "-c", `mount -t tmpfs tmpfs /run && mount -t tmpfs tmpfs /var/log && exec "$@"`, "sh"}
	agent := rig.Launch(t, setup)
	for _, tool := range []string{"systemd_units", "systemd_logs", "systemd_boots"} {
		agent.Call(t, tool, "").Fails(t, "unavailable: this host does not run systemd")
	}
	agent.Call(t, "lab_overview", "").Want(t, `{"healthy": {"filesystems": ">0"}, "skipped": ["...", {"reason": "~does not run systemd"}]}`)
}
