package host

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"labhand/backends/linux"
	"labhand/backends/systemd"
	"labhand/schema"
)

// A large disk is not short of space for its percentage alone.
const (
	warnPercent, warnBytes         = 90, 50 << 30
	criticalPercent, criticalBytes = 98, 2 << 30
	warnInodesPercent              = 95
)

type filesystemRow struct {
	Mount             string   `json:"mount"`
	Device            string   `json:"device,omitempty"`
	Type              string   `json:"type"`
	SizeGB            *float64 `json:"size_gb"`
	FreeGB            *float64 `json:"free_gb"      help:"What accounts other than root can still use"`
	UsedPercent       *float64 `json:"used_percent" help:"As df counts it"`
	InodesUsedPercent *float64 `json:"inodes_used_percent"`
	ReadOnly          bool     `json:"read_only,omitempty"`
	Problem           string   `json:"problem,omitempty"`

	severity schema.Severity
}

type arrayRow struct {
	Name          string   `json:"name"`
	Type          string   `json:"type"`
	State         string   `json:"state"`
	FailedDevices []string `json:"failed_devices,omitempty"`
	Activity      string   `json:"activity,omitempty"`
}

type diskList struct {
	schema.Page[filesystemRow]
	Arrays     []arrayRow `json:"arrays,omitempty" help:"Software RAID arrays and ZFS pools"`
	NotMounted []string   `json:"not_mounted,omitempty" help:"In fstab, and neither noauto nor an automount"`
	schema.Leads
}

func listDisks(ctx context.Context, r reader, _ struct{}) (diskList, error) {
	disks, err := r.Disks(ctx)
	list := diskList{Page: filesystemRows(ctx, disks)}
	for _, a := range disks.Arrays {
		list.Arrays = append(list.Arrays, arrayRow{a.Name, a.Kind, a.State, a.Failed, a.Activity})
	}
	var calls []schema.Call
	for _, severity := range []schema.Severity{schema.SeverityCritical, schema.SeverityWarning} {
		for _, row := range list.Items {
			if row.severity == severity {
				calls = append(calls, row.next())
			}
		}
	}
	for _, point := range disks.Unmounted {
		list.NotMounted, calls = append(list.NotMounted, schema.Text(ctx, point)), append(calls, r.MountLeads(ctx, point)...)
	}
	list.Leads = schema.Suggest(ctx, calls...)
	return list, err
}

// next is the call that tells most about a file system with a problem.
func (row filesystemRow) next() schema.Call {
	if row.ReadOnly || row.SizeGB == nil {
		return kernelLog()
	}
	return schema.Next("host_dir_sizes", "path", row.Mount)
}

// MountLeads looks at a mount point's unit, if systemd has made one.
func (b backend) MountLeads(ctx context.Context, point string) []schema.Call {
	u, err := b.units.Unit(ctx, systemd.MountUnit(point))
	if err != nil || !u.Exists() {
		return nil
	}
	return []schema.Call{schema.Next("systemd_logs", "unit", u.Name), schema.Next("systemd_unit", "unit", u.Name)}
}

func filesystemRows(ctx context.Context, disks linux.Disks) (page schema.Page[filesystemRow]) {
	for _, f := range disks.Filesystems {
		row := filesystemRow{Mount: schema.Text(ctx, f.Mount), Type: f.Type, ReadOnly: f.ReadOnly}
		if f.Device != f.Type {
			row.Device = schema.Cut(schema.Text(ctx, f.Device), 80)
		}
		if u := f.Usage; u != nil {
			row.SizeGB, row.FreeGB = new(schema.GB(u.Size)), new(schema.GB(u.Available))
			row.UsedPercent = schema.Percent(u.Used, u.Used+u.Available)
			if u.InodesFree <= u.Inodes {
				row.InodesUsedPercent = schema.Percent(u.Inodes-u.InodesFree, u.Inodes)
			}
		} else {
			page.Skipped = append(page.Skipped, schema.Skip("the size of "+row.Mount, f.Err))
		}
		row.severity, row.Problem = diagnoseFilesystem(f, row)
		page.Items = append(page.Items, row)
	}
	for _, mount := range disks.Hidden {
		page.Skipped = append(page.Skipped, schema.Skipped{Source: mount, Reason: linux.WhyHidden + "."})
	}
	return page
}

func diagnoseFilesystem(f linux.Filesystem, row filesystemRow) (schema.Severity, string) {
	atLeast := func(percent *float64, bound float64) bool { return percent != nil && *percent >= bound }
	switch {
	case errors.Is(f.Err, linux.ErrHung):
		return schema.SeverityCritical, "the " + f.Type + " mount does not answer"
	case f.Err != nil && broken(f.Err):
		return schema.SeverityCritical, "the " + f.Type + " mount is broken: " + f.Err.Error()
	case f.Remounted:
		return schema.SeverityCritical, "has become read-only"
	case f.Usage == nil || f.ReadOnly:
		return "", ""
	case atLeast(row.UsedPercent, criticalPercent) && f.Usage.Available < criticalBytes:
		return schema.SeverityCritical, fullness(f, row)
	case f.Usage.Inodes > 0 && f.Usage.InodesFree == 0:
		return schema.SeverityCritical, "out of inodes, so no file can be created"
	case atLeast(row.UsedPercent, warnPercent) && f.Usage.Available < warnBytes:
		return schema.SeverityWarning, fullness(f, row)
	case atLeast(row.InodesUsedPercent, warnInodesPercent):
		return schema.SeverityWarning, fmt.Sprintf("%v%% of its inodes are used", *row.InodesUsedPercent)
	default:
		return "", ""
	}
}

// broken tells a mount's own faults from a mere lack of permission. glibc and musl word them differently.
func broken(err error) bool {
	text := err.Error()
	return strings.Contains(text, "stale") || strings.Contains(text, "not connected") || strings.Contains(text, "host is down") ||
		strings.Contains(text, "input/output error") || strings.Contains(text, "i/o error")
}

func fullness(f linux.Filesystem, row filesystemRow) string {
	if f.Usage.Available < 1<<30 {
		return fmt.Sprintf("%v%% full, %v MB free", *row.UsedPercent, schema.MB(f.Usage.Available))
	}
	return fmt.Sprintf("%v%% full, %v GB free", *row.UsedPercent, *row.FreeGB)
}
