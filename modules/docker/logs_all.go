package docker

import (
	"context"
	"slices"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

// searchLogs is docker_logs for every container, or for those of one stack.
func searchLogs(ctx context.Context, r reader, q schema.Question) (schema.Report, error) {
	all, err := containersOf(ctx, r)
	if err != nil {
		return schema.Report{}, err
	}
	var report schema.Report
	wanted := schema.Where(all, func(c container.Summary) bool {
		if len(q.Names) > 0 {
			return slices.Contains(q.Names, nameOf(c))
		}
		if stack := c.Labels[stackLabel]; stack != "" {
			report.Objects = append(report.Objects, schema.Object{Name: stack})
		}
		return q.Group == "" || c.Labels[stackLabel] == q.Group
	})
	if len(q.Names) > 0 {
		report.Objects = objectsOf(wanted)
	}
	// A log that takes too long is skipped, and the others' lines are still handed in.
	ctx, cancel := schema.Sooner(ctx, time.Second)
	defer cancel()
	results, errs := schema.Map(ctx, docker.Parallel, wanted, func(ctx context.Context, summary container.Summary) (logsResult, error) {
		if err := schema.Permits(ctx, objectOf(nameOf(summary), summary.ID, summary.Labels)); err != nil {
			return logsResult{}, err
		}
		c, err := r.Inspect(ctx, summary.ID)
		if err != nil {
			return logsResult{}, err
		}
		c.Name = nameOf(summary)
		return logSearch{window: q.Window, contains: q.Query, limit: q.Limit}.run(ctx, r, c)
	})
	report.Searched = len(wanted)
	for i, result := range results {
		name := nameOf(wanted[i])
		switch {
		case errs[i] != nil && !schema.Is(errs[i], schema.NotFound):
			report.Skipped = append(report.Skipped, schema.Skip(name, errs[i]))
		case !result.SearchedBackTo.IsZero():
			report.Skipped = append(report.Skipped, schema.Skipped{Source: name, Reason: "it was searched only back to " + result.SearchedBackTo.Local().Format(time.RFC3339) + "."})
		default:
			report.More = report.More || result.More
		}
		for _, skipped := range result.Skipped {
			report.Skipped = append(report.Skipped, schema.Skipped{Source: skipped.Source + " of " + name, Reason: skipped.Reason})
		}
		for _, v := range slices.Backward(result.Items) {
			report.Lines = append(report.Lines, schema.Event{Time: v.Time, Kind: "container", Name: name, What: v.Text})
		}
	}
	return report, nil
}
