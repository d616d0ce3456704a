package host

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/backends/linux"
	"labhand/backends/machine"
	"labhand/backends/systemd"
)

// namesPatience is short, since these tools are most needed when Docker hangs.
const namesPatience = 2 * time.Second

// backend is a host, its systemd, and its Docker engine if labhand serves that.
type backend struct {
	*linux.Host
	engine *docker.Engine
	units  *systemd.Client

	machine machine.Machine
	local   bool
	runner  runner
	updates *cache[knownUpdates]
	drives  *cache[knownDrives]
	backups map[string]machine.BackupConfig
}

// listed gives the containers, and gives up soon.
func (b backend) listed(ctx context.Context) ([]container.Summary, error) {
	if b.engine == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, namesPatience)
	defer cancel()
	return b.engine.Containers(ctx)
}

func nameOf(c container.Summary) string {
	for _, name := range c.Names {
		// A name with a second slash is another container's link to this one.
		if name = strings.TrimPrefix(name, "/"); !strings.Contains(name, "/") {
			return name
		}
	}
	return ""
}

// ContainerNames gives containers' names by their short ids.
func (b backend) ContainerNames(ctx context.Context) map[string]string {
	names := map[string]string{}
	containers, _ := b.listed(ctx) // ids stand in for their names
	for _, c := range containers {
		names[c.ID[:min(len(c.ID), 12)]] = nameOf(c)
	}
	return names
}

// published is a port of the host that leads to a container.
type published struct {
	container.PortSummary
	container string
}

// Published lists those of the containers that run.
func (b backend) Published(ctx context.Context) (ports []published, _ error) {
	containers, err := b.listed(ctx)
	for _, c := range containers {
		for _, p := range c.Ports {
			if p.PublicPort != 0 && p.IP.IsValid() && c.State == container.StateRunning {
				ports = append(ports, published{p, nameOf(c)})
			}
		}
	}
	return ports, err
}

// Close implements io.Closer.
func (b backend) Close() error {
	if b.engine == nil {
		return b.units.Close()
	}
	return errors.Join(b.units.Close(), b.engine.Close())
}

// containerNamer turns ids into names. It asks the engine once, and only if there is a container.
func containerNamer(ctx context.Context, r reader) func(id string) string {
	names := sync.OnceValue(func() map[string]string { return r.ContainerNames(ctx) })
	return func(id string) string {
		if id == "" {
			return ""
		}
		return cmp.Or(names()[id], id)
	}
}
