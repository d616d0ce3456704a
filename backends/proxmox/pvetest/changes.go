package pvetest

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/schema/jsontree"
)

func (g *Guest) become(status string) {
	if g.Status = status; status == "running" {
		g.Boots++
		maps.Copy(g.Config, g.Pending)
		clear(g.Pending)
		delete(g.Config, "lock")
		if g.DiesAtStart {
			g.Status = "stopped"
		}
	}
}

// viaHA forks a task that only passes a request on. The HA manager acts on it some time later.
func (c *call) viaHA(kind string, work func(*Guest)) value {
	g := c.guest
	return c.fork(kind, fmt.Sprint(g.VMID), func(*Task) string {
		c.after(5*c.TaskTime, func() { work(g) })
		return ""
	})
}

func power(action, status string) func(*call) value {
	return func(c *call) value {
		if c.guest.HA != "" && action != "reboot" && action != "resume" {
			return c.viaHA("ha"+strings.Replace(action, "shutdown", "stop", 1), func(g *Guest) {
				g.become(status)
				g.HA = strings.Replace(status, "running", "started", 1)
			})
		}
		return c.guestTask(action, func(g *Guest) string {
			// A shutdown holds the guest's config until it ends.
			hung := find(c.Tasks, func(t *Task) bool {
				return t.Exit == "" && t.Type == g.either("qm", "vz")+"shutdown" && t.ID == fmt.Sprint(g.VMID) && action == "stop"
			})
			if hung != nil && c.on("overrule-shutdown") && (hung.User == TokenID || c.may("/nodes/"+g.Node, "Sys.Modify")) {
				hung.finish("received interrupt")
			}
			switch {
			case hung != nil && hung.Exit == "":
				return fmt.Sprintf("can't lock file '/var/lock/qemu-server/lock-%d.conf' - got timeout", g.VMID)
			case action == "start" && g.up():
				return fmt.Sprintf("%s %d already running", g.either("VM", "CT"), g.VMID)
			case action == "reboot" && g.isVM(): // qmeventd starts it again
				g.become("stopped")
				c.after(2*c.TaskTime, func() { g.become(status) })
			default:
				g.become(status)
			}
			return ""
		})
	}
}

// onlyFor refuses the parameters that the other type of guest takes.
func (c *call) onlyFor(vm, container string) {
	for key := range strings.FieldsSeq(c.guest.either(container, vm)) {
		if c.params[key] != "" {
			badParam(key, notInSchema)
		}
	}
}

func (c *call) snapshot() value {
	c.onlyFor("vmstate", "")
	return c.guestTask("snapshot", func(g *Guest) string {
		g.Snapshots = append(g.Snapshots, Snapshot{c.params["snapname"], g.Parent, c.params["description"], time.Now(), c.on("vmstate"), maps.Clone(g.Config), ""})
		g.Parent = c.params["snapname"]
		return ""
	})
}

func (c *call) withSnapshot(action string, work func(g *Guest, i int) string) value {
	return c.guestTask(action, func(g *Guest) string {
		if i := slices.IndexFunc(g.Snapshots, func(s Snapshot) bool { return s.Name == c.params["snapname"] }); i >= 0 {
			return work(g, i)
		}
		return fmt.Sprintf("snapshot '%s' does not exist", c.params["snapname"])
	})
}

func (c *call) rollback() value {
	if c.on("start") && c.guest.isVM() && c.version > 8 {
		c.need(c.guest.acl(), "VM.PowerMgmt")
	}
	return c.withSnapshot("rollback", func(g *Guest, i int) string {
		to := g.Snapshots[i]
		storage, volume, _ := g.disk(g.disks()[0])
		if c.Store(storage).Type == "zfspool" && slices.ContainsFunc(g.Snapshots, func(s Snapshot) bool { return s.Time.After(to.Time) }) {
			return fmt.Sprintf("can't rollback, '%s' is not most recent snapshot on '%s'", to.Name, volume)
		}
		if to.Config != nil {
			g.Config = maps.Clone(to.Config)
		}
		if g.Parent, g.Status = to.Name, "stopped"; to.RAM {
			g.become("running")
		} else if c.on("start") { // in a task of its own, which this one does not wait for
			c.after(5*c.TaskTime, func() { g.become("running") })
		}
		return ""
	})
}

func (c *call) deleteSnapshot() value {
	return c.withSnapshot("delsnapshot", func(g *Guest, i int) string {
		if g.Parent == g.Snapshots[i].Name {
			g.Parent = g.Snapshots[i].Parent
		}
		g.Snapshots = slices.Delete(g.Snapshots, i, i+1)
		return ""
	})
}

func (c *call) checkDigest() {
	if digest := c.params["digest"]; digest != "" && digest != c.guest.digest() {
		die(500, "%s", c.guest.either("checksum mismatch (file change by other user?)", "detected modified configuration - file changed by other user? Try again."))
	}
}

func (c *call) configure() value {
	c.checkDigest()
	g := c.guest
	if !c.quorate() {
		die(500, "unable to open file '/etc/pve/nodes/%s/%s/%d.conf.tmp.1234' - Permission denied", g.Node, g.either("qemu-server", "lxc"), g.VMID)
	}
	for key, privilege := range map[string]string{"cores": "CPU", "memory": "Memory", "onboot": "Options", "tags": "Options", "description": "Options"} {
		text, given := c.params[key]
		if !given {
			continue
		}
		if c.need(g.acl(), "VM.Config."+privilege); g.isVM() && g.up() && privilege != "Options" {
			g.Pending[key] = text
		} else {
			g.Config[key] = text
		}
	}
	for key := range strings.SplitSeq(c.params["delete"], ",") {
		delete(g.Config, key)
	}
	return jsontree.Null()
}

func (c *call) resize() value {
	c.checkDigest()
	g, key := c.guest, c.params["disk"]
	storage, _, old := g.disk(key)
	c.need("/storage/"+storage, "Datastore.AllocateSpace")
	return c.fork("resize", fmt.Sprint(g.VMID), func(*Task) string {
		size, _ := strconv.ParseInt(strings.TrimSuffix(c.params["size"], "G"), 10, 64)
		if strings.HasPrefix(c.params["size"], "+") {
			size += old
		}
		if size < old {
			return "shrinking disks is not supported"
		}
		g.Config[key] = regexp.MustCompile(`size=\w+`).ReplaceAllString(g.Config[key], fmt.Sprintf("size=%dG", size))
		return ""
	})
}

// allocate checks what making a guest takes.
func (c *call) allocate(vmid int, storage string) {
	c.need(fmt.Sprint("/vms/", vmid), "VM.Allocate")
	c.need("/storage/"+storage, "Datastore.AllocateSpace")
	c.need("/sdn/zones/localnetwork/vmbr0", "SDN.Use")
	if c.Guest(vmid) != nil && !c.on("force") {
		die(500, "unable to create VM %d: config file already exists", vmid)
	}
}

func (c *call) clone() value {
	c.onlyFor("name", "hostname")
	storage, _, _ := c.guest.disk(c.guest.disks()[0])
	storage, vmid := cmp.Or(c.params["storage"], storage), c.number("newid", 0)
	c.allocate(vmid, storage)
	if c.params["target"] != "" && !c.Store(storage).Shared {
		die(500, "can't clone to non-shared storage '%s'", storage)
	}
	if device := c.guest.Config["hostpci0"]; strings.HasPrefix(device, "mapping=") {
		c.need("/mapping/pci/"+strings.TrimPrefix(device, "mapping="), "Mapping.Use")
	} else if device != "" {
		die(500, "only root can set 'hostpci0' config for non-mapped devices")
	}
	if !c.guest.isVM() && c.guest.up() {
		die(500, "Full clone of a running container is only possible from a snapshot")
	}
	return c.guestTask("clone", func(g *Guest) string {
		clone := c.copyOf(g, vmid, c.params["name"]+c.params["hostname"], cmp.Or(c.params["target"], g.Node), storage)
		if key := clone.disks()[0]; !c.on("full") && g.Config["template"] == "1" {
			clone.Config[key] = strings.Replace(clone.Config[key], ":", fmt.Sprintf(":base-%d-disk-0/", g.VMID), 1)
		}
		return ""
	})
}

// create makes a guest from a template or a backup.
func (c *call) create(kind, source string) value {
	storage, size, _ := strings.Cut(cmp.Or(c.params["rootfs"], c.params["storage"], "local"), ":")
	vmid := c.number("vmid", 0)
	c.allocate(vmid, storage)
	v := c.volume(source)
	if !c.sees(v) {
		die(403, "Permission check failed")
	}
	action := "create"
	if kind == "qemu" || c.on("restore") {
		action = "restore"
	}
	return c.fork((&Guest{Type: kind}).either("qm", "vz")+action, fmt.Sprint(vmid), func(*Task) string {
		g := c.AddGuest(vmid, kind, c.params["name"]+c.params["hostname"], c.node.Name, "stopped", storage)
		// pvestatd saw it while its config had no name yet.
		g.ReportedName, g.Reported = fmt.Sprint(g.either("VM ", "CT"), vmid), "stopped"
		c.after(10*time.Second, func() { g.ReportedName, g.Reported = "", "" })
		for _, key := range []string{"cores", "memory", "onboot", "features"} {
			if c.params[key] != "" {
				g.Config[key] = c.params[key]
			}
		}
		if net := c.params["net0"]; net != "" {
			g.Config["net0"] = net + ",hwaddr=" + strings.ToUpper(g.mac())
			g.Config["rootfs"] = strings.Replace(g.Config["rootfs"], "32G", size+"G", 1)
		}
		return ""
	})
}

func (c *call) destroy() value {
	switch g := c.guest; {
	case g.Config["protection"] == "1":
		die(500, "can't remove VM %d - protection mode enabled", g.VMID)
	case g.up():
		die(500, "VM %d is running - destroy failed", g.VMID)
	case g.HA != "" && !c.on("purge"):
		die(500, "unable to remove VM %d - used in HA resources and purge parameter not set.", g.VMID)
	}
	return c.guestTask("destroy", func(g *Guest) string {
		c.RemoveGuest(g.VMID)
		return ""
	})
}

// RemoveGuest takes a guest away, and leaves its backups.
func (s *State) RemoveGuest(vmid int) {
	s.Guests = slices.DeleteFunc(s.Guests, func(g *Guest) bool { return g.VMID == vmid })
}
