package proxmoxsuite

import (
	"testing"

	"labhand/backends/proxmox/pvetest"
)

func TestLocalDisksThatCannotMoveAreLeftBehind(t *testing.T) {
	bothVersions(t, func(t *testing.T, options pvetest.Options) {
		s := begin(t, options, func(s *state) {
			s.Guest(102).Status, s.Guest(102).Snapshots = "running", []pvetest.Snapshot{{Name: "old"}}
			s.AddGuest(500, "qemu", "base", "pve2", "stopped", "local", "template", "1", "scsi0", "local:500/base-500-disk-0.qcow2,size=8G")
			s.AddGuest(501, "qemu", "thin", "pve2", "stopped", "local", "scsi0", "local:500/base-500-disk-0.qcow2/501/vm-501-disk-0.qcow2,size=8G")
		})
		s.Call(t, "pve_guest_delete", `{"guest": "base"}`).Fails(t, "conflict: .*linked clones: thin")
		s.Finish(t, "pve_node_drain", `{"node": "pve2", "to": "pve1"}`).Want(t, `{"moved": [{"name": "router"}, {"name": "jellyfin"}], "left": [
			{"name": "windows", "reason": "~snapshot"}, {"name": "base", "reason": "~linked clones: thin"}, {"name": "thin", "reason": "~is a linked clone"}]}`)
		s.Edit(func(s *state) { s.Replicas = append(s.Replicas, &pvetest.Replica{VMID: 102, Target: "pve1"}) })
		s.Finish(t, "pve_guest_migrate", `{"guest": "windows", "node": "pve1"}`).Want(t, `{"node": "pve1"}`)
	})
}

func TestAStrictHARuleKeepsAGuestOnItsNodes(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Guest(101).Pinned = "pve1:2,pve3" })
	s.Call(t, "pve_guest_migrate", `{"guest": "101", "node": "pve2"}`).Fails(t, "conflict: .*strict HA rule pin-101 keeps it on pve1, pve3")
	s.Finish(t, "pve_guest_migrate", `{"guest": "101", "node": "pve3"}`).Want(t, `{"node": "pve3"}`)
}

func TestAnUnfinishedSnapshotIsNotRolledBackTo(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Guest(103).Snapshots = []pvetest.Snapshot{{Name: "half", State: "prepare"}} })
	s.Call(t, "pve_snapshot_rollback", `{"guest": "router", "name": "half"}`).Fails(t, "conflict: .*unfinished")
}

func TestAHeldLockAndLostQuorumAreConflicts(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.NextExit = "can't lock file '/var/lock/qemu-server/lock-102.conf' - got timeout" })
	s.Finish(t, "pve_guest_start", `{"guest": "windows"}`).Fails(t, "conflict: .*can't lock file.*Another task")
	s.Edit(func(s *state) { s.NodeDown("pve2"); s.NodeDown("pve3") })
	s.Finish(t, "pve_guest_update", `{"guest": "pihole", "cores": 2}`).Fails(t, "conflict: .*Permission denied.*quorum")
}

func TestFreeSpaceLeavesOutWhatIsReserved(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Store("local").Reserved = 9 << 30 })
	s.Call(t, "pve_storage", `{"node": "pve1"}`).Want(t, `{"items": ["...", {"storage": "local", "size_gb": 100, "free_gb": 71}]}`)
	s.Inject(pvetest.Mishap{Match: "/nodes/pve1/storage", Status: 595})
	s.Call(t, "pve_storage", `{"node": "pve1"}`).Want(t, `{"items": ["...", {"storage": "local", "size_gb": 100, "free_gb": null}], "skipped": [{"source": "free space on pve1"}]}`)
}
