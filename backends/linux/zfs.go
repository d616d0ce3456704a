package linux

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"labhand/schema"
)

const zfsStateFiles = "/proc/spl/kstat/zfs/*/state"

// zfsPools takes each pool's state from the kernel, and its space and errors from ZFS's programs.
// A dataset's statfs leaves out what snapshots and other datasets hold.
func (h *Host) zfsPools(ctx context.Context, b batch) (pools []Array, unread []schema.Skipped) {
	for _, dir := range b.dirs(zfsStateFiles) {
		state := strings.ToLower(b.text(dir + "/state"))
		pools = append(pools, Array{Name: path.Base(dir), Kind: "zfs", State: cmp.Or(state, "unknown"), Healthy: state == "online"})
	}
	if len(pools) == 0 {
		return nil, nil
	}
	out, err := h.probe(ctx, "zfs", mountPatience, []string{"sh", "-c", "zfs list -Hp -d 0 -o name,used,avail && zpool status -p"})
	if err != nil {
		return pools, []schema.Skipped{schema.Skip("the space and errors of ZFS pools", err)}
	}
	list, statuses, _ := strings.Cut(string(out), "  pool: ")
	for i := range pools {
		pool, u := &pools[i], Usage{}
		if _, err := fmt.Sscan(value(list, pool.Name+"\t"), &u.Used, &u.Available); err == nil {
			u.Size, pool.Usage = u.Used+u.Available, &u
		}
		for status := range strings.SplitSeq(statuses, "  pool: ") {
			if strings.HasPrefix(status, pool.Name+"\n") {
				pool.readStatus(status)
			}
		}
	}
	return pools, nil
}

// readStatus reads a pool's part of zpool status.
func (a *Array) readStatus(status string) {
	var errors []string
	for line := range strings.Lines(status) {
		var name, state string
		var read, write, checksum int
		if _, err := fmt.Sscan(line, &name, &state, &read, &write, &checksum); err != nil || line[0] != '\t' {
			continue
		}
		if slices.Contains([]string{"FAULTED", "UNAVAIL", "REMOVED", "OFFLINE"}, state) && name != a.Name {
			a.Failed = append(a.Failed, name)
		} else if n := read + write + checksum; n > 0 {
			errors = append(errors, schema.Count(n, "error")+" on "+name)
		}
	}
	if data := value(status, "errors:"); data != "" && data != "No known data errors" {
		a.State, a.Healthy = a.State+", with damaged data", false
	}
	a.Errors = strings.Join(errors, ", ")
	if scan := value(status, "  scan:"); strings.Contains(scan, " in progress") {
		a.Activity = firstWord(scan)
	}
}
