package linux

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"labhand/schema"
)

const mdstatFile, controllerFiles = "/proc/mdstat", "/sys/class/scsi_host/*/proc_name"

// Array is a layer beneath file systems: a software RAID array, a ZFS or thin pool, or the devices of a btrfs.
type Array struct {
	Name, Kind, State string
	Healthy           bool
	Failed            []string
	// Activity is a rebuild or a check that is under way.
	Activity string
	// Errors are those that it has counted. They stay until they are cleared, and it may be whole all the same.
	Errors string
	// Usage is set for a pool, which can be full while its file systems are not.
	Usage *Usage
	// MetadataPercent is how full a thin pool's metadata is.
	MetadataPercent *float64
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

// unraidArray reads Unraid's /proc/mdstat, which has lines of key=value.
func unraidArray(text string) Array {
	a := Array{Name: "unraid", Kind: "unraid", State: strings.ToLower(value(text, "mdState="))}
	var errors []string
	for line := range strings.Lines(text) {
		key, status, _ := strings.Cut(strings.TrimSpace(line), "=")
		slot, isSlot := strings.CutPrefix(key, "rdevStatus.")
		if !isSlot {
			continue
		}
		name := cmp.Or(map[string]string{"0": "parity", "29": "parity2"}[slot], "disk"+slot)
		if device := value(text, "rdevName."+slot+"="); device != "" {
			name += " (" + device + ")"
		}
		// An unused parity slot is disabled too, but has never had a disk.
		if status != "DISK_OK" && status != "DISK_NP" && (status != "DISK_NP_DSBL" || value(text, "diskId."+slot+"=") != "") {
			a.Failed = append(a.Failed, name)
		} else if n := number(value(text, "rdevNumErrors."+slot+"=")); n != nil && *n > 0 {
			errors = append(errors, schema.Count(int(*n), "error")+" on "+name)
		}
	}
	if a.Healthy, a.Errors = a.State == "started" && len(a.Failed) == 0, strings.Join(errors, ", "); a.State == "started" && !a.Healthy {
		a.State = "degraded"
	}
	return a
}

// mdArrays reads /proc/mdstat, which a host without the md driver does not have.
func mdArrays(b batch) (arrays []Array, unread []schema.Skipped) {
	switch file, exists := b.byPath[mdstatFile]; {
	case !exists:
		return nil, nil
	case file.Err != nil:
		return nil, []schema.Skipped{schema.Skip("RAID arrays", file.Err)}
	case value(b.text(mdstatFile), "mdState=") != "":
		return []Array{unraidArray(b.text(mdstatFile))}, nil
	case strings.HasPrefix(b.text(mdstatFile), "Personalities"):
		return parseMdstat(b.text(mdstatFile)), nil
	}
	return nil, []schema.Skipped{{Source: "RAID arrays", Reason: mdstatFile + " has a format that labhand does not know."}}
}

// unseenArrays names the storage layers whose health takes their maker's own program.
func unseenArrays(b batch, mounted []Filesystem) (unread []schema.Skipped) {
	for _, dir := range b.dirs(controllerFiles) {
		if driver := b.text(dir + "/proc_name"); oneOf(driver, "megaraid_sas hpsa aacraid smartpqi arcmsr 3w-9xxx 3w-sas") {
			unread = append(unread, schema.Skipped{Source: "the arrays of the " + driver + " controller", Reason: "labhand can't see behind a RAID controller."})
		}
	}
	for _, f := range mounted {
		if f.Type == "bcachefs" && strings.Contains(f.Device, ":") {
			unread = append(unread, schema.Skipped{Source: "the devices of " + f.Mount, Reason: "labhand can't read the state of a bcachefs."})
		}
	}
	return slices.Compact(unread)
}
