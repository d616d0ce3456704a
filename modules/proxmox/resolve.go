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

type node struct{ resource }

func (n node) name() string          { return string(n.Node) }
func (n node) path() string          { return pve.Path("nodes", n.Node) }
func (n node) object() schema.Object { return schema.Object{Name: n.name(), ID: "node/" + n.name()} }

// reachable is an error for a node that is down. One whose status is unknown has only stopped
// reporting, and may well answer.
func (n node) reachable() error {
	if n.Status == "offline" {
		return schema.Errorf(schema.Unavailable, "node %s is offline", n.Node)
	}
	return nil
}

func (c *cluster) nodeOf(r resource) node {
	if i := slices.IndexFunc(c.nodes, func(n node) bool { return n.Node == r.Node }); i >= 0 {
		return c.nodes[i]
	}
	return node{resource{Node: r.Node, Status: "offline"}}
}

func (c *cluster) node(name string) (node, error) {
	if i := slices.IndexFunc(c.nodes, func(n node) bool { return strings.EqualFold(n.name(), strings.TrimSpace(name)) }); i >= 0 {
		return c.nodes[i], nil
	}
	names := schema.Each(c.nodes, node.name)
	return node{}, schema.Missing("node", name, nil).Hint("The nodes are %s", some(names))
}

// liveNode finds a node that is up.
func (c *cluster) liveNode(name string) (node, error) {
	n, err := c.node(name)
	if err != nil {
		return n, err
	}
	return n, n.reachable()
}

// nodesNamed is one node, or all if the name is empty.
func (c *cluster) nodesNamed(ctx context.Context, name string) ([]node, error) {
	if name == "" {
		return c.nodes, nil
	}
	n, err := c.node(name)
	if err != nil {
		return nil, err
	}
	return []node{n}, schema.Touch(ctx, n.object())
}

type nodeInput struct {
	Node string `json:"node" arg:"required,name" from:"pve_nodes.node"`
}

type nodeFilter struct {
	Node string `json:"node" arg:"name"`
}

func findNode(ctx context.Context, r pve.Reader, name string) (*cluster, node, error) {
	c, err := survey(ctx, r)
	if err != nil {
		return nil, node{}, err
	}
	nodes, err := c.nodesNamed(ctx, name)
	if err != nil {
		return nil, node{}, err
	}
	return c, nodes[0], nodes[0].reachable()
}

// fromNodes reads a list below each of the nodes, and makes rows of it.
func fromNodes[In, Out any](ctx context.Context, r pve.Reader, nodes []node, path string, query pve.Params, rows func(node, []In) []Out) (schema.Page[Out], error) {
	return gather(ctx, nodes, func(ctx context.Context, n node) ([]Out, error) {
		if err := n.reachable(); err != nil {
			return nil, err
		}
		list, err := pve.Get[[]In](ctx, r, n.path()+path, query)
		return rows(n, list), err
	})
}

func surveyNodes(ctx context.Context, r pve.Reader, name string) (*cluster, []node, error) {
	c, err := survey(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	nodes, err := c.nodesNamed(ctx, name)
	return c, nodes, err
}

// guest is a VM or a container. On a node that has been down for five minutes it has no name.
type guest struct{ resource }

func (g guest) isVM() bool   { return g.Type == "qemu" }
func (g guest) name() string { return cmp.Or(string(g.Name), g.VMID.String()) }
func (g guest) path() string { return pve.Path("nodes", g.Node, g.Type, g.VMID) }
func (g guest) acl() string  { return pve.Path("vms", g.VMID) }
func (g guest) kind() string { return g.either("vm", "container") }

func (g guest) either(vm, container string) string {
	if g.isVM() {
		return vm
	}
	return container
}

func (g guest) String() string {
	if g.Name == "" {
		return fmt.Sprintf("%s %d on %s", g.either("VM", "container"), g.VMID, g.Node)
	}
	return fmt.Sprintf("%s %s (%d) on %s", g.either("VM", "container"), g.Name, g.VMID, g.Node)
}

func (g guest) object() schema.Object {
	return schema.Object{Name: g.name(), ID: g.Type + "/" + g.VMID.String(), Aliases: []string{g.VMID.String()}}
}

// placed has the rules that ask or deny for some nodes or storage apply to an object that a change puts there, or takes from there.
func placed(object schema.Object, places ...string) schema.Object {
	object.Roles = schema.Where(places, func(name string) bool { return name != "" })
	return object
}

func (c *cluster) guestWithID(vmid string) (guest, bool) {
	if i := slices.IndexFunc(c.guests, func(g guest) bool { return g.VMID.String() == vmid }); i >= 0 {
		return c.guests[i], true
	}
	return guest{}, false
}

// guest finds a guest by VMID or name, and shows it to the rules.
func (c *cluster) guest(ctx context.Context, name string) (guest, error) {
	if g, ok := c.guestWithID(name); ok {
		return g, schema.Touch(ctx, g.object())
	}
	found := schema.Where(c.guests, func(g guest) bool { return strings.EqualFold(string(g.Name), name) })
	if len(found) == 1 {
		return found[0], schema.Touch(ctx, found[0].object())
	}
	if len(found) > 1 {
		return guest{}, schema.Errorf(schema.Conflict, "the name %q is ambiguous: %s", name, some(schema.Each(found, guest.String))).Hint("Give the VMID")
	}
	missing := schema.Missing("guest", name, schema.Each(c.guests, guest.name))
	if nameless := schema.Where(c.guests, func(g guest) bool { return g.Name == "" }); len(nameless) > 0 && !isVMID(name) {
		missing.Code = schema.Unavailable
		missing.Message += " is known, but it may be one whose node does not report its name: " + some(schema.Each(nameless, guest.String))
	} else if !c.may.HasAll("/vms", "VM.Audit") {
		missing.Code = schema.Denied
		missing.Message += " is visible, but the API token lacks VM.Audit on /vms, so whether it exists is unknown"
	}
	return guest{}, missing
}

func isVMID(text string) bool { return len(text) >= 3 && strings.Trim(text, "0123456789") == "" }

type guestInput struct {
	Guest string `json:"guest" arg:"required,name" help:"Name or VMID" from:"pve_guests.vmid"`
}

// findGuest finds a guest whose node is up.
func findGuest(ctx context.Context, r pve.Reader, name string) (*cluster, guest, error) {
	c, err := survey(ctx, r)
	if err != nil {
		return nil, guest{}, err
	}
	g, err := c.guest(ctx, name)
	if err == nil && c.nodeOf(g.resource).reachable() != nil {
		err = schema.Errorf(schema.Unavailable, "the state of %s is unknown, as that node is offline", g)
	}
	return c, g, err
}

// guestFilter turns a list's optional guest into a VMID, which may be that of a deleted guest.
func (c *cluster) guestFilter(ctx context.Context, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	g, err := c.guest(ctx, name)
	if schema.Is(err, schema.NotFound) && isVMID(name) {
		return name, schema.Touch(ctx, schema.Object{Name: name})
	}
	return g.VMID.String(), err
}
