// Package host holds the host_ tools.
package host

import (
	"context"
	"time"

	"labhand/backends/docker"
	"labhand/backends/hosted"
	"labhand/backends/linux"
	"labhand/backends/machine"
	"labhand/backends/systemd"
	"labhand/schema"
)

// reader is a host as reads and plans see it.
type reader interface {
	Identity(ctx context.Context) (linux.Identity, error)
	Status(ctx context.Context) (linux.Status, error)
	Interfaces(ctx context.Context) ([]linux.Interface, error)
	Disks(ctx context.Context) (linux.Disks, error)
	RealDir(ctx context.Context, dir string) (string, error)
	DirSizes(ctx context.Context, dir string) (linux.DirSizes, error)
	Processes(ctx context.Context) (all []linux.Process, hidden bool, err error)
	ContainerNames(ctx context.Context) map[string]string
	Hosted(ctx context.Context) (hosted.Engine, error)
	Services(ctx context.Context) ([]schema.Effect, error)
	ProcessesHidden(ctx context.Context) (bool, error)
	Listeners(ctx context.Context) (listeners []linux.Listener, seesAll bool, err error)
}

// New declares the tools, for the hosts that offer them.
func New(hosts []machine.Host) *schema.Module {
	m := schema.NewModule[reader, backend]("host", "host")
	for _, h := range hosts {
		m.Shared = append(m.Shared, h.Machine) // for Docker and systemd too
		if h.Offers("host") {
			m.AddTarget(h.Name, h.Address(), h.Config.TargetConfig, func() (reader, backend, error) {
				b := backend{Host: linux.New(h.Machine, h.Config.Deadline()), units: systemd.New(h.Machine)}
				if h.Offers("docker") {
					b.engine = docker.New(h)
					b.units.WithEngine(b.engine)
				}
				return b, b, nil
			})
		}
	}

	schema.Read(m, "host_status", "A host's uptime, load, memory, temperatures and addresses, and whether it needs a reboot.", status).
		Keywords("uptime, load average, free ram, swap, server slow, temperature, overheating, ip address, kernel version, os, reboot required, pressure")
	schema.Read(m, "host_disks", "Free space and inodes of each file system, and RAID and ZFS health.", listDisks).
		Keywords("df, disk full, no space left, storage, inodes, read-only, mounts, nfs hung, mdadm, raid degraded, zpool status")
	schema.Read(m, "host_dir_sizes", "What takes the space in a directory, largest first.", dirSizes).Slow(10 * time.Minute).Deep().
		Keywords("du, biggest folders, large files, what fills the disk, folder size, space hog, eating space, ncdu")
	schema.Read(m, "host_processes", "List processes, busiest first, each with its unit or container.", listProcesses).
		Keywords("top, ps, htop, high cpu, memory hog, what is using ram, pid, zombie, running programs, fan loud")
	schema.Read(m, "host_ports", "List listening ports, each with its process and unit.", listPorts).
		Keywords("netstat, ss, lsof, who is listening, address already in use, port conflict, open ports, bound, sockets, exposed")
	schema.Critical(m, "host_reboot", "Reboot the whole host.", planReboot, reboot).
		Keywords("restart server, restart machine, reboot box, power cycle, after kernel update, shutdown -r, restart computer, reboot now")

	schema.Problems(m, "host_disks", diskProblems)
	schema.Problems(m, "host_status", statusProblems)
	schema.Lookup(m, "host_status", lookupHost)
	schema.Lookup(m, "host_ports", lookupListeners)
	schema.Inventory(m, "host_status", inventory)
	schema.Checks(m, checks)
	declareSlices(m.Module)
	m.Words = "machine server box linux"
	return m.Module
}

func declareSlices(m *schema.Module) {
	m.Slice("host", "host_status host_disks host_dir_sizes host_processes host_ports host_reboot")
}

// scaled divides a value that may be unknown.
func scaled(n *float64, unit float64) *float64 {
	if n == nil {
		return nil
	}
	return new(schema.Round(*n / unit))
}

const megabyte = 1 << 20
