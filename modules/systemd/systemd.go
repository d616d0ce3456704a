// Package systemd holds the systemd_ tools.
package systemd

import (
	"context"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/backends/hosted"
	"labhand/backends/leads"
	"labhand/backends/machine"
	"labhand/backends/systemd"
	"labhand/schema"
)

// reader is systemd as reads and plans see it.
type reader interface {
	Version(ctx context.Context) (string, error)
	May(ctx context.Context, p systemd.Privilege) (bool, error)
	Loaded(ctx context.Context) ([]systemd.Listed, error)
	Installed(ctx context.Context, unitType string) (map[string]string, error)
	FileStates(ctx context.Context, units []systemd.Listed) (map[string]string, error)
	FileState(ctx context.Context, name string) (string, error)
	Restarts(ctx context.Context, service string) (int, error)
	Unit(ctx context.Context, name string) (systemd.Unit, error)
	Files(ctx context.Context, u systemd.Unit) ([]machine.File, error)
	Environments(ctx context.Context, units ...string) (map[string]systemd.Env, error)
	FileCache(ctx context.Context, u systemd.Unit) *uint64
	Scripts(ctx context.Context, paths []string) ([]machine.File, error)
	StackSources(ctx context.Context, project docker.Project) ([]docker.Source, error)
	Identify(ctx context.Context, files []machine.File) []schema.Object
	Stale(ctx context.Context, units []string) (stale []string, sure bool, err error)
	Container(ctx context.Context, id string) (container.InspectResponse, error)
	Hosted(ctx context.Context) (hosted.Engine, error)
	HoldsData(ctx context.Context, dir string) (bool, error)
	LocalSetup(ctx context.Context) (map[string]systemd.Local, error)
	JournalAccess(ctx context.Context) error
	Journal(ctx context.Context, q systemd.Query) ([]systemd.Entry, bool, error)
	Boots(ctx context.Context) ([]systemd.Boot, error)
	JournalFiles(ctx context.Context) ([]systemd.JournalFile, error)
	MayDelete(ctx context.Context, files []systemd.JournalFile) error
	Wanted(ctx context.Context, target string) ([]string, error)
	Account(ctx context.Context, name string) (own *systemd.Client, manager string, err error)
	Leads() leads.Finder
}

// New declares the tools, for the hosts that offer them.
func New(hosts []machine.Host) *schema.Module {
	m := schema.NewModule[reader, *systemd.Client]("systemd", "host")
	m.FileAge = machine.FileAge(hosts)
	for _, h := range hosts {
		if h.Offers("systemd") {
			engine := docker.New(h)
			m.Shared = append(m.Shared, engine)
			m.AddTarget(h.Name, h.Address(), h.Config.TargetConfig, func() (reader, *systemd.Client, error) {
				client := systemd.New(h.Machine).WithEngine(engine)
				return client, client, nil
			})
		}
	}

	schema.Read(m, "systemd_units", "List services and other units with their state, problems first.", listUnits).
		Keywords("services, daemons, systemctl list-units, failed services, what is running, restart loop, enabled at boot, installed, mounts, sockets")
	schema.Read(m, "systemd_unit", "State of one service or unit, and why it failed.", showUnit).
		Keywords("systemctl status, service status, is it running, why did it fail, exit code, won't start, daemon, crashed, dependency, service memory")
	schema.Read(m, "systemd_unit_file", "The text of a unit's file and drop-ins.", unitFile).
		Keywords("systemctl cat, service file, definition, override, drop-in, ExecStart, how is it configured, service settings")
	schema.Read(m, "systemd_timers", "List timers with their next run, last run and its result.", listTimers).
		Keywords("scheduled jobs, cron, schedule, when does it run next, did it run, nightly task, periodic, list-timers")
	schema.Read(m, "systemd_logs", "Newest journal lines of a unit or the host.", readLogs).
		Keywords("journalctl, journal, syslog, service logs, dmesg, kernel messages, errors, system log, ssh logins, what did it print")
	schema.Read(m, "systemd_boots", "List the host's boots, whether each ended cleanly, and the journal's size.", listBoots).
		Keywords("last reboot, reboot history, power cut, power loss, crash, unexpected restart, unclean shutdown, list-boots, how big is the journal")

	schema.Write(m, "systemd_start", "Start a unit and check that it stays up.", planJob(systemd.Start), start).
		Keywords("start service, systemctl start, bring up, launch daemon, turn on, run now, trigger job, mount")
	schema.Write(m, "systemd_stop", "Stop a unit, and the units that need it.", planJob(systemd.Stop), stop).
		Keywords("stop service, systemctl stop, take down, halt daemon, turn off, shut down service, end, unmount")
	schema.Write(m, "systemd_restart", "Restart a unit and check that it stays up.", planJob(systemd.Restart), runJob).
		Keywords("restart service, systemctl restart, bounce, kick daemon, stuck service, hung, cycle, off and on again")
	schema.Write(m, "systemd_reload", "Have a running service reread its own config, without a restart.", planJob(systemd.Reload), runJob).
		Keywords("reload service, systemctl reload, sighup, apply config, reload nginx, graceful, no downtime, pick up settings")
	schema.Write(m, "systemd_enable", "Have a unit start at boot. Does not start it now.", planEnable, enable).
		Keywords("autostart, start on boot, systemctl enable, survive reboot, persist, startup, automatically, make permanent")
	schema.Write(m, "systemd_disable", "Keep a unit from starting at boot. Does not stop it now.", planDisable, disable).
		Keywords("no autostart, not on boot, systemctl disable, remove from startup, retire service, deactivate, unused service, prevent starting")
	schema.Write(m, "systemd_reset_failed", "Clear a unit's failed state and start limit.", planReset, resetFailed).
		Keywords("reset-failed, clear failure, degraded, acknowledge, start request repeated too quickly, start limit hit, dismiss, forget error")
	schema.Write(m, "systemd_daemon_reload", "Have systemd reread all unit files after an edit.", planDaemonReload, daemonReload).
		Keywords("daemon-reload, edited service file, changed on disk, new unit, override, rescan units, refresh systemd, fstab changed")
	schema.Critical(m, "systemd_journal_vacuum", "Delete the journal's oldest files to free disk space.", planVacuum, vacuum).
		Keywords("journalctl --vacuum-size, journal too big, shrink journal, clean up old logs, /var/log/journal, free space, trim system log, journal disk usage")

	schema.Problems(m, "systemd_units", problems)
	schema.Events(m, "systemd_logs", events)
	schema.Lookup(m, "systemd_units", lookup)
	schema.Inventory(m, "systemd_units", inventory)
	schema.Logs(m, "systemd_logs", searchLogs)
	schema.Survey(m, "systemd_units", survey)
	schema.Presences(m, "systemd_units", presences)
	schema.Checks(m, checks)
	declareSlices(m.Module)
	m.Words = "service unit daemon systemctl journal"
	return m.Module
}

func declareSlices(m *schema.Module) {
	m.Slice("triage oncall", "systemd_unit systemd_logs")
	m.Slice("upkeep", "systemd_timers systemd_boots systemd_journal_vacuum")
	m.Slice("repair", "systemd_unit systemd_logs systemd_restart systemd_daemon_reload")
	m.Slice("oncall", "systemd_start systemd_restart")
	m.Slice("systemd", "systemd_units systemd_unit systemd_unit_file systemd_timers systemd_logs systemd_boots systemd_start systemd_stop",
		"systemd_restart systemd_reload systemd_enable systemd_disable systemd_reset_failed systemd_daemon_reload")
}
