package mssql

import (
	"context"
	"fmt"
	"strings"

	db "labhand/backends/mssql"
	"labhand/schema"
)

type modification struct {
	upkeep
	rows int64
	undo *schema.Call
}

type modified struct {
	Changed bool  `json:"changed"`
	Rows    int64 `json:"rows"`
}

type reversible struct {
	modified
	Undo *schema.Call `json:"undo,omitempty"`
}

type withValues struct {
	Values schema.JSON `json:"values" arg:"required" help:"JSON object of column: value"`
}

type withFilter struct {
	Filter schema.JSON `json:"filter" arg:"required" help:"JSON object of column: value or [values], all to match"`
}

func rowTools(m module) {
	schema.Write(m, "mssql_insert", "Insert one row into a table.", planInsert, modifyReversibly).
		Keywords("sql server, add a row, new record, insert into, create entry, store, write data, append")
	schema.Critical(m, "mssql_update", "Change the rows of a table that match a filter.", planUpdate, modifyReversibly).
		Keywords("sql server, edit a row, set a value, modify record, correct data, fix entry, update where, overwrite")
	schema.Critical(m, "mssql_delete", "Delete the rows of a table that match a filter.", planDelete, modify).
		Keywords("sql server, remove rows, delete from, erase record, purge, drop entry, clean up data, get rid of")
}

func modify(ctx context.Context, c *db.Client, m modification) (modified, error) {
	return modified{m.rows > 0, m.rows}, c.Modify(ctx, m.database, m.statement, m.rows)
}

func modifyReversibly(ctx context.Context, c *db.Client, m modification) (reversible, error) {
	result, err := modify(ctx, c, m)
	return reversible{result, m.undo}, err
}

func planInsert(ctx context.Context, r db.Reader, in struct {
	inTable
	withValues
},
) (schema.Plan[modification], error) {
	d := newDraft(ctx, r, in.inTable)
	names, params, row := d.assign(in.Values)
	d.follow(ctx, r, inserts)
	return d.plan(fmt.Sprintf("Insert the row %s into %s", in.Values.JSON(), d.table.fullName()),
		fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", d.table.quoted(), quoteAll(names), strings.Join(params, ", ")), 1, d.undoInsert(row))
}

func planUpdate(ctx context.Context, r db.Reader, in struct {
	inTable
	withValues
	withFilter
},
) (schema.Plan[modification], error) {
	d := newDraft(ctx, r, in.inTable)
	m := d.match(ctx, r, in.Filter)
	names, params, _ := d.assign(in.Values)
	d.follow(ctx, r, updates, names...)
	old := d.list(ctx, r, "Rows, with the values that are overwritten", m, names)
	for i, name := range names {
		params[i] = db.Quote(name) + " = " + params[i]
	}
	return d.plan(fmt.Sprintf("Set %s in %s of %s, matching %s", in.Values.JSON(), schema.Count(int(m.rows), "row"), d.table.fullName(), in.Filter.JSON()),
		fmt.Sprintf("UPDATE %s SET %s WHERE %s", d.table.hinted(), strings.Join(params, ", "), m.SQL), m.rows, d.undoUpdate(ctx, r, old, names))
}

func planDelete(ctx context.Context, r db.Reader, in struct {
	inTable
	withFilter
},
) (schema.Plan[modification], error) {
	d := newDraft(ctx, r, in.inTable)
	m := d.match(ctx, r, in.Filter)
	d.follow(ctx, r, deletes)
	d.list(ctx, r, "Rows that are deleted", m, nil)
	return d.plan(fmt.Sprintf("Delete %s of %s, matching %s, and whatever its foreign keys and triggers take along", schema.Count(int(m.rows), "row"), d.table.fullName(), in.Filter.JSON()),
		"DELETE FROM "+d.table.hinted()+" WHERE "+m.SQL, m.rows, nil)
}
