package recorded

import "labhand/backends/machine"

// call is one step of a story. plan is a regular expression for a change's sentence, and want a pattern for rig.Match.
type call struct{ tool, arguments, plan, want string }

// hostConfig names SSH, so that no tool looks at the machine that runs the test.
func hostConfig() machine.Config {
	return machine.Config{
		SSH: "lab", Stacks: []string{"/opt/stacks"}, Files: &machine.FilesConfig{Write: []string{"/srv/site", "/opt/stacks"}},
		Backups: map[string]machine.BackupConfig{"old": {Restic: "/srv/backup/old"}, "mail": {Borg: "/srv/backup/mail"}},
	}
}

func unrecorded() map[string]string {
	return map[string]string{"docker_exec": "it takes over its connection", "host_reboot": "it would end the recording"}
}

func calls() []call {
	const web, shop, idle, conf = `{"container": "web"}`, `{"stack": "shop"}`, `{"unit": "idle"}`, `{"path": "/srv/site/site.conf"`
	const changed = `{"changed": true}`
	return []call{
		{"lab_overview", `{}`, "", `{"items": ["...", {"name": "jellyfin", "facts": "~OOM"}, {"name": "grafana"}, {"name": "backup.service"}, {"name": "/mnt/media"}, {"name": "rack"}]}`},
		{"lab_find", `{"query": "8080"}`, "", `{"items": ["...", {"name": "web"}]}`},
		{"lab_timeline", `{}`, "", `{"items": ["...", {"name": "backup.service"}]}`},
		{"lab_logs", `{"contains": "repository is locked"}`, "", `{"items": ["...", {"text": "the repository is locked"}]}`},

		{"docker_containers", `{}`, "", `{"total": 6, "items": ["...", {"name": "web", "state": "running"}, {"name": "grafana", "health": "unhealthy"}]}`},
		{"docker_inspect", `{"container": "jellyfin"}`, "", `{"oom_killed": true, "state": "exited"}`},
		{"docker_logs", web, "", `{"items": [{"text": "listening, with [redacted]"}]}`},
		{"docker_stats", web, "", `{"items": [{"name": "web", "pids": 3}]}`},
		{"docker_top", web, "", `{"items": ["...", {"command": "httpd -p 80"}]}`},
		{"docker_events", `{"container": "jellyfin"}`, "", `{"items": ["...", {"action": "oom"}]}`},
		{"docker_stacks", `{}`, "", `{"items": [{"name": "shop"}]}`},
		{"docker_stack_config", shop, "", `{"files": [{"path": "/opt/stacks/shop/compose.yaml"}], "loads": true}`},
		{"docker_images", `{}`, "", `{"items": ["...", {"used_by": ["shop-api-1"]}]}`},
		{"docker_volumes", `{}`, "", `{"items": ["...", {"name": "shop_orders", "used_by": ["shop-api-1"]}]}`},
		{"docker_networks", `{}`, "", `{"items": ["...", {"name": "shop_default", "used_by": ["shop-api-1"]}]}`},
		{"docker_disk_usage", `{}`, "", `{"items": ["...", {"kind": "containers", "count": 6}]}`},
		{"docker_info", `{}`, "", `{"running": 3, "compose": "~^v?2"}`},
		{"docker_image_updates", `{"container": "shop-api-1"}`, "", `{"items": [{"status": "outdated"}]}`},
		{"docker_start", `{"container": "jellyfin"}`, "^Start the container jellyfin", `{"changed": true, "state": "running"}`},
		{"docker_stop", `{"container": "grafana"}`, "^Stop the container grafana", `{"state": "exited", "undo": {"tool": "docker_start"}}`},
		{"docker_restart", web, "^Restart the container web", `{"changed": true, "state": "running"}`},
		{"docker_log_truncate", web, "^Empty the log of the container web", changed},
		{"docker_stack_stop", shop, "^Stop the stack shop: shop-api-1", changed},
		{"docker_stack_start", shop, "^Start the stack shop: shop-api-1", changed},
		{"docker_stack_restart", shop, "^Restart the stack shop: shop-api-1", changed},
		{"docker_stack_update", shop, "^Update the stack shop", `{"changed": true, "undo": {"tool": "docker_stack_rollback"}}`},
		{"docker_stack_rollback", shop, "stack shop", changed},
		{"docker_stack_down", shop, "^Take down the stack shop", changed},
		{"docker_stack_up", shop, "stack shop", changed},
		{"docker_pull", `{"image": "localhost:5000/spare:1"}`, "^Pull the image localhost:5000/spare:1", changed},
		{"docker_remove", `{"container": "old-wiki"}`, "old-wiki", changed},
		{"docker_volume_remove", `{"volume": "unused"}`, "volume unused", changed},
		{"docker_prune", `{"kind": "containers"}`, "grafana.*migration|migration.*grafana", changed},

		{"systemd_units", `{"name": "backup"}`, "", `{"items": ["...", {"name": "backup.service", "state": "failed"}]}`},
		{"systemd_unit", `{"unit": "backup"}`, "", `{"state": "failed", "exit_status": 11}`},
		{"systemd_unit_file", idle, "", `{"files": [{"path": "/etc/systemd/system/idle.service"}]}`},
		{"systemd_timers", `{}`, "", `{"items": ["...", {"name": "systemd-tmpfiles-clean.timer"}]}`},
		{"systemd_logs", `{"unit": "backup"}`, "", `{"items": ["...", {"text": "the repository is locked"}]}`},
		{"systemd_boots", `{}`, "", `{"items": [{"boot": 0, "ended": "running"}]}`},
		{"systemd_start", idle, "^Start idle.service", `{"changed": true, "state": "active"}`},
		{"systemd_reload", idle, "^Reload idle.service", `{"changed": true, "state": "active"}`},
		{"systemd_restart", idle, "^Restart idle.service", `{"changed": true, "state": "active"}`},
		{"systemd_stop", idle, "^Stop idle.service", `{"state": "inactive", "undo": {"tool": "systemd_start"}}`},
		{"systemd_enable", idle, "^Enable idle.service", changed},
		{"systemd_disable", idle, "^Disable idle.service", changed},
		{"systemd_reset_failed", `{"unit": "backup"}`, "backup.service", changed},
		{"systemd_daemon_reload", `{}`, "reread all unit files", changed},
		{"systemd_journal_vacuum", `{"keep_mb": 5000}`, "journal", `{"changed": false}`},

		{"host_status", `{}`, "", `{"hostname": "labhost", "os": "~Debian"}`},
		{"host_disks", `{}`, "", `{"items": ["...", {"mount": "/mnt/media", "used_percent": 100}]}`},
		{"host_dir_sizes", `{"path": "/srv"}`, "", `{"items": ["...", {"name": "site", "size_mb": "1.8..2"}]}`},
		{"host_processes", `{"name": "napper"}`, "", `{"items": [{"unit": "napping.service"}]}`},
		{"host_ports", `{"port": 22}`, "", `{"items": [{"process": "sshd", "unit": "ssh.service"}]}`},
		{"host_cron", `{}`, "", `{"items": ["...", {"file": "/etc/cron.d/sync:2", "last_result": "failed: exit status 3"}]}`},
		{"host_drives", `{}`, "", `{"items": [{"device": "/dev/sda", "problem": "~8"}, "*", "*"]}`},
		{"host_backups", `{}`, "", `{"items": [{"name": "old", "problem": "~12"}, {"name": "mail", "problem": null}]}`},
		{"host_ups", `{}`, "", `{"items": ["...", {"name": "rack", "problem": "~battery"}]}`},
		{"host_updates", `{}`, "", `{"manager": "apt", "security": 2, "kept_back": ["frozen"]}`},
		{"host_updates_refresh", `{}`, "^Fetch the package lists of apt", `{"changed": "*"}`},
		{"host_upgrade", `{"only": "security"}`, "upgrade 2 packages, add 1", changed},

		{"host_file_list", `{"path": "/srv/site"}`, "", `{"items": [{"name": "access.log"}, {"name": "site.conf"}]}`},
		{"host_file_read", conf + `}`, "", `{"items": [{"text": "port = 80"}, {"text": "password = [redacted]"}]}`},
		{"host_file_search", `{"path": "/srv/site", "contains": "port ="}`, "", `{"items": [{"line": 1}]}`},
		{"host_file_edit", conf + `, "old": "port = 80", "new": "port = 81"}`, "^Edit /srv/site/site.conf: 1 line added and 1 removed", `{"undo": {"tool": "host_file_restore"}}`},
		{"host_file_restore", conf + `}`, "site.conf", changed},
		{"host_file_create", `{"path": "/srv/site/new/a.conf", "content": "a\n"}`, "^Create /srv/site/new/a.conf", changed},
		{"host_file_permissions", conf + `, "mode": "600"}`, "600", changed},
		{"host_file_truncate", `{"path": "/srv/site/access.log"}`, "^Empty the log", `{"freed_mb": 1.9}`},
	}
}
