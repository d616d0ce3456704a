package systemd

import (
	"os"
	"slices"
	"strings"
	"testing"

	"labhand/backends/systemd"
)

// The lines are from the lab's VM, newest first: see internal/e2e/vmsuite.
func TestEachDiskThatTheKernelComplainsOfIsOneEvent(t *testing.T) {
	log, err := os.ReadFile("testdata/vm-disk-errors.txt")
	if err != nil {
		t.Fatal(err)
	}
	var entries []systemd.Entry
	for line := range strings.Lines(string(log)) {
		entries = append(entries, systemd.Entry{Message: strings.TrimSpace(line)})
	}
	var disks, told []string
	for _, e := range failureEvents(entries) {
		if e.Kind == "disk" {
			disks, told = append(disks, e.Name), append(told, e.What)
		}
	}
	for _, cause := range []string{"planted", "device offline", "XFS", "BTRFS", "Disk failure"} {
		if !strings.Contains(strings.Join(told, "\n"), cause) {
			t.Errorf("no %s in %q", cause, told)
		}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(disks)))) != len(disks) {
		t.Errorf("a disk is told twice: %v", disks)
	}
}
