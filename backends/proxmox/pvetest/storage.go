package pvetest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"labhand/schema/jsontree"
)

func (v *Volume) storage() string {
	name, _, _ := strings.Cut(v.ID, ":")
	return name
}

// sees follows check_volume_access. A storage's content leaves out, without a word, what fails it.
func (s *State) sees(v *Volume) bool {
	storage, guest := "/storage/"+v.storage(), fmt.Sprint("/vms/", v.VMID)
	switch {
	case s.may(storage, "Datastore.Allocate"):
		return true
	case v.Content == "backup":
		return s.may(storage, "Datastore.AllocateSpace") && s.may(guest, "VM.Backup")
	case v.Content == "images" || v.Content == "rootdir":
		return s.may(storage, "Datastore.Audit") && s.may(guest, "VM.Config.Disk")
	default:
		return s.may(storage, "Datastore.Audit", "Datastore.AllocateSpace")
	}
}

// local lists the volumes that the call's node can reach, with the guests' disks if asked.
func (c *call) local(disks bool) []*Volume {
	all := slices.Clone(c.Volumes)
	for _, g := range c.Guests {
		if !disks {
			break
		}
		for _, key := range g.disks() {
			if storage, id, size := g.disk(key); c.Store(storage).Shared || g.Node == c.node.Name {
				all = append(all, &Volume{ID: id, Content: g.either("images", "rootdir"), Format: "raw", VMID: g.VMID, Size: size * gb})
			}
		}
	}
	return slices.DeleteFunc(all, func(v *Volume) bool { return v.Node != "" && v.Node != c.node.Name })
}

func (c *call) volume(id string) *Volume {
	v := find(c.local(false), func(v *Volume) bool { return v.ID == id })
	if v == nil {
		die(500, "volume '%s' does not exist", id)
	}
	return v
}

func (c *call) storage() *Store {
	st := c.Store(c.params["storage"])
	if st == nil {
		die(500, "storage '%s' does not exist", c.params["storage"])
	} else if st.InactiveOn == c.node.Name {
		die(500, "storage '%s' is not online", st.Name)
	}
	return st
}

func (c *call) storageList() value {
	var rows []value
	for _, st := range c.Stores {
		row := obj("storage", st.Name, "type", st.Type, "content", st.Content, "shared", bit(st.Shared), "enabled", 1, "active", 0, "total", 0, "used", 0, "avail", 0)
		if st.InactiveOn != c.node.Name {
			row = with(row, "active", 1, "total", st.Size, "used", st.Used, "avail", st.Size-st.Used-st.Reserved)
		}
		if c.may("/storage/"+st.Name, "Datastore.Audit") {
			rows = append(rows, row)
		}
	}
	return jsontree.Arr(rows...)
}

func (c *call) content() value {
	st := c.storage()
	var rows []value
	for _, v := range c.local(c.params["content"] != "backup") {
		if v.storage() != st.Name || cmp.Or(c.params["content"], v.Content) != v.Content || c.number("vmid", v.VMID) != v.VMID || !c.sees(v) {
			continue
		}
		row := obj("volid", v.ID, "content", v.Content, "format", v.Format, "size", v.Size, "subtype", v.Subtype, "notes", v.Notes, "protected", v.Protected)
		if v.Unfinished {
			row = with(row, "size", 1)
		} else if st.Type == "lvm" && v.Format == "qcow2" { // not active, so its header can't be read
			row = with(row.With("size", value{}), "approximate-size", v.Size)
		}
		if v.Content == "backup" {
			row = with(row, "ctime", v.Time.Unix(), "vmid", v.VMID)
		} else if v.VMID != 0 {
			row = with(row, "vmid", fmt.Sprint(v.VMID))
		}
		if v.Verified != "" {
			row = with(row, "verification", obj("state", v.Verified, "upid", "UPID:pbs:00000001:00000001:00000000:65000000:verify:store:root@pam:"))
		}
		rows = append(rows, row)
	}
	return jsontree.Arr(rows...)
}

func (s *State) removeVolume(v *Volume) {
	s.Volumes = slices.DeleteFunc(s.Volumes, func(other *Volume) bool { return other == v })
}

func (c *call) deleteVolume() value {
	v := c.volume(c.params["volume"])
	c.need("/storage/"+v.storage(), "Datastore.AllocateSpace")
	c.need(fmt.Sprint("/vms/", v.VMID), "VM.Backup")
	return c.fork("imgdel", fmt.Sprint(v.VMID, "@", v.storage()), func(*Task) string {
		if v.Protected {
			return "cannot remove protected volume '" + v.ID + "'"
		}
		c.removeVolume(v)
		return ""
	})
}

func (c *call) vzdump() value {
	g, st := c.Guest(c.number("vmid", 0)), c.storage()
	if g == nil || g.Node != c.node.Name {
		return jsontree.Str("OK")
	}
	c.need(g.acl(), "VM.Backup")
	c.need("/storage/"+st.Name, "Datastore.AllocateSpace")
	return c.fork("vzdump", fmt.Sprint(g.VMID), func(t *Task) string {
		old := slices.DeleteFunc(c.Backups(g.VMID), func(v *Volume) bool { return v.storage() != st.Name || v.Protected })
		if st.KeepLast > 0 && len(old) >= st.KeepLast {
			if c.params["remove"] == "0" {
				t.Log = append(t.Log, fmt.Sprintf("ERROR: Backup of VM %d failed - There is a max backup limit of %d enforced by the target storage", g.VMID, st.KeepLast))
				return "job errors"
			}
			c.removeVolume(old[0])
		}
		t.Log = append(t.Log, "INFO: backup mode: "+cmp.Or(c.params["mode"], "snapshot"))
		c.AddBackup(g, st.Name, 0)
		return ""
	})
}
