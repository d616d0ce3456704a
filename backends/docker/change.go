package docker

import (
	"context"
	"io"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/build"
	"github.com/moby/moby/client"

	"labhand/schema"
)

func do[T any](ctx context.Context, e *Engine, request func(*client.Client) (T, error)) error {
	_, err := call(ctx, e, request)
	return err
}

// Start starts a container. The client hides the engine's "already so", here and in Stop.
func (e *Engine) Start(ctx context.Context, id string) error {
	return do(ctx, e, func(api *client.Client) (client.ContainerStartResult, error) {
		return api.ContainerStart(ctx, id, client.ContainerStartOptions{})
	})
}

// Unpause lets a paused container go on.
func (e *Engine) Unpause(ctx context.Context, id string) error {
	return do(ctx, e, func(api *client.Client) (client.ContainerUnpauseResult, error) {
		return api.ContainerUnpause(ctx, id, client.ContainerUnpauseOptions{})
	})
}

// Stop stops a container, with its own signal and grace period.
func (e *Engine) Stop(ctx context.Context, id string) error {
	return do(ctx, e, func(api *client.Client) (client.ContainerStopResult, error) {
		return api.ContainerStop(ctx, id, client.ContainerStopOptions{})
	})
}

// Restart stops and starts a container.
func (e *Engine) Restart(ctx context.Context, id string) error {
	return do(ctx, e, func(api *client.Client) (client.ContainerRestartResult, error) {
		return api.ContainerRestart(ctx, id, client.ContainerRestartOptions{})
	})
}

// Remove removes a stopped container and keeps its volumes. No removal here uses force.
func (e *Engine) Remove(ctx context.Context, id string) error {
	return do(ctx, e, func(api *client.Client) (client.ContainerRemoveResult, error) {
		return api.ContainerRemove(ctx, id, client.ContainerRemoveOptions{})
	})
}

// RemoveVolume removes a volume that no container uses.
func (e *Engine) RemoveVolume(ctx context.Context, name string) error {
	return do(ctx, e, func(api *client.Client) (client.VolumeRemoveResult, error) {
		return api.VolumeRemove(ctx, name, client.VolumeRemoveOptions{})
	})
}

// RemoveNetwork removes a network that no running container uses.
func (e *Engine) RemoveNetwork(ctx context.Context, id string) error {
	return do(ctx, e, func(api *client.Client) (client.NetworkRemoveResult, error) {
		return api.NetworkRemove(ctx, id, client.NetworkRemoveOptions{})
	})
}

// RemoveImage removes a tag, and the image with its last tag or by its id.
func (e *Engine) RemoveImage(ctx context.Context, name string) error {
	return do(ctx, e, func(api *client.Client) (client.ImageRemoveResult, error) {
		return api.ImageRemove(ctx, name, client.ImageRemoveOptions{PruneChildren: true})
	})
}

// RemoveCache removes one record of the build cache, unless it is in use or another builds on it.
func (e *Engine) RemoveCache(ctx context.Context, id string) (build.CachePruneReport, error) {
	result, err := call(ctx, e, func(api *client.Client) (client.BuildCachePruneResult, error) {
		return api.BuildCachePrune(ctx, client.BuildCachePruneOptions{All: true, Filters: client.Filters{}.Add("id", id)})
	})
	return result.Report, err
}

// Exec runs a command in a container, with no stdin and no terminal, and returns its exit code.
func (e *Engine) Exec(ctx context.Context, id string, argv []string, stdout, stderr io.Writer) (int, error) {
	return call(ctx, e, func(api *client.Client) (int, error) {
		created, err := api.ExecCreate(ctx, id, client.ExecCreateOptions{Cmd: argv, AttachStdout: true, AttachStderr: true})
		if err != nil {
			return 0, err
		}
		// Attaching takes a connection of its own, and over SSH the idle ones may hold every session.
		_ = api.Close()
		attached, err := api.ExecAttach(ctx, created.ID, client.ExecAttachOptions{})
		if err != nil {
			return 0, err
		}
		defer attached.Close()
		defer context.AfterFunc(ctx, attached.Close)() // a hijacked connection doesn't heed the context
		if _, err := stdcopy.StdCopy(stdout, stderr, attached.Reader); err != nil && ctx.Err() == nil {
			return 0, err
		}
		attached.Close() // its session may be needed to ask
		for {
			// The output may end before the process does.
			state, err := api.ExecInspect(ctx, created.ID, client.ExecInspectOptions{})
			if cerrdefs.IsNotFound(err) {
				return 0, schema.Errorf(schema.Unavailable, "the command was started, but Docker no longer knows of it, as after a restart")
			}
			if err != nil || !state.Running {
				return state.ExitCode, err
			}
			if err := schema.Sleep(ctx, 100*time.Millisecond); err != nil {
				return 0, err
			}
		}
	})
}

// Tag gives an image a name, which it takes from any other that has it.
func (e *Engine) Tag(ctx context.Context, image, name string) error {
	return do(ctx, e, func(api *client.Client) (client.ImageTagResult, error) {
		return api.ImageTag(ctx, client.ImageTagOptions{Source: image, Target: name})
	})
}
