package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"path"
	"strconv"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
)

const (
	unitStopping, unitStarted = "de5b426a63be47a7b6ac3eaac82e2f6f", "39f53479d3a045ac8e11786248231fbf"
	// systemd signals the engine just before it logs that, and kills it after 90 s.
	logLag, longestStop = 100 * time.Millisecond, 2 * time.Minute
)

// Shutdowns gives the last few times in which the engine was stopping its containers, from the
// journal. Without systemd, or access to its journal, there are none.
func (e *Engine) Shutdowns(ctx context.Context) (windows []schema.Window) {
	if e.reachFiles(ctx) != nil || e.IsPodman() {
		return nil
	}
	out, _ := machine.Output(ctx, e.host.Machine, "journalctl", "--quiet", "--output=json", "--output-fields=MESSAGE_ID,_SOURCE_REALTIME_TIMESTAMP", "--lines=10",
		"UNIT=docker.service", "UNIT=snap.docker.dockerd.service", "MESSAGE_ID="+unitStopping, "MESSAGE_ID="+unitStarted)
	for line := range bytes.Lines(out) {
		var entry struct {
			ID     string `json:"MESSAGE_ID"`
			Micros int64  `json:"_SOURCE_REALTIME_TIMESTAMP,string"`
		}
		if json.Unmarshal(line, &entry) != nil {
			continue
		}
		if at, last := time.UnixMicro(entry.Micros), len(windows)-1; entry.ID == unitStopping {
			windows = append(windows, schema.Window{Since: at.Add(-logLag), Until: at.Add(longestStop)})
		} else if last >= 0 && at.Before(windows[last].Until) {
			windows[last].Until = at
		}
	}
	return windows
}

// Unlimited gives the ids of the containers whose cgroups are seen to have no memory limit. The
// API tells that only for one container at a time.
func (e *Engine) Unlimited(ctx context.Context) map[string]bool {
	if e.reachFiles(ctx) != nil {
		return nil
	}
	files, _ := e.host.Machine.ReadFiles(ctx, "/sys/fs/cgroup/system.slice/docker-*.scope/memory.max", "/sys/fs/cgroup/docker/*/memory.max",
		"/sys/fs/cgroup/memory/system.slice/docker-*.scope/memory.limit_in_bytes", "/sys/fs/cgroup/memory/docker/*/memory.limit_in_bytes")
	ids := map[string]bool{}
	for _, file := range files {
		limit := strings.TrimSpace(string(file.Data))
		if n, _ := strconv.ParseUint(limit, 10, 64); limit == "max" || n >= 1<<62 {
			ids[strings.TrimSuffix(strings.TrimPrefix(path.Base(path.Dir(file.Path)), "docker-"), ".scope")] = true
		}
	}
	return ids
}
