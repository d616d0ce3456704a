package docker

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

type containerDetail struct {
	Name    string `json:"name"`
	ID      string `json:"id"`
	Image   string `json:"image"`
	Stack   string `json:"stack,omitempty"`
	Service string `json:"service,omitempty"`
	status
	OOMKilled     bool             `json:"oom_killed" help:"Of the last run only"`
	Error         string           `json:"error,omitempty"`
	RestartCount  int              `json:"restart_count" help:"Automatic restarts since it was last started by hand"`
	RestartPolicy string           `json:"restart_policy"`
	Created       time.Time        `json:"created"`
	Started       time.Time        `json:"started"`
	Finished      time.Time        `json:"finished"`
	HealthCommand []string         `json:"health_command,omitempty"`
	HealthLog     []healthCheck    `json:"health_log,omitempty" help:"Newest first"`
	MemoryLimitMB float64          `json:"memory_limit_mb,omitempty" help:"Absent if there is none, like the other limits"`
	CPULimit      float64          `json:"cpu_limit,omitempty" help:"In cores"`
	PIDsLimit     int64            `json:"pids_limit,omitempty"`
	Command       []string         `json:"command"`
	User          string           `json:"user,omitempty"`
	Privileges    []string         `json:"privileges,omitempty" help:"What it may do beyond a default container"`
	Ports         []string         `json:"ports,omitempty"`
	Networks      []attachment     `json:"networks"`
	NetworkOf     string           `json:"shares_network_of,omitempty" help:"The container whose network it is in"`
	SharedBy      []string         `json:"network_shared_by,omitempty" help:"The containers that are in its network"`
	Mounts        []mountPoint     `json:"mounts"`
	LogDriver     string           `json:"log_driver"`
	Env           []string         `json:"env"`
	Labels        []string         `json:"labels,omitempty"`
	Skipped       []schema.Skipped `json:"skipped,omitempty"`
	schema.Leads
}

type healthCheck struct {
	Time     time.Time `json:"time"`
	ExitCode int       `json:"exit_code"`
	Output   string    `json:"output,omitempty"`
}

type attachment struct {
	Name string `json:"name"`
	IP   string `json:"ip,omitempty"`
	IPv6 string `json:"ipv6,omitempty"`
}

type mountPoint struct {
	Type     string `json:"type"`
	Source   string `json:"source,omitempty"`
	Path     string `json:"path"`
	ReadOnly bool   `json:"read_only,omitempty"`
	Owner    string `json:"owner,omitempty" help:"Of a bind mount's source, as uid:gid"`
	Mode     string `json:"mode,omitempty"`
}

func inspect(ctx context.Context, r reader, in containerInput) (containerDetail, error) {
	c, err := findContainer(ctx, r, in.Container)
	if err != nil {
		return containerDetail{}, err
	}
	ctx = schema.WithRedactor(ctx, r.Redactor(ctx, c))
	redactor, clean, host := schema.RedactorOf(ctx), func(text string) string { return schema.Text(ctx, text) }, c.HostConfig
	verdict, unread := fullStatus(ctx, r, c)
	d := containerDetail{
		Name: c.Name, ID: shortID(c.ID), Image: imageName(c.Config.Image), Stack: c.Config.Labels[stackLabel], Service: c.Config.Labels[serviceLabel],
		status: verdict, OOMKilled: r.Ending(ctx, c).OOM, Error: clean(c.State.Error),
		RestartCount: c.RestartCount, RestartPolicy: restartPolicy(host.RestartPolicy),
		Created: timeOf(c.Created), Started: timeOf(c.State.StartedAt), Finished: timeOf(c.State.FinishedAt), HealthLog: healthLog(c, clean),
		MemoryLimitMB: schema.MB(host.Memory), CPULimit: float64(host.NanoCPUs) / 1e9,
		Command: redactor.Args(slices.Concat(c.Config.Entrypoint, c.Config.Cmd)), User: c.Config.User, Privileges: privileges(host),
		Ports: portsOf(docker.Bindings(c)), Networks: attachments(c), Mounts: mounts(c), LogDriver: host.LogConfig.Type, Labels: labels(c, clean),
	}
	if check := c.Config.Healthcheck; check != nil && len(check.Test) > 1 {
		// The first word says only whether a shell runs it.
		d.HealthCommand = redactor.Args(check.Test[1:])
	}
	if host.CPUQuota > 0 && host.CPUPeriod > 0 {
		d.CPULimit = schema.Round(float64(host.CPUQuota) / float64(host.CPUPeriod))
	}
	if host.PidsLimit != nil {
		d.PIDsLimit = max(0, *host.PidsLimit)
	}
	for _, pair := range slices.Sorted(slices.Values(c.Config.Env)) {
		name, value, _ := strings.Cut(pair, "=")
		d.Env = append(d.Env, name+"="+redactor.Env(name, value))
	}
	var ofSharers, ofOwners []schema.Skipped
	err = schema.All(ctx,
		func(ctx context.Context) error { ofSharers = d.addSharers(ctx, r, c); return nil },
		func(ctx context.Context) error { ofOwners = addOwners(ctx, r, d.Mounts); return nil },
	)
	d.Skipped, d.Leads = slices.Concat(unread, ofSharers, ofOwners), inspectLeads(ctx, r, c, d)
	return d, err
}

func (d *containerDetail) addSharers(ctx context.Context, r reader, c container.InspectResponse) []schema.Skipped {
	all, err := containersOf(ctx, r)
	if err != nil {
		return []schema.Skipped{schema.Skip("who shares its network", err)}
	}
	for _, other := range all {
		if answersTo(other, c.HostConfig.NetworkMode.ConnectedContainer()) {
			d.NetworkOf = nameOf(other)
		} else if other.ID == c.ID {
			d.SharedBy = schema.Each(sharersOf(all, []container.Summary{other}), func(s sharer) string { return nameOf(s.Summary) })
		}
	}
	return nil
}

// ownerWait keeps a hung network share from holding up the rest of the answer.
const ownerWait = 3 * time.Second

func addOwners(ctx context.Context, r reader, mounts []mountPoint) (skipped []schema.Skipped) {
	var binds []*mountPoint
	for i := range mounts {
		if mounts[i].Type == "bind" {
			binds = append(binds, &mounts[i])
		}
	}
	if len(binds) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, ownerWait)
	defer cancel()
	owners, err := r.Owners(ctx, schema.Each(binds, func(m *mountPoint) string { return m.Source }))
	if err != nil {
		return []schema.Skipped{schema.Skip("the owners of its bind mounts", err)}
	}
	for i, o := range owners {
		if binds[i].Owner, binds[i].Mode = o.Owner, o.Mode; o.Err != nil {
			skipped = append(skipped, schema.Skip("the owner of "+binds[i].Source, o.Err))
		}
	}
	return skipped
}

func restartPolicy(policy container.RestartPolicy) string {
	switch {
	case policy.IsNone():
		return "no"
	case policy.MaximumRetryCount > 0:
		return fmt.Sprintf("%s:%d", policy.Name, policy.MaximumRetryCount)
	default:
		return string(policy.Name)
	}
}

func healthLog(c container.InspectResponse, clean func(string) string) []healthCheck {
	const shown = 3
	var log []healthCheck
	if c.State.Health != nil {
		for _, check := range slices.Backward(c.State.Health.Log) {
			log = append(log, healthCheck{check.End, check.ExitCode, schema.Cut(strings.TrimSpace(clean(check.Output)), 300)})
		}
	}
	return log[:min(len(log), shown)]
}

func privileges(host *container.HostConfig) []string {
	var all []string
	if host.Privileged {
		all = append(all, "privileged")
	}
	for _, shared := range [][2]string{{"network", string(host.NetworkMode)}, {"pid", string(host.PidMode)}, {"ipc", string(host.IpcMode)}} {
		if shared[1] == "host" {
			all = append(all, "host "+shared[0])
		}
	}
	for _, capability := range host.CapAdd {
		all = append(all, "CAP_"+strings.TrimPrefix(strings.ToUpper(capability), "CAP_"))
	}
	for _, device := range host.Devices {
		all = append(all, "device "+device.PathOnHost)
	}
	if len(host.DeviceRequests) > 0 {
		all = append(all, "gpu")
	}
	return append(all, schema.Where(host.SecurityOpt, func(option string) bool { return strings.HasSuffix(option, "unconfined") })...)
}

func attachments(c container.InspectResponse) []attachment {
	if mode := c.HostConfig.NetworkMode; mode.IsContainer() {
		return []attachment{{Name: "container:" + shortID(mode.ConnectedContainer())}}
	}
	var all []attachment
	for _, name := range slices.Sorted(maps.Keys(c.NetworkSettings.Networks)) {
		if endpoint := c.NetworkSettings.Networks[name]; endpoint != nil {
			all = append(all, attachment{name, addressText(endpoint.IPAddress), addressText(endpoint.GlobalIPv6Address)})
		}
	}
	return all
}

func addressText(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}
	return address.String()
}

func mounts(c container.InspectResponse) []mountPoint {
	all := schema.Each(c.Mounts, func(m container.MountPoint) mountPoint {
		if m.Name != "" {
			m.Source = m.Name
		}
		return mountPoint{Type: string(m.Type), Source: m.Source, Path: m.Destination, ReadOnly: !m.RW}
	})
	schema.Sort(all, func(a, b mountPoint) int { return strings.Compare(a.Path, b.Path) })
	return all
}

// labels leaves out the bookkeeping of Compose and of image builders.
func labels(c container.InspectResponse, clean func(string) string) []string {
	var all []string
	for _, key := range slices.Sorted(maps.Keys(c.Config.Labels)) {
		switch {
		case strings.HasPrefix(key, composePrefix), strings.HasPrefix(key, "org.opencontainers.") && !strings.HasSuffix(key, ".version"):
		case secretLabel(key):
			all = append(all, key+"="+schema.Redacted)
		default:
			all = append(all, key+"="+schema.Cut(clean(c.Config.Labels[key]), 200))
		}
	}
	return all
}

func secretLabel(key string) bool {
	return schema.SecretName(key) || schema.Contains(key, "basicauth.users") || schema.Contains(key, "authorization")
}
