package host

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"labhand/backends/cron"
	"labhand/backends/linux"
	"labhand/backends/machine"
	"labhand/schema"
)

// Backups gives the host's key backups.
func (b backend) Backups() map[string]machine.BackupConfig { return b.backups }

// BackupLeads finds the services and cron jobs that seem to make a backup: those that hold the first
// of the words come first.
func (b backend) BackupLeads(ctx context.Context, words ...string) (calls []schema.Call) {
	// A result is whole without its leads.
	units, _ := b.units.LocalSetup(ctx)
	table, _ := cron.Read(ctx, b.machine)
	for _, word := range words {
		for _, name := range slices.Sorted(maps.Keys(units)) {
			if strings.HasSuffix(name, ".service") && !strings.Contains(name, "@.") && schema.Contains(name+"\n"+units[name].Text, word) {
				calls = append(calls, schema.Next("systemd_logs", "unit", name))
			}
		}
		if slices.ContainsFunc(table.Jobs, func(job cron.Job) bool { return schema.Contains(job.File+"\n"+job.Command, word) }) {
			calls = append(calls, schema.Next("host_cron"))
		}
	}
	return calls
}

type backupRow struct {
	Name        string    `json:"name"`
	Kind        string    `json:"kind"`
	Path        string    `json:"path"`
	Status      string    `json:"status" help:"fresh, stale, never or unknown"`
	Newest      time.Time `json:"newest" help:"For borg, the last write, which a prune also makes"`
	AgeHours    *float64  `json:"age_hours"`
	MaxAgeHours float64   `json:"max_age_hours"`
	File        string    `json:"file,omitempty"`
	SizeMB      *float64  `json:"size_mb"`
	Problem     string    `json:"problem,omitempty"`
}

type backupList struct {
	schema.Page[backupRow]
	schema.Leads
}

func listBackups(ctx context.Context, r reader, _ struct{}) (backupList, error) {
	if len(r.Backups()) == 0 {
		return backupList{}, schema.Absent("no backups are listed for this host").Hint("The operator lists them under hosts.%s.backups", schema.TargetOf(ctx))
	}
	page, err := backupRows(ctx, r)
	if err != nil {
		return backupList{}, err
	}
	list := backupList{Page: page}
	if worst := list.Items[0]; worst.Problem != "" {
		words := []string{worst.Path, worst.Name, strings.Replace(worst.Kind, "path", "dump", 1), "backup"}
		list.Leads = schema.Suggest(ctx, append(r.BackupLeads(ctx, words...), schema.Next("systemd_timers"), schema.Next("host_cron"))...)
	}
	return list, nil
}

func backupRows(ctx context.Context, r reader) (page schema.Page[backupRow], _ error) {
	if _, err := r.Identity(ctx); err != nil {
		return page, err
	}
	// One that hangs must not cost the others their answer.
	ctx, cancel := schema.Sooner(ctx, time.Second)
	defer cancel()
	names := slices.Sorted(maps.Keys(r.Backups()))
	found, errs := schema.Map(ctx, 4, names, func(ctx context.Context, name string) (linux.Backup, error) {
		return r.NewestBackup(ctx, r.Backups()[name])
	})
	for i, name := range names {
		row := judgeBackup(ctx, name, r.Backups()[name], found[i])
		if err := cmp.Or(errs[i], found[i].Unread); err != nil && row.Status != "fresh" {
			row.Status, row.Problem = "unknown", ""
			page.Skipped = append(page.Skipped, schema.Skip("the backup "+name, err))
		}
		page.Items = append(page.Items, row)
	}
	page.Order = func(a, b backupRow) int {
		ranks := []string{"never", "stale", "unknown", "fresh"}
		return cmp.Or(slices.Index(ranks, a.Status)-slices.Index(ranks, b.Status), strings.Compare(a.Name, b.Name))
	}
	schema.Sort(page.Items, page.Order)
	return page, nil
}

func judgeBackup(ctx context.Context, name string, c machine.BackupConfig, b linux.Backup) backupRow {
	row := backupRow{Name: name, Status: "never", MaxAgeHours: schema.Round(c.Limit().Hours()), Problem: "no backup: " + b.Missing}
	if row.Kind, row.Path = c.Where(); b.File == "" {
		return row
	}
	row.Status, row.Problem, row.Newest, row.AgeHours = "fresh", "", b.Modified, new(schema.Round(b.Age.Hours()))
	if row.Kind == "path" {
		row.File, row.SizeMB = schema.Text(ctx, b.File), new(schema.MB(b.Bytes))
	}
	if b.Age > c.Limit() {
		row.Status, row.Problem = "stale", fmt.Sprintf("its newest backup is %s old, and max_age is %s", lengthOf(b.Age), lengthOf(c.Limit()))
	}
	return row
}

// lengthOf writes a time as max_age takes it, to the hour once it is long.
func lengthOf(d time.Duration) string {
	const day = 24 * time.Hour
	if d > 2*time.Hour {
		d = d.Round(time.Hour)
	}
	switch {
	case d < 2*day:
		return schema.Duration(d).String()
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	}
	return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
}

func backupProblems(ctx context.Context, r reader) (schema.Report, error) {
	if len(r.Backups()) == 0 {
		// An answer without a look would make a host that is down pass for one that can be reached.
		_, err := r.Identity(ctx)
		return schema.Report{}, err
	}
	page, err := backupRows(ctx, r)
	report := schema.Report{Healthy: map[string]int{}, Skipped: page.Skipped}
	for _, row := range page.Items {
		if row.Status == "fresh" {
			report.Healthy["backups"]++
		} else if row.Problem != "" {
			report.Problems = append(report.Problems, schema.Problem{
				Severity: schema.SeverityWarning, Kind: "backup", Name: row.Name, Facts: row.Problem,
				Next: append([]schema.Call{schema.Next("host_backups")}, r.BackupLeads(ctx, row.Path, row.Name)...),
			})
		}
	}
	return report, err
}
