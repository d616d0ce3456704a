package proxmoxsuite

import (
	"strings"
	"testing"
	"time"

	"labhand/backends/proxmox/pvetest"
	"labhand/internal/e2e/rig"
)

// asking is begin with other rules, or with none, so that every change waits for approval.
func asking(t *testing.T, rules string, edit func(*state)) session {
	t.Helper()
	t.Parallel()
	cluster := simulate(t, pvetest.Options{})
	cluster.Edit(edit)
	return session{cluster, rig.Launch(t, rig.Setup{Config: cluster.Config("home") + rules + "\n"})}
}

func (s session) shows(t *testing.T, want string, call ...string) {
	t.Helper()
	s.Preview(t, call...).Want(t, want)
}

func TestAPlanShowsWhatIsLostOrInterrupted(t *testing.T) {
	s := asking(t, "", func(s *state) {
		g := s.Guest(102)
		g.Config["unused0"], g.Config["efidisk0"], g.Config["ide2"] = "nas:vm-102-disk-7", "nas:vm-102-disk-1,size=1M", "nas:iso/a.iso,media=cdrom"
		g.Snapshots = []pvetest.Snapshot{{Name: "old", Time: time.Unix(0, 0).AddDate(50, 0, 0)}}
		s.Guest(103).Pending["cores"] = "6"
		s.Guest(201).Config["rootfs"] = "local:201/vm-201-disk-0.raw,size=32G"
		s.Guest(200).Config["net0"] = strings.Replace(s.Guest(200).Config["net0"], "dhcp", "192.0.2.53/24", 1)
		s.Guest(200).Status = "stopped"
	})
	s.shows(t, `{"details": [{"lines": ["efidisk0: nas:vm-102-disk-1 (1M)", "scsi0: local-zfs:vm-102-disk-0 (32G)", "unused0: nas:vm-102-disk-7"]},
		{"lines": ["old, taken 2020-01-01T00:00:00Z"]}]}`, "pve_guest_delete", "guest=windows")
	s.shows(t, `{"details": [{"diff": true, "lines": ["-cores: 2", "+cores: 6"]}]}`, "pve_guest_reboot", "guest=router")
	s.shows(t, `{"details": [{}, {"lines": ["192.0.2.53/24"]}]}`, "pve_guest_clone", "guest=pihole", "name=second")
	s.shows(t, `{"effects": [{"name": "jellyfin", "what": "~^is paused"}], "details": [{"lines": ["~^mp0: nas:"]}]}`, "pve_backup_create", "guest=jellyfin", "storage=pbs")
	s.shows(t, `{"effects": [{"name": "router", "what": "~started again", "down": null}]}`, "pve_backup_create", "guest=router", "storage=pbs", "mode=stop")
	s.shows(t, `{"effects": null}`, "pve_backup_create", "guest=wiki", "storage=pbs")
	s.shows(t, `{"effects": [{"name": "wiki", "what": "~started again"}]}`, "pve_guest_migrate", "guest=wiki", "node=pve1")
	s.shows(t, `{"effects": [{"name": "router", "down": null}, {"name": "jellyfin", "down": true}]}`, "pve_node_reboot", "node=pve2")
}

func TestARollbackShowsTheSettingsThatGoBack(t *testing.T) {
	s := begin(t, pvetest.Options{}, nil)
	s.Finish(t, "pve_snapshot_create", `{"guest": "scratch", "name": "pre", "description": "why"}`).Want(t, `{"changed": true}`)
	s.shows(t, `{"details": [{"diff": null}]}`, "pve_snapshot_rollback", "guest=scratch", "name=pre")
	s.Edit(func(s *state) { s.Guest(202).Config["onboot"] = "1" })
	s.shows(t, `{"details": [{}, {"diff": true, "lines": ["-onboot: 1"]}]}`, "pve_snapshot_rollback", "guest=scratch", "name=pre")
}

func TestNotesWithASecretAreShownWithoutItAndGetNoUndo(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Guest(200).Config["description"] = "DNS\nadmin password: " + notePassword + "\n" })
	s.shows(t, `{"details": [{"diff": true, "lines": ["-description: DNS", "-description: admin password: [redacted]", "+description: password: the-agents-own-text"]}]}`,
		"pve_guest_update", "guest=pihole", "description=password: the-agents-own-text")
	s.shows(t, `{"details": [{"diff": null, "lines": ["-cores: 1", "+cores: 2"]}]}`, "pve_guest_update", "guest=pihole", "cores=2")
	s.Call(t, "pve_guest_update", `{"guest": "pihole", "description": "admin password: [redacted]\nmore"}`).Fails(t, "invalid")
	s.Finish(t, "pve_guest_update", `{"guest": "pihole", "description": "new", "cores": 2}`).Want(t, `{"changed": true, "undo": null}`)
	s.Finish(t, "pve_guest_update", `{"guest": "pihole", "description": "-", "cores": 2}`).Want(t, `{"undo": {"args": {"guest": "200", "description": "new", "cores": null}}}`)
}

func TestAChangeThatNoCallReversesHasNoUndo(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) {
		s.Guest(103).Status, s.Guest(102).Config["protection"] = "paused", "1"
		delete(s.Guest(202).Config, "cores")
	})
	s.Finish(t, "pve_guest_start", `{"guest": "router"}`).Want(t, `{"changed": true, "undo": null}`)
	s.Finish(t, "pve_guest_start", `{"guest": "router"}`).Want(t, `{"changed": false, "undo": null}`)
	s.Finish(t, "pve_guest_shutdown", `{"guest": "scratch"}`).Want(t, `{"changed": false, "undo": null}`)
	s.Finish(t, "pve_guest_update", `{"guest": "scratch", "cores": 2}`).Want(t, `{"changed": true, "undo": null}`)
	s.Finish(t, "pve_guest_clone", `{"guest": "windows", "name": "copy"}`).Want(t, `{"changed": true, "undo": null}`)
}

func TestTurningOffAProtectedGuestsStartAtBootIsCritical(t *testing.T) {
	s := asking(t, "protected: [pihole]\n"+unasked, func(*state) {})
	s.Call(t, "pve_guest_update", `{"guest": "200", "onboot": false}`).Fails(t, "approval_required: .*TOTP")
	s.Finish(t, "pve_guest_update", `{"guest": "router", "onboot": false}`).Want(t, `{"changed": true}`)
}

func TestAnApprovalOutlastsLoadUptimeAndFreeSpace(t *testing.T) {
	s := asking(t, "", func(s *state) {
		s.Guest(103).Config["memory"] = "204800" // more than any node has free
	})
	calls := [][2]string{{"pve_backup_create", `{"guest": "wiki", "storage": "nas"}`}, {"pve_node_drain", `{"node": "pve2"}`}}
	for _, call := range calls {
		s.Approve(t, s.Call(t, call[0], call[1]))
	}
	s.Edit(func(s *state) {
		s.FillStorage("nas", 70)
		s.Guest(203).DiskUsed *= 2
		s.Nodes[0], s.Nodes[2] = s.Nodes[2], s.Nodes[0] // the load follows the order
		s.Node("pve2").Booted = time.Now().Add(-time.Hour)
	})
	for _, call := range calls {
		s.Finish(t, call[0], call[1]).Want(t, `{"changed": true}`)
	}
}

func TestADrainRestartsNoContainerThatWasShownAsStopped(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Guest(203).Status = "stopped" })
	s.Inject(pvetest.Mishap{Match: "POST /nodes/pve3/lxc/202/migrate", Before: func(s *state) { s.Guest(203).Status = "running" }})
	s.Finish(t, "pve_node_drain", `{"node": "pve3"}`).Fails(t, "conflict: .*restart was not approved")
	sent(t, s.Cluster, 0, "POST", "/203/")
}

func TestANewContainerIsFoundUnderItsNameAtOnce(t *testing.T) {
	bothVersions(t, func(t *testing.T, options pvetest.Options) {
		s := begin(t, options, nil)
		const create = `{"name": "web", "node": "pve2", "template": "alpine", "storage": "nas"}`
		s.Finish(t, "pve_container_create", create).Want(t, `{"vmid": 104}`)
		s.Call(t, "pve_container_create", create).Fails(t, "conflict: container web .* exists already")
		s.Finish(t, "pve_guest_start", `{"guest": "web"}`).Want(t, `{"vmid": 104, "status": "running"}`)
	})
}

func TestLaterStepsOfAPlanUseWhatEarlierOnesMade(t *testing.T) {
	s := asking(t, "", func(*state) {})
	s.Change(t, "lab_plan", `{"steps": [
		{"tool": "pve_container_create", "args": {"name": "web", "node": "pve2", "template": "alpine", "storage": "nas"}},
		{"tool": "pve_snapshot_create", "args": {"guest": "web", "name": "fresh"}},
		{"tool": "pve_guest_update", "args": {"guest": "web", "cores": 4}},
		{"tool": "pve_snapshot_rollback", "args": {"guest": "web", "name": "fresh"}},
		{"tool": "pve_guest_start", "args": {"guest": "web"}}]}`).Want(t, `{"steps": [{"undo": {"tool": "pve_guest_delete"}}, {}, {}, {}, {"status": "done"}]}`)
	s.Edit(func(s *state) {
		if g := s.Guest(104); g.Status != "running" || g.Config["cores"] != "1" {
			t.Error(s.Describe())
		}
	})
}
