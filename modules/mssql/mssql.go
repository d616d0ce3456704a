// Package mssql holds the mssql_ tools.
package mssql

import (
	"context"
	"maps"
	"slices"
	"time"

	db "labhand/backends/mssql"
	"labhand/schema"
)

type module = schema.Builder[db.Reader, *db.Client]

// upkeepLimit is how long a rebuild or a backup is followed.
const upkeepLimit = 12 * time.Hour

// Section is the module's part of the config.
type Section struct {
	Servers map[string]db.Config `yaml:"mssql" help:"SQL Server instances, for the mssql_ tools."`
}

// New declares the tools, for the configured servers.
func New(servers map[string]db.Config) *schema.Module {
	m := schema.NewModule[db.Reader, *db.Client]("mssql", "server")
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		config := servers[name]
		m.AddTarget(name, config.Address(), config.TargetConfig, func() (db.Reader, *db.Client, error) {
			client, err := db.Open(config)
			return client, client, err
		})
	}
	for _, declare := range []func(module){
		serverTools, accessTools, sessionTools, blockingTools, deadlockTools, queryStatTools, waitTools, fileTools,
		backupTools, jobTools, indexTools, statisticsTools, tableTools, queryTools, explainTools, rowTools,
	} {
		declare(m)
	}
	schema.Problems(m, "mssql_databases", databaseProblems)
	schema.Problems(m, "mssql_blocking", blockingProblems)
	schema.Problems(m, "mssql_backups", backupProblems)
	schema.Problems(m, "mssql_jobs", jobProblems)
	schema.Events(m, "mssql_server", serverEvents)
	schema.Events(m, "mssql_jobs", jobEvents)
	schema.Events(m, "mssql_deadlocks", deadlockEvents)
	schema.Lookup(m, "mssql_databases", lookup)
	schema.Inventory(m, "mssql_tables", inventory)
	schema.Checks(m, checks)
	declareSlices(m.Module)
	m.Words = "sql server database db query table index"
	return m.Module
}

func declareSlices(m *schema.Module) {
	m.Slice("triage oncall", "mssql_blocking")
	m.Slice("mssql", "mssql_server mssql_access mssql_sessions mssql_requests mssql_blocking mssql_transactions mssql_deadlocks",
		"mssql_top_queries mssql_query_store mssql_waits mssql_memory mssql_file_io mssql_tempdb mssql_databases mssql_backups mssql_kill")
	m.Slice("mssql-upkeep", "mssql_databases mssql_tables mssql_backups mssql_jobs mssql_file_space mssql_index_fragmentation mssql_index_usage",
		"mssql_missing_indexes mssql_statistics mssql_index_rebuild mssql_statistics_update mssql_backup_create")
	m.Slice("mssql-data", "mssql_databases mssql_tables mssql_table mssql_definition mssql_query mssql_explain",
		"mssql_insert mssql_update mssql_delete mssql_execute")
}

type changed struct {
	Changed bool `json:"changed"`
}

// upkeep is a statement that the plan wrote out in full.
type upkeep struct {
	database  string
	statement db.Statement
}

func runUpkeep(ctx context.Context, c *db.Client, u upkeep) (changed, error) {
	_, err := c.Execute(ctx, u.database, u.statement)
	return changed{true}, err
}

func seconds(d time.Duration) int64 { return int64(max(0, d).Seconds()) }

// age writes a length of time as roughly as a problem's facts need it.
func age(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return schema.Count(int(d.Hours()/24), "day")
	case d >= 2*time.Hour:
		return schema.Count(int(d.Hours()), "hour")
	case d >= 2*time.Minute:
		return schema.Count(int(d.Minutes()), "minute")
	}
	return schema.Count(int(d.Seconds()), "second")
}
