package host

import (
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/backends/linux"
	"labhand/schema"
)

// maxStopped is how many stopped containers are asked for their ports, the newest first.
const maxStopped = 30

// serverCalls looks at what serves a TCP port, if the address is this host's.
func serverCalls(ctx context.Context, r reader, at netip.AddrPort) (calls []schema.Call, _ error) {
	if own, err := r.HasAddress(ctx, at.Addr()); !own {
		return nil, err
	}
	listeners, _, err := r.Listeners(ctx)
	listeners = schema.Where(listeners, func(l linux.Listener) bool { return l.Protocol == "tcp" && l.Address.Port() == at.Port() })
	reached := schema.Where(listeners, func(l linux.Listener) bool {
		return l.Address.Addr().IsUnspecified() || l.Address.Addr().Unmap() == at.Addr()
	})
	ports := schema.Next("host_ports", "port", strconv.Itoa(int(at.Port())))
	switch name, runs := r.Publisher(ctx, at.Port(), len(listeners) == 0); {
	case name != "" && !runs:
		calls = []schema.Call{schema.Next("docker_inspect", "container", name), schema.Next("docker_logs", "container", name)}
	case len(listeners) > 0 && len(reached) == 0: // it listens on another address
	case name != "":
		calls = containerCalls(name)
	case len(listeners) == 0:
		ports = schema.Next("host_ports")
	case reached[0].Container != "":
		calls = containerCalls(containerNamer(ctx, r)(reached[0].Container))
	case reached[0].PID > 1:
		calls = r.Leads().OpenLogs(ctx, reached[0].PID)
		if strings.HasSuffix(reached[0].Unit, ".service") {
			calls = slices.Insert(calls, min(len(calls), 1), schema.Next("systemd_logs", "unit", reached[0].Unit))
		}
	}
	return append(calls, ports), err
}

func containerCalls(name string) []schema.Call {
	return []schema.Call{schema.Next("docker_logs", "container", name), schema.Next("docker_inspect", "container", name)}
}

// HasAddress reports whether a connection from labhand to an address reaches this host.
func (b backend) HasAddress(ctx context.Context, address netip.Addr) (bool, error) {
	if address.IsLoopback() {
		return b.local, nil
	}
	interfaces, err := b.Interfaces(ctx)
	return slices.ContainsFunc(interfaces, func(i linux.Interface) bool {
		return slices.ContainsFunc(i.Addresses, func(own string) bool { return strings.HasPrefix(own+"/", address.String()+"/") })
	}), err
}

// Publisher names the container that publishes a TCP port, or with orStopped one that would.
func (b backend) Publisher(ctx context.Context, port uint16, orStopped bool) (name string, runs bool) {
	if b.engine == nil {
		return "", false
	}
	ctx, cancel := context.WithTimeout(ctx, namesPatience)
	defer cancel()
	publishes := func(p container.PortSummary) bool { return p.PublicPort == port && p.Type == "tcp" }
	all, _ := b.engine.Containers(ctx) // the listeners still tell something
	suspects := schema.Where(all, func(c container.Summary) bool { return slices.ContainsFunc(c.Ports, publishes) })
	if orStopped {
		stopped := schema.Where(all, func(c container.Summary) bool { return c.State != container.StateRunning })
		schema.Sort(stopped, func(a, b container.Summary) int { return int(b.Created - a.Created) })
		suspects = append(suspects, stopped[:min(len(stopped), maxStopped)]...)
	}
	for _, listed := range suspects {
		if c, err := b.engine.Inspect(ctx, listed.ID); err == nil && slices.ContainsFunc(docker.Bindings(c), publishes) {
			return strings.TrimPrefix(c.Name, "/"), c.State.Status == container.StateRunning || c.State.Status == container.StateRestarting
		}
	}
	return "", false
}
