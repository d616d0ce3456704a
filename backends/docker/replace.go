package docker

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"labhand/schema"
)

// Rejoin replaces a container by one with the same name, settings, image and volumes that shares the
// network of owner, and returns its id. The engine can't change whose network a container shares.
// The new one is not started. labels are set on top of the old ones.
func (e *Engine) Rejoin(ctx context.Context, old container.InspectResponse, owner string, labels map[string]string) (string, error) {
	config, host := *old.Config, *old.HostConfig
	// The engine fills these in, and refuses them for a shared network.
	config.Hostname, config.Domainname, config.ExposedPorts = "", "", nil
	config.Labels = map[string]string{}
	maps.Copy(config.Labels, old.Config.Labels)
	maps.Copy(config.Labels, labels)
	if tagged, err := e.Image(ctx, config.Image); err != nil || tagged.ID != old.Image {
		config.Image = old.Image
	}
	shared := "container:" + owner
	if string(host.IpcMode) == string(host.NetworkMode) {
		host.IpcMode = container.IpcMode(shared)
	}
	if string(host.PidMode) == string(host.NetworkMode) {
		host.PidMode = container.PidMode(shared)
	}
	host.NetworkMode = container.NetworkMode(shared)
	keepVolumes(&host, old.Mounts)

	name := strings.TrimPrefix(old.Name, "/")
	id, err := call(ctx, e, func(api *client.Client) (string, error) {
		// It is made first, so that a failure loses nothing, and the volumes always have a user.
		created, err := api.ContainerCreate(ctx, client.ContainerCreateOptions{Name: old.ID[:12] + "_" + name, Config: &config, HostConfig: &host})
		return created.ID, err
	})
	if err != nil {
		return "", err
	}
	if err := e.Discard(ctx, old); err != nil {
		_ = e.Remove(ctx, id) // the first error is the one to tell
		return "", err
	}
	return id, do(ctx, e, func(api *client.Client) (client.ContainerRenameResult, error) {
		return api.ContainerRename(ctx, id, client.ContainerRenameOptions{NewName: name})
	})
}

// keepVolumes names each anonymous volume, which would otherwise be made anew.
func keepVolumes(host *container.HostConfig, mounted []container.MountPoint) {
	host.Mounts = slices.Clone(host.Mounts)
	for _, m := range mounted {
		if m.Type != mount.TypeVolume || slices.ContainsFunc(host.Binds, func(bind string) bool { return strings.HasPrefix(bind, m.Name+":") }) {
			continue
		}
		if i := slices.IndexFunc(host.Mounts, func(given mount.Mount) bool { return path.Clean(given.Target) == m.Destination }); i >= 0 {
			host.Mounts[i].Source = m.Name
		} else {
			host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeVolume, Source: m.Name, Target: m.Destination, ReadOnly: !m.RW})
		}
	}
}

// Discard stops a container, so that it can finish its writes to the volumes that stay, and removes it.
func (e *Engine) Discard(ctx context.Context, c container.InspectResponse) error {
	err := e.Stop(ctx, c.ID)
	if err == nil {
		err = e.Remove(ctx, c.ID)
	}
	// The engine is removing such a container by itself.
	for c.HostConfig.AutoRemove && schema.Is(err, schema.Conflict) && schema.Sleep(ctx, 200*time.Millisecond) == nil {
		err = e.Remove(ctx, c.ID)
	}
	if schema.Is(err, schema.NotFound) {
		return nil
	}
	return err
}
