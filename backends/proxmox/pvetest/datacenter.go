package pvetest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"labhand/schema/jsontree"
)

func (s *State) release() string {
	if s.version == 8 {
		return "8.4"
	}
	return "9.2"
}

func (c *call) versionInfo() value {
	return obj("version", c.release()+".1", "release", c.release(), "repoid", "2a5fa54a8503f96d")
}

func (c *call) resources() value {
	var rows []value
	for _, g := range slices.Backward(c.Guests) {
		if !c.may(g.acl(), "VM.Audit") {
			continue
		}
		row := obj("id", fmt.Sprint(g.Type, "/", g.VMID), "vmid", g.VMID, "node", g.Node, "type", g.Type, "status", "unknown")
		if c.Node(g.Node).sampled() && !g.Unsampled {
			row = with(g.usage(row), "name", g.ReportedName, "status", cmp.Or(g.Reported, g.Status), "maxcpu", g.cpus(), "template", bit(g.Config["template"] == "1"), "hastate", g.HA)
		}
		if c.may("/pool/"+g.Pool, "Pool.Audit") {
			row = with(row, "pool", g.Pool)
		}
		rows = append(rows, row)
	}
	for i, n := range c.Nodes {
		row := obj("id", "node/"+n.Name, "node", n.Name, "type", "node", "status", "online", "level", jsontree.Str(""), "cgroup-mode", 2)
		if n.Offline {
			row = with(row, "status", "offline")
		} else if c.may("/nodes/"+n.Name, "Sys.Audit") {
			row = with(row, "uptime", 864000, "cpu", 0.125, "maxcpu", 16, "mem", int64(24-i%3*8)*gb, "maxmem", int64(64*gb), "disk", int64(20*gb), "maxdisk", int64(100*gb))
		}
		if n.Maintenance {
			row = with(row, "hastate", "maintenance")
		}
		rows = append(rows, row, obj("id", "sdn/"+n.Name+"/localnetwork", "sdn", "localnetwork", "node", n.Name, "type", "sdn", "status", "ok"))
		for _, st := range c.Stores {
			row := obj("id", "storage/"+n.Name+"/"+st.Name, "storage", st.Name, "node", n.Name, "type", "storage",
				"plugintype", st.Type, "status", "unknown", "shared", bit(st.Shared), "content", st.Content)
			if n.sampled() && st.InactiveOn != n.Name {
				row = with(row, "status", "available", "maxdisk", st.Size, "disk", st.Used)
			}
			if c.may("/storage/"+st.Name, "Datastore.Audit") {
				rows = append(rows, row)
			}
		}
	}
	return jsontree.Arr(rows...)
}

func (s *State) address(n *Node) string { return fmt.Sprint("192.0.2.", 11+slices.Index(s.Nodes, n)) }

func (c *call) members() value {
	var rows []value
	if !c.standalone {
		rows = append(rows, obj("type", "cluster", "id", "cluster", "name", "homelab", "nodes", len(c.Nodes), "version", 3, "quorate", bit(c.quorate())))
	}
	for i, n := range c.Nodes {
		rows = append(rows, obj("type", "node", "id", "node/"+n.Name, "name", n.Name, "nodeid", i+1, "ip", c.address(n), "online", bit(!n.Offline), "local", bit(i == 0)))
	}
	return jsontree.Arr(rows...)
}

func (c *call) nextID() value {
	vmid := c.number("vmid", 100)
	if c.params["vmid"] != "" && c.Guest(vmid) != nil {
		badParam("vmid", fmt.Sprintf("VM %d already exists", vmid))
	}
	for c.Guest(vmid) != nil {
		vmid++
	}
	return jsontree.Str(fmt.Sprint(vmid))
}

func (c *call) backupJobs() value {
	var rows []value
	for _, j := range c.Jobs {
		row := obj("id", j.ID, "type", "vzdump", "schedule", "02:30", "mode", "snapshot", "storage", j.Storage, "all", j.All, "vmid", j.VMIDs,
			"exclude", j.Exclude, "pool", j.Pool, "node", j.Node, "next-run", time.Now().Add(24*time.Hour).Truncate(24*time.Hour).Unix())
		if j.Disabled {
			row = with(row, "enabled", 0)
		} else if j.All {
			row = with(row, "prune-backups", obj("keep-weekly", "4", "keep-daily", "7"))
		}
		rows = append(rows, row)
	}
	return jsontree.Arr(rows...)
}

// notBackedUp counts a disabled job as cover, and never looks at archives.
func (c *call) notBackedUp() value {
	var rows []value
	for _, g := range c.Guests {
		listed := func(list string) bool { return slices.Contains(strings.Split(list, ","), fmt.Sprint(g.VMID)) }
		if find(c.Jobs, func(j *Job) bool {
			return j.All && !listed(j.Exclude) || listed(j.VMIDs) || j.Pool != "" && j.Pool == g.Pool
		}) == nil {
			rows = append(rows, obj("vmid", g.VMID, "type", g.Type, "name", g.Name()))
		}
	}
	return jsontree.Arr(rows...)
}

func (c *call) haStatus() value {
	first, status := c.Nodes[0].Name, "OK"
	if !c.quorate() {
		status = "No quorum on node '" + first + "'!"
	}
	rows := []value{obj("id", "quorum", "type", "quorum", "node", first, "status", status, "quorate", bit(c.quorate()))}
	if !c.standalone {
		rows = append(rows, obj("id", "master", "type", "master", "node", first, "status", first+" (active, Thu Jan  1 12:00:00 2026)", "timestamp", time.Now().Unix()))
	}
	for _, g := range c.Guests {
		if sid := g.sid(); g.HA != "" {
			rows = append(rows, obj("id", "service:"+sid, "type", "service", "sid", sid, "node", g.Node, "state", g.HA, "crm_state", g.HA,
				"request_state", "started", "status", fmt.Sprintf("%s (%s, %s)", sid, g.Node, g.HA), "max_restart", 1, "max_relocate", 1))
		}
	}
	return jsontree.Arr(rows...)
}

func (c *call) haRules() value {
	var rows []value
	for _, g := range c.Guests {
		if g.Pinned != "" {
			rows = append(rows, obj("rule", fmt.Sprint("pin-", g.VMID), "type", "node-affinity", "resources", g.sid(), "nodes", g.Pinned, "strict", 1))
		}
	}
	return jsontree.Arr(rows...)
}
