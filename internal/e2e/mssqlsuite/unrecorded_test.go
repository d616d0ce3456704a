package mssqlsuite

import (
	"fmt"
	"testing"
	"time"

	"labhand/backends/mssql/mssqltest"
)

// The server answers each of these with zeros or no rows, though it only did not record anything.

const inInventory = `{"database": "Inventory"}`

func TestAnUncountedIndexIsNotCalledUnused(t *testing.T) {
	s := begin(t)
	s.Call(t, "mssql_index_usage", inInventory).Want(t, `{"total": 2, "since": "*", "skipped": null}`)
	s.Edit(func(st *state) { st.Rows["index_usage"][1]["uncounted"] = 1 })
	s.Call(t, "mssql_index_usage", inInventory).Want(t, `{"items": [{"index": "PK_Orders"}], "skipped": [{"source": "~memory-optimized", "reason": "~Left out: 1"}]}`)
}

func TestIndexUseUnderAutoCloseHasNoKnownStart(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) {
		for _, row := range st.Rows["index_usage"] {
			row["auto_close"] = true
		}
	})
	s.Call(t, "mssql_index_usage", inInventory).Want(t, `{"total": 2, "since": null, "skipped": [{"reason": "~AUTO_CLOSE"}]}`)
}

func TestAQueryStoreThatDoesNotRecordSaysSo(t *testing.T) {
	s := begin(t)
	s.Call(t, "mssql_query_store", inInventory).Want(t, `{"skipped": null}`)
	for reason, row := range map[string]mssqltest.Row{
		"READ_ONLY": {"state": "READ_ONLY"}, "ERROR": {"state": "ERROR"}, "NONE": {"state": "READ_WRITE", "capture_mode": "NONE"},
	} {
		s.Edit(func(st *state) { st.Rows["query_store_state"] = []mssqltest.Row{row} })
		s.Call(t, "mssql_query_store", inInventory).Want(t, `{"total": 2, "skipped": [{"reason": "~`+reason+`"}]}`)
	}
}

func TestNoDeadlocksWithoutSystemHealthIsNotNone(t *testing.T) {
	s := begin(t)
	s.Call(t, "mssql_deadlocks", `{}`).Want(t, `{"total": 0, "skipped": null}`)
	s.Edit(func(st *state) { st.Rows["system_health"] = []mssqltest.Row{{"running": 0}} })
	s.Call(t, "mssql_deadlocks", `{}`).Want(t, `{"total": 0, "skipped": [{"reason": "~system_health"}]}`)
}

func TestJobsOfAStoppedAgentAreNotHealthy(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) {
		for _, row := range st.Rows["jobs"] {
			row["agent_sessions"], row["running_since"] = 0, time.Hour
		}
	})
	s.Call(t, "mssql_jobs", `{}`).Want(t, `{"items": [{"next_run": null, "running_since": null}, {}], "skipped": [{"reason": "~not running"}]}`)
	s.Call(t, "lab_overview", `{}`).Want(t, `{"items": [{"name": "SQL Server Agent", "facts": "~2 enabled jobs"}], "healthy": {"agent jobs": null}}`)
	s.Edit(func(st *state) {
		st.Rows["jobs"] = st.Rows["jobs"][:1]
		st.Rows["jobs"][0]["name"] = "syspolicy_purge_history"
	})
	s.Call(t, "lab_overview", `{}`).Want(t, `{"total": 0}`)
}

func TestADeadlockThatIsNotYetInTheFilesIsFoundOnce(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) {
		st.Deadlock(time.Hour)
		st.Deadlock(time.Minute)
		rows := st.Rows["deadlocks"]
		st.Rows["deadlocks"] = rows[:1]
		st.Rows["recent_events"] = []mssqltest.Row{{
			"target_data": fmt.Sprint(`<RingBufferTarget truncated="0" droppedCount="0">`, rows[0]["event_data"], rows[1]["event_data"], "</RingBufferTarget>"),
		}}
	})
	s.Finish(t, "mssql_deadlocks", `{"since": "2h"}`).Want(t, `{"total": 2}`)
	s.Edit(func(st *state) {
		st.Refuse["deadlocks"] = mssqltest.Refusal{Number: 50000, Message: "the files were read"}
	})
	s.Finish(t, "mssql_deadlocks", `{"since": "30m"}`).Want(t, `{"total": 1, "skipped": null}`)
}
