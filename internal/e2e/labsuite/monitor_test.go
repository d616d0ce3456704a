package labsuite

import (
	"os/exec"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func TestAContainerThatDiesGivesOneMessageThroughNtfyAndOneMoreWhenItIsBack(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Plant(t, "healthy")
	lab.Sh(t, `systemd-run -q -u ntfy-test ntfy serve --listen-http 127.0.0.1:2586
		mkdir -p /etc/labhand
		cat >/etc/labhand/mcp-servers.yaml <<END
hosts: {lab: {`+modules+`}}
state_dir: /var/lib/watch
notify: [{type: ntfy, url: "http://127.0.0.1:2586/lab/"}]
monitor: {every: 1s}
END
		systemd-run -q -u watch /share/labhand serve`)
	token := lab.Sh(t, "/share/labhand token add scraper")
	looks := func() { // until three more have ended
		for range 3 {
			lab.Await(t, `[[ $(cat /var/lib/watch/history/memory.* | cksum) != "`+lab.Sh(t, "cat /var/lib/watch/history/memory.* | cksum")+`" ]]`)
		}
	}
	const messages = `curl -fsS 'http://127.0.0.1:2586/lab/json?poll=1'`
	lab.Await(t, "test -e /var/lib/watch/history/memory.0 && "+messages)

	lab.Sh(t, `docker run -d --name jellyfin localhost/busybox sh -c 'test -e /ran && exec sleep 1000; touch /ran; echo database is locked; exit 3'`)
	lab.Await(t, messages+" | grep jellyfin")
	lab.Await(t, `curl -fsS -H 'Authorization: Bearer `+token+`' 127.0.0.1:8750/metrics | grep -Fx 'labhand_problems{kind="container",severity="critical"} 1'`)
	if out, err := lab.Try("/share/labhand call lab_overview --fail-on critical"); err == nil || !strings.Contains(out, "SINCE") {
		t.Errorf("got %v: %s", err, out)
	}
	lab.Sh(t, "systemctl restart watch")
	looks()
	lab.Sh(t, "docker start jellyfin")
	lab.Await(t, messages+" | grep resolved")
	looks()

	got := strings.Split(lab.Sh(t, messages), "\n")
	if len(got) != 2 || !strings.Contains(got[0], `"message":"critical: container jellyfin: `) || !strings.Contains(got[0], `"priority":4`) {
		t.Errorf("the phone got %q", got)
	}
	lab.Sh(t, `/share/labhand call lab_overview --fail-on warning
		/share/labhand call lab_timeline --json | grep -F '"evidence":["database is locked"]'
		! /share/labhand monitor --once`)
}

func TestTheTimerTakesALookAsItsAccount(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	for _, unit := range []string{"labhand-monitor@.service", "labhand-monitor@.timer"} {
		lab.Sh(t, "cp "+lab.Install(t, rig.Root()+"/systemd/"+unit)+" /etc/systemd/system/")
	}
	lab.Sh(t, "install /share/labhand /usr/bin/; useradd -m alice; systemctl enable --now labhand-monitor@alice.timer")
	lab.Await(t, `test $(stat -c %U /home/alice/.local/state/labhand/history/memory.1) = alice &&
		test $(systemctl show -P ActiveState labhand-monitor@alice) = inactive`)
}

const byHand = `printf '[Service]\nExecStart=/usr/bin/sleep 2000\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/mqtt.service
	systemctl daemon-reload; systemctl stop mqtt
	useradd -G docker guest
	mkdir -p /tmp/p/DEBIAN; printf 'Package: newcomer\nVersion: 1.2\nArchitecture: all\nMaintainer: x\nDescription: x\n' >/tmp/p/DEBIAN/control
	dpkg-deb -b /tmp/p /tmp/p.deb; dpkg -i /tmp/p.deb
	systemd-run -q busybox httpd -f -p 7000; until ss -Hltn | grep :7000; do sleep 0.1; done
	mount --mkdir -t tmpfs -o size=9m extra /mnt/extra
	docker tag localhost/busybox localhost/other:1
	cd /srv/wiki; sed -i 's/info/debug/; s/first-s3cret/other-s3cret/' compose.yaml; docker compose up -d 2>/dev/null; echo row >>data.db`

func TestWhatChangesByHandReachesTheTimeline(t *testing.T) {
	t.Parallel()
	lab := rig.BootOverSSH(t)
	lab.Plant(t, "healthy")
	lab.Sh(t, `printf '[Service]\nExecStart=/usr/bin/sleep 1000\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/mqtt.service
		systemctl enable -q --now mqtt
		mount --mkdir -t tmpfs -o size=50m cctv /srv/cctv; head -c 25M /dev/zero >/srv/cctv/film
		mkdir /srv/wiki; cd /srv/wiki; touch data.db
		echo 'services: {app: {image: localhost/busybox, command: [sleep, "1000"], stop_signal: SIGKILL, environment: {LOG_LEVEL: info, DB_PASSWORD: first-s3cret-71}}}' >compose.yaml
		docker compose up -d 2>/dev/null`)
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "files: {write: [/srv/wiki]}", Config: "expect: [wiki, web, old-wiki, ticker, ssh]\nrules: [{action: auto}]"}))
	agent.Run(t, "monitor", "--once")
	agent.Run(t, "monitor", "--once")
	agent.Call(t, "lab_timeline", `{"contains": "changed: "}`).Want(t, `{"total": 0}`)
	lab.Sh(t, byHand)
	agent.Finish(t, "systemd_disable", `{"unit": "docker-registry"}`).Want(t, `{"changed": true}`)
	for range 8 {
		lab.Sh(t, "head -c 1M /dev/zero >>/srv/cctv/film")
		agent.Run(t, "monitor", "--once")
	}

	agent.Call(t, "lab_timeline", `{"limit": 200, "contains": "changed: "}`).Want(t, `{"total": 3}`)
	for name, want := range map[string]string{
		"mqtt":            `{"kind": "unit", "what": "changed: active from true to false, its unit file changed", "request": null}`,
		"docker-registry": `{"kind": "unit", "what": "~^removed, by labhand's request", "request": "*"}`,
		"guest":           `{"kind": "account", "what": "~^added, with groups docker"}`,
		"newcomer":        `{"kind": "package", "what": "added, with version 1.2"}`,
		"7000":            `{"kind": "listener", "name": "7000/tcp"}`,
		"/mnt/extra":      `{"kind": "mount", "what": "~^added"}`,
		"other:1":         `{"kind": "image", "what": "~^added"}`,
		"wiki-app-1":      `{"kind": "container", "what": "changed: environment.LOG_LEVEL from info to debug, environment.DB_PASSWORD changed"}`,
		"compose.yaml":    `{"kind": "file", "what": "~^changed: bytes"}`,
	} {
		agent.Call(t, "lab_timeline", `{"contains": "`+name+`"}`).Want(t, `{"items": ["...", `+want+`]}`)
	}
	agent.Call(t, "lab_trend", `{"name": "/srv/cctv"}`).Want(t, `{"items": [{"days_until_full": ">0", "capacity": 0.049}]}`)
	agent.Call(t, "lab_trend", `{"name": "labhost"}`).Want(t, `{"items": ["...", {"kind": "host", "metric": "cpu_percent", "highest": ">0"}, {"metric": "memory_mb"}]}`)
	agent.Call(t, "lab_overview", "").Want(t, `{"items": ["...", {"kind": "expected", "name": "old-wiki"}, {"name": "/srv/cctv", "facts": "~full in about"}]}`).
		Want(t, `{"items": ["!", {"name": "wiki"}, {"name": "web"}, {"name": "ticker.service"}, {"name": "ssh.service"}]}`)
	if out, err := exec.Command("grep", "-r", "s3cret", agent.Dir+"/state/history").Output(); err == nil {
		t.Errorf("the history holds a secret: %s", out)
	}
}

func TestWhatIsExpectedIsMissedInAPartOfAStackAndUnderAStoppedEngine(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Plant(t, "healthy")
	lab.Sh(t, `mkdir /srv/wiki; cd /srv/wiki; idle='image: localhost/busybox, network_mode: none, stop_grace_period: 0s'
		echo "services: {app: {$idle, command: sleep 1d}, db: {$idle, command: sleep 1d, restart: always}, migrate: {$idle, command: 'true'}}" >compose.yaml
		docker compose up -d 2>&1; docker wait wiki-migrate-1`)
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: modules, Config: "expect: [wiki, web, app]"}))
	agent.Call(t, "lab_overview", "").Want(t, `{"items": []}`)
	lab.Sh(t, "docker stop wiki-db-1")
	agent.Call(t, "lab_overview", "").Want(t, `{"items": [{"kind": "expected", "name": "wiki", "facts": "~is without wiki-db-1$"}]}`)
	lab.Sh(t, "docker rm -f wiki-db-1 wiki-migrate-1")
	agent.Call(t, "lab_overview", "").Want(t, `{"items": [{"kind": "expected", "name": "wiki", "facts": "~is without db$"}]}`)
	lab.Sh(t, "docker kill web; systemctl stop docker.socket docker")
	agent.Call(t, "lab_overview", "").Want(t, `{"items": [{"severity": "critical", "name": "docker", "facts": "~not running.*wiki, web"}]}`)
}

func TestAnExpectedUnitIsJudgedByWhatItCanDoAndOneCauseIsOneRow(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Sh(t, `cd /etc/systemd/system; install='[Install]\nWantedBy=multi-user.target\n'
		printf "[Service]\nExecStart=/bin/sleep 1d\n$install" | tee jelly.service on-demand.service >never.service
		printf '[Socket]\nListenStream=/run/on-demand.sock\n' >on-demand.socket; printf '[Timer]\nOnUnitActiveSec=1h\n' >never.timer
		printf '#!/bin/sh\r\ntrue\r\n' >/srv/run.sh; chmod +x /srv/run.sh; printf '[Service]\nType=oneshot\nExecStart=/srv/run.sh\n' >windows.service
		echo 'none /mnt/nas nonesuch nofail 0 0' >>/etc/fstab; systemctl daemon-reload
		systemctl -q enable --now jelly; systemctl stop jelly; systemctl start on-demand.socket never.timer
		systemctl -q start mnt-nas.mount windows || true`)
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "files: {read: [/srv]}", Config: "expect: [jelly, on-demand, never.timer]\nignore: [/, /share, /var/lib/docker]"}))
	const rows = `{"name": "jelly.service", "severity": "critical"}, {"name": "never.timer", "facts": "~no next run"}, {"name": "/mnt/nas"}, {"name": "windows.service"}`
	agent.Call(t, "lab_overview", "").Want(t, `{"total": 4, "items": ["...", `+rows+`]}`)
	for range 3 {
		agent.Run(t, "monitor", "--once")
	}
	agent.Call(t, "lab_timeline", `{"contains": "jelly"}`).Want(t, `{"items": ["...", {"kind": "problem", "what": "~should be up"}]}`).Want(t, `{"items": ["!", {"what": "~enabled, but"}]}`)
	agent.Call(t, "systemd_logs", `{"unit": "windows"}`).Want(t, `{"next": {"tool": "host_file_read", "args": {"path": "/srv/run.sh"}}}`)
	agent.Call(t, "host_file_read", `{"path": "/srv/run.sh"}`).Want(t, `{"crlf": true}`)
}

func TestASilenceOnAStackCoversItsContainersAndAnEmptyDumpIsNoBackup(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Plant(t, "healthy")
	lab.Sh(t, `docker run --name photos-web-1 -l com.docker.compose.project=photos localhost/busybox false || true
		mkdir /srv/dumps; cd /srv/dumps; echo x >old.sql; touch -d '5 days ago' old.sql; touch new.sql .DS_Store`)
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "backups: {db: {path: /srv/dumps}}"}))
	agent.Run(t, "monitor", "--once")
	agent.Change(t, "lab_silence", `{"name": "photos", "duration": "1h"}`).Want(t, `{"note": null}`)
	agent.Change(t, "lab_silence", `{"name": "fotos", "duration": "1h"}`).Want(t, `{"note": "~no problem under this name"}`)
	agent.Call(t, "lab_overview", "").Want(t, `{"items": ["...", {"name": "photos-web-1", "silenced_until": "*"}, {"name": "db", "facts": "~5d old", "silenced_until": null}]}`)
}
