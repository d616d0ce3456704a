package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

func cloneTools(m module) {
	schema.Write(m, "pve_guest_clone", "Copy a guest or template to a new, stopped guest.", planClone, create).Slow(longTask).
		Keywords("duplicate vm, new vm from template, copy lxc, test copy, provision, deploy virtual machine, linked clone, create vm")
}

type vmidInput struct {
	VMID int `json:"vmid" min:"100" max:"999999999" help:"Default the next free"`
}

// creation is a planned call that makes a guest.
type creation struct {
	// request's guest is the new one. Without a VMID it gets the one that is free when the change
	// runs, so that approvals which wait side by side do not compete for one.
	request
	idParam string
}

func (n creation) String() string {
	if n.guest.VMID == 0 {
		return fmt.Sprintf("%s %s (next free VMID) on %s", n.guest.either("VM", "container"), n.guest.Name, n.guest.Node)
	}
	return n.guest.String()
}

func (n creation) object() schema.Object {
	object := schema.Object{Name: string(n.guest.Name), ID: "new/" + string(n.guest.Node)}
	if n.guest.VMID != 0 {
		object.Aliases = []string{n.guest.VMID.String()}
	}
	return object
}

// newGuest checks that a guest can be made under a name and a VMID.
func (c *cluster) newGuest(ctx context.Context, kind, name string, vmid int, on node) (guest, error) {
	g := guest{resource{Type: kind, Name: pve.Text(name), VMID: pve.Int(vmid), Node: on.Node}}
	const label = `[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?`
	if !regexp.MustCompile(`^`+label+`(\.`+label+`)*$`).MatchString(name) || isVMID(name) {
		return g, schema.Errorf(schema.Invalid, "name must be a host name, of letters, digits and -, and not a number")
	}
	if taken := schema.Where(c.guests, func(other guest) bool { return strings.EqualFold(other.name(), name) || other.VMID == g.VMID }); len(taken) > 0 {
		return g, schema.Errorf(schema.Conflict, "%s exists already", taken[0]).Hint("Choose a name and a VMID that are free")
	}
	free, err := pve.Get[pve.Int](ctx, c, "/cluster/nextid", pve.Params{}.With("vmid", number(vmid)))
	if schema.Is(err, schema.Invalid) {
		return g, schema.Errorf(schema.Conflict, "VMID %d is in use", vmid)
	} else if err != nil {
		return g, err
	}
	return g, c.may.Need(pve.Path("vms", free), "VM.Allocate")
}

func create(ctx context.Context, c *pve.Client, n creation) (reversible, error) {
	if n.guest.VMID == 0 {
		quick, cancel := afterwards(ctx)
		defer cancel()
		if err := c.Get(quick, "/cluster/nextid", nil, &n.guest.VMID); err != nil {
			return reversible{}, schema.Unsent(err)
		}
	}
	n.params[n.idParam] = n.guest.VMID.String()
	made, err := perform(ctx, c, n.request)
	if err != nil {
		return reversible{}, err
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	result := reversible{changed: made}
	// A copy of a protected guest is protected too, and can't be deleted.
	if settings, err := pve.Get[config](ctx, c, n.guest.path()+"/config", nil); err == nil && !settings.on("protection") {
		result.Undo = n.guest.undo("pve_guest_delete")
	}
	return result, nil
}

type cloneInput struct {
	guestInput
	Name string `json:"name" arg:"required" max:"253"`
	vmidInput
	Node    string `json:"node"`
	Storage string `json:"storage"`
	Linked  bool   `json:"linked" help:"Share a template's disks"`
}

func planClone(ctx context.Context, r pve.Reader, in cloneInput) (plan schema.Plan[creation], err error) {
	c, s, err := findSubject(ctx, r, in.Guest, "VM.Clone")
	if err != nil {
		return plan, err
	}
	to, err := c.liveNode(cmp.Or(in.Node, string(s.Node)))
	switch {
	case err != nil:
		return plan, err
	case in.Linked && (!s.template() || in.Storage != ""):
		return plan, schema.Errorf(schema.Conflict, "a linked clone needs a template, and stays on that template's storage")
	}
	if reason := c.cloneObstacle(s, to, in); reason != "" {
		return plan, schema.Errorf(schema.Conflict, "%s can't be cloned: %s", s.guest, reason)
	}
	g, err := c.newGuest(ctx, s.Type, in.Name, in.VMID, to)
	if err != nil {
		return plan, err
	}
	params := pve.Params{s.either("name", "hostname"): in.Name, "full": pve.Flag(!in.Linked)}
	if to.Node != s.Node {
		params["target"] = to.name()
	}
	n := creation{request{g, http.MethodPost, s.path() + "/clone", params}, "newid"}
	summary := fmt.Sprintf("Clone %s to the new %s", s.guest, n)
	if in.Linked {
		summary += ", linked to the template's disks"
	}
	if in.Storage != "" {
		st, err := c.storeFor(to, s.either("images", "rootdir"), in.Storage)
		if err != nil {
			return plan, err
		}
		if to.Node != s.Node && !bool(st.Shared) {
			return plan, schema.Errorf(schema.Conflict, "a clone for another node has to be on shared storage, and %s is not", st.id()).Hint("Leave out storage, or migrate the clone afterwards")
		}
		params["storage"], summary = st.id(), summary+", with its disks on "+st.id()
	}
	if s.config.on("onboot") {
		summary += ". Like the original, it starts when its node boots"
	}
	return schema.Plan[creation]{
		Summary: summary, Objects: append(s.objects(), placed(n.object(), to.name(), params["storage"])), Makes: []schema.Object{n.object()}, Data: n,
		Details: append(s.config.diskDetail("Disks that are cloned", s.config.owned()), detail("Fixed addresses that both will have", s.config.addresses())...),
	}, nil
}

// cloneObstacle says why Proxmox would refuse a clone.
func (c *cluster) cloneObstacle(s subject, to node, in cloneInput) string {
	local := c.onLocalStorage(s, s.config.volumes())
	switch {
	case !s.isVM() && s.now.up():
		return "it is running, and Proxmox clones only a stopped container"
	case s.now.up() && s.config["tpmstate0"] != "":
		return "it is running, and Proxmox clones a VM with a TPM only while it is stopped"
	case len(s.config.binds()) > 0:
		return "it has the bind mount " + some(s.config.binds())
	case len(s.config.devices()) > 0:
		return "only root may copy its passed-through device " + some(s.config.devices())
	// A container's disks are judged by where they go, and a VM's by where they are too.
	case to.Node != s.Node && len(local) > 0 && (s.isVM() || in.Storage == ""):
		return "it has " + some(local) + " on local storage. Clone it on its own node, then migrate the clone"
	default:
		return ""
	}
}
