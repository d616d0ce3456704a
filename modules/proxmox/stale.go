package proxmox

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

// forgetDead drops the last figures of offline nodes, which /cluster/resources repeats for five
// minutes as if their guests still ran.
func (c *cluster) forgetDead() {
	for i, g := range c.guests {
		if c.nodeOf(g.resource).reachable() != nil {
			g.Status, g.CPU, g.Mem, g.Disk, g.MaxDisk, g.Uptime = "unknown", 0, 0, 0, 0, 0
			c.guests[i] = g
		}
	}
	for i, s := range c.stores {
		if c.nodeOf(s.resource).reachable() != nil {
			s.Status, s.Disk, s.MaxDisk = "unknown", 0, 0
			c.stores[i] = s
		}
	}
}

// listed is a row of a node's own list of VMs or containers.
type listed struct {
	Status, QMPStatus string
	Name              pve.Text
	VMID, Mem, MaxMem pve.Int
	Template          pve.Bool
}

// unnamed reports whether the name is what Proxmox makes up for a config without one. A new guest
// keeps it in /cluster/resources for some seconds after its task has ended.
func (g guest) unnamed() bool { return string(g.Name) == g.either("VM ", "CT")+g.VMID.String() }

// askUnsampled asks their nodes about the guests that /cluster/resources has no name or state for:
// those made in the last seconds, and all of a node whose pvestatd hangs.
func (c *cluster) askUnsampled(ctx context.Context) {
	unsampled := func(g guest) bool {
		return (g.Status == "unknown" || g.unnamed()) && c.nodeOf(g.resource).reachable() == nil
	}
	paths := distinct(schema.Each(schema.Where(c.guests, unsampled), func(g guest) string { return pve.Path("nodes", g.Node, g.Type) }))
	ctx, cancel := context.WithTimeout(ctx, min(4*time.Second, pve.TimeLeft(ctx)/3))
	defer cancel()
	// Where this fails, the guests stay unknown.
	lists, _ := schema.Map(ctx, atOnce, paths, func(ctx context.Context, list string) ([]listed, error) {
		query := pve.Params{}
		if path.Base(list) == "qemu" {
			query["full"] = "1" // else a paused VM reads as running
		}
		return pve.Get[[]listed](ctx, c, list, query)
	})
	for _, row := range slices.Concat(lists...) {
		if i := slices.IndexFunc(c.guests, func(g guest) bool { return g.VMID == row.VMID && unsampled(g) }); i >= 0 {
			g := &c.guests[i]
			g.unsampled = g.Status == "unknown"
			g.Name, g.Status, g.Template, g.Mem, g.MaxMem = row.Name, cmp.Or(row.QMPStatus, row.Status), row.Template, row.Mem, row.MaxMem
		}
	}
}
