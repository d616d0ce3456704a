package linux

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"
)

// Array is a software RAID array, a ZFS pool, or a btrfs on several devices.
type Array struct {
	Name, Kind, State string
	Healthy           bool
	Failed            []string
	// Activity is a rebuild or a check that is under way.
	Activity string
}

var (
	mdMembers  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[(\d+)/(\d+)\] \[[U_]+\]`) })
	mdActivity = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(recovery|resync|reshape|check|repair) *= *(\S+)`) })
)

func parseMdstat(text string) []Array {
	var arrays []Array
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 2 && strings.HasPrefix(line, "md") && words[1] == ":" {
			arrays = append(arrays, mdArray(words))
		} else if len(arrays) > 0 {
			a := &arrays[len(arrays)-1]
			if members := mdMembers().FindStringSubmatch(line); members != nil && members[1] != members[2] && !a.hasSpareSlots(members[1], members[2]) {
				a.State, a.Healthy = "degraded, "+members[2]+" of "+members[1]+" devices", false
			}
			if activity := mdActivity().FindStringSubmatch(line); activity != nil {
				a.Activity = activity[1] + " " + activity[2]
			}
			// Firmware RAID keeps its metadata in an array that is never active.
			if a.State == "inactive" && strings.Contains(line, "external:") && !strings.Contains(line, "external:/") {
				a.Kind, a.Healthy = "container", true
			}
		}
	}
	return arrays
}

// hasSpareSlots tells a NAS's system mirror, which has a slot for each disk that could ever be added,
// from one that has lost a disk.
func (a *Array) hasSpareSlots(slots, working string) bool {
	return a.Kind == "raid1" && len(a.Failed) == 0 && *number(slots) >= 4 && *number(working) >= 2
}

func mdArray(words []string) Array {
	a := Array{Name: words[0], Kind: "raid", State: words[2], Healthy: words[2] == "active"}
	for _, word := range words[3:] {
		if device, _, isMember := strings.Cut(word, "["); isMember && strings.Contains(word, "(F)") {
			a.Failed, a.Healthy = append(a.Failed, device), false
		} else if !isMember && !strings.HasPrefix(word, "(") {
			a.Kind = word
		}
	}
	return a
}

func zfsPools(b batch) []Array {
	var pools []Array
	for _, dir := range b.dirs("/proc/spl/kstat/zfs/*/state") {
		state := strings.ToLower(b.text(dir + "/state"))
		pools = append(pools, Array{Name: path.Base(dir), Kind: "zfs", State: cmp.Or(state, "unknown"), Healthy: state == "online"})
	}
	return pools
}

func btrfsArrays(b batch) []Array {
	var arrays []Array
	for _, dir := range b.dirs("/sys/fs/btrfs/*/label") {
		devices := b.dirs(dir + "/devinfo/*/missing")
		a := Array{Name: cmp.Or(b.text(dir+"/label"), path.Base(dir)), Kind: "btrfs", State: fmt.Sprintf("all %d devices present", len(devices)), Healthy: true}
		for _, device := range devices {
			if b.text(device+"/missing") == "1" {
				a.Failed, a.Healthy = append(a.Failed, "devid "+path.Base(device)), false
				a.State = fmt.Sprintf("degraded, %d of %d devices", len(devices)-len(a.Failed), len(devices))
			}
		}
		if len(devices) > 1 {
			arrays = append(arrays, a)
		}
	}
	return arrays
}
