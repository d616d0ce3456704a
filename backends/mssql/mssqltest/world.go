package mssqltest

import (
	"maps"
	"slices"
	"strings"
	"time"
)

const day = 24 * time.Hour

// PlantedSecret is a password in the text of a statement and of a procedure.
const PlantedSecret = "hunter2-in-a-statement"

func with(row, more Row) Row {
	maps.Copy(row, more)
	return row
}

// Long ago, and fixed, since approvals are bound to these.
func longAgo(n int) DateTime { return DateTime(time.Date(2024, 3, 1, 8, 0, n, 0, Zone)) }

func login(id int, name string) Row {
	return Row{
		"session_id": id, "is_user": true, "login_name": name, "host_name": "app1", "program_name": "shop-api", "login_time": longAgo(id % 60),
		"database_name": "Inventory", "status": "sleeping", "open_transactions": 0, "last_active": 5 * time.Minute,
	}
}

func ran(ago time.Duration) Row {
	t := time.Now().Add(-ago).In(Zone)
	return Row{"run_date": t.Year()*10000 + int(t.Month())*100 + t.Day(), "run_time": t.Hour()*10000 + t.Minute()*100 + t.Second()}
}

// table makes rows from names, separated by spaces, and values in their order.
func table(names string, rows ...[]any) (out []Row) {
	for _, values := range rows {
		row := Row{}
		for i, name := range strings.Fields(names) {
			row[name] = values[i]
		}
		out = append(out, row)
	}
	return out
}

type r = []any

func healthy() *State {
	s := &State{Matching: 1, Affected: 1, Refuse: map[string]Refusal{}, Rows: serverRows()}
	maps.Copy(s.Rows, databaseRows())
	s.Selected = Table{Columns: []string{"id", "name"}, Rows: [][]any{{1, "Rex"}, {2, "Größe 猫"}, {3, nil}}}
	return s
}

func serverRows() map[string][]Row {
	const stats = "id executions cpu_us duration_us logical_reads last_run statement_text"
	return map[string][]Row{
		"session": table("server_state definitions any_database", r{1, 1, 1}),
		"access":  table("is_sysadmin connect_any select_any kill_any backups jobs", r{0, 1, 1, 1, 1, 1}),
		"server": table("name version edition os started cpus memory_kb sessions blocked max_dop",
			r{"db1", "14.0.3465.1", "Developer Edition (64-bit)", "Ubuntu", longAgo(0), 4, 8 << 20, 3, 0, 2}),
		"databases": table("id name state recovery read_only compatibility_level created accessible log_reuse_wait size_pages",
			r{5, "Inventory", "ONLINE", "FULL", false, 140, longAgo(5), 1, "LOG_BACKUP", 3 << 28},
			r{1, "master", "ONLINE", "SIMPLE", false, 140, longAgo(1), 1, "NOTHING", 1024},
			r{4, "msdb", "ONLINE", "SIMPLE", false, 140, longAgo(4), 1, "NOTHING", 2048},
			r{2, "tempdb", "ONLINE", "SIMPLE", false, 140, longAgo(2), 1, "NOTHING", 8192},
			r{6, "Wiki", "ONLINE", "SIMPLE", false, 140, longAgo(6), 1, "NOTHING", 4096}),
		"backups": table("database_name recovery state created last_full last_log",
			r{"Inventory", "FULL", "ONLINE", longAgo(5), 9 * time.Hour, 10 * time.Minute}, r{"master", "SIMPLE", "ONLINE", longAgo(1), 9 * time.Hour, nil},
			r{"msdb", "SIMPLE", "ONLINE", longAgo(4), 9 * time.Hour, nil}, r{"Wiki", "SIMPLE", "ONLINE", longAgo(6), 9 * time.Hour, nil}),
		"sessions": {
			with(login(9, "sa"), Row{"is_user": false, "status": "background", "command": "LAZY WRITER"}), login(51, "shop"),
			with(login(52, "admin"), Row{
				"status": "running", "command": "ALTER LOGIN", "elapsed_ms": 40, "cpu_ms": 12, "logical_reads": 7, "percent_complete": float32(0),
				"statement_text": "ALTER LOGIN shop WITH PASSWORD = N'" + PlantedSecret + "'",
			}),
		},
		"transactions": table("session_id login_name status name began database_name", r{52, "admin", "running", "user_transaction", time.Second, "master"}),
		"top_queries": table(stats, r{"0x01", 10, 90_000_000, 95_000_000, 500, time.Minute, "SELECT COUNT(*) FROM dbo.Orders"},
			r{"0x02", 9000, 2_000_000, 3_000_000, 70000, time.Minute, "SELECT name FROM dbo.Pets WHERE id = @id"}),
		"waits": table("wait_type waits wait_ms signal_ms started", r{"WRITELOG", 50, 1000, 10, longAgo(0)},
			r{"LAZYWRITER_SLEEP", 9, 999999, 0, longAgo(0)}, r{"PAGEIOLATCH_SH", 80, 3000, 20, longAgo(0)},
			r{"POPULATE_LOCK_ORDINALS", 1, 999999, 0, longAgo(0)}, r{"PREEMPTIVE_SP_SERVER_DIAGNOSTICS", 9, 999999, 0, longAgo(0)}),
		"memory": table("machine_kb available_kb committed_kb target_kb memory_low max_server_memory_mb page_life_seconds grants_pending",
			r{8 << 20, 1 << 20, 4 << 20, 6 << 20, false, 6144, 5400, 0}),
		"system_health": table("running", r{1}),
		"memory_clerks": table("clerk size_kb", r{"MEMORYCLERK_SQLBUFFERPOOL", 3 << 20}),
		"file_io": table("database_name name kind read_count write_count read_bytes written_bytes io_stall_read_ms io_stall_write_ms",
			r{"Inventory", "Inventory", "ROWS", 100, 10, 64 << 20, 1 << 20, 2500, 10}, r{"Inventory", "Inventory_log", "LOG", 0, 400, 0, 8 << 20, 0, 800}),
		"tempdb":          table("data_files size_pages free_pages user_objects_pages internal_objects_pages version_store_pages", r{4, 8192, 6400, 1280, 384, 128}),
		"tempdb_sessions": table("session_id login_name used_pages", r{51, "shop", 1280}),
		"jobs": {
			with(ran(9*time.Hour), Row{"name": "Backups", "enabled": 1, "agent_sessions": 2, "run_status": 1, "run_duration": 10203, "message": "The job succeeded.", "next_run": -15 * time.Hour}),
			with(ran(8*time.Hour), Row{"name": "Nightly cleanup", "enabled": 1, "agent_sessions": 2, "run_status": 1, "run_duration": 7}),
		},
		"query_store_state": table("@database state", r{"Inventory", "READ_WRITE"}, r{"Wiki", "OFF"}),
		"query_store": slices.Concat(
			table(stats+" plans", r{"7", 10, 9e7, 9.5e7, 500, time.Minute, "SELECT COUNT(*) FROM dbo.Orders", 2}, r{"8", 900, 2e6, 3e6, 700, time.Minute, "SELECT 2", 1}),
			table(stats+" @hours", r{"3", 5000, 1e6, 1e6, 10, 2 * day, "SELECT 3", 72})),
	}
}

func databaseRows() map[string][]Row {
	return map[string][]Row{
		"file_space": table("@database name kind path size_pages used_pages max_pages growth_step is_percent_growth volume_free_bytes",
			r{"Inventory", "Inventory", "ROWS", "/data/Inventory.mdf", 3 << 28, 1 << 28, nil, 8192, false, 50 << 30},
			r{"Inventory", "Inventory_log", "LOG", "/data/Inventory.ldf", 12800, 6400, 25600, 10, true, 50 << 30},
			r{"Wiki", "Wiki", "ROWS", "/data/Wiki.mdf", 4096, 2048, nil, 0, false, 50 << 30}),
		"objects": table("@database id schema_name name kind created row_count size_pages",
			r{"Inventory", 101, "dbo", "Pets", "USER_TABLE", longAgo(1), 3, 256}, r{"Inventory", 102, "dbo", "Orders", "USER_TABLE", longAgo(2), 900000, 64000},
			r{"Inventory", 103, "old", "Orders", "USER_TABLE", longAgo(3), 10, 8}, r{"Inventory", 104, "dbo", "Adults", "VIEW", longAgo(4), nil, nil},
			r{"Inventory", 105, "dbo", "AddLogin", "SQL_STORED_PROCEDURE", longAgo(5), nil, nil}, r{"Inventory", 106, "dbo", "odd]; name", "USER_TABLE", longAgo(6), 0, 0},
			r{"Wiki", 101, "dbo", "Pages", "USER_TABLE", longAgo(1), 12, 16},
			r{"msdb", 101, "dbo", "backupset", "USER_TABLE", longAgo(1), 12, 16}, r{"msdb", 104, "dbo", "sysjobs_view", "VIEW", longAgo(1), nil, nil}),
		"columns": table("@object name type_name max_length digits scale nullable is_identity",
			r{101, "id", "int", 4, 10, 0, false, true}, r{101, "name", "nvarchar", 100, 0, 0, true, false},
			r{101, "price", "decimal", 9, 10, 2, true, false}, r{101, "photo", "varbinary", -1, 0, 0, true, false}, r{106, "a]b", "varchar", 20, 0, 0, true, false},
			r{102, "code", "varchar", 20, 0, 0, false, false}),
		"indexes": table("@object name kind primary_key is_unique column_name included descending",
			r{101, "PK_Pets", "CLUSTERED", true, true, "id", false, false}, r{102, "PK_Orders", "CLUSTERED", true, true, "code", false, false},
			r{101, "IX_name", "NONCLUSTERED", false, false, "price", true, false}, r{101, "IX_name", "NONCLUSTERED", false, false, "name", false, true}),
		"definition": table("@object definition", r{104, "CREATE VIEW dbo.Adults AS\r\nSELECT name FROM dbo.Pets"},
			r{105, "CREATE PROC dbo.AddLogin AS\nCREATE LOGIN x WITH PASSWORD = '" + PlantedSecret + "'"}),
		"index_fragmentation": table("@object table_name index_name partition_number fragmentation_percent page_count",
			r{101, "dbo.Pets", "IX_name", 1, 80.0, 12}, r{102, "dbo.Orders", "PK_Orders", 1, 64.25, 60000},
			r{102, "dbo.Orders", "IX_day", 1, 12.0, 4000}, r{101, "dbo.Pets", "PK_Pets", 1, 0.0, 200}),
		"index_usage": table("@object table_name index_name is_unique seeks scans lookups updates started",
			r{102, "dbo.Orders", "PK_Orders", true, 900, 3, 1, 40, longAgo(0)}, r{101, "dbo.Pets", "IX_name", false, 0, 0, 0, 55, longAgo(0)}),
		"missing_indexes": table("table_name equality_columns included_columns uses impact_percent",
			r{"[Inventory].[dbo].[Orders]", "[customer]", "[total]", 420, 91.5}, r{"[Inventory].[dbo].[Pets]", "[price]", nil, 3, 20.0}),
		"statistics": table("@object table_name name updated row_count rows_sampled modifications readable",
			r{102, "dbo.Orders", "PK_Orders", 30 * day, 900000, 9000, 400000, 1}, r{101, "dbo.Pets", "PK_Pets", day, 3, 3, 0, 1}),
	}
}
