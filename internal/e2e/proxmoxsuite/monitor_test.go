package proxmoxsuite

import (
	"testing"

	"labhand/backends/proxmox/pvetest"
	"labhand/internal/e2e/rig"
)

func TestTheMonitorKeepsGuestsFiguresAndChangesAndTheOverviewKnowsWhichShouldRun(t *testing.T) {
	t.Parallel()
	cluster := simulate(t, pvetest.Options{})
	agent := rig.Launch(t, rig.Setup{Config: cluster.Config("home")}.With(`expect: [pihole, "101", windows, nonesuch]`))
	agent.Run(t, "monitor", "--once")
	cluster.Edit(func(s *state) { s.AddGuest(300, "lxc", "newcomer", "pve1", "stopped", "local-zfs") })
	agent.Run(t, "monitor", "--once")

	agent.Call(t, "lab_trend", `{"name": "200"}`).Want(t, `{"items": [{"kind": "guest", "name": "pihole", "metric": "cpu_percent"},
		{"metric": "disk_used_gb", "capacity": ">0"}, {"metric": "memory_mb", "now": ">0"}]}`)
	agent.Call(t, "lab_timeline", `{"contains": "newcomer"}`).Want(t, `{"items": [{"kind": "guest", "what": "~^added, with .*vmid 300"}]}`)
	agent.Call(t, "lab_overview", "").Want(t, `{"items": ["...", {"kind": "expected", "name": "windows", "since": "*"}, {"name": "nonesuch"}]}`).
		Want(t, `{"items": ["!", {"name": "pihole"}, {"name": "homeassistant"}]}`)
}
