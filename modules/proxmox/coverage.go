package proxmox

import (
	"cmp"
	"context"
	"slices"
	"time"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

func coverageTools(m module) {
	schema.Read(m, "pve_backup_coverage", "Which guests have a recent backup and a job that covers them. Worst first.", coverage).
		Keywords("not backed up, unprotected vms, missing backups, stale, last backup, am I safe, backup audit, overdue, no recent backup")
}

type coverageInput struct {
	MaxAgeHours int `json:"max_age_hours" default:"48" min:"1" max:"876000"`
}

type coverageRow struct {
	VMID     pve.Int  `json:"vmid"`
	Name     string   `json:"name,omitempty"`
	Template bool     `json:"template,omitempty"`
	Status   string   `json:"status" help:"fresh, stale, never or unknown"`
	AgeHours *float64 `json:"age_hours" help:"Of the newest backup seen that has not failed verification"`
	Storage  string   `json:"storage,omitempty"`
	InJob    *bool    `json:"in_job" help:"An enabled job covers it"`
	Reason   string   `json:"reason,omitempty"`
}

type coverageResult struct {
	schema.Page[coverageRow]
	Counts map[string]int `json:"counts"`
}

// coverage reads the archives themselves. Proxmox's own not-backed-up list never does, and counts
// a disabled job as cover.
func coverage(ctx context.Context, r pve.Reader, in coverageInput) (result coverageResult, err error) {
	var jobs []job
	var jobsErr error
	c, err := survey(ctx, r, optional(into(r, "/cluster/backup", &jobs), &jobsErr))
	if err != nil {
		return result, err
	}
	if result.Skipped, err = c.unseenGuests(); err != nil {
		return result, err
	}
	stores := backupStores(c.stores)
	found, _ := c.archives(ctx, stores, "") // with no store read, each guest is unknown
	unseen, _ := c.unseenStores()
	result.Skipped = slices.Concat(result.Skipped, unseen, found.Skipped, c.hidden(stores, "", "backup"))
	if jobsErr != nil {
		result.Skipped = append(result.Skipped, schema.Skip("backup jobs", jobsErr))
	}
	unread, stores := slices.Concat(found.Skipped, unseen), c.once(stores)
	byVMID := map[pve.Int][]volume{}
	for _, v := range found.Items {
		byVMID[v.VMID] = append(byVMID[v.VMID], v)
	}
	result.Counts = map[string]int{"fresh": 0, "stale": 0, "never": 0, "unknown": 0}
	for _, g := range c.guests {
		row := judgeBackups(g, byVMID[g.VMID], time.Duration(in.MaxAgeHours)*time.Hour)
		if row.Status != "fresh" {
			if doubt := c.doubt(g, stores, unread); doubt != "" {
				row.Status, row.Reason = "unknown", doubt
			}
		}
		if jobsErr == nil {
			row.InJob = c.inJob(jobs, g)
		}
		result.Items = append(result.Items, row)
		result.Counts[row.Status]++
	}
	rank := func(row coverageRow) int {
		return slices.Index([]string{"never", "stale", "unknown", "fresh"}, row.Status)
	}
	result.Order = func(a, b coverageRow) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.VMID, b.VMID)) }
	return result, nil
}

// judgeBackups judges a guest by the archives with its VMID, which are newest first.
func judgeBackups(g guest, archives []volume, maxAge time.Duration) coverageRow {
	row := coverageRow{VMID: g.VMID, Name: string(g.Name), Template: bool(g.Template), Status: "never"}
	for _, v := range archives {
		switch age := time.Since(v.CTime.Time()); {
		case v.guestType() != g.Type, v.unfinished():
		case v.Verification.State == "failed":
			row.Reason = "its newest backup failed verification"
		default:
			row.Status, row.AgeHours, row.Storage = "fresh", new(schema.Round(max(0, age.Hours()))), v.on.id()
			if age > maxAge {
				row.Status = "stale"
			}
			return row
		}
	}
	return row
}

// doubt says why a guest may have a backup that was not seen.
func (c *cluster) doubt(g guest, stores []store, unread []schema.Skipped) string {
	for _, s := range stores {
		if lacking := c.blindTo("backup", s, g.VMID.String()); lacking != "" {
			return "the API token lacks " + lacking
		}
	}
	if len(unread) > 0 {
		return some(schema.Each(unread, func(s schema.Skipped) string { return s.Source })) + " could not be read"
	}
	return ""
}

// unprotected finds the running guests with neither a backup nor a job. It lists archives, which can
// wake disks, only if there is a guest without a job. What it can't be sure of, pve_backup_coverage says.
func unprotected(ctx context.Context, r pve.Reader) (report schema.Report, _ error) {
	var jobs []job
	var jobsErr error
	c, err := survey(ctx, r, optional(into(r, "/cluster/backup", &jobs), &jobsErr))
	if err != nil {
		return report, err
	} else if jobsErr != nil {
		return schema.Report{Skipped: []schema.Skipped{schema.Skip("backup jobs", jobsErr)}}, nil
	}
	bare := schema.Where(c.guests, func(g guest) bool {
		covered := c.inJob(jobs, g)
		return g.Status == "running" && covered != nil && !*covered
	})
	if len(bare) == 0 {
		return report, nil
	}
	ctx, cancel := schema.Sooner(ctx, time.Second)
	defer cancel()
	stores := backupStores(c.stores)
	found, _ := c.archives(ctx, stores, "")
	unseen, _ := c.unseenStores()
	for _, g := range bare {
		if judgeBackups(g, schema.Where(found.Items, func(v volume) bool { return v.VMID == g.VMID }), 0).Status != "never" {
			continue
		}
		if doubt := c.doubt(g, c.once(stores), slices.Concat(found.Skipped, unseen)); doubt != "" {
			report.Skipped = []schema.Skipped{{Source: "the backups of guests that no job covers", Reason: doubt + "."}}
			continue
		}
		report.Problems = append(report.Problems, schema.Problem{
			Severity: schema.SeverityWarning, Kind: "backup", Name: g.name(), Aspect: "cover", Facts: "it runs with no backup, and no job covers it",
			Next: []schema.Call{schema.Next("pve_backup_coverage")},
		})
	}
	return report, nil
}
