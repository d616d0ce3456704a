package mssql

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	db "labhand/backends/mssql"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// maxValues keeps a statement under the server's limit of 2,100 parameters.
const maxValues = 2000

// draft is a statement on one table under construction. Its first error sticks.
type draft struct {
	table   object
	columns []column
	key     []string
	args    []any
	err     error

	details []schema.Detail
	effects []schema.Effect
	unseen  []string
}

func newDraft(ctx context.Context, r db.Reader, in inTable) *draft {
	d := &draft{}
	if d.table, d.err = in.findWritable(ctx, r); d.err != nil {
		return d
	}
	if d.table.Kind == "VIEW" {
		d.err = schema.Errorf(schema.Invalid, "%s is a view, which may reach into another database", d.table.fullName()).Hint("Name the table")
		return d
	}
	d.columns, d.err = db.Rows[column](ctx, r, d.table.query("columns"))
	d.key = d.primaryKey(ctx, r)
	return d
}

func (d *draft) fail(format string, args ...any) {
	if d.err == nil {
		d.err = schema.Errorf(schema.Invalid, format, args...)
	}
}

// each resolves the columns of a JSON object.
func (d *draft) each(param string, given schema.JSON, use func(column, jsontree.Value)) {
	if len(given.Members) == 0 {
		d.fail("%s must be a JSON object with at least one column", param)
	}
	seen := map[string]bool{}
	for _, member := range given.Members {
		if d.err != nil {
			return
		}
		var c column
		if c, d.err = pick("column", member.Key, d.columns, func(c column) []string { return []string{c.Name} }); seen[c.Name] {
			d.fail("%s names the column %s twice", param, c.Name)
		}
		seen[c.Name] = true
		use(c, member.Value)
	}
}

// bind makes a value a parameter. It goes as text, which the server converts to the column's type:
// a number would make it convert the column instead, so that 7 matched '007'.
func (d *draft) bind(c column, value jsontree.Value) string {
	var arg any = value.Text
	kind := cmp.Or(c.Base, c.Type)
	_, fraction, _ := strings.Cut(strings.TrimSpace(value.Text), ".")
	switch {
	case value.IsNull():
		return "NULL"
	case value.Kind == jsontree.Array || value.Kind == jsontree.Object:
		d.fail("the value for %s must be a string, a number, true, false or null", c.Name)
	case len(d.args) == maxValues:
		d.fail("there are more than %d values", maxValues)
	case slices.Contains([]string{"binary", "varbinary", "image", "timestamp"}, kind):
		digits, prefixed := strings.CutPrefix(value.Text, "0x")
		data, err := hex.DecodeString(digits)
		if arg = data; err != nil || !prefixed {
			d.fail("the value for %s must be hex, as 0x00FF", c.Name)
		}
	case slices.Contains([]string{"decimal", "numeric", "money", "smallmoney"}, kind) && int64(len(strings.TrimRight(fraction, "0"))) > c.Scale:
		d.fail("the column %s has %s, and the server would round %s", c.Name, schema.Count(int(c.Scale), "decimal place"), schema.Cut(value.Text, 40))
	case strings.TrimSpace(value.Text) == "" && !strings.HasSuffix(kind, "char") && !slices.Contains([]string{"text", "ntext", "sysname"}, kind):
		d.fail("the value for %s is empty, which the server would take for 0 or 1900-01-01", c.Name)
	}
	d.args = append(d.args, arg)
	return fmt.Sprint("@p", len(d.args))
}

// assign binds the values, and returns them as a row too, under the columns' own names.
func (d *draft) assign(values schema.JSON) (names, params []string, row jsontree.Value) {
	row = jsontree.Obj()
	d.each("values", values, func(c column, value jsontree.Value) {
		if c.Identity || c.Computed {
			d.fail("the server sets the column %s itself", c.Name)
		}
		names, params, row = append(names, c.Name), append(params, d.bind(c, value)), row.With(c.Name, value)
	})
	return names, params, row
}

// matched is a condition, and how many rows meet it.
type matched struct {
	db.Statement
	rows int64
}

// match writes the filter as a condition, and counts its rows. It comes before any other value is bound.
func (d *draft) match(ctx context.Context, r db.Reader, filter schema.JSON) (m matched) {
	var terms []string
	d.each("filter", filter, func(c column, value jsontree.Value) {
		name := db.Quote(c.Name)
		switch {
		case value.IsNull():
			terms = append(terms, name+" IS NULL")
		case value.Kind != jsontree.Array:
			terms = append(terms, name+" = "+d.bind(c, value))
		case len(value.Items) == 0 || slices.ContainsFunc(value.Items, jsontree.Value.IsNull):
			d.fail("the list for %s is empty or holds null", c.Name)
		default:
			var params []string
			for _, item := range value.Items {
				params = append(params, d.bind(c, item))
			}
			terms = append(terms, name+" IN ("+strings.Join(params, ", ")+")")
		}
	})
	if m.Statement = (db.Statement{SQL: strings.Join(terms, " AND "), Args: d.args}); d.err == nil {
		m.rows, d.err = r.Count(ctx, d.table.in.Name, d.table.quoted(), m.Statement)
	}
	if d.err == nil && m.rows == 0 {
		d.err = schema.Errorf(schema.NotFound, "no row of %s matches the filter", d.table.fullName())
	}
	return m
}

// follow finds how far the statement reaches beyond its own rows.
func (d *draft) follow(ctx context.Context, r db.Reader, v verb, columns ...string) {
	if d.err != nil {
		return
	}
	writes := []write{{d.table.ID, v, ""}}
	for _, name := range columns {
		writes = append(writes, write{d.table.ID, v, name})
	}
	d.effects, d.unseen, d.err = d.table.reach(ctx, r, writes)
}

// plan binds the approval to the count as well as to the table.
func (d *draft) plan(summary, statement string, rows int64, undo *schema.Call) (schema.Plan[modification], error) {
	target := d.table.object()
	target.ID += fmt.Sprint(" rows=", rows)
	return schema.Plan[modification]{
		Summary: summary, Objects: []schema.Object{target}, Details: d.details, Effects: d.effects, Unseen: d.unseen,
		Data: modification{upkeep{d.table.in.Name, db.Statement{SQL: statement, Args: d.args}}, rows, undo},
	}, d.err
}
