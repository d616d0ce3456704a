package mssqlsuite

import (
	"strings"
	"testing"
	"time"

	"labhand/backends/mssql/mssqltest"
	"labhand/internal/e2e/rig"
)

const rex = `{"database": "Inventory", "table": "Pets", "filter": {"name": "Rex"}`

func onRex(tool string, more ...string) []string {
	return append([]string{tool, "database=Inventory", "table=Pets", `filter={"name":"Rex"}`}, more...)
}

func TestAPlanListsItsRowsOrSaysThatItCannot(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) { st.Matching = 2 })
	s.Preview(t, onRex("mssql_update", `values={"name":"Bo"}`)...).Want(t,
		`{"unseen": null, "details": [{"lines": ["{\"id\":1,\"name\":\"old\"}", "{\"id\":2,\"name\":\"old\"}"]}]}`)
	s.Edit(func(st *state) { st.Matching = 1001 })
	s.Preview(t, onRex("mssql_delete")...).Want(t, `{"details": null, "unseen": ["~more than 1000 match"]}`)
	s.Edit(func(st *state) {
		st.Matching, st.Refuse["matching"] = 1, mssqltest.Refusal{Number: 229, Message: "The SELECT permission was denied."}
	})
	s.Preview(t, onRex("mssql_delete")...).Want(t, `{"details": null, "unseen": ["~can't read them"]}`)
}

func TestAPlanFollowsCascadesAndNamesTriggers(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) {
		st.Rows["cascades"] = []mssqltest.Row{
			{"parent": 101, "parent_column": "id", "child": 102, "child_column": "pet", "on_delete": 1, "on_update": 1},
			{"parent": 102, "parent_column": "code", "child": 103, "child_column": "code", "on_delete": 2, "on_update": 0},
		}
		st.Rows["triggers"] = []mssqltest.Row{{"name": "Tally", "parent_id": 103, "on_update": 1, "modified": mssqltest.DateTime(time.Now())}}
	})
	s.Preview(t, onRex("mssql_delete")...).Want(t, `{"unseen": ["~^The trigger Tally"],
		"effects": [{"name": "Inventory.dbo.Orders", "what": "~loses"}, {"name": "Inventory.old.Orders", "what": "~references"}]}`)
	s.Preview(t, onRex("mssql_update", `values={"name":"Bo"}`)...).Want(t, `{"effects": null, "unseen": null}`)
	guarded := rig.Launch(t, rig.Setup{Config: s.Server.Config("db")}.With(`rules: [{target: old.Orders, action: deny}]`))
	guarded.Call(t, "mssql_delete", rex+"}").Fails(t, "denied: ")
}

func TestAnUpdateThatFiresATriggerOrOverwritesASecretHasNoUndo(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) {
		st.Rows["columns"] = append(st.Rows["columns"], mssqltest.Row{"@object": 101, "name": "password", "type_name": "nvarchar"})
	})
	s.Preview(t, onRex("mssql_update", `values={"password":"x"}`)...).Want(t, `{"details": [{"lines": ["~redacted"]}]}`)
	s.Change(t, "mssql_update", rex+`, "values": {"password": "x"}}`).Want(t, `{"rows": 1, "undo": null}`)
	s.Edit(func(st *state) {
		st.Rows["triggers"] = []mssqltest.Row{{"name": "Tally", "parent_id": 101, "on_update": 1, "modified": mssqltest.DateTime(time.Now())}}
	})
	s.Change(t, "mssql_update", rex+`, "values": {"name": "Bo"}}`).Want(t, `{"rows": 1, "undo": null}`)
}

func TestAnApprovalOutlastsATablesGrowthAndASessionsAge(t *testing.T) {
	s := begin(t, "blocking")
	calls := [][2]string{{"mssql_kill", `{"session_id": 57}`}, {"mssql_delete", rex + "}"}}
	for _, call := range calls {
		s.Approve(t, s.Call(t, call[0], call[1]))
	}
	s.Edit(func(st *state) {
		st.Rows["objects"][0]["row_count"], st.Rows["objects"][0]["size_pages"] = 4000, 9000
		st.Rows["transactions"][1]["log_bytes"], st.Rows["sessions"][3]["last_active"] = 9<<20, time.Hour
	})
	for _, call := range calls {
		s.Finish(t, call[0], call[1]).Want(t, `{"changed": true}`)
	}
}

func TestAnAliasTypeIsJudgedByItsBase(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) {
		st.Rows["columns"][2]["type_name"], st.Rows["columns"][2]["base_type"] = "Price", "decimal"
	})
	s.Call(t, "mssql_insert", `{"database": "Inventory", "table": "Pets", "values": {"price": 1.999}}`).Fails(t, "invalid: .*2 decimal places")
}

func TestAMemoryOptimizedTableIsChangedUnderSnapshotIsolation(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) { st.Rows["objects"][0]["in_memory"] = 1 })
	s.Change(t, "mssql_delete", rex+"}").Want(t, `{"rows": 1}`)
	if changes := look(s.Server).Changes; !strings.Contains(changes[0], "DELETE FROM [dbo].[Pets] WITH (SNAPSHOT) WHERE") {
		t.Error(changes)
	}
}

func TestCheckKnowsDatabasesTablesAndLogins(t *testing.T) {
	t.Parallel()
	agent := rig.Launch(t, rig.Setup{Config: simulate(t).Config("db")}.With("protected: [Wiki, old.Orders, Pets, shop, Petz]"))
	if out := agent.Try(t, "check").Stdout; strings.Count(out, "matches nothing") != 1 || !strings.Contains(out, `"Petz" matches nothing that exists now;`) {
		t.Error(out)
	}
}
