package serversuite

import (
	"strconv"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

const films = `CREATE TABLE films (id int, title text, api_key text); INSERT INTO films VALUES (1, 'Metropolis', 'x9Q` + planted + `7hd2Kq');`

func (s service) postgres(t *testing.T) {
	s.Sh(t, `pg_ctlcluster 17 main start; runuser -u postgres -- psql -qv ON_ERROR_STOP=1 <<-'END'
		CREATE ROLE owner LOGIN PASSWORD 'o@`+planted+`'; CREATE DATABASE media OWNER owner;
		CREATE ROLE labhand_read LOGIN PASSWORD 'r@`+planted+`' IN ROLE pg_read_all_data;
		\c media
		SET ROLE owner; `+films+`
		CREATE FUNCTION wipe() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'DELETE FROM films RETURNING 1';
		END`)
	agent := s.add(t, "postgres", `cd /etc/labhand/credentials
		echo 'postgres://labhand_read:r%40`+planted+`@127.0.0.1:5432/media' >postgres-read; echo 'postgres://owner:o%40`+planted+`@127.0.0.1:5432/media' >postgres-write`)
	s.database(t, agent, "postgres", `runuser -u postgres -- psql -At media -c 'SELECT title FROM films'`,
		"SELECT wipe()", "WITH gone AS (DELETE FROM films RETURNING 1) SELECT * FROM gone", "SELECT pg_read_file('/etc/passwd')",
		"COMMIT; SET default_transaction_read_only = off; SELECT wipe()")
}

func (s service) mariadb(t *testing.T) {
	s.Sh(t, `systemctl start mariadb; mariadb <<-'END'
		CREATE DATABASE media; USE media; `+films+`
		GRANT ALL ON media.* TO owner IDENTIFIED BY 'o@`+planted+`';
		GRANT SELECT, SHOW VIEW ON media.* TO labhand_read IDENTIFIED BY 'r@`+planted+`';
		END`)
	agent := s.add(t, "mariadb", `cd /etc/labhand/credentials
		echo 'mariadb://labhand_read:r%40`+planted+`@127.0.0.1:3306/media' >mariadb-read; echo 'mariadb://owner:o%40`+planted+`@127.0.0.1:3306/media' >mariadb-write`)
	s.database(t, agent, "mariadb", `mariadb -Ne 'SELECT title FROM media.films'`,
		"SELECT 1 INTO OUTFILE '/tmp/out'", "/*! DELETE FROM films */", "TRUNCATE films")
}

func (s service) sqlite(t *testing.T) {
	s.Sh(t, `mkdir /srv/media; sqlite3 /srv/media/films.db "`+films+`"; chown -R labhand /srv/media`)
	agent := s.add(t, "sqlite", `sed -i s,/path/to/your.db,/srv/media/films.db, /etc/labhand/mcp-servers.d/sqlite.yaml
		printf '[Service]\nReadWritePaths=/srv/media\n' >/etc/systemd/system/labhand.service.d/media.conf; systemctl daemon-reload`)
	s.database(t, agent, "sqlite", `sqlite3 /srv/media/films.db 'SELECT title FROM films'`,
		"PRAGMA user_version = 7", "PRAGMA user_version(7)", "VACUUM INTO '/srv/media/copy.db'", "ATTACH '/srv/media/other.db' AS other")
}

// database takes a script that prints the titles, and the dialect's own ways to write through a read.
func (s service) database(t *testing.T, agent *rig.Agent, name, titles string, writes ...string) {
	t.Helper()
	sql := func(statement string) string { return `{"sql": ` + strconv.Quote(statement) + `}` }
	read := name + "_execute_sql_read"
	agent.Call(t, name+"_search_objects_read", `{"object_type": "table"}`).Want(t, `{"text": null, "result": {"data": {"results": [{"name": "films"}]}}}`)
	agent.Call(t, read, sql("SELECT * FROM films")).Want(t, `{"result": {"data": {"statements": [{"rows": [{"title": "Metropolis", "api_key": "[redacted]"}]}]}}}`)
	agent.Call(t, read, sql("SELECT * FROM flims")).Fails(t, ".*flims")
	for _, statement := range append(writes, "DELETE FROM films", "SELECT 1; DROP TABLE films") {
		if reply := agent.Call(t, read, sql(statement)); !reply.IsError || strings.HasPrefix(reply.Text, "approval_required") {
			t.Errorf("the read tool did not refuse %s: %s", statement, reply.Text)
		}
	}
	if now := s.Sh(t, titles); now != "Metropolis" {
		t.Fatalf("a read left the titles as %q", now)
	}
	s.change(t, agent, name+"_execute_sql_write", sql("UPDATE films SET title = 'Nosferatu'"), true, titles, "Nosferatu")
}
