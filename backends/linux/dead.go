package linux

import (
	"context"
	"errors"
	"path"
	"strings"

	"labhand/backends/machine"
)

const blockLinks, ext4ErrorFiles = "/sys/dev/block/*", "/sys/fs/ext4/*/errors_count"

// findDead notes the file systems that the kernel has given up on. Their mounts still say rw, and statfs still answers.
func (h *Host) findDead(ctx context.Context, b batch, all []Filesystem) {
	argv := []string{"stat", "-c", "%C", "--"} // an extended attribute is the one thing that each refuses, and it wakes no disk
	var onDisks []*Filesystem
	for i := range all {
		if f := &all[i]; !f.Remote() && !strings.HasPrefix(f.number, "0:") {
			onDisks, argv = append(onDisks, f), append(argv, f.Mount)
		}
	}
	if len(onDisks) == 0 {
		return
	}
	// Where these can't be had, the kernel's log still tells, in lab_timeline.
	links, _ := h.machine.ReadLinks(ctx, blockLinks)
	_, err := h.probe(ctx, "attributes", mountPatience, argv)
	devices := map[string]string{}
	for _, link := range links {
		devices[path.Base(link.Path)] = path.Base(string(link.Data))
	}
	for _, f := range onDisks {
		device, attached := devices[f.number]
		if n := number(b.text("/sys/fs/ext4/" + device + "/errors_count")); n != nil {
			f.Errors = int(*n)
		}
		if _, failed := errors.AsType[*machine.ExitError](err); failed && IsBroken(complaint(err, f)) {
			f.Dead = "the kernel has shut it down"
		}
		if !attached && len(devices) > 0 {
			f.Dead = "its device is gone"
		}
	}
}

// IsBroken tells a mount's own faults from a mere lack of permission. glibc and musl word them differently.
func IsBroken(err error) bool {
	text := err.Error()
	return strings.Contains(text, "stale") || strings.Contains(text, "not connected") || strings.Contains(text, "host is down") ||
		strings.Contains(text, "input/output error") || strings.Contains(text, "i/o error")
}
