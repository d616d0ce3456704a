package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

func restoreTools(m module) {
	schema.Write(m, "pve_backup_restore", "Restore a backup as a new, stopped guest. Overwrites nothing.", planRestore, create).Slow(longTask).
		Keywords("recover vm, bring back, deleted by mistake, test a backup, disaster recovery, qmrestore, from archive, undelete lxc")
	schema.Critical(m, "pve_backup_delete", "Delete one backup archive.", planBackupDelete, deleteBackup).Slow(shortTask).
		Keywords("remove old backup, free backup space, drop archive, forget, prune dump, retention full, erase vzdump, clean up backups")
}

type archiveInput struct {
	Backup string `json:"backup" arg:"required,name" help:"From pve_backups"`
	Node   string `json:"node"`
}

// findArchive finds a backup, and the others of its guest on that storage.
func findArchive(ctx context.Context, r pve.Reader, in archiveInput) (c *cluster, v volume, others []volume, err error) {
	storage, _, ok := strings.Cut(in.Backup, ":")
	if !ok || storage == "" {
		return nil, v, nil, schema.Errorf(schema.Invalid, "backup must be whole, with its storage: local:backup/vzdump-…")
	}
	if c, err = survey(ctx, r); err != nil {
		return nil, v, nil, err
	}
	stores, err := c.storesNamed(ctx, storage, in.Node)
	if err != nil {
		return nil, v, nil, err
	}
	all, err := c.archives(ctx, stores, "")
	found := schema.Where(all.Items, func(v volume) bool { return v.VolID == in.Backup })
	switch lacking := c.blindTo("backup", stores[0], ""); {
	case err != nil:
	case len(found) == 1:
		v = found[0]
		others = schema.Where(all.Items, func(other volume) bool {
			return other.VMID == v.VMID && other.guestType() == v.guestType() && !other.unfinished() && (other.VolID != v.VolID || other.on.Node != v.on.Node)
		})
	case len(found) > 1:
		err = schema.Errorf(schema.Conflict, "that backup is on several nodes: %s", some(schema.Each(found, func(v volume) string { return v.on.host() }))).Hint("Give node")
	case lacking != "":
		err = pve.Lacks(lacking + ", so whether that backup exists is unknown")
	case len(all.Skipped) > 0:
		err = schema.Errorf(schema.Unavailable, "the backup may be in %s: %s", all.Skipped[0].Source, all.Skipped[0].Reason)
	default:
		err = schema.Missing("backup", in.Backup, schema.Each(all.Items, func(v volume) string { return v.VolID }))
	}
	return c, v, others, err
}

// archiveObject goes by the name of the archive's guest, so that a rule for a guest covers its backups.
func (c *cluster) archiveObject(v volume) schema.Object {
	g, _ := c.owner(v)
	return placed(schema.Object{
		Name: cmp.Or(string(g.Name), v.VMID.String()), Aliases: []string{v.VMID.String(), v.VolID},
		ID: fmt.Sprint(v.on.host(), "/", v.VolID, "/", v.CTime, "/", v.Size),
	}, v.on.id(), v.on.host())
}

type restoreInput struct {
	archiveInput
	Name string `json:"name" arg:"required" max:"253" help:"Of the new guest"`
	vmidInput
	Storage string `json:"storage" help:"For its disks"`
}

func planRestore(ctx context.Context, r pve.Reader, in restoreInput) (plan schema.Plan[creation], err error) {
	c, v, _, err := findArchive(ctx, r, in.archiveInput)
	if err != nil {
		return plan, err
	}
	if v.guestType() == "" {
		return plan, schema.Errorf(schema.Conflict, "%s is not a backup of a VM or a container", v.VolID)
	}
	if v.unfinished() {
		return plan, schema.Errorf(schema.Conflict, "%s is unfinished", v.VolID)
	}
	on := c.nodeOf(v.on.resource)
	if g, ok := c.owner(v); ok && in.Node == "" && bool(v.on.Shared) && c.nodeOf(g.resource).Status == "online" {
		on = c.nodeOf(g.resource)
	}
	g, err := c.newGuest(ctx, v.guestType(), in.Name, in.VMID, on)
	if err != nil {
		return plan, err
	}
	st, err := c.storeFor(on, g.either("images", "rootdir"), in.Storage)
	// The copy must not collide with the original: it gets new MAC addresses and does not start by itself.
	params := pve.Params{g.either("archive", "ostemplate"): v.VolID, g.either("name", "hostname"): in.Name, "storage": st.id(), "unique": "1", "onboot": "0"}
	n := creation{request{g, http.MethodPost, on.path() + "/" + g.Type, params.With("restore", g.either("", "1"))}, "vmid"}
	return schema.Plan[creation]{
		Summary: fmt.Sprintf("Restore %s as the new %s, with its disks on %s, new MAC addresses and onboot off", v.VolID, n, st.id()),
		Objects: []schema.Object{c.archiveObject(v), placed(n.object(), on.name(), st.id())}, Makes: []schema.Object{n.object()}, Data: n,
		Unseen: []string{"The settings in the backup are not read beforehand. The new guest keeps any fixed IP address in them."},
	}, err
}

func planBackupDelete(ctx context.Context, r pve.Reader, in archiveInput) (plan schema.Plan[volume], err error) {
	c, v, others, err := findArchive(ctx, r, in)
	if err != nil {
		return plan, err
	}
	if v.Protected {
		return plan, schema.Errorf(schema.Conflict, "the backup %s is protected", v.VolID).Hint("Only the operator can lift that")
	}
	object := c.archiveObject(v)
	return schema.Plan[volume]{
		Summary: fmt.Sprintf("Delete the backup %s from %s, made of %s at %s, leaving %s of it there",
			v.VolID, v.on.name(), object.Name, stamp(v.CTime.Time()), schema.Count(len(others), "other backup")),
		Details: detail("Backups that stay there", schema.Each(others, func(other volume) string { return other.VolID + " of " + object.Name + ", in " + other.on.name() })),
		Objects: []schema.Object{object}, Stops: true, Data: v,
	}, cmp.Or(c.may.Need(v.on.acl(), "Datastore.AllocateSpace"), c.may.Need(pve.Path("vms", v.VMID), "VM.Backup"))
}

type backupDeleted struct {
	Changed bool   `json:"changed"`
	Deleted string `json:"deleted"`
	pve.Outcome
}

func deleteBackup(ctx context.Context, c *pve.Client, v volume) (backupDeleted, error) {
	outcome, err := c.Run(ctx, http.MethodDelete, v.on.path()+pve.Path("content", v.VolID), nil)
	return backupDeleted{true, v.VolID, outcome}, err
}
