package proxmox

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strings"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

// config is a guest's settings, whose keys are open: net0, scsi3, mp12.
type config map[string]pve.Text

func (c config) on(key string) bool { return c[key] == "1" }

// keys lists the numbered keys with one of these prefixes.
func (c config) keys(prefixes ...string) []string {
	return schema.Where(slices.Sorted(maps.Keys(c)), func(key string) bool { return slices.Contains(prefixes, strings.TrimRight(key, "0123456789")) })
}

// disks lists the keys of the disks that the guest stores data on.
func (c config) disks() []string {
	return schema.Where(c.volumes(), func(key string) bool {
		return c[key].Property("media") != "cdrom" && key != "efidisk0" && key != "tpmstate0"
	})
}

// volumes lists the keys of all that is attached from a store, with CDs and firmware state.
func (c config) volumes() []string {
	return schema.Where(c.keys("rootfs", "mp", "scsi", "virtio", "sata", "ide", "efidisk", "tpmstate"), func(key string) bool {
		return strings.Contains(c.volume(key), ":") && !strings.HasPrefix(c.volume(key), "/")
	})
}

// owned lists the volumes that belong to the guest: all but inserted CDs.
func (c config) owned() []string {
	return schema.Where(c.volumes(), func(key string) bool {
		return c[key].Property("media") != "cdrom" || strings.Contains(c.volume(key), "cloudinit")
	})
}

// unsaved lists the disks and mounts that a backup leaves out. A container's mount has to opt in.
func (c config) unsaved() []string {
	return append(schema.Where(c.disks(), func(key string) bool {
		backup := c[key].Property("backup")
		return backup == "0" || backup == "" && strings.HasPrefix(key, "mp")
	}), c.binds()...)
}

// addresses lists the fixed IP addresses of a container, or of a VM with cloud-init.
func (c config) addresses() (fixed []string) {
	for _, key := range c.keys("net", "ipconfig") {
		fixed = append(fixed, c[key].Property("ip"), c[key].Property("ip6"))
	}
	return schema.Where(fixed, func(ip string) bool { return strings.Contains(ip, "/") })
}

// binds lists a container's mounts of the node's own directories and devices.
func (c config) binds() []string {
	return schema.Where(c.keys("mp"), func(key string) bool { return strings.HasPrefix(c.volume(key), "/") })
}

// devices lists a VM's devices that are passed through without a mapping.
func (c config) devices() []string {
	return schema.Where(c.keys("hostpci", "usb"), func(key string) bool {
		host := cmp.Or(c[key].Property("host"), c[key].Property(""))
		return host != "" && !strings.EqualFold(host, "spice")
	})
}

func (c config) volume(key string) string {
	return cmp.Or(c[key].Property(""), c[key].Property("file"), c[key].Property("volume"))
}

func (c config) storage(key string) string {
	name, _, _ := strings.Cut(c.volume(key), ":")
	return name
}

// size is a disk's bytes, or 0 if the config does not say.
func (c config) size(key string) float64 {
	text, unit := c[key].Property("size"), 1
	if i := strings.IndexAny(text, "KMGT"); i > 0 {
		text, unit = text[:i], 1<<(10*(1+strings.IndexByte("KMGT", text[i])))
	}
	if n := pve.Text(text).Number(); n != nil {
		return *n * float64(unit)
	}
	return 0
}

// mac is the address of a network device. A VM has it under the name of the device's model.
func (c config) mac(key string) string {
	for part := range strings.SplitSeq(string(c[key]), ",") {
		_, value, _ := strings.Cut(part, "=")
		if mac, err := net.ParseMAC(value); err == nil && len(mac) == 6 {
			return mac.String()
		}
	}
	return ""
}
