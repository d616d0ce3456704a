package machine

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FileAge returns a Module's FileAge. It goes by the time of the last change of any kind, which
// moving a file into place sets too, and by the host's own clock.
func FileAge(hosts []Host) func(ctx context.Context, host, path string) (time.Duration, error) {
	return func(ctx context.Context, host, path string) (time.Duration, error) {
		m := hosts[slices.IndexFunc(hosts, func(h Host) bool { return h.Name == host })].Machine
		out, err := Output(ctx, m, "sh", "-c", `date +%s.%N && stat -c %z -- "$1" && stat -Lc %z -- "$1"`, "sh", path)
		if err != nil {
			return 0, err
		}
		lines := strings.Split(strings.TrimSpace(string(out)), "\n")
		seconds, err := strconv.ParseFloat(strings.TrimRight(lines[0], "%N"), 64) // busybox may have no %N
		if err != nil {
			return 0, err
		}
		var changed time.Time
		for _, line := range lines[1:] { // the link, if it is one, and the file
			t, err := time.Parse("2006-01-02 15:04:05 -0700", line)
			if err != nil {
				return 0, err
			}
			if t.After(changed) {
				changed = t
			}
		}
		return time.UnixMicro(int64(seconds * 1e6)).Sub(changed), nil
	}
}
