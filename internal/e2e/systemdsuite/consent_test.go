package systemdsuite

import (
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

const unitHelpers = `unit() { mkdir -p $(dirname /etc/systemd/system/$1); printf '%s\n' "${@:2}" >/etc/systemd/system/$1; }
once=('[Service]' Type=oneshot RemainAfterExit=yes)
job=('[Service]' Type=oneshot)
idle=('[Service]' 'ExecStart=/bin/sleep 1d')
`

const chainWorld = unitHelpers + `image=$(docker inspect -f '{{.Config.Image}}' web)
mkdir -p /srv/vault
echo "services: {db: {image: '$image', command: [sleep, '1000'], stop_signal: SIGKILL, network_mode: none, volumes: ['data:/data']}}
volumes: {data: {}}" >/srv/vault/compose.yaml
unit vault.service "${once[@]}" WorkingDirectory=/srv/vault 'ExecStart=/usr/bin/docker compose up -d' 'ExecStop=/usr/bin/docker compose down -v'
unit stack.service "${once[@]}" 'ExecStart=/bin/sh -c "cd /srv/vault && docker compose up -d"' 'ExecStop=/usr/bin/docker compose -f /srv/vault/compose.yaml down'
printf '#!/bin/sh\ndocker volume rm old\n' >/usr/local/bin/tidy; chmod +x /usr/local/bin/tidy
unit tidy.service "${job[@]}" ExecStart=/usr/local/bin/tidy
unit prune.service "${job[@]}" 'ExecStart=/usr/bin/docker system prune -af'
unit prune.timer '[Timer]' OnCalendar=yearly
unit stop-all.service "${job[@]}" 'ExecStartPre=/bin/sh -c "docker stop web $(docker ps -q)"' ExecStart=/bin/true
unit victim.service "${idle[@]}"
unit leaner.service '[Unit]' Requires=victim.service "${idle[@]}"
unit killer.service "${job[@]}" 'ExecStart=/usr/bin/systemctl stop victim'
unit pauser.service "${job[@]}" 'ExecStartPre=/usr/bin/systemctl stop victim' ExecStart=/bin/true 'ExecStopPost=/usr/bin/systemctl start victim'
unit globber.service "${job[@]}" 'ExecStart=/usr/bin/systemctl stop vic*'
unit foe.service '[Unit]' Conflicts=victim.service "${idle[@]}"
unit chained.service '[Unit]' OnSuccess=foe.service "${job[@]}" ExecStart=/bin/true
unit fragile.service '[Unit]' OnFailure=killer.service "${idle[@]}"
echo 'TOKEN=env-s3cret-1a2b3c' >/etc/app.env
unit base.service "${idle[@]}"
unit app.service '[Unit]' Requires=base.service "${idle[@]}" EnvironmentFile=/etc/app.env 'ExecStartPre=/bin/echo env-s3cret-1a2b3c'
unit lacking.service "${idle[@]}" EnvironmentFile=-/etc/optional.env EnvironmentFile=/srv/vault/gone.env
systemctl daemon-reload
for name in vault stack victim leaner; do systemctl start $name; done`

func TestAUnitsPlanShowsWhatItRunsAndSetsOff(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Plant(t, "healthy")
	lab.Sh(t, chainWorld)
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "files: {read: [/srv]}"}))

	t.Run("reach", func(t *testing.T) {
		for _, c := range []struct{ tool, unit, want string }{
			{"systemd_stop", "vault", `{"tier": "critical", "details": ["...", {"lines": ["ExecStop=/usr/bin/docker compose down -v"]}], "effects": [{"what": "~deleted"}]}`},
			{"systemd_restart", "stack", `{"tier": "write", "details": ["...", {"lines": ["/srv/vault/compose.yaml"]}], "effects": [{"what": "~made again"}], "unseen": null}`},
			{"systemd_start", "tidy", `{"tier": "critical", "unseen": ["...", "~runs /usr/local/bin/tidy"]}`},
			{"systemd_start", "prune.timer", `{"tier": "critical", "effects": [{"name": "prune.service", "what": "~when prune.timer triggers"}], "unseen": ["~does not list"]}`},
			{"systemd_start", "stop-all", `{"effects": [{"name": "web", "down": true}], "unseen": ["~can't tell on which containers"]}`},
			{"systemd_start", "killer", `{"effects": [{"name": "victim.service", "down": true}, {"name": "leaner.service", "down": true}], "unseen": null}`},
			{"systemd_start", "pauser", `{"effects": [{"name": "victim.service", "what": "~started again", "down": null}, {"name": "leaner.service", "down": true}]}`},
			{"systemd_start", "globber", `{"effects": null, "unseen": ["~can't tell on which units"]}`},
			{"systemd_start", "chained", `{"effects": [{"name": "foe.service"}, {"name": "victim.service", "what": "~conflict with foe.service, when chained.service ends", "down": true}, {"name": "leaner.service"}]}`},
			{"systemd_start", "fragile", `{"effects": ["...", {"name": "victim.service", "what": "~if fragile.service fails", "down": true}]}`},
			{"systemd_start", "app", `{"details": [{"lines": ["~echo .*redacted", "*"]}, {"title": "base.service runs"}]}`},
		} {
			agent.Preview(t, c.tool, "unit="+c.unit).Want(t, c.want)
		}
		rig.Launch(t, lab.Setup(rig.Host{Config: "rules: [{object: leaner, action: deny}]"})).Call(t, "systemd_start", `{"unit": "chained"}`).Fails(t, "denied: .*leaner")
	})
	t.Run("an approval ends with a change to any file behind it", func(t *testing.T) {
		for _, c := range []struct{ tool, unit, drift string }{
			{"systemd_start", "app", "echo Nice=3 >>/etc/systemd/system/base.service; systemctl daemon-reload"},
			{"systemd_start", "app", "echo A=1 >>/etc/app.env"},
			{"systemd_stop", "leaner", "unit leaner.service.d/a.conf [Service] ExecStop=/bin/true; systemctl daemon-reload"},
			{"systemd_restart", "stack", "echo '# edited' >>/srv/vault/compose.yaml"},
			{"systemd_restart", "stack", "echo 'services: {}' >/srv/vault/compose.override.yaml"},
			{"systemd_restart", "stack", "echo A=1 >/srv/vault/.env"},
			{"systemd_start", "tidy", "echo true >>/usr/local/bin/tidy"},
		} {
			args := `{"unit": "` + c.unit + `"}`
			asked := agent.Call(t, c.tool, args)
			agent.Approve(t, asked)
			lab.Sh(t, unitHelpers+c.drift)
			if again := agent.Call(t, c.tool, args).Fails(t, "approval_required"); again.Request(t) == asked.Request(t) {
				t.Errorf("%s: the request stands", c.drift)
			}
		}
	})
	t.Run("a stop that deletes data has no undo", func(t *testing.T) {
		agent.Change(t, "systemd_stop", `{"unit": "vault"}`).Want(t, `{"changed": true, "undo": null}`)
	})
	t.Run("an edited unit is not restarted with its old settings", func(t *testing.T) {
		lab.Sh(t, unitHelpers+"unit leaner.service.d/b.conf [Service] Nice=7")
		agent.Call(t, "systemd_restart", `{"unit": "leaner"}`).Fails(t, "conflict: .*old settings.*systemd_daemon_reload")
		agent.Change(t, "lab_plan", `{"steps": [{"tool": "systemd_daemon_reload"}, {"tool": "systemd_restart", "args": {"unit": "leaner"}}]}`).Want(t, `{"changed": true}`)
		lab.Sh(t, "test $(cut -d' ' -f19 /proc/$(systemctl show -P MainPID leaner)/stat) = 7")
		// After this systemd says of every unit that it needs a reload.
		lab.Sh(t, unitHelpers+`unit extra.service "${idle[@]}" [Install] WantedBy=multi-user.target
			busctl call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager EnableUnitFiles asbb 1 extra.service false false`)
		agent.Preview(t, "systemd_restart", "unit=leaner").Want(t, `{"unseen": ["~needs a daemon-reload"]}`)
		lab.Sh(t, "systemctl daemon-reload")
	})
	t.Run("a missing environment file is named", func(t *testing.T) {
		agent.Change(t, "systemd_start", `{"unit": "lacking"}`).Fails(t, "failed: .*EnvironmentFile /srv/vault/gone.env does not exist")
		agent.Call(t, "systemd_logs", `{"unit": "lacking"}`).Want(t, `{"next": {"tool": "systemd_unit"}}`)
		agent.Call(t, "systemd_unit", `{"unit": "lacking"}`).Want(t, `{"problem": "~gone.env", "missing_environment_files": ["/srv/vault/gone.env"], "next": {"args": {"path": "/srv/vault"}}}`)
	})
	t.Run("a log in a namespace of its own is read", func(t *testing.T) {
		lab.Sh(t, `systemd-run -q -u metrics -p LogNamespace=metrics sh -c 'echo one; echo the database is corrupt; exec sleep 1d'`)
		lab.Await(t, "journalctl --namespace=metrics -u metrics | grep ' the database is corrupt'")
		newest := agent.Call(t, "systemd_logs", `{"unit": "metrics", "limit": 1}`).Want(t, `{"items": [{"text": "the database is corrupt"}], "more": true}`)
		agent.Call(t, "systemd_logs", `{"unit": "metrics", "cursor": "`+newest.JSON.Get("cursor").Text+`"}`).Want(t, `{"items": ["...", {"text": "one"}]}`)
		agent.Call(t, "systemd_logs", `{"contains": "corrupt"}`).Want(t, `{"items": ["...", {"text": "the database is corrupt"}]}`)
	})
	t.Run("a damaged file of the journal is named", func(t *testing.T) {
		const file = `"$(dirname "$(find /var/log/journal /run/log/journal -name system.journal | grep -v metrics | head -1)")/system@cut.journal"`
		lab.Sh(t, "yes | head -c 65536 >"+file+" || true")
		defer lab.Sh(t, "rm "+file)
		const named = `{"source": "~1 file of the journal", "reason": "~system@cut.journal"}`
		agent.Call(t, "systemd_logs", `{"limit": 1}`).Want(t, `{"items": [{}], "skipped": [`+named+`]}`)
		agent.Call(t, "lab_timeline", "").Want(t, `{"skipped": ["...", `+named+`]}`)
	})
	t.Run("a restart of the engine does to each container what the plan says", func(t *testing.T) {
		lab.Sh(t, `image=$(docker inspect -f '{{.Config.Image}}' web); docker rm -f $(docker ps -aq)
			run() { docker run -d --network none --name $1 --restart $2 $image sh -c "trap 'exit $3' TERM; sleep 1000 & wait"; }
			run a-always always 0; run b-unless unless-stopped 0; run c-failed on-failure 1; run d-clean on-failure 0; run e-fails on-failure 1; run f-ends on-failure 0
			docker create --name g-never --restart always $image true; sleep 1; docker stop a-always b-unless c-failed d-clean`)
		agent.Preview(t, "systemd_restart", "unit=docker").Want(t, `{"effects": [{"name": "e-fails", "what": "~again unless it exits with 0"}, {"name": "f-ends"},
			{"name": "a-always", "what": "~is started"}, {"name": "c-failed", "what": "~is started"}]}`)
		agent.Change(t, "systemd_restart", `{"unit": "docker"}`).Want(t, `{"changed": true}`)
		if up := strings.Fields(lab.Sh(t, "docker ps --format '{{.Names}}' | sort")); strings.Join(up, " ") != "a-always c-failed e-fails" {
			t.Errorf("these run: %s", up)
		}
	})
}
