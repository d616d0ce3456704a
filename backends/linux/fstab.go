package linux

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
)

// unmounted lists the mount points in fstab that should be mounted, and are not.
func (h *Host) unmounted(ctx context.Context, mountinfo, fstab string) (missing []string) {
	mounts, configured := parseMounts(mountinfo), parseFstab(fstab)
	for _, point := range slices.Sorted(maps.Keys(configured)) {
		_, mounted := mounts[point]
		onDemand := slices.ContainsFunc([]string{"noauto", "x-systemd.automount", "comment=systemd.automount"}, func(option string) bool {
			return hasOption(configured[point], option)
		})
		// A sandbox has a /dev and a /proc of its own.
		if mounted || onDemand || !path.IsAbs(point) || below(point, "/dev", "/proc", "/sys") || mountOf(mounts, point).standsIn() {
			continue
		}
		// mount follows links in the path. One that can't be resolved has nothing mounted on it.
		resolved, _ := h.probe(ctx, point, mountPatience, []string{"readlink", "-f", "--", point})
		if _, mounted := mounts[strings.TrimSuffix(string(resolved), "\n")]; !mounted {
			missing = append(missing, point)
		}
	}
	return missing
}
