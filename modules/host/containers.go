package host

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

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

// ContainerNames gives containers' names by their short ids. Where the engine does not answer it
// gives none, and the ids stand in.
func (b backend) ContainerNames(ctx context.Context) map[string]string {
	if b.engine == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, namesPatience)
	defer cancel()
	containers, _ := b.engine.Containers(ctx)
	names := map[string]string{}
	for _, c := range containers {
		for _, name := range c.Names {
			// A name with a second slash is another container's link to this one.
			if name = strings.TrimPrefix(name, "/"); !strings.Contains(name, "/") {
				names[c.ID[:min(len(c.ID), 12)]] = name
			}
		}
	}
	return names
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
