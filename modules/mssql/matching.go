package mssql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	db "labhand/backends/mssql"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// maxListed is how many matching rows a plan lists.
const maxListed = 1000

// primaryKey is empty for a table without one.
func (d *draft) primaryKey(ctx context.Context, r db.Reader) (key []string) {
	if d.err != nil {
		return nil
	}
	rows, err := db.Rows[indexColumn](ctx, r, d.table.query("indexes"))
	for _, row := range rows {
		if row.Primary && row.Column != "" && !row.Included {
			key = append(key, row.Column)
		}
	}
	d.err = err
	return key
}

// list shows the rows that match, by their key and the further columns, or whole if there is no
// key. It reads them as mssql_query would, so a plan reveals nothing that the read login can't see.
func (d *draft) list(ctx context.Context, r db.Reader, title string, m matched, further []string) (rows []jsontree.Value) {
	const unlisted = "Only the number of rows is checked, not which they are: "
	if d.err != nil {
		return nil
	}
	if m.rows > maxListed {
		d.unseen = append(d.unseen, fmt.Sprintf(unlisted+"more than %d match.", maxListed))
		return nil
	}
	names, order := schema.Each(d.columns, func(c column) string { return c.Name }), ""
	if len(d.key) > 0 {
		names = slices.Concat(d.key, schema.Where(further, func(name string) bool { return !slices.Contains(d.key, name) }))
		order = " ORDER BY " + quoteAll(d.key)
	}
	query := fmt.Sprintf("SELECT /* matching rows */ %s FROM %s WHERE %s%s", quoteAll(names), d.table.hinted(), m.SQL, order)
	result, err := r.Query(ctx, d.table.in.Name, db.Statement{SQL: query, Args: m.Args}, maxListed)
	switch {
	case schema.Is(err, schema.Timeout), schema.Is(err, schema.Unavailable):
		d.err = err
		return nil
	case err != nil, len(result.Columns) != len(names), int64(len(result.Rows)) != m.rows:
		d.unseen = append(d.unseen, unlisted+"they are too large to list, or the login for queries can't read them all.")
		return nil
	}
	rows = schema.Each(result.Rows, func(cells []jsontree.Value) jsontree.Value {
		row := jsontree.Obj()
		for i, name := range names {
			row = row.With(name, cells[i])
		}
		return schema.RedactorOf(ctx).Value(row)
	})
	lines := schema.Each(rows, func(row jsontree.Value) string { return string(row.JSON()) })
	if order == "" {
		slices.Sort(lines)
	}
	d.details = append(d.details, schema.Detail{Title: title, Lines: lines})
	return rows
}

func quoteAll(names []string) string {
	return strings.Join(schema.Each(names, func(name string) string { return db.Quote(name) }), ", ")
}

// only keeps the named columns of a row.
func only(row jsontree.Value, names []string) jsontree.Value {
	return jsontree.Obj(schema.Where(row.Members, func(m jsontree.Member) bool { return slices.Contains(names, m.Key) })...)
}

// undo is a call on the table, or nil if the change reaches further than its own rows.
func (d *draft) undo(tool string, pairs ...string) *schema.Call {
	if len(d.effects)+len(d.unseen) > 0 || len(d.key) == 0 {
		return nil
	}
	return schema.Undo(tool, append([]string{"database", d.table.in.Name, "table", d.table.quoted()}, pairs...)...)
}

// undoInsert deletes the new row, if the caller gave its whole key.
func (d *draft) undoInsert(row jsontree.Value) *schema.Call {
	key := only(row, d.key)
	if len(key.Members) < len(d.key) {
		return nil
	}
	return d.undo("mssql_delete", "filter", string(key.JSON()))
}

// undoUpdate puts back the values of one row whose key stays. They must find that row again,
// which proves that nothing of them was hidden, cut or rounded on the way.
func (d *draft) undoUpdate(ctx context.Context, r db.Reader, rows []jsontree.Value, names []string) *schema.Call {
	if len(rows) != 1 || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(d.key, name) }) {
		return nil
	}
	old, probe := string(only(rows[0], names).JSON()), &draft{table: d.table, columns: d.columns}
	if strings.Contains(old, schema.Redacted) || probe.match(ctx, r, schema.JSON{Value: rows[0]}).rows != 1 {
		return nil
	}
	return d.undo("mssql_update", "values", old, "filter", string(only(rows[0], d.key).JSON()))
}
