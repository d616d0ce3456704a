// Package docker holds the docker_ tools.
package docker

import (
	"context"
	"time"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/events"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/api/types/volume"
	"github.com/moby/moby/client"

	"labhand/backends/docker"
	"labhand/backends/files"
	"labhand/backends/leads"
	"labhand/backends/machine"
	"labhand/schema"
)

// reader is an engine as reads and plans see it.
type reader interface {
	IsPodman() bool
	Now() time.Time
	Address() string
	Info(ctx context.Context) (info system.Info, apiVersion string, err error)
	Containers(ctx context.Context) ([]container.Summary, error)
	Inspect(ctx context.Context, id string) (container.InspectResponse, error)
	Redactor(ctx context.Context, c container.InspectResponse) schema.Redactor
	FileIn(ctx context.Context, id, file string, limit int) ([]byte, error)
	PidModes(ctx context.Context, containers []container.Summary) map[string]container.PidMode
	StoppedByUser(ctx context.Context, id string) bool
	Logs(ctx context.Context, q docker.LogQuery, emit func(docker.LogLine)) (entries int, err error)
	Sample(ctx context.Context, id string) (container.StatsResponse, error)
	Top(ctx context.Context, id string) (client.ContainerTopResult, error)
	Events(ctx context.Context, since, until time.Time) ([]events.Message, error)
	Images(ctx context.Context) ([]image.Summary, error)
	Image(ctx context.Context, name string) (image.InspectResponse, error)
	Volumes(ctx context.Context) (volumes []volume.Volume, warnings []string, err error)
	Networks(ctx context.Context) ([]network.Summary, error)
	DiskUsage(ctx context.Context, onlyCache bool) (client.DiskUsageResult, error)
	Published(ctx context.Context, tag reference.NamedTagged, local []string) (digests []string, err error)
	Tags(ctx context.Context, image reference.Named) ([]string, error)
	Ending(ctx context.Context, c container.InspectResponse) docker.Ending
	Shutdowns(ctx context.Context) []schema.Window
	Unlimited(ctx context.Context) map[string]bool
	LogSizes(ctx context.Context) (map[string]int64, error)
	CanTruncate(ctx context.Context, file string) error
	Owners(ctx context.Context, paths []string) ([]docker.Ownership, error)
	Leads(ctx context.Context, c container.InspectResponse) leads.Finder
	ComposeVersion(ctx context.Context) (string, error)
	ComposeFiles(ctx context.Context, project docker.Project) error
	ComposeLoad(ctx context.Context, project docker.Project) (docker.ProjectConfig, error)
	ComposeHashes(ctx context.Context, config docker.ProjectConfig) (map[string]string, error)
	ComposeProjects(ctx context.Context, known []docker.Project) ([]docker.Project, error)
	StackDirectories() []string
	ComposeProjectIn(ctx context.Context, dir string) (docker.Project, error)
	ComposeSources(ctx context.Context, paths []string) ([]docker.Source, error)
	// memory is labhand's own, so writing to it changes nothing on the host.
	memory() memory
	files() fileReader
}

// backend is an engine, with its host's files and what labhand remembers of it.
type backend struct {
	*docker.Engine
	remembered memory
	hostFiles  *files.Client
}

func (b backend) memory() memory { return b.remembered }

func (b backend) files() fileReader { return b.hostFiles }

type builder = schema.Builder[reader, backend]

// New is NewWithStore for a program that remembers stacks only while it runs.
func New(hosts []machine.Host) *schema.Module { return NewWithStore(hosts, &transientStore{}) }

// NewWithStore is NewWithFiles for a program that shows and rewrites no file.
func NewWithStore(hosts []machine.Host, store Store) *schema.Module {
	return declare(hosts, store, func(machine.Host) *files.Client { return files.Access{}.On(machine.Host{}) })
}

// NewWithFiles declares the tools, for the hosts that offer them.
func NewWithFiles(hosts []machine.Host, access files.Access) *schema.Module {
	return declare(hosts, access.Store, access.On)
}

func declare(hosts []machine.Host, store Store, filesOf func(machine.Host) *files.Client) *schema.Module {
	m := schema.NewModule[reader, backend]("docker", "host")
	m.FileAge = machine.FileAge(hosts)
	for _, host := range hosts {
		if host.Offers("docker") {
			m.AddTarget(host.Name, host.Address(), host.Config.TargetConfig, func() (reader, backend, error) {
				b := backend{docker.New(host), memory{store, host.Name}, filesOf(host)}
				return b, b, nil
			})
		}
	}
	declareReads(m)
	declareChanges(m)
	schema.Logs(m, "docker_logs", searchLogs)
	schema.Problems(m, "docker_containers", findProblems)
	schema.Events(m, "docker_events", findEvents)
	schema.Lookup(m, "docker_containers", findMatches)
	schema.Inventory(m, "docker_containers", inventory)
	schema.Survey(m, "docker_containers", new(watcher).survey)
	schema.Survey(m, "docker_images", surveyImages)
	schema.Presences(m, "docker_containers", presences)
	schema.Checks(m, check)
	declareSlices(m.Module)
	m.Words = "container compose podman stack image"
	return m.Module
}

func declareSlices(m *schema.Module) {
	m.Slice("triage oncall", "docker_inspect docker_logs")
	m.Slice("repair", "docker_inspect docker_logs docker_stack_config docker_restart docker_stack_up")
	m.Slice("oncall", "docker_start docker_restart")
	m.Slice("docker", "docker_containers docker_inspect docker_logs docker_stats docker_top docker_events docker_stacks",
		"docker_start docker_stop docker_restart docker_stack_start docker_stack_stop docker_stack_restart")
	m.Slice("stacks", "docker_stacks docker_stack_config docker_logs docker_image_updates",
		"docker_stack_start docker_stack_stop docker_stack_restart docker_stack_up docker_stack_update docker_stack_rollback docker_stack_down")
	m.Slice("upkeep", "docker_log_truncate")
	m.Slice("docker-admin", "docker_containers docker_stacks docker_images docker_volumes docker_networks docker_disk_usage",
		"docker_info docker_image_updates docker_pull docker_stack_update docker_remove docker_volume_remove docker_prune docker_exec")
}

func declareReads(m builder) {
	schema.Read(m, "docker_containers", "List containers, stopped ones too, with state, health and ports.", listContainers).
		Keywords("docker ps, what is running, apps, crashed, unhealthy, exited, restart loop, published ports, is it up, podman")
	schema.Read(m, "docker_inspect", "One container's state and setup: why it stopped, health checks, limits, mounts, networks.", inspect).
		Keywords("why did it die, out of memory, oom killed, exit code, container settings, environment variables, bind mounts, container ip address, restart policy, privileged, labels")
	schema.Read(m, "docker_logs", "Recent log lines of one container.", containerLogs).
		Keywords("container output, error messages, stdout, stderr, tail, stack trace, what did the app print, search app log, console")
	schema.Read(m, "docker_stats", "CPU, memory and I/O use of running containers now.", stats).
		Keywords("which container uses most, ram usage, resource hog, busy, heavy, load, memory leak, network traffic, slow app")
	schema.Read(m, "docker_top", "Processes inside one container.", top).
		Keywords("ps in container, what runs inside, pids, workers, child processes, zombie, process list, runs as which user")
	schema.Read(m, "docker_events", "Recent Docker events, newest first: starts, deaths, OOM kills, pulls.", listEvents).
		Keywords("container history, when did it restart, when did it die, what happened, who stopped it, activity, flapping, recently removed")
	schema.Read(m, "docker_stacks", "List Compose stacks with their services and files.", listStacks).
		Keywords("compose ls, projects, docker-compose.yml, where is the compose file, app groups, deployments, portainer, which services belong")
	schema.Read(m, "docker_stack_config", "A Compose stack's files, whether they load, and how what runs differs.", stackConfig).
		Keywords("compose config, show compose file, validate yaml, drift, unapplied edits, .env, what would change, compose typo")
	schema.Read(m, "docker_images", "List images, largest first, and who uses each.", listImages).
		Keywords("image ls, tags, dangling, old images, downloaded, image size, unused images, installed versions")
	schema.Read(m, "docker_volumes", "List volumes and who uses each.", listVolumes).
		Keywords("volume ls, persistent data, where is the data stored, orphaned, dangling volumes, named volume, mountpoint, leftover storage")
	schema.Read(m, "docker_networks", "List Docker networks, their subnets and members.", listNetworks).
		Keywords("network ls, bridge, macvlan, subnet overlap, containers can't talk, attached, same network, address range")
	schema.Read(m, "docker_disk_usage", "Disk space that Docker uses, and how much is reclaimable.", diskUsage).Slow(5 * time.Minute).Deep().
		Keywords("system df, /var/lib/docker full, taking up space, biggest volume, build cache size, how much can I free, overlay2, storage used")
	schema.Read(m, "docker_info", "Version and setup of the Docker engine.", engineInfo).
		Keywords("docker version, daemon, storage driver, cgroup, rootless, data root, logging driver, compose version, podman, swarm")
	schema.Read(m, "docker_image_updates", "Which containers have a newer image in their registry. Pulls nothing.", imageUpdates).Slow(2 * time.Minute).Deep().
		Keywords("outdated, up to date, new version available, need upgrading, latest release, stale image, watchtower, check for updates")
}

func declareChanges(m builder) {
	schema.Write(m, "docker_start", "Start or unpause a container and check that it stays up.", planStart, startContainer).
		Keywords("bring up, turn on, launch app, run again, resume, boot container, bring back, power on")
	schema.Write(m, "docker_stop", "Stop a container.", planStop, stopContainer).
		Keywords("shut down app, turn off, halt, kill container, take offline, end, switch off, stop the loop")
	schema.Write(m, "docker_restart", "Restart a container and check that it stays up.", planRestart, restartContainer).
		Keywords("bounce, reboot container, kick, cycle, off and on again, app is stuck, frozen, unresponsive")
	schema.Write(m, "docker_stack_start", "Start all containers of a Compose stack, dependencies first.", planStackStart, startStack).Slow(15 * time.Minute).
		Keywords("compose start, bring up project, whole app, all services, turn on group, launch stack, resume project")
	schema.Write(m, "docker_stack_stop", "Stop all containers of a Compose stack. Removes nothing.", planStackStop, stopStack).Slow(15 * time.Minute).
		Keywords("compose stop, shut down project, whole app, all services, turn off group, take stack offline, halt project")
	schema.Write(m, "docker_stack_restart", "Restart all containers of a Compose stack, in dependency order.", planStackRestart, restartStack).Slow(15 * time.Minute).
		Keywords("compose restart, bounce project, whole app, all services, reboot stack, cycle group, kick stack, off and on again")
	schema.Write(m, "docker_stack_up", "Make a Compose stack run as its files say, also one that is down or new.", planStackUp, upStack).Slow(time.Hour).
		Keywords("compose up, deploy new service, apply compose changes, apply edited file, bring back a removed stack, install app, create containers, reload .env")
	schema.Write(m, "docker_stack_rollback", "Return a stack to its images and files from before its last update.", planStackRollback, rollBackStack).Slow(time.Hour).
		Keywords("undo update, revert, go back, previous version, downgrade, bad update, broken after upgrade, restore old image")
	schema.Critical(m, "docker_stack_down", "Remove a Compose stack's containers and networks. Volumes stay.", planStackDown, downStack).Slow(15 * time.Minute).
		Keywords("compose down, tear down, remove project, undeploy, delete stack, retire app, decommission, dismantle")
	schema.Write(m, "docker_pull", "Download an image. Containers keep the one they have.", planPull, pull).Slow(time.Hour).
		Keywords("fetch image, get latest tag, docker hub, registry, prefetch, grab new version, ghcr, refresh image")
	schema.Critical(m, "docker_stack_update", "Pull a Compose stack's images and recreate what changed.", planStackUpdate, updateStack).Slow(time.Hour).
		Keywords("upgrade app, compose pull and up, redeploy, newest version, install update, roll out, recreate container")
	schema.Critical(m, "docker_remove", "Stop and delete a container. Its volumes stay.", planRemove, remove).
		Keywords("docker rm, get rid of container, destroy, uninstall app, drop, erase, discard, throw away")
	schema.Critical(m, "docker_volume_remove", "Delete an unused volume and its data.", planVolumeRemove, removeVolume).
		Keywords("volume rm, wipe data, destroy volume, erase storage, drop orphaned volume, get rid of leftover data, reset app data, discard")
	schema.Critical(m, "docker_prune", "Delete everything of one kind that is stopped or unused.", planPrune, prune).Slow(30 * time.Minute).
		Keywords("clean up, free disk space, reclaim, garbage collect, remove old images, dangling, tidy, purge, clear build cache")
	schema.Critical(m, "docker_log_truncate", "Empty a container's log. It keeps running.", planLogTruncate, truncateLog).
		Keywords("clear container log, huge json log, runaway log fills the disk, shrink log file, unrotated, delete old output, wipe docker logs, log too big")
	schema.Critical(m, "docker_exec", "Run a command in a container, without a shell.", planExec, execute).Off().
		Keywords("execute inside, shell, terminal, run script, bash, cli in container, one-off command, cat a file")
}
