package mssql

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sqlc-dev/teesql/ast"
	"github.com/sqlc-dev/teesql/parser"

	"labhand/internal/e2e/rig"
)

func queryNames(t *testing.T) (names []string) {
	files, err := queries.ReadDir("queries")
	if err != nil || len(files) == 0 {
		t.Fatal("no queries: ", err)
	}
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".sql"))
	}
	return names
}

const reserved = `add all alter and any as asc authorization backup begin between break browse bulk by cascade case check checkpoint close
	clustered coalesce collate column commit compute constraint contains containstable continue convert create cross current current_date
	current_time current_timestamp current_user cursor database dbcc deallocate declare default delete deny desc disk distinct distributed
	double drop dump else end errlvl escape except exec execute exists exit external fetch file fillfactor for foreign freetext freetexttable
	from full function goto grant group having holdlock identity identity_insert identitycol if in index inner insert intersect into is join
	key kill left like lineno load merge national nocheck nonclustered not null nullif of off offsets on open opendatasource openquery
	openrowset openxml option or order outer over percent pivot plan precision primary print proc procedure public raiserror read readtext
	reconfigure references replication restore restrict return revert revoke right rollback rowcount rowguidcol rule save schema securityaudit
	select session_user set setuser shutdown some statistics system_user table tablesample textsize then to top tran transaction trigger
	truncate try_convert tsequal union unique unpivot update updatetext use user values varying view waitfor when where while with writetext`

// functions are the built-in ones that the queries may call, all of which 2017 has.
const functions = `count sum min max substring upper db_name db_id serverproperty has_perms_by_name has_dbaccess is_srvrolemember
	sysdatetimeoffset dateadd fileproperty type_name object_name object_schema_name col_name quotename objectproperty`

type entry struct {
	Since   string
	Columns map[string]entry
}

type catalogue map[string]entry

func readCatalogue(t *testing.T) catalogue {
	var file struct{ Objects catalogue }
	data, err := os.ReadFile(rig.Reference(t, "mssql-catalog.json"))
	if err = errors.Join(err, json.Unmarshal(data, &file)); err != nil {
		t.Fatal(err)
	}
	return file.Objects
}

// nodes finds every node of one type in a syntax tree.
func nodes[T any](root any) (found []*T) {
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Pointer, reflect.Interface:
			if node, ok := reflect.TypeAssert[*T](v); ok && node != nil && !slices.Contains(found, node) {
				found = append(found, node)
			}
			walk(v.Elem())
		case reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i))
			}
		case reflect.Struct:
			for f, value := range v.Fields() {
				if f.IsExported() {
					walk(value)
				}
			}
		}
	}
	walk(reflect.ValueOf(root))
	return found
}

func dotted(parts []*ast.Identifier) string {
	var names []string
	for _, part := range parts {
		names = append(names, part.Value)
	}
	return strings.Join(names, ".")
}

// selected is a CTE or a derived table as an entry of the catalogue.
func selected(query any) entry {
	e := entry{Columns: map[string]entry{}}
	for _, element := range nodes[ast.QuerySpecification](query)[0].SelectElements {
		if s, ok := element.(*ast.SelectScalarExpression); ok && s.ColumnName != nil {
			e.Columns[s.ColumnName.Value] = entry{}
		} else if ok {
			parts := nodes[ast.Identifier](s.Expression)
			e.Columns[parts[len(parts)-1].Value] = entry{}
		}
	}
	return e
}

type inspection struct {
	script *ast.Script
	faults []string
}

func (in *inspection) unless(ok bool, format string, args ...any) {
	if !ok {
		in.faults = append(in.faults, fmt.Sprintf(format, args...))
	}
}

// inspect lists what is wrong with a query. Without a catalogue it checks no name.
func inspect(text string, known catalogue) []string {
	script, err := parser.Parse(context.Background(), strings.NewReader(text))
	if err != nil {
		return []string{"does not parse: " + err.Error()}
	}
	in := &inspection{script: script}
	in.unless(len(script.Batches) == 1 && len(script.Batches[0].Statements) == 1, "does not parse as one statement")
	in.lint(text)
	if known != nil {
		in.names(maps.Clone(known))
	}
	return in.faults
}

// lint finds what the parser lets through and the server would not.
func (in *inspection) lint(text string) {
	text = regexp.MustCompile(`--.*|'[^']*'`).ReplaceAllString(text, "''")
	for _, match := range regexp.MustCompile(`(?i)(?:\bAS |\.)(\w+)`).FindAllStringSubmatch(text, -1) {
		in.unless(!slices.Contains(strings.Fields(reserved), strings.ToLower(match[1])), "the reserved word %s is a bare name", match[1])
	}
	in.unless(!regexp.MustCompile(`(?i)\bTOP\s+[^(\s]`).MatchString(text), "TOP without brackets")
	in.unless(!regexp.MustCompile(`(?i),\s*(FROM\b|\))`).MatchString(text), "a comma too many")
	in.unless(!regexp.MustCompile(`(?:[^(]|^)\b\w+\.timestamp_utc`).MatchString(text), "timestamp_utc compares wrongly without a CAST")
	in.unless(!strings.Contains(text, "msdb.") || !strings.Contains(text, "sys.databases") || strings.Contains(text, "COLLATE DATABASE_DEFAULT"),
		"msdb may have another collation than master")
	in.unless(strings.Count(text, "(") == strings.Count(text, ")"), "brackets do not pair")
	count := func(pattern string) int { return len(regexp.MustCompile(pattern).FindAllString(text, -1)) }
	in.unless(count(`\bJOIN\b`)-count(`\bCROSS JOIN\b`) == count(`\bON\b`), "JOIN without ON")
	for _, table := range nodes[ast.QueryDerivedTable](in.script) {
		in.unless(table.Alias != nil, "a derived table without an alias")
	}
	for _, call := range nodes[ast.FunctionCall](in.script) {
		in.unless(slices.Contains(strings.Fields(functions), strings.ToLower(call.FunctionName.Value)), "no function %s", call.FunctionName.Value)
	}
	// A parser that gave up half-way would leave the later names unchecked.
	in.unless(count(`\b[a-z]{1,3}\.[\w\[]`)-count(`\b(sys|dbo)\.`) == len(slices.DeleteFunc(nodes[ast.MultiPartIdentifier](in.script),
		func(name *ast.MultiPartIdentifier) bool { return len(name.Identifiers) != 2 })), "does not parse to its end")
}

func (in *inspection) names(known catalogue) {
	for _, cte := range nodes[ast.CommonTableExpression](in.script) {
		known[cte.ExpressionName.Value] = selected(cte.QueryExpression)
	}
	aliases := catalogue{}
	bind := func(alias *ast.Identifier, name string, e entry) {
		in.unless(e.Columns != nil && e.Since <= "2017", "2017 has no object %s", name)
		if in.unless(alias != nil, "%s has no alias", name); alias != nil {
			in.unless(aliases[alias.Value].Columns == nil, "the alias %s is used twice", alias.Value)
			aliases[alias.Value] = e
		}
	}
	for _, table := range nodes[ast.NamedTableReference](in.script) {
		bind(table.Alias, dotted(table.SchemaObject.Identifiers), known[strings.TrimPrefix(dotted(table.SchemaObject.Identifiers), "tempdb.")])
	}
	for _, table := range nodes[ast.SchemaObjectFunctionTableReference](in.script) {
		bind(table.Alias, dotted(table.SchemaObject.Identifiers), known[dotted(table.SchemaObject.Identifiers)])
	}
	for _, table := range nodes[ast.QueryDerivedTable](in.script) {
		bind(table.Alias, "a derived table", selected(table.QueryExpression))
	}
	for _, reference := range nodes[ast.MultiPartIdentifier](in.script) {
		name := dotted(reference.Identifiers)
		alias, column, _ := strings.Cut(name, ".")
		e, exists := aliases[alias].Columns[column]
		in.unless(name == "hour" || exists && e.Since <= "2017", "2017 has no column %s", name)
	}
}

func checkQueries(t *testing.T, known catalogue, planted [][3]string) {
	for _, name := range queryNames(t) {
		if faults := inspect(QueryText(name), known); len(faults) > 0 {
			t.Errorf("%s.sql: %q", name, faults)
		}
	}
	for _, mistake := range planted {
		text := strings.Replace(QueryText("sessions"), mistake[0], mistake[1], 1)
		if faults := inspect(text, known); !strings.Contains(strings.Join(faults, "\n"), mistake[2]) {
			t.Errorf("with %q, want %q, got %q", mistake[1], mistake[2], faults)
		}
	}
}

func TestQueriesParseAndPlantedMistakesDoNot(t *testing.T) {
	checkQueries(t, nil, [][3]string{
		{"AS is_user", "AS rowcount", "reserved word rowcount"}, {"AS cpu_ms", "AS plan", "reserved word plan"}, {"TOP (1)", "TOP @n", "TOP without"},
		{") AS w\n", ")\n", "without an alias"}, {"WHERE s.session_id", "JOIN sys.objects AS o WHERE s.session_id", "JOIN without ON"}, {"AS statement_text", "AS statement_text,", "parse"},
		{"DB_NAME(", "DBNAME(", "no function"}, {"WHERE s.session_id", "WERE s.session_id", "parse"},
	})
}

func TestQueriesNameOnlyWhat2017HasAndPlantedMistakesDoNot(t *testing.T) {
	checkQueries(t, readCatalogue(t), [][3]string{
		{"dm_exec_requests", "dm_exec_request", "no object"}, {"r.cpu_time", "r.cpu_tme", "no column r.cpu_tme"}, {"r.command", "s.command", "no column s.command"},
		{"r.logical_reads", "r.page_server_reads", "no column r.page_server_reads"}, {"s.host_name", "host_name", "no column host_name"},
		{"w.wait_type", "w.waiting_task_address", "no column w."}, {"ORDER BY s.session_id", "ORDER BY x.session_id", "no column x."}, {"NULL) AS b", "NULL) AS t", "used twice"},
	})
}

// A view that is not marked would give a clean, short list to a login without the permission.
func TestQueriesSayWhatTheyNeed(t *testing.T) {
	grants, err := os.ReadFile("../../docs/mssql-grants.sql")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range queryNames(t) {
		for pattern, permission := range map[string]string{
			`sys\.(dm_(exec|os|tran|io|db_index|db_missing)|fn_xe|query_store)`: "VIEW SERVER STATE",
			`sys\.(objects|columns|indexes|sql_modules|foreign_keys|triggers) `: "VIEW ANY DEFINITION",
			`sys\.databases `: "VIEW ANY DATABASE",
		} {
			if regexp.MustCompile(pattern).MatchString(QueryText(name)) && !slices.Contains(Needs(name), permission) {
				t.Errorf("%s.sql does not say that it needs %s", name, permission)
			}
		}
		needs := Needs(name)
		for _, match := range regexp.MustCompile(`(?:FROM|JOIN) msdb\.(dbo\.\w+)`).FindAllStringSubmatch(QueryText(name), -1) {
			needs = append(needs, "SELECT ON "+match[1])
		}
		for _, need := range needs {
			if !bytes.Contains(grants, []byte("GRANT "+need+" TO labhand;")) {
				t.Errorf("the GRANT script lacks %s", need)
			}
		}
	}
}
