package proxmoxsuite

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"labhand/backends/proxmox/pvetest"
	"labhand/internal/e2e/rig"
)

func TestAHealthyClusterHasNoProblems(t *testing.T) {
	s := begin(t, pvetest.Options{}, nil)
	s.Call(t, "lab_overview", "").Want(t, `{"items": [], "skipped": null, "healthy": {"nodes": 3, "guests": 6, "stores": 9}}`)
}

func TestARunningGuestWithNeitherABackupNorAJobIsAProblem(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Jobs = nil })
	s.Call(t, "lab_overview", "").Want(t, `{"items": []}`)
	s.Edit(func(s *state) {
		s.Volumes = slices.DeleteFunc(s.Volumes, func(v *pvetest.Volume) bool { return v.Content == "backup" && (v.VMID == 102 || v.VMID == 103) }) // 102 is stopped
	})
	s.Call(t, "lab_overview", "").Want(t, `{"items": [{"kind": "backup", "name": "router", "facts": "it runs with no backup, and no job covers it", "next": {"tool": "pve_backup_coverage"}}]}`)
}

func TestAStandaloneNodeHasNoQuorumToLose(t *testing.T) {
	s := begin(t, pvetest.Options{Nodes: 1}, nil)
	s.Call(t, "pve_overview", "").Want(t, `{"items": [], "standalone": true, "quorate": null, "skipped": null}`)
	s.Call(t, "pve_node_drain", `{"node": "pve1"}`).Fails(t, "conflict: there is no other node")
	s.Call(t, "pve_node_reboot", `{"node": "pve1"}`).Fails(t, `approval_required: Reboot node pve1, [^.]*\. Not set to start again: [^.]*\. Effect`)
}

func TestEachProblemComesWithACallThatWorks(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) {
		s.NodeDown("pve3")
		s.FillStorage("nas", 97)
		s.DegradePool("pve1")
		s.FailBackup(102)
		s.Store("pbs").InactiveOn = "pve1"
		s.Guest(103).Status = "io-error"
		s.Guest(101).HA = "error"
		s.Guest(200).DiskUsed = 29 << 30
		s.Guest(201).Config["lock"] = "backup"
		s.Replicas[0].Error = "broken pipe"
	})
	reply := s.Call(t, "lab_overview", "").Want(t, `{"items": [{"name": "pve3", "facts": "offline, with 2 guests"}, {"name": "rpool"}, {"name": "nas"},
		{"facts": "not active on pve1"}, {"facts": "HA state is error"}, {"facts": "frozen with io-error", "severity": "critical"},
		{"facts": "~root disk 91% full", "severity": "warning"}, {"facts": "~locked .backup. with no task"}, {"kind": "backup"}, {"kind": "replication"}]}`)
	for _, problem := range reply.JSON.Get("items").Items {
		s.Call(t, problem.Get("next").Get("tool").Text, string(problem.Get("next").Get("args").JSON())).Want(t, `{}`)
	}
}

func TestAFailureThatWasMadeGoodIsNoProblem(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) {
		s.FailBackup(102)
		s.AddTask("pve2", "vzdump", "102", time.Minute, "WARNINGS: 2")
		s.AddTask("pve2", "qmstart", "103", time.Minute, "VM 103 already running")
		s.AddTask("pve2", "qmigrate", "103", time.Minute, "interrupted by signal")
		s.AddTask("pve2", "qmclone", "103", 30*time.Hour, "clone failed")
		s.AddTask("pve2", "vzdump", "201", time.Minute, "")
		s.Guest(201).Config["lock"] = "backup"
	})
	s.Call(t, "pve_overview", "").Want(t, `{"items": []}`)
}

func TestADeadNodeIsSkippedAndTheRestIsAnswered(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.NodeDown("pve3") })
	s.Call(t, "pve_guests", "").Want(t, `{"total": 9, "skipped": [{"source": "pve3"}], "items": ["...", {"vmid": 203, "name": null, "status": "unknown", "memory_mb": null}]}`)
	for _, tool := range []string{"pve_tasks", "pve_disks", "pve_zfs_pools", "pve_node_updates", "pve_replication", "pve_storage", "pve_backups"} {
		s.Call(t, tool, "").Want(t, `{"total": ">1", "skipped": ["...", {"source": "~pve3", "reason": "~offline"}]}`)
	}
	s.Call(t, "pve_backup_coverage", "").Want(t, `{"counts": {"fresh": 5, "never": 0, "unknown": 4}, "items": ["...", {"vmid": 203, "reason": "local on pve3 could not be read"}]}`)
	s.Call(t, "pve_guest", `{"guest": "203"}`).Want(t, `{"status": "unknown", "onboot": null, "skipped": [{"source": "pve3"}]}`)
	s.Call(t, "pve_guest", `{"guest": "wiki"}`).Fails(t, "unavailable: .*may be .*container 203 on pve3")
	s.Call(t, "pve_guest_start", `{"guest": "202"}`).Fails(t, "unavailable: .*offline")
	s.Call(t, "pve_guest_migrate", `{"guest": "router", "node": "pve3"}`).Fails(t, "unavailable: .*offline")
	s.Call(t, "pve_node_reboot", `{"node": "pve2"}`).Fails(t, "approval_required: .*leaves 1 of 3 nodes")
	s.Edit(func(s *state) { s.NodeDown("pve2") })
	s.Call(t, "pve_overview", "").Want(t, `{"quorate": false, "items": [{"kind": "cluster", "facts": "~no quorum"}, {}, {}]}`)
}

func TestANodeThatHangsDoesNotTakeTheAnswerWithIt(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Node("pve2").Hung = true })
	s.Call(t, "lab_overview", "").Want(t, `{"healthy": {"guests": 6}, "skipped": ["...", {"source": "~tasks of pve2"}]}`)
}

func TestANodeThatItsNeighbourCannotReachIsSkipped(t *testing.T) {
	s := begin(t, pvetest.Options{}, nil)
	s.Inject(pvetest.Mishap{Match: "/nodes/pve1/", Status: 595})
	s.Call(t, "pve_zfs_pools", "").Want(t, `{"total": 2, "skipped": [{"source": "pve1", "reason": "~can't be reached"}]}`)
	s.Call(t, "pve_backups", `{"storage": "pbs"}`).Want(t, `{"total": 5, "skipped": null}`)
}

func TestABackupThatFailedVerificationOrIsOfAnEarlierGuestDoesNotCount(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) {
		s.Backups(100)[0].Verified = "failed"
		s.AddBackup(&pvetest.Guest{VMID: 202, Type: "qemu"}, "pbs", time.Hour)
		s.Jobs[0].Node = "pve1"
	})
	s.Call(t, "pve_backup_coverage", "").Want(t, `{"items": ["...", {"vmid": 100, "status": "stale", "reason": "~failed verification"},
		{"vmid": 202, "status": "never"}, {"vmid": 103, "in_job": false}]}`)
}

func TestAnAmbiguousNameGivesTheCandidates(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.AddGuest(400, "qemu", "wiki", "pve1", "running", "nas") })
	s.Call(t, "pve_guest_shutdown", `{"guest": "wiki"}`).Fails(t, `conflict: .*container wiki \(203\) on pve3, VM wiki \(400\) on pve1`)
}

func TestSeveralClustersAreSearchedAndNeverConfused(t *testing.T) {
	t.Parallel()
	home, barn := simulate(t, pvetest.Options{}), simulate(t, pvetest.Options{Version: 8, Nodes: 1})
	barn.Edit(func(s *state) { s.AddGuest(400, "lxc", "cows", "pve1", "stopped", "nas") })
	agent := rig.Launch(t, rig.Setup{Config: home.Config("home")}.With(barn.Config("barn")).With(unasked))
	agent.Call(t, "pve_guests", "").Want(t, `{"total": 19}`)
	agent.Call(t, "pve_overview", "").Want(t, `{"by_cluster": [{"cluster": "barn", "standalone": true}, {"quorate": true}]}`)
	agent.Call(t, "pve_guest_start", `{"guest": "cows"}`).Want(t, `{"cluster": "barn", "status": "running"}`)
	agent.Call(t, "pve_guest_start", `{"guest": "windows"}`).Fails(t, "invalid: the name is ambiguous")
	sent(t, home, 0, "POST")
}

func TestTheAgentBeingDownIsToldFromAnEmptyAnswer(t *testing.T) {
	bothVersions(t, func(t *testing.T, options pvetest.Options) {
		s := begin(t, options, func(s *state) { s.Guest(100).AgentDown, s.Guest(101).AgentRefuses = true, true })
		s.Call(t, "pve_guest_ips", `{"guest": "101"}`).Fails(t, "conflict: the guest agent .* has been disabled")
		s.Call(t, "pve_guest_filesystems", `{"guest": "truenas"}`).Fails(t, "conflict: the guest agent in VM truenas .* is not running")
	})
}

func TestListingDrivesWakesNone(t *testing.T) {
	s := begin(t, pvetest.Options{}, nil)
	s.Call(t, "pve_disks", "").Want(t, `{"total": 6}`)
	s.Run(t, "check")
	s.Edit(func(s *state) {
		if reads := s.Node("pve1").SMARTReads; reads > 0 {
			t.Errorf("SMART was read %d times", reads)
		}
	})
}

func TestLongHistoriesAndLogsAreReadPastTheDefaultOfFifty(t *testing.T) {
	var long, empty string
	s := begin(t, pvetest.Options{}, func(s *state) {
		for i := range 2100 {
			s.AddTask("pve3", "vzsnapshot", "203", time.Duration(i)*time.Minute, "OK")
		}
		lines := strings.Fields("needle " + strings.Repeat("hay ", 6000))
		long = s.AddTask("pve1", "vzdump", "100", time.Hour, "OK", lines...).UPID()
		empty = s.AddTask("pve1", "qmstart", "100", time.Hour, "unexpected status").UPID()
	})
	s.Call(t, "pve_tasks", `{"guest": "wiki", "since": "10h", "limit": 1}`).Want(t, `{"total": "599..601", "skipped": null}`)
	s.Call(t, "pve_tasks", `{"guest": "wiki", "limit": 1}`).Want(t, `{"total": 748, "skipped": [{"source": "pve3", "reason": "~keeps no tasks from before"}]}`)
	s.Call(t, "pve_tasks", `{"guest": "scratch"}`).Want(t, `{"total": 0, "skipped": [{"source": "pve3"}]}`)
	s.Call(t, "lab_timeline", `{"since": "3d"}`).Want(t, `{"skipped": [{"reason": "~keeps no tasks from before"}]}`)
	s.Call(t, "pve_task_log", fmt.Sprintf(`{"task": %q, "limit": 1}`, long)).Want(t, `{"items": ["TASK OK"], "cursor": "6002"}`)
	s.Call(t, "pve_task_log", fmt.Sprintf(`{"task": %q, "contains": "needle"}`, long)).Want(t, `{"items": [], "more": true, "cursor": "1003"}`)
	s.Call(t, "pve_task_log", fmt.Sprintf(`{"task": %q, "contains": "needle", "cursor": "1003"}`, long)).Want(t, `{"items": ["needle"], "more": false}`)
	s.Call(t, "pve_task_log", taskArgs(strings.TrimSuffix(empty, ":"))).Want(t, `{"items": [], "more": false, "status": "failed"}`)
}

func TestTheLabFindsGuestsAndTellsOfTasks(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.FailBackup(102) })
	s.Call(t, "lab_find", `{"query": "jelly"}`).Want(t, `{"items": [{"name": "jellyfin", "facts": "container 201 on pve2, running", "next": {"tool": "pve_guest"}}]}`)
	s.Call(t, "lab_find", `{"query": "nas"}`).Want(t, `{"items": [{"kind": "storage"}, {"name": "truenas"}]}`)
	s.Call(t, "lab_find", `{"query": "192.0.2.200"}`).Want(t, `{"items": [{"name": "pihole"}], "skipped": [{"source": "~addresses of router"}]}`)
	s.Call(t, "lab_find", `{"query": "192.0.2.12"}`).Want(t, `{"items": [{"kind": "node", "name": "pve2"}]}`)
	s.Call(t, "lab_find", `{"query": "BC-24-11-00-00-03"}`).Want(t, `{"items": [{"name": "windows"}], "skipped": null}`)
	s.Call(t, "lab_timeline", "").Want(t, `{"items": [{"name": "windows", "what": "vzdump on pve2 by root@pam: failed, job errors"}, {"name": "truenas"}, {"name": "pve1"}]}`)
}

func TestRequestsGrowWithNodesAndStoresNotWithGuests(t *testing.T) {
	s := begin(t, pvetest.Options{Nodes: 10, Guests: 500}, nil)
	for tool, requests := range map[string]int{"pve_guests": 2, "pve_overview": 3 + 3*10, "pve_backup_coverage": 3 + 10 + 2} {
		s.Call(t, tool, `{"limit": 1}`).Want(t, `{"skipped": null}`)
		sent(t, s.Cluster, requests)
	}
	s.Call(t, "pve_backup_coverage", `{"limit": 1}`).Want(t, `{"total": 500, "counts": {"fresh": 497}}`)
	sent(t, s.Cluster, 1, "/storage/pbs/content")
}
