package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

func maintenanceTools(m module) {
	schema.Write(m, "pve_node_drain", "Migrate every guest off a node, one by one.", planDrain, drain).Slow(longTask).
		Keywords("evacuate, empty node, maintenance, move all vms, clear hypervisor, bulk migrate, before hardware work, vacate")
	schema.Critical(m, "pve_node_reboot", "Reboot a node. The guests on it go down.", planNodeReboot, rebootNode).Slow(time.Hour).
		Keywords("restart hypervisor, restart proxmox host, new kernel, reboot server, after updates, cycle node, restart pve, bounce node")
}

// findResidents finds a node and all its guests, which a change to the node has to name.
func findResidents(ctx context.Context, r pve.Reader, name string) (*cluster, node, []subject, error) {
	c, n, err := findNode(ctx, r, name)
	if err != nil {
		return nil, n, nil, err
	}
	if !c.may.HasAll("/vms", "VM.Audit") {
		return nil, n, nil, pve.Lacks("VM.Audit on /vms, so it can't tell which guests this would affect")
	}
	residents, errs := schema.Map(ctx, atOnce, c.guestsOn(n), func(ctx context.Context, g guest) (subject, error) { return identify(ctx, r, g) })
	return c, n, residents, cmp.Or(errs...)
}

type drainInput struct {
	nodeInput
	To string `json:"to" help:"Default the nodes with most free memory"`
}

type stay struct {
	VMID   pve.Int `json:"vmid"`
	Name   string  `json:"name"`
	Reason string  `json:"reason"`
}

type evacuation struct {
	moves []move
	stays []stay
}

func planDrain(ctx context.Context, r pve.Reader, in drainInput) (plan schema.Plan[evacuation], err error) {
	c, n, residents, err := findResidents(ctx, r, in.Node)
	if err != nil {
		return plan, err
	}
	others := schema.Where(c.nodes, func(other node) bool { return other.Status == "online" && other.HAState != "maintenance" })
	if in.To != "" {
		to, err := c.liveNode(in.To)
		if err != nil {
			return plan, err
		}
		others = []node{to}
	}
	if others = schema.Where(others, func(other node) bool { return other.Node != n.Node }); len(others) == 0 {
		return plan, schema.Errorf(schema.Conflict, "there is no other node to move the guests of %s to", n.Node)
	}
	// The approval holds for these destinations. Which guest goes to which follows the load, and may drift.
	destinations := schema.Each(others, node.name)
	plan.Objects = []schema.Object{placed(schema.Object{Name: n.name(), ID: "node/" + n.name() + ">" + strings.Join(destinations, ",")}, destinations...)}
	var moving, staying []string
	for _, s := range residents {
		m, reason, err := c.place(ctx, s, others, plan.Data.moves)
		if err != nil {
			return plan, err
		}
		if reason != "" {
			plan.Data.stays, staying = append(plan.Data.stays, stay{s.VMID, s.name(), reason}), append(staying, s.name()+", as "+reason)
			continue
		}
		details, err := m.details(ctx, c)
		if err != nil {
			return plan, err
		}
		plan.Data.moves, plan.Details = append(plan.Data.moves, m), append(plan.Details, details...)
		plan.Effects = append(plan.Effects, s.effect(s.fate(s.now.up())))
		moving = append(moving, fmt.Sprintf("%s (%d, %s)", s.name(), s.VMID, m.how()))
	}
	if len(moving) == 0 {
		return plan, schema.Errorf(schema.Conflict, "no guest can be moved off %s: %s", n.Node, cmp.Or(strings.Join(staying, ". "), "it has none"))
	}
	plan.Summary = fmt.Sprintf("Migrate %s from %s to %s: %s", schema.Count(len(moving), "guest"), n.Node, strings.Join(destinations, " or "), strings.Join(moving, ", "))
	if len(staying) > 0 {
		left := "Left behind: " + strings.Join(staying, ". ")
		plan.Summary += ". " + left
		// Which guests stay is bound. The reason is that of the node with least free memory.
		plan.Drifts = []schema.Drift{{Shown: left, Bound: fmt.Sprint(schema.Each(plan.Data.stays, func(s stay) pve.Int { return s.VMID }))}}
	}
	if slices.ContainsFunc(plan.Data.moves, move.restarts) {
		plan.Unseen = []string{unseenDependents}
	}
	return plan, nil
}

// place picks the node with most free memory that can take a guest, and books the memory there.
func (c *cluster) place(ctx context.Context, s subject, nodes []node, earlier []move) (m move, reason string, err error) {
	for _, first := range earlier {
		if slices.ContainsFunc(first.along, func(g guest) bool { return g.VMID == s.VMID }) {
			return move{subject: s, to: first.to, carried: true}, "", nil
		}
	}
	if err := c.may.Need(s.acl(), "VM.Migrate"); err != nil {
		return m, "", err
	}
	schema.Sort(nodes, func(a, b node) int { return cmp.Compare(b.MaxMem-b.Mem, a.MaxMem-a.Mem) })
	for i, to := range nodes {
		m = move{subject: s, to: to}
		if reason, err = c.obstacle(ctx, &m); err != nil {
			return m, "", err
		}
		if reason == "" && to.MaxMem > 0 && to.Mem+s.now.Mem > to.MaxMem {
			reason = to.name() + " lacks the memory"
		}
		if reason == "" {
			nodes[i].Mem += s.now.Mem
			break
		}
	}
	return m, reason, nil
}

type drained struct {
	Changed bool      `json:"changed"`
	Empty   bool      `json:"empty" help:"No guest was left behind"`
	Left    []stay    `json:"left,omitempty"`
	Moved   []changed `json:"moved"`
}

func drain(ctx context.Context, c *pve.Client, e evacuation) (drained, error) {
	result := drained{Changed: true, Empty: len(e.stays) == 0, Left: e.stays}
	for i, m := range e.moves {
		schema.Progress(ctx, "guest %d of %d: %s to %s", i+1, len(e.moves), m.name(), m.to.Node)
		moved, err := migrateAgain(ctx, c, m)
		if err != nil {
			// What failed for one guest is likely to fail for the next, so the drain ends here.
			names := schema.Each(e.moves, func(m move) string { return m.name() })
			return drained{}, fmt.Errorf("the drain stopped at %s (moved: %s. Not tried: %s): %w",
				m.name(), cmp.Or(some(names[:i]), "none"), cmp.Or(some(names[i+1:]), "none"), err)
		}
		result.Moved = append(result.Moved, moved)
	}
	return result, nil
}

// migrateAgain looks at a guest afresh before moving it, since its turn may come hours after the plan.
func migrateAgain(ctx context.Context, c *pve.Client, m move) (changed, error) {
	if m.carried {
		now, err := followHA(ctx, c, m)
		m.Node = m.to.Node
		return m.result(now.state(), pve.Outcome{}), err
	}
	quick, cancel := afterwards(ctx)
	defer cancel()
	s, err := identify(quick, c, m.guest)
	if err == nil && s.identity != m.identity {
		err = schema.Errorf(schema.Conflict, "VMID %d is now another guest", m.VMID)
	}
	now := move{subject: s, to: m.to}
	if err == nil && now.restarts() && !m.restarts() {
		err = schema.Errorf(schema.Conflict, "%s has been started since, and its restart was not approved", s.guest)
	}
	if err != nil {
		return changed{}, schema.Unsent(err)
	}
	return migrate(ctx, c, now)
}
