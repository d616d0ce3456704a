package systemd

import (
	"context"
	"fmt"
	"strings"
)

// FileCache is the part of a unit's memory that the kernel takes back when it needs to. It is nil where that can't be read.
func (c *Client) FileCache(ctx context.Context, u Unit) (bytes *uint64) {
	if u.Memory == nil || u.ControlGroup == "" {
		return nil
	}
	files, _ := c.machine.ReadFiles(ctx, "/sys/fs/cgroup"+u.ControlGroup+"/memory.stat", "/sys/fs/cgroup/memory"+u.ControlGroup+"/memory.stat")
	for _, file := range files {
		stat := map[string]uint64{}
		for line := range strings.Lines(string(file.Data)) {
			var name string
			var n uint64
			if _, err := fmt.Sscan(line, &name, &n); err == nil {
				stat[strings.TrimPrefix(name, "total_")] = n // in cgroup v1 the totals, with children, come last
			}
		}
		if len(stat) > 0 {
			return new(min(*u.Memory, stat["active_file"]+stat["inactive_file"]))
		}
	}
	return nil
}
