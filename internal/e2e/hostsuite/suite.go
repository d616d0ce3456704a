// Package hostsuite is the host module's part of the contract test.
package hostsuite

import (
	_ "embed"
	"slices"
	"testing"

	"labhand/internal/e2e/contract"
	"labhand/internal/e2e/rig"
)

//go:embed world.sh
var plantScript string

type world struct{ lab *rig.Lab }

// Suite returns the module's world and cases.
func Suite(boot rig.Booter) contract.Suite {
	w := &world{}
	return contract.Suite{Module: "host", Cases: w.allCases(), Start: func(t *testing.T) contract.World {
		w.lab = boot(t)
		plant(t, w.lab)
		return contract.World{
			Setup: w.lab.Setup(rig.Host{Keys: backupKeys}), Break: w.breakHost, DeadTarget: `hosts: {dead: {ssh: "127.0.0.1:1"}}`,
			Snapshot: func(t *testing.T) string {
				return w.lab.Sh(t, "systemctl show -P ActiveState multi-user.target shop; ls -R /mnt/fine; cat /var/lib/apt/lists/*Packages* | cksum; "+labVersions)
			},
			// A host that is going down has nothing up.
			Up: func(*testing.T) map[string]string {
				up, err := w.lab.Try(`! systemctl list-jobs | grep -q reboot.target && printf '%s\n' $(docker ps --format '{{.Names}}') {shop,names,fat,busy,ssh,docker}.service &&
					echo vault.service $(systemctl show -P InvocationID vault)`)
				if err != nil {
					return nil
				}
				return rig.Pairs(up)
			},
			Secrets: []string{"env-s3cret-3d90b7", "arg-s3cret-6c15e2", "cron-s3cret-81f4aa"},
		}
	}}
}

func plant(t *testing.T, lab *rig.Lab) {
	lab.Sh(t, plantScript)
	lab.Sh(t, upkeepScript)
	lab.Sh(t, gearScript)
	lab.Await(t, upkeepReady)
	lab.Await(t, gearReady)
	lab.Await(t, `test -e /run/fat && for port in 8080 8081 5353; do ss -Hltn sport = $port | grep . || exit 1; done`)
}

func (w *world) breakHost(_ *testing.T, fault contract.Fault) rig.Setup {
	switch fault {
	case contract.Down:
		return w.lab.Setup(rig.Host{}).With(`hosts: {lab: {ssh: "127.0.0.1:1", ` + backupKeys + `}}`)
	case contract.Hung:
		silent := "127.0.0.1:2222"
		if w.lab.Remote() {
			silent = "10.99.0.2:2222"
		}
		return w.lab.Setup(rig.Host{Keys: "timeout: 1s"}).With(`hosts: {lab: {ssh: "` + silent + `", ` + backupKeys + `}}`)
	default:
		return w.lab.Setup(rig.Host{User: "plain", Keys: backupKeys})
	}
}

// allCases keeps the reboot last.
func (w *world) allCases() []contract.Case {
	cases := w.cases()
	return slices.Insert(cases, len(cases)-1, slices.Concat(gearCases(), w.upkeepCases())...)
}

func (w *world) cases() []contract.Case {
	return []contract.Case{
		{Tool: "host_status", Want: `{"hostname": "labhost", "os": "~Debian", "uptime_hours": ">0", "cpus": ">0", "load_1m": ">=0", "memory_mb": ">0",
			"memory_available_mb": ">0", "reboot_required": true, "reboot_for": ["linux-image"],
			"interfaces": ["...", {"name": "test0", "mac": "02:00:5e:10:00:01", "addresses": ["10.77.0.5/24"]}]}`},

		{Tool: "host_disks", Key: "mount", Want: `{"skipped": [{"source": "the size of /mnt/sizeless"}], "items": ["...",
			{"mount": "/mnt/full", "used_percent": 100, "problem": "100% full, 0 MB free"},
			{"mount": "/mnt/inodes", "inodes_used_percent": 100, "problem": "~out of inodes"},
			{"mount": "/mnt/flipped", "read_only": true, "problem": "has become read-only"},
			{"mount": "/mnt/fine", "used_percent": 21.9, "read_only": null, "problem": null},
			{"mount": "/mnt/sizeless", "size_gb": null, "problem": null}, {"mount": "/mnt/with space", "used_percent": 0}]}`},
		{Tool: "host_disks", Name: "has each file system once", Key: "mount", Want: `{"items": ["!", {"mount": "/mnt/fine-view"}, {"type": "proc"}, {"mount": "~overlay2"}]}`},

		{Tool: "host_dir_sizes", Args: `{"path": "/srv/data/"}`, Want: `{"path": "/mnt/fine", "size_mb": 14, "items": [
			{"name": "big", "size_mb": 8}, {"name": "private", "size_mb": 4}, {"name": "two\n99\tlines", "size_mb": 2}]}`},
		{Tool: "host_dir_sizes", Name: "a path stays a path", Args: `{"path": "/mnt/*; true"}`, Fails: `not_found: no directory`},
		{Tool: "host_dir_sizes", Name: "an option is no path", Args: `{"path": "--help"}`, Fails: `invalid: path must begin with /`},
		{Tool: "host_dir_sizes", Name: "a file", Args: `{"path": "/etc/passwd"}`, Fails: `invalid: /etc/passwd is not a directory`},

		{Tool: "host_processes", Name: "by memory", Args: `{"name": "/run/probe-", "sort": "memory"}`, Key: "pid", Want: `{"items": [
			{"name": "bash", "unit": "fat.service", "user": "root", "memory_mb": ">15", "command": "~probe-fat --password \\[redacted\\]$"}, {"unit": "busy.service"}]}`},
		{Tool: "host_processes", Name: "by cpu", Args: `{"name": "/run/probe-"}`, Want: `{"items": [{"unit": "busy.service", "cpu_percent": ">0"}, {"cpu_percent": 0}]}`},
		{Tool: "host_processes", Name: "without its environment's secrets", Args: `{"name": "shop.service"}`, Want: `{"items": [{"command": "~-r \\[redacted\\]$"}]}`},
		{Tool: "host_processes", Name: "in a container", Args: `{"name": "-p 8081"}`, Want: `{"items": [{"container": "boxed", "unit": null}]}`},

		{Tool: "host_ports", Key: "port,protocol", Want: `{"items": ["...", {"port": 22, "addresses": ["0.0.0.0", "::"], "process": "sshd", "unit": "ssh.service"},
			{"port": 5353, "protocol": "udp", "addresses": ["127.0.0.1"], "unit": "names.service"}, {"port": 8080, "protocol": "tcp", "unit": "shop.service"}]}`},
		{Tool: "host_ports", Name: "in a container", Args: `{"port": 8081}`, Want: `{"items": [{"container": "boxed", "unit": null}]}`},

		// This ends the lab host, so it is last. A unit holds the shutdown up until it has been seen to be a reboot.
		{Tool: "host_reboot", Plan: `^Reboot the host labhost`, Want: `{"changed": true, "state": "rebooting"}`,
			Setup: func(t *testing.T) {
				w.lab.Sh(t, `systemd-run -q -u brake -r -p After='ssh.service dbus.service systemd-user-sessions.service user.slice' \
					-p ExecStop='/bin/sh -c "until test -e /run/release; do sleep 0.1; done"' true`)
			},
			Drift: func(t *testing.T) func() {
				w.lab.Sh(t, "systemd-run -q -u newcomer sleep infinity")
				return func() { w.lab.Sh(t, "systemctl stop newcomer") }
			},
			After: func(t *testing.T) {
				w.lab.Await(t, "systemctl list-jobs | grep reboot.target")
				w.lab.EndWith(t, "touch /run/release")
			}},
	}
}
