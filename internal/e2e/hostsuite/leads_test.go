package hostsuite

import (
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func waysToTheCause(t *testing.T, lab *rig.Lab) {
	lab.Sh(t, `mkdir -p /var/log/named-log /etc/site; cd /etc/systemd/system
		unit() { name=$1; shift; printf '%s\n' '[Service]' "$@" >$name.service; }
		printf 'events {}\nhttp { servr {} }\n' >/etc/site/typo.conf
		printf 'events {}\nhttp { server { listen 8080; } }\n' >/etc/site/busy.conf
		printf 'echo no licence >>/var/log/named-log/log.main; exit 1\n' >/etc/site/run
		unit redirected "ExecStart=/bin/sh -c 'echo unknown parameter >>/var/log/other.txt; exit 1'"
		unit appended "ExecStart=/bin/sh -c 'echo bad key >&2; exit 1'" StandardError=append:/var/log/%N.err
		unit named-log 'ExecStart=/bin/sh /etc/site/run'
		unit typo 'ExecStart=/usr/sbin/nginx -c /etc/site/typo.conf'
		unit clash 'ExecStart=/usr/sbin/nginx -c /etc/site/busy.conf'
		systemctl start redirected appended named-log typo clash
		mount --mkdir -t tmpfs -o size=2m deep /mnt/deep; mkdir -p /mnt/deep/a/b/c/d/e; head -c 2M /dev/zero >/mnt/deep/a/b/c/d/e/core
		mount --mkdir -t tmpfs -o size=2m held /mnt/held
		systemd-run -q -u keeper sh -c 'exec 3>/mnt/held/x; head -c 2M /dev/zero >&3; rm /mnt/held/x; touch /run/kept; exec sleep infinity'`)
	lab.Await(t, `test -e /run/kept && for u in redirected appended named-log typo clash; do journalctl -u $u | grep 'Failed with result' || exit 1; done`)
	setup := lab.Setup(rig.Host{Keys: "files: {read: [/etc, /var/log]}"})
	overview := rig.Launch(t, setup).Call(t, "lab_overview", "")
	agent := rig.Launch(t, setup, "--result-bytes", "2000")
	agent.Call(t, "systemd_logs", `{"unit": "appended", "contains": "bad key"}`).Want(t, `{"items": [], "skipped": [{"source": "what appended.service prints"}]}`)
	causes := map[string]string{
		"redirected.service": "unknown parameter", "appended.service": "bad key", "named-log.service": "no licence", "typo.service": "http { servr",
		"clash.service": "shop.service", "/mnt/deep": `"name":"core"`, "/mnt/held": "keeper.service", "/etc/cron.d/sync:2": `"text":"token expired"`,
	}
	for _, row := range overview.JSON.Get("items").Items {
		name, next := row.Get("name").Text, row.Get("next")
		for range 3 {
			if cause := causes[name]; cause != "" && !next.IsNull() {
				reply := agent.Finish(t, next.Get("tool").Text, string(next.Get("args").JSON())).Want(t, `{}`)
				if next = reply.JSON.Get("next"); strings.Contains(reply.Text, cause) {
					delete(causes, name)
				}
			}
		}
	}
	if len(causes) > 0 {
		t.Errorf("next does not lead to %q", causes)
	}
	lab.Sh(t, "systemctl reset-failed")
}
