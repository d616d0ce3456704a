package host

import (
	"strings"
	"testing"
	"time"

	"labhand/backends/linux"
	"labhand/backends/machine/machinetest"
	"labhand/schema"
)

// The recordings are from the lab's VM: see internal/e2e/vmsuite.
func TestStorageAsARealKernelTellsIt(t *testing.T) {
	for file, want := range map[string][]string{
		"vm-healthy.json": {"critical /dev/nvme0: SMART failed"},
		"vm-broken.json": {
			"critical md0: raid1 degraded, 1 of 2 devices", "critical mirror: btrfs degraded, 1 of 2 devices", "critical my-vg/pool: thin pool out of space",
			"critical /mnt/errors: the ext4 mount is dead: the kernel has shut it down", "critical /mnt/unplugged: the ext4 mount is dead: its device is gone",
			"critical /mnt/xfs: the xfs mount is dead", "critical /dev/nvme0: SMART failed",
		},
	} {
		m := machinetest.Load(t, "testdata/"+file)
		b := backend{Host: linux.New(m, time.Minute), machine: m, drives: &cache[knownDrives]{}}
		disks, disksErr := diskProblems(t.Context(), b)
		drives, err := driveProblems(t.Context(), b)
		got := schema.Each(append(disks.Problems, drives.Problems...), func(p schema.Problem) string { return string(p.Severity) + " " + p.Name + ": " + p.Facts })
		if disksErr != nil || err != nil || len(got) != len(want) || len(disks.Skipped) > 0 {
			t.Fatalf("%s: got %q, %v, %v, %v", file, got, disks.Skipped, disksErr, err)
		}
		for i := range want {
			if !strings.HasPrefix(got[i], want[i]) {
				t.Errorf("%s: got %q, want %q", file, got[i], want[i])
			}
		}
	}
}
