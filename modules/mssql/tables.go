package mssql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	db "labhand/backends/mssql"
	"labhand/schema"
)

type column struct {
	Name       string   `json:"name"`
	Type       string   `json:"type" db:"type_name"`
	Nullable   bool     `json:"nullable"`
	Identity   bool     `json:"identity,omitempty" db:"is_identity"`
	Computed   bool     `json:"computed,omitempty"`
	Default    db.Prose `json:"default,omitempty" db:"default_value"`
	References string   `json:"references,omitempty" db:"refers_to"`
	// Base is the built-in type of an alias type.
	Base   string `db:"base_type"`
	Bytes  int64  `db:"max_length"`
	Digits int64  `db:"digits"`
	Scale  int64  `db:"scale"`
}

type index struct {
	Name     string   `json:"name"`
	Kind     string   `json:"kind"`
	Primary  bool     `json:"primary_key,omitempty"`
	Unique   bool     `json:"unique,omitempty" db:"is_unique"`
	Disabled bool     `json:"disabled,omitempty"`
	Filter   db.Prose `json:"filter,omitempty" db:"filter_definition"`
	Keys     []string `json:"keys,omitempty"`
	Includes []string `json:"includes,omitempty"`
}

type indexColumn struct {
	index
	Column     string `db:"column_name"`
	Included   bool   `db:"included"`
	Descending bool   `db:"descending"`
}

type table struct {
	object
	Columns []column `json:"columns"`
	Indexes []index  `json:"indexes"`
}

type definition struct {
	schema.Stream[string]
	Name string `json:"name"`
	Kind string `json:"kind"`
}

func tableTools(m module) {
	schema.Read(m, "mssql_tables", "List a database's tables with row counts and sizes, or its views or code.", tables).
		Keywords("sql server, schema, biggest tables, row count, views, stored procedures, functions, triggers, objects")
	schema.Read(m, "mssql_table", "Describe one table's columns, keys and indexes.", describe).
		Keywords("sql server, describe, columns, data types, primary key, foreign key, structure, fields, sp_help")
	schema.Read(m, "mssql_definition", "Show the source of a view, procedure, function or trigger.", readDefinition).
		Keywords("sql server, stored procedure, source code, sp_helptext, view text, trigger body, script, ddl")
}

func tables(ctx context.Context, r db.Reader, in struct {
	inDatabase
	Name string `json:"name" help:"Part of a name"`
	Kind string `json:"kind" enum:"table,view,procedure,function,trigger" default:"table"`
},
) (schema.Page[object], error) {
	d, err := enter(ctx, r, in.Database)
	if err != nil {
		return schema.Page[object]{}, err
	}
	all, err := db.Rows[object](ctx, r, db.Fixed{Name: "objects", Database: d.Name})
	return schema.List(slices.DeleteFunc(all, func(o object) bool {
		return !strings.HasSuffix(o.Kind, strings.ToUpper(in.Kind)) || !schema.Matches(o.Name, in.Name) && !schema.Matches(o.Schema+"."+o.Name, in.Name)
	})), err
}

func describe(ctx context.Context, r db.Reader, in inTable) (out table, err error) {
	if out.object, err = in.find(ctx, r); err != nil {
		return out, err
	}
	if out.Columns, err = db.Rows[column](ctx, r, out.query("columns")); err != nil {
		return out, err
	}
	for i, c := range out.Columns {
		out.Columns[i].Type = c.declared()
	}
	out.Indexes, err = readIndexes(ctx, r, out.object)
	return out, err
}

// declared writes the type as CREATE TABLE would. The catalogue counts bytes, and has -1 for max.
func (c column) declared() string {
	switch c.Type {
	case "char", "varchar", "binary", "varbinary", "nchar", "nvarchar":
		if c.Bytes < 0 {
			return c.Type + "(max)"
		} else if c.Type[0] == 'n' {
			c.Bytes /= 2
		}
		return fmt.Sprintf("%s(%d)", c.Type, c.Bytes)
	case "decimal", "numeric":
		return fmt.Sprintf("%s(%d,%d)", c.Type, c.Digits, c.Scale)
	case "time", "datetime2", "datetimeoffset":
		return fmt.Sprintf("%s(%d)", c.Type, c.Scale)
	}
	return c.Type
}

func readIndexes(ctx context.Context, r db.Reader, o object) (all []index, err error) {
	rows, err := db.Rows[indexColumn](ctx, r, o.query("indexes"))
	for _, row := range rows {
		if len(all) == 0 || all[len(all)-1].Name != row.Name {
			all = append(all, row.index)
		}
		switch x := &all[len(all)-1]; {
		case row.Included:
			x.Includes = append(x.Includes, row.Column)
		case row.Descending:
			x.Keys = append(x.Keys, row.Column+" DESC")
		case row.Column != "":
			x.Keys = append(x.Keys, row.Column)
		}
	}
	return all, err
}

func readDefinition(ctx context.Context, r db.Reader, in struct {
	inDatabase
	Object string `json:"object" arg:"required" from:"=dbo.sysjobs_view"`
	Cursor string `json:"cursor"`
},
) (out definition, err error) {
	first, err := strconv.Atoi(cmp.Or(in.Cursor, "0"))
	if err != nil || first < 0 {
		return out, schema.Errorf(schema.Invalid, "cursor must be one that an earlier call returned")
	}
	d, err := enter(ctx, r, in.Database)
	if err != nil {
		return out, err
	}
	o, err := findObject(ctx, r, d, "object", in.Object, func(object) bool { return true })
	if err != nil {
		return out, err
	}
	if o.Kind == "USER_TABLE" {
		return out, schema.Errorf(schema.Invalid, "%s is a table, which has no source", o.fullName()).Hint("mssql_table describes it")
	}
	source, err := db.One[struct {
		Text *string `db:"definition"`
	}](ctx, r, o.query("definition"))
	if err != nil {
		return out, err
	}
	if source.Text == nil {
		return out, schema.Errorf(schema.Denied, "the source of %s is encrypted or hidden from the login", o.fullName())
	}
	lines := strings.Split(schema.Text(ctx, strings.ReplaceAll(*source.Text, "\r\n", "\n")), "\n")
	out.Name, out.Kind, out.Items = o.fullName(), o.Kind, lines[min(first, len(lines)):]
	out.CursorAt = func(i int) string { return strconv.Itoa(first + i + 1) }
	return out, nil
}
