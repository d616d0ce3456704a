// Package smart reads the health of a host's drives from smartctl.
package smart

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
)

// Health is a drive's verdict.
type Health string

// The verdicts, worst first.
const (
	Failed  Health = "failed"
	Warning Health = "warning"
	Unknown Health = "unknown"
	Asleep  Health = "asleep"
	OK      Health = "ok"
)

// Drive is one physical drive. What it does not report is nil.
type Drive struct {
	Device, Model, Serial string
	Health                Health
	// Faults say why Health is Failed or Warning.
	Faults []string
	// Unread says why smartctl could not ask it.
	Unread string

	Bytes, Celsius, Hours                            *float64
	Reallocated, Pending, Uncorrectable, WornPercent *float64
}

type device struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// label tells apart the drives behind a RAID controller, which share one device.
func (d device) label() string {
	if strings.Contains(d.Type, ",") && !strings.HasPrefix(d.Type, "sat,") {
		return d.Name + ":" + d.Type
	}
	return d.Name
}

// Drives asks each drive that is awake.
func Drives(ctx context.Context, m machine.Machine) ([]Drive, error) {
	var scan struct {
		Devices []device `json:"devices"`
	}
	if err := run(ctx, m, &scan, "--scan"); err != nil || len(scan.Devices) == 0 {
		return nil, err
	}
	vendors, err := m.ReadFiles(ctx, "/sys/block/sd*/device/vendor")
	if err != nil {
		return nil, err
	}
	drives, errs := schema.Map(ctx, 4, scan.Devices, func(ctx context.Context, d device) (Drive, error) {
		var r report
		err := run(ctx, m, &r, slices.Concat([]string{"--nocheck", "standby", "--all"}, typeOf(d, vendors), []string{d.Name})...)
		return r.drive(), err
	})
	for i, d := range scan.Devices {
		if errs[i] != nil {
			drives[i] = Drive{Health: Unknown, Unread: schema.AsError(errs[i]).Reason()}
		}
		drives[i].Device = d.label()
	}
	return drives, nil
}

// typeOf spares smartctl its own detection, which can wake a drive. A scan opens no device, so it
// calls every sd device scsi, though a SATA drive gives its attributes only as sat.
func typeOf(d device, vendors []machine.File) []string {
	switch {
	case d.Type != "scsi" && d.Type != "":
		return []string{"--device", d.Type}
	case slices.ContainsFunc(vendors, func(f machine.File) bool {
		return f.Path == "/sys/block/"+path.Base(d.Name)+"/device/vendor" && strings.TrimSpace(string(f.Data)) == "ATA"
	}):
		return []string{"--device", "sat"}
	default:
		return nil
	}
}

// Attached lists the drives that the kernel knows, whether or not the account has their devices.
func Attached(ctx context.Context, m machine.Machine) []string {
	files, _ := m.ReadFiles(ctx, "/sys/block/sd*/size", "/sys/block/nvme*/size") // it only explains an empty scan
	return schema.Each(files, func(f machine.File) string { return path.Base(path.Dir(f.Path)) })
}

// run goes by what was printed, since the exit status is a mask that is also set for a sick drive.
func run(ctx context.Context, m machine.Machine, into any, args ...string) error {
	out, err := machine.Output(ctx, m, append([]string{"smartctl", "--json"}, args...)...)
	switch {
	case errors.Is(err, machine.ErrNoProgram):
		return schema.Absent("smartctl is not installed").Hint("Install smartmontools on the host")
	case err != nil && !errors.As(err, new(*machine.ExitError)):
		return err
	case json.Unmarshal(out, into) != nil:
		return schema.Errorf(schema.Unavailable, "smartctl gave no report in JSON, which takes version 7.0 or later: %q", schema.Cut(strings.TrimSpace(string(out)), 120))
	default:
		return nil
	}
}
