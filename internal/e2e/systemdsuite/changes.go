package systemdsuite

import (
	"testing"

	"labhand/internal/e2e/contract"
)

func (w *world) changes() []contract.Case {
	const note = "systemctl show -P InvocationID web worker helper >/run/before"
	cases := []contract.Case{
		{Tool: "systemd_start", Args: `{"unit": "idle"}`, Plan: `^Start idle.service \(now inactive\)\.$`,
			Want: `{"changed": true, "state": "active", "pid": ">1"}`, After: w.sh("systemctl is-active idle"),
			Drift: w.drift("systemctl start idle", "systemctl stop idle"), Undone: w.sh("! systemctl is-active idle && systemctl start idle")},
		{Tool: "systemd_stop", Name: "alone", Args: `{"unit": "idle"}`, Plan: `^Stop idle.service`, Want: `{"changed": true}`, After: w.sh("! systemctl is-active idle"),
			Drift: w.drift("systemctl stop idle", "systemctl start idle"), Undone: w.sh("systemctl is-active idle")},
		{Tool: "systemd_start", Name: "already running", Args: `{"unit": "www"}`, Plan: `^Start web.service \(now active\)`, Setup: w.sh(note),
			Want: `{"changed": false}`, After: w.sh("systemctl show -P InvocationID web worker helper | cmp - /run/before")},
		{Tool: "systemd_start", Name: "a job that is meant to end", Args: `{"unit": "once"}`, Plan: `once.service`,
			Want: `{"changed": true, "state": "inactive", "result": "success"}`, After: w.sh("test -e /run/once-ran")},
		{Tool: "systemd_start", Name: "dies once forked", Args: `{"unit": "dies"}`, Plan: `dies.service`, Fails: `failed: dies.service did not stay up: exit status 2.*"bad config"`},
		{Tool: "systemd_start", Name: "a condition fails", Args: `{"unit": "picky"}`, Plan: `picky`, Fails: `failed: .*ConditionPathExists=/nowhere does not hold`},
		{Tool: "systemd_start", Name: "a dependency fails", Args: `{"unit": "needy"}`, Plan: `and start broken.service`, Fails: `failed: .*requires broken.service \(failed: exit status 7`},
		{Tool: "systemd_start", Name: "masked", Args: `{"unit": "fstrim.timer"}`, Fails: `conflict: fstrim.timer is masked`},
		{Tool: "systemd_start", Name: "never reboots", Args: `{"unit": "reboot.target"}`, Fails: `denied: reboot.target acts on the whole host`},

		{Tool: "systemd_reload", Args: `{"unit": "web"}`, Plan: `^Reload web.service`, Want: `{"changed": true, "state": "active"}`, After: w.sh("test -e /run/web-reloaded"),
			Drift: w.drift("echo '# edited' >>/etc/systemd/system/web.service.d/nice.conf; systemctl daemon-reload", "true")},
		{Tool: "systemd_reload", Name: "can't", Args: `{"unit": "worker"}`, Fails: `conflict: .*systemd_restart`},

		{Tool: "systemd_restart", Args: `{"unit": "web"}`, Plan: `^Restart web.service \(now active\), and with it worker.service, helper.service\.$`, Setup: w.sh(note),
			Want: `{"changed": true, "state": "active"}`, After: w.sh(`test -z "$(systemctl show -P InvocationID web worker helper | grep . | grep -xFf /run/before)"`),
			Drift: w.drift("systemctl stop helper", "systemctl start helper; "+note)},
		{Tool: "systemd_restart", Name: "back into its loop", Args: `{"unit": "looping"}`, Plan: `looping`, Fails: `failed: looping.service did not stay up: exit status 3`},

		{Tool: "systemd_stop", Args: `{"unit": "web"}`, Plan: `^Stop web.service \(now active\), and with it worker.service, helper.service\.$`,
			Want: `{"changed": true, "state": "inactive"}`, After: w.sh("! systemctl is-active web worker helper")},
		{Tool: "systemd_stop", Name: "ends in failed", Args: `{"unit": "stubborn"}`, Plan: `stubborn`,
			Want: `{"changed": true, "state": "failed", "result": "timeout", "problem": "failed: timeout, killed by signal 9"}`, After: w.sh("systemctl is-failed stubborn")},
		{Tool: "systemd_restart", Name: "the engine", Args: `{"unit": "docker"}`, Setup: func(t *testing.T) { w.lab.Plant(t, "healthy") }, Plan: `^Restart docker.service`,
			Want: `{"changed": true}`, After: w.sh("systemctl is-active docker"), Drift: w.drift("docker stop -t0 web", "docker start web")},
		{Tool: "systemd_stop", Name: "its socket may start it again", Args: `{"unit": "docker"}`, Plan: `^Stop docker.service`,
			Want: `{"changed": true, "triggered_by": ["docker.socket"]}`, After: w.sh("! systemctl is-active docker")},
		{Tool: "systemd_stop", Name: "a glob", Args: `{"unit": "*"}`, Fails: `invalid: `},
	}
	return append(cases, w.fileChanges()...)
}

func (w *world) fileChanges() []contract.Case {
	return []contract.Case{
		{Tool: "systemd_enable", Args: `{"unit": "idle"}`, Plan: `^Enable idle.service at boot \(now disabled\)`,
			Want: `{"changed": true, "file_state": "enabled"}`, After: w.sh("systemctl is-enabled idle"),
			Drift: w.drift("systemctl enable idle", "systemctl disable idle"), Undone: w.sh("! systemctl is-enabled idle && systemctl enable idle")},
		{Tool: "systemd_enable", Name: "static", Args: `{"unit": "once"}`, Fails: `conflict: .*no \[Install\] section`},
		{Tool: "systemd_disable", Args: `{"unit": "idle"}`, Plan: `^Disable idle.service`,
			Want: `{"changed": true, "file_state": "disabled", "state": "active"}`, After: w.sh("! systemctl is-enabled idle"),
			Drift: w.drift("systemctl disable idle", "systemctl enable idle"), Undone: w.sh("systemctl is-enabled idle")},
		{Tool: "systemd_reset_failed", Args: `{"unit": "broken"}`, Plan: `broken.service \(now failed\)`,
			Want: `{"changed": true, "state": "inactive"}`, After: w.sh("! systemctl is-failed broken"),
			Drift: w.drift("systemctl reset-failed broken", "! systemctl start broken")},
		{Tool: "systemd_daemon_reload", Plan: `reread all unit files`, Constant: "it is the same for every unit file", Want: `{"changed": true, "broken_units": ["idle.service"]}`,
			Setup: w.sh("echo [Service] >/etc/systemd/system/idle.service"), After: w.sh("test $(systemctl show -P LoadState idle) = bad-setting")},
	}
}
