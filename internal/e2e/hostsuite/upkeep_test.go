package hostsuite

import (
	"slices"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

// slowPackage offers an update whose script waits for /run/go-on, so that a test can act in the middle of it.
func slowPackage(t *testing.T, lab *rig.Lab, version string) {
	lab.Sh(t, `rm -f /run/go-on /run/midway; mkdir -p /tmp/pkg/DEBIAN
		printf '#!/bin/sh\ntouch /run/midway; until test -e /run/go-on; do sleep 0.1; done; echo configured\n' >/tmp/pkg/DEBIAN/postinst
		chmod +x /tmp/pkg/DEBIAN/postinst; deb libfix `+version+` lab-security; apt-get update -qq`)
}

func TestAnUpgradeOutlivesItsConnectionAndLabhand(t *testing.T) {
	t.Parallel()
	lab := rig.BootOverSSH(t)
	plant(t, lab)
	agent := rig.Launch(t, lab.Setup(rig.Host{}))
	const only = `{"only": "security"}`

	// Under sudo, each connection to a systemd holds an SSH session: the two modules', and an account's.
	lab.Sh(t, `useradd admin; echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin; loginctl enable-linger plain; systemctl start user@$(id -u plain)`)
	sudo := rig.Launch(t, lab.Setup(rig.Host{User: "admin", Keys: "sudo: true"}))
	sudo.Call(t, "lab_overview", "").Want(t, `{"items": ["...", {"kind": "mount", "next": {"tool": "systemd_logs"}}], "healthy": {"services": ">0"}}`)
	sudo.Call(t, "systemd_unit", `{"unit": "basic.target", "user": "plain"}`).Want(t, `{"file": "~/user/"}`)
	sudo.Call(t, "systemd_unit", `{"unit": "basic.target", "user": "admin"}`).Want(t, `{"file": "~/user/"}`)
	sudo.Change(t, "systemd_restart", `{"unit": "napping"}`).Want(t, `{"changed": true}`)

	slowPackage(t, lab, "5.0")
	agent.Approve(t, agent.Call(t, "host_upgrade", only))
	cut := lab.Command("sh", "-c", `until test -e /run/midway; do sleep 0.1; done
		nft 'table inet cut { chain in { type filter hook input priority 0; tcp dport 22 counter reject with tcp reset; }; }' &&
			until nft list table inet cut | grep -q 'packets [1-9]'; do sleep 0.1; done
		nft delete table inet cut; status=$?; touch /run/go-on; exit $status`)
	if err := cut.Start(); err != nil {
		t.Fatal(err)
	}
	agent.Finish(t, "host_upgrade", only).Want(t, `{"changed": true, "packages": 3}`)
	if err := cut.Wait(); err != nil {
		t.Fatalf("the connection was not cut: %v", err)
	}
	lab.Sh(t, labVersions+" | grep libfix=5.0")

	// Here labhand runs on the host itself, in a sandboxed unit all of whose processes are killed.
	slowPackage(t, lab, "6.0")
	local := rig.New(t, rig.Setup{Lab: lab, Config: "hosts: {lab: {}}", Wrap: strings.Fields(
		"systemd-run -q --pipe --collect -p Slice=doomed.slice -E LABHAND_CONFIG -E LABHAND_STATE_DIR -p ProtectSystem=strict -p PrivateTmp=yes -p ReadWritePaths=/share")})
	doomed := local.Launch(t)
	doomed.Approve(t, doomed.Call(t, "host_upgrade", only))
	call := local.Command("call", "host_upgrade", "only=security")
	if err := call.Start(); err != nil {
		t.Fatal(err)
	}
	lab.Await(t, "test -e /run/midway")
	lab.Sh(t, "systemctl kill -s KILL doomed.slice")
	_ = call.Wait()
	agent.Call(t, "host_updates", "").Want(t, `{"last_upgrade": {"state": "running"}}`)
	agent.Call(t, "host_upgrade", "").Fails(t, "conflict: an earlier upgrade is still running")
	lab.Sh(t, "touch /run/go-on")
	lab.Await(t, "grep 'ended with status 0' /var/log/labhand-upgrade.log && "+labVersions+" | grep libfix=6.0")
	agent.Call(t, "host_updates", "").Want(t, `{"last_upgrade": {"state": "done"}}`)
}

func upgradeFaults(t *testing.T, lab *rig.Lab) {
	plain := rig.Launch(t, lab.Setup(rig.Host{User: "plain"}))
	plain.Call(t, "host_updates", "").Want(t, `{"security": 2}`)
	plain.Call(t, "host_upgrade", "").Fails(t, "denied: only root .*NoNewPrivileges")
	plain.Call(t, "host_updates_refresh", "").Fails(t, "denied: only root")
	plain.Call(t, "host_cron", "").Want(t, `{"skipped": ["...", {"source": "/var/spool/cron/crontabs"}, {"source": "the last runs"}]}`)

	agent := rig.Launch(t, lab.Setup(rig.Host{}))
	lab.Sh(t, `mkdir -p /tmp/pkg/{DEBIAN,usr/lib/systemd/system}; touch /tmp/pkg/usr/lib/systemd/system/engine-note
		deb engine 1.0 old; dpkg -i --force-overwrite /srv/apt/old/engine_1.0.deb; echo /usr/lib/systemd/system/docker.service >>/var/lib/dpkg/info/engine.list
		mkdir -p /tmp/pkg/DEBIAN; printf '#!/bin/sh\necho no room for it; exit 1\n' >/tmp/pkg/DEBIAN/preinst; chmod +x /tmp/pkg/DEBIAN/preinst
		deb engine 2.0 lab; apt-get update -qq`)
	plan := agent.Run(t, "call", "host_upgrade", "--dry-run")
	for _, want := range []string{"engine 1.0 to 2.0", "vault 1.0 to 1.1 (security)", "vault-data 1.1 is new", "vault.service may be restarted", "boxed stops and stays down", "other than its own"} {
		if !strings.Contains(plan, want) {
			t.Errorf("the plan lacks %q:\n%s", want, plan)
		}
	}
	agent.Change(t, "host_upgrade", "").Fails(t, "failed: the upgrade ended with status 100.* not as approved: .*engine")
	agent.Call(t, "host_updates", "").Want(t, `{"last_upgrade": {"state": "failed"}}`)
	lab.Sh(t, "echo 'deb [trusted=yes] copy:/srv/nowhere lab main' >/etc/apt/sources.list.d/gone.list")
	agent.Change(t, "host_updates_refresh", "").Fails(t, "failed: the refresh ended with status 100.*nowhere")
}

func upkeepProblems(t *testing.T, lab *rig.Lab) {
	lab.Sh(t, `cd /etc/systemd/system
		unit() { name=$1; shift; printf '%s\n' "$@" '[Install]' 'WantedBy=multi-user.target' >$name; }
		polite="ExecStart=/bin/sh -c 'trap \"exit 0\" TERM; touch /run/polite; sleep infinity & wait'"
		unit stopped.service '[Service]' 'ExecStart=/bin/sleep infinity'
		unit polite.service '[Service]' "$polite"
		unit never.service '[Service]' 'ExecStart=/bin/sleep infinity'
		unit dump.timer '[Timer]' 'OnCalendar=daily' 'Unit=finished.service'
		unit ok-finished.service '[Service]' 'ExecStart=/bin/true'
		unit ok-once.service '[Service]' 'Type=oneshot' 'ExecStart=/bin/true'
		unit ok-unmet.service '[Unit]' 'ConditionPathExists=/nowhere' '[Service]' 'ExecStart=/bin/sleep infinity'
		unit ok-bus.service '[Service]' 'BusName=lab.Ok' 'ExecStart=/bin/sleep infinity'
		unit ok-socket.service '[Service]' 'ExecStart=/bin/sleep infinity'
		unit ok-socket.socket '[Socket]' 'ListenStream=/run/ok.sock'
		unit ok-rival.service '[Unit]' 'Conflicts=ssh.service' '[Service]' 'ExecStart=/bin/sleep infinity'
		printf '[Service]\nExecStart=/bin/true\n' >finished.service
		systemctl -q enable {stopped,polite,never}.service dump.timer ok-*
		systemctl start stopped polite dump.timer ok-finished ok-once ok-unmet ok-socket.socket
		until test -e /run/polite; do sleep 0.1; done
		systemctl stop stopped polite dump.timer
		mkdir -p /opt/fast; printf '#!/bin/sh\nexec /bin/date -d "+5 min" "$@"\n' >/opt/fast/date; chmod +x /opt/fast/date`)
	lab.Await(t, "! systemctl -q is-active ok-finished")
	setup := lab.Setup(rig.Host{})
	agent := rig.Launch(t, setup)
	overview := agent.Call(t, "lab_overview", "").Want(t, `{"items": ["...",
		{"kind": "mount", "name": "/mnt/gone", "next": {"tool": "systemd_logs", "args": {"unit": "mnt-gone.mount"}}},
		{"kind": "cron", "name": "/etc/cron.d/sync:2", "facts": "~exit status 3"},
		{"kind": "updates", "facts": "~^2 security updates .*libfix, vault .* ago", "next": {"tool": "host_updates"}}]}`)
	var names []string
	for _, row := range overview.JSON.Get("items").Items {
		if slices.Contains([]string{"unit", "mount", "cron", "clock"}, row.Get("kind").Text) {
			names = append(names, row.Get("name").Text)
			agent.Call(t, row.Get("next").Get("tool").Text, string(row.Get("next").Get("args").JSON())).Want(t, `{}`)
		}
	}
	if slices.Sort(names); strings.Join(names, " ") != "/etc/cron.d/sync:2 /mnt/gone dump.timer never.service polite.service stopped.service" {
		t.Errorf("the overview names %q", names)
	}

	// Another process finds the updates in the cache, and so does without apt.
	lab.Sh(t, `printf '#!/bin/sh\nexit 1\n' >/usr/local/bin/apt-get; chmod +x /usr/local/bin/apt-get`)
	agent.Launch(t).Call(t, "lab_overview", "").Want(t, `{"items": ["...", {"kind": "updates"}]}`)
	lab.Sh(t, "rm /usr/local/bin/apt-get")

	setup.Env = []string{"PATH=/opt/fast:/usr/bin"}
	fast := rig.Launch(t, setup)
	fast.Call(t, "lab_overview", "").Want(t, `{"items": ["...", {"kind": "clock", "facts": "~m.* ahead of"}]}`)
	fast.Call(t, "host_status", "").Want(t, `{"clock_ahead_seconds": "270..300"}`)
}

func refusedCrontabs(t *testing.T, lab *rig.Lab) {
	lab.Sh(t, `cd /etc/cron.d; job='0 3 * * * root true'; useradd tabby
		echo '0 3 * * * prune-it all' >no-user; echo '0 3 * * * /bin/true all' >a-path; echo "$job" | tee writable foreign >fine
		chmod 664 writable; chown tabby foreign; echo '0 3 * * * true' | crontab -u tabby -; echo '0 3 * * * tabby true' >>fine
		systemctl reset-failed cron || true; systemctl restart cron`)
	defer lab.Sh(t, "cd /etc/cron.d; rm no-user a-path writable foreign fine; crontab -u tabby -r")
	lab.Await(t, "[[ $(journalctl -t cron | grep -oE '(no-user|a-path|writable|foreign)' | sort -u | wc -l) == 4 ]]") // it complains of each
	jobs := rig.Launch(t, lab.Setup(rig.Host{})).Call(t, "host_cron", "")
	for file, problem := range map[string]string{
		"no-user:1": `"~must be an account"`, "a-path:1": `"~must be an account"`, "writable:1": `"~may write it"`, "foreign:1": `"~root does not own"`,
		"fine:1": "null", "fine:2": "null", "tabby:4": "null",
	} {
		jobs.Want(t, `{"items": ["...", {"file": "~/`+file+`$", "problem": `+problem+`}]}`)
	}
}

func busyboxCron(t *testing.T, lab *rig.Lab) {
	// crond wakes on the minute, so its line is logged here as it words it.
	lab.Sh(t, `systemctl stop cron; mkdir /etc/tabs; echo '*/5 * * * * offsite  --all >>/var/log/offsite.log 2>&1' >/etc/tabs/root
		systemd-run -q -u crond busybox crond -f -c /etc/tabs
		logger -p cron.info -t crond 'USER root pid 318 cmd offsite  --all >>/var/log/offsite.log 2>&1'`)
	lab.Await(t, "journalctl -t crond | grep offsite && journalctl -t crond | grep started")
	rig.Launch(t, lab.Setup(rig.Host{})).Call(t, "host_cron", "").Want(t, `{"note": "~does not log whether", "items": ["...",
		{"file": "/etc/tabs/root:1", "last_run": "*", "next_run": "~[05]:00", "last_result": null, "log": "/var/log/offsite.log"},
		{"schedule": "17 * * * *", "problem": "busybox crond does not read this file"}]}`)
}
