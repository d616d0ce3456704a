// Package mssqlsuite is the mssql module's part of the contract test.
package mssqlsuite

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"labhand/backends/mssql/mssqltest"
	"labhand/internal/e2e/contract"
	"labhand/internal/e2e/rig"
	"labhand/schema"
)

type state = mssqltest.State

const enableExecute = "enable: [mssql_execute]"

// Suites returns the module's world and cases.
func Suites() []contract.Suite {
	w := &world{}
	return []contract.Suite{{Module: "mssql", Start: w.start, Cases: slices.Concat(serverCases(), databaseCases(), dataCases(), w.changeCases())}}
}

// simulate starts a server that is healthy but for the faults.
func simulate(tb testing.TB, faults ...string) *mssqltest.Server {
	tb.Helper()
	server, err := mssqltest.Start("")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(server.Close)
	server.Edit(func(s *state) {
		for _, fault := range faults {
			if err := s.Plant(fault); err != nil {
				tb.Fatal(err)
			}
		}
	})
	return server
}

type world struct{ *mssqltest.Server }

// unreachable moves a config to a port on loopback that no test's listener is ever given.
func unreachable(server *mssqltest.Server, name string) string {
	return strings.Replace(server.Config(name), "port: "+server.Port, "port: 1", 1)
}

func (w *world) start(t *testing.T) contract.World {
	w.Server = simulate(t, "blocking", "backup", "job", "deadlock")
	w.Edit(func(s *state) {
		s.Deadlock(5 * time.Hour)
		s.Rows["access"][0]["jobs"] = 0
		s.Rows["sessions"] = append(s.Rows["sessions"], mssqltest.Row{
			"session_id": 70, "is_user": true, "login_name": "shop", "status": "suspended", "command": "UPDATE", "blocked_by": -2, "wait_ms": 900,
		})
	})
	return contract.World{
		Setup:   rig.Setup{Config: w.Config("db")}.With(enableExecute),
		Secrets: []string{mssqltest.Password, mssqltest.PlantedSecret},
		Snapshot: func(*testing.T) (text string) {
			w.Edit(func(s *state) { text = strings.Join(s.Changes, "\n") })
			return text
		},
		Up:         w.up,
		Break:      broken,
		DeadTarget: unreachable(w.Server, "dead"),
	}
}

// up lists the sessions that no KILL has ended.
func (w *world) up(*testing.T) map[string]string {
	up := map[string]string{}
	w.Edit(func(s *state) {
		for _, row := range s.Rows["sessions"] {
			if id := row["session_id"]; !strings.Contains(strings.Join(s.Changes, "\n"), fmt.Sprintf("KILL %d;", id)) {
				up[fmt.Sprint("session ", id)] = fmt.Sprint(row["login_time"])
			}
		}
	})
	return up
}

// alter changes a column in the first row of a fixed query that has a value in another.
func (w *world) alter(query, where string, is any, column string, value any) func(*testing.T) func() {
	return func(*testing.T) func() {
		swap := func() {
			w.Edit(func(s *state) {
				row := s.Rows[query][slices.IndexFunc(s.Rows[query], func(row mssqltest.Row) bool { return row[where] == is })]
				row[column], value = value, row[column]
			})
		}
		swap()
		return swap
	}
}

// otherRows has as many rows match as before, and other ones.
func (w *world) otherRows(*testing.T) func() {
	w.Edit(func(s *state) { s.Skipped = 50 })
	return func() { w.Edit(func(s *state) { s.Skipped = 0 }) }
}

func broken(t *testing.T, fault contract.Fault) rig.Setup {
	server := simulate(t)
	config := server.Config("db")
	switch fault {
	case contract.Down:
		config = unreachable(server, "db")
	case contract.Hung:
		server.Edit(func(s *state) { s.Mute = true })
	case contract.Refusing:
		config = strings.Replace(config, mssqltest.Password, "not-the-password", 1)
	}
	return rig.Setup{Config: config + "    timeout: 1s\n    concurrency: 64\n"}.With(enableExecute)
}

// did checks the last statement that took effect. A * stands for any text.
func (w *world) did(statement string) func(*testing.T) {
	return func(t *testing.T) {
		w.Edit(func(s *state) {
			if len(s.Changes) == 0 || !schema.Glob("labhand in "+statement, s.Changes[len(s.Changes)-1]) {
				t.Errorf("want %s, got %q", statement, s.Changes)
			}
		})
	}
}
