package docker

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/events"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/api/types/volume"
	"github.com/moby/moby/client"
	"github.com/moby/moby/client/pkg/versions"

	"labhand/schema"
)

// Containers lists all containers, stopped ones too.
// Calls that come at once, as the steps of a lab_plan do, share it, like images, volumes and networks.
func (e *Engine) Containers(ctx context.Context) ([]container.Summary, error) {
	list, err := e.listing.get(ctx, func() ([]container.Summary, error) { return e.containers(ctx) })
	return slices.Clone(list), err
}

func (e *Engine) containers(ctx context.Context) ([]container.Summary, error) {
	list, err := call(ctx, e, func(api *client.Client) (client.ContainerListResult, error) {
		return api.ContainerList(ctx, client.ContainerListOptions{All: true})
	})
	if err == nil && e.IsPodman() {
		err = e.mendList(ctx, list.Items)
	}
	return list.Items, err
}

// Inspect describes a container, with its State, Config, HostConfig and NetworkSettings set.
// id goes into the URL's path, so it must be an id or a valid name.
func (e *Engine) Inspect(ctx context.Context, id string) (container.InspectResponse, error) {
	result, err := call(ctx, e, func(api *client.Client) (client.ContainerInspectResult, error) {
		return api.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	})
	c := result.Container
	if err == nil && (c.State == nil || c.Config == nil || c.HostConfig == nil || c.NetworkSettings == nil) {
		return c, schema.Errorf(schema.Failed, "the engine's description of %s is incomplete", id)
	}
	if err == nil && e.IsPodman() {
		mendDetail(&c)
	}
	return c, err
}

// FileIn reads the start of a file in a container, whether or not that runs.
func (e *Engine) FileIn(ctx context.Context, id, file string, limit int) ([]byte, error) {
	return call(ctx, e, func(api *client.Client) ([]byte, error) {
		copied, err := api.CopyFromContainer(ctx, id, client.CopyFromContainerOptions{SourcePath: file})
		if err != nil {
			return nil, err
		}
		defer copied.Content.Close()
		archive := tar.NewReader(copied.Content)
		if _, err := archive.Next(); err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(archive, int64(limit)))
	})
}

// Bindings are the ports that a container has, or would ask for if it is not running.
func Bindings(c container.InspectResponse) []container.PortSummary {
	ports := c.NetworkSettings.Ports
	if len(ports) == 0 {
		ports = c.HostConfig.PortBindings
	}
	var all []container.PortSummary
	for port, bound := range ports {
		for _, b := range bound {
			if public, err := strconv.ParseUint(b.HostPort, 10, 16); err == nil {
				all = append(all, container.PortSummary{IP: b.HostIP, PrivatePort: port.Num(), PublicPort: uint16(public), Type: string(port.Proto())})
			}
		}
	}
	return all
}

// Sample reads a container's counters once.
func (e *Engine) Sample(ctx context.Context, id string) (container.StatsResponse, error) {
	return call(ctx, e, func(api *client.Client) (sample container.StatsResponse, err error) {
		result, err := api.ContainerStats(ctx, id, client.ContainerStatsOptions{})
		if err != nil {
			return sample, err
		}
		defer result.Body.Close()
		err = json.NewDecoder(result.Body).Decode(&sample)
		return sample, err
	})
}

// Top lists a container's processes.
func (e *Engine) Top(ctx context.Context, id string) (client.ContainerTopResult, error) {
	return call(ctx, e, func(api *client.Client) (client.ContainerTopResult, error) {
		columns := "auxww"
		if e.IsPodman() {
			columns = "user,hpid,pcpu,state,args" // anything else makes Podman run ps inside the container
		}
		return api.ContainerTop(ctx, id, client.ContainerTopOptions{Arguments: []string{columns}})
	})
}

// Events lists what the engine remembers of a time, oldest first. until must have passed by the
// engine's clock, or the engine waits for it.
func (e *Engine) Events(ctx context.Context, since, until time.Time) ([]events.Message, error) {
	return call(ctx, e, func(api *client.Client) ([]events.Message, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream := api.Events(ctx, client.EventsListOptions{Since: stamp(since), Until: stamp(until)})
		var all []events.Message
		for {
			select {
			case event := <-stream.Messages:
				all = append(all, event)
			case err := <-stream.Err:
				if errors.Is(err, io.EOF) && !client.IsErrConnectionFailed(err) {
					return all, nil
				}
				return nil, err
			}
		}
	})
}

// stamp writes a time for a query. To the engine, 0 and earlier mean "from now on".
func stamp(t time.Time) string {
	if t.Unix() < 1 {
		t = time.Unix(1, 0)
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// Images lists the images, without intermediate ones.
func (e *Engine) Images(ctx context.Context) ([]image.Summary, error) {
	list, err := call(ctx, e, func(api *client.Client) (client.ImageListResult, error) {
		return api.ImageList(ctx, client.ImageListOptions{})
	})
	return list.Items, err
}

// Image describes the image with this id or valid reference. Its RepoDigests name the repositories
// that it was pulled from or pushed to, where the engine tells.
func (e *Engine) Image(ctx context.Context, name string) (image.InspectResponse, error) {
	found, err := e.images.get(ctx, name, func() (image.InspectResponse, error) { return e.image(ctx, name) })
	found.RepoDigests = slices.Clone(found.RepoDigests)
	return found, err
}

func (e *Engine) image(ctx context.Context, name string) (image.InspectResponse, error) {
	return call(ctx, e, func(api *client.Client) (image.InspectResponse, error) {
		result, err := api.ImageInspect(ctx, name)
		if result.Descriptor != nil && versions.GreaterThanOrEqualTo(api.ClientVersion(), "1.53") {
			result.RepoDigests = sourcesOf(result.InspectResponse)
		}
		return result.InspectResponse, err
	})
}

// sourcesOf is for the containerd store, which makes up a digest for each tag, even of an image
// that was built here, and has none for an image that has lost its tag.
func sourcesOf(i image.InspectResponse) []string {
	if i.Identity == nil {
		return nil
	}
	return schema.Each(i.Identity.Pull, func(p image.PullIdentity) string { return p.Repository + "@" + i.Descriptor.Digest.String() })
}

// Volumes lists the volumes. Its warnings name volume drivers that did not answer.
func (e *Engine) Volumes(ctx context.Context) (volumes []volume.Volume, warnings []string, err error) {
	list, err := e.volumes.get(ctx, func() (client.VolumeListResult, error) {
		return call(ctx, e, func(api *client.Client) (client.VolumeListResult, error) {
			return api.VolumeList(ctx, client.VolumeListOptions{})
		})
	})
	return slices.Clone(list.Items), slices.Clone(list.Warnings), err
}

// Networks lists the networks.
func (e *Engine) Networks(ctx context.Context) ([]network.Summary, error) {
	list, err := e.networks.get(ctx, func() ([]network.Summary, error) {
		return call(ctx, e, func(api *client.Client) ([]network.Summary, error) {
			list, err := api.NetworkList(ctx, client.NetworkListOptions{})
			return list.Items, err
		})
	})
	return slices.Clone(list), err
}

// DiskUsage measures the build cache and, unless onlyCache is set, everything else.
func (e *Engine) DiskUsage(ctx context.Context, onlyCache bool) (client.DiskUsageResult, error) {
	return call(ctx, e, func(api *client.Client) (client.DiskUsageResult, error) {
		usage, err := api.DiskUsage(ctx, client.DiskUsageOptions{Verbose: true, BuildCache: true, Containers: !onlyCache, Images: !onlyCache, Volumes: !onlyCache})
		if e.IsPodman() {
			mendUsage(&usage.Images)
		}
		return usage, err
	})
}

// Info describes the engine, and gives the API version in use.
func (e *Engine) Info(ctx context.Context) (info system.Info, apiVersion string, err error) {
	result, err := call(ctx, e, func(api *client.Client) (client.SystemInfoResult, error) {
		apiVersion = api.ClientVersion()
		return api.Info(ctx, client.InfoOptions{})
	})
	return result.Info, apiVersion, err
}
