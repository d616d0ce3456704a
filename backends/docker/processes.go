package docker

import (
	"context"
	"sync"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

// pidModes keeps what the list of containers leaves out. A container's mode never changes.
type pidModes struct {
	sync.Mutex
	known map[string]container.PidMode
}

// PidModes tells by id whose PID namespace each of these containers is in. One that the engine
// does not describe in time is left out, so that a container that hangs holds up no change to another.
func (e *Engine) PidModes(ctx context.Context, containers []container.Summary) map[string]container.PidMode {
	const patience = 5 * time.Second
	e.pidModes.Lock()
	defer e.pidModes.Unlock()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	each, errs := schema.Map(ctx, Parallel, containers, func(ctx context.Context, c container.Summary) (container.PidMode, error) {
		if mode, known := e.pidModes.known[c.ID]; known {
			return mode, nil
		}
		detail, err := e.Inspect(ctx, c.ID)
		if err != nil {
			return "", err
		}
		return detail.HostConfig.PidMode, nil
	})
	modes := map[string]container.PidMode{}
	for i, c := range containers {
		if errs[i] == nil || schema.Is(errs[i], schema.NotFound) {
			modes[c.ID] = each[i]
		}
	}
	e.pidModes.known = modes
	return modes
}
