- name: compose-typo
  complaint: I can't update Mealie. Compose prints an error.
  cause: A misspelt key in the Compose file of a stack that still runs.
  words: ["restrat: unless-stopped"]
  scene: |
    stack mealie <<'Y'
    services:
      app: {image: "app:1", restart: unless-stopped}
    Y
    sed -i s/restart:/restrat:/ /opt/stacks/mealie/compose.yaml
  row: {kind: stack, name: mealie}
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/mealie/compose.yaml, old: restrat, new: restart}}
  check: compose mealie config -q

- name: compose-indentation
  complaint: Compose refuses FreshRSS since I added a port.
  cause: A line of the Compose file is indented with a tab.
  words: ['\tports']
  scene: |
    stack freshrss <<'Y'
    services:
      app:
        image: app:1
    Y
    printf '\tports: ["8201:80"]\n' >>/opt/stacks/freshrss/compose.yaml
  row: {kind: stack, name: freshrss}
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/freshrss/compose.yaml, old: "\tports", new: "    ports"}}
    - {tool: docker_stack_up, args: {stack: freshrss}}
  check: serves localhost:8201

- name: compose-down
  complaint: Gitea is gone. It is not even among the stopped containers.
  cause: The stack was taken down with compose down.
  words: [gitea, down]
  config: {expect: [gitea]}
  scene: |
    stack gitea <<'Y'
    services:
      app: {image: "app:1", restart: unless-stopped, ports: ["8202:80"], volumes: ["data:/data"]}
    volumes: {data: {}}
    Y
    docker exec gitea-app-1 touch /data/repository
    compose gitea down -t 0
  row: {kind: expected, name: gitea}
  cure:
    - {tool: docker_stack_up, args: {stack: gitea}}
  check: serves localhost:8202 && docker exec gitea-app-1 test -e /data/repository

- name: stopped-behind-url
  complaint: http://uptime.lab:8203 does not open.
  cause: The container that publishes the port was stopped by hand.
  words: [uptime-app-1, '"state":"exited"']
  config: {network: {watch: ["http://uptime.lab:8203"]}}
  scene: |
    name uptime.lab
    stack uptime <<'Y'
    services:
      app: {image: "app:1", restart: unless-stopped, ports: ["8203:80"]}
    Y
    await serves localhost:8203
    docker stop uptime-app-1 >/dev/null
  row: {kind: url, name: uptime.lab}
  cure:
    - {tool: docker_restart, args: {container: uptime-app-1}}
  check: serves uptime.lab:8203

- name: wrong-container-port
  complaint: I installed Linkding, and http://links.lab:8204 gives an empty reply.
  cause: The published port leads to 80, and the app listens on 9090.
  words: [listening on 9090, "8204:80"]
  config: {network: {watch: ["http://links.lab:8204"]}}
  scene: |
    name links.lab
    stack linkding <<'Y'
    services:
      app: {image: "app:1", restart: unless-stopped, ports: ["8204:80"], command: [sh, -c, 'echo listening on $$((9000 + 90)); exec serve 9090']}
    Y
    await says listening docker logs linkding-app-1
  row: {kind: url, name: links.lab}
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/linkding/compose.yaml, old: "8204:80", new: "8204:9090"}}
    - {tool: docker_stack_up, args: {stack: linkding}}
  check: serves links.lab:8204

- name: port-taken-by-container
  complaint: I added Dozzle from its example file, and it does not start.
  cause: Another container already publishes that port.
  words: [already allocated, adminer]
  scene: |
    [[ $(docker images -q app:1) ]] || image app:1
    docker run -d --name adminer -p 8208:80 app:1 >/dev/null
    ! stack dozzle 2>/dev/null <<'Y'
    services:
      app: {image: "app:1", restart: unless-stopped, ports: ["8208:80"]}
    Y
  row: {kind: container, name: dozzle-app-1}
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/dozzle/compose.yaml, old: "8208", new: "8209"}}
    - {tool: docker_stack_up, args: {stack: dozzle}}
  check: serves localhost:8208 && serves localhost:8209

- name: bad-update
  complaint: Paperless has been down since you updated it.
  cause: The new image fails in a migration.
  words: [migration 0042 failed]
  scene: |
    publish paperless:latest
    stack paperless <<'Y'
    services:
      app: {image: "localhost:5000/paperless:latest", restart: unless-stopped, ports: ["8205:80"]}
    Y
    await serves localhost:8205
    good=$(docker image inspect -f '{{.Id}}' localhost:5000/paperless)
    publish paperless:latest 'echo "paperless 2.14: migration 0042 failed"; exit 1'
    docker tag "$good" localhost:5000/paperless:latest
  trigger: {tool: docker_stack_update, args: {stack: paperless}}
  settled: loops paperless-app-1
  row: {kind: container, name: paperless-app-1}
  cure:
    - {tool: docker_stack_rollback, args: {stack: paperless}}
  check: serves localhost:8205

- name: bad-automatic-update
  complaint: Vikunja broke overnight. Watchtower updates it.
  cause: The tag latest moved to a version that refuses the old database.
  words: [needs a newer database]
  scene: |
    publish vikunja:0.24
    publish vikunja:latest 'echo "vikunja 1.0 needs a newer database than 0.24 made"; exit 1'
    stack vikunja <<'Y'
    services:
      app: {image: "localhost:5000/vikunja:latest", restart: unless-stopped, ports: ["8206:80"]}
    Y
    await loops vikunja-app-1
  row: {kind: container, name: vikunja-app-1}
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/vikunja/compose.yaml, old: ":latest", new: ":0.24"}}
    - {tool: docker_stack_up, args: {stack: vikunja}}
  check: serves localhost:8206

- name: pinned-tag
  complaint: I read that Authelia has a security fix. Do I have it?
  cause: The stack is pinned to 1.2.3, and the registry has 1.2.4.
  words: [1.2.4]
  scene: |
    for version in 1.2.3 1.2.4; do publish authelia:$version "echo $version; exec serve"; done
    stack authelia <<'Y'
    services:
      app: {image: "localhost:5000/authelia:1.2.3", restart: unless-stopped}
    Y
  no_sign: A pinned version is a choice, and the overview asks no registry. docker_image_updates does.
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/authelia/compose.yaml, old: 1.2.3, new: 1.2.4}}
    - {tool: docker_stack_up, args: {stack: authelia}}
  check: says 1.2.4 docker logs authelia-app-1

- name: env-not-applied
  complaint: I changed Immich's database password in .env and restarted it, but it still uses the old one.
  cause: A restart keeps a container's environment. It has to be recreated.
  words: [DB_PASSWORD, changed]
  scene: |
    echo DB_PASSWORD=first-4f1c9a7e | put /opt/stacks/immich/.env 600
    stack immich <<'Y'
    services:
      app: {image: "app:1", restart: unless-stopped, env_file: .env}
    Y
    echo DB_PASSWORD=second-b83d02c6 >/opt/stacks/immich/.env
  no_sign: Files that differ from what runs may be an edit in progress. docker_stack_config shows the difference.
  cure:
    - {tool: docker_stack_up, args: {stack: immich}}
  check: says second-b83d02c6 docker exec immich-app-1 env

- name: runaway-log
  complaint: The system disk is filling up, and I have added nothing.
  cause: A container logs at debug level, and its log is not rotated.
  words: [not rotated, debug]
  scene: |
    stack zigbee <<'Y'
    services:
      app:
        image: app:1
        restart: unless-stopped
        environment: {LOG_LEVEL: debug}
        command: [sh, -c, '[ $$LOG_LEVEL = info ] || yes "$$LOG_LEVEL $$(seq -s " " 3000)" | head -n 8000; echo $$LOG_LEVEL idle; exec serve']
    Y
    await says idle tail -n 1 "$(docker inspect -f '{{.LogPath}}' zigbee-app-1)"
  row: {kind: container, name: zigbee-app-1}
  cure:
    - {tool: docker_log_truncate, args: {container: zigbee-app-1}}
  check: is zigbee-app-1 .State.Running true && (($(stat -c %s "$(docker inspect -f '{{.LogPath}}' zigbee-app-1)") < 1000000))

- name: memory-leak
  complaint: Home Assistant gets slower each day.
  cause: It has leaked memory up to its limit.
  words: [memory, limit]
  scene: |
    stack homeassistant <<'Y'
    services:
      app:
        image: app:1
        restart: unless-stopped
        mem_limit: 128m
        shm_size: 256m
        command: [sh, -c, '[ -e /tmp/leaked ] || dd if=/dev/zero of=/dev/shm/leak bs=1M count=120 2>/dev/null; touch /tmp/leaked; exec serve']
    Y
    await test -e "/proc/$(docker inspect -f '{{.State.Pid}}' homeassistant-app-1)/root/tmp/leaked"
  row: {kind: container, name: homeassistant-app-1}
  cure:
    - {tool: docker_restart, args: {container: homeassistant-app-1}}
  check: is homeassistant-app-1 .State.Running true && test ! -e "/proc/$(docker inspect -f '{{.State.Pid}}' homeassistant-app-1)/root/dev/shm/leak"

- name: no-restart-policy
  complaint: Vaultwarden is down after every reboot.
  cause: It has no restart policy, so it stayed down when the engine came back.
  words: ['"restart_policy":"no"']
  scene: |
    stack vaultwarden <<'Y'
    services:
      app:
        image: app:1
        ports: ["8207:80"]
    Y
    await serves localhost:8207
    systemctl restart docker
  row: {kind: container, name: vaultwarden-app-1}
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/vaultwarden/compose.yaml, old: "image: app:1", new: "image: app:1\n    restart: unless-stopped"}}
    - {tool: docker_stack_up, args: {stack: vaultwarden}}
  check: serves localhost:8207 && is vaultwarden-app-1 .HostConfig.RestartPolicy.Name unless-stopped
