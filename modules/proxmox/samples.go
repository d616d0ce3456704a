package proxmox

import (
	"context"
	"slices"
	"strconv"
	"strings"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

// samples needs only the cluster's list of resources.
func samples(ctx context.Context, r pve.Reader) (report schema.Report, _ error) {
	c, err := survey(ctx, r)
	if err != nil {
		return report, err
	}
	measure := func(kind string, object schema.Object, of resource) {
		report.Samples = append(report.Samples,
			schema.Sample{Kind: kind, Object: object, Metric: schema.CPUPercent, Value: 100 * float64(of.CPU) * float64(of.MaxCPU)},
			schema.Sample{Kind: kind, Object: object, Metric: schema.MemoryMB, Value: float64(of.Mem) / (1 << 20), Capacity: float64(of.MaxMem) / (1 << 20)})
	}
	fill := func(kind string, object schema.Object, of resource, next schema.Call) {
		if of.Disk > 0 { // a VM's is not known
			report.Samples = append(report.Samples, schema.Sample{
				Kind: kind, Object: object, Metric: schema.DiskUsedGB, Value: float64(of.Disk) / (1 << 30), Capacity: float64(of.MaxDisk) / (1 << 30), Next: []schema.Call{next},
			})
		}
	}
	for _, n := range schema.Where(c.nodes, func(n node) bool { return n.Status == "online" }) {
		measure("node", n.object(), n.resource)
		fill("node", n.object(), n.resource, schema.Next("pve_node", "node", n.name()))
	}
	for _, s := range schema.Where(c.once(c.stores), store.active) {
		object, next := schema.Object{Name: s.id()}, schema.Next("pve_volumes", "storage", s.id())
		if s.host() != "" {
			object, next.Args["node"] = schema.Object{Name: s.id() + " on " + s.host(), Aliases: []string{s.id()}}, s.host()
		}
		fill("storage", object, s.resource, next)
	}
	for _, g := range c.guests {
		if g.Status == "running" {
			measure("guest", g.object(), g.resource)
			fill("guest", g.object(), g.resource, schema.Next("pve_guest", "guest", g.VMID.String()))
		}
		report.Facts = append(report.Facts, schema.Fact{Kind: "guest", Object: g.object(), Settings: map[string]string{
			"vmid": g.VMID.String(), "node": string(g.Node), "status": g.Status,
			"cores": strconv.Itoa(int(g.MaxCPU)), "memory_mb": strconv.Itoa(int(g.MaxMem >> 20)),
		}})
	}
	// The guests of a node that does not report have lost their names and sizes.
	if !slices.ContainsFunc(c.guests, func(g guest) bool { return g.Status == "unknown" }) {
		report.Listed = []string{"guest"}
	}
	return report, nil
}

func presences(ctx context.Context, r pve.Reader, names []string) (found []schema.Presence, _ error) {
	c, err := survey(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		own := schema.Where(c.guests, func(g guest) bool { return strings.EqualFold(g.name(), name) || g.VMID.String() == name })
		// A node that is down has its own row, and may hold a guest whose name is no longer listed.
		if len(own) == 0 && slices.ContainsFunc(c.guests, func(g guest) bool { return g.Name == "" }) {
			found = append(found, schema.Presence{Expected: name, Unsure: true})
		}
		for _, g := range own {
			found = append(found, schema.Presence{
				Expected: name, Kind: "guest", Object: g.object(), Up: g.Status == "running", Unsure: g.Status == "unknown", State: g.Status,
				Next: []schema.Call{schema.Next("pve_guest", "guest", g.VMID.String())},
			})
		}
	}
	return found, nil
}
