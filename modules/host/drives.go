package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"labhand/backends/smart"
	"labhand/schema"
)

// keepDrives is long, since on some drives each question puts off the spin-down.
const keepDrives = time.Hour

const reachDrives = "Drives take root, outside the packaged service's sandbox, as with sudo: true over SSH."

type knownDrive struct {
	smart.Drive
	Checked time.Time
	// Sleeps is set if the rest is from when it was last awake.
	Sleeps bool
}

type knownDrives struct {
	Drives  []knownDrive
	Checked time.Time
}

// Drives asks smartctl, unless an answer is known that is younger than maxAge.
func (b backend) Drives(ctx context.Context, maxAge time.Duration) ([]knownDrive, error) {
	last, holds := b.drives.recall(func(k knownDrives) bool { return len(k.Drives) > 0 && time.Since(k.Checked).Abs() < maxAge })
	if holds {
		return last.Drives, nil
	}
	drives, err := smart.Drives(ctx, b.machine)
	if err != nil {
		return nil, err
	}
	now := knownDrives{Checked: time.Now()}
	for _, d := range drives {
		known := knownDrive{Drive: d, Checked: now.Checked}
		// A fault does not end because the drive has gone to sleep.
		if i := slices.IndexFunc(last.Drives, func(k knownDrive) bool { return k.Device == d.Device && len(k.Faults) > 0 }); i >= 0 && d.Health == smart.Asleep {
			known = last.Drives[i]
			known.Sleeps, known.Celsius = true, nil
		}
		now.Drives = append(now.Drives, known)
	}
	if len(drives)+len(last.Drives) > 0 && ctx.Err() == nil {
		b.drives.keep(now)
	}
	return now.Drives, nil
}

// AttachedDrives lists those that the kernel knows.
func (b backend) AttachedDrives(ctx context.Context) []string { return smart.Attached(ctx, b.machine) }

type driveRow struct {
	Device        string       `json:"device"`
	Model         string       `json:"model,omitempty"`
	Serial        string       `json:"serial,omitempty"`
	Health        smart.Health `json:"health" help:"failed, warning, ok, asleep, or unknown where it gives no SMART"`
	Problem       string       `json:"problem,omitempty"`
	SizeGB        *float64     `json:"size_gb"`
	Celsius       *float64     `json:"celsius"`
	Hours         *float64     `json:"power_on_hours"`
	Reallocated   *float64     `json:"reallocated_sectors"`
	Pending       *float64     `json:"pending_sectors"`
	Uncorrectable *float64     `json:"uncorrectable_errors"`
	WornPercent   *float64     `json:"life_used_percent"`
	AsOf          time.Time    `json:"as_of" help:"Set if it sleeps now, and this is from when it was awake"`
}

func listDrives(ctx context.Context, r reader, _ struct{}) (schema.Page[driveRow], error) {
	drives, err := r.Drives(ctx, 0)
	if err != nil {
		return schema.Page[driveRow]{}, err
	}
	page := schema.List(schema.Each(drives, func(d knownDrive) driveRow {
		row := driveRow{
			Device: d.Device, Model: schema.Text(ctx, d.Model), Serial: schema.Text(ctx, d.Serial), Health: d.Health, Problem: strings.Join(d.Faults, ", "),
			SizeGB: scaled(d.Bytes, 1<<30), Celsius: d.Celsius, Hours: d.Hours,
			Reallocated: d.Reallocated, Pending: d.Pending, Uncorrectable: d.Uncorrectable, WornPercent: d.WornPercent,
		}
		if d.Sleeps {
			row.AsOf = d.Checked
		}
		return row
	}), unreadDrives(ctx, drives)...)
	if len(drives) == 0 {
		if attached := r.AttachedDrives(ctx); len(attached) > 0 {
			page.Skipped = []schema.Skipped{{Source: strings.Join(attached, ", "), Reason: "smartctl finds no device for them. " + reachDrives}}
		}
	}
	rank := func(row driveRow) int {
		return slices.Index([]smart.Health{smart.Failed, smart.Warning, smart.Unknown, smart.Asleep, smart.OK}, row.Health)
	}
	page.Order = func(a, b driveRow) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.Device, b.Device)) }
	return page, nil
}

// unreadDrives names in one entry all that the account may not open.
func unreadDrives(ctx context.Context, drives []knownDrive) (skipped []schema.Skipped) {
	var closed []string
	for _, d := range drives {
		if strings.Contains(d.Unread, "Permission denied") || strings.Contains(d.Unread, "Operation not permitted") {
			closed = append(closed, d.Device)
		} else if d.Unread != "" {
			skipped = append(skipped, schema.Skipped{Source: "the health of " + d.Device, Reason: schema.Cut(schema.Text(ctx, d.Unread), 160)})
		}
	}
	if len(closed) > 0 {
		skipped = append(skipped, schema.Skipped{Source: "the health of " + strings.Join(closed, ", "), Reason: "permission denied. " + reachDrives})
	}
	return skipped
}

func driveProblems(ctx context.Context, r reader) (schema.Report, error) {
	drives, err := r.Drives(ctx, keepDrives)
	if schema.IsAbsent(err) {
		return schema.Report{}, nil
	}
	report := schema.Report{Healthy: map[string]int{}, Skipped: unreadDrives(ctx, drives)}
	for _, d := range drives {
		if d.Health == smart.OK {
			report.Healthy["drives"]++
		}
		if len(d.Faults) == 0 {
			continue
		}
		severity := schema.SeverityWarning
		if d.Health == smart.Failed {
			severity = schema.SeverityCritical
		}
		report.Problems = append(report.Problems, schema.Problem{
			Severity: severity, Kind: "drive", Name: d.Device, Next: []schema.Call{schema.Next("host_drives"), kernelLog()},
			Facts: fmt.Sprintf("%s (checked %s ago)", strings.Join(d.Faults, ", "), schema.Duration(time.Since(d.Checked).Truncate(time.Second))),
		})
	}
	return report, err
}
