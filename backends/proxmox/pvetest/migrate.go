package pvetest

import (
	"fmt"
	"slices"
	"strings"
)

func (g *Guest) sid() string { return fmt.Sprint(g.either("vm:", "ct:"), g.VMID) }

// migrationCheck knows of one node, the first, that has the mapped PCI devices.
func (c *call) migrationCheck() value {
	g, barred := c.guest, obj()
	devices, mapped, together, disks := []string{}, []string{}, []string{}, []value{}
	for key, text := range g.Config {
		isMapped := strings.HasPrefix(text, "mapping=")
		if isMapped {
			mapped = append(mapped, key)
		}
		if strings.HasPrefix(key, "hostpci") && (!isMapped || g.up()) {
			devices = append(devices, key)
		}
	}
	for i, n := range c.Nodes {
		why := obj()
		if len(mapped) > 0 && i > 0 {
			why = with(why, "unavailable-resources", mapped)
		}
		if j := slices.IndexFunc(g.Apart, func(vmid int) bool { return c.Guest(vmid).Node == n.Name }); j >= 0 {
			why = with(why, "blocking-ha-resources", []value{obj("sid", c.Guest(g.Apart[j]).sid(), "cause", "resource-affinity")})
		}
		if n != c.node && (g.isVM() || len(why.Members) > 0) {
			barred = barred.With(n.Name, why)
		}
	}
	for _, vmid := range g.Together {
		together = append(together, c.Guest(vmid).sid())
	}
	reply := obj("running", bit(g.up()), g.either("not_allowed_nodes", "not-allowed-nodes"), barred)
	if c.version > 8 && g.HA != "" {
		reply = with(reply, "dependent-ha-resources", together)
	}
	if !g.isVM() {
		return reply
	}
	for _, key := range g.disks() {
		if storage, volume, size := g.disk(key); !c.Store(storage).Shared {
			disk := obj("volid", volume, "size", size*gb, "cdrom", 0, "is_unused", 0, "drivename", key, "replicate", 1)
			if len(g.Snapshots) > 0 {
				disk = disk.With("referenced_in_snapshot", obj(g.Snapshots[0].Name, 1))
			}
			disks = append(disks, disk)
		}
	}
	return with(reply, "local_resources", devices, "local_disks", disks, "mapped-resources", mapped, "mapped-resource-info", obj(), "has-dbus-vmstate", c.version > 8)
}

func (c *call) migrate() value {
	c.onlyFor("with-local-disks", "restart")
	g, target := c.guest, c.params["target"]
	if g.up() && !c.on(g.either("online", "restart")) {
		die(500, "can't migrate running %s without %s", g.either("VM", "container"), g.either("--online", "--online or --restart"))
	}
	replicated := find(c.Replicas, func(r *Replica) bool { return r.VMID == g.VMID }) != nil
	if g.isVM() && g.up() && replicated && find(c.Replicas, func(r *Replica) bool { return r.VMID == g.VMID && r.Target == target }) == nil {
		die(500, "Cannot live-migrate replicated VM to node '%s' - not a replication target. Use 'force' to override.", target)
	}
	if g.HA != "" {
		return c.viaHA("hamigrate", func(g *Guest) {
			if g.Stuck {
				return
			}
			g.Node = target
			for _, vmid := range g.Together {
				c.Guest(vmid).Node = target
			}
		})
	}
	return c.guestTask("migrate", func(g *Guest) string {
		storage, volume, _ := g.disk(g.disks()[0])
		if !c.Store(storage).Shared && (strings.Contains(volume, "base-") && strings.Contains(volume, "vm-") || g.isVM() && g.up() && len(g.Snapshots) > 0 && !replicated) {
			return "migration aborted"
		}
		if g.Config["hostpci0"] != "" || g.isVM() && g.up() && !c.Store(storage).Shared && !c.on("with-local-disks") {
			return "migration aborted"
		}
		if g.Node = target; g.up() && !g.isVM() {
			g.become("running")
		}
		return ""
	})
}
