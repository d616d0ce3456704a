package mssql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"
	"time"

	mssqldb "github.com/microsoft/go-mssqldb"

	"labhand/schema"
)

// Reader is a server as reads and plans see it.
type Reader interface {
	// Query runs a caller's SELECT in a transaction that is rolled back.
	Query(ctx context.Context, database string, s Statement, limit int) (Result, error)
	// Explain returns the estimated plan of a caller's SELECT, as XML.
	Explain(ctx context.Context, database, query string) (string, error)
	// Count counts the rows of a quoted table that meet a condition.
	Count(ctx context.Context, database, table string, where Statement) (int64, error)
	// Writable reports whether the config lets tools change the database.
	Writable(database string, all []string) bool
	// WritableNames are the databases that the config lists, as it spells them.
	WritableNames() []string
	// Login is the configured user.
	Login() string

	fixed(ctx context.Context, q Fixed, read func(*sql.Rows, Session) error) error
}

// Client is a pool of connections to one server, and another for the read login if there is one.
type Client struct {
	config     Config
	main, read *sql.DB
}

// Statement is SQL with the values of its parameters, @p1 and on unless they are sql.Named.
type Statement struct {
	SQL  string
	Args []any
}

// Open connects on first use.
func Open(c Config) (*Client, error) {
	main, err := openPool(c, c.User, c.Password, "the user and password")
	client := &Client{c, main, main}
	if err == nil && c.ReadUser != "" {
		client.read, err = openPool(c, c.ReadUser, c.ReadPassword, "read_user and read_password")
	}
	return client, err
}

// Close ends the connections.
func (c *Client) Close() error { return errors.Join(c.main.Close(), c.read.Close()) }

// Login implements Reader.
func (c *Client) Login() string { return c.config.User }

// Writable implements Reader. Case is ignored, unless the config's name is exactly that of another database.
func (c *Client) Writable(database string, all []string) bool {
	return slices.ContainsFunc(c.config.Writable, func(name string) bool {
		return name == database || strings.EqualFold(name, database) && !slices.Contains(all, name)
	})
}

// WritableNames implements Reader.
func (c *Client) WritableNames() []string { return c.config.Writable }

// Quote writes a name of one or more parts so that it can be nothing but a name.
func Quote(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = "[" + strings.ReplaceAll(part, "]", "]]") + "]"
	}
	return strings.Join(quoted, ".")
}

// settings starts every batch. The isolation level is always set, since it survives a pool's reset.
func settings(database, isolation string) string {
	use := ""
	if database != "" {
		use = "USE " + Quote(database) + ";\n"
	}
	return use + "SET LOCK_TIMEOUT 5000; SET DATEFORMAT ymd; SET TRANSACTION ISOLATION LEVEL " + isolation + ";\n"
}

// fresh repeats a harmless step once if its connection was lost, as all idle ones are after a restart.
func fresh(ctx context.Context, pool *sql.DB, step func() error) error {
	err := step()
	if err != nil && ctx.Err() == nil && lost(err) {
		pool.SetMaxIdleConns(0)
		pool.SetMaxIdleConns(idleConns)
		err = step()
	}
	return translate(ctx, err)
}

// session runs work on one connection in a database, after the statements in setup. Whatever work
// leaves uncommitted is rolled back. A connection that work may have altered is not used again.
func session(ctx context.Context, pool *sql.DB, database, setup string, reuse bool, work func(*sql.Conn) error) error {
	var conn *sql.Conn
	err := fresh(ctx, pool, func() (err error) {
		if conn, err = pool.Conn(ctx); err != nil {
			return err
		}
		if _, err = conn.ExecContext(ctx, settings(database, "READ COMMITTED")+setup); err != nil {
			discard(conn)
		}
		return err
	})
	if err != nil {
		return schema.Unsent(err)
	}
	defer func() {
		ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if reuse {
			// Even an idle connection has a lock on its database, which blocks a restore.
			if _, err := conn.ExecContext(ending, "IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION; USE [master];"); err == nil {
				_ = conn.Close() // back to the pool
				return
			}
		}
		discard(conn)
	}()
	// The driver leaves the rest of a failed reply unread, and the next statement would wait for it for ever.
	if err = work(conn); err != nil {
		reuse = false
	}
	return translate(ctx, err)
}

// discard closes the connection for good, upon which the server rolls its transaction back.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	_ = conn.Close()
}

func lost(err error) bool {
	_, answered := errors.AsType[mssqldb.Error](err)
	_, coded := errors.AsType[*schema.Error](err)
	return !answered && !coded
}

func translate(ctx context.Context, err error) error {
	if _, coded := errors.AsType[*schema.Error](err); err == nil || coded {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	e, answered := errors.AsType[mssqldb.Error](err)
	if !answered {
		return schema.Errorf(schema.Unavailable, "the connection was lost: %v", err)
	}
	// The first error is the cause, and the last often only says that the statement ended.
	var messages []string
	for _, each := range e.All {
		messages = append(messages, each.Message)
	}
	if len(e.All) == 0 {
		messages = []string{e.Message}
	} else {
		e = e.All[0]
	}
	coded := func(code schema.Code) *schema.Error {
		return schema.Errorf(code, "SQL Server error %d: %s", e.Number, schema.Cut(schema.Text(ctx, strings.Join(messages, " ")), 600))
	}
	switch e.Number {
	case 229, 230, 262, 297, 300, 916, 1088, 6102, 15247:
		return coded(schema.Denied).Hint("An administrator finds the GRANTs inside a database in docs/mssql-grants.sql. mssql_access lists the others")
	case 208, 911:
		return coded(schema.NotFound)
	case 102, 105, 137, 156, 207, 209, 241, 245, 515, 4104, 8114, 8120:
		return coded(schema.Invalid)
	case 1205, 1222:
		return coded(schema.Conflict).Hint("Another session holds a lock, which mssql_transactions shows")
	case 547, 2601, 2627:
		return coded(schema.Conflict)
	default:
		return coded(schema.Failed)
	}
}
