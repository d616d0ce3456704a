package linux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
)

const (
	// A remote mount has mountPatience to answer, and all of them together allMountsPatience.
	mountPatience     = 3 * time.Second
	allMountsPatience = 6500 * time.Millisecond
	parallelProbes    = 3
)

// ErrHung is the error of a mount that does not answer.
var ErrHung = errors.New("it does not answer")

// Usage is a file system's space, in bytes, and its inodes.
type Usage struct{ Size, Used, Available, Inodes, InodesFree uint64 }

// Disks is a host's storage.
type Disks struct {
	Filesystems []Filesystem
	// Hidden are mount points that labhand's own sandbox covers.
	Hidden []string
	// Unmounted are the mount points in fstab that should be mounted, and are not.
	Unmounted []string
	Arrays    []Array
	// Unread are the layers beneath the file systems that could not be looked into.
	Unread []schema.Skipped
}

// Disks reads the file systems, and the arrays and pools beneath them.
func (h *Host) Disks(ctx context.Context) (Disks, error) {
	b, err := h.read(ctx, append(btrfsFiles(), mountinfoFile, "/etc/fstab", mdstatFile, zfsStateFiles, mapperNames, controllerFiles, ext4ErrorFiles)...)
	if err = cmp.Or(err, b.need(mountinfoFile)); err != nil {
		return Disks{}, err
	}
	var d Disks
	d.Filesystems, d.Hidden = filesystems(b.text(mountinfoFile), b.text("/etc/fstab"))
	md, mdUnread := mdArrays(b)
	unseen := unseenArrays(b, d.Filesystems)
	probed := slices.Clone(d.Filesystems) // so that the two below share nothing
	err = schema.All(ctx,
		func(ctx context.Context) error { return h.measureAll(ctx, d.Filesystems) },
		func(ctx context.Context) error {
			d.Unmounted = h.unmounted(ctx, b.text(mountinfoFile), b.text("/etc/fstab"))
			h.findDead(ctx, b, probed)
			zfs, zfsUnread := h.zfsPools(ctx, b)
			lvm, lvmUnread := h.lvmArrays(ctx, b)
			d.Arrays, d.Unread = slices.Concat(md, zfs, btrfsArrays(b), lvm), slices.Concat(mdUnread, zfsUnread, lvmUnread, unseen)
			return nil
		})
	if err != nil {
		return Disks{}, err
	}
	for i, f := range probed {
		d.Filesystems[i].Errors, d.Filesystems[i].Dead = f.Errors, f.Dead
	}
	return d, nil
}

func (h *Host) measureAll(ctx context.Context, all []Filesystem) error {
	// Local file systems share one probe. Each remote one has its own, so that it hangs alone.
	groups := make([][]*Filesystem, 1)
	for i := range all {
		if f := &all[i]; f.Remote() {
			groups = append(groups, []*Filesystem{f})
		} else {
			groups[0] = append(groups[0], f)
		}
	}
	began := time.Now()
	_, errs := schema.Map(ctx, parallelProbes, groups, func(ctx context.Context, group []*Filesystem) (struct{}, error) {
		return struct{}{}, h.measure(ctx, group, time.Since(began)+mountPatience > allMountsPatience)
	})
	return cmp.Or(errs...)
}

// printUsage prints each mount's block size, its blocks in all, free and available, its inodes in all and
// free, and its path. OpenWrt has no stat, and a df that counts no inodes. A device's name may hold spaces.
const printUsage = `command -v stat >/dev/null && exec stat -f -c '%S %b %f %a %c %d %n' -- "$@"
command -v df >/dev/null || { for m; do echo "'$m': neither stat nor df is installed" >&2; done; exit 1; }
columns() { while [ $# -gt 4 ]; do case $4 in *[0-9]% | -) all=$1 used=$2 left=$3; return;; esac; shift; done; false; }
set -f
for m; do
	inodes='0 0'
	columns $(df -Pi "$m" 2>/dev/null) && inodes="$all $left"
	said=$(df -Pk "$m" 2>&1) && columns $said || { printf "'%s': %s\n" "$m" "${said##*: }" >&2; failed=1; continue; }
	printf '1024 %s %s %s %s %s\n' "$all" $((all - used)) "$left" "$inodes" "$m"
done
exit ${failed:-0}`

// measure fills in Usage or Err. It fails only if the host does.
func (h *Host) measure(ctx context.Context, group []*Filesystem, late bool) error {
	if len(group) == 0 {
		return nil
	}
	argv := []string{"sh", "-c", printUsage, "sh"}
	for _, f := range group {
		argv = append(argv, f.Mount)
	}
	var out []byte
	var err error
	switch first := group[0]; {
	case !first.Remote():
		out, err = h.probe(ctx, "", allMountsPatience, argv)
	case late:
		err = errors.New("other mounts that do not answer took all the time")
	default:
		out, err = h.probe(ctx, first.Mount, mountPatience, argv)
	}
	if _, unreachable := errors.AsType[*schema.Error](err); unreachable || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	for _, f := range group {
		switch f.Usage = usageOf(string(out), f.Mount); {
		case f.Usage == nil:
			f.Err = complaint(err, f)
		case f.Usage.Size == 0:
			f.Usage, f.Err = nil, errors.New("it reports no size")
		}
	}
	return nil
}

// probe gives up on a program after a time, also on one that the kernel will not let die. No
// second one joins that.
func (h *Host) probe(ctx context.Context, key string, limit time.Duration, argv []string) ([]byte, error) {
	if _, waiting := h.stuck.Load(key); waiting {
		return nil, ErrHung
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var out []byte
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer schema.Recover(&err)
		out, err = machine.Output(ctx, h.machine, argv...)
	}()
	select {
	case <-done:
		if errors.Is(err, context.DeadlineExceeded) {
			return nil, ErrHung
		}
		return out, err
	case <-ctx.Done():
		h.stuck.Store(key, true)
		go func() { <-done; h.stuck.Delete(key) }()
		return nil, ErrHung
	}
}

func usageOf(out, mountPoint string) *Usage {
	for line := range strings.Lines(out) {
		if words := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 7); len(words) == 7 && words[6] == mountPoint {
			var block, blocks, free, available uint64
			var u Usage
			if _, err := fmt.Sscan(line, &block, &blocks, &free, &available); err != nil {
				return nil
			}
			_, _ = fmt.Sscan(words[4]+" "+words[5], &u.Inodes, &u.InodesFree) // without inodes, some give -1
			u.Size, u.Used, u.Available = blocks*block, (blocks-min(free, blocks))*block, available*block
			return &u
		}
	}
	return nil
}

// complaint picks out of a probe's failure what concerns one file system.
func complaint(err error, f *Filesystem) error {
	if exit, ok := errors.AsType[*machine.ExitError](err); ok {
		for line := range strings.Lines(exit.Stderr) {
			if _, why, found := strings.Cut(line, "'"+f.Mount+"': "); found {
				return errors.New(strings.ToLower(strings.TrimSpace(why)))
			}
		}
	}
	if errors.Is(err, ErrHung) && !f.Remote() {
		return errors.New("one of the local file systems does not answer")
	}
	return cmp.Or(err, errors.New("it reports no size"))
}
