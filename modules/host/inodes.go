package host

import (
	"context"
	"path"

	"labhand/schema"
)

type crowdedRow struct {
	Path  string `json:"path"`
	Files int    `json:"files"`
}

// countFiles is empty unless the directory's file system is short of inodes.
func countFiles(ctx context.Context, r reader, dir string) (map[string]int, error) {
	if used, err := r.InodesUsedPercent(ctx, dir); err != nil || used < warnInodesPercent {
		return nil, err
	}
	schema.Progress(ctx, "counting the files in %s", dir)
	return r.CountFiles(ctx, dir)
}

// mostFiles goes into the child with the most files, and on for as long as one directory holds most of them.
func mostFiles(ctx context.Context, counts map[string]int, top string) string {
	fullest := map[string]string{}
	for dir, n := range counts {
		if other, known := fullest[path.Dir(dir)]; dir != top && (!known || n > counts[other] || n == counts[other] && dir < other) {
			fullest[path.Dir(dir)] = dir
		}
	}
	// In the first step, the child need only outweigh the files that lie directly in the directory.
	direct := counts[top]
	for dir, n := range counts {
		if dir != top && path.Dir(dir) == top {
			direct -= n
		}
	}
	dir := top
	for least := direct; fullest[dir] != "" && counts[fullest[dir]] > least && schema.Permits(ctx, schema.Object{Name: fullest[dir]}) == nil; least = counts[dir] / 2 {
		dir = fullest[dir]
	}
	return dir
}
