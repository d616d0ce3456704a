package host

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"labhand/backends/linux"
	"labhand/schema"
)

const (
	gb, mb = 1 << 30, 1 << 20
	// From this port up, the kernel hands them out to programs that ask for any.
	firstEphemeral = 32768
)

func surveyDisks(ctx context.Context, r reader) (schema.Report, error) {
	disks, err := r.Disks(ctx)
	report := schema.Report{Listed: []string{"mount"}}
	for _, f := range disks.Filesystems {
		object := schema.Object{Name: schema.Text(ctx, f.Mount)}
		if strings.HasPrefix(f.Mount, "/run/user/") { // it lasts as long as a login
			continue
		}
		fact := schema.Fact{Kind: "mount", Object: object, Settings: map[string]string{"type": f.Type, "device": f.Device}}
		if f.ReadOnly {
			fact.Settings["read_only"] = "true"
		}
		if report.Facts = append(report.Facts, fact); f.Usage != nil && !f.ReadOnly {
			report.Samples = append(report.Samples, schema.Sample{
				Kind: "disk", Object: object, Metric: schema.DiskUsedGB, Value: float64(f.Usage.Used) / gb, Capacity: float64(f.Usage.Used+f.Usage.Available) / gb,
				Next: []schema.Call{schema.Next("host_dir_sizes", "path", f.Mount)},
			})
		}
	}
	for _, pool := range schema.Where(disks.Arrays, func(a linux.Array) bool { return a.Usage != nil }) {
		report.Samples = append(report.Samples, schema.Sample{
			Kind: "disk", Object: schema.Object{Name: pool.Name}, Metric: schema.DiskUsedGB, Value: float64(pool.Usage.Used) / gb, Capacity: float64(pool.Usage.Size) / gb,
			Next: []schema.Call{schema.Next("host_disks")},
		})
	}
	return report, err
}

func surveyStatus(ctx context.Context, r reader) (report schema.Report, _ error) {
	s, err := r.Status(ctx)
	if err != nil {
		return report, err
	}
	add := func(metric schema.Metric, value, capacity float64) {
		object := schema.Object{Name: schema.TargetOf(ctx), Aliases: []string{s.Hostname}}
		report.Samples = append(report.Samples, schema.Sample{Kind: "host", Object: object, Metric: metric, Value: value, Capacity: capacity})
	}
	if s.Memory != nil && s.MemoryAvailable != nil {
		add(schema.MemoryMB, (*s.Memory-*s.MemoryAvailable)/mb, *s.Memory/mb)
	}
	if len(s.Sensors) > 0 {
		add(schema.TemperatureC, slices.Max(schema.Each(s.Sensors, func(sensor linux.Sensor) float64 { return sensor.Celsius })), 0)
	}
	// What can't be read is left out of this look.
	if seconds, err := r.BusySeconds(ctx); err == nil {
		add(schema.CPUSeconds, seconds, 0)
	}
	if accounts, err := r.Accounts(ctx); err == nil {
		report.Listed = []string{"account"}
		for _, a := range accounts {
			settings := map[string]string{"uid": a.UID, "home": a.Home, "shell": a.Shell, "groups": strings.Join(a.Groups, " ")}
			maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
			report.Facts = append(report.Facts, schema.Fact{Kind: "account", Object: schema.Object{Name: a.Name}, Settings: settings})
		}
	}
	return report, nil
}

func surveyListeners(ctx context.Context, r reader) (schema.Report, error) {
	listeners, err := r.Sockets(ctx)
	addresses := map[string][]string{}
	for _, l := range listeners {
		if l.Address.Port() < firstEphemeral || l.Protocol == "tcp" && !l.Address.Addr().IsLoopback() {
			name := fmt.Sprintf("%d/%s", l.Address.Port(), l.Protocol)
			addresses[name] = append(addresses[name], l.Address.Addr().String())
		}
	}
	report := schema.Report{Listed: []string{"listener"}}
	for name, on := range addresses {
		slices.Sort(on)
		report.Facts = append(report.Facts, schema.Fact{Kind: "listener", Object: schema.Object{Name: name}, Settings: map[string]string{"address": strings.Join(slices.Compact(on), " ")}})
	}
	return report, err
}

// packageWatcher lists a host's packages only when the package manager's files have changed.
type packageWatcher struct{ stamps sync.Map }

func (w *packageWatcher) survey(ctx context.Context, r reader) (report schema.Report, _ error) {
	system, err := r.Packages(ctx)
	if last, _ := w.stamps.Load(schema.TargetOf(ctx)); err != nil || last == system.Stamp {
		return report, err
	}
	installed, err := system.Installed(ctx)
	if err != nil {
		return report, err
	}
	w.stamps.Store(schema.TargetOf(ctx), system.Stamp)
	for name, versions := range installed {
		slices.Sort(versions)
		report.Facts = append(report.Facts, schema.Fact{Kind: "package", Object: schema.Object{Name: name}, Settings: map[string]string{"version": strings.Join(versions, " ")}})
	}
	report.Listed = []string{"package"}
	return report, nil
}
