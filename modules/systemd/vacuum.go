package systemd

import (
	"context"
	"fmt"
	"path"
	"time"

	"labhand/backends/systemd"
	"labhand/schema"
)

type vacuumInput struct {
	KeepMB int `json:"keep_mb" arg:"required" min:"1" max:"10000000"`
}

type vacuumed struct {
	Changed   bool    `json:"changed"`
	FreedMB   float64 `json:"freed_mb"`
	JournalMB float64 `json:"journal_mb" help:"Above keep_mb if the files in use take more"`
}

func bytesOf(files []systemd.JournalFile) (total uint64) {
	for _, f := range files {
		total += f.Bytes
	}
	return total
}

func planVacuum(ctx context.Context, r reader, in vacuumInput) (plan schema.Plan[[]systemd.JournalFile], _ error) {
	files, err := r.JournalFiles(ctx)
	if err != nil {
		return plan, err
	}
	left, keep := bytesOf(files), uint64(in.KeepMB)<<20
	size := fmt.Sprintf("now %v MB", schema.MB(left))
	for _, f := range files {
		if f.Archived() && left > keep {
			plan.Data, left = append(plan.Data, f), left-f.Bytes
		}
	}
	plan.Objects, plan.Drifts = []schema.Object{{Name: "journal"}}, []schema.Drift{{Shown: size}}
	plan.Summary = fmt.Sprintf("Shrink the journal (%s) to %d MB", size, in.KeepMB)
	if left > keep {
		plan.Summary += ", or as near as its files in use allow"
	}
	if len(plan.Data) == 0 {
		plan.Summary += ", which deletes nothing"
		return plan, nil
	}
	plan.Summary += fmt.Sprintf(", by deleting %s. It will then reach back to %s, and older lines are lost for good",
		schema.Count(len(plan.Data), "archived file"), plan.Data[len(plan.Data)-1].Written.UTC().Format(time.RFC3339))
	plan.Details = []schema.Detail{{Title: "Files to delete", Lines: schema.Each(plan.Data, func(f systemd.JournalFile) string { return path.Base(f.Path) })}}
	return plan, r.MayDelete(ctx, plan.Data)
}

func vacuum(ctx context.Context, c *systemd.Client, old []systemd.JournalFile) (vacuumed, error) {
	if err := c.Delete(ctx, old); err != nil {
		return vacuumed{}, err
	}
	files, err := c.JournalFiles(ctx)
	return vacuumed{len(old) > 0, schema.MB(bytesOf(old)), schema.MB(bytesOf(files))}, err
}
