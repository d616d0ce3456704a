package host

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/backends/files"
	"labhand/backends/linux"
	"labhand/schema"
)

const (
	maxHolders = 5
	// leastBytes leaves out the empty directories under mounts, and programs' scratch files.
	leastBytes = 100 << 10
	// The search for the largest place takes this long, or as long as the directory itself took.
	descentPatience = 3 * time.Second
)

type deletedRow struct {
	Path      string  `json:"path"`
	SizeMB    float64 `json:"size_mb"`
	PID       int     `json:"pid"`
	Process   string  `json:"process"`
	Unit      string  `json:"unit,omitempty"`
	Container string  `json:"container,omitempty"`
}

type placeRow struct {
	Path   string  `json:"path"`
	SizeMB float64 `json:"size_mb"`
}

// unlisted is the space that no directory shows.
type unlisted struct {
	DeletedMB      float64      `json:"deleted_mb,omitempty"      help:"Held by deleted files that are still open. Not part of size_mb"`
	Deleted        []deletedRow `json:"deleted,omitempty"         help:"The largest of them, with each process that holds one"`
	DeletedOmitted int          `json:"deleted_omitted,omitempty"`
	UnderMounts    []placeRow   `json:"under_mounts,omitempty"    help:"Files that a mount on that path hides. Not part of size_mb"`
}

func findUnlisted(ctx context.Context, r reader, dir string) (u unlisted, skipped []schema.Skipped) {
	deleted, seesAll, err := r.DeletedFiles(ctx, dir)
	if err != nil {
		skipped = append(skipped, schema.Skip("deleted files", err))
	} else if !seesAll {
		skipped = append(skipped, schema.Skipped{Source: "the deleted files of other accounts", Reason: "only root, or an account with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, sees them."})
	}
	var total uint64
	counted, nameOf := map[string]bool{}, containerNamer(ctx, r)
	for _, d := range deleted {
		if !counted[d.File] {
			counted[d.File], total = true, total+d.Bytes
		}
		if d.Bytes < leastBytes || len(u.Deleted) == maxHolders {
			u.DeletedOmitted++
			continue
		}
		u.Deleted = append(u.Deleted, deletedRow{schema.Cut(schema.Text(ctx, d.Path), 160), schema.MB(d.Bytes), d.PID, schema.Text(ctx, d.Process), d.Unit, nameOf(d.Container)})
	}
	if u.DeletedMB = schema.MB(total); total < leastBytes {
		u = unlisted{}
	}
	covered, err := r.CoveredDirs(ctx, dir)
	if err != nil {
		points := schema.Each(covered, func(c linux.Child) string { return c.Name })
		skipped = append(skipped, schema.Skip("what is under the mounts "+schema.Cut(schema.Text(ctx, strings.Join(points, ", ")), 120), err))
	}
	schema.Sort(covered, largestFirst)
	for _, c := range covered {
		if c.Bytes >= leastBytes {
			u.UnderMounts = append(u.UnderMounts, placeRow{schema.Text(ctx, c.Name), schema.MB(c.Bytes)})
		}
	}
	return u, skipped
}

func largestFirst(a, b linux.Child) int {
	return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.Name, b.Name))
}

// descend goes into the largest child, and on for as long as one entry holds most of its directory, so
// that a single call leads to the cause however deep it lies. dir is the last directory on the way.
func descend(ctx context.Context, r reader, top string, first linux.Child, patience time.Duration) (largest linux.Child, dir string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	largest, dir = linux.Child{Name: path.Join(top, first.Name), Bytes: first.Bytes}, top
	for schema.Permits(ctx, schema.Object{Name: largest.Name}) == nil {
		// A link takes no space, so this follows none.
		sizes, err := r.DirSizes(ctx, largest.Name)
		if ctx.Err() != nil || err == nil {
			dir = largest.Name
		}
		if err != nil || len(sizes.Children) == 0 {
			break
		}
		schema.Sort(sizes.Children, largestFirst)
		child := sizes.Children[0]
		if child.Bytes <= sizes.Total/2 || child.Bytes < leastBytes {
			break
		}
		largest = linux.Child{Name: path.Join(dir, child.Name), Bytes: child.Bytes}
	}
	return largest, dir
}

// spaceLeads puts first what takes more than any child: the holder of a deleted file, or a mount that hides files.
func spaceLeads(ctx context.Context, r reader, list dirList, largest linux.Child, dir string) schema.Leads {
	calls := largestLeads(ctx, r, list.Path, largest, dir)
	outranking := 0.0
	if len(list.Items) > 0 {
		outranking = list.Items[0].SizeMB
	}
	add := func(sizeMB float64, more ...schema.Call) {
		if sizeMB >= outranking {
			calls, outranking = append(more, calls...), sizeMB
		} else {
			calls = append(calls, more...)
		}
	}
	if len(list.UnderMounts) > 0 {
		// The last call is the mount's unit, which says what depends on it.
		covered := list.UnderMounts[0]
		unit := r.MountLeads(ctx, covered.Path)
		add(covered.SizeMB, append(unit[max(0, len(unit)-1):], schema.Next("host_disks"))[0])
	}
	if len(list.Deleted) > 0 {
		d := list.Deleted[0]
		add(list.DeletedMB, append(ownerLeads(d.Unit, d.Container), schema.Next("host_processes", "name", strconv.Itoa(d.PID)))...)
	}
	if list.MostFiles != nil && list.MostFiles.Path != list.Path {
		calls = slices.Insert(calls, 0, schema.Next("host_dir_sizes", "path", list.MostFiles.Path))
	}
	return schema.Suggest(ctx, calls...)
}

// largestLeads looks at the largest place through the tool that manages it, if one does.
func largestLeads(ctx context.Context, r reader, top string, largest linux.Child, dir string) (calls []schema.Call) {
	switch place := largest.Name + "/"; {
	case strings.HasPrefix(place, "/var/lib/docker/") || strings.HasPrefix(place, "/var/lib/containerd/"):
		if id, own := strings.CutPrefix(place, "/var/lib/docker/containers/"); own && len(id) > 12 {
			calls = ownerLeads("", containerNamer(ctx, r)(id[:12]))
		}
		if calls = append(calls, schema.Next("docker_disk_usage")); schema.Suggest(ctx, calls...).Next != nil && !strings.HasPrefix(place, "/var/lib/docker/volumes/") {
			return calls
		}
	case strings.Contains(place, "/log/journal/"):
		calls = append(calls, schema.Next("systemd_boots"))
	}
	if dir != top {
		calls = append(calls, schema.Next("host_dir_sizes", "path", dir))
	}
	if isLogFile(largest, dir) {
		calls = append(calls, r.Leads().Logs(ctx, largest.Name)...)
	}
	return calls
}

func isLogFile(largest linux.Child, dir string) bool {
	return largest.Name != "" && dir != largest.Name && files.IsLog(largest.Name)
}

// remedy says how to free what no other tool's result explains.
func remedy(ctx context.Context, list dirList, largest linux.Child, dir string) string {
	var notes []string
	if isLogFile(largest, dir) && !strings.HasPrefix(largest.Name, "/var/lib/docker/") {
		if schema.Suggest(ctx, schema.Next("host_file_truncate", "path", largest.Name)).Next != nil {
			notes = append(notes, "host_file_truncate empties the log "+path.Base(schema.Text(ctx, largest.Name))+".")
		}
	}
	if len(list.UnderMounts) > 0 {
		notes = append(notes, "The files under a mount were written while it was missing. The operator has to unmount it to move them.")
	}
	return strings.Join(notes, " ")
}

// ownerLeads looks at what a process belongs to.
func ownerLeads(unit, container string) []schema.Call {
	switch {
	case container != "":
		return []schema.Call{schema.Next("docker_inspect", "container", container)}
	case strings.HasSuffix(unit, ".service"):
		return []schema.Call{schema.Next("systemd_unit", "unit", unit)}
	default:
		return nil
	}
}
