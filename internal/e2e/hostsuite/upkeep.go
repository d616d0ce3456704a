package hostsuite

import (
	_ "embed"
	"testing"

	"labhand/internal/e2e/contract"
)

//go:embed upkeep.sh
var upkeepScript string

const (
	upkeepReady = `test ! -e /mnt/space/rec.log -a ! -e /mnt/space/boxed/tmp &&
		journalctl -t CRON | grep 'exit status 3' && journalctl -t CRON | grep '(plain) CMD'`
	labVersions = `dpkg-query -W -f '${Package}=${Version} ' frozen libfix napper 'vault*'`
)

// sh is a case's Setup or After: a script that must succeed in the lab.
func (w *world) sh(script string) func(*testing.T) {
	return func(t *testing.T) { w.lab.Sh(t, script) }
}

func (w *world) upkeepCases() []contract.Case {
	return []contract.Case{
		{Tool: "host_dir_sizes", Name: "finds what no directory shows", Args: `{"path": "/mnt/space"}`, Want: `{"size_mb": 2, "deleted_mb": 6, "skipped": null,
			"deleted": [{"path": "/mnt/space/rec.log", "size_mb": 5, "process": "sleep", "unit": "recorder.service"},
				{"path": "/mnt/space/boxed/tmp", "size_mb": 1, "container": "holder"}],
			"under_mounts": [{"path": "/mnt/space/nas", "size_mb": 3}], "largest": {"path": "/mnt/space/app/cache/deep/blob", "size_mb": 2},
			"next": {"tool": "systemd_unit", "args": {"unit": "recorder.service"}}}`},
		{Tool: "host_dir_sizes", Name: "leads to the bottom in one call", Args: `{"path": "/mnt/space/app"}`,
			Want: `{"deleted": null, "under_mounts": null, "next": {"tool": "host_dir_sizes", "args": {"path": "/mnt/space/app/cache/deep"}}}`},
		{Tool: "host_disks", Name: "says what is not mounted", Key: "mount", Want: `{"not_mounted": ["/mnt/gone"], "next": "*"}`},
		{Tool: "host_status", Name: "has the time", Want: `{"time": "~^20", "clock_ahead_seconds": null, "time_synchronised": "*"}`},

		{Tool: "host_cron", Key: "file", Want: `{"note": null, "items": ["...",
			{"user": "root", "file": "/etc/cron.d/sync:2", "last_run": "*", "last_result": "failed: exit status 3", "log": "/var/log/offsite.log", "next_run": null},
			{"user": "plain", "schedule": "@reboot", "last_result": "no failure logged"},
			{"user": "plain", "command": "leap", "next_run": "~-02-29T02:30", "last_run": null},
			{"command": "forgotten", "problem": "~name has a dot", "next_run": null},
			{"file": "~^/etc/crontab:", "schedule": "17 * * * *", "next_run": "~:17:00"}]}`},

		{Tool: "host_updates", Key: "name", Want: `{"manager": "apt", "security": 2, "lists_age_hours": "<1", "kept_back": ["frozen"], "last_upgrade": null, "items": [
			{"name": "libfix", "installed": "1.0", "available": "1.2", "security": true}, {"name": "vault", "security": true}, {"name": "napper", "security": null}]}`},
		{Tool: "host_upgrade", Name: "for security", Args: `{"only": "security"}`, Plan: `^Install the security updates with apt: upgrade 2 packages, add 1, and keep`,
			Want: `{"changed": true, "packages": 3, "unexpected": null, "kept_configs": ["/etc/vault.conf"], "needs_restart": null}`,
			Drift: func(t *testing.T) func() {
				w.lab.Sh(t, `printf 'Package: libfix\nPin: version 1.1\nPin-Priority: 900\n' >/etc/apt/preferences`)
				return func() { w.lab.Sh(t, "rm /etc/apt/preferences") }
			},
			After: w.sh(`test "$(` + labVersions + `)" = 'frozen=1.0 libfix=1.2 napper=1.0 vault=1.1 vault-data=1.1 '
				test "$(cat /etc/vault.conf)" = edited; test "$(apt-mark showauto libfix vault vault-data | xargs)" = 'libfix vault-data'`)},
		{Tool: "host_updates_refresh", Setup: w.sh("deb libfix 1.3 lab"), Plan: `^Fetch the package lists of apt`, Constant: "it names only the package manager",
			Want:  `{"changed": true, "updates": 2, "security": 0, "next": {"tool": "host_updates"}}`,
			After: w.sh(`apt-cache policy libfix | grep 'Candidate: 1.3'; ` + labVersions + ` | grep libfix=1.2`)},
		{Tool: "host_upgrade", Plan: `^Install all updates with apt: upgrade 2 packages, and keep`, Want: `{"packages": 2, "needs_restart": ["napping.service"]}`,
			After: w.sh(labVersions + ` | grep 'frozen=1.0 libfix=1.3 napper=2.0'`)},
		{Tool: "host_upgrade", Name: "with nothing waiting", Plan: `of which its lists have none`, Want: `{"changed": false}`, After: w.sh(labVersions + ` | grep frozen=1.0`)},
	}
}
