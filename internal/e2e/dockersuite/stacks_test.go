package dockersuite

import (
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
	"labhand/schema/jsontree"
)

// preview is a dry run, as a reply that can be matched.
func preview(t *testing.T, agent *rig.Agent, pattern string, call ...string) string {
	t.Helper()
	out := agent.Run(t, append([]string{"call", "--dry-run", "--json"}, call...)...)
	value, err := jsontree.Parse([]byte(out))
	if err == nil {
		err = rig.Match(pattern, value)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return out
}

const everyKey = `
mkdir -p /opt/stacks/all/sub; cd /opt/stacks/all
echo 'LEVEL=1' >.env; echo 'DB_PASSWORD=first-secret-11aa' >app.env; echo key >key; echo 'X=1' >sub/x.env
echo "services: {extra: {image: '$box', command: idle, network_mode: none, env_file: x.env}}" >sub/extra.yaml
stack all <<'YAML'
include: [sub/extra.yaml]
x-base: &base {image: "localhost/box:1", stop_grace_period: 1s}
services:
  app:
    <<: *base
    command: [idle, "0", "<a&b> $$X"]
    env_file: app.env
    environment: {LOG_LEVEL: "${LEVEL}", UNSET: null, a10: "1", a9: "2"}
    ports: ["8080:80", "127.0.0.1:5353:53/udp", "99"]
    expose: [33]
    volumes: ["./conf:/conf:ro", "data:/data", "/anonymous", {type: tmpfs, target: /scratch}]
    tmpfs: ["/run:size=1m"]
    mem_limit: 64m
    cpus: 0.1
    devices: ["/dev/null:/dev/nothing"]
    extra_hosts: ["nas:192.0.2.1"]
    healthcheck: {test: "test 1", interval: 90s}
    ulimits: {nofile: {soft: 100, hard: 200}}
    sysctls: [net.ipv4.ip_forward=1]
    logging: {options: {max-size: 1m}}
    networks: {back: {aliases: [other]}, default: {}}
    secrets: [key]
    cap_add: [NET_ADMIN]
    security_opt: ["no-new-privileges:true"]
    deploy: {resources: {reservations: {memory: 20m}}}
    restart: on-failure:3
    dns: 192.0.2.53
    labels: {tier: one}
    user: "0"
  side: {<<: *base, command: idle, network_mode: "service:app", volumes_from: [extra], env_file: app.env}
  debug: {<<: *base, profiles: [debug], environment: {TOKEN: "${ONLY_FOR_DEBUG}"}}
  unused: {<<: *base, profiles: [unused], env_file: never-written.env}
volumes: {data: {}}
networks: {back: {}}
secrets: {key: {file: ./key}}
YAML
cp -r /opt/stacks/all /srv/all.original`

func TestAPlanComparesWhatRunsWithWhatWouldRun(t *testing.T) {
	t.Parallel()
	w := bootPlain(t)
	w.sh(t, everyKey)
	agent := rig.Launch(t, w.setup(rig.Host{}))
	edit := func(t *testing.T, script string) {
		w.sh(t, "cd /opt/stacks/all; "+script)
		t.Cleanup(func() { w.sh(t, "cp -rT /srv/all.original /opt/stacks/all") })
	}
	t.Run("nothing differs, and a variable of a profile that is off blocks nothing", func(t *testing.T) {
		preview(t, agent, `{"details": null, "unseen": null, "effects": null}`, "docker_stack_update", "stack=all")
		preview(t, agent, `{"tier": "write"}`, "docker_stack_up", "stack=all")
		agent.Call(t, "docker_stack_up", `{"stack": "all", "service": "debug"}`).Fails(t, "conflict: .*blank: ONLY_FOR_DEBUG")
	})
	for script, lines := range map[string]string{
		`sed -i 's/^    cpus: 0.1/    cpus: 0.7\n    privileged: true/' compose.yaml`: `"- cpus: 0.1", "+ cpus: 0.7", "+ privileged: true"`,
		`sed -i '/cap_add\|devices:/d' compose.yaml`:                                  `"- cap_add: NET_ADMIN", "- devices: /dev/null:/dev/nothing:rwm"`,
		`sed -i 's/8080:80/8081:80/; s/\[other\]/[]/' compose.yaml`:                   `"- networks.all_back.aliases: other", "- ports: 8080:80", "+ ports: 8081:80"`,
		`echo LEVEL=2 >.env`:                                              `"- environment.LOG_LEVEL: 1", "+ environment.LOG_LEVEL: 2"`,
		`echo DB_PASSWORD=second-secret-22bb >app.env`:                    `"+ environment.DB_PASSWORD: changed"`,
		`sed -i 's#./conf:/conf:ro#${PWD}/etc:/conf#' compose.yaml`:       `"- volumes: /opt/stacks/all/conf:/conf:ro", "+ volumes: /opt/stacks/all/etc:/conf"`,
		`sed -i 's/{data: {}}/{data: {name: fresh}}/' compose.yaml`:       `"- volumes: all_data:/data", "+ volumes: fresh:/data"`,
		`sed -i 's#"/anonymous"#"/moved"#' compose.yaml`:                  `"~^- volumes: the anonymous volume \\w+:/anonymous", "+ volumes: a new anonymous volume:/moved"`,
		`sed -i 's/^    user:/    cpu_shares: 5\n&/' compose.yaml`:        `"+ cpu_shares: 5"`,
		`sed -i 's/^    user:/    pid: host\n&/; s/90s/1m/' compose.yaml`: `"- healthcheck.interval: 1m30s", "+ healthcheck.interval: 1m0s", "+ pid: host"`,
	} {
		t.Run(script, func(t *testing.T) {
			edit(t, script)
			out := preview(t, agent, `{"tier": "critical", "details": ["...", {"title": "~^app:", "diff": true, "lines": [`+lines+`]}]}`, "docker_stack_up", "stack=all")
			if strings.Contains(out, "-secret-") {
				t.Error(out)
			}
		})
	}
	t.Run("what can't be attributed is not passed over", func(t *testing.T) {
		edit(t, `sed -i '/logging:/d' compose.yaml`)
		preview(t, agent, `{"unseen": ["~config of app .* can't tell"], "details": [{"lines": ["~logging.options.max-size: 1m"]}]}`, "docker_stack_update", "stack=all")
	})
	t.Run("a running service notices an edit to an included file's env_file", func(t *testing.T) {
		agent.Call(t, "docker_stack_config", `{"stack": "all"}`).Want(t, `{"differences": null}`)
		edit(t, `echo X=2 >sub/x.env`)
		agent.Call(t, "docker_stack_config", `{"stack": "all"}`).Want(t, `{"differences": [{"title": "~^extra", "lines": ["+ environment.X: changed"]}]}`)
	})
	t.Run("a setting that was changed by hand is put back", func(t *testing.T) {
		w.sh(t, "docker update --restart always all-extra-1")
		preview(t, agent, `{"details": [{"lines": ["- restart: always"]}]}`, "docker_stack_up", "stack=all", "service=extra")
		agent.Change(t, "docker_stack_up", `{"stack": "all", "service": "extra"}`).Want(t, `{"changed": true}`)
		w.sh(t, `[[ $(field all-extra-1 HostConfig.RestartPolicy.Name) != always ]]`)
	})
	for name, script := range map[string]string{
		"an open quote":       `echo 'DB_PASSWORD="LEAK1abc' >.env`,
		"a line with no name": `echo 'LEAK2#abc!' >app.env`,
		"a $ in a password":   `sed -i 's/UNSET: null/DB_PASSWORD: "Xy$LEAK3tail"/' compose.yaml`,
		"a $ in .env":         `echo 'DB_PASSWORD=Xy$LEAK7tail' >>.env`,
		"a ${ in a password":  `sed -i 's/UNSET: null/DB_PASSWORD: "LEAK4${tail"/' compose.yaml`,
		"a * in a password":   `sed -i 's/UNSET: null/DB_PASSWORD: *LEAK5tail/' compose.yaml`,
		"a secret as a port":  `echo API_TOKEN=LEAK6abcdef >>.env; sed -i 's/"99"/"${API_TOKEN}"/' compose.yaml`,
	} {
		t.Run("Compose's error keeps the secret: "+name, func(t *testing.T) {
			edit(t, script)
			reply := agent.Call(t, "docker_stack_update", `{"stack": "all"}`).Fails(t, "failed: compose config|conflict: .*blank: one in line")
			if all := reply.Text + agent.Call(t, "lab_overview", "").Text + agent.Audit(t) + agent.Heard(); strings.Contains(strings.ToUpper(all), "LEAK") {
				t.Error(all)
			}
		})
	}
	t.Run("the overview has a row for as long as the files don't load", func(t *testing.T) {
		edit(t, `sed -i s/restart:/restrat:/ compose.yaml`)
		for range 2 {
			follow(t, agent, agent.Call(t, "lab_overview", "").Want(t, `{"items": [{"kind": "stack", "name": "all", "facts": "~restrat", "next": {"tool": "docker_stack_config"}}]}`))
		}
		agent.Call(t, "docker_stack_config", `{"stack": "all"}`).Want(t, `{"loads": false, "error": "~restrat"}`)
		two := rig.Launch(t, w.setup(rig.Host{}).With(`hosts: {other: {modules: [docker], docker: "unix:///run/empty.sock"}}`))
		w.sh(t, `systemd-run -q node -e 'require("http").createServer((_, reply) => reply.end("[]")).listen("/run/empty.sock")'; await test -S /run/empty.sock`)
		two.Call(t, "docker_stack_update", `{"stack": "all"}`).Fails(t, "failed: compose config failed")
		rig.Launch(t, w.setup(rig.Host{Config: "rules: [{target: all, action: deny}]"})).Call(t, "docker_stack_update", `{"stack": "all"}`).Fails(t, "denied")
		w.sh(t, "cp -rT /srv/all.original /opt/stacks/all")
		agent.Call(t, "lab_overview", "").Want(t, `{"items": [], "skipped": null}`)
	})
}

func TestNoMountMovesUnasked(t *testing.T) {
	t.Parallel()
	w := &world{lab: rig.BootOverSSH(t)}
	w.sh(t, `image $box 1
		mounting() { echo "services: {app: {image: '$box', command: idle, network_mode: none, volumes: ['$1:/data']}}"; }
		mounting '${PWD}/data' | stack here
		mounting '~/data' | HOME=/home/olga stack home
		mounting '/srv/$USER' | USER=olga stack user
		mounting '${DATA:-./data}' | DATA=/srv/pool stack shell
		mkdir /opt/stacks/indirect; echo 'DATA=${HOME}/data' >/opt/stacks/indirect/.env
		mounting '${DATA}' | HOME=/home/olga stack indirect
		mounting '~/data' | HOME=/root stack own
		mounting '~/data' | files unseen`)
	agent := rig.Launch(t, w.setup(rig.Host{Keys: "stacks: [/opt/stacks]"}))
	for _, stack := range []string{"here", "own"} {
		agent.Change(t, "docker_stack_update", `{"stack": "`+stack+`"}`).Want(t, `{"changed": false}`)
	}
	for stack, variable := range map[string]string{"home": "HOME", "user": "USER", "shell": "DATA", "indirect": "HOME"} {
		agent.Call(t, "docker_stack_update", `{"stack": "`+stack+`"}`).Fails(t, `conflict: the mount /data of app would move from .* depends on \$`+variable)
	}
	agent.Call(t, "docker_stack_up", `{"stack": "unseen"}`).Fails(t, `conflict: the mount /data of app would be /root/data`)
	w.sh(t, "echo DATA=/srv/other >/opt/stacks/shell/.env")
	preview(t, agent, `{"details": [{"lines": ["- volumes: /srv/pool:/data", "+ volumes: /srv/other:/data"]}]}`, "docker_stack_update", "stack=shell")
}

func TestSharedNetworks(t *testing.T) {
	t.Parallel()
	w := bootPlain(t)
	w.sh(t, `publish vpn:1 1; stack arr <<-YAML
			services:
			  vpn: {image: "$registry/vpn:1", command: idle, ports: ["8090:80"]}
			  qbit: {image: "$box", command: idle, network_mode: "service:vpn"}
		YAML
		run guest --network container:arr-vpn-1 -v /kept $box idle; docker exec guest touch /kept/data`)
	agent := rig.Launch(t, w.setup(rig.Host{}))
	const connected = "online arr-qbit-1; online guest; docker exec guest test -e /kept/data"

	t.Run("a rule for a sharer holds", func(t *testing.T) {
		guarded := rig.Launch(t, w.setup(rig.Host{Config: "rules: [{target: guest, action: deny}]"}))
		for _, tool := range []string{"stop", "restart", "update", "down"} {
			guarded.Call(t, "docker_stack_"+tool, `{"stack": "arr"}`).Fails(t, "denied")
		}
		rig.Launch(t, w.setup(rig.Host{Config: "protected: [qbit]"})).Call(t, "docker_stop", `{"container": "arr-vpn-1"}`).Fails(t, "approval_required: .*TOTP")
	})
	t.Run("an update of the owner alone reconnects them, and leaves no difference", func(t *testing.T) {
		w.sh(t, "publish vpn:1 2")
		agent.Change(t, "docker_stack_update", `{"stack": "arr", "service": "vpn"}`).Want(t, `{"changed": true, "reconnected": ["arr-qbit-1", "guest"]}`)
		w.sh(t, connected+`; id=$(field arr-qbit-1 Id); cd /opt/stacks/arr; compose up -d 2>&1; is arr-qbit-1 Id "$id"`)
		agent.Call(t, "docker_stack_config", `{"stack": "arr"}`).Want(t, `{"differences": null, "notes": null}`)
	})
	t.Run("so does a rollback after an update that died", func(t *testing.T) {
		w.sh(t, "broken vpn:1")
		agent.Change(t, "docker_stack_update", `{"stack": "arr", "on_failure": "rollback"}`).Fails(t, "failed: .*was rolled back")
		w.sh(t, connected+`; [[ $(docker exec arr-vpn-1 cat /version) == 'vpn:1 2' ]]`)
	})
	t.Run("the overview names those that a restart by hand has cut off", func(t *testing.T) {
		agent.Call(t, "lab_overview", "").Want(t, `{"items": []}`)
		agent.Call(t, "docker_inspect", `{"container": "arr-vpn-1"}`).Want(t, `{"network_shared_by": ["arr-qbit-1", "guest"]}`)
		agent.Call(t, "docker_inspect", `{"container": "guest"}`).Want(t, `{"shares_network_of": "arr-vpn-1"}`)
		w.sh(t, "docker restart arr-vpn-1")
		follow(t, agent, agent.Call(t, "lab_overview", "").Want(t, `{"items": [{"name": "arr-qbit-1", "facts": "~^cut off: arr-vpn-1.* has restarted"}, {"name": "guest"}]}`))
		agent.Change(t, "docker_stack_restart", `{"stack": "arr"}`).Want(t, `{"reconnected": ["guest"]}`)
		w.sh(t, connected)
	})
	t.Run("and those whose owner was replaced, which an up cures as a write", func(t *testing.T) {
		w.sh(t, "docker rm -f guest; cd /opt/stacks/arr; compose up -d --force-recreate --no-deps vpn 2>&1")
		agent.Call(t, "lab_overview", "").Want(t, `{"items": [{"name": "arr-qbit-1", "facts": "~^cut off: .*replaced"}]}`)
		preview(t, agent, `{"tier": "write", "plan": "~recreate qbit"}`, "docker_stack_up", "stack=arr")
		agent.Change(t, "docker_stack_up", `{"stack": "arr"}`).Want(t, `{"changed": true}`)
		w.sh(t, "online arr-qbit-1")
	})
	t.Run("as it does for another stack's service, which keeps its dependencies", func(t *testing.T) {
		w.sh(t, `stack tv <<-YAML
				services:
				  db: {image: "$box", command: idle, network_mode: none}
				  app: {image: "$box", command: idle, network_mode: "container:arr-vpn-1", depends_on: [db]}
			YAML
			field tv-db-1 Id >/run/db; cd /opt/stacks/arr; compose up -d --force-recreate 2>&1`)
		agent.Change(t, "docker_stack_up", `{"stack": "tv"}`).Want(t, `{"containers": [{"changed": true}, {"changed": false}]}`)
		w.sh(t, `online tv-app-1; is tv-db-1 Id "$(cat /run/db)"; [[ $(field tv-app-1 Config.Labels) == *depends_on:db* ]]`)
	})
}

func TestStacksAsPeopleKeepThem(t *testing.T) {
	t.Parallel()
	w := bootPlain(t)
	agent := rig.Launch(t, w.setup(rig.Host{}))

	t.Run("an optional dependency that fails holds nothing back", func(t *testing.T) {
		w.sh(t, `stack site <<-YAML
			services:
			  cache: {image: "$box", network_mode: none, command: "test 1 = 2"}
			  app: {image: "$box", network_mode: none, command: idle, depends_on: {cache: {condition: service_started, required: false}}}
		YAML`)
		agent.Change(t, "docker_stack_restart", `{"stack": "site"}`).Fails(t, "failed: site-cache-1 started and died.* site-app-1 is running")
	})
	t.Run("two projects of one name are told apart", func(t *testing.T) {
		w.sh(t, `for app in wiki photos; do
			mkdir -p /srv/$app/docker; cd /srv/$app/docker; sleep 1
			echo "services: {$app: {image: '$box', network_mode: none, command: idle}}" >compose.yaml; compose up -d 2>&1
		done`)
		agent.Call(t, "docker_stacks", `{"stack": "docker"}`).Want(t, `{"items": [{"files": ["~photos", "~wiki"], "note": "~wiki was started from /srv/wiki"}]}`)
		agent.Call(t, "docker_stack_update", `{"stack": "docker"}`).Fails(t, "conflict: two projects are called docker: wiki comes from /srv/wiki")
		preview(t, agent, `{"plan": "~from /srv/wiki/docker/compose.yaml: .* wiki"}`, "docker_stack_update", "stack=docker", "service=wiki")
	})
	t.Run("a stack that went down by hand comes back as a write, unless it was edited", func(t *testing.T) {
		w.sh(t, `echo "services: {app: {image: '$box', network_mode: none, command: idle, volumes: ['./data:/data']}}" | stack uptime`)
		agent.Call(t, "lab_overview", "")
		w.sh(t, "cd /opt/stacks/uptime; compose down 2>&1")
		agent.Call(t, "docker_stacks", `{"stack": "uptime"}`).Want(t, `{"items": [{"state": "down", "files": ["/opt/stacks/uptime/compose.yaml"]}]}`)
		follow(t, agent, agent.Call(t, "lab_find", `{"query": "uptime"}`).Want(t, `{"items": [{"kind": "stack", "facts": "down"}]}`))
		preview(t, agent, `{"tier": "write", "details": null}`, "docker_stack_up", "stack=uptime")
		w.sh(t, "sed -i 's#./data#/etc#' /opt/stacks/uptime/compose.yaml")
		preview(t, agent, `{"tier": "critical", "details": [{"lines": ["- volumes: /opt/stacks/uptime/data:/data", "+ volumes: /etc:/data"]}]}`, "docker_stack_up", "stack=uptime")
	})
	t.Run("stacks are found under the names that Compose gives them", func(t *testing.T) {
		w.sh(t, `mkdir -p /srv/found/{My.App,named,env,notes}; cd /srv/found; one="services: {app: {image: '$box'}}"
			echo "$one" | tee My.App/docker-compose.yml My.App/docker-compose.override.yml env/a.yml >env/compose.yaml
			printf '\xef\xbb\xbfname: titled\r\n%s\r\n' "$one" >named/compose.yml
			printf 'COMPOSE_PROJECT_NAME="set"\r\nCOMPOSE_FILE=a.yml\r\n' >env/.env; touch notes/.env`)
		rig.Launch(t, w.setup(rig.Host{Keys: "stacks: [/srv/found/]"})).Call(t, "docker_stacks", "").Want(t, `{"items": [{"name": "docker"},
			{"name": "myapp", "state": "down", "files": ["~compose.yml", "~override"]}, {"name": "set", "files": ["/srv/found/env/a.yml"]}, {"name": "site"}, {"name": "titled"}]}`)
	})
	t.Run("a failing stack does not replace a healthy record, whose image outlives a prune", func(t *testing.T) {
		w.sh(t, `publish paper:1 1; echo "services: {app: {image: '$registry/paper:1', network_mode: none, command: idle, restart: always}}" | stack paper; broken paper:1`)
		agent.Change(t, "docker_stack_update", `{"stack": "paper"}`).Fails(t, "failed: .*docker_stack_rollback")
		w.sh(t, "broken paper:1; await restarted paper-app-1")
		agent.Change(t, "docker_stack_update", `{"stack": "paper"}`).Fails(t, "failed")
		agent.Change(t, "docker_prune", `{"kind": "images"}`).Want(t, `{"count": 1}`)
		w.sh(t, "systemctl stop docker-registry")
		preview(t, agent, `{"tier": "write"}`, "docker_stack_rollback", "stack=paper")
		agent.Change(t, "docker_stack_rollback", `{"stack": "paper"}`).Want(t, `{"changed": true}`)
		agent.Change(t, "docker_stack_rollback", `{"stack": "paper"}`).Want(t, `{"changed": false}`)
		w.sh(t, `[[ $(docker exec paper-app-1 cat /version) == 'paper:1 1' ]]`)
	})
	t.Run("a runaway log is found, emptied, and can be read afterwards", func(t *testing.T) {
		w.sh(t, `useradd -G docker member
			flood='line=$(head -c 8000 /dev/zero | tr "\0" x); for i in $(seq 13500); do echo $line; done; while :; do echo alive; sleep 0.5; done'
			run chatty --log-opt max-size=1g $box sh -c "$flood"; run zigbee $box sh -c "$flood"
			calm() { [[ $(docker logs --tail 1 $1) == alive ]]; }; await calm zigbee; await calm chatty; field zigbee State.StartedAt >/run/started`)
		agent.Call(t, "lab_overview", "").Want(t, `{"items": [{"name": "site-cache-1"}, {"name": "zigbee", "severity": "warning", "facts": "~log has 1\\d\\d MB"}]}`)
		agent.Finish(t, "docker_disk_usage", "").Want(t, `{"items": ["...", {"kind": "logs", "size_mb": ">200", "largest": ["...", {"name": "zigbee", "size_mb": ">100"}]}]}`)
		member := rig.Launch(t, w.setup(rig.Host{User: "member"}))
		member.Finish(t, "docker_disk_usage", "").Want(t, `{"skipped": [{"source": "container logs"}]}`)
		member.Call(t, "docker_log_truncate", `{"container": "zigbee"}`).Fails(t, "conflict: .*may not write")
		agent.Change(t, "docker_log_truncate", `{"container": "zigbee"}`).Want(t, `{"freed_mb": ">100", "note": "~max-size"}`)
		w.sh(t, `is zigbee State.StartedAt "$(cat /run/started)"; await grep -q alive "$(field zigbee LogPath)"`)
		agent.Call(t, "docker_logs", `{"container": "zigbee", "limit": 1}`).Want(t, `{"items": [{"text": "alive"}]}`)
	})
	t.Run("a long prune shows every name", func(t *testing.T) {
		w.sh(t, `for i in {10..41}; do docker create --name few$i $box idle; done`)
		preview(t, agent, `{"plan": "~and 3 others", "details": [{"lines": ["...", "few10", "few41", "site-cache-1"]}]}`, "docker_prune", "kind=containers")
	})
}
