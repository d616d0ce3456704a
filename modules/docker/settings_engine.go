package docker

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/api/types/mount"

	"labhand/schema"
)

// plainSettings are the Compose keys that are one value, or a list of them, in the engine too.
func plainSettings(config *container.Config, h *container.HostConfig) map[string][]string {
	one := func(value any) []string { return []string{fmt.Sprint(value)} }
	return map[string][]string{
		"user": {config.User}, "working_dir": {config.WorkingDir}, "stop_signal": {config.StopSignal}, "hostname": {config.Hostname},
		"domainname": {config.Domainname}, "tty": one(config.Tty), "stdin_open": one(config.OpenStdin),
		"privileged": one(h.Privileged), "read_only": one(h.ReadonlyRootfs), "init": one(valueOf(h.Init)), "runtime": {h.Runtime},
		"cgroup": one(h.CgroupnsMode), "cgroup_parent": {h.CgroupParent}, "userns_mode": one(h.UsernsMode), "uts": one(h.UTSMode),
		"isolation": one(h.Isolation), "volume_driver": {h.VolumeDriver}, "oom_score_adj": one(h.OomScoreAdj), "oom_kill_disable": one(valueOf(h.OomKillDisable)),
		"mem_limit": one(h.Memory), "mem_reservation": one(h.MemoryReservation), "memswap_limit": one(h.MemorySwap), "shm_size": one(h.ShmSize),
		"mem_swappiness": one(max(0, valueOf(h.MemorySwappiness))), "pids_limit": one(max(0, valueOf(h.PidsLimit))),
		"cpus": one(float32(h.NanoCPUs) / 1e9), "cpuset": {h.CpusetCpus}, "cpu_shares": one(h.CPUShares), "cpu_period": one(h.CPUPeriod),
		"cpu_quota": one(h.CPUQuota), "cpu_rt_period": one(h.CPURealtimePeriod), "cpu_rt_runtime": one(h.CPURealtimeRuntime), "cpu_count": one(h.CPUCount),
		"dns": schema.Each(h.DNS, addressText), "dns_opt": h.DNSOptions, "dns_search": h.DNSSearch, "group_add": h.GroupAdd,
		"device_cgroup_rules": h.DeviceCgroupRules,
	}
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		return *pointer
	}
	return value
}

// readFromEngine reports whether a container's description tells the value of a Compose key.
func readFromEngine(s setting) bool {
	_, plain := plainSettings(&container.Config{}, &container.HostConfig{})[s.Key]
	return plain || s.under("image", "container_name", "scale", "command", "entrypoint", "environment", "labels", "annotations", "sysctls", "storage_opt",
		"healthcheck", "stop_grace_period", "restart", "ports", "expose", "volumes", "volumes_from", "tmpfs", "networks", "network_mode", "ipc", "pid",
		"cap_add", "cap_drop", "security_opt", "devices", "gpus", "extra_hosts", "ulimits", "logging", "depends_on")
}

// imageSettings are those that a container has without being given them.
func imageSettings(redactor schema.Redactor, i image.InspectResponse) []setting {
	s := settings{redactor: redactor}
	if d := i.Config; d != nil {
		s.process(&container.Config{Env: d.Env, Labels: d.Labels, Cmd: d.Cmd, Entrypoint: d.Entrypoint, Healthcheck: d.Healthcheck})
		s.add("user", d.User)
		s.add("working_dir", d.WorkingDir)
		s.add("stop_signal", d.StopSignal)
		for port := range d.ExposedPorts {
			s.add("expose", strings.TrimSuffix(port, "/tcp"))
		}
	}
	return s.list
}

func (s *settings) process(config *container.Config) {
	for _, entry := range config.Env {
		if name, value, set := strings.Cut(entry, "="); set {
			s.pair("environment", name, value)
		}
	}
	s.pairs("labels", config.Labels)
	s.command("command", config.Cmd)
	s.command("entrypoint", config.Entrypoint)
	if h := config.Healthcheck; h != nil {
		s.command("healthcheck.test", h.Test)
		s.add("healthcheck.retries", strconv.Itoa(h.Retries))
		for key, d := range map[string]time.Duration{"interval": h.Interval, "timeout": h.Timeout, "start_period": h.StartPeriod, "start_interval": h.StartInterval} {
			s.add("healthcheck."+key, d.String())
		}
	}
}

// runningSettings describes one of a service's containers as its Compose file would.
func runningSettings(redactor schema.Redactor, st stack, listed container.Summary, c container.InspectResponse) []setting {
	s, h := settings{redactor: redactor}, c.HostConfig
	for key, values := range plainSettings(c.Config, h) {
		s.add(key, values...)
	}
	s.process(c.Config)
	s.add("image", familiar(c.Config.Image))
	s.add("restart", when(!h.RestartPolicy.IsNone(), restartPolicy(h.RestartPolicy)))
	s.add("container_name", when(!st.isUsualName(serviceOf(listed), nameOf(listed)), nameOf(listed)))
	if n := len(st.containersOf(serviceOf(listed))); n != 1 {
		s.add("scale", strconv.Itoa(n))
	}
	if c.Config.StopTimeout != nil {
		s.add("stop_grace_period", (time.Duration(*c.Config.StopTimeout) * time.Second).String())
	}
	for service, condition := range dependenciesOf(listed) {
		s.add("depends_on", service+" "+condition)
	}
	s.pairs("annotations", h.Annotations)
	s.pairs("sysctls", h.Sysctls)
	s.pairs("storage_opt", h.StorageOpt)
	s.add("logging.driver", h.LogConfig.Type)
	s.pairs("logging.options", h.LogConfig.Config)
	s.add("cap_add", schema.Each(h.CapAdd, capability)...)
	s.add("cap_drop", schema.Each(h.CapDrop, capability)...)
	s.add("security_opt", schema.Each(h.SecurityOpt, securityOption)...)
	s.add("extra_hosts", h.ExtraHosts...)
	for target, options := range h.Tmpfs {
		s.add("tmpfs", strings.TrimSuffix(target+":"+options, ":"))
	}
	for _, d := range h.Devices {
		s.add("devices", d.PathOnHost+":"+d.PathInContainer+":"+d.CgroupPermissions)
	}
	for _, d := range h.DeviceRequests {
		s.gpu(d.Driver, strconv.Itoa(d.Count), d.DeviceIDs, slices.Concat(d.Capabilities...))
	}
	for _, limit := range h.Ulimits {
		s.add("ulimits."+limit.Name, fmt.Sprintf("%d:%d", limit.Soft, limit.Hard))
	}
	s.add("ipc", st.named(string(h.IpcMode)))
	s.add("pid", st.named(string(h.PidMode)))
	for _, from := range h.VolumesFrom {
		s.add("volumes_from", st.named("container:"+from))
	}
	s.runningNetworks(st, listed, c)
	s.runningMounts(c)
	return schema.Where(s.sorted(), func(set setting) bool { return !filledIn(set, c) })
}

// filledIn reports whether a value is what the engine gives a container that names none.
func filledIn(s setting, c container.InspectResponse) bool {
	h := c.HostConfig
	switch s.Key {
	case "hostname":
		return strings.HasPrefix(c.ID, s.Shown) || h.NetworkMode.IsContainer() || h.NetworkMode.IsHost()
	case "memswap_limit":
		return h.MemorySwap == 2*h.Memory
	case "security_opt":
		return h.Privileged && s.Shown == "label=disable"
	default:
		return isEngineDefault(s)
	}
}

func isEngineDefault(s setting) bool {
	return slices.Contains(map[string][]string{
		"shm_size": {"67108864", "65536000"}, "ipc": {"private", "shareable"}, "pid": {"private"}, "uts": {"private"}, "runtime": {"runc", "oci"},
		"cgroup": {"private"}, "logging.driver": {"json-file"}, "working_dir": {"/"}, "stop_signal": {"15"},
	}[s.Key], s.Shown)
}

func (s *settings) runningNetworks(st stack, listed container.Summary, c container.InspectResponse) {
	h := c.HostConfig
	for port, bindings := range h.PortBindings {
		for _, b := range bindings {
			s.port(addressText(b.HostIP), b.HostPort, strconv.Itoa(int(port.Num())), string(port.Proto()))
		}
	}
	for port := range c.Config.ExposedPorts {
		if _, published := h.PortBindings[port]; !published {
			s.add("expose", strings.TrimSuffix(port.String(), "/tcp"))
		}
	}
	if h.NetworkMode.IsContainer() || h.NetworkMode.IsHost() || h.NetworkMode.IsNone() {
		s.add("network_mode", st.named(string(h.NetworkMode)))
		return
	}
	for name, endpoint := range c.NetworkSettings.Networks {
		if s.network(name); endpoint == nil {
			continue
		}
		s.add("networks."+name+".aliases", schema.Where(endpoint.Aliases, func(alias string) bool {
			return alias != serviceOf(listed) && alias != nameOf(listed) && !hasID(c.ID, alias)
		})...)
		s.pairs("networks."+name+".driver_opts", endpoint.DriverOpts)
		if fixed := endpoint.IPAMConfig; fixed != nil {
			s.add("networks."+name+".ipv4_address", addressText(fixed.IPv4Address))
			s.add("networks."+name+".ipv6_address", addressText(fixed.IPv6Address))
			s.add("networks."+name+".link_local_ips", schema.Each(fixed.LinkLocalIPs, addressText)...)
		}
	}
}

func (s *settings) runningMounts(c container.InspectResponse) {
	h := c.HostConfig
	for _, m := range c.Mounts {
		var given mount.Mount
		if i := slices.IndexFunc(h.Mounts, func(g mount.Mount) bool { return path.Clean(g.Target) == m.Destination }); i >= 0 {
			given = h.Mounts[i]
		}
		bound := slices.ContainsFunc(h.Binds, func(bind string) bool { return path.Clean(strings.Split(bind+":", ":")[1]) == m.Destination })
		if _, own := c.Config.Volumes[m.Destination]; len(h.VolumesFrom) > 0 && given.Target == "" && !bound && !own {
			continue
		}
		source := m.Name
		switch m.Type {
		case mount.TypeBind:
			source = path.Clean(strings.TrimPrefix(m.Source, "/host_mnt")) // Docker Desktop's
		case mount.TypeTmpfs:
			source = inMemory
		}
		// The engine picks a propagation by itself for a mount that holds its own directory.
		asked := valueOf(given.BindOptions).Propagation != "" || strings.Contains(m.Mode, string(m.Propagation))
		subpath := valueOf(given.VolumeOptions).Subpath
		s.mount(source, m.Destination, when(!m.RW, "ro"), when(asked, string(m.Propagation)), when(subpath != "", "subpath="+subpath))
	}
}

func capability(name string) string { return strings.TrimPrefix(strings.ToUpper(name), "CAP_") }

// securityOption gives a seccomp profile one name: the files have its path, and the engine its content.
func securityOption(option string) string {
	if i := strings.IndexAny(option, ":="); i >= 0 {
		option = option[:i] + "=" + option[i+1:]
	}
	if strings.HasPrefix(option, "seccomp=") && option != "seccomp=unconfined" {
		return "seccomp, with a profile of its own"
	}
	return option
}
