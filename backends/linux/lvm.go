package linux

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"labhand/schema"
)

const mapperNames = "/sys/block/dm-*/dm/name"

// lvmArrays gives LVM's thin pools and RAID volumes. Their names tell that there are some, and only root can ask how they are.
func (h *Host) lvmArrays(ctx context.Context, b batch) (arrays []Array, unread []schema.Skipped) {
	if !slices.ContainsFunc(b.dirs(mapperNames), func(dir string) bool {
		return strings.HasSuffix(b.text(dir+"/name"), "_tdata") || strings.Contains(b.text(dir+"/name"), "_rimage_")
	}) {
		return nil, nil
	}
	out, err := h.probe(ctx, "dmsetup", mountPatience, []string{"dmsetup", "status", "--noflush"})
	if err != nil {
		return nil, []schema.Skipped{{Source: "LVM's thin pools and RAID volumes", Reason: "dmsetup status failed. It takes root, outside a sandbox or container."}}
	}
	for line := range strings.Lines(string(out)) {
		// name: start sectors target status…
		switch words := strings.Fields(line); {
		case len(words) > 4 && words[3] == "thin-pool":
			arrays = append(arrays, thinPool(volumeName(words[0]), words[2], words[4:]))
		case len(words) > 8 && words[3] == "raid":
			arrays = append(arrays, lvmRAID(volumeName(words[0]), words[4:]))
		}
	}
	return arrays, nil
}

// volumeName turns my--vg-pool-tpool: into my-vg/pool.
func volumeName(mapped string) string {
	return strings.NewReplacer("--", "-", "-", "/").Replace(strings.TrimSuffix(strings.TrimSuffix(mapped, ":"), "-tpool"))
}

// thinPool reads: transaction metadata/total data/total held mode discards policy check. A pool that has failed says only so.
func thinPool(name, sectors string, status []string) Array {
	a := Array{Name: name, Kind: "thin pool", State: "failed"}
	var length, metaUsed, meta, used, blocks uint64
	if _, err := fmt.Sscanf(sectors+" "+strings.Join(status[1:], " "), "%d %d/%d %d/%d", &length, &metaUsed, &meta, &used, &blocks); err != nil || blocks == 0 {
		return a
	}
	block := length * 512 / blocks
	a.Usage, a.MetadataPercent = &Usage{Size: blocks * block, Used: used * block, Available: (blocks - used) * block}, schema.Percent(metaUsed, meta)
	switch {
	case slices.Contains(status, "needs_check"):
		a.State = "its metadata needs a check"
	case slices.Contains(status, "out_of_data_space"):
		a.State = "out of space, so writes fail"
	case slices.Contains(status, "ro"):
		a.State = "read-only"
	default:
		a.State, a.Healthy = "active", true
	}
	return a
}

// lvmRAID reads: level devices health synced/total action. Health has a letter for each device, and D is a dead one.
func lvmRAID(name string, status []string) Array {
	a := Array{Name: name, Kind: "lvm " + status[0], State: "active", Healthy: true}
	if dead := strings.Count(status[2], "D") + strings.Count(status[2], "-"); dead > 0 {
		a.State, a.Healthy = fmt.Sprintf("degraded, %d of %d devices", len(status[2])-dead, len(status[2])), false
	}
	if status[4] != "idle" {
		a.Activity = status[4]
	}
	return a
}
