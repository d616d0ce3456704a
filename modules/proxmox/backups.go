package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

func backupTools(m module) {
	schema.Read(m, "pve_backups", "List backup archives of guests, newest first.", listBackups).
		Keywords("vzdump files, archives, pbs, what can I restore, vm backup history, backup sizes, verified, dumps")
	schema.Write(m, "pve_backup_create", "Back up one guest now. No older backup is pruned.", planBackup, backUp).Slow(longTask).
		Keywords("run vzdump, back up vm, make archive, dump lxc, manual backup, save a copy, pbs, backup now")
}

func backupStores(stores []store) []store {
	return schema.Where(stores, func(s store) bool { return s.holds("backup") })
}

// archives reads the backups on stores, newest first.
func (c *cluster) archives(ctx context.Context, stores []store, vmid string) (schema.Page[volume], error) {
	page, err := c.volumes(ctx, stores, pve.Params{"content": "backup"}.With("vmid", vmid))
	schema.Sort(page.Items, func(a, b volume) int {
		return cmp.Or(cmp.Compare(b.CTime, a.CTime), strings.Compare(a.VolID, b.VolID), cmp.Compare(a.on.Node, b.on.Node))
	})
	return page, err
}

// guestType is qemu or lxc, or empty for an archive of something else.
func (v volume) guestType() string {
	switch {
	case v.Subtype == "qemu" || v.Format == "pbs-vm" || strings.HasPrefix(v.Format, "vma"):
		return "qemu"
	case v.Subtype == "lxc" || v.Format == "pbs-ct" || strings.Contains(v.VolID, "vzdump-lxc-"):
		return "lxc"
	default:
		return ""
	}
}

// owner is the guest that an archive is of. One of another type is from an earlier use of the VMID.
func (c *cluster) owner(v volume) (guest, bool) {
	if g, ok := c.guestWithID(v.VMID.String()); ok && g.Type == v.guestType() {
		return g, true
	}
	return guest{}, false
}

type backupsInput struct {
	Guest   string `json:"guest"   arg:"name" help:"Name or VMID"`
	Storage string `json:"storage" arg:"name"`
}

type backupRow struct {
	Backup       string    `json:"backup"`
	Node         string    `json:"node,omitempty"`
	VMID         pve.Int   `json:"vmid,omitempty"`
	Guest        string    `json:"guest,omitempty"`
	Time         time.Time `json:"time"`
	SizeGB       *float64  `json:"size_gb"`
	Unfinished   bool      `json:"unfinished,omitempty"`
	Protected    bool      `json:"protected,omitempty"`
	Verification string    `json:"verification,omitempty"`
	Notes        string    `json:"notes,omitempty"`
}

func listBackups(ctx context.Context, r pve.Reader, in backupsInput) (page schema.Page[backupRow], err error) {
	c, err := survey(ctx, r)
	if err != nil {
		return page, err
	}
	vmid, err := c.guestFilter(ctx, in.Guest)
	if err != nil {
		return page, err
	}
	stores, err := c.storesNamed(ctx, in.Storage, "")
	if err == nil && in.Storage == "" {
		page.Skipped, err = c.unseenStores()
	}
	if err != nil {
		return page, err
	}
	stores = backupStores(stores)
	found, err := c.archives(ctx, stores, vmid)
	if blind := schema.Each(stores, func(s store) string { return c.blindTo("backup", s, vmid) }); err == nil && len(found.Items) == 0 && len(blind) > 0 && !slices.Contains(blind, "") {
		err = pve.Lacks(blind[0] + ", so which backups exist is unknown")
	}
	page.Skipped = slices.Concat(page.Skipped, found.Skipped, c.hidden(stores, vmid, "backup"))
	page.Items = schema.Each(found.Items, func(v volume) backupRow {
		g, _ := c.owner(v)
		return backupRow{v.VolID, v.on.host(), v.VMID, string(g.Name), v.CTime.Time(), v.sizeGB(),
			v.unfinished(), bool(v.Protected), v.Verification.State, schema.Cut(clean(ctx, v.Notes), 100)}
	})
	page.Order = func(a, b backupRow) int { return b.Time.Compare(a.Time) }
	return page, err
}

type backupInput struct {
	guestInput
	Storage string `json:"storage"`
	Mode    string `json:"mode" enum:"snapshot,suspend,stop" default:"snapshot"`
}

type backupChange struct {
	request
	to store
}

func planBackup(ctx context.Context, r pve.Reader, in backupInput) (plan schema.Plan[backupChange], err error) {
	c, s, err := findSubject(ctx, r, in.Guest, "VM.Backup")
	if err != nil {
		return plan, err
	}
	if in.Mode == "stop" && s.now.HA.State == "started" {
		return plan, schema.Errorf(schema.Conflict, "%s is run by the HA manager, which rules out stop mode", s.guest).Hint("Leave out mode")
	}
	on := c.nodeOf(s.resource)
	to, err := c.storeFor(on, "backup", in.Storage)
	if err != nil {
		return plan, err
	}
	// Without remove=0, vzdump would prune older backups by the storage's retention.
	params := pve.Params{"vmid": s.VMID.String(), "storage": to.id(), "mode": in.Mode, "remove": "0", "compress": "zstd", "notes-template": "{{guestname}}"}
	summary := fmt.Sprintf("Back up %s to %s in %s mode, pruning nothing", s.guest, to.id(), in.Mode)
	if in.Mode != "snapshot" {
		summary += ", which interrupts it if it is running"
	}
	s.identity += ">" + to.id()
	effects, err := s.interruption(ctx, r, in.Mode)
	return schema.Plan[backupChange]{
		Summary: summary, Objects: []schema.Object{placed(s.object(), to.id())}, Stops: in.Mode == "stop", Effects: effects,
		Details: s.config.diskDetail("Left out of the backup", s.config.unsaved()),
		Data:    backupChange{request{s.guest, http.MethodPost, on.path() + "/vzdump", params}, to},
	}, err
}

// interruption is what a backup does to a guest that runs.
func (s subject) interruption(ctx context.Context, r pve.Reader, mode string) ([]schema.Effect, error) {
	switch {
	case !s.now.up(), mode == "snapshot" && s.isVM():
		return nil, nil
	case mode == "stop":
		return []schema.Effect{s.effect("is shut down, and started again")}, nil
	case mode == "suspend":
		return []schema.Effect{s.effect("is paused, and resumed")}, nil
	}
	if able, err := s.canSnapshot(ctx, r); able || err != nil {
		return nil, err
	}
	return []schema.Effect{s.effect("is paused and resumed, if a mount that is backed up can't take snapshots")}, nil
}

type backedUp struct {
	reversible
	Backup string   `json:"backup,omitempty"`
	SizeGB *float64 `json:"size_gb"`
}

func backUp(ctx context.Context, c *pve.Client, b backupChange) (result backedUp, err error) {
	if result.changed, err = perform(ctx, c, b.request); err != nil {
		if strings.Contains(err.Error(), "max backup limit") {
			err = schema.AsError(err).Hint("The retention of %s is full, and nothing was pruned. Use another storage, or have an old backup deleted", b.to.id())
		}
		return result, err
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	task, _ := pve.ParseUPID(result.Task)
	all, _ := pve.Get[[]volume](ctx, c, b.to.path()+"/content", pve.Params{"content": "backup", "vmid": b.params["vmid"]}) // else it goes unnamed
	if made := schema.Where(all, func(v volume) bool { return !v.CTime.Time().Before(task.Started) }); len(made) > 0 {
		newest := slices.MaxFunc(made, func(a, b volume) int { return cmp.Compare(a.CTime, b.CTime) })
		result.Backup, result.SizeGB = newest.VolID, newest.sizeGB()
		if len(made) == 1 { // else it may be someone else's
			result.Undo = schema.Undo("pve_backup_delete", "backup", newest.VolID, "node", string(b.to.Node))
		}
	}
	return result, nil
}
