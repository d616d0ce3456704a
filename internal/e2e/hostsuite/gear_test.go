package hostsuite

import (
	"testing"

	"labhand/internal/e2e/rig"
)

func gearProblems(t *testing.T, lab *rig.Lab) {
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "backups: {old: {restic: /srv/backup/old}, photos: {restic: /srv/backup/photos}}"}))
	agent.Call(t, "lab_overview", "").Want(t, `{"healthy": {"backups": 1, "drives": 1, "ups": 2}, "items": ["...",
		{"kind": "ups", "name": "rack", "severity": "critical", "facts": "~^on battery"}, {"kind": "ups", "name": "rack", "facts": "~needs replacing"},
		{"kind": "ups", "name": "unplugged"}, {"kind": "backup", "name": "old", "next": {"tool": "host_backups"}},
		{"kind": "drive", "name": "/dev/sda", "facts": "~^8 pending sectors .checked .* ago", "next": {"tool": "host_drives"}}]}`)
	agent.Call(t, "host_backups", "").Want(t, `{"next": {"tool": "systemd_logs", "args": {"unit": "offsite.service"}}}`)

	lab.Sh(t, "cp /etc/drives/sdb /etc/drives/sda")
	agent.Launch(t).Call(t, "host_drives", "").Want(t, `{"items": ["...", {"device": "/dev/sda", "problem": "8 pending sectors", "as_of": "*", "celsius": null}]}`)

	plain := rig.Launch(t, lab.Setup(rig.Host{User: "plain", Keys: "backups: {photos: {restic: /srv/backup/photos}}"}))
	plain.Call(t, "host_backups", "").Want(t, `{"items": [{"status": "unknown", "problem": null}], "skipped": [{"reason": "~Permission denied"}]}`)

	lab.Sh(t, "rm /usr/local/bin/smartctl; systemctl stop ups-server")
	agent.Call(t, "host_ups", "").Fails(t, "unavailable: .*no upsd")
	agent.Call(t, "host_drives", "").Want(t, `{"items": []}`)
	agent.Call(t, "lab_overview", "").Want(t, `{"items": ["!", {"kind": "ups"}, {"kind": "drive"}]}`)
}
