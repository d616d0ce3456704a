package systemd

import (
	"cmp"
	"context"
	"slices"
	"time"

	"labhand/backends/systemd"
	"labhand/schema"
)

// searchLogs is systemd_logs for every unit. A container's lines are Docker's to give.
func searchLogs(ctx context.Context, r reader, q schema.Question) (report schema.Report, _ error) {
	if q.Group != "" {
		return report, nil
	}
	if len(q.Names) > 0 {
		return lastLines(ctx, r, q)
	}
	permitted := map[string]bool{"": true}
	result, err := searchWhere(ctx, r, systemd.Query{Window: q.Window, Limit: q.Limit}, q.Query, func(e systemd.Entry) bool {
		if _, known := permitted[e.Unit]; !known {
			err := schema.Permits(ctx, objectNamed(e.Unit))
			if permitted[e.Unit] = err == nil; err != nil {
				report.Skipped = append(report.Skipped, schema.Skip(e.Unit, err))
			}
		}
		return permitted[e.Unit] && e.Container == ""
	})
	if err != nil {
		return report, err
	}
	report.Skipped = append(report.Skipped, result.Skipped...)
	if err := r.JournalAccess(ctx); err != nil && len(result.Items) == 0 {
		return report, err
	} else if err != nil {
		report.Skipped = append(report.Skipped, schema.Skip("the journal of the system and of other accounts", err))
	}
	if report.More = result.More && result.SearchedBackTo.IsZero(); !result.SearchedBackTo.IsZero() {
		report.Skipped = append(report.Skipped, schema.Skipped{Source: "the journal", Reason: "it was searched only back to " + result.SearchedBackTo.Local().Format(time.RFC3339) + "."})
	}
	for _, line := range slices.Backward(result.Items) {
		kind := "unit"
		if line.Unit == "" {
			kind = "journal"
		}
		report.Lines = append(report.Lines, schema.Event{Time: line.Time, Kind: kind, Name: cmp.Or(line.Unit, line.Source), What: line.Text})
	}
	return report, nil
}

// lastLines reads the logs of those of some names that are units.
func lastLines(ctx context.Context, r reader, q schema.Question) (report schema.Report, _ error) {
	for _, name := range q.Names {
		if full, err := systemd.FullName(name); err != nil || full != name {
			continue
		}
		u, err := r.Unit(ctx, name)
		if err != nil {
			return report, err
		}
		result, err := searchWhere(ctx, r, systemd.Query{Unit: u.Name, Limit: q.Limit}, "", func(e systemd.Entry) bool { return e.Container == "" })
		if err != nil {
			return report, err
		}
		report.Objects = append(report.Objects, u.Object())
		for _, line := range slices.Backward(result.Items) {
			report.Lines = append(report.Lines, schema.Event{Time: line.Time, Kind: "unit", Name: name, What: line.Text})
		}
	}
	return report, nil
}
