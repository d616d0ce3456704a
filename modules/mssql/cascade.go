package mssql

import (
	"context"
	"fmt"
	"slices"
	"time"

	db "labhand/backends/mssql"
	"labhand/schema"
)

type verb int

const (
	inserts verb = iota
	updates
	deletes
)

// write is what a statement does to a table. An update is one write for each column.
type write struct {
	table  int64
	verb   verb
	column string
}

// cascade is one column of a foreign key that passes changes on.
type cascade struct {
	Child        int64  `db:"child"`
	ChildColumn  string `db:"child_column"`
	Parent       int64  `db:"parent"`
	ParentColumn string `db:"parent_column"`
	OnDelete     int64  `db:"on_delete"`
	OnUpdate     int64  `db:"on_update"`
}

// follows gives the write to the child that a write to the parent causes.
func (c cascade) follows(w write) (write, bool) {
	const noAction, cascades = 0, 1
	switch {
	case w.table != c.Parent:
		return write{}, false
	case w.verb == deletes && c.OnDelete == cascades:
		return write{c.Child, deletes, ""}, true
	default:
		return write{c.Child, updates, c.ChildColumn},
			w.verb == deletes && c.OnDelete != noAction || w.verb == updates && w.column == c.ParentColumn && c.OnUpdate != noAction
	}
}

type trigger struct {
	Name     string    `db:"name"`
	Table    int64     `db:"parent_id"`
	Modified time.Time `db:"modified"`
	OnInsert bool      `db:"on_insert"`
	OnUpdate bool      `db:"on_update"`
	OnDelete bool      `db:"on_delete"`
}

func (t trigger) firesOn(w write) bool {
	return w.table == t.Table && [...]bool{inserts: t.OnInsert, updates: t.OnUpdate, deletes: t.OnDelete}[w.verb]
}

// reach follows writes to a table through foreign keys, and names the triggers that they fire.
func (o object) reach(ctx context.Context, r db.Reader, direct []write) (effects []schema.Effect, unseen []string, err error) {
	cascades, err := db.Rows[cascade](ctx, r, db.Fixed{Name: "cascades", Database: o.in.Name})
	if err != nil {
		return nil, nil, err
	}
	var caused []write
	for queue := slices.Clone(direct); len(queue) > 0; queue = queue[1:] {
		for _, c := range cascades {
			if next, ok := c.follows(queue[0]); ok && !slices.Contains(caused, next) {
				caused, queue = append(caused, next), append(queue, next)
			}
		}
	}
	if effects, err = o.in.effects(ctx, r, caused); err != nil {
		return nil, nil, err
	}
	triggers, err := db.Rows[trigger](ctx, r, db.Fixed{Name: "triggers", Database: o.in.Name})
	for _, t := range triggers {
		if slices.ContainsFunc(direct, t.firesOn) || slices.ContainsFunc(caused, t.firesOn) {
			unseen = append(unseen, fmt.Sprintf("The trigger %s, last altered %s, runs too. What it changes is unknown.", t.Name, t.Modified.Format(time.DateTime)))
		}
	}
	return effects, unseen, err
}

func (d database) effects(ctx context.Context, r db.Reader, caused []write) (effects []schema.Effect, err error) {
	if len(caused) == 0 {
		return nil, nil
	}
	all, err := db.Rows[object](ctx, r, db.Fixed{Name: "objects", Database: d.Name})
	for _, o := range all {
		if o.in = d; slices.Contains(caused, write{o.ID, deletes, ""}) {
			effects = append(effects, schema.Effect{Object: o.object(), What: "loses the rows that refer to deleted ones"})
		} else if slices.ContainsFunc(caused, func(w write) bool { return w.table == o.ID }) {
			effects = append(effects, schema.Effect{Object: o.object(), What: "has its references to those rows changed"})
		}
	}
	return effects, err
}
