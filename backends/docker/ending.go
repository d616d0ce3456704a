package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/machine"
	"labhand/schema"
)

// Ending is why a container's last run ended, where the host knows better than the engine. The
// engine may miss an OOM kill, keeps its flag after a mere child was killed, and gives a container
// that went down with the host the exit code 255.
type Ending struct {
	OOM bool
	// HostOOM is set with OOM if the whole host was out of memory.
	HostOOM  bool
	WithHost bool
}

const sigkilled, lost = 137, 255

// Ending asks the host only about the exit codes that leave a doubt.
func (e *Engine) Ending(ctx context.Context, c container.InspectResponse) Ending {
	state := c.State
	if state.Status == container.StateRunning || state.ExitCode != lost && state.ExitCode != sigkilled && !state.OOMKilled || e.reachFiles(ctx) != nil {
		return Ending{OOM: state.OOMKilled}
	}
	return e.kernel.ending(ctx, e.host.Machine, c)
}

func (k *kernelLog) ending(ctx context.Context, m machine.Machine, c container.InspectResponse) Ending {
	state := c.State
	started, _ := time.Parse(time.RFC3339Nano, state.StartedAt) // one that never ran has no exit code
	finished, _ := time.Parse(time.RFC3339Nano, state.FinishedAt)
	booted, kills := k.since(ctx, m, finished)
	if state.ExitCode == lost && started.Before(booted) && finished.After(booted) {
		return Ending{WithHost: true}
	}
	for _, kill := range kills { // newest first
		if strings.Contains(kill.Message, c.ID) && kill.time().After(started) {
			ended := finished.Sub(kill.time()) < schema.SameMoment
			return Ending{OOM: ended, HostOOM: ended && strings.Contains(kill.Message, "global_oom")}
		}
	}
	return Ending{OOM: state.OOMKilled}
}

// Scope is the unit in which systemd keeps a container.
func Scope(id string) string { return "docker-" + id + ".scope" }

// kernelLog keeps when the host booted, and its OOM kills.
type kernelLog struct {
	mu           sync.Mutex
	read, booted time.Time
	kills        []oomKill
}

type oomKill struct {
	Message string `json:"MESSAGE"`
	Micros  int64  `json:"__REALTIME_TIMESTAMP,string"`
}

func (k oomKill) time() time.Time { return time.UnixMicro(k.Micros) }

const readKernelLog = `date +%s; grep ^btime /proc/stat
journalctl --quiet --output=json --output-fields=MESSAGE --reverse --lines=100 --grep=^oom-kill: _TRANSPORT=kernel PRIORITY=6`

// since reads the host again unless it has been read well after that moment, by the host's own clock.
// Without access to the journal there are no kills.
func (k *kernelLog) since(ctx context.Context, m machine.Machine, moment time.Time) (booted time.Time, kills []oomKill) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.read.Sub(moment) > schema.SameMoment || k.read.After(moment) && time.Since(k.read).Abs() < 2*time.Second {
		return k.booted, k.kills
	}
	out, err := machine.Output(ctx, m, "sh", "-c", readKernelLog)
	var now, boot int64
	if _, exited := errors.AsType[*machine.ExitError](err); err != nil && !exited {
		return k.booted, k.kills
	}
	_, _ = fmt.Sscanf(string(out), "%d\nbtime %d", &now, &boot) // without them, the engine's word stands
	k.read, k.booted, k.kills = time.Unix(now+1, 0), time.Unix(boot, 0), nil
	for line := range bytes.Lines(out) {
		if kill := (oomKill{}); json.Unmarshal(line, &kill) == nil {
			k.kills = append(k.kills, kill)
		}
	}
	return k.booted, k.kills
}
