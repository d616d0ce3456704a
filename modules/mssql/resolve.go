package mssql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	db "labhand/backends/mssql"
	"labhand/schema"
)

type inDatabase struct {
	Database string `json:"database" arg:"required,name" from:"=msdb"`
}

type maybeTable struct {
	inDatabase
	Table string `json:"table" help:"Only this table"`
}

type inTable struct {
	Database string `json:"database" arg:"required,name" from:"=msdb"`
	Table    string `json:"table" arg:"required" from:"=dbo.backupset"`
}

type database struct {
	ID            int64     `db:"id"`
	Name          string    `json:"name"`
	State         string    `json:"state"`
	Recovery      string    `json:"recovery"`
	SizeMB        *float64  `json:"size_mb"`
	Compatibility int64     `json:"compatibility_level"`
	ReadOnly      bool      `json:"read_only,omitempty"`
	Accessible    bool      `json:"accessible"`
	Writable      bool      `json:"writable,omitempty"`
	Created       time.Time `db:"created"`
	LogReuseWait  string    `db:"log_reuse_wait"`
}

func (d database) object() schema.Object {
	id := fmt.Sprint(d.ID)
	if d.Name != "tempdb" { // it is made anew at each start
		id += d.Created.Format(" 2006-01-02T15:04:05")
	}
	return schema.Object{Name: d.Name, ID: id}
}

func (d database) usable(login string) error {
	if d.State != "ONLINE" {
		return schema.Errorf(schema.Conflict, "the database %s is %s", d.Name, d.State)
	}
	if !d.Accessible {
		return schema.Errorf(schema.Denied, "the login can't enter the database %s", d.Name).
			Hint("Unless it is in single-user mode, an administrator can run in master: GRANT CONNECT ANY DATABASE TO %s", db.Quote(login))
	}
	return nil
}

func listDatabases(ctx context.Context, r db.Reader) ([]database, error) {
	all, err := db.Rows[database](ctx, r, db.Fixed{Name: "databases"})
	names := make([]string, len(all))
	for i, d := range all {
		names[i] = d.Name
	}
	for i, d := range all {
		all[i].Writable = r.Writable(d.Name, names)
	}
	return all, err
}

// pick finds the one item with a name, in exact case if there is one. An item's first name is its full one.
func pick[T any](kind, name string, items []T, names func(T) []string) (T, error) {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		var found []T
		var full []string
		for _, item := range items {
			if slices.ContainsFunc(names(item), func(n string) bool { return same(n, name) }) {
				found, full = append(found, item), append(full, names(item)[0])
			}
		}
		if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return *new(T), schema.Errorf(schema.Invalid, "the %s %q is ambiguous: it may be %s", kind, name, strings.Join(full, " or ")).Hint("Say which")
		}
	}
	var known []string
	for _, item := range items {
		known = append(known, names(item)[:min(2, len(names(item)))]...)
	}
	return *new(T), schema.Missing(kind, name, known)
}

func findDatabase(ctx context.Context, r db.Reader, name string) (database, error) {
	all, err := listDatabases(ctx, r)
	if err != nil {
		return database{}, err
	}
	d, err := pick("database", name, all, func(d database) []string { return []string{d.Name, d.Name, db.Quote(d.Name)} })
	if err != nil {
		return d, err
	}
	return d, schema.Touch(ctx, d.object())
}

// enter finds a database that the login can work in.
func enter(ctx context.Context, r db.Reader, name string) (database, error) {
	d, err := findDatabase(ctx, r, name)
	if err != nil {
		return d, err
	}
	return d, d.usable(r.Login())
}

func (d database) mayChange() error {
	if !d.Writable {
		return schema.Errorf(schema.Denied, "the database %s is not listed under writable in the config", d.Name).Hint("Only the operator can change that")
	}
	return nil
}

// object is a table, view, procedure, function or trigger.
type object struct {
	ID       int64     `db:"id"`
	Schema   string    `json:"schema" db:"schema_name"`
	Name     string    `json:"name"`
	Kind     string    `json:"kind"`
	Rows     *int64    `json:"rows" db:"row_count"`
	SizeMB   *float64  `json:"size_mb"`
	Created  time.Time `db:"created"`
	InMemory bool      `db:"in_memory"`

	in database
}

func (o object) fullName() string { return o.in.Name + "." + o.Schema + "." + o.Name }
func (o object) quoted() string   { return db.Quote(o.Schema, o.Name) }
func (o object) hasRows() bool    { return o.Kind == "USER_TABLE" || o.Kind == "VIEW" }

// hinted is the table for a statement in a transaction, where a memory-optimized one can't be read as READ COMMITTED.
func (o object) hinted() string {
	if o.InMemory {
		return o.quoted() + " WITH (SNAPSHOT)"
	}
	return o.quoted()
}

func (o object) object() schema.Object {
	return schema.Object{
		Name: o.fullName(), ID: fmt.Sprint(o.ID, o.Created.Format(" 2006-01-02T15:04:05")),
		Aliases: []string{o.Schema + "." + o.Name, o.Name}, Groups: []string{o.in.Name},
	}
}

// query calls a fixed query on the object, or on its whole database if its id is 0.
func (o object) query(name string) db.Fixed {
	return db.Fixed{Name: name, Database: o.in.Name, Args: []any{sql.Named("object", o.ID)}}
}

func findObject(ctx context.Context, r db.Reader, d database, kind, name string, fits func(object) bool) (object, error) {
	all, err := db.Rows[object](ctx, r, db.Fixed{Name: "objects", Database: d.Name})
	if err != nil {
		return object{}, err
	}
	o, err := pick(kind, name, slices.DeleteFunc(all, func(o object) bool { return !fits(o) }), func(o object) []string {
		full := o.Schema + "." + o.Name
		return []string{full, o.Name, o.quoted(), db.Quote(o.Name), o.Schema + "." + db.Quote(o.Name), d.Name + "." + full, db.Quote(d.Name, o.Schema, o.Name)}
	})
	if err != nil {
		return o, err
	}
	o.in = d
	return o, schema.Touch(ctx, o.object())
}

func (in inTable) find(ctx context.Context, r db.Reader) (object, error) {
	d, err := enter(ctx, r, in.Database)
	if err != nil {
		return object{}, err
	}
	return findObject(ctx, r, d, "table", in.Table, object.hasRows)
}

func (in inTable) findWritable(ctx context.Context, r db.Reader) (object, error) {
	o, err := in.find(ctx, r)
	if err != nil {
		return o, err
	}
	return o, o.in.mayChange()
}

// rowsOf runs a fixed query on one table, or on all if none is named. An unknown name is an error.
func rowsOf[T any](ctx context.Context, r db.Reader, in maybeTable, query string) ([]T, error) {
	d, err := enter(ctx, r, in.Database)
	o := object{in: d}
	if err == nil && in.Table != "" {
		o, err = findObject(ctx, r, d, "table", in.Table, object.hasRows)
	}
	if err != nil {
		return nil, err
	}
	return db.Rows[T](ctx, r, o.query(query))
}
