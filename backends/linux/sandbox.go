package linux

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"labhand/schema"
)

// WhyHidden says why a directory is not the host's own.
const WhyHidden = "labhand's own unit hides it, with ProtectHome, PrivateTmp or InaccessiblePaths"

// masked reports whether systemd has covered the mount point for a sandboxed unit.
func (m mount) masked() bool { return strings.Contains(m.root, "/systemd/inaccessible/") }

// standsIn reports whether systemd has put an empty or private directory in place of the host's.
func (m mount) standsIn() bool {
	return m.masked() && path.Base(m.root) == "dir" || strings.Contains(m.root, "/systemd-private-")
}

// mountOf finds the mount that holds a clean, absolute path.
func mountOf(mounts map[string]mount, file string) mount {
	for ; file != "/"; file = path.Dir(file) {
		if m, ok := mounts[file]; ok {
			return m
		}
	}
	return mounts["/"]
}

// hiddenBelow lists the directories that a sandbox leaves out of dir's size. It fails if dir is in one.
func (h *Host) hiddenBelow(ctx context.Context, dir string) ([]string, error) {
	b, err := h.read(ctx, mountinfoFile)
	if err != nil {
		return nil, err
	}
	mounts := parseMounts(b.text(mountinfoFile))
	own := mountOf(mounts, dir)
	if own.standsIn() {
		return nil, schema.Errorf(schema.Denied, "%s can't be measured: %s", own.Mount, WhyHidden)
	}
	return schema.Where(slices.Sorted(maps.Keys(mounts)), func(point string) bool {
		return mounts[point].standsIn() && below(point, strings.TrimSuffix(dir, "/")) && mountOf(mounts, path.Dir(point)).number == own.number
	}), nil
}
