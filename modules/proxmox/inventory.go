package proxmox

import (
	"context"
	"slices"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

// inventory fails where some names are hidden, since a rule for one would seem to match nothing.
func inventory(ctx context.Context, r pve.Reader) ([]schema.Object, error) {
	c, err := survey(ctx, r)
	switch {
	case err != nil:
		return nil, err
	case !c.may.HasAll("/vms", "VM.Audit"):
		err = pve.Lacks("VM.Audit on /vms, so there may be other guests")
	case !c.may.HasAll("/storage", "Datastore.Audit"):
		err = pve.Lacks("Datastore.Audit on /storage, so there may be other storage")
	case slices.ContainsFunc(c.guests, func(g guest) bool { return g.Name == "" }):
		err = schema.Errorf(schema.Unavailable, "a node does not report the names of its guests")
	}
	stores := schema.Each(distinct(schema.Each(c.stores, store.id)), func(id string) schema.Object { return schema.Object{Name: id} })
	return slices.Concat(schema.Each(c.guests, guest.object), schema.Each(c.nodes, node.object), stores), err
}
