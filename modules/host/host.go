// Package host holds the host_ tools.
package host

import (
	"context"
	"net/netip"
	"time"

	"labhand/backends/cron"
	"labhand/backends/detached"
	"labhand/backends/docker"
	"labhand/backends/hosted"
	"labhand/backends/leads"
	"labhand/backends/linux"
	"labhand/backends/machine"
	"labhand/backends/nut"
	"labhand/backends/packages"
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
	Published(ctx context.Context) ([]published, error)
	Blockers(ctx context.Context) string
	Sockets(ctx context.Context) ([]linux.Listener, error)
	Accounts(ctx context.Context) ([]linux.Account, error)
	BusySeconds(ctx context.Context) (float64, error)
	ProcessesHidden(ctx context.Context) (bool, error)
	Listeners(ctx context.Context) (listeners []linux.Listener, seesAll bool, err error)
	DeletedFiles(ctx context.Context, dir string) (found []linux.Deleted, seesAll bool, err error)
	CoveredDirs(ctx context.Context, dir string) ([]linux.Child, error)
	Clock(ctx context.Context) (now time.Time, ahead time.Duration, err error)
	Synchronised(ctx context.Context) *bool
	Cron(ctx context.Context) (cron.Table, error)
	InodesUsedPercent(ctx context.Context, dir string) (float64, error)
	CountFiles(ctx context.Context, dir string) (map[string]int, error)
	CronAtAGlance(ctx context.Context) (cron.Table, error)
	CronRuns(ctx context.Context, table cron.Table) (cron.Runs, error)
	CronIsEnabled(ctx context.Context) bool
	Packages(ctx context.Context) (packages.System, error)
	Updates(ctx context.Context, system packages.System, maxAge time.Duration) (knownUpdates, error)
	UpgradeEffects(ctx context.Context, system packages.System, changes []packages.Change) (effects []schema.Effect, unseen []string)
	NeedRoot(ctx context.Context) error
	LastRun(ctx context.Context, name string) (*detached.Run, error)
	Drives(ctx context.Context, maxAge time.Duration) ([]knownDrive, error)
	AttachedDrives(ctx context.Context) []string
	UPSs(ctx context.Context) ([]nut.UPS, error)
	Backups() map[string]machine.BackupConfig
	NewestBackup(ctx context.Context, c machine.BackupConfig) (linux.Backup, error)
	BackupLeads(ctx context.Context, words ...string) []schema.Call
	HasAddress(ctx context.Context, address netip.Addr) (bool, error)
	Publisher(ctx context.Context, port uint16, orStopped bool) (name string, runs bool)
	Leads() leads.Finder
	MountLeads(ctx context.Context, point string) []schema.Call
}

// New declares the tools, for the hosts that offer them.
func New(hosts []machine.Host) *schema.Module { return NewWithStore(hosts, nil) }

// NewWithStore is New with a place to keep the waiting updates and the drives' health, which are slow to find.
func NewWithStore(hosts []machine.Host, store Store) *schema.Module {
	m := schema.NewModule[reader, backend]("host", "host")
	for _, h := range hosts {
		m.Shared = append(m.Shared, h.Machine) // for Docker and systemd too
		if h.Offers("host") {
			m.AddTarget(h.Name, h.Address(), h.Config.TargetConfig, func() (reader, backend, error) {
				b := backend{
					Host: linux.New(h.Machine, h.Config.Deadline()), units: systemd.New(h.Machine),
					machine: h.Machine, local: h.IsLocal(), runner: detached.Runner{Machine: h.Machine}, backups: h.Config.Backups,
					updates: newCache[knownUpdates]("updates", h, store), drives: newCache[knownDrives]("drives", h, store),
				}
				if h.Offers("docker") {
					b.engine = docker.New(h)
					b.units.WithEngine(b.engine)
				}
				return b, b, nil
			})
		}
	}

	schema.Read(m, "host_status", "A host's uptime, load, memory, temperatures, addresses and time, and whether it needs a reboot.", status).
		Keywords("uptime, load average, free ram, swap, server slow, temperature, overheating, ip address, kernel version, os, reboot required, pressure, clock, ntp, wrong time")
	schema.Read(m, "host_disks", "Free space and inodes of each file system, and RAID and ZFS health.", listDisks).
		Keywords("df, disk full, no space left, storage, inodes, read-only, mounts, nfs hung, mdadm, raid degraded, zpool status")
	schema.Read(m, "host_dir_sizes", "What takes the space in a directory, largest first.", dirSizes).Slow(10 * time.Minute).Deep().
		Keywords("du, biggest folders, large files, what fills the disk, folder size, space hog, eating space, ncdu, deleted but still open, hidden under mount")
	schema.Read(m, "host_processes", "List processes, busiest first, each with its unit or container.", listProcesses).
		Keywords("top, ps, htop, high cpu, memory hog, what is using ram, pid, zombie, running programs, fan loud")
	schema.Read(m, "host_ports", "List listening ports, each with its process and unit.", listPorts).
		Keywords("netstat, ss, lsof, who is listening, address already in use, port conflict, open ports, bound, sockets, exposed")
	schema.Read(m, "host_cron", "List cron jobs with their next and last run, failed ones first.", listCron).
		Keywords("crontab, crontab -l, cron.d, cronjob, crond, did my cron job run, scheduled script, nightly script")
	schema.Read(m, "host_updates", "List waiting package updates, security ones first.", listUpdates).
		Keywords("apt list --upgradable, dnf check-update, apk, patches, security updates, outdated packages, cve, is it patched, pending updates")
	schema.Read(m, "host_drives", "List physical drives with their SMART health, worst first.", listDrives).
		Keywords("smartctl, hard drive dying, bad sectors, pending sectors, ssd wear, nvme, hdd failing, self-test, drive temperature, serial number")
	schema.Read(m, "host_backups", "The age of each restic, borg or file backup, worst first.", listBackups).
		Keywords("restic snapshots, borg archives, last dump, did the backup run, offsite copy too old, repository")
	schema.Read(m, "host_ups", "A UPS's state, charge and run time.", listUPSs).
		Keywords("nut, upsc, power cut, outage, on battery, mains, uninterruptible power supply, battery runtime, apc")
	schema.Write(m, "host_updates_refresh", "Fetch the package lists. Installs nothing.", planRefresh, refresh).Slow(15 * time.Minute).
		Keywords("apt update, apt-get update, dnf makecache, apk update, refresh repositories, package index, stale lists, check for new packages")
	schema.Critical(m, "host_upgrade", "Install waiting package updates, and say what needs a restart.", planUpgrade, upgrade).Slow(2 * time.Hour).
		Keywords("apt upgrade, dist-upgrade, dnf upgrade, apk upgrade, patch the server, install security updates, apply patches, update the os")
	schema.Critical(m, "host_reboot", "Reboot the whole host.", planReboot, reboot).
		Keywords("restart server, restart machine, reboot box, power cycle, after kernel update, shutdown -r, restart computer, reboot now")

	schema.Problems(m, "host_disks", diskProblems)
	schema.Problems(m, "host_status", statusProblems)
	schema.Problems(m, "host_status", clockProblems)
	schema.Problems(m, "host_cron", cronProblems)
	schema.Problems(m, "host_updates", updateProblems)
	schema.Problems(m, "host_drives", driveProblems)
	schema.Problems(m, "host_backups", backupProblems)
	schema.Problems(m, "host_ups", upsProblems)
	schema.Lookup(m, "host_status", lookupHost)
	schema.Lookup(m, "host_ports", lookupListeners)
	schema.Servers(m, "host_ports", serverCalls)
	schema.Inventory(m, "host_status", inventory)
	schema.Survey(m, "host_disks", surveyDisks)
	schema.Survey(m, "host_status", surveyStatus)
	schema.Survey(m, "host_ports", surveyListeners)
	schema.Survey(m, "host_updates", new(packageWatcher).survey)
	schema.Checks(m, checks)
	declareSlices(m.Module)
	m.Words = "machine server box linux"
	return m.Module
}

func declareSlices(m *schema.Module) {
	m.Slice("host", "host_status host_disks host_dir_sizes host_processes host_ports host_cron host_updates host_reboot")
	m.Slice("upkeep", "host_dir_sizes host_drives host_backups host_ups host_cron host_updates host_updates_refresh host_upgrade")
	m.Slice("repair", "host_dir_sizes host_ports")
}

// scaled divides a value that may be unknown.
func scaled(n *float64, unit float64) *float64 {
	if n == nil {
		return nil
	}
	return new(schema.Round(*n / unit))
}

const megabyte = 1 << 20
