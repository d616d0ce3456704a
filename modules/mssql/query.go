package mssql

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	db "labhand/backends/mssql"
	"labhand/schema"
	"labhand/schema/jsontree"
)

type rowSet struct {
	schema.Stream[[]jsontree.Value]
	Columns []string `json:"columns"`
	Types   []string `json:"types"`
}

type executed struct {
	Changed bool               `json:"changed"`
	Columns []string           `json:"columns,omitempty"`
	Rows    [][]jsontree.Value `json:"rows,omitempty"`
	More    bool               `json:"more,omitempty"`
}

type selectIn struct {
	SQL      string `json:"sql" arg:"required" max:"100000" from:"=SELECT 1"`
	Database string `json:"database" default:"master"`
}

// check runs the guard before anything connects.
func (in selectIn) check(ctx context.Context, r db.Reader) (database, error) {
	if err := db.Guard(in.SQL); err != nil {
		return database{}, err
	}
	d, err := findDatabase(ctx, r, in.Database)
	d.Accessible = true // the read login may enter where the main one may not, and the server will say
	if err != nil {
		return d, err
	}
	return d, d.usable(r.Login())
}

func queryTools(m module) {
	schema.Read(m, "mssql_query", "Run one read-only T-SQL SELECT.", query).
		Keywords("sql server, select, look up rows, read data, count, report, find a record, t-sql, ad hoc")
	schema.Critical(m, "mssql_execute", "Run any T-SQL batch.", planExecute,
		func(ctx context.Context, c *db.Client, u upkeep) (executed, error) {
			result, err := c.Execute(ctx, u.database, u.statement)
			if schema.Is(err, schema.Failed) || schema.Is(err, schema.Conflict) || schema.Is(err, schema.Invalid) || schema.Is(err, schema.NotFound) || schema.Is(err, schema.Denied) {
				err = schema.AsError(err).Hint("Other statements of the batch may have taken effect")
			}
			return executed{true, result.Columns, result.Rows, result.More || result.MoreSets}, err
		}).Off().Slow(time.Hour).Keywords("sql server, ddl, create table, alter, drop, exec procedure, migration, script, dbcc")
}

func query(ctx context.Context, r db.Reader, in struct {
	selectIn
	Params schema.JSON `json:"params" help:"JSON array of values for @p1, @p2"`
	Limit  int         `json:"limit" default:"50" min:"1" max:"1000"`
},
) (out rowSet, err error) {
	if !in.Params.IsNull() && in.Params.Kind != jsontree.Array {
		return out, schema.Errorf(schema.Invalid, "params must be a JSON array, whose first value is @p1")
	}
	s := db.Statement{SQL: in.SQL}
	for i, value := range in.Params.Items {
		if value.Kind == jsontree.Array || value.Kind == jsontree.Object {
			return out, schema.Errorf(schema.Invalid, "@p%d must be a string, a number, true, false or null", i+1)
		}
		s.Args = append(s.Args, parameter(value))
	}
	d, err := in.check(ctx, r)
	if err != nil {
		return out, err
	}
	result, err := r.Query(ctx, d.Name, s, in.Limit)
	out.Columns, out.Types, out.Items, out.More = result.Columns, result.Types, result.Rows, result.More
	return out, err
}

func parameter(value jsontree.Value) any {
	if value.IsNull() {
		return nil
	}
	if value.Kind == jsontree.Literal {
		if n, err := strconv.ParseInt(value.Text, 10, 64); err == nil {
			return n
		}
		if x, err := strconv.ParseFloat(value.Text, 64); err == nil {
			return x
		}
		return value.Text == "true"
	}
	return value.Text
}

func planExecute(ctx context.Context, r db.Reader, in struct {
	inDatabase
	SQL string `json:"sql" arg:"required" max:"100000"`
},
) (plan schema.Plan[upkeep], err error) {
	if regexp.MustCompile(`(?im)^[ \t]*GO([ \t]+\d+)?[ \t;\r]*$`).MatchString(in.SQL) {
		return plan, schema.Errorf(schema.Invalid, "sql has a line with GO, which only client programs know").Hint("Send each batch in a call of its own")
	}
	d, err := enter(ctx, r, in.Database)
	if err != nil {
		return plan, err
	}
	return schema.Plan[upkeep]{
		Summary: fmt.Sprintf("Run in the database %s, with all the rights of the login %s: %q", d.Name, r.Login(), in.SQL),
		Unseen:  []string{"The batch is not analysed. It may reach any table or database that the login can, and rules see only this database."},
		Objects: []schema.Object{d.object()}, Data: upkeep{d.Name, db.Statement{SQL: in.SQL}},
	}, d.mayChange()
}
