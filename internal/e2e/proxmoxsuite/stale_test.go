package proxmoxsuite

import (
	"testing"

	"labhand/backends/proxmox/pvetest"
)

func TestTheGuestsOfANodeThatJustDiedDoNotCountAsRunning(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Node("pve3").Offline, s.Node("pve3").JustDied = true, true })
	s.Call(t, "pve_guests", `{"node": "pve3"}`).Want(t, `{"items": [{"status": "unknown"}, {"name": "wiki", "status": "unknown", "cpu_percent": null, "memory_used_mb": null}],
		"skipped": [{"source": "pve3", "reason": "the state of scratch, wiki is unknown, as the node is offline."}]}`)
	s.Call(t, "lab_overview", "").Want(t, `{"healthy": {"guests": 5, "stores": 7}}`)
	s.Call(t, "pve_overview", "").Want(t, `{"guests": {"running": 5, "unknown": 2}, "capacity": {"guest_storage_gb": 5800}}`)
}

func TestAGuestThatWasJustMadeIsFoundByName(t *testing.T) {
	bothVersions(t, func(t *testing.T, options pvetest.Options) {
		s := begin(t, options, func(s *state) {
			s.AddGuest(400, "qemu", "web", "pve2", "paused", "nas").Unsampled = true
			s.AddGuest(401, "lxc", "db", "pve2", "stopped", "nas").Unsampled = true
		})
		s.Call(t, "pve_guests", `{"node": "pve2"}`).Want(t, `{"skipped": null, "items": ["...", {"name": "web", "status": "paused", "cpu_percent": null, "memory_mb": 4096}]}`)
		s.Call(t, "pve_guest_clone", `{"guest": "9000", "name": "web"}`).Fails(t, "conflict: VM web .* exists already")
		s.Call(t, "pve_guest_start", `{"guest": "db"}`).Want(t, `{"vmid": 401, "status": "running"}`)
		s.Inject(pvetest.Mishap{Match: "/nodes/pve2/", Status: 595})
		s.Call(t, "pve_guests", "").Want(t, `{"total": 11, "skipped": [{"source": "pve2", "reason": "~name and state of 400, 401"}]}`)
	})
}

func TestAPlanNamesAGuestAsItIsCalledNow(t *testing.T) {
	s := begin(t, pvetest.Options{}, func(s *state) { s.Guest(102).ReportedName = "earlier" })
	s.Call(t, "pve_guest_delete", `{"guest": "102"}`).Fails(t, "approval_required: Delete VM windows ")
}
