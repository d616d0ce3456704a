package proxmoxsuite

import (
	"slices"
	"strings"
	"testing"
	"time"

	"labhand/backends/proxmox/pvetest"
	"labhand/internal/e2e/contract"
)

type state = pvetest.State

// publicKey is 32 zero bytes, to which nobody has the private key.
const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA test"

func (w *world) has(vmid int, node, status string) func(*testing.T) {
	return w.holds(func(s *state) bool { return s.Guest(vmid).Node == node && s.Guest(vmid).Status == status })
}

func (w *world) setting(vmid int, key, part string) func(*testing.T) {
	return w.holds(func(s *state) bool { return strings.Contains(s.Guest(vmid).Config[key], part) })
}

func (w *world) changeCases() []contract.Case {
	const restore = `{"backup": "%s", "name": "win2", "vmid": 302, "node": "pve3", "storage": "local-zfs"}`
	const restoreLocal = `{"backup": "%s", "name": "wiki2", "vmid": 303, "storage": "nas"}`
	return []contract.Case{
		{Tool: "pve_guest_start", Args: `{"guest": "windows"}`, Plan: `^Start VM windows \(102\) on pve2\.$`,
			Drift: w.alter(102, func(g *pvetest.Guest) { g.Pending["memory"] = "512" }),
			Want:  `{"changed": true, "status": "running", "task": "~qmstart"}`, After: w.has(102, "pve2", "running")},
		{Name: "already running", Tool: "pve_guest_start", Args: `{"guest": "router"}`, Plan: `running already`,
			Drift: w.halt(103),
			Want:  `{"changed": false, "task": null}`,
			After: w.holds(func(s *state) bool { return s.Guest(103).Boots == 0 })},
		{Name: "a template", Tool: "pve_guest_start", Args: `{"guest": "9000"}`, Fails: `conflict: .* is a template`},
		{Tool: "pve_guest_reboot", Args: `{"guest": "truenas"}`, Plan: `^Reboot VM truenas`,
			Drift: w.alter(100, func(g *pvetest.Guest) { g.Pending["cores"] = "16" }),
			Want:  `{"status": "running"}`, After: w.setting(100, "cores", "8")},
		{Name: "stopped", Tool: "pve_guest_reboot", Args: `{"guest": "scratch"}`, Fails: `conflict: .* is not running`},
		{Tool: "pve_guest_shutdown", Args: `{"guest": "jellyfin"}`, Plan: `^Shut down container jellyfin`,
			Drift: w.halt(201),
			Want:  `{"status": "stopped"}`, After: w.has(201, "pve2", "stopped")},
		{Name: "waits for the HA manager", Tool: "pve_guest_shutdown", Args: `{"guest": "homeassistant"}`, Plan: `through the HA manager`, Want: `{"task": "~hastop"}`, After: w.has(101, "pve1", "stopped")},
		{Tool: "pve_guest_update", Args: `{"guest": "router", "cores": 4, "memory": 8192, "onboot": false, "tags": "a, b", "description": "x&y=1"}`,
			Plan: `set cores to 4, memory to 8192 MB, onboot to false, tags to a,b, description to "x&y=1"`, Want: `{"changed": true, "pending": {"cores": "4", "memory": "8192"}}`,
			After: w.holds(func(s *state) bool {
				c := s.Guest(103).Config
				return c["onboot"] == "0" && c["tags"] == "a;b" && c["description"] == "x&y=1"
			})},
		{Name: "no tags", Tool: "pve_guest_update", Args: `{"guest": "pihole", "tags": "-", "memory": 256}`, Plan: `tags to none`,
			Drift: w.set(200, "tags", "dns;keep"),
			Want:  `{"changed": true, "pending": null}`,
			After: w.holds(func(s *state) bool {
				return s.Guest(200).Config["tags"] == "" && s.Guest(200).Config["memory"] == "256"
			})},
		{Name: "nothing", Tool: "pve_guest_update", Args: `{"guest": "pihole"}`, Fails: `invalid: give at least one`},
		{Tool: "pve_snapshot_create", Args: `{"guest": "router", "name": "pre", "description": "why", "include_ram": true}`, Plan: `snapshot pre of VM router .* with its RAM, described as "why"`,
			Want: `{"changed": true}`, After: w.holds(func(s *state) bool {
				return s.Guest(103).Snapshots[0].RAM && s.Guest(103).Snapshots[0].Description == "why"
			})},
		{Name: "a container", Tool: "pve_snapshot_create", Args: `{"guest": "pihole", "name": "pre", "include_ram": false}`, Plan: `snapshot pre of container`,
			Drift: w.set(200, "net0", "name=eth0,bridge=vmbr0,hwaddr=BC:24:11:FF:FF:FF"),

			Want: `{"status": "running"}`, After: w.holds(func(s *state) bool { return s.Guest(200).Parent == "pre" })},
		{Name: "a container's RAM", Tool: "pve_snapshot_create", Args: `{"guest": "pihole", "name": "ram", "include_ram": true}`, Fails: `conflict: only a running VM's RAM`},
		{Name: "a bad name", Tool: "pve_snapshot_create", Args: `{"guest": "pihole", "name": "a/../b"}`, Fails: `invalid: name must`},
		{Tool: "pve_guest_clone", Args: `{"guest": "debian-template", "name": "web", "vmid": 300, "node": "pve2"}`,
			Plan: `to the new VM web \(300\) on pve2`, Want: `{"vmid": 300, "node": "pve2", "status": "stopped"}`, After: w.has(300, "pve2", "stopped")},
		{Name: "to another storage", Tool: "pve_guest_clone", Args: `{"guest": "windows", "name": "win3", "vmid": 304, "storage": "nas"}`,
			Plan:  `with its disks on nas`,
			Drift: w.set(102, "scsi1", "nas:vm-102-disk-1,size=8G"),
			Want:  `{"vmid": 304}`, After: w.setting(304, "scsi0", "nas:vm-304")},
		{Name: "linked", Tool: "pve_guest_clone", Args: `{"guest": "9000", "name": "thin", "linked": true}`, Plan: `next free VMID.*linked`, Want: `{"vmid": 104}`, After: w.setting(104, "scsi0", "base-9000")},
		{Name: "a container", Tool: "pve_guest_clone", Args: `{"guest": "scratch", "name": "copy"}`, Plan: `new container copy`, Want: `{"vmid": 105}`, After: w.setting(105, "hostname", "copy")},
		{Name: "onto a guest", Tool: "pve_guest_clone", Args: `{"guest": "9000", "name": "x", "vmid": 100}`, Fails: `conflict: VM truenas .* exists already`},
		{Tool: "pve_container_create", Args: `{"name": "dns2", "node": "pve2", "template": "debian-13", "vmid": 301, "storage": "local-zfs", "disk_gb": 4, "cores": 2, "memory": 256,
			"bridge": "vmbr1", "ip": "192.0.2.9/24", "gateway": "192.0.2.1", "ssh_key": "` + publicKey + `"}`,
			Plan:  `container dns2 \(301\) on pve2 from local:vztmpl/debian-13.*2 cores, 256 MB of memory, 4 GB on local-zfs, 192.0.2.9/24 on vmbr1 via 192.0.2.1, and root access for SHA256:`,
			Drift: w.alterVolumes(func(v *pvetest.Volume) bool { return v.Content == "vztmpl" }, func(v *pvetest.Volume) { v.ID = strings.Replace(v.ID, "13.1-2", "13.2-1", 1) }),

			Want: `{"vmid": 301, "status": "stopped"}`, After: w.setting(301, "net0", "bridge=vmbr1,ip=192.0.2.9/24,gw=192.0.2.1")},
		{Name: "a setting in the bridge", Tool: "pve_container_create", Args: `{"name": "x", "node": "pve2", "template": "debian", "bridge": "vmbr0,tag=5"}`, Fails: `invalid: bridge`},
		{Name: "which storage", Tool: "pve_container_create", Args: `{"name": "x", "node": "pve2", "template": "debian"}`, Fails: `invalid: storage must be one of local-zfs, nas`},
		{Tool: "pve_guest_migrate", Args: `{"guest": "windows", "node": "pve1"}`, Plan: `to pve1, live, copying scsi0`,
			Drift: w.set(102, "scsi0", "local-zfs:vm-102-disk-7,size=32G"),
			Want:  `{"node": "pve1", "status": "running"}`, After: w.has(102, "pve1", "running")},
		{Name: "a container", Tool: "pve_guest_migrate", Args: `{"guest": "pihole", "node": "pve2"}`, Plan: `with a restart`, Want: `{"node": "pve2"}`, After: w.has(200, "pve2", "running")},
		{Name: "waits for the HA manager", Tool: "pve_guest_migrate", Args: `{"guest": "101", "node": "pve2"}`, Plan: `to pve2, stopped`, Want: `{"status": "stopped"}`, After: w.has(101, "pve2", "stopped")},
		{Name: "passthrough", Tool: "pve_guest_migrate", Args: `{"guest": "truenas", "node": "pve2"}`, Fails: `conflict: .*local device hostpci0`},
		{Tool: "pve_backup_create", Args: `{"guest": "truenas", "storage": "nas", "mode": "suspend"}`, Plan: `to nas in suspend mode, pruning nothing`,
			Drift: w.halt(100),

			Want: `{"backup": "~^nas:backup/vzdump-qemu-100-", "size_gb": 3}`, After: w.holds(func(s *state) bool { return len(s.Backups(100)) == 3 })},
		{Tool: "pve_backup_restore", Args: restore, Late: w.ofBackup(restore, 102, 0), Plan: `as the new VM win2 \(302\) on pve3, with its disks on local-zfs`,
			Drift: w.alterVolumes(func(v *pvetest.Volume) bool { return v.VMID == 102 }, func(v *pvetest.Volume) { v.Size++ }),

			Want: `{"vmid": 302, "status": "stopped"}`, After: w.setting(302, "onboot", "0")},
		{Name: "a container from local storage", Tool: "pve_backup_restore", Args: restoreLocal, Late: w.ofBackup(restoreLocal, 203, 0), Plan: `container wiki2 \(303\) on pve3`,
			Want: `{"task": "~vzrestore"}`, After: w.setting(303, "rootfs", "nas:")},
		{Name: "over a guest", Tool: "pve_backup_restore", Late: w.ofBackup(`{"backup": "%s", "name": "x", "vmid": 102}`, 102, 0), Fails: `conflict: .* exists already`},
		{Tool: "pve_node_drain", Args: `{"node": "pve1", "to": "pve2"}`, Plan: `^Migrate 3 guests from pve1 to pve2: windows \(102, live\), thin .*Left behind: truenas, as it uses the local device`,
			Drift: w.set(102, "scsi0", "local-zfs:vm-102-disk-7,size=32G"),

			Want: `{"empty": false, "left": [{"vmid": 100}], "moved": [{"vmid": 102, "node": "pve2", "status": "running"}, {}, {"vmid": 9000}]}`, After: w.has(9000, "pve2", "stopped")},
	}
}

// undoCases leave the world as they found it.
func (w *world) undoCases() []contract.Case {
	const changed, restore = `{"changed": true}`, `{"backup": "%s", "name": "back", "vmid": 312, "storage": "nas"}`
	const undone = "and its undo"
	return []contract.Case{
		{Name: undone, Tool: "pve_guest_start", Args: `{"guest": "copy"}`, Plan: `^Start`, Want: changed, After: w.has(105, "pve3", "running"), Undone: w.has(105, "pve3", "stopped")},
		{Name: undone, Tool: "pve_guest_shutdown", Args: `{"guest": "router"}`, Plan: `^Shut`, Want: changed, After: w.has(103, "pve2", "stopped"), Undone: w.has(103, "pve2", "running")},
		{Name: undone, Tool: "pve_guest_stop", Args: `{"guest": "router"}`, Plan: `^Pull`, Want: changed, After: w.has(103, "pve2", "stopped"), Undone: w.has(103, "pve2", "running")},
		{Name: undone, Tool: "pve_guest_update", Args: `{"guest": "scratch", "cores": 3, "memory": 64, "onboot": true, "tags": "x", "description": "y"}`, Plan: `^For`, Want: changed,
			After: w.setting(202, "cores", "3"), Undone: w.holds(func(s *state) bool {
				c := s.Guest(202).Config
				return c["cores"] == "1" && c["memory"] == "1024" && c["onboot"] == "0" && c["tags"]+c["description"] == ""
			})},
		{Name: undone, Tool: "pve_snapshot_create", Args: `{"guest": "scratch", "name": "brief"}`, Plan: `^Take`, Want: changed,
			After:  w.holds(func(s *state) bool { return len(s.Guest(202).Snapshots) == 1 }),
			Undone: w.holds(func(s *state) bool { return len(s.Guest(202).Snapshots) == 0 })},
		{Name: undone, Tool: "pve_guest_migrate", Args: `{"guest": "router", "node": "pve3"}`, Plan: `^Migrate`, Want: changed, After: w.has(103, "pve3", "running"), Undone: w.has(103, "pve2", "running")},
		{Name: undone, Tool: "pve_guest_clone", Args: `{"guest": "scratch", "name": "twin", "vmid": 310}`, Plan: `^Clone`, Want: changed, After: w.has(310, "pve3", "stopped"), Undone: w.gone(310)},
		{Name: undone, Tool: "pve_container_create", Args: `{"name": "brief", "node": "pve3", "template": "alpine", "storage": "nas", "vmid": 311}`, Plan: `^Create`, Want: changed,
			After: w.has(311, "pve3", "stopped"), Undone: w.gone(311)},
		{Name: undone, Tool: "pve_backup_restore", Args: restore, Late: w.ofBackup(restore, 203, 0), Plan: `^Restore`, Want: changed, After: w.has(312, "pve3", "stopped"), Undone: w.gone(312)},
		{Name: undone, Tool: "pve_backup_create", Args: `{"guest": "scratch", "storage": "local"}`, Plan: `^Back up`, Want: changed,
			After:  w.holds(func(s *state) bool { return len(s.Backups(202)) == 1 }),
			Undone: w.holds(func(s *state) bool { return len(s.Backups(202)) == 0 })},
	}
}

func (w *world) criticalCases() []contract.Case {
	const task, backup = `{"task": "%s"}`, `{"backup": "%s", "node": "pve3"}`
	return []contract.Case{
		{Tool: "pve_guest_stop", Args: `{"guest": "windows"}`, Plan: `^Pull the plug on VM windows`,
			Drift: w.halt(102),
			Want:  `{"status": "stopped", "task": "~qmstop"}`, After: w.has(102, "pve2", "stopped")},
		{Tool: "pve_snapshot_rollback", Args: `{"guest": "pihole", "name": "pre"}`, Plan: `losing all that changed since, and start it again`,
			Drift: w.set(200, "mp0", "nas:subvol-200-disk-1,mp=/data,size=8G"),
			Want:  `{"status": "running"}`,
			After: w.holds(func(s *state) bool { return s.Guest(200).Boots == 2 })},
		{Name: "past a newer one on ZFS", Tool: "pve_snapshot_rollback", Args: `{"guest": "truenas", "name": "installed"}`, Fails: `conflict: .*these are newer: before-upgrade`},
		{Tool: "pve_snapshot_delete", Args: `{"guest": "truenas", "name": "installed"}`, Plan: `^Delete the snapshot installed of VM truenas`,
			Drift: w.alter(100, func(g *pvetest.Guest) {
				g.Snapshots = slices.Clone(g.Snapshots)
				g.Snapshots[1].Time = g.Snapshots[1].Time.Add(time.Second)
			}),
			Want:  `{"changed": true}`,
			After: w.holds(func(s *state) bool { return len(s.Guest(100).Snapshots) == 1 })},
		{Name: "the fake one", Tool: "pve_snapshot_delete", Args: `{"guest": "truenas", "name": "current"}`, Fails: `not_found`},
		{Tool: "pve_disk_grow", Args: `{"guest": "router", "disk": "scsi0", "size_gb": 40}`, Plan: `from 32 GB to 40 GB`,
			Drift: w.set(103, "scsi0", "nas:vm-103-disk-7,size=32G"),
			Want:  `{"size_gb": 40, "note": "~inside the VM"}`, After: w.setting(103, "scsi0", "size=40G")},
		{Name: "a container", Tool: "pve_disk_grow", Args: `{"guest": "wiki", "disk": "rootfs", "size_gb": 33}`, Plan: `to 33 GB`, Want: `{"size_gb": 33, "note": null}`, After: w.setting(203, "rootfs", "size=33G")},
		{Name: "not twice", Tool: "pve_disk_grow", Args: `{"guest": "103", "disk": "scsi0", "size_gb": 40}`, Fails: `conflict: .*has 40 GB already`},
		{Tool: "pve_backup_delete", Args: backup, Late: w.ofBackup(backup, 203, 0), Plan: `from local on pve3, made of wiki .*leaving 0 other backups`,
			Drift: w.alterVolumes(func(v *pvetest.Volume) bool { return v.VMID == 203 }, func(v *pvetest.Volume) { v.Size++ }),
			Want:  `{"deleted": "~vzdump-lxc-203"}`,
			Setup: func(*testing.T) {
				w.Edit(func(s *state) {
					twin := *s.Backups(203)[0]
					twin.Node = "pve1"
					s.Volumes = append(s.Volumes, &twin)
				})
			},
			After: w.holds(func(s *state) bool { return len(s.Backups(203)) == 1 && s.Backups(203)[0].Node == "pve1" })},
		{Name: "protected", Tool: "pve_backup_delete", Late: w.ofBackup(`{"backup": "%s"}`, 100, 1), Fails: `conflict: .* is protected`},
		{Tool: "pve_guest_delete", Args: `{"guest": "jellyfin"}`, Plan: `^Delete container jellyfin \(201\) on pve2 with its 2 disks \(1056 GB\)`,
			Drift: w.set(201, "mp0", "nas:subvol-201-disk-2,mp=/media,size=1T"),
			Want:  `{"status": "deleted"}`,
			After: w.holds(func(s *state) bool { return s.Guest(201) == nil && len(s.Backups(201)) == 1 })},
		{Name: "an HA guest", Tool: "pve_guest_delete", Args: `{"guest": "101"}`, Plan: `^Delete VM homeassistant`,
			Drift: w.alter(101, func(g *pvetest.Guest) { g.Snapshots = []pvetest.Snapshot{{Name: "keep", Time: time.Now()}} }),
			Want:  `{"changed": true}`, After: w.holds(func(s *state) bool { return s.Guest(101) == nil })},
		{Name: "protected", Tool: "pve_guest_delete", Args: `{"guest": "truenas"}`, Fails: `conflict: .* is protected`},
		{Name: "running", Tool: "pve_guest_delete", Args: `{"guest": "wiki"}`, Fails: `conflict: .* is running`},
		{Tool: "pve_task_stop", Args: task, Late: late(task, &w.running), Plan: `^Abort the vzdump task for wiki, which root@pam began`,
			Drift: w.alter(203, func(g *pvetest.Guest) { g.Config["hostname"] = "docs" }),
			Want:  `{"changed": true, "ended_with": "interrupted by signal"}`,
			After: w.holds(func(s *state) bool { return strings.Contains(s.Describe(), w.running+" interrupted") })},
		{Name: "ended", Tool: "pve_task_stop", Late: late(task, &w.failed), Fails: `conflict: the task has ended`},
		{Tool: "pve_node_reboot", Args: `{"node": "pve3"}`, Plan: `^Reboot node pve3, taking down wiki. Not set to start again: wiki\.$`,
			Drift: w.set(202, "onboot", "1"),
			Want:  `{"changed": true, "status": "online", "guests_down": ["wiki"]}`,
			After: w.holds(func(s *state) bool { return s.Node("pve3").Reboots == 1 })},
	}
}
