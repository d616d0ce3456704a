package mssql

import (
	"cmp"
	"context"
	"slices"

	db "labhand/backends/mssql"
	"labhand/schema"
)

// inventory lists the databases, what is in them, and the sessions with their logins. It fails if
// a database can't be read, since a rule for one of its tables would seem to match nothing.
func inventory(ctx context.Context, r db.Reader) ([]schema.Object, error) {
	databases, err := listDatabases(ctx, r)
	if err != nil {
		return nil, err
	}
	contents, errs := schema.Map(ctx, 4, databases, func(ctx context.Context, d database) ([]schema.Object, error) {
		if d.Name == "model" { // a connection to it blocks CREATE DATABASE
			return nil, nil
		}
		if err := d.usable(r.Login()); err != nil {
			return nil, err
		}
		all, err := db.Rows[object](ctx, r, db.Fixed{Name: "objects", Database: d.Name})
		return schema.Each(all, func(o object) schema.Object {
			o.in = d
			return o.object()
		}), err
	})
	sessions, err := db.Rows[activity](ctx, r, db.Fixed{Name: "sessions"})
	return slices.Concat(schema.Each(databases, database.object), slices.Concat(contents...), schema.Each(sessions, activity.object)), cmp.Or(err, cmp.Or(errs...))
}
