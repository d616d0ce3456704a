package mssqlsuite

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/backends/mssql/mssqltest"
	"labhand/internal/e2e/rig"
	"labhand/schema"
)

const selectPets = `{"sql": "SELECT * FROM Pets"}`

type session struct {
	*mssqltest.Server
	*rig.Agent
}

func begin(t *testing.T, faults ...string) session {
	t.Parallel()
	server := simulate(t, faults...)
	return session{server, rig.Launch(t, rig.Setup{Config: server.Config("db")})}
}

// look returns a copy of the state, and forgets the requests.
func look(server *mssqltest.Server) (seen state) {
	server.Edit(func(s *state) { seen, s.Requests = *s, nil })
	return seen
}

func (s session) await(t *testing.T, what string, is func(*state) bool) {
	rig.Eventually(t, what, func() (ok bool) {
		s.Edit(func(st *state) { ok = is(st) })
		return ok
	})
}

func TestValuesComeOutRight(t *testing.T) {
	s := begin(t)
	moment := time.Date(2024, 2, 29, 23, 30, 0, 250e6, time.FixedZone("", -7*3600))
	s.Edit(func(st *state) {
		st.Selected = mssqltest.Table{Columns: strings.Split("a,a,,d,e,f,g,h,i,j,k,l", ","), Rows: [][]any{{
			mssqltest.Decimal(-1234567890123456789), mssqltest.Money(199900), 1<<53 + 1, 1 << 53, float32(0.1), true,
			mssqltest.GUID{0x33, 0x22, 0x11, 0x00, 0x55, 0x44, 0x77, 0x66, 0x88, 0x99, 0xAA, 0xBB, 0xCC, 0xDD, 0xEE, 0xFF},
			moment, mssqltest.DateTime(moment), mssqltest.Date(moment), []byte{0, 0xFF}, "🐈 ß",
		}, make([]any, 12)}}
	})
	s.Call(t, "mssql_query", selectPets).Want(t, `{"columns": ["a", "a", "", "d", "e", "f", "g", "h", "i", "j", "k", "l"], "items": [
		["-123456789012345.6789", "19.9900", "9007199254740993", 9007199254740992, 0.1, true, "00112233-4455-6677-8899-AABBCCDDEEFF",
			"2024-02-29T23:30:00.25-07:00", "2024-02-29T23:30:00.25", "2024-02-29", "0x00FF", "🐈 ß"],
		[null, null, null, null, null, null, null, null, null, null, null, null]]}`)
}

func TestAVariantComesOutAsWhatItHolds(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) {
		st.Selected = mssqltest.Table{Columns: []string{"value"}, Rows: [][]any{
			{mssqltest.Variant{Value: mssqltest.Decimal(-15000)}},
			{mssqltest.Variant{Value: time.Date(2024, 2, 29, 23, 30, 0, 0, time.FixedZone("", -7*3600))}},
		}}
	})
	s.Call(t, "mssql_query", selectPets).Want(t, `{"types": ["SQL_VARIANT"], "items": [["-1.5000"], ["2024-02-29T23:30:00-07:00"]]}`)
}

func TestAnErrorAfterRowsIsAnError(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) {
		st.Selected.Then = &mssqltest.Refusal{Number: 8134, Message: "Divide by zero error encountered."}
		st.Refuse["jobs"] = mssqltest.Refusal{Number: 229, Message: "The SELECT permission was denied on the object 'sysjobs'."}
	})
	s.Call(t, "mssql_query", selectPets).Fails(t, "failed: .*Divide by zero")
	s.Call(t, "mssql_jobs", `{}`).Fails(t, "denied: .*sysjobs.*mssql_access")
	s.Call(t, "mssql_query", `{"sql": "SELECT * FROM Petsx"}`).Fails(t, "not_found: .*Invalid object name")
}

func TestRowsAfterAnErrorHangNothing(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) { st.Selected.Times = 10 })
	s.Call(t, "mssql_query", `{"sql": "SELECT * FROM Salaries SELECT * FROM Pets"}`).Fails(t, "denied: .*Salaries.*mssql-grants.sql")
	s.Call(t, "mssql_query", selectPets).Want(t, `{"more": false}`)
}

func TestAQueryStopsAtItsLimitAndIsRolledBack(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) { st.Selected.Times = math.MaxInt })
	s.Call(t, "mssql_query", `{"sql": "SELECT * FROM Pets", "limit": 2}`).Want(t, `{"items": ["*", "*"], "more": true}`)
	s.await(t, "the rows to stop", func(st *state) bool { return st.CutShort == 1 })
	if said := strings.Join(look(s.Server).Requests, "\n"); !schema.Glob("*BEGIN TRANSACTION;*: SELECT * FROM Pets\n*ROLLBACK TRANSACTION; USE [master];", said) {
		t.Error(said)
	}
	s.Call(t, "mssql_server", `{}`).Want(t, `{"name": "db1"}`)
}

func TestACancelledCallCancelsItsQuery(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) { st.Hang = "FROM Pets" })
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		_, _ = s.Session.CallTool(ctx, &mcp.CallToolParams{Name: "mssql_query", Arguments: json.RawMessage(selectPets)})
	}()
	s.await(t, "the query", func(st *state) bool { return strings.Contains(strings.Join(st.Requests, ""), "FROM Pets") })
	cancel()
	s.await(t, "the attention", func(st *state) bool { return st.Cancels == 1 })
}

func TestRefusedSQLConnectsToNothing(t *testing.T) {
	s := begin(t)
	s.Call(t, "mssql_query", `{"sql": "SELECT 1 DELETE t"}`).Fails(t, "invalid")
	s.Call(t, "mssql_explain", `{"sql": "SELECT `+strings.Repeat("1", 100_000)+`"}`).Fails(t, "invalid: .*the limit is 100000")
	if n := look(s.Server).Logins; n != 0 {
		t.Error(n, "logins")
	}
	s.Call(t, "mssql_query", `{"sql": "SELECT `+strings.Repeat("1", 99_000)+`"}`).Want(t, `{"more": false}`)
}

func TestANamedInstanceIsFoundThroughTheBrowser(t *testing.T) {
	t.Parallel()
	// The browser's port is fixed, so this takes a loopback address of its own.
	host := fmt.Sprintf("127.14.%d.%d", os.Getpid()/250%250, os.Getpid()%250+1)
	browser, err := net.ListenPacket("udp", host+":1434")
	if err != nil {
		t.Skip("SKIPPED: ", err)
	}
	defer browser.Close()
	server, err := mssqltest.Start(host + ":0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		for _, from, err := browser.ReadFrom(make([]byte, 64)); err == nil; _, from, err = browser.ReadFrom(make([]byte, 64)) {
			_, _ = browser.WriteTo([]byte("\x05\x00\x00ServerName;DB1;InstanceName;SHOP;tcp;"+server.Port+";;"), from)
		}
	}()
	call := func(instance string) rig.Reply {
		config := strings.NewReplacer(strconv.Quote(host), host+`\`+instance, "port: "+server.Port, "").Replace(server.Config("db"))
		return rig.Launch(t, rig.Setup{Config: config}).Call(t, "mssql_server", `{}`)
	}
	call("shop").Want(t, `{"name": "db1"}`)
	call("other").Fails(t, "unavailable: .*SQL Server Browser")
}

func TestConnectionsAreKeptAndSurviveARestart(t *testing.T) {
	s := begin(t)
	for range 3 {
		s.Call(t, "mssql_query", selectPets).Want(t, `{"more": false}`)
	}
	if n := look(s.Server).Logins; n != 1 {
		t.Error(n, "logins")
	}
	s.Disconnect()
	s.Call(t, "mssql_query", selectPets).Want(t, `{"more": false}`)
}

// A connection left in a database blocks its restore, and one left in model blocks CREATE DATABASE.
func TestIdleConnectionsHoldNoDatabase(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) {
		st.Refuse["missing_indexes"] = mssqltest.Refusal{Number: 1222, Message: "Lock request time out."}
	})
	for _, call := range [][2]string{
		{"mssql_tables", `{"database": "Wiki"}`},
		{"mssql_missing_indexes", `{"database": "Wiki"}`},
		{"mssql_query", `{"database": "Wiki", "sql": "SELECT 1"}`},
		{"mssql_explain", `{"database": "Wiki", "sql": "SELECT 1"}`},
		{"mssql_file_space", `{}`},
	} {
		if reply := s.Call(t, call[0], call[1]); reply.IsError != (call[0] == "mssql_missing_indexes") {
			t.Fatal(reply.Text)
		}
		rig.Eventually(t, call[0]+" to leave its database", func() bool { return len(s.Occupied()) == 0 })
	}
}

func TestTheLoginsDefaultDatabaseMayBeOffline(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) { st.DefaultOffline = true })
	s.Call(t, "mssql_databases", `{}`).Want(t, `{"total": 5}`)
}

func TestABlindLoginSaysSo(t *testing.T) {
	s := begin(t, "blind", "blocking")
	s.Edit(func(st *state) { st.Rows["session"][0]["definitions"] = 0 })
	var blind []string
	for _, gap := range s.Call(t, "mssql_access", `{}`).Want(t, `{"missing": [{}, {}]}`).JSON.Get("missing").Items {
		for _, tool := range gap.Get("tools").Items {
			blind = append(blind, tool.Text)
		}
	}
	tried := map[string]bool{"mssql_access": true}
	for _, c := range Suites()[0].Cases {
		if tried[c.Tool] || c.Tool == "mssql_execute" {
			continue
		}
		tried[c.Tool] = true
		reply := s.Finish(t, c.Tool, cmp.Or(c.Args, `{}`))
		if denied := reply.Code() == "denied" && strings.Contains(reply.Text, "GRANT VIEW"); denied != slices.Contains(blind, c.Tool) {
			t.Errorf("mssql_access is wrong about %s: %s", c.Tool, reply.Text)
		}
	}
	s.Call(t, "lab_overview", `{}`).Want(t, `{"skipped": ["...", {"reason": "~VIEW SERVER STATE"}]}`)
}

// CONNECT ANY DATABASE makes no user, and a GRANT in msdb fails without one.
func TestTheGrantForMsdbMakesItsUser(t *testing.T) {
	s := begin(t)
	s.Edit(func(st *state) { st.Rows["access"][0]["backups"] = 0 })
	s.Call(t, "mssql_access", `{}`).Want(t, `{"missing": [{"grant": "USE msdb; IF USER_ID(N'labhand') IS NULL CREATE USER [labhand] FOR LOGIN [labhand]; `+
		`GRANT SELECT ON dbo.backupset TO [labhand]; GRANT SELECT ON dbo.backupmediafamily TO [labhand];"}]}`)
}

func TestOverviewNamesEachFaultAndNothingElse(t *testing.T) {
	for fault, want := range map[string]string{
		"none": "", "blocking": "blocks 2 sessions for 4 minutes", "backup": "last backup 12 days ago", "job": "Nightly cleanup", "suspect": "is SUSPECT",
	} {
		t.Run(fault, func(t *testing.T) {
			reply := begin(t, fault).Call(t, "lab_overview", `{}`).Want(t, fmt.Sprintf(`{"total": %d, "skipped": null}`, min(1, len(want))))
			if !strings.Contains(reply.Text, want) {
				t.Error(reply.Text)
			}
		})
	}
}

func TestTimelineFindAndCheck(t *testing.T) {
	s := begin(t, "job", "deadlock")
	s.Finish(t, "lab_timeline", `{"since": "1h"}`).Want(t, `{"items": ["...", {"name": "Nightly cleanup"}, {"kind": "deadlock"}]}`)
	s.Call(t, "lab_find", `{"query": "wiki"}`).Want(t, `{"items": [{"name": "Wiki"}]}`)
	t.Log(s.Run(t, "check", "--deep"))
	s.Edit(func(st *state) { st.Rows["access"][0]["jobs"] = 0 })
	if out := s.Try(t, "check"); out.Status == 0 || !strings.Contains(out.Stdout, "GRANT SELECT ON dbo.sysjobs") {
		t.Errorf("%+v", out)
	}
}

func TestTrust(t *testing.T) {
	t.Parallel()
	server := simulate(t)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, server.Certificate, 0o644); err != nil {
		t.Fatal(err)
	}
	base, _, _ := strings.Cut(server.Config("db"), "fingerprint")
	call := func(setting string) rig.Reply {
		return rig.Launch(t, rig.Setup{Config: base + setting}).Call(t, "mssql_server", `{}`)
	}
	call("").Fails(t, "unavailable: .*has the fingerprint .*sets fingerprint, ca_file or insecure")
	call("fingerprint: "+strings.Repeat("ab", 32)).Fails(t, "unavailable: .*not a pinned one")
	server.Edit(func(s *state) { s.NoTLS = true })
	call("insecure: true").Fails(t, "unavailable: .*encryption")
	if n := look(server).Logins; n != 0 {
		t.Error("the password was sent to a server that is not trusted")
	}
	server.Edit(func(s *state) { s.NoTLS = false })
	call("insecure: true").Want(t, `{"name": "db1"}`)
	call("ca_file: "+ca).Want(t, `{"name": "db1"}`)
}

func TestQueriesRunUnderTheReadLogin(t *testing.T) {
	t.Parallel()
	config := simulate(t).Config("db") + "    read_user: " + mssqltest.ReadUser + "\n    read_password: " + mssqltest.ReadPassword
	rig.Launch(t, rig.Setup{Config: config}).Call(t, "mssql_query", `{"sql": "SELECT @p1", "params": [1]}`).Want(t, `{"items": [["~^labhand_read in"]]}`)
}

func TestAnApprovalIsVoidOnceOtherRowsMatch(t *testing.T) {
	s := begin(t)
	const args = `{"database": "Inventory", "table": "Pets", "filter": {"name": "Rex"}}`
	s.Approve(t, s.Call(t, "mssql_delete", args))
	s.Edit(func(st *state) { st.Matching, st.Affected = 900, 900 })
	if reply := s.Finish(t, "mssql_delete", args); !reply.IsError || len(look(s.Server).Changes) > 0 {
		t.Error(reply.Text)
	}
}

func TestSlipsInTheConfigAndInABatchAreNamed(t *testing.T) {
	config := simulate(t).Config("db")
	for writable, wrong := range map[string]bool{"[inventory]": false, "[Inventroy]": true, "Inventory, Wiki": true, `["*"]`: true} {
		out := rig.New(t, rig.Setup{Config: strings.Replace(config, "[Inventory]", writable, 1)}).Try(t, "check").Stdout
		if strings.Contains(out, "sees no database named") != wrong {
			t.Errorf("writable: %s: %s", writable, out)
		}
	}
	agent := rig.Launch(t, rig.Setup{Config: config + "    read_user: " + mssqltest.ReadUser + "\n    read_password: wrong-one\nenable: [mssql_execute]"})
	agent.Call(t, "mssql_explain", `{"sql": "SELECT 1"}`).Fails(t, "denied: .*Check read_user and read_password.*authentication.$")
	agent.Call(t, "mssql_execute", `{"database": "Inventory", "sql": "DELETE FROM Pets\r\ngo\r\n"}`).Fails(t, "invalid: sql has a line with GO")
}
