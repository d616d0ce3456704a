package mssql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	db "labhand/backends/mssql"
	"labhand/schema"
)

type fragmentation struct {
	Table     string  `json:"table" db:"table_name"`
	Index     string  `json:"index" db:"index_name"`
	Partition int64   `json:"partition" db:"partition_number"`
	Percent   float64 `json:"fragmentation_percent"`
	Pages     int64   `json:"pages" db:"page_count"`
	Advice    string  `json:"advice"`
}

type indexUse struct {
	Table   string `json:"table" db:"table_name"`
	Index   string `json:"index" db:"index_name"`
	Unique  bool   `json:"unique,omitempty" db:"is_unique"`
	Seeks   int64  `json:"seeks"`
	Scans   int64  `json:"scans"`
	Lookups int64  `json:"lookups"`
	Updates int64  `json:"updates"`

	Started   time.Time `db:"started"`
	AutoClose bool      `db:"auto_close"`
	Uncounted bool      `db:"uncounted"`
}

type indexUses struct {
	schema.Page[indexUse]
	Since time.Time `json:"since"`
}

type missingIndex struct {
	Table      string  `json:"table" db:"table_name"`
	Equality   string  `json:"equality_columns,omitempty"`
	Inequality string  `json:"inequality_columns,omitempty"`
	Included   string  `json:"included_columns,omitempty"`
	Uses       int64   `json:"uses"`
	Impact     float64 `json:"impact_percent"`
}

func indexTools(m module) {
	schema.Read(m, "mssql_index_fragmentation", "Show which indexes of a database are fragmented and need a rebuild.", fragmented).
		Slow(10 * time.Minute).Deep().Keywords("sql server, fragmented, defrag, need a rebuild, reorganize, index health, page splits, maintenance")

	schema.Read(m, "mssql_index_usage", "Show how often each index of a database is read and written, least read first.", indexUsage).
		Keywords("sql server, unused indexes, never used, seeks, scans, drop an index, write overhead, redundant")

	schema.Read(m, "mssql_missing_indexes", "List indexes that SQL Server suggests adding to a database, best first.",
		func(ctx context.Context, r db.Reader, in inDatabase) (page schema.Page[missingIndex], err error) {
			d, err := enter(ctx, r, in.Database)
			if err == nil {
				page.Items, err = db.Rows[missingIndex](ctx, r, db.Fixed{Name: "missing_indexes", Database: d.Name})
			}
			return page, err
		}).Keywords("sql server, recommended index, suggestion, add an index, speed up, table scan, advisor, tuning")

	schema.Write(m, "mssql_index_rebuild", "Rebuild or reorganize one index.", planRebuild, runUpkeep).
		Slow(upkeepLimit).Keywords("sql server, defragment, reindex, alter index, reorganize, fix fragmentation, compact, maintenance")
}

func fragmented(ctx context.Context, r db.Reader, in struct {
	maybeTable
	Min float64 `json:"min_percent" default:"5" min:"0" max:"100"`
},
) (schema.Page[fragmentation], error) {
	rows, err := rowsOf[fragmentation](ctx, r, in.maybeTable, "index_fragmentation")
	for i, f := range rows {
		switch {
		case f.Pages < 1000:
			rows[i].Advice = "none, too small to matter"
		case f.Percent > 30:
			rows[i].Advice = "rebuild"
		case f.Percent >= 5:
			rows[i].Advice = "reorganize"
		default:
			rows[i].Advice = "none"
		}
	}
	return schema.List(slices.DeleteFunc(rows, func(f fragmentation) bool { return f.Percent < in.Min })), err
}

func indexUsage(ctx context.Context, r db.Reader, in maybeTable) (out indexUses, err error) {
	all, err := rowsOf[indexUse](ctx, r, in, "index_usage")
	if len(all) == 0 {
		return out, err
	}
	if all[0].AutoClose {
		out.Skipped = []schema.Skipped{{Source: "earlier use", Reason: "AUTO_CLOSE clears the counts whenever the database is idle, so 0 does not mean unused."}}
	} else {
		out.Since = all[0].Started
	}
	out.Items = slices.DeleteFunc(all, func(x indexUse) bool { return x.Uncounted })
	if n := len(all) - len(out.Items); n > 0 {
		out.Skipped = append(out.Skipped, schema.Skipped{Source: "spatial and memory-optimized indexes", Reason: fmt.Sprintf("The server does not count their use. Left out: %d.", n)})
	}
	out.Order = func(a, b indexUse) int { return cmp.Compare(a.Seeks+a.Scans+a.Lookups, b.Seeks+b.Scans+b.Lookups) }
	return out, err
}

func planRebuild(ctx context.Context, r db.Reader, in struct {
	inTable
	Index string `json:"index" arg:"required"`
	Mode  string `json:"mode" enum:"rebuild,online,reorganize" default:"rebuild"`
},
) (plan schema.Plan[upkeep], err error) {
	o, err := in.findWritable(ctx, r)
	if err != nil {
		return plan, err
	}
	all, err := readIndexes(ctx, r, o)
	if err != nil {
		return plan, err
	}
	x, err := pick("index", in.Index, all, func(x index) []string { return []string{x.Name} })
	if err != nil {
		return plan, err
	}
	sentence, action := "Rebuild the index %s of %s, which locks the table until it is done", "REBUILD"
	switch in.Mode {
	case "online":
		sentence, action = "Rebuild the index %s of %s online", "REBUILD WITH (ONLINE = ON)"
	case "reorganize":
		sentence, action = "Reorganize the index %s of %s", "REORGANIZE"
	}
	if x.Disabled && in.Mode != "reorganize" {
		sentence += ", and so enable it"
	}
	return schema.Plan[upkeep]{
		Summary: fmt.Sprintf(sentence, x.Name, o.fullName()), Objects: []schema.Object{o.object()},
		Details: []schema.Detail{{Title: "Index", Lines: []string{fmt.Sprintf("%s on (%s)", x.Kind, strings.Join(x.Keys, ", "))}}},
		Data:    upkeep{o.in.Name, db.Statement{SQL: "ALTER INDEX " + db.Quote(x.Name) + " ON " + o.quoted() + " " + action + ";"}},
	}, nil
}
