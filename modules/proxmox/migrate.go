package proxmox

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

func migrateTools(m module) {
	schema.Write(m, "pve_guest_migrate", "Move a guest to another node. A VM keeps running, a container restarts.", planMigrate, migrateOne).Slow(longTask).
		Keywords("move vm, live migration, relocate, rebalance, other node, shift lxc, transfer virtual machine, vmotion")
}

type migrateInput struct {
	guestInput
	Node string `json:"node" arg:"required" help:"Where to"`
}

type move struct {
	subject
	to node
	// along are the guests that an HA rule moves with it.
	along []guest
	// carried is set if it is itself moved along with another.
	carried bool
}

func (m move) how() string {
	switch {
	case !m.now.up():
		return "stopped"
	case m.isVM():
		return "live"
	default:
		return "with a restart"
	}
}

// fate is what a move does to a guest.
func (g guest) fate(running bool) string {
	switch {
	case !running:
		return "is moved, and stays stopped"
	case g.isVM():
		return "is moved while it runs"
	default:
		return "is shut down, moved and started again"
	}
}

func (m move) restarts() bool { return m.now.up() && !m.isVM() }

// details shows the disks that are copied, and the settings that a restart puts into effect.
func (m move) details(ctx context.Context, c *cluster) (details []schema.Detail, err error) {
	if m.restarts() {
		details, err = m.pendingDiff(ctx, c)
	}
	local := c.onLocalStorage(m.subject, append(m.config.owned(), m.config.keys("unused")...))
	return append(m.config.diskDetail("Local disks of "+m.name()+" that move", local), details...), err
}

func planMigrate(ctx context.Context, r pve.Reader, in migrateInput) (plan schema.Plan[move], err error) {
	c, s, err := findSubject(ctx, r, in.Guest, "VM.Migrate")
	if err != nil {
		return plan, err
	}
	to, err := c.liveNode(in.Node)
	if err != nil {
		return plan, err
	}
	if to.Node == s.Node {
		return plan, schema.Errorf(schema.Conflict, "%s is on that node already", s.guest)
	}
	m := move{subject: s, to: to}
	if reason, err := c.obstacle(ctx, &m); err != nil {
		return plan, err
	} else if reason != "" {
		return plan, schema.Errorf(schema.Conflict, "%s can't move to %s: %s", s.guest, to.Node, reason)
	}
	summary := fmt.Sprintf("Migrate %s to %s, %s", s.guest, to.Node, m.how())
	if local := c.onLocalStorage(s, s.config.disks()); len(local) > 0 {
		summary += ", copying " + strings.Join(local, ", ")
	}
	if len(m.along) > 0 {
		summary += ". An HA rule moves " + strings.Join(schema.Each(m.along, guest.name), ", ") + " too"
	}
	plan = schema.Plan[move]{Summary: summary, Objects: []schema.Object{placed(s.object(), to.name())}, Data: m}
	if m.restarts() {
		plan.Effects, plan.Unseen = []schema.Effect{s.effect(s.fate(true))}, []string{unseenDependents}
	}
	for _, g := range m.along {
		plan.Effects = append(plan.Effects, schema.Effect{Object: g.object(), What: g.fate(g.Status != "stopped")})
	}
	plan.Details, err = m.details(ctx, c)
	return plan, err
}

func (c *cluster) onLocalStorage(s subject, keys []string) []string {
	return schema.Where(keys, func(key string) bool {
		return slices.ContainsFunc(c.stores, func(st store) bool { return st.id() == s.config.storage(key) && !bool(st.Shared) })
	})
}

func migrateOne(ctx context.Context, c *pve.Client, m move) (reversible, error) {
	result, err := migrate(ctx, c, m)
	return reversible{result, m.undo("pve_guest_migrate", "node", string(m.Node))}, err
}

func migrate(ctx context.Context, c *pve.Client, m move) (changed, error) {
	params := pve.Params{"target": m.to.name()}
	if m.now.up() && m.isVM() {
		params["online"], params["with-local-disks"] = "1", "1"
	} else if m.now.up() {
		params["restart"] = "1"
	}
	moved := m.guest
	moved.Node = m.to.Node
	result, err := perform(ctx, c, request{moved, http.MethodPost, m.path() + "/migrate", params})
	if err != nil || !m.now.HA.Managed {
		return result, err
	}
	now, err := followHA(ctx, c, m)
	result.Status = now.state()
	return result, err
}

// followHA waits for the HA manager to move a guest. Where it fails, the only sign is that the
// guest leaves the state migrate and is still on its node.
func followHA(ctx context.Context, r pve.Reader, m move) (current, error) {
	start, began, gone := time.Now(), false, false
	over := poll(ctx, longTask, m.String()+" to move", func(ctx context.Context) bool {
		now, err := m.current(ctx, r)
		moving := now.HA.State == "migrate" || now.HA.State == "relocate" || now.Lock == "migrate"
		began, gone = began || moving, schema.Is(err, schema.NotFound)
		return gone || err == nil && !moving && (began || time.Since(start) > haLimit)
	})
	switch {
	case !over:
		return current{}, schema.Errorf(schema.Timeout, "the HA manager took the request, and %s was not seen to move", m.guest)
	case !gone:
		return current{}, schema.Errorf(schema.Failed, "the HA manager did not move %s, which is still on %s", m.name(), m.Node).Hint("pve_tasks may say why")
	}
	moved := m.guest
	moved.Node = m.to.Node
	return settle(ctx, r, moved, haLimit, func(now current) bool { return now.Lock == "" && now.up() == m.now.up() })
}
