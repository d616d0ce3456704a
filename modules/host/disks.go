package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	damaged  bool
}

type diskList struct {
	schema.Page[filesystemRow]
	Arrays     []arrayRow `json:"arrays,omitempty" help:"Software RAID arrays, and ZFS and thin pools"`
	NotMounted []string   `json:"not_mounted,omitempty" help:"In fstab, and neither noauto nor an automount"`
	schema.Leads
}

func listDisks(ctx context.Context, r reader, _ struct{}) (diskList, error) {
	disks, err := r.Disks(ctx)
	list := diskList{Page: filesystemRows(ctx, disks)}
	list.Arrays = schema.Each(disks.Arrays, judgeArray)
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
	if slices.ContainsFunc(disks.Arrays, func(a linux.Array) bool { return len(a.Failed) > 0 || a.Errors != "" }) {
		calls = append(calls, kernelLog(), schema.Next("host_drives"))
	}
	list.Leads = schema.Suggest(ctx, calls...)
	return list, err
}

// next is the call that tells most about a file system with a problem.
func (row filesystemRow) next() schema.Call {
	if row.ReadOnly || row.SizeGB == nil || row.damaged {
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
		row := filesystemRow{Mount: schema.Text(ctx, f.Mount), Type: f.Type, ReadOnly: f.ReadOnly, damaged: f.Dead != "" || f.Errors > 0}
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
	page.Skipped = append(page.Skipped, disks.Unread...)
	for _, mount := range disks.Hidden {
		page.Skipped = append(page.Skipped, schema.Skipped{Source: mount, Reason: linux.WhyHidden + "."})
	}
	return page
}

func atLeast(percent *float64, bound float64) bool { return percent != nil && *percent >= bound }

func diagnoseFilesystem(f linux.Filesystem, row filesystemRow) (schema.Severity, string) {
	switch {
	case errors.Is(f.Err, linux.ErrHung):
		return schema.SeverityCritical, "the " + f.Type + " mount does not answer"
	case f.Dead != "":
		return schema.SeverityCritical, "the " + f.Type + " mount is dead: " + f.Dead
	case f.Err != nil && linux.IsBroken(f.Err):
		return schema.SeverityCritical, "the " + f.Type + " mount is broken: " + f.Err.Error()
	case f.Remounted:
		return schema.SeverityCritical, "has become read-only"
	case f.Usage == nil || f.ReadOnly:
		return "", ""
	}
	switch severity, full := fullness(f.Usage); {
	case severity != schema.SeverityCritical && f.Usage.Inodes > 0 && f.Usage.InodesFree == 0:
		return schema.SeverityCritical, "out of inodes, so no file can be created"
	case severity != schema.SeverityCritical && f.Errors > 0:
		return schema.SeverityWarning, "has recorded " + schema.Count(f.Errors, "error") + ", and needs fsck"
	case severity == "" && atLeast(row.InodesUsedPercent, warnInodesPercent):
		return schema.SeverityWarning, fmt.Sprintf("%v%% of its inodes are used", *row.InodesUsedPercent)
	default:
		return severity, full
	}
}

func fullness(u *linux.Usage) (schema.Severity, string) {
	percent, severity := schema.Percent(u.Used, u.Used+u.Available), schema.SeverityWarning
	if atLeast(percent, criticalPercent) && u.Available < criticalBytes {
		severity = schema.SeverityCritical
	} else if !atLeast(percent, warnPercent) || u.Available >= warnBytes {
		return "", ""
	}
	if u.Available < 1<<30 {
		return severity, fmt.Sprintf("%v%% full, %v MB free", *percent, schema.MB(u.Available))
	}
	return severity, fmt.Sprintf("%v%% full, %v GB free", *percent, schema.GB(u.Available))
}
