# One of each kind of storage on the spare disks, and how to break it.
spare() { realpath /dev/disk/by-id/scsi-*spare"$1"; }
unplug() { echo 1 >/sys/block/"$(basename "$(spare "$1")")"/device/delete; }

make_storage() {
	mkdir -p /mnt/{errors,unplugged,xfs,mirror,thin,raid}
	mkfs.ext4 -q "$(spare 1)" && mount -o errors=remount-ro "$(spare 1)" /mnt/errors
	mkfs.ext4 -q "$(spare 2)" && mount "$(spare 2)" /mnt/unplugged
	mkfs.xfs -q "$(spare 3)" && mount "$(spare 3)" /mnt/xfs
	mkfs.btrfs -q -L mirror -m raid1 -d raid1 "$(spare 4)" "$(spare 5)" && mount "$(spare 4)" /mnt/mirror
	vgcreate -q my-vg "$(spare 6)"
	lvcreate -q -L 32M --errorwhenfull y -T my-vg/pool
	lvcreate -q -V 200M -T my-vg/pool -n thin
	mdadm -q --create /dev/md0 --level 1 --raid-devices 2 --assume-clean --run "$(spare 7)" "$(spare 8)"
	mkfs.ext4 -q /dev/md0 && mount /dev/md0 /mnt/raid
}

break_storage() {
	echo planted >/sys/fs/ext4/"$(basename "$(spare 1)")"/trigger_fs_error
	unplug 2
	xfs_io -x -c shutdown /mnt/xfs
	unplug 5
	dd if=/dev/zero of=/mnt/mirror/file bs=1M count=2 conv=fsync status=none
	! dd if=/dev/zero of=/dev/my-vg/thin bs=1M count=40 oflag=direct status=none
	unplug 8
	dd if=/dev/zero of=/mnt/raid/file bs=1M count=2 conv=fsync status=none
}
