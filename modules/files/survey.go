package files

import (
	"context"
	"fmt"
	"time"

	"labhand/schema"
)

// survey tells the monitor of a change by a file's size and time, so that no content is kept.
func survey(ctx context.Context, r reader) (schema.Report, error) {
	entries, err := r.Settings(ctx)
	report := schema.Report{Listed: []string{"file"}}
	for _, e := range entries {
		report.Facts = append(report.Facts, schema.Fact{Kind: "file", Object: schema.Object{Name: e.Path}, Settings: map[string]string{
			"bytes": fmt.Sprint(e.Size), "modified": e.Modified.UTC().Format(time.RFC3339), "owner": e.Owner, "mode": fmt.Sprintf("%04o", e.Mode),
		}})
	}
	return report, err
}
