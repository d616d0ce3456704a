package host

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"labhand/backends/linux"
	"labhand/schema"
)

type dirInput struct {
	Path string `json:"path" arg:"required" help:"Absolute" from:"=/var/log"`
}

type childRow struct {
	Name   string  `json:"name"`
	SizeMB float64 `json:"size_mb"`
	Files  int     `json:"files,omitempty" help:"Only where inodes are short"`
}

type dirList struct {
	schema.Page[childRow]
	Path      string      `json:"path"    help:"With links resolved"`
	SizeMB    float64     `json:"size_mb" help:"Disk space, without other file systems that are mounted below"`
	Largest   *placeRow   `json:"largest" help:"Where most of the largest child is, if that is further down"`
	MostFiles *crowdedRow `json:"most_files" help:"Where most of the files are, if inodes are short"`
	Note      string      `json:"note,omitempty"`
	unlisted
	schema.Leads
}

func dirSizes(ctx context.Context, r reader, in dirInput) (dirList, error) {
	if !path.IsAbs(in.Path) {
		return dirList{}, schema.Errorf(schema.Invalid, "path must begin with /")
	}
	dir, err := r.RealDir(ctx, in.Path)
	if err != nil {
		return dirList{}, err
	}
	if err := schema.Touch(ctx, schema.Object{Name: dir}); err != nil {
		return dirList{}, err
	}
	schema.Progress(ctx, "measuring %s", dir)
	began := time.Now()
	sizes, err := r.DirSizes(ctx, dir)
	if err != nil {
		return dirList{}, err
	}
	if sizes.Unread > 0 && len(sizes.Children) == 0 {
		return dirList{}, schema.Errorf(schema.Failed, "%s can't be read: %s", dir, schema.Text(ctx, sizes.Complaint))
	}
	schema.Sort(sizes.Children, largestFirst)
	list := dirList{Path: dir, SizeMB: schema.MB(sizes.Total)}
	counts, err := countFiles(ctx, r, dir)
	if err != nil {
		list.Skipped, counts = append(list.Skipped, schema.Skip("the numbers of files", err)), nil
	}
	for _, child := range sizes.Children {
		list.Items = append(list.Items, childRow{schema.Text(ctx, child.Name), schema.MB(child.Bytes), counts[path.Join(dir, child.Name)]})
	}
	if len(counts) > 0 {
		crowded := mostFiles(ctx, counts, dir)
		list.MostFiles = &crowdedRow{schema.Text(ctx, crowded), counts[crowded]}
		slices.SortStableFunc(list.Items, func(a, b childRow) int { return b.Files - a.Files })
	}
	if len(sizes.Hidden) > 0 {
		list.Skipped = append(list.Skipped, schema.Skipped{Source: strings.Join(sizes.Hidden, ", "), Reason: linux.WhyHidden + "."})
	}
	if sizes.Unread > 0 {
		list.Skipped = append(list.Skipped, schema.Skipped{
			Source: schema.Count(sizes.Unread, "place") + " below " + dir,
			Reason: "the sizes leave out what can't be read, as in: " + schema.Text(ctx, sizes.Complaint),
		})
	}
	largest, deepest := linux.Child{}, dir
	if len(sizes.Children) > 0 && sizes.Children[0].Bytes >= leastBytes {
		if largest, deepest = descend(ctx, r, dir, sizes.Children[0], max(descentPatience, time.Since(began))); path.Dir(largest.Name) != dir {
			list.Largest = &placeRow{schema.Text(ctx, largest.Name), schema.MB(largest.Bytes)}
		}
	}
	var unseen []schema.Skipped
	list.unlisted, unseen = findUnlisted(ctx, r, dir)
	list.Skipped, list.Leads = append(list.Skipped, unseen...), spaceLeads(ctx, r, list, largest, deepest)
	list.Note = remedy(ctx, list, largest, deepest)
	return list, nil
}
