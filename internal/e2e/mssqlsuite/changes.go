package mssqlsuite

import (
	"testing"
	"time"

	"labhand/backends/mssql/mssqltest"
	"labhand/internal/e2e/contract"
)

func (w *world) changeCases() []contract.Case {
	const pets, changed = `{"database": "Inventory", "table": "Pets", `, `{"changed": true}`
	remade := mssqltest.DateTime(time.Date(2025, 1, 1, 0, 0, 0, 0, mssqltest.Zone))
	newTable, newDatabase := w.alter("objects", "name", "Pets", "created", remade), w.alter("databases", "name", "Inventory", "created", remade)
	rows := func(matching, affected int) func(*testing.T) {
		return func(*testing.T) { w.Edit(func(s *state) { s.Matching, s.Affected = matching, affected }) }
	}
	return []contract.Case{
		{
			Tool: "mssql_insert", Args: pets + `"values": {"NAME": "x'); DROP TABLE Pets--", "price": 12345678.91, "photo": "0x00FF"}}`,
			Plan: `^Insert the row .* into Inventory.dbo.Pets`, Want: `{"changed": true, "rows": 1, "undo": null}`, Drift: newTable,
			After: w.did("Inventory: INSERT INTO [dbo].[Pets] ([name], [price], [photo]) VALUES (@p1, @p2, @p3);* @p1=x'); DROP TABLE Pets-- @p2=12345678.91 @p3=binary 00FF"),
		},
		{
			Tool: "mssql_insert", Name: "quotes names", Args: `{"database": "Inventory", "table": "odd]; name", "values": {"a]b": null}}`,
			Plan: `^Insert`, Want: changed, After: w.did("Inventory: INSERT INTO [dbo].[odd]]; name] ([a]]b]) VALUES (NULL);*"),
		},
		{Tool: "mssql_insert", Name: "outside writable", Args: `{"database": "Wiki", "table": "Pages", "values": {"name": "x"}}`, Fails: `denied: .*writable`},
		{Tool: "mssql_insert", Name: "an unknown column", Args: pets + `"values": {"names": "x"}}`, Fails: `not_found: no column.*name`},
		{Tool: "mssql_insert", Name: "an identity", Args: pets + `"values": {"id": 4}}`, Fails: `invalid: the server sets`},
		{Tool: "mssql_insert", Name: "through a view", Args: `{"database": "Inventory", "table": "Adults", "values": {"name": "x"}}`, Fails: `invalid: .*is a view`},
		{
			Tool: "mssql_update", Args: pets + `"values": {"name": "Bo"}, "filter": {"id": [1, 2], "price": null}}`, Setup: rows(2, 2),
			Plan: `^Set \{"name":"Bo"\} in 2 rows of Inventory.dbo.Pets`, Want: `{"rows": 2, "undo": null}`, Drift: w.otherRows,
			After: w.did("Inventory: UPDATE [dbo].[Pets] SET [name] = @p3 WHERE [id] IN (@p1, @p2) AND [price] IS NULL;* @p1=1 @p2=2 @p3=Bo"),
		},
		{Tool: "mssql_update", Name: "without a filter", Args: pets + `"values": {"name": "Bo"}, "filter": {}}`, Fails: `invalid: `},
		{Tool: "mssql_delete", Name: "by an empty number", Args: pets + `"filter": {"id": ""}}`, Fails: `invalid: .*empty`},
		{Tool: "mssql_delete", Name: "by a number that would be rounded", Args: pets + `"filter": {"price": 19.999}}`, Fails: `invalid: .*2 decimal places`},
		{Tool: "mssql_delete", Name: "by a number with zeros to spare", Args: pets + `"filter": {"price": "19.9900"}}`, Setup: rows(0, 0), Fails: `not_found: no row`},
		{Tool: "mssql_delete", Name: "of no row", Args: pets + `"filter": {"id": 9}}`, Setup: rows(0, 0), Fails: `not_found: no row`},
		{
			Tool: "mssql_delete", Name: "rolls back another count", Args: pets + `"filter": {"name": "Rex"}}`, Setup: rows(1, 7),
			Plan: `^Delete 1 row`, Fails: `conflict: .*7 rows instead of 1, and was rolled back`, After: w.did("Inventory: UPDATE *"),
		},
		{
			Tool: "mssql_delete", Args: pets + `"filter": {"name": "Bo"}}`, Setup: rows(1, 1), Plan: `^Delete 1 row of Inventory.dbo.Pets`, Drift: w.otherRows,
			Want: `{"rows": 1}`, After: w.did("Inventory: DELETE FROM [dbo].[Pets] WHERE [name] = @p1;* @p1=Bo"),
		},
		{
			Tool: "mssql_update", Name: "and its undo", Args: pets + `"values": {"name": "Bo"}, "filter": {"name": "old"}}`, Plan: `^Set`, Want: changed,
			After:  w.did("Inventory: UPDATE [dbo].[Pets] SET [name] = @p2 WHERE [name] = @p1;* @p1=old @p2=Bo"),
			Undone: w.did("Inventory: UPDATE [dbo].[Pets] SET [name] = @p2 WHERE [id] = @p1;* @p1=1 @p2=old"),
		},
		{
			Tool: "mssql_insert", Name: "and its undo", Args: `{"database": "Inventory", "table": "dbo.Orders", "values": {"CODE": "a7"}}`, Plan: `^Insert`, Want: changed,
			After:  w.did("Inventory: INSERT INTO [dbo].[Orders] ([code]) VALUES (@p1);* @p1=a7"),
			Undone: w.did("Inventory: DELETE FROM [dbo].[Orders] WHERE [code] = @p1;* @p1=a7"),
		},
		{
			Tool: "mssql_index_rebuild", Args: pets + `"index": "ix_name"}`, Plan: `^Rebuild the index IX_name .* locks the table`,
			Drift: w.alter("indexes", "column_name", "name", "descending", false),

			Want: changed, After: w.did("Inventory: ALTER INDEX [IX_name] ON [dbo].[Pets] REBUILD;"),
		},
		{
			Tool: "mssql_index_rebuild", Name: "reorganize", Args: pets + `"index": "IX_name", "mode": "reorganize"}`, Plan: `^Reorganize`,
			Want: changed, After: w.did("Inventory: ALTER INDEX [IX_name] ON [dbo].[Pets] REORGANIZE;"),
		},
		{Tool: "mssql_index_rebuild", Name: "outside writable", Args: `{"database": "Wiki", "table": "Pages", "index": "IX_name"}`, Fails: `denied: .*writable`},
		{
			Tool: "mssql_statistics_update", Args: pets + `"full_scan": true}`, Plan: `from all its rows`, Drift: newTable,
			Want: changed, After: w.did("Inventory: UPDATE STATISTICS [dbo].[Pets] WITH FULLSCAN;"),
		},
		{Tool: "mssql_statistics_update", Name: "outside writable", Args: `{"database": "Wiki", "table": "Pages"}`, Fails: `denied: .*writable`},
		{
			Tool: "mssql_backup_create", Args: `{"database": "Inventory"}`, Plan: `copy-only full backup of Inventory`, Want: `{"file": "~^Inventory_.*bak$"}`,
			After: w.did("master: BACKUP DATABASE [Inventory] TO DISK = @p1 WITH COPY_ONLY, CHECKSUM; @p1=Inventory_*.bak"),
		},
		{
			Tool: "mssql_backup_create", Name: "of the log", Args: `{"database": "Inventory", "log": true}`, Plan: `^Back up the log`, Drift: newDatabase, Want: changed,
			After: w.did("master: BACKUP LOG [Inventory] TO DISK = @p1 WITH CHECKSUM; @p1=Inventory_*.trn"),
		},
		{Tool: "mssql_backup_create", Name: "outside writable", Args: `{"database": "Wiki"}`, Fails: `denied: .*writable`},
		{
			Tool: "mssql_execute", Args: `{"database": "Inventory", "sql": "DROP TABLE old.Orders"}`, Plan: `^Run in the database Inventory.*DROP TABLE old.Orders`, Drift: newDatabase,
			Want: changed, After: w.did("Inventory: DROP TABLE old.Orders"),
		},
		{Tool: "mssql_execute", Name: "outside writable", Args: `{"database": "Wiki", "sql": "DROP TABLE Pages"}`, Fails: `denied: .*writable`},
		{
			Tool: "mssql_kill", Args: `{"session_id": 57}`, Plan: `^Kill session 57 of "importer"`, Want: changed,
			Drift: w.alter("transactions", "session_id", 57, "transaction_id", 81545),

			After: w.did("master: IF EXISTS (*s.session_id = 57 AND s.login_time = *KILL 57;* @p1=2024-03-01T08:00:57.000"),
		},
		{Tool: "mssql_kill", Name: "of the server's own", Args: `{"session_id": 9}`, Fails: `invalid: .*SQL Server itself`},
		{Tool: "mssql_kill", Name: "of an id that was reused", Args: `{"session_id": 58}`, Setup: rows(1, 0), Plan: `^Kill`, Fails: `conflict: .*nothing was killed`},
	}
}
