package proxmox

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"path"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

func createTools(m module) {
	schema.Write(m, "pve_container_create", "Create a stopped, unprivileged container from an OS template.", planCreate, create).Slow(longTask).
		Keywords("new lxc, make container, debian container, set up ct, provision lxc, fresh system, sandbox, os template")
}

type createInput struct {
	Name     string `json:"name"     arg:"required" max:"253"`
	Node     string `json:"node"     arg:"required,name"`
	Template string `json:"template" arg:"required" help:"A vztmpl volume, or part of its name"`
	vmidInput
	Storage string `json:"storage"`
	DiskGB  int    `json:"disk_gb" default:"8"   min:"1" max:"1048576"`
	Cores   int    `json:"cores"   default:"1"   min:"1" max:"8192"`
	Memory  int    `json:"memory"  default:"512" min:"16" help:"MB"`
	Bridge  string `json:"bridge"  default:"vmbr0"`
	IP      string `json:"ip"      default:"dhcp" help:"IPv4 CIDR"`
	Gateway string `json:"gateway"`
	SSHKey  string `json:"ssh_key" help:"Public key for root"`
}

// network builds net0. Each part is checked, since a comma in one would add a setting of its own.
func (in createInput) network() (setting, phrase string, err error) {
	if !regexp.MustCompile(`^[\w.-]{1,15}$`).MatchString(in.Bridge) {
		return "", "", schema.Errorf(schema.Invalid, "bridge must be the name of one, such as vmbr0")
	}
	ip := strings.ToLower(strings.TrimSpace(in.IP))
	if prefix, err := netip.ParsePrefix(ip); ip != "dhcp" && (err != nil || !prefix.Addr().Is4()) {
		return "", "", schema.Errorf(schema.Invalid, "ip must be dhcp, or an IPv4 address with its prefix, such as 192.0.2.10/24")
	}
	setting, phrase = "name=eth0,bridge="+in.Bridge+",ip="+ip, ip+" on "+in.Bridge
	if in.Gateway == "" {
		return setting, phrase, nil
	}
	gateway, err := netip.ParseAddr(strings.TrimSpace(in.Gateway))
	if err != nil || !gateway.Is4() || ip == "dhcp" {
		return "", "", schema.Errorf(schema.Invalid, "gateway must be an IPv4 address, and goes with a fixed ip")
	}
	return setting + ",gw=" + gateway.String(), phrase + " via " + gateway.String(), nil
}

// access checks root's key, and names it for the approver.
func (in createInput) access() (phrase string, err error) {
	if in.SSHKey == "" {
		return "no password or key for root", nil
	}
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(in.SSHKey))
	if err != nil || len(options) > 0 || strings.ContainsAny(strings.TrimSpace(in.SSHKey), "\r\n") {
		return "", schema.Errorf(schema.Invalid, "ssh_key must be one public key, as in an id_ed25519.pub file")
	}
	return "root access for " + ssh.FingerprintSHA256(key), nil
}

func planCreate(ctx context.Context, r pve.Reader, in createInput) (plan schema.Plan[creation], err error) {
	net0, network, err := in.network()
	if err != nil {
		return plan, err
	}
	access, err := in.access()
	if err != nil {
		return plan, err
	}
	c, on, err := findNode(ctx, r, in.Node)
	if err != nil {
		return plan, err
	}
	g, err := c.newGuest(ctx, "lxc", in.Name, in.VMID, on)
	if err != nil {
		return plan, err
	}
	st, err := c.storeFor(on, "rootdir", in.Storage)
	if err != nil {
		return plan, err
	}
	template, err := c.template(ctx, on, strings.TrimSpace(in.Template))
	if err != nil {
		return plan, err
	}
	// Nesting is what Proxmox's own wizard sets, and systemd in a container needs it.
	n := creation{request{g, http.MethodPost, on.path() + "/lxc", pve.Params{
		"hostname": in.Name, "ostemplate": template, "rootfs": fmt.Sprintf("%s:%d", st.id(), in.DiskGB), "net0": net0,
		"cores": number(in.Cores), "memory": number(in.Memory), "unprivileged": "1", "features": "nesting=1",
	}.With("ssh-public-keys", strings.TrimSpace(in.SSHKey))}, "vmid"}
	object := placed(n.object(), on.name(), st.id())
	object.ID += "/" + st.id() + "/" + template
	return schema.Plan[creation]{
		Summary: fmt.Sprintf("Create the unprivileged %s from %s, with %s, %d MB of memory, %d GB on %s, %s, and %s",
			n, template, schema.Count(in.Cores, "core"), in.Memory, in.DiskGB, st.id(), network, access),
		Objects: []schema.Object{object}, Makes: []schema.Object{n.object()}, Data: n,
	}, nil
}

func (c *cluster) template(ctx context.Context, on node, name string) (string, error) {
	stores := schema.Where(c.stores, func(s store) bool { return s.Node == on.Node && s.holds("vztmpl") })
	page, err := c.volumes(ctx, stores, pve.Params{"content": "vztmpl"})
	if err != nil {
		return "", err
	}
	all := schema.Each(page.Items, func(v volume) string { return v.VolID })
	found := schema.Where(all, func(id string) bool { return id == name })
	if len(found) == 0 {
		found = schema.Where(all, func(id string) bool { return schema.Contains(path.Base(id), name) })
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return "", schema.Errorf(schema.Invalid, "template fits several: %s", some(found))
	case len(page.Skipped) > 0:
		return "", schema.Errorf(schema.Unavailable, "the template may be on %s: %s", page.Skipped[0].Source, page.Skipped[0].Reason)
	case len(all) == 0:
		return "", schema.Errorf(schema.NotFound, "%s has no container templates", on.Node).Hint("The operator can fetch one with pveam download")
	default:
		return "", schema.Missing("template", name, nil).Hint("%s has %s", on.Node, some(all))
	}
}
