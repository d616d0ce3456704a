package linux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
)

// statBatch keeps a command line well under the kernel's limit.
const statBatch = 1000

// Deleted is a file that has been deleted, and still takes space because a process has it open.
type Deleted struct {
	Path  string
	Bytes uint64
	// File is the same for each process that holds this file.
	File    string
	PID     int
	Process string
	Owner
}

// DeletedFiles lists those that were below dir, on its file system, once for each process. seesAll
// says whether the account can see every process's files.
func (h *Host) DeletedFiles(ctx context.Context, dir string) (found []Deleted, seesAll bool, err error) {
	links, err := h.machine.ReadLinks(ctx, "/proc/*/fd/*")
	if err != nil {
		return nil, false, err
	}
	open, facts := map[string]Deleted{}, []string{mountinfoFile}
	for _, link := range links {
		pid, notPID := strconv.Atoi(strings.Split(link.Path, "/")[2])
		seesAll = seesAll || pid == 1 && link.Err == nil
		if name, gone := strings.CutSuffix(string(link.Data), " (deleted)"); gone && notPID == nil && !strings.HasPrefix(name, "/memfd:") {
			open[link.Path] = Deleted{Path: name, PID: pid}
			proc := "/proc/" + strconv.Itoa(pid)
			facts = append(facts, proc+"/fdinfo/"+path.Base(link.Path), proc+"/mountinfo", proc+"/comm", proc+"/cgroup")
		}
	}
	if len(open) == 0 {
		return nil, seesAll, nil
	}
	slices.Sort(facts)
	b, err := h.read(ctx, slices.Compact(facts)...)
	if err != nil {
		return nil, false, err
	}
	mounts := parseMounts(b.text(mountinfoFile))
	for link, d := range open {
		proc := "/proc/" + strconv.Itoa(d.PID)
		seen := mountNumbered(b.text(proc+"/mountinfo"), value(b.text(proc+"/fdinfo/"+path.Base(link)), "mnt_id:"))
		if d.Path = pathBelow(mounts, dir, seen, d.Path); d.Path == "" {
			delete(open, link)
			continue
		}
		d.Process, d.Owner = b.text(proc+"/comm"), ownerOf(b.text(proc+"/cgroup"))
		open[link] = d
	}
	found, err = h.measureOpen(ctx, open)
	return found, seesAll, err
}

func mountNumbered(mountinfo, number string) mount {
	for _, m := range parseMounts(number + " " + value(mountinfo, number+" ")) {
		return m
	}
	return mount{}
}

// pathBelow turns a file's path on the mount that a process sees, as in a container, into the host's.
// It is empty unless that is below dir and on its file system.
func pathBelow(mounts map[string]mount, dir string, seen mount, file string) string {
	own := mountOf(mounts, dir)
	rest := path.Join("/", strings.TrimPrefix(file, seen.Mount))
	switch inside := path.Join(unescape(seen.root), rest); {
	case seen.number == own.number && (own.root == "/" || below(inside, unescape(own.root))):
		file = path.Join(own.Mount, strings.TrimPrefix(inside, unescape(own.root)))
	case seen.upper != "" && mountOf(mounts, seen.upper).number == own.number:
		file = path.Join(seen.upper, inside)
	default:
		return ""
	}
	if !below(file, strings.TrimSuffix(dir, "/")) {
		return ""
	}
	return file
}

// measureOpen gives the files their sizes, by their links in /proc, largest first.
func (h *Host) measureOpen(ctx context.Context, open map[string]Deleted) (found []Deleted, _ error) {
	for links := range slices.Chunk(slices.Sorted(maps.Keys(open)), statBatch) {
		out, err := machine.Output(ctx, h.machine, append([]string{"stat", "-L", "-c", "%n %d:%i %h %b %B", "--"}, links...)...)
		// One that has been closed since is no loss.
		if _, exited := errors.AsType[*machine.ExitError](err); err != nil && !exited {
			return nil, err
		}
		for line := range strings.Lines(string(out)) {
			var link, file string
			var names, blocks, size uint64
			if _, err := fmt.Sscan(line, &link, &file, &names, &blocks, &size); err == nil && names == 0 && blocks > 0 {
				d := open[link]
				d.File, d.Bytes = file, blocks*size
				found = append(found, d)
			}
		}
	}
	schema.Sort(found, func(a, b Deleted) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.File, b.File), a.PID-b.PID)
	})
	return slices.Compact(found), nil
}

// beneath measures directories as they are without the mounts on them. A bind mount leaves those
// out, and this one exists only in the program's own mount namespace.
const beneath = `dir=$1; shift; mount -n -o bind "$dir" /sys && cd /sys || exit
for point; do size=$(du -s -x -k "./$point" 2>/dev/null); echo "${size%%[!0-9]*}"; done`

// CoveredDirs measures what lies under each mount below dir, on dir's own file system. A Child's name is
// the mount point. If that can't be done, the error comes with the names.
func (h *Host) CoveredDirs(ctx context.Context, dir string) ([]Child, error) {
	b, err := h.read(ctx, mountinfoFile)
	if err != nil {
		return nil, err
	}
	mounts, top := parseMounts(b.text(mountinfoFile)), strings.TrimSuffix(dir, "/")
	own := mountOf(mounts, dir)
	var covered []Child
	argv := []string{"unshare", "-m", "--propagation", "private", "sh", "-c", beneath, "sh", dir}
	for _, point := range slices.Sorted(maps.Keys(mounts)) {
		m := mounts[point]
		// A sandbox mounts directories on themselves, which hides nothing.
		itself := m.number == own.number && path.Join(own.root, strings.TrimPrefix(point, own.Mount)) == m.root
		if point != dir && below(point, top) && mountOf(mounts, path.Dir(point)).number == own.number && (m.stores() || m.Type == "autofs") && !itself && !m.standsIn() {
			covered, argv = append(covered, Child{Name: point}), append(argv, strings.TrimPrefix(point, top))
		}
	}
	if len(covered) == 0 {
		return nil, nil
	}
	out, err := machine.Output(ctx, h.machine, argv...)
	if exit, ok := errors.AsType[*machine.ExitError](err); ok && strings.Contains(exit.Stderr, "not permitted") {
		err = schema.Errorf(schema.Denied, "only root, outside a sandbox, can look under a mount")
	}
	for i, size := range strings.Split(string(out), "\n") {
		if kb, notSize := strconv.ParseUint(size, 10, 64); notSize == nil && i < len(covered) {
			covered[i].Bytes = kb << 10
		}
	}
	return covered, err
}
