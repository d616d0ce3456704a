package linux

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"labhand/schema"
)

const mountinfoFile = "/proc/self/mountinfo"

// Filesystem is a mounted file system that stores files.
type Filesystem struct {
	Mount, Device, Type string
	// ReadOnly is the file system's own state. A read-only view of it, as in a sandbox, is not.
	ReadOnly bool
	// Remounted is set if it is read-only, and was meant to be writable.
	Remounted bool
	// Usage is nil if Err says why it could not be read.
	Usage *Usage
	Err   error
	// Dead says why it can no longer be used, if it can't.
	Dead string
	// Errors counts those that ext4 has recorded since its last fsck.
	Errors int

	// number is its device's, as MAJOR:MINOR.
	number string
}

// Remote reports whether a server or a program stands behind it, which may never answer.
func (f Filesystem) Remote() bool {
	return strings.HasPrefix(f.Type, "fuse") || oneOf(f.Type, "nfs nfs4 cifs smb3 ceph 9p virtiofs afs lustre")
}

func oneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// mount is a line of mountinfo.
type mount struct {
	Filesystem
	root     string
	writable bool
	// upper is where an overlay keeps what is written to it.
	upper string
	// aborted is how ext4 shows, since Linux 6.15, that an error has made it refuse writes.
	aborted bool
}

func unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`, `\043`, "#").Replace(field)
}

func hasOption(options, option string) bool {
	return slices.Contains(strings.Split(options, ","), option)
}

// parseMounts keeps, for each mount point, the mount that is on top.
func parseMounts(mountinfo string) map[string]mount {
	mounts := map[string]mount{}
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " - ")
		own, super := strings.Split(before, " "), strings.Split(after, " ")
		if len(own) < 6 || len(super) < 3 {
			continue
		}
		m := mount{root: own[3], writable: hasOption(own[5], "rw"), aborted: hasOption(super[2], "emergency_ro")}
		m.Filesystem = Filesystem{number: own[2], Mount: unescape(own[4]), Type: super[0], Device: unescape(super[1]), ReadOnly: m.aborted || hasOption(super[2], "ro")}
		if _, upper, ok := strings.Cut(super[2], ",upperdir="); ok {
			upper, _, _ = strings.Cut(upper, ",")
			m.upper = path.Join("/", unescape(upper))
		}
		mounts[m.Mount] = m
	}
	return mounts
}

// parseFstab gives the options of each mount point.
func parseFstab(fstab string) map[string]string {
	options := map[string]string{}
	for line := range strings.Lines(fstab) {
		if words := strings.Fields(line); len(words) > 2 && !strings.HasPrefix(strings.TrimPrefix(words[0], "\ufeff"), "#") && !oneOf(words[2], "swap ignore") {
			options[path.Clean(unescape(words[1]))] = append(words, "defaults")[3]
		}
	}
	return options
}

func below(mountPoint string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(mountPoint, dir+"/") })
}

// stores leaves out the kernel's own file systems, images that are full by nature, and the mounts of containers.
func (m mount) stores() bool {
	const others = "autofs binfmt_misc bpf cgroup cgroup2 configfs debugfs devpts devtmpfs efivarfs erofs fusectl hugetlbfs iso9660 " +
		"mqueue nfsd nsfs proc pstore ramfs rootfs rpc_pipefs securityfs selinuxfs squashfs sysfs tracefs udf " +
		"fuse.lxcfs fuse.portal fuse.gvfsd-fuse fuse.snapfuse"
	switch {
	case oneOf(m.Type, others) || m.masked() || below(m.Mount, "/proc", "/sys"):
		return false
	case m.Type == "overlay":
		return m.Mount == "/"
	case m.Type == "tmpfs":
		// Sandboxes cover directories with empty, read-only ones.
		return m.Mount != "/dev" && !below(m.Mount, "/run", "/var/lib/docker", "/var/lib/containers", "/var/lib/kubelet") && (!m.ReadOnly || m.writable)
	default:
		return !below(m.Mount, "/var/lib/docker/zfs", "/var/lib/containers/storage/zfs") && !strings.Contains(m.Mount, "/.zfs/snapshot/")
	}
}

// filesystems lists each file system once, however often it is mounted, and the mount points in
// fstab that a sandbox hides.
func filesystems(mountinfo, fstab string) (all []Filesystem, hidden []string) {
	mounts, configured := parseMounts(mountinfo), parseFstab(fstab)
	var stores []mount
	for _, m := range mounts {
		if _, inFstab := configured[m.Mount]; m.stores() || inFstab && m.Type == "tmpfs" && m.ReadOnly && m.root == "/" && !below(m.Mount, "/run", "/dev") {
			stores = append(stores, m)
		}
		for point := range configured {
			if m.masked() && (point == m.Mount || below(point, m.Mount)) {
				hidden = append(hidden, point)
			}
		}
	}
	// The mount of a file system's root, and then the shortest path, names it.
	schema.Sort(stores, func(a, b mount) int {
		return cmp.Or(min(len(a.root), 2)-min(len(b.root), 2), len(a.Mount)-len(b.Mount), strings.Compare(a.Mount, b.Mount))
	})
	index := map[string]int{}
	for _, m := range stores {
		if _, seen := index[m.number]; !seen {
			index[m.number], all = len(all), append(all, m.Filesystem)
		}
		// When the kernel gives up on a file system, its mounts still say rw.
		options, inFstab := configured[m.Mount]
		if m.ReadOnly && (m.writable || m.aborted || inFstab && !hasOption(options, "ro")) {
			all[index[m.number]].Remounted = true
		}
	}
	schema.Sort(all, func(a, b Filesystem) int { return strings.Compare(a.Mount, b.Mount) })
	slices.Sort(hidden)
	return all, hidden
}
