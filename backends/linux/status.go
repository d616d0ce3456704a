package linux

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
)

// Identity is what a host is called, and which boot it is in.
type Identity struct{ Hostname, BootID string }

const (
	hostnameFile = "/proc/sys/kernel/hostname"
	bootIDFile   = "/proc/sys/kernel/random/boot_id"
)

// Identity reads the host's name and its boot's id.
func (h *Host) Identity(ctx context.Context) (Identity, error) {
	b, err := h.read(ctx, hostnameFile, bootIDFile)
	return Identity{b.text(hostnameFile), b.text(bootIDFile)}, cmp.Or(err, b.need(hostnameFile))
}

// Status is how a host is doing. What it does not report is nil.
type Status struct {
	Hostname, OS, Kernel string
	UptimeSeconds        *float64
	CPUs                 int
	Load                 [3]*float64
	// These are in bytes.
	Memory, MemoryAvailable, Swap, SwapFree *float64
	// Some and Full are the shares of the last minute, in percent, in which some or all tasks
	// waited for cpu, memory or io.
	Some, Full     map[string]*float64
	Sensors        []Sensor
	RebootRequired *bool
	RebootPackages []string
}

// Sensor is the reading of a temperature sensor, in degrees Celsius.
type Sensor struct {
	Name     string
	Celsius  float64
	Critical *float64
}

// Status reads the host's vital signs.
func (h *Host) Status(ctx context.Context) (Status, error) {
	b, err := h.read(ctx, hostnameFile, "/proc/sys/kernel/osrelease", "/etc/os-release", "/etc/debian_version",
		"/proc/uptime", "/proc/loadavg", "/proc/stat", "/proc/meminfo", "/proc/pressure/*", arcFile,
		"/run/reboot-required", "/run/reboot-required.pkgs", "/run/reboot-needed", "/sys/class/hwmon/*/name", "/sys/class/thermal/*/type")
	if err = cmp.Or(err, b.need("/proc/meminfo")); err != nil {
		return Status{}, err
	}
	memory := func(key string) *float64 { return kilobytes(value(b.text("/proc/meminfo"), key+":")) }
	s := Status{
		Hostname: b.text(hostnameFile), Kernel: b.text("/proc/sys/kernel/osrelease"),
		OS:            strings.Trim(value(b.text("/etc/os-release"), "PRETTY_NAME="), `"'`),
		UptimeSeconds: number(b.text("/proc/uptime")), CPUs: strings.Count(b.text("/proc/stat"), "\ncpu"),
		Memory: memory("MemTotal"), MemoryAvailable: memory("MemAvailable"), Swap: memory("SwapTotal"), SwapFree: memory("SwapFree"),
		Some: map[string]*float64{}, Full: map[string]*float64{},
		RebootPackages: slices.Compact(slices.Sorted(strings.FieldsSeq(b.text("/run/reboot-required.pkgs")))),
	}
	// Kernels before 3.14, as on many a NAS, leave this sum to the reader.
	if free := memory("MemFree"); s.MemoryAvailable == nil && free != nil {
		part := func(key string) float64 { return *cmp.Or(memory(key), new(0.0)) }
		s.MemoryAvailable = new(*free + part("Buffers") + max(0, part("Cached")-part("Shmem")) + part("SReclaimable"))
	}
	if s.Memory != nil && s.MemoryAvailable != nil {
		*s.MemoryAvailable = min(*s.Memory, *s.MemoryAvailable+reclaimableARC(b.text(arcFile)))
	}
	for i, load := range strings.Fields(b.text("/proc/loadavg")) {
		if i < len(s.Load) {
			s.Load[i] = number(load)
		}
	}
	for _, resource := range []string{"cpu", "memory", "io"} {
		_, some, _ := strings.Cut(value(b.text("/proc/pressure/"+resource), "some"), "avg60=")
		_, full, _ := strings.Cut(value(b.text("/proc/pressure/"+resource), "full"), "avg60=")
		s.Some[resource], s.Full[resource] = number(some), number(full)
	}
	// Only where the distribution leaves such a file does its absence mean no.
	if required := b.has("/run/reboot-required") || b.has("/run/reboot-needed"); required || b.has("/etc/debian_version") {
		s.RebootRequired = &required
	}
	s.Sensors, err = h.sensors(ctx, b)
	return s, err
}

// sensors reads the chips and thermal zones that names lists.
func (h *Host) sensors(ctx context.Context, names batch) ([]Sensor, error) {
	var patterns, chips []string
	for _, file := range names.files {
		dir, name := path.Dir(file.Path), names.text(file.Path)
		switch {
		// Asking a disk for its temperature can keep it from spinning down.
		case strings.HasPrefix(dir, "/sys/class/hwmon/") && name != "drivetemp":
			patterns, chips = append(patterns, dir+"/temp*_input", dir+"/temp*_label", dir+"/temp*_crit"), append(chips, name)
		case strings.HasPrefix(dir, "/sys/class/thermal/thermal_zone") && !slices.Contains(chips, strings.ReplaceAll(name, "-", "_")):
			patterns = append(patterns, dir+"/temp")
		}
	}
	if len(patterns) == 0 {
		return nil, nil
	}
	b, err := h.read(ctx, patterns...)
	celsius := func(file string) *float64 {
		// An unconnected sensor reads 0 or less, or more than any board survives.
		if n := number(b.text(file)); n != nil && *n > 0 && *n < 200_000 {
			return new(*n / 1000)
		}
		return nil
	}
	var sensors []Sensor
	for _, file := range b.files {
		dir, reading := path.Dir(file.Path), celsius(file.Path)
		switch stem, isInput := strings.CutSuffix(file.Path, "_input"); {
		case reading == nil:
		case isInput:
			name := names.text(dir+"/name") + " " + cmp.Or(b.text(stem+"_label"), path.Base(stem))
			sensors = append(sensors, Sensor{name, *reading, celsius(stem + "_crit")})
		case path.Base(file.Path) == "temp":
			sensors = append(sensors, Sensor{names.text(dir + "/type"), *reading, nil})
		}
	}
	return sensors, err
}

const arcFile = "/proc/spl/kstat/zfs/arcstats"

// reclaimableARC is what ZFS's cache would give back. The kernel counts it as used.
func reclaimableARC(stats string) float64 {
	figure := func(name string) float64 {
		_, data, _ := strings.Cut(value(stats, name+" "), " ") // past its type
		return *cmp.Or(number(data), new(0.0))
	}
	return max(0, figure("size")-figure("c_min"))
}
