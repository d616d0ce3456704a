package systemd

import (
	"context"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/backends/hosted"
	"labhand/schema"
)

// engineLimit is how long the engine may take over a container. The journal is where one looks when it hangs.
const engineLimit = 2 * time.Second

// WithEngine names the host's container engine, whose containers may log to the journal.
func (c *Client) WithEngine(engine *docker.Engine) *Client {
	c.engine = engine
	return c
}

// Container inspects the container that an entry came from.
func (c *Client) Container(ctx context.Context, id string) (container.InspectResponse, error) {
	if c.engine == nil {
		return container.InspectResponse{}, schema.Errorf(schema.NotFound, "no container engine is known")
	}
	ctx, cancel := context.WithTimeout(ctx, engineLimit)
	defer cancel()
	return c.engine.Inspect(ctx, id)
}

// Hosted lists the containers that run.
func (c *Client) Hosted(ctx context.Context) (hosted.Engine, error) {
	if c.engine == nil {
		return hosted.Engine{}, schema.Errorf(schema.NotFound, "no container engine is known")
	}
	return hosted.Look(ctx, c.engine)
}
