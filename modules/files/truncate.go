package files

import (
	"context"
	"fmt"

	"labhand/backends/files"
	"labhand/schema"
)

type truncateInput struct {
	Path string `json:"path" arg:"required,name"`
}

type truncated struct {
	Changed bool    `json:"changed"`
	Path    string  `json:"path" help:"With links resolved"`
	FreedMB float64 `json:"freed_mb"`
}

func planTruncate(ctx context.Context, r reader, in truncateInput) (plan schema.Plan[files.Place], _ error) {
	p, err := locate(ctx, r, in.Path, files.ToWrite)
	if err != nil {
		return plan, err
	}
	if err := r.CanTruncate(ctx, p); err != nil {
		return plan, err
	}
	// The approval holds while the log grows, and not for another that takes its place.
	object, size := objectOf(p), fmt.Sprintf(", %v MB now", schema.MB(p.Size))
	object.ID = p.Inode
	return schema.Plan[files.Place]{
		Summary: "Empty the log " + p.Path + size + ". Its lines are lost, and can't be restored",
		Drifts:  []schema.Drift{{Shown: size}}, Objects: []schema.Object{object}, Data: p,
	}, nil
}

func truncate(ctx context.Context, c *files.Client, p files.Place) (truncated, error) {
	freed, err := c.Truncate(ctx, p)
	return truncated{Changed: p.Size > 0, Path: p.Path, FreedMB: schema.MB(freed)}, err
}
