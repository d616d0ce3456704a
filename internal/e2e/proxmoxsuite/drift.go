package proxmoxsuite

import (
	"maps"
	"testing"

	"labhand/backends/proxmox/pvetest"
)

type drift = func(*testing.T) (restore func())

// alter changes a guest behind labhand's back.
func (w *world) alter(vmid int, change func(*pvetest.Guest)) drift {
	return func(*testing.T) func() {
		var was pvetest.Guest
		w.Edit(func(s *state) {
			g := s.Guest(vmid)
			was, g.Config, g.Pending = *g, maps.Clone(g.Config), maps.Clone(g.Pending)
			change(g)
		})
		return func() { w.Edit(func(s *state) { *s.Guest(vmid) = was }) }
	}
}

func (w *world) set(vmid int, key, value string) drift {
	return w.alter(vmid, func(g *pvetest.Guest) { g.Config[key] = value })
}

func (w *world) halt(vmid int) drift {
	return w.alter(vmid, func(g *pvetest.Guest) { g.Status = "stopped" })
}

// alterVolumes changes each volume that fits.
func (w *world) alterVolumes(fits func(*pvetest.Volume) bool, change func(*pvetest.Volume)) drift {
	return func(*testing.T) func() {
		was := map[*pvetest.Volume]pvetest.Volume{}
		w.Edit(func(s *state) {
			for _, v := range s.Volumes {
				if fits(v) {
					was[v] = *v
					change(v)
				}
			}
		})
		return func() {
			w.Edit(func(*state) {
				for v, old := range was {
					*v = old
				}
			})
		}
	}
}

func (w *world) gone(vmid int) func(*testing.T) {
	return w.holds(func(s *state) bool { return s.Guest(vmid) == nil })
}
