package linux

import (
	"testing"
	"time"

	"labhand/backends/machine/machinetest"
)

// These samples are model-written, from the programs' sources. The others are captured, in modules/host.
func disksOf(t *testing.T, files map[string]string, runs map[string]machinetest.Run) Disks {
	t.Helper()
	files[mountinfoFile] = ""
	disks, err := New(&machinetest.Recording{Files: files, Runs: runs}, time.Minute).Disks(t.Context())
	equal(t, err, nil)
	return disks
}

func TestAZFSPoolIsJudgedByItsSpaceAndItsErrors(t *testing.T) {
	files := map[string]string{"/proc/spl/kstat/zfs/tank/state": "ONLINE", "/proc/spl/kstat/zfs/tank2/state": "DEGRADED"}
	disks := disksOf(t, files, map[string]machinetest.Run{"sh -c 'zfs list -Hp -d 0 -o name,used,avail && zpool status -p'": {Stdout: "tank\t990\t10\ntank2\t1\t9\n" +
		"  pool: tank\n state: ONLINE\n  scan: scrub in progress since Sun Dec  6 00:24:01 2026\nconfig:\n\n\tNAME STATE READ WRITE CKSUM\n" +
		"\ttank        ONLINE       0     0     0\n\t  mirror-0  ONLINE       0     0     0\n\t    sda     ONLINE       0     0    12\n\nerrors: No known data errors\n\n" +
		"  pool: tank2\n state: DEGRADED\nconfig:\n\n\ttank2 DEGRADED 0 0 0\n\t    sdc     FAULTED      3     0     0  too many errors\n\nerrors: 2 data errors, use '-v' for a list\n"}})
	equal(t, disks.Arrays, []Array{
		{Name: "tank", Kind: "zfs", State: "online", Healthy: true, Activity: "scrub", Errors: "12 errors on sda", Usage: &Usage{Size: 1000, Used: 990, Available: 10}},
		{Name: "tank2", Kind: "zfs", State: "degraded, with damaged data", Failed: []string{"sdc"}, Usage: &Usage{Size: 10, Used: 1, Available: 9}},
	})
	equal(t, disksOf(t, files, nil).Unread[0].Source, "the space and errors of ZFS pools")
}

func TestUnraidsDisabledDiskIsSeenAndAnUnusedParitySlotIsNot(t *testing.T) {
	const whole = "sbName=/boot/config/super.dat\nmdState=STARTED\nrdevStatus.0=DISK_OK\nrdevStatus.3=DISK_NP\ndiskId.29=\nrdevStatus.29=DISK_NP_DSBL\n"
	equal(t, disksOf(t, map[string]string{mdstatFile: whole}, nil).Arrays, []Array{{Name: "unraid", Kind: "unraid", State: "started", Healthy: true}})
	equal(t, disksOf(t, map[string]string{mdstatFile: whole + "rdevStatus.2=DISK_DSBL\nrdevName.2=sdd\ndiskId.1=X\nrdevStatus.1=DISK_NP_DSBL\n"}, nil).Arrays,
		[]Array{{Name: "unraid", Kind: "unraid", State: "degraded", Failed: []string{"disk2 (sdd)", "disk1"}}})
}

func TestAnLVMMirrorThatHasLostADeviceIsDegraded(t *testing.T) {
	disks := disksOf(t, map[string]string{"/sys/block/dm-1/dm/name": "vg-data_rimage_0"}, map[string]machinetest.Run{
		"dmsetup status --noflush": {Stdout: "vg-data: 0 8192 raid raid1 2 AD 8192/8192 idle 0 0 -\nvg-data_rimage_0: 0 8192 linear \nvg-gone-tpool: 0 8192 thin-pool Fail\n"},
	})
	equal(t, disks.Arrays, []Array{{Name: "vg/data", Kind: "lvm raid1", State: "degraded, 1 of 2 devices"}, {Name: "vg/gone", Kind: "thin pool", State: "failed"}})
}

func TestStorageThatCannotBeSeenIntoIsNamed(t *testing.T) {
	disks := disksOf(t, map[string]string{
		mdstatFile: "some other driver", "/sys/block/dm-1/dm/name": "vg-pool_tdata", "/sys/class/scsi_host/host0/proc_name": "ahci", "/sys/class/scsi_host/host1/proc_name": "megaraid_sas",
	}, nil)
	var sources []string
	for _, unread := range disks.Unread {
		sources = append(sources, unread.Source)
	}
	equal(t, sources, []string{"RAID arrays", "LVM's thin pools and RAID volumes", "the arrays of the megaraid_sas controller"})
}
