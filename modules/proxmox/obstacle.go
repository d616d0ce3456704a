package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

// obstacle says why Proxmox would refuse a move, as far as that can be known before. It notes in
// the move which guests would go along.
func (c *cluster) obstacle(ctx context.Context, m *move) (string, error) {
	if clones := c.linkedClones(ctx, m.subject, c.onLocalStorage(m.subject, m.config.owned())); len(clones) > 0 {
		return "its local disks have linked clones: " + some(clones), nil
	}
	if reason, err := c.pinned(ctx, *m); reason != "" || err != nil {
		return reason, err
	}
	if reason := c.plainObstacle(*m); reason != "" || !m.isVM() && !bool(m.now.HA.Managed) {
		return reason, nil
	}
	check, err := pve.Get[preconditions](ctx, c, m.path()+"/migrate", pve.Params{"target": m.to.name()})
	if err != nil && (m.isVM() || !strings.Contains(err.Error(), "not implemented")) { // 8 has none for a container
		return "", err
	}
	for _, sid := range check.Along {
		_, vmid, _ := strings.Cut(sid, ":")
		g, seen := c.guestWithID(vmid)
		if !seen {
			return "", pve.Lacks("VM.Audit on /vms/" + vmid + ", which an HA rule would move too")
		}
		m.along = append(m.along, g)
	}
	if reason := check.against(m.to.name()); reason != "" || !m.isVM() || !m.now.up() {
		return reason, nil
	}
	jobs, err := pve.Get[[]replica](ctx, c, pve.Path("nodes", m.Node, "replication"), pve.Params{"guest": m.VMID.String()})
	targets := schema.Each(schema.Where(jobs, func(j replica) bool { return j.Guest == m.VMID }), func(j replica) string { return string(j.Target) })
	if len(targets) > 0 && !slices.Contains(targets, m.to.name()) {
		return "it is replicated to " + some(targets) + ", and while it runs can move only there", nil
	}
	for _, disk := range check.Disks {
		if replicated := len(targets) > 0 && (disk.Replicate == nil || bool(*disk.Replicate)); disk.Snapshots != "" && !replicated {
			return "its local disk " + disk.VolID + " has a snapshot and no replica, so it can't move while it runs", err
		}
	}
	return "", err
}

// pinned names a strict node-affinity rule, under which the HA manager would move the guest back.
func (c *cluster) pinned(ctx context.Context, m move) (string, error) {
	if !bool(m.now.HA.Managed) || !c.may.Has("/", "Sys.Audit") {
		return "", nil
	}
	rules, err := pve.Get[[]struct {
		Rule, Resources, Nodes pve.Text
		Strict, Disable        pve.Bool
	}](ctx, c, "/cluster/ha/rules", pve.Params{"type": "node-affinity"})
	if err != nil && !strings.Contains(err.Error(), "not implemented") { // 8 has no rules
		return "", err
	}
	for _, rule := range rules {
		nodes := schema.Each(rule.Nodes.Words(), func(entry string) string {
			name, _, _ := strings.Cut(entry, ":") // a priority may follow
			return name
		})
		if bool(rule.Strict && !rule.Disable) && slices.Contains(rule.Resources.Words(), m.either("vm:", "ct:")+m.VMID.String()) && !slices.Contains(nodes, m.to.name()) {
			return fmt.Sprintf("the strict HA rule %s keeps it on %s", rule.Rule, some(nodes)), nil
		}
	}
	return "", nil
}

// plainObstacle is what the guest's config and the cluster's resources show.
func (c *cluster) plainObstacle(m move) string {
	if lock := m.config["lock"]; lock != "" {
		return fmt.Sprintf("it is locked (%s)", lock)
	}
	if m.now.HA.Managed && m.to.HAState == "maintenance" {
		return m.to.name() + " is in HA maintenance"
	}
	for _, name := range schema.Each(m.config.volumes(), m.config.storage) {
		seen := schema.Where(c.stores, func(st store) bool { return st.id() == name })
		if len(seen) > 0 && !slices.ContainsFunc(seen, func(st store) bool { return st.Node == m.to.Node }) {
			return fmt.Sprintf("%s lacks the storage %s", m.to.Node, name)
		}
	}
	for _, key := range c.onLocalStorage(m.subject, m.config.owned()) {
		if isLinked(m.config.volume(key)) {
			return "its local disk " + key + " is a linked clone"
		}
	}
	for _, key := range m.config.binds() {
		if m.config[key].Property("shared") != "1" {
			return "it has the local bind mount " + key
		}
	}
	return ""
}

// preconditions is Proxmox's own check of a migration.
type preconditions struct {
	Devices []string `json:"local_resources"`
	Disks   []struct {
		VolID     string
		CDROM     pve.Bool
		Replicate *pve.Bool
		Snapshots pve.Text `json:"referenced_in_snapshot"`
	} `json:"local_disks"`
	Along []string `json:"dependent-ha-resources"`
	// A node that is allowed may be listed too, with no reason.
	BarredVM        map[string]barred `json:"not_allowed_nodes"`
	BarredContainer map[string]barred `json:"not-allowed-nodes"`
}

type barred struct {
	Stores   []string                      `json:"unavailable_storages"`
	Mappings []string                      `json:"unavailable-resources"`
	Rules    []struct{ SID, Cause string } `json:"blocking-ha-resources"`
}

func (p preconditions) against(node string) string {
	if len(p.Devices) > 0 {
		return "it uses the local device " + strings.Join(p.Devices, ", ")
	}
	for _, disk := range p.Disks {
		if bool(disk.CDROM) && !strings.Contains(disk.VolID, "cloudinit") {
			return "it has the local CD " + disk.VolID + " inserted"
		}
	}
	return cmp.Or(p.BarredVM[node].reason(node), p.BarredContainer[node].reason(node))
}

func (b barred) reason(node string) string {
	switch {
	case len(b.Stores) > 0:
		return node + " lacks the storage " + some(b.Stores)
	case len(b.Mappings) > 0:
		return node + " has no mapping for " + some(b.Mappings)
	case len(b.Rules) > 0:
		return fmt.Sprintf("an HA rule keeps it off %s (%s, %s)", node, b.Rules[0].Cause, b.Rules[0].SID)
	default:
		return ""
	}
}
