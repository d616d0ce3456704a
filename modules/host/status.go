package host

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"labhand/backends/linux"
	"labhand/schema"
)

const maxSensors = 10

type hostStatus struct {
	Hostname            string           `json:"hostname"`
	OS                  string           `json:"os,omitempty"`
	Kernel              string           `json:"kernel"`
	UptimeHours         *float64         `json:"uptime_hours"`
	Time                time.Time        `json:"time"`
	ClockAheadSeconds   float64          `json:"clock_ahead_seconds,omitempty" help:"Of labhand's clock. Negative if it is behind"`
	TimeSynchronised    *bool            `json:"time_synchronised" help:"Absent where the host does not say"`
	CPUs                int              `json:"cpus,omitempty"`
	Load1               *float64         `json:"load_1m"`
	Load5               *float64         `json:"load_5m"`
	Load15              *float64         `json:"load_15m"`
	MemoryMB            *float64         `json:"memory_mb"`
	MemoryAvailableMB   *float64         `json:"memory_available_mb"`
	SwapMB              *float64         `json:"swap_mb"`
	SwapFreeMB          *float64         `json:"swap_free_mb"`
	Pressure            *pressure        `json:"pressure_percent" help:"The share of the last minute in which some task had to wait"`
	Temperatures        []temperature    `json:"temperatures,omitempty" help:"The hottest first"`
	TemperaturesOmitted int              `json:"temperatures_omitted,omitempty"`
	Interfaces          []netInterface   `json:"interfaces" help:"Those with an address that is not link-local"`
	RebootRequired      *bool            `json:"reboot_required" help:"Absent where the distribution does not say"`
	RebootFor           []string         `json:"reboot_for,omitempty"`
	Skipped             []schema.Skipped `json:"skipped,omitempty"`
	schema.Leads
}

type pressure struct {
	CPU    *float64 `json:"cpu"`
	Memory *float64 `json:"memory"`
	IO     *float64 `json:"io"`
}

type temperature struct {
	Sensor          string   `json:"sensor"`
	Celsius         float64  `json:"celsius"`
	CriticalCelsius *float64 `json:"critical_celsius"`
}

type netInterface struct {
	Name      string   `json:"name"`
	State     string   `json:"state,omitempty"`
	MAC       string   `json:"mac,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
}

func status(ctx context.Context, r reader, _ struct{}) (hostStatus, error) {
	s, err := r.Status(ctx)
	if err != nil {
		return hostStatus{}, err
	}
	result := hostStatus{
		Hostname: s.Hostname, OS: schema.Text(ctx, s.OS), Kernel: s.Kernel, UptimeHours: scaled(s.UptimeSeconds, time.Hour.Seconds()),
		CPUs: s.CPUs, Load1: s.Load[0], Load5: s.Load[1], Load15: s.Load[2],
		MemoryMB: scaled(s.Memory, megabyte), MemoryAvailableMB: scaled(s.MemoryAvailable, megabyte),
		SwapMB: scaled(s.Swap, megabyte), SwapFreeMB: scaled(s.SwapFree, megabyte),
		TemperaturesOmitted: max(0, len(s.Sensors)-maxSensors), RebootRequired: s.RebootRequired, RebootFor: s.RebootPackages,
	}
	if s.Some["cpu"] != nil {
		result.Pressure = &pressure{s.Some["cpu"], s.Some["memory"], s.Some["io"]}
	}
	schema.Sort(s.Sensors, func(a, b linux.Sensor) int { return cmp.Compare(b.Celsius, a.Celsius) })
	for _, sensor := range s.Sensors[:min(len(s.Sensors), maxSensors)] {
		result.Temperatures = append(result.Temperatures, temperature{sensor.Name, schema.Round(sensor.Celsius), scaled(sensor.Critical, 1)})
	}
	var ahead time.Duration
	if result.Time, ahead, err = r.Clock(ctx); err != nil {
		result.Skipped = append(result.Skipped, schema.Skip("the time", err))
	}
	result.ClockAheadSeconds, result.TimeSynchronised = ahead.Seconds(), r.Synchronised(ctx)
	var calls []schema.Call
	for _, p := range diagnoseStatus(ctx, s).Problems {
		calls = append(calls, schema.Where(p.Next, func(c schema.Call) bool { return c.Tool != "host_status" })...)
	}
	if s.Load[0] != nil && *s.Load[0] > float64(s.CPUs) {
		calls = append(calls, schema.Next("host_processes"))
	}
	result.Leads = schema.Suggest(ctx, calls...)
	interfaces, err := r.Interfaces(ctx)
	if err != nil {
		result.Skipped = append(result.Skipped, schema.Skip("addresses", err))
	}
	for _, i := range interfaces {
		addresses := slices.DeleteFunc(i.Addresses, func(address string) bool { return strings.HasPrefix(address, "fe80:") })
		if len(addresses) > 0 {
			result.Interfaces = append(result.Interfaces, netInterface{i.Name, i.State, i.MAC, addresses})
		}
	}
	return result, nil
}
