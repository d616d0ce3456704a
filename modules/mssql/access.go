package mssql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	db "labhand/backends/mssql"
	"labhand/schema"
)

type access struct {
	Login    string `json:"login"`
	Sysadmin bool   `json:"sysadmin"`
	Missing  []gap  `json:"missing"`
}

type gap struct {
	Permission string   `json:"permission"`
	Tools      []string `json:"tools"`
	Grant      string   `json:"grant"`

	optional bool
}

func accessTools(m module) {
	schema.Read(m, "mssql_access", "Show which SQL Server tools lack a permission, and the GRANT for each.",
		func(ctx context.Context, r db.Reader, _ struct{}) (access, error) { return readAccess(ctx, r) },
	).Keywords("sql server, permission denied, grant, privileges, login, rights, blind, can't see, least privilege")
}

func readAccess(ctx context.Context, r db.Reader) (access, error) {
	rows, s, err := db.RowsAt[struct {
		Sysadmin bool `db:"is_sysadmin"`
		Connect  bool `db:"connect_any"`
		Select   bool `db:"select_any"`
		Kill     bool `db:"kill_any"`
		Backups  bool `db:"backups"`
		Jobs     bool `db:"jobs"`
	}](ctx, r, db.Fixed{Name: "access"})
	if err != nil {
		return access{}, err
	}
	has, login := rows[0], db.Quote(r.Login())
	out := access{Login: r.Login(), Sysadmin: has.Sysadmin}
	need := func(held bool, permission, tools string, optional bool, tables ...string) {
		if held {
			return
		}
		g := gap{Permission: permission, Grant: "USE master; GRANT " + permission + " TO " + login + ";", optional: optional}
		if len(tables) > 0 {
			g.Grant = "USE msdb; IF USER_ID(N'" + strings.ReplaceAll(r.Login(), "'", "''") + "') IS NULL CREATE USER " + login + " FOR LOGIN " + login + ";"
			for _, table := range tables {
				g.Grant += " GRANT SELECT ON dbo." + table + " TO " + login + ";"
			}
		}
		for tool := range strings.FieldsSeq(tools) {
			g.Tools = append(g.Tools, "mssql_"+tool)
		}
		out.Missing = append(out.Missing, g)
	}
	const inside = "query_store file_space index_fragmentation index_usage missing_indexes statistics tables table definition query explain"
	need(s.ServerState, "VIEW SERVER STATE", "server sessions requests blocking transactions deadlocks top_queries query_store waits memory "+
		"file_io tempdb jobs file_space index_fragmentation index_usage missing_indexes kill", false)
	need(s.Definitions, "VIEW ANY DEFINITION", "file_io index_fragmentation index_usage statistics tables table definition "+
		"insert update delete index_rebuild statistics_update", false)
	need(s.AnyDatabase, "VIEW ANY DATABASE", "databases backups "+inside, false)
	need(has.Connect, "CONNECT ANY DATABASE", inside, true)
	need(has.Backups, "SELECT on the backup history", "backups", false, "backupset", "backupmediafamily")
	need(has.Jobs, "SELECT on the job tables", "jobs", false, "sysjobs", "sysjobhistory", "sysjobactivity", "syssessions")
	need(has.Select, "SELECT ALL USER SECURABLES", "statistics query", true)
	need(has.Kill, "ALTER ANY CONNECTION", "kill", true)
	return out, nil
}

func checks(ctx context.Context, r db.Reader) ([]schema.Finding, error) {
	a, err := readAccess(ctx, r)
	if err != nil {
		return nil, err
	}
	findings := []schema.Finding{{What: "login " + a.Login}}
	if a.Sysadmin {
		findings = append(findings, schema.Finding{What: "least privilege", Fault: "the login is a sysadmin; docs/mssql-grants.sql makes one that is not", Minor: true})
	}
	for _, g := range a.Missing {
		findings = append(findings, schema.Finding{What: g.Permission, Fault: "missing, for " + strings.Join(g.Tools, ", ") + ": " + g.Grant, Minor: g.optional})
	}
	reading := schema.Finding{What: "a query"}
	if _, err := r.Query(ctx, "master", db.Statement{SQL: "SELECT 1"}, 1); err != nil {
		reading.Fault = schema.AsError(err).Reason()
	}
	unknown, err := unknownWritable(ctx, r)
	return slices.Concat(findings, []schema.Finding{reading}, unknown), err
}

func unknownWritable(ctx context.Context, r db.Reader) (findings []schema.Finding, _ error) {
	all, err := listDatabases(ctx, r)
	for _, name := range r.WritableNames() {
		if !slices.ContainsFunc(all, func(d database) bool { return strings.EqualFold(d.Name, name) }) {
			fault := fmt.Sprintf("the login sees no database named %q. List each by its own name, as in [Inventory, Wiki]", name)
			findings = append(findings, schema.Finding{What: "writable", Fault: fault, Minor: true})
		}
	}
	return findings, err
}
