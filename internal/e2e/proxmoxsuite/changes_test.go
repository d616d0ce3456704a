package proxmoxsuite

import (
	"maps"
	"strings"
	"testing"
	"time"

	"labhand/backends/proxmox/pvetest"
	"labhand/internal/e2e/rig"
)

func TestATaskWithWarningsHasSucceeded(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.NextExit = "WARNINGS: 1" })
	reply := s.Call(t, "pve_guest_start", `{"guest": "scratch"}`).Want(t, `{"changed": true, "status": "running", "warnings": ["~enable nesting"], "task": "~labhand@pve!agent:$"}`)
	s.Call(t, "pve_task", taskArgs(reply.JSON.Get("task").Text)).Want(t, `{"status": "warning", "warnings": ["~enable nesting"], "user": "labhand@pve!agent"}`)
}

func TestAFailedTaskIsAnErrorWithItsLog(t *testing.T) {
	s := begin(t, pvetest.Options{}, nil)
	for _, exit := range []string{"start failed: QEMU exited with code 1", "unexpected status"} {
		s.Edit(func(s *state) { s.NextExit = exit })
		s.Call(t, "pve_guest_start", `{"guest": "windows"}`).Fails(t, "failed: task UPID:.* ended with: "+exit+". Its log ends: starting qmstart")
	}
}

func TestAGuestThatDiesAtOnceHasNotStarted(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Guest(202).DiesAtStart = true })
	s.Call(t, "pve_guest_start", `{"guest": "scratch"}`).Fails(t, "failed: .*a moment later its status is stopped")
}

func TestALongTaskReportsProgressAndOutlastsALostConnection(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.TaskTime = time.Hour })
	s.Inject(pvetest.Mishap{Match: "agent:/status", Times: 2, Status: 595})
	s.Inject(pvetest.Mishap{Match: "agent:/log", Times: 1, Before: func(s *state) { s.Tasks[len(s.Tasks)-1].Exit = "OK" }})
	s.Finish(t, "pve_snapshot_create", `{"guest": "router", "name": "slow"}`).Want(t, `{"changed": true}`)
	rig.Eventually(t, "progress comes", func() bool { return strings.Contains(s.Progress(), "starting qmsnapshot") })
}

func TestAChangeGoesByThePresentStateNotTheCachedOne(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Guest(102).Reported = "running" })
	s.Call(t, "pve_guest", `{"guest": "windows"}`).Want(t, `{"status": "stopped"}`)
	s.Call(t, "pve_guest_start", `{"guest": "windows"}`).Want(t, `{"changed": true}`)
	s.Edit(func(s *state) { s.Guest(102).Reported = "stopped" })
	s.Call(t, "pve_guest_delete", `{"guest": "windows"}`).Fails(t, "conflict: .* is running")
}

func TestStartResumesAPausedOrHibernatedVM(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Guest(103).Status, s.Guest(102).Config["lock"] = "paused", "suspended" })
	s.Call(t, "pve_guest_shutdown", `{"guest": "router"}`).Fails(t, "conflict: .*paused")
	s.Call(t, "pve_guest_start", `{"guest": "router"}`).Want(t, `{"task": "~qmresume", "status": "running"}`)
	s.Call(t, "pve_guest_start", `{"guest": "windows"}`).Want(t, `{"task": "~qmstart", "status": "running"}`)
}

func TestALockedGuestIsRefusedInThePlan(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Guest(102).Config["lock"] = "backup" })
	for tool, more := range map[string]string{
		"pve_guest_start": "", "pve_guest_shutdown": "", "pve_guest_reboot": "", "pve_guest_stop": "", "pve_guest_delete": "", "pve_backup_create": "",
		"pve_guest_update": `, "cores": 1`, "pve_guest_clone": `, "name": "xx"`, "pve_guest_migrate": `, "node": "pve1"`, "pve_disk_grow": `, "disk": "scsi0", "size_gb": 99`,
		"pve_snapshot_create": `, "name": "xx"`, "pve_snapshot_rollback": `, "name": "xx"`, "pve_snapshot_delete": `, "name": "xx"`,
	} {
		s.Call(t, tool, `{"guest": "windows"`+more+`}`).Fails(t, `conflict: .* is locked \(backup\)`)
	}
}

func TestAReusedVMIDVoidsTheApproval(t *testing.T) {
	s := begin(t, pvetest.Options{}, nil)
	for name, recreate := range map[string]func(*state){
		"windows": func(s *state) {
			s.RemoveGuest(102)
			s.AddGuest(102, "qemu", "windows", "pve2", "stopped", "local-zfs")
		},
		"scratch": func(s *state) { // made again from the same recipe, down to its MAC address
			old := s.Guest(202).Config
			s.RemoveGuest(202)
			s.AddTask("pve3", "vzdestroy", "202", 0, "OK")
			maps.Copy(s.AddGuest(202, "lxc", "scratch", "pve3", "stopped", "local-zfs").Config, old)
		},
	} {
		args := `{"guest": "` + name + `"}`
		asked := s.Call(t, "pve_guest_delete", args)
		s.Approve(t, asked)
		s.Edit(recreate)
		if again := s.Call(t, "pve_guest_delete", args).Fails(t, "approval_required"); again.Request(t) == asked.Request(t) {
			t.Errorf("the old request still stands: %s", again.Text)
		}
	}
	sent(t, s.Cluster, 0, "DELETE")
}

func TestRulesAndProtectedNamesHoldForANameAndAVMIDAlike(t *testing.T) {
	t.Parallel()
	cluster := simulate(t, pvetest.Options{})
	agent := rig.Launch(t, rig.Setup{Config: cluster.Config("home")}.With(`{protected: [pihole], rules: [{target: ["103", wiki], action: deny}]}`))
	agent.Call(t, "pve_guest_reboot", `{"guest": "router"}`).Fails(t, "denied: a rule")
	agent.Call(t, "pve_guest_reboot", `{"guest": "203"}`).Fails(t, "denied: a rule")
	agent.Call(t, "pve_node_drain", `{"node": "pve3"}`).Fails(t, "denied: a rule")
	agent.Call(t, "pve_node_reboot", `{"node": "pve2"}`).Fails(t, "denied: a rule")
	agent.Call(t, "pve_backup_delete", (&world{Cluster: cluster}).ofBackup(`{"backup": "%s"}`, 203, 0)(t)).Fails(t, "denied: a rule")
	agent.Call(t, "pve_guest_shutdown", `{"guest": "200"}`).Fails(t, "approval_required: .*TOTP")
}

func TestADenialOfANodeOrAStorageHoldsForWhatIsPutThere(t *testing.T) {
	t.Parallel()
	cluster := simulate(t, pvetest.Options{})
	nas := (&world{Cluster: cluster}).ofBackup(`{"backup": "%s"}`, 203, 0)(t)
	backups, _, _ := strings.Cut(strings.TrimPrefix(nas, `{"backup": "`), ":")
	for place, calls := range map[string]map[string]string{
		"pve3": {
			"pve_guest_migrate": `{"guest": "jellyfin", "node": "pve3"}`, "pve_guest_clone": `{"guest": "9000", "name": "new", "node": "pve3"}`, "pve_node_drain": `{"node": "pve1"}`,
			"pve_container_create": `{"name": "new", "node": "pve3", "template": "debian", "storage": "local-zfs"}`,
		},
		"local-z*": {
			"pve_guest_clone": `{"guest": "9000", "name": "new", "storage": "local-zfs"}`, "pve_backup_restore": strings.Replace(nas, "{", `{"name": "new", "storage": "local-zfs", `, 1),
			"pve_container_create": `{"name": "new", "node": "pve3", "template": "debian", "storage": "local-zfs"}`,
		},
		backups: {"pve_backup_create": `{"guest": "100", "storage": "` + backups + `"}`, "pve_backup_delete": nas},
	} {
		agent := rig.Launch(t, rig.Setup{Config: cluster.Config("home")}.With(`rules: [{object: "`+place+`", action: deny}, {tool: "pve_*", action: auto}]`))
		for tool, args := range calls {
			agent.Call(t, tool, args).Fails(t, "denied: a rule denies "+tool+` for \S+ \(`+strings.TrimSuffix(place, "*"))
		}
	}
	sent(t, cluster, 0, "POST")
	excepted := rig.Launch(t, rig.Setup{Config: cluster.Config("home")}.With(`rules: [{object: jellyfin, action: ask}, {object: "*", action: deny}]`))
	excepted.Call(t, "pve_guest_migrate", `{"guest": "jellyfin", "node": "pve3"}`).Fails(t, "approval_required")
}

func TestAChangeWhoseReplyIsLostIsNeverSentTwice(t *testing.T) {
	t.Parallel()
	for name, status := range map[string]int{"dropped": pvetest.Drop, "596": 596, "bad gateway": 502} {
		t.Run(name, func(t *testing.T) {
			first, second := simulate(t, pvetest.Options{}), simulate(t, pvetest.Options{})
			agent := rig.Launch(t, rig.Setup{Config: withURLs(first, first.URL, second.URL)}.With(unasked))
			first.Inject(pvetest.Mishap{Match: "POST", Done: true, Status: status})
			agent.Call(t, "pve_guest_start", `{"guest": "windows"}`).Fails(t, "outcome_unknown: .*reply was lost")
			sent(t, first, 1, "POST")
			sent(t, second, 0, "POST")
		})
	}
}

func TestAChangeThatNeverReachedItsNodeIsKnownNotToHaveRun(t *testing.T) {
	s := begin(t, pvetest.Options{}, nil)
	s.Inject(pvetest.Mishap{Match: "POST", Status: 595})
	s.Call(t, "pve_guest_start", `{"guest": "windows"}`).Fails(t, "unavailable: the node can't be reached")
}

func TestATaskThatCanNoLongerBeFollowedHasAnUnknownOutcome(t *testing.T) {
	s := begin(t, pvetest.Options{}, nil)
	s.Inject(pvetest.Mishap{Match: "agent:/status", Status: 401})
	s.Call(t, "pve_guest_start", `{"guest": "windows"}`).Fails(t, "outcome_unknown: .*its task UPID:pve2")
}

func TestABackupPrunesNothingAndSaysSoWhenRetentionIsFull(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Store("nas").KeepLast = 1 })
	s.Call(t, "pve_backup_create", `{"guest": "windows", "storage": "nas"}`).Fails(t, "failed: .*max backup limit.*retention of nas is full")
	s.Call(t, "pve_backup_coverage", "").Want(t, `{"items": ["...", {"name": "windows", "age_hours": ">239"}]}`)
}

func TestABackupOfAGuestThatJustMovedIsNoSuccess(t *testing.T) {
	s := begin(t, pvetest.Options{}, nil)
	s.Inject(pvetest.Mishap{Match: "POST", Before: func(s *state) { s.Guest(103).Node = "pve1" }})
	s.Call(t, "pve_backup_create", `{"guest": "router", "storage": "pbs"}`).Fails(t, "conflict: Proxmox started no task")
}

func TestErrorsKeepTheirMessageOnBothVersions(t *testing.T) {
	bothVersions(t, func(t *testing.T, options pvetest.Options) {
		s := begin(t, options, nil)
		s.Call(t, "pve_guest_update", `{"guest": "router", "onboot": true}`).Want(t, `{"changed": false}`)
		s.Inject(pvetest.Mishap{Match: "PUT", Times: 1, Before: func(s *state) { s.Guest(103).Config["cores"] = "3" }})
		s.Call(t, "pve_guest_update", `{"guest": "router", "onboot": false}`).Fails(t, "conflict: checksum mismatch")
		s.Inject(pvetest.Mishap{Match: "PUT", Before: func(s *state) { s.Guest(200).Config["cores"] = "3" }})
		s.Call(t, "pve_guest_update", `{"guest": "pihole", "onboot": false}`).Fails(t, "conflict: detected modified configuration")
		s.Inject(pvetest.Mishap{Match: "/102/snapshot", Before: func(s *state) { s.RemoveGuest(102) }})
		s.Call(t, "pve_snapshots", `{"guest": "windows"}`).Fails(t, "not_found: Configuration file .*102.conf' does not exist")
	})
}

func TestADrainSpreadsGuestsAndSaysHowFarItCame(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Guest(103).Config["memory"] = "65536" })
	s.Inject(pvetest.Mishap{Match: "POST /nodes/pve2/qemu/103/migrate", Times: 1, Before: func(s *state) { s.NextExit = "migration aborted" }})
	s.Finish(t, "pve_node_drain", `{"node": "pve2"}`).Fails(t, `failed: the drain stopped at router \(moved: windows. Not tried: jellyfin\): .*migration aborted`)
	s.Finish(t, "pve_node_drain", `{"node": "pve2"}`).Want(t, `{"empty": true, "moved": [{"name": "router", "node": "pve3"}, {"name": "jellyfin", "node": "pve1"}]}`)
}

func TestANodeRebootEndsWhenTheNodeAndItsGuestsAreBack(t *testing.T) {
	bothVersions(t, func(t *testing.T, options pvetest.Options) {
		s := begin(t, options, func(s *state) {
			s.Guest(200).DiesAtStart = true
			s.AddTask("pve1", "startall", "", 240*time.Hour, "OK")
		})
		s.Inject(pvetest.Mishap{Match: "GET /nodes/pve1/status", Times: 2, Status: pvetest.Drop})
		s.Change(t, "pve_node_reboot", `{"node": "pve1"}`).Want(t, `{"status": "online", "kernel": "6.14.8-2-pve", "guests_running": ["truenas", "homeassistant"], "guests_down": ["pihole"]}`)
		s.Edit(func(s *state) {
			if s.Guest(100).Boots != 1 || s.Node("pve1").Reboots != 1 {
				t.Errorf("want one reboot, and truenas started again:\n%s", s.Describe())
			}
		})
	})
}

func TestANodeRebootTellsAGuestThatHAMovedFromOneThatIsDown(t *testing.T) {
	s := begin(t, pvetest.Options{}, nil)
	s.Inject(pvetest.Mishap{Match: "POST", Before: func(s *state) { s.Guest(101).Node = "pve2" }})
	s.Change(t, "pve_node_reboot", `{"node": "pve1"}`).Want(t, `{"guests_running": ["truenas", "pihole"], "guests_moved": ["homeassistant"], "guests_down": null}`)
}

func TestWaitingForARebootedNodeDoesNotHoldUpLabhandsOwnShutdown(t *testing.T) {
	t.Parallel()
	cluster := simulate(t, pvetest.Options{})
	cluster.Edit(func(s *state) { s.TaskTime = time.Hour })
	l := rig.New(t, rig.Setup{Config: cluster.Config("home")}.With("limits: {wait: 1s}"))
	agent := l.Launch(t)
	asked := agent.Call(t, "pve_node_reboot", `{"node": "pve1"}`)
	l.Approve(t, asked)
	agent.Call(t, "pve_node_reboot", `{"node": "pve1"}`).Fails(t, "running")
	if err := agent.Session.Close(); err != nil {
		t.Errorf("it had to be killed: %v", err)
	}
	l.Launch(t).Call(t, "lab_job", `{"id": "`+asked.Request(t)+`"}`).Want(t, `{"changed": true, "status": "unknown", "skipped": [{"reason": "~shut down"}]}`)
}
