package proxmox

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

func deleteTools(m module) {
	schema.Critical(m, "pve_guest_delete", "Delete a stopped guest and its disks.", planDelete, deleteGuest).Slow(longTask).
		Keywords("destroy vm, remove lxc, get rid of, decommission, tear down, erase virtual machine, drop template, retire")
}

func planDelete(ctx context.Context, r pve.Reader, in guestInput) (plan schema.Plan[request], err error) {
	c, s, err := findSubject(ctx, r, in.Guest, "VM.Allocate")
	switch {
	case err != nil:
		return plan, err
	case s.config.on("protection"):
		return plan, schema.Errorf(schema.Conflict, "%s is protected", s.guest).Hint("Only the operator can lift that, in its options")
	case s.now.up():
		return plan, schema.Errorf(schema.Conflict, "%s is running", s.guest).Hint("It has to be shut down first")
	}
	if clones := c.linkedClones(ctx, s, s.config.owned()); len(clones) > 0 {
		return plan, schema.Errorf(schema.Conflict, "%s has linked clones: %s", s.guest, some(clones))
	}
	snapshots, err := snapshotsOf(ctx, r, s.guest)
	if err != nil {
		return plan, err
	}
	var size float64
	for _, key := range s.config.disks() {
		size += s.config.size(key)
	}
	disks := fmt.Sprintf("%s (%v GB)", schema.Count(len(s.config.disks()), "disk"), schema.GB(size))
	if unused := s.config.keys("unused"); len(unused) > 0 {
		disks += ", " + schema.Count(len(unused), "detached disk")
	}
	return schema.Plan[request]{
		Summary: fmt.Sprintf("Delete %s with its %s and snapshots, and take it out of backup jobs, replication and HA. Its backups stay",
			s.guest, disks),
		Details: slices.Concat(
			s.config.diskDetail("Disks that are deleted", append(s.config.owned(), s.config.keys("unused")...)),
			detail("Snapshots that are deleted", schema.Each(snapshots, snapshotRow.line))),
		Objects: s.objects(), Stops: true, Data: request{s.guest, http.MethodDelete, s.path(), pve.Params{"purge": "1"}},
	}, nil
}

func deleteGuest(ctx context.Context, c *pve.Client, req request) (changed, error) {
	outcome, err := c.Run(ctx, req.method, req.path, req.params)
	return req.guest.result("deleted", outcome), err
}
