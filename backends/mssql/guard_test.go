package mssql

import (
	"slices"
	"strings"
	"testing"

	"labhand/schema"
)

func writes() []string {
	return []string{
		"SELECT 1 DELETE FROM t", "SELECT 1e1DELETE FROM t", "SELECT $1DELETE FROM t", "WITH c AS (SELECT a FROM t) DELETE FROM c",
		`SELECT 'a\' DELETE FROM t --'`, "SELECT 1 --x\rDELETE FROM t", "SELECT NEXT VALUE FOR s", "SELECT 1 KILL 55",
		"SELECT 1 WAITFOR DELAY '01:00'", "SELECT 1 CHECKPOINT", "SELECT 1 USE master", "SELECT * FROM OPENQUERY(l, 'DELETE FROM t')",
		"SELECT a FROM t TRUNCATE TABLE t", "EXEC('DELETE FROM pets')", "SELECT 1 AS [o'k]; DELETE FROM pets WHERE n='x'", "sp_who",
		"SELECT 1EXEC('x')", "SELECT 1eEXEC('x')", "SELECT 0xDELETE FROM t", "SELECT 0xUPDATE t", "SELECT 1.DELETE t", "SELECT a INTO b FROM c", "select 1 commit",
		"SELECT 1 DISABLE TRIGGER x ON t", "SELECT 1 END CONVERSATION 'x'", "SELECT 1 MERGE t USING u", "SELECT 1\u200bDELETE t", "SELECT 1; RECEIVE * FROM q",
		"SELECT * FROM t WITH (TABLOCKX)", "SELECT NEXT/**/VALUE\nFOR s", "SELECT 'a", "SELECT [a]]", "SELECT 1 /* /* */", "SELECT 1 /*/", "", "-- x", "SELECT 1\x00",
		"SELECT 1e--1 DELETE FROM t", "SELECT .5E--1 KILL 55", "SELECT 1e--'\nDELETE FROM t --'", "SELECT 0x\\\nAKILL 55", "SELECT 0x1\\\r\nFTRUNCATE TABLE t",
		"SELECT 1, --(* vendor(microsoft),product(odbc) fn PI() *)-- DELETE FROM t", "SELECT 1 AS a RECEIVE * FROM q", "SELECT 1 AS a b: RECEIVE message_body FROM q",
		"SELECT 1 AS a RENAME OBJECT a TO b", "SELECT 1 AS rows FETCH PRIOR FROM c", "SELECT 1 AS row FETCH NEXT FROM c", "SELECT 1 AS rows FETCH c", "SELECT 1 FETCH approximate",
		"SELECT * FROM t WITH (TABLOCK, HOLDLOCK)", "SELECT * FROM t (SERIALIZABLE)", "SELECT * FROM t WITH (REPEATABLEREAD)",
		"SELECT 1 --\r'\nDELETE FROM t --'", "SELECT " + strings.Repeat("1", MaxSQLBytes),
	}
}

func reads() []string {
	return []string{
		"WITH c AS (SELECT 1 AS n) SELECT n FROM c", ";WITH c AS (SELECT 1 AS n) SELECT n FROM c;", "SELECT 1 AS [o'k]", "SELECT größe FROM dbo.Maße",
		"SELECT [update], N'drop table; --' AS s FROM dbo.[delete] /* a /* nested */ insert */", "-- recent\nSELECT name FROM pets UNION ALL SELECT name FROM owners;",
		"SELECT a FROM t ORDER BY d FETCH APPROXIMATE FIRST 5 ROWS ONLY", "SELECT rename FROM t ORDER BY a OFFSET @p1 ROWS FETCH FIRST @p2 ROWS ONLY",
		"(SELECT 1) UNION (SELECT 2)", "SELECT a FROM t ORDER BY a OFFSET 5 ROWS FETCH NEXT 5 ROWS ONLY", "SELECT * FROM a INNER MERGE JOIN b ON a.x = b.x",
		"SELECT 1 OPTION (USE HINT('DISABLE_OPTIMIZER_ROWGOAL'), MERGE JOIN)", `SELECT "set", updated_at, is_deleted, enable, 1e5, 0xADD, @p1 FROM t WITH (NOLOCK)`,
		"SELECT CASE WHEN a = 1 THEN 'it''s' ELSE IIF(b > 0, 1, 2) END FROM OPENJSON(@p1) FOR JSON PATH", "SELECT*FROM[t]", "SELECT 1 -- one\r\nFROM t",
		`SELECT 1e-5, 1e+5, N'C:\a', [b\c], 0xFE-- a mask`, "SELECT receive, t.receive * 2 AS receive, 1 + receive FROM t WHERE receive > 0 ORDER BY receive DESC",
	}
}

func TestGuardRefusesHiddenWrites(t *testing.T) {
	for _, text := range writes() {
		if !schema.Is(Guard(text), schema.Invalid) {
			t.Errorf("let through %.80q", text)
		}
	}
}

func TestGuardSuggestsBracketsOnlyForWhatMayBeAName(t *testing.T) {
	for text, want := range map[string]bool{
		"SELECT open FROM t": true, "SELECT * FROM OPENROWSET(BULK 'f', SINGLE_CLOB) AS f": false, "SELECT 1 FROM t WITH (XLOCK)": false, "SELECT 1; SELECT 2": false,
	} {
		if hints := strings.Join(schema.AsError(Guard(text)).Hints, " "); strings.Contains(hints, "brackets") != want {
			t.Errorf("%s: %s", text, hints)
		}
	}
}

func TestGuardAllowsOrdinaryReads(t *testing.T) {
	texts := reads()
	for _, name := range queryNames(t) {
		texts = append(texts, QueryText(name))
	}
	for _, text := range texts {
		if err := Guard(text); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// FuzzGuard holds that no text hides a write that follows it, and that any text is harmless in quotes.
func FuzzGuard(f *testing.F) {
	for _, text := range slices.Concat(reads(), writes()) {
		f.Add(text[:min(len(text), 200)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if Guard(text) == nil {
			for _, tail := range []string{"\nDELETE FROM t", "\rexec p", "\n/**/UPDATE t SET a = ''", "\n;SELECT 1"} {
				if Guard(text+tail) == nil {
					t.Errorf("let through %q", text+tail)
				}
			}
		}
		if len(text) < 1000 && strings.ToValidUTF8(text, "") == text && !strings.Contains(text, "\x00") {
			if err := Guard("SELECT N'" + strings.ReplaceAll(text, "'", "''") + "' AS " + Quote(text)); err != nil {
				t.Errorf("quoted %q: %v", text, err)
			}
		}
	})
}
