package linux

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"labhand/schema"
)

const btrfsDirs = "/sys/fs/btrfs/*"

func btrfsFiles() []string {
	return []string{btrfsDirs + "/label", btrfsDirs + "/devinfo/*/missing", btrfsDirs + "/devinfo/*/error_stats", btrfsDirs + "/devices/*/size"}
}

// btrfsArrays gives each btrfs that has several devices, or has counted errors.
func btrfsArrays(b batch) (arrays []Array) {
	for _, dir := range b.dirs(btrfsDirs + "/label") {
		devices := b.dirs(dir + "/devinfo/*/missing")
		a := Array{Name: cmp.Or(b.text(dir+"/label"), path.Base(dir)), Kind: "btrfs", State: fmt.Sprintf("all %d devices present", len(devices)), Healthy: true}
		var errors []string
		for _, device := range devices {
			name := "devid " + path.Base(device)
			if b.text(device+"/missing") == "1" {
				a.Failed = append(a.Failed, name)
			} else if n := btrfsErrors(b.text(device + "/error_stats")); n > 0 {
				errors = append(errors, schema.Count(n, "error")+" on "+name)
			}
		}
		// A device that goes while it is mounted is not marked as missing, but its link leads nowhere.
		present := len(devices) - len(a.Failed)
		if linked := len(b.dirs(dir + "/devices/*/size")); linked > 0 {
			present = min(present, linked)
		}
		if a.Errors = strings.Join(errors, ", "); present < len(devices) {
			a.State, a.Healthy = fmt.Sprintf("degraded, %d of %d devices", present, len(devices)), false
		}
		if len(devices) > 1 || a.Errors != "" {
			arrays = append(arrays, a)
		}
	}
	return arrays
}

func btrfsErrors(stats string) (sum int) {
	for line := range strings.Lines(stats) {
		var name string
		var n int
		if _, err := fmt.Sscan(line, &name, &n); err == nil {
			sum += n
		}
	}
	return sum
}
