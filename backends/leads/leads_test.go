package leads

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"labhand/backends/machine"
)

func TestACommandNamesItsLog(t *testing.T) {
	for command, want := range map[string]string{
		"sync.sh >>/var/log/offsite.log 2>&1":       "/var/log/offsite.log",
		`job 2> "/srv/my logs/err" >/dev/null`:      "/srv/my logs/err",
		"job | tee -a /srv/out; true":               "/srv/out",
		"rclone sync /a /b --log-file=/srv/r.txt":   "/srv/r.txt",
		"gunicorn --error-logfile /srv/e app":       "/srv/e",
		"daemon -l /var/log/daemon -c /etc/d.conf":  "/var/log/daemon",
		"server --catalog-url /shop --login /usr/x": "",
		"server --catalog /srv/shop":                "",
	} {
		if got := strings.Join(LogPaths(command), ","); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestAPortConflictNamesItsPort(t *testing.T) {
	for line, want := range map[string]string{
		"nginx: [emerg] bind() to 0.0.0.0:80 failed (98: Address already in use)":        "80",
		"2026/01/02 10:11:12 main.go:31: listen tcp :8080: bind: address already in use": "8080",
		"Error: listen EADDRINUSE: address already in use :::3000":                       "3000",
		"bind() to [::]:443 failed (98: Address already in use)":                         "443",
		"dnsmasq: failed to create listening socket for port 53: Address already in use": "53",
		"error while attempting to bind on address ('0.0.0.0', 8000): address in use":    "8000",
		"10:11:12 OSError: [Errno 98] Address already in use":                            "",
	} {
		if calls := (Finder{}).FromLog(t.Context(), []string{line}); calls[0].Tool != "host_ports" || calls[0].Args["port"] != want {
			t.Errorf("%s: got %v", line, calls)
		}
	}
}

func TestOnlyFilesThatExistAreSuggested(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"main.conf", "site.conf", "error.log", "error.log.1", "access.log"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("text"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	finder := Finder{Machine: machine.Hosts(map[string]machine.Config{"local": {}})[0].Machine}
	calls := append(finder.Logs(t.Context(), dir+"/gone.log", dir), finder.FromLog(t.Context(), []string{
		"unknown directive in " + dir + "/site.conf:12", "cannot open " + dir + "/gone.conf", "file " + dir + "/main.conf test failed",
	})...)
	var names []string
	for _, call := range calls {
		names = append(names, filepath.Base(call.Args["path"]))
	}
	if got := strings.Join(names, " "); got != "error.log site.conf main.conf" {
		t.Errorf("got %s", got)
	}
}

func TestALogLineNamesItsTrouble(t *testing.T) {
	for line, want := range map[string]Trouble{
		"Error: EACCES: permission denied, mkdir '/data'":          Denied,
		"sqlite3.OperationalError: unable to open database file":   Denied,
		"touch: /data/x: Read-only file system":                    ReadOnly,
		"dial tcp: lookup db on 127.0.0.11:53: no such host":       NoConnection,
		`could not translate host name "db" to address`:            NoConnection,
		"Error: connect ECONNREFUSED 172.18.0.2:6379":              NoConnection,
		"write /data/wal: no space left on device":                 NoSpace,
		"Bind for 0.0.0.0:80 failed: port is already allocated":    PortTaken,
		"connected to the database, listening on address 10.0.0.2": Other,
	} {
		if got := TroubleOf(line); got != want {
			t.Errorf("%s: got %d, want %d", line, got, want)
		}
	}
}
