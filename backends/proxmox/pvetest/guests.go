package pvetest

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"labhand/schema/jsontree"
)

func (g *Guest) memory() int64 {
	mb, _ := strconv.ParseInt(g.Config["memory"], 10, 64)
	return mb << 20
}

func (g *Guest) cpus() float64 {
	n, _ := strconv.ParseFloat(cmp.Or(g.Config["cpulimit"], g.Config["cores"]), 64)
	return n
}

// disk reads a disk's storage, volume and size in GB.
func (g *Guest) disk(key string) (storage, volume string, size int64) {
	parts := regexp.MustCompile(`^(([^:]+):[^,]+).*size=(\d+)([GT])`).FindStringSubmatch(g.Config[key])
	if size, _ = strconv.ParseInt(parts[3], 10, 64); parts[4] == "T" {
		size <<= 10
	}
	return parts[2], parts[1], size
}

func (g *Guest) mac() string {
	return strings.ToLower(regexp.MustCompile(`(\w\w:){5}\w\w`).FindString(g.Config["net0"]))
}

func (g *Guest) digest() string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Append(nil, g.Config, g.Pending)))
}

// usage adds what status/current and /cluster/resources have in common. A VM's disk is always 0.
func (g *Guest) usage(row value) value {
	row = with(row, "name", g.Name(), "maxmem", g.memory(), "maxdisk", int64(32*gb), "tags", g.Config["tags"], "lock", g.Config["lock"])
	if !g.up() {
		return with(row, "cpu", 0, "mem", 0, "disk", 0, "uptime", 0)
	}
	return with(row, "cpu", float64(g.VMID%7+1)/100, "mem", g.memory()/2, "disk", g.DiskUsed*int64(bit(!g.isVM())), "uptime", 14400)
}

func guestList(kind string) func(*call) value {
	return func(c *call) value {
		var rows []value
		for _, g := range c.Guests {
			if g.Type == kind && g.Node == c.node.Name && c.may(g.acl(), "VM.Audit") {
				row := with(g.usage(obj("vmid", g.VMID, "status", "stopped", "template", g.Config["template"] == "1")), "cpu", 0)
				if g.up() {
					row = with(row, "status", "running")
				}
				if c.on("full") {
					row = with(row, "qmpstatus", g.Status)
				}
				rows = append(rows, row)
			}
		}
		return jsontree.Arr(rows...)
	}
}

func (c *call) guestStatus() value {
	g := c.guest
	reply := g.usage(obj("vmid", g.VMID, "status", "stopped", "cpus", g.cpus(), "template", g.Config["template"] == "1", "ha", obj("managed", bit(g.HA != ""), "state", g.HA)))
	if g.up() {
		reply = with(reply, "status", "running", "pid", 4321)
	}
	switch {
	case g.isVM():
		return with(reply, "qmpstatus", g.Status)
	case c.version == 8:
		return with(reply, "type", "lxc", "vmid", fmt.Sprint(g.VMID))
	default:
		return with(reply, "type", "lxc", "pressurecpusome", "0.00")
	}
}

// setting gives numbers as numbers, except a VM's memory, which is a property string.
func (g *Guest) setting(key, text string) value {
	if _, err := strconv.ParseFloat(text, 64); err == nil && !slices.Contains([]string{"agent", "name", "hostname", g.either("memory", "")}, key) {
		return value{Kind: jsontree.Literal, Text: text}
	}
	if key == "lxc" {
		name, rest, _ := strings.Cut(text, ": ")
		return jsontree.Arr(jsontree.Strings([]string{name, rest}))
	}
	return jsontree.Str(text)
}

func (c *call) config() value {
	settings := maps.Clone(c.guest.Config)
	if !c.on("current") {
		maps.Copy(settings, c.guest.Pending)
	}
	if name := c.params["snapshot"]; name != "" {
		i := slices.IndexFunc(c.guest.Snapshots, func(s Snapshot) bool { return s.Name == name })
		if i < 0 {
			die(500, "snapshot '%s' does not exist", name)
		}
		snapshot := c.guest.Snapshots[i]
		if settings = maps.Clone(snapshot.Config); settings == nil {
			settings = maps.Clone(c.guest.Config)
		}
		settings["snaptime"], settings["description"] = fmt.Sprint(snapshot.Time.Unix()), snapshot.Description
	}
	reply := obj("digest", c.guest.digest())
	for key, text := range settings {
		reply = reply.With(key, c.guest.setting(key, text))
	}
	return reply
}

func (c *call) pending() value {
	var rows []value
	for key, text := range c.guest.Config {
		row := obj("key", key, "value", c.guest.setting(key, text))
		if next, ok := c.guest.Pending[key]; ok {
			row = row.With("pending", c.guest.setting(key, next))
		}
		rows = append(rows, row)
	}
	return jsontree.Arr(rows...)
}

func (c *call) interfaces() value {
	if !c.guest.up() {
		return jsontree.Null()
	}
	row := func(name, mac, ip string, prefix int, ip6 string) value {
		row := obj("name", name, "hwaddr", mac, "inet", fmt.Sprint(ip, "/", prefix), "inet6", ip6)
		if c.version > 8 {
			row = with(row, "hardware-address", mac, "ip-addresses", []value{obj("ip-address", ip, "ip-address-type", "inet", "prefix", prefix)})
		}
		return row
	}
	return jsontree.Arr(row("lo", "00:00:00:00:00:00", "127.0.0.1", 8, "::1/128"), row("eth0", c.guest.mac(), c.guest.IP, 24, "fe80::1/64"))
}

func (c *call) agent(result ...value) value {
	switch g := c.guest; {
	case g.Config["agent"] == "":
		die(500, "No QEMU guest agent configured")
	case !g.up():
		die(500, "VM %d is not running", g.VMID)
	case g.AgentDown:
		die(500, "QEMU guest agent is not running")
	case g.AgentRefuses:
		return obj("result", obj("error", obj("class", "CommandNotFound", "desc", "The command has been disabled for this instance")))
	}
	return obj("result", result)
}

func (c *call) agentInterfaces() value {
	ip := func(address, kind string, prefix int) value {
		return obj("ip-address", address, "ip-address-type", kind, "prefix", prefix)
	}
	return c.agent(
		obj("name", "lo", "hardware-address", "00:00:00:00:00:00", "ip-addresses", []value{ip("127.0.0.1", "ipv4", 8)}),
		obj("name", "ens18", "hardware-address", c.guest.mac(), "ip-addresses", []value{ip(c.guest.IP, "ipv4", 24), ip("fe80::1%5", "ipv6", 64)}),
		obj("name", "docker0", "hardware-address", "02:42:00:00:00:01"))
}

func (c *call) agentFilesystems() value {
	return c.agent(
		obj("name", "sda2", "mountpoint", "/", "type", "ext4", "used-bytes", int64(24*gb), "total-bytes", int64(32*gb), "disk", []value{}),
		obj("name", "loop0", "mountpoint", "/snap/core", "type", "squashfs", "used-bytes", 4096, "total-bytes", 4096, "disk", []value{}),
		obj("name", "sdb1", "mountpoint", "/data", "type", "xfs", "disk", []value{}))
}

func (c *call) snapshots() value {
	rows := []value{obj("name", "current", "description", "You are here!", "parent", c.guest.Parent, "digest", c.guest.digest(), "running", bit(c.guest.up()))}
	for _, s := range c.guest.Snapshots {
		row := obj("name", s.Name, "description", jsontree.Str(s.Description), "parent", s.Parent, "snaptime", s.Time.Unix(), "vmstate", s.RAM, "snapstate", s.State)
		rows = append([]value{row}, rows...)
	}
	return jsontree.Arr(rows...)
}

// feature answers for snapshots, which plain LVM lacks, and a directory for containers.
func (c *call) feature() value {
	unable := slices.ContainsFunc(c.guest.disks(), func(key string) bool {
		storage, _, _ := c.guest.disk(key)
		kind := c.Store(storage).Type
		return kind == "lvm" || kind == "dir" && !c.guest.isVM()
	})
	return obj("hasFeature", bit(!unable), "nodes", []string{c.node.Name})
}
