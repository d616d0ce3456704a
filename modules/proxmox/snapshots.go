package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

func snapshotTools(m module) {
	schema.Read(m, "pve_snapshots", "List a guest's snapshots, newest first.", listSnapshots).
		Keywords("checkpoints, restore points, saved states, old snapshots, vm snapshots, snapshot tree, forgotten snapshot, what can I roll back to")
	schema.Write(m, "pve_snapshot_create", "Take a snapshot of a guest.", planSnapshot, takeSnapshot).Slow(longTask).
		Keywords("checkpoint, before upgrade, save state, restore point, snap vm, safety net, freeze state, before I change it")
	schema.Critical(m, "pve_snapshot_rollback", "Return a guest to a snapshot. All later changes are lost.", planRollback, rollBack).Slow(longTask).
		Keywords("revert, undo upgrade, go back, roll back vm, restore snapshot, rewind, earlier state, broken update")
	schema.Critical(m, "pve_snapshot_delete", "Delete one snapshot. The guest stays as it is.", planSnapshotDelete, perform).Slow(longTask).
		Keywords("remove snapshot, clean up checkpoints, drop restore point, old snapshot, merge snapshot, free snapshot space, discard, prune snapshots")
}

type snapshotRow struct {
	Name        string    `json:"name"`
	Time        time.Time `json:"time"`
	Description string    `json:"description,omitempty"`
	Parent      string    `json:"parent,omitempty"`
	HasRAM      bool      `json:"has_ram,omitempty"`
	Current     bool      `json:"current,omitempty" help:"The guest's present state descends from this one"`
	Unfinished  string    `json:"unfinished,omitempty"`
}

func snapshotsOf(ctx context.Context, r pve.Reader, g guest) ([]snapshotRow, error) {
	list, err := pve.Get[[]struct {
		Name, Parent, SnapState string
		Description             pve.Text
		SnapTime                pve.Int
		VMState                 pve.Bool
	}](ctx, r, g.path()+"/snapshot", nil)
	var rows []snapshotRow
	var base string
	for _, s := range list {
		if s.Name == "current" {
			base = s.Parent
		} else {
			rows = append(rows, snapshotRow{s.Name, s.SnapTime.Time(), schema.Cut(clean(ctx, s.Description), 200), s.Parent, bool(s.VMState), false, s.SnapState})
		}
	}
	// Times are in seconds, so of two taken in one second the child is the newer.
	depth := map[string]int{}
	for range rows {
		for i, s := range rows {
			depth[s.Name], rows[i].Current = depth[s.Parent]+1, s.Name == base
		}
	}
	schema.Sort(rows, func(a, b snapshotRow) int {
		return cmp.Or(b.Time.Compare(a.Time), depth[b.Name]-depth[a.Name], strings.Compare(a.Name, b.Name))
	})
	return rows, err
}

func listSnapshots(ctx context.Context, r pve.Reader, in guestInput) (schema.Page[snapshotRow], error) {
	_, g, err := findGuest(ctx, r, in.Guest)
	if err != nil {
		return schema.Page[snapshotRow]{}, err
	}
	rows, err := snapshotsOf(ctx, r, g)
	return schema.List(rows), err
}

type snapshotInput struct {
	guestInput
	Name string `json:"name" arg:"required" max:"40"`
}

type newSnapshotInput struct {
	snapshotInput
	Description string `json:"description"`
	IncludeRAM  bool   `json:"include_ram"`
}

func planSnapshot(ctx context.Context, r pve.Reader, in newSnapshotInput) (plan schema.Plan[request], err error) {
	if !regexp.MustCompile(`^[A-Za-z][\w-]+$`).MatchString(in.Name) || slices.Contains([]string{"current", "pending", "vzdump"}, strings.ToLower(in.Name)) {
		return plan, schema.Errorf(schema.Invalid, "name must be a letter and then letters, digits, _ or -, and not current, pending or vzdump")
	}
	_, s, err := findSubject(ctx, r, in.Guest, "VM.Snapshot")
	if err != nil {
		return plan, err
	}
	existing, err := snapshotsOf(ctx, r, s.guest)
	switch {
	case err != nil:
		return plan, err
	case s.template():
		return plan, isTemplate(s.guest)
	case slices.ContainsFunc(existing, func(other snapshotRow) bool { return other.Name == in.Name }):
		return plan, schema.Errorf(schema.Conflict, "%s already has a snapshot named %s", s.guest, in.Name)
	case in.IncludeRAM && (!s.isVM() || !s.now.up()):
		return plan, schema.Errorf(schema.Conflict, "only a running VM's RAM can be saved, and %s is none", s.guest).Hint("Leave out include_ram")
	}
	if able, err := s.canSnapshot(ctx, r); err != nil {
		return plan, err
	} else if !able {
		return plan, schema.Errorf(schema.Conflict, "%s has a disk or mount that can't take snapshots, such as a raw file or plain LVM", s.guest).Hint("pve_backup_create can save it instead")
	}
	params := pve.Params{"snapname": in.Name}.With("description", in.Description)
	summary := fmt.Sprintf("Take the snapshot %s of %s", in.Name, s.guest)
	if in.IncludeRAM {
		params["vmstate"], summary = "1", summary+", with its RAM"
	}
	if in.Description != "" {
		summary += fmt.Sprintf(", described as %q", in.Description)
	}
	return schema.Plan[request]{
		Summary: summary, Objects: s.objects(), Makes: []schema.Object{{Name: in.Name}},
		Data: request{s.guest, http.MethodPost, s.path() + "/snapshot", params},
	}, nil
}

func (g guest) canSnapshot(ctx context.Context, r pve.Reader) (bool, error) {
	feature, err := pve.Get[struct{ HasFeature pve.Bool }](ctx, r, g.path()+"/feature", pve.Params{"feature": "snapshot"})
	return bool(feature.HasFeature), err
}

func takeSnapshot(ctx context.Context, c *pve.Client, req request) (reversible, error) {
	result, err := perform(ctx, c, req)
	return reversible{result, req.guest.undo("pve_snapshot_delete", "name", req.params["snapname"])}, err
}

// findSnapshot returns a snapshot and those that are newer. It makes the snapshot's time part of
// the guest's identity, so that another of the same name voids an approval.
func (s *subject) findSnapshot(ctx context.Context, r pve.Reader, name string) (found snapshotRow, newer []snapshotRow, err error) {
	all, err := snapshotsOf(ctx, r, s.guest)
	if err != nil {
		return found, nil, err
	}
	i := slices.IndexFunc(all, func(other snapshotRow) bool { return other.Name == name })
	if i < 0 {
		return found, nil, schema.Missing("snapshot of "+s.name(), name, schema.Each(all, snapshotName))
	}
	s.identity += fmt.Sprint("@", all[i].Time.Unix())
	return all[i], all[:i], nil
}

func snapshotName(s snapshotRow) string { return s.Name }

func (s snapshotRow) line() string { return s.Name + ", taken " + s.Time.UTC().Format(time.RFC3339) }

// rollbackDetails shows the disks that lose their changes, and the settings that go back.
func (s subject) rollbackDetails(ctx context.Context, r pve.Reader, snapshot string) ([]schema.Detail, error) {
	then, err := pve.Get[config](ctx, r, s.path()+"/config", pve.Params{"snapshot": snapshot})
	now := maps.Clone(s.config)
	// A rollback keeps the notes and detached disks. The other keys describe the snapshot itself.
	unaffected := func(key string, _ pve.Text) bool {
		return strings.HasPrefix(key, "unused") || strings.HasPrefix(key, "running") ||
			slices.Contains([]string{"description", "parent", "snaptime", "vmstate", "vmgenid"}, key)
	}
	maps.DeleteFunc(now, unaffected)
	maps.DeleteFunc(then, unaffected)
	return append(then.diskDetail("Disks that are rolled back", then.owned()), configDiff(ctx, "Settings that are rolled back", now, then)...), err
}

func planRollback(ctx context.Context, r pve.Reader, in snapshotInput) (plan schema.Plan[request], err error) {
	c, s, err := findSubject(ctx, r, in.Guest)
	if err == nil && !c.may.Has(s.acl(), "VM.Snapshot") {
		err = c.may.Need(s.acl(), "VM.Snapshot.Rollback")
	}
	if err != nil {
		return plan, err
	}
	snapshot, newer, err := s.findSnapshot(ctx, r, in.Name)
	if err != nil {
		return plan, err
	}
	if snapshot.Unfinished != "" {
		return plan, schema.Errorf(schema.Conflict, "the snapshot %s of %s is unfinished (%s)", snapshot.Name, s.guest, snapshot.Unfinished)
	}
	onZFS := slices.ContainsFunc(c.stores, func(st store) bool {
		return (st.PluginType == "zfspool" || st.PluginType == "zfs") && slices.Contains(schema.Each(s.config.disks(), s.config.storage), st.id())
	})
	if onZFS && len(newer) > 0 {
		return plan, schema.Errorf(schema.Conflict, "%s is on ZFS, which rolls back only to the newest snapshot, and these are newer: %s",
			s.guest, some(schema.Each(newer, snapshotName)))
	}
	details, err := s.rollbackDetails(ctx, r, snapshot.Name)
	if err != nil {
		return plan, err
	}
	summary := fmt.Sprintf("Roll %s back to the snapshot %s of %s, losing all that changed since", s.guest, snapshot.Name, stamp(snapshot.Time))
	params := pve.Params{}
	if snapshot.HasRAM {
		summary += ", and run it from the saved RAM"
	} else if s.now.up() {
		params["start"], summary = "1", summary+", and start it again"
		err = c.may.Need(s.acl(), "VM.PowerMgmt")
	}
	plan = schema.Plan[request]{
		Summary: summary, Objects: s.objects(), Stops: true, Details: details,
		Data: request{s.guest, http.MethodPost, s.path() + pve.Path("snapshot", snapshot.Name, "rollback"), params},
	}
	if s.now.up() {
		plan.Effects, plan.Unseen = []schema.Effect{s.effect("loses power, and is started again")}, []string{unseenDependents}
	}
	return plan, err
}

// rollBack waits for the start too, which is a task of its own that may outlast the rollback's.
func rollBack(ctx context.Context, c *pve.Client, req request) (changed, error) {
	result, err := perform(ctx, c, req)
	if err != nil || req.params["start"] == "" {
		return result, err
	}
	now, err := settle(ctx, c, req.guest, 2*time.Minute, current.up)
	if result.Status = cmp.Or(now.state(), "unknown"); err != nil {
		result.Warnings = append(result.Warnings, "It was rolled back, but was not seen to start again.")
	}
	return result, nil
}

func planSnapshotDelete(ctx context.Context, r pve.Reader, in snapshotInput) (plan schema.Plan[request], err error) {
	_, s, err := findSubject(ctx, r, in.Guest, "VM.Snapshot")
	if err != nil {
		return plan, err
	}
	snapshot, _, err := s.findSnapshot(ctx, r, in.Name)
	return schema.Plan[request]{
		Summary: fmt.Sprintf("Delete the snapshot %s of %s, taken %s", snapshot.Name, s.guest, stamp(snapshot.Time)), Objects: s.objects(),
		Data: request{s.guest, http.MethodDelete, s.path() + pve.Path("snapshot", snapshot.Name), nil},
	}, err
}

func stamp(t time.Time) string { return t.Format("2006-01-02 15:04 MST") }
