package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

type growInput struct {
	guestInput
	Disk   string `json:"disk"    arg:"required" help:"Such as scsi0 or rootfs"`
	SizeGB int    `json:"size_gb" arg:"required" min:"1" max:"1048576"`
}

func planGrow(ctx context.Context, r pve.Reader, in growInput) (plan schema.Plan[request], err error) {
	c, s, err := findSubject(ctx, r, in.Guest, "VM.Config.Disk")
	if err != nil {
		return plan, err
	}
	disk := strings.ToLower(strings.TrimSpace(in.Disk))
	if !slices.Contains(s.config.disks(), disk) {
		return plan, schema.Missing("disk of "+s.name(), in.Disk, nil).Hint("It has %s", cmp.Or(some(s.config.disks()), "none"))
	}
	size := s.config.size(disk)
	if float64(in.SizeGB)*(1<<30) <= size {
		return plan, schema.Errorf(schema.Conflict, "%s of %s has %v GB already, and size_gb is the new total", disk, s.guest, schema.GB(size))
	}
	s.identity += "/" + s.config.volume(disk)
	// The size is absolute, since an increment that is repeated would grow the disk twice.
	params := pve.Params{"disk": disk, "size": fmt.Sprintf("%dG", in.SizeGB), "digest": string(s.config["digest"])}
	return schema.Plan[request]{
		Summary: fmt.Sprintf("Grow %s of %s from %v GB to %d GB, which can't be undone", disk, s.guest, schema.GB(size), in.SizeGB),
		Details: s.config.diskDetail("Disk", []string{disk}),
		Objects: s.objects(), Data: request{s.guest, http.MethodPut, s.path() + "/resize", params},
	}, c.may.Need(pve.Path("storage", s.config.storage(disk)), "Datastore.AllocateSpace")
}

type grown struct {
	changed
	SizeGB *float64 `json:"size_gb"`
	Note   string   `json:"note,omitempty"`
}

func grow(ctx context.Context, c *pve.Client, req request) (result grown, err error) {
	if result.changed, err = perform(ctx, c, req); err != nil {
		return result, err
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	now, _ := pve.Get[config](ctx, c, req.guest.path()+"/config", nil) // else the size is left out
	result.SizeGB = known(schema.GB(now.size(req.params["disk"])))
	result.Note = req.guest.either("The partition and file system inside the VM still have the old size.", "")
	return result, nil
}
