package proxmox

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

// store is a storage as one node sees it.
type store struct{ resource }

func (s store) id() string                { return string(s.Storage) }
func (s store) acl() string               { return pve.Path("storage", s.Storage) }
func (s store) path() string              { return pve.Path("nodes", s.Node) + s.acl() }
func (s store) active() bool              { return s.Status == "available" }
func (s store) holds(content string) bool { return slices.Contains(s.Content.Words(), content) }

// host is the node that has the data, and empty for shared storage.
func (s store) host() string {
	if s.Shared {
		return ""
	}
	return string(s.Node)
}

func (s store) name() string { return strings.TrimSuffix(s.id()+" on "+s.host(), " on ") }

// once keeps one view of each shared storage, from a node where it works if there is one.
func (c *cluster) once(stores []store) []store {
	rank := func(s store) int {
		return slices.Index([]bool{c.nodeOf(s.resource).reachable() != nil, !s.active(), true}, true)
	}
	var kept []store
	for _, s := range stores {
		if i := slices.IndexFunc(kept, func(other store) bool { return other.name() == s.name() }); i < 0 {
			kept = append(kept, s)
		} else if rank(s) > rank(kept[i]) {
			kept[i] = s
		}
	}
	return kept
}

// storesNamed lists the stores of a name on a node. Either may be empty, for all.
func (c *cluster) storesNamed(ctx context.Context, name, on string) ([]store, error) {
	nodes, err := c.nodesNamed(ctx, on)
	if err != nil {
		return nil, err
	}
	stores := schema.Where(c.stores, func(s store) bool { return on == "" || s.Node == nodes[0].Node })
	if name == "" {
		return stores, nil
	}
	found := schema.Where(stores, func(s store) bool { return strings.EqualFold(s.id(), name) })
	if len(found) > 0 {
		return found, schema.Touch(ctx, schema.Object{Name: found[0].id()})
	}
	if err := c.may.Need(pve.Path("storage", name), "Datastore.Audit"); err != nil {
		return nil, err
	}
	return nil, schema.Missing("storage", name, nil).Hint("There are %s", cmp.Or(some(distinct(schema.Each(stores, store.id))), "none"))
}

// storeFor picks where on a node to put new content: the storage named, or the only one that fits.
func (c *cluster) storeFor(on node, content, name string) (store, error) {
	if _, err := c.unseenStores(); err != nil {
		return store{}, err
	}
	fit := schema.Where(c.stores, func(s store) bool { return s.Node == on.Node && s.holds(content) })
	chosen := schema.Where(fit, func(s store) bool { return name == "" || strings.EqualFold(s.id(), strings.TrimSpace(name)) })
	switch {
	case len(fit) == 0:
		return store{}, schema.Errorf(schema.Conflict, "no storage that the API token sees on %s takes the content %s", on.Node, content)
	case len(chosen) > 1:
		return store{}, schema.Errorf(schema.Invalid, "storage must be one of %s: it is needed here, since they all take the content %s on %s", some(schema.Each(fit, store.id)), content, on.Node)
	case len(chosen) == 0:
		return store{}, schema.Errorf(schema.Invalid, "storage must be one of %s, which take the content %s on %s", some(schema.Each(fit, store.id)), content, on.Node)
	case !chosen[0].active() && on.Status == "online":
		return store{}, schema.Errorf(schema.Conflict, "storage %s is not active on %s", chosen[0].id(), on.Node)
	}
	return chosen[0], c.may.Need(chosen[0].acl(), "Datastore.AllocateSpace")
}

func storageTools(m module) {
	schema.Read(m, "pve_storage", "How full each Proxmox storage is, and what it may hold.", listStorage).
		Keywords("datastores, capacity, free space, storage full, lvm thin, nfs, ceph, room left, storage pools")
	schema.Read(m, "pve_volumes", "List what a storage holds: guest disks, ISOs, OS templates. Largest first.", listVolumes).
		Keywords("iso images, container templates, virtual disks, orphaned disks, what takes the space, datastore contents, leftover, vztmpl")
}

type storageRow struct {
	Storage     string   `json:"storage"`
	Node        string   `json:"node,omitempty"`
	Shared      bool     `json:"shared,omitempty"`
	Type        string   `json:"type"`
	Status      string   `json:"status"`
	InactiveOn  []string `json:"inactive_on,omitempty"`
	Content     string   `json:"content"`
	SizeGB      *float64 `json:"size_gb"`
	FreeGB      *float64 `json:"free_gb"`
	UsedPercent *float64 `json:"used_percent"`
}

// inactiveOn lists the nodes that report, and report nothing for a storage.
func (c *cluster) inactiveOn(s store) []string {
	views := schema.Where(c.stores, func(other store) bool {
		return other.Storage == s.Storage && other.host() == s.host() && !other.active() && c.nodeOf(other.resource).Status == "online"
	})
	return schema.Each(views, func(s store) string { return string(s.Node) })
}

// freeSpace asks the nodes for the free GB of stores, by path. It is less than the size without
// what is used, where a file system has a reserve or a quota.
func (c *cluster) freeSpace(ctx context.Context, stores []store) (free map[string]*float64, skipped []schema.Skipped) {
	type row struct {
		Storage pve.Text
		Active  pve.Bool
		Avail   pve.Int
	}
	nodes := schema.Where(c.nodes, func(n node) bool {
		return n.Status == "online" && slices.ContainsFunc(stores, func(s store) bool { return s.Node == n.Node })
	})
	// A mount that hangs holds up its node's whole list.
	ctx, cancel := context.WithTimeout(ctx, min(6*time.Second, pve.TimeLeft(ctx)/2))
	defer cancel()
	lists, errs := schema.Map(ctx, atOnce, nodes, func(ctx context.Context, n node) ([]row, error) {
		return pve.Get[[]row](ctx, c, n.path()+"/storage", nil)
	})
	free = map[string]*float64{}
	for i, n := range nodes {
		if errs[i] != nil {
			skipped = append(skipped, schema.Skip("free space on "+n.name(), errs[i]))
		}
		for _, row := range schema.Where(lists[i], func(r row) bool { return bool(r.Active) }) {
			free[store{resource{Node: n.Node, Storage: row.Storage}}.path()] = new(schema.GB(row.Avail))
		}
	}
	return free, skipped
}

func listStorage(ctx context.Context, r pve.Reader, in nodeFilter) (page schema.Page[storageRow], err error) {
	c, err := survey(ctx, r)
	if err != nil {
		return page, err
	}
	stores, err := c.storesNamed(ctx, "", in.Node)
	if err != nil {
		return page, err
	}
	page.Skipped, err = c.unseenStores()
	stores = c.once(stores)
	free, unread := c.freeSpace(ctx, stores)
	page.Skipped = append(page.Skipped, unread...)
	for _, s := range stores {
		row := storageRow{Storage: s.id(), Node: s.host(), Shared: bool(s.Shared), Type: s.PluginType, Status: "active", Content: strings.Join(distinct(s.Content.Words()), ",")}
		switch n := c.nodeOf(s.resource); {
		case n.Status != "online":
			row.Status = "unknown"
			page.Skipped = append(page.Skipped, schema.Skipped{Source: s.name(), Reason: "node " + n.name() + " is " + n.Status + "."})
		case !s.active():
			row.Status = "inactive"
		case s.MaxDisk > 0:
			row.SizeGB, row.FreeGB, row.UsedPercent = new(schema.GB(s.MaxDisk)), free[s.path()], schema.Percent(s.Disk, s.MaxDisk)
		}
		if s.Shared {
			row.InactiveOn = c.inactiveOn(s)
		}
		page.Items = append(page.Items, row)
	}
	return page, err
}
