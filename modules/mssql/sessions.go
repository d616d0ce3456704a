package mssql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	db "labhand/backends/mssql"
	"labhand/schema"
)

// who is a session as every list of them shows it.
type who struct {
	ID       int64  `json:"session_id"`
	Login    string `json:"login,omitempty" db:"login_name"`
	Host     string `json:"host,omitempty" db:"host_name"`
	Program  string `json:"program,omitempty" db:"program_name"`
	Database string `json:"database,omitempty" db:"database_name"`
	Status   string `json:"status"`
	Open     int64  `json:"open_transactions,omitempty"`
}

// activity is a session with one of its requests, or with none if it is asleep.
type activity struct {
	who
	User       bool      `db:"is_user"`
	LoggedIn   time.Time `db:"login_time"`
	LastActive time.Time `db:"last_active"`
	Command    string    `json:"command"`
	ElapsedMS  int64     `json:"elapsed_ms"`
	CPUMS      int64     `json:"cpu_ms"`
	Reads      int64     `json:"logical_reads"`
	Percent    float64   `json:"percent_complete,omitempty"`
	BlockedBy  int64     `json:"blocked_by,omitempty"`
	WaitType   string    `json:"wait_type,omitempty"`
	WaitMS     int64     `json:"wait_ms,omitempty"`
	Resource   string    `json:"wait_resource,omitempty"`
	Statement  db.Prose  `json:"statement,omitempty" db:"statement_text"`
}

type session struct {
	who
	LoggedIn   time.Time `json:"logged_in"`
	LastActive time.Time `json:"last_active"`
}

type transaction struct {
	who
	Name      string    `json:"name"`
	Serial    int64     `db:"transaction_id"`
	Began     time.Time `json:"began"`
	Seconds   int64     `json:"open_seconds"`
	LogMB     *float64  `json:"log_mb"`
	Statement db.Prose  `json:"last_statement,omitempty" db:"statement_text"`
}

func sessionTools(m module) {
	schema.Read(m, "mssql_sessions", "List who is connected to SQL Server, busy or idle.", sessions).
		Keywords("sql server, connections, logins, who is connected, sp_who, spid, clients, idle, users")
	schema.Read(m, "mssql_requests", "List the statements running on SQL Server now, longest first.", requests).
		Keywords("sql server, running queries, active, long running, slow now, whoisactive, progress, executing, stuck query")
	schema.Read(m, "mssql_transactions", "List open SQL Server transactions, oldest first.", transactions).
		Keywords("sql server, uncommitted, open transaction, opentran, forgot to commit, holding locks, log growing, oldest")
	schema.Critical(m, "mssql_kill", "End a SQL Server session and roll back its transaction.", planKill,
		func(ctx context.Context, c *db.Client, a activity) (changed, error) {
			return changed{true}, c.Kill(ctx, a.ID, a.LoggedIn)
		}).Keywords("sql server, kill spid, terminate, disconnect, cancel query, stop blocker, abort, unblock")
}

func sessions(ctx context.Context, r db.Reader, in struct {
	Login string `json:"login" help:"Part of a login's name"`
},
) (schema.Page[session], error) {
	all, err := db.Rows[activity](ctx, r, db.Fixed{Name: "sessions"})
	var rows []session
	for _, a := range slices.CompactFunc(all, func(a, b activity) bool { return a.ID == b.ID }) {
		if a.User && schema.Matches(a.Login, in.Login) {
			rows = append(rows, session{a.who, a.LoggedIn, a.LastActive})
		}
	}
	return schema.List(rows), err
}

func requests(ctx context.Context, r db.Reader, _ struct{}) (schema.Page[activity], error) {
	all, err := db.Rows[activity](ctx, r, db.Fixed{Name: "sessions"})
	return schema.Page[activity]{
		Items: slices.DeleteFunc(all, func(a activity) bool { return !a.User || a.Command == "" }),
		Order: func(a, b activity) int { return cmp.Compare(b.ElapsedMS, a.ElapsedMS) },
	}, err
}

func transactions(ctx context.Context, r db.Reader, _ struct{}) (schema.Page[transaction], error) {
	all, s, err := db.RowsAt[transaction](ctx, r, db.Fixed{Name: "transactions"})
	for i := range all {
		all[i].Seconds = seconds(s.Now.Sub(all[i].Began))
	}
	return schema.List(all), err
}

func planKill(ctx context.Context, r db.Reader, in struct {
	Session int64 `json:"session_id" arg:"required" min:"1" max:"32767"`
},
) (plan schema.Plan[activity], err error) {
	all, err := db.Rows[activity](ctx, r, db.Fixed{Name: "sessions"})
	if err != nil {
		return plan, err
	}
	i := slices.IndexFunc(all, func(a activity) bool { return a.ID == in.Session })
	if i < 0 {
		return plan, schema.Errorf(schema.NotFound, "no session %d", in.Session).Hint("mssql_sessions lists them")
	}
	a := all[i]
	if !a.User {
		return plan, schema.Errorf(schema.Invalid, "session %d belongs to SQL Server itself", a.ID)
	}
	var details []schema.Detail
	open, err := db.Rows[transaction](ctx, r, db.Fixed{Name: "transactions"})
	if open = schema.Where(open, func(t transaction) bool { return t.ID == a.ID }); len(open) > 0 {
		details = []schema.Detail{{Title: "Transactions that are rolled back", Lines: schema.Each(open, func(t transaction) string {
			return fmt.Sprintf("%s, with the id %d", schema.Text(ctx, t.Name), t.Serial)
		})}}
	}
	return schema.Plan[activity]{
		Summary: fmt.Sprintf("Kill session %d of %q (%q on %q) in the database %s, and roll back what it has not committed", a.ID, a.Login, a.Program, a.Host, a.Database),
		Objects: []schema.Object{a.object()}, Details: details, Data: a,
	}, err
}

func (a activity) object() schema.Object {
	return schema.Object{
		Name: fmt.Sprint("session ", a.ID), ID: a.LoggedIn.Format(time.RFC3339Nano), Aliases: []string{fmt.Sprint(a.ID)}, Groups: []string{a.Login, a.Database},
	}
}
