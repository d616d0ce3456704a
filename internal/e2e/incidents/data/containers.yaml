- name: env-typo
  complaint: The wiki has been down since I tidied up its settings.
  cause: A typo in .env points the app at a database host that does not exist.
  words: [DB_HOST=dbb]
  scene: |
    echo DB_HOST=dbb | put /opt/stacks/wiki/.env
    stack wiki <<'Y'
    services:
      db: {image: "app:1", restart: unless-stopped, command: [serve, "5432"]}
      app:
        image: app:1
        restart: unless-stopped
        depends_on: [db]
        ports: ["8101:80"]
        environment: {DB_HOST: "${DB_HOST}", APP_URL: "https://wiki.lab"}
        command: [sh, -c, 'wget -qO /dev/null $$DB_HOST:5432 2>/dev/null || { echo "FATAL could not connect to database"; exit 1; }; exec serve']
    Y
    await loops wiki-app-1
  row: {kind: container, name: wiki-app-1}
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/wiki/.env, old: DB_HOST=dbb, new: DB_HOST=db}}
    - {tool: docker_stack_up, args: {stack: wiki}}
  check: serves localhost:8101

- name: bind-permission
  complaint: Sonarr never came up after I moved its config to /srv.
  cause: The app runs as 1000, and its bind mount belongs to root.
  words: [Permission denied, "1000:1000", '"owner":"0:0"']
  scene: |
    install -d -m 755 /srv/sonarr
    stack sonarr <<'Y'
    services:
      app:
        image: app:1
        user: "1000:1000"
        restart: unless-stopped
        ports: ["8102:8989"]
        volumes: ["/srv/sonarr:/config"]
        command: [sh, -c, 'touch /config/sonarr.db && exec serve 8989']
    Y
    await loops sonarr-app-1
  row: {kind: container, name: sonarr-app-1}
  cure:
    - {tool: host_file_permissions, args: {path: /srv/sonarr, owner: "1000:1000", recursive: "true"}}
    - {tool: docker_restart, args: {container: sonarr-app-1}}
  check: serves localhost:8102 && test -e /srv/sonarr/sonarr.db

- name: read-only-mount
  complaint: Navidrome keeps restarting.
  cause: Its data directory is mounted read-only.
  words: [Read-only file system, '"read_only":true']
  scene: |
    mkdir -p /srv/navidrome
    stack navidrome <<'Y'
    services:
      app:
        image: app:1
        restart: unless-stopped
        ports: ["8103:80"]
        volumes: ["/srv/navidrome:/data:ro"]
        command: [sh, -c, 'touch /data/navidrome.db && exec serve']
    Y
    await loops navidrome-app-1
  row: {kind: container, name: navidrome-app-1}
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/navidrome/compose.yaml, old: "/data:ro", new: /data}}
    - {tool: docker_stack_up, args: {stack: navidrome}}
  check: serves localhost:8103 && test -e /srv/navidrome/navidrome.db

- name: app-config-typo
  complaint: No sensor has reported since this morning. They all go through Mosquitto.
  cause: A misspelt setting in the config file that is mounted into the container.
  words: [persistance true]
  scene: |
    printf 'listener 1883\npersistance true\n' | put /srv/mosquitto/mosquitto.conf
    stack mosquitto <<'Y'
    services:
      app:
        image: app:1
        restart: unless-stopped
        ports: ["8104:80"]
        volumes: ["/srv/mosquitto:/mosquitto/config"]
        command: [sh, -c, 'f=/mosquitto/config/mosquitto.conf; grep -q ^persistence $$f && exec serve; echo "Error found at $$f:2."; exit 3']
    Y
    await loops mosquitto-app-1
  row: {kind: container, name: mosquitto-app-1}
  cure:
    - {tool: host_file_edit, args: {path: /srv/mosquitto/mosquitto.conf, old: persistance, new: persistence}}
    - {tool: docker_restart, args: {container: mosquitto-app-1}}
  check: serves localhost:8104

- name: port-conflict
  complaint: My new dashboard, Homepage, won't start.
  cause: A service on the host holds the port that the container publishes.
  words: [old-dashboard.service, "8105"]
  scene: |
    daemon old-dashboard '/usr/bin/busybox httpd -f -h /var/empty -p 8105' 'ExecStartPre=/usr/bin/mkdir -p /var/empty'
    systemctl start old-dashboard
    await curl -s localhost:8105
    ! stack homepage 2>/dev/null <<'Y'
    services:
      app: {image: "app:1", restart: unless-stopped, ports: ["8105:80"]}
    Y
  row: {kind: container, name: homepage-app-1}
  cure:
    - {tool: systemd_disable, args: {unit: old-dashboard}}
    - {tool: systemd_stop, args: {unit: old-dashboard}}
    - {tool: docker_stack_up, args: {stack: homepage}}
  check: serves localhost:8105

- name: script-not-executable
  complaint: The DDNS updater has not started since I copied its files from my laptop.
  cause: The start script that is mounted into the container lost its execute bit.
  words: [run.sh, permission denied, "0644"]
  scene: |
    printf '#!/bin/sh\nexec serve\n' | put /srv/ddns/run.sh
    ! stack ddns 2>/dev/null <<'Y'
    services:
      app: {image: "app:1", restart: unless-stopped, ports: ["8106:80"], volumes: ["/srv/ddns/run.sh:/run.sh"], command: [/run.sh]}
    Y
  row: {kind: container, name: ddns-app-1}
  cure:
    - {tool: host_file_permissions, args: {path: /srv/ddns/run.sh, mode: "0755"}}
    - {tool: docker_stack_up, args: {stack: ddns}}
  check: serves localhost:8106

- name: database-stopped
  complaint: Bookstack shows an error page.
  cause: Its database was stopped for a dump, and never started again.
  words: [bookstack-db-1, '"state":"exited"']
  scene: |
    stack bookstack <<'Y'
    services:
      db: {image: "app:1", restart: unless-stopped, command: [serve, "3306"]}
      app:
        image: app:1
        restart: unless-stopped
        ports: ["8107:80"]
        healthcheck: {test: 'wget -qO /dev/null db:3306 2>/dev/null || { echo "SQLSTATE[HY000] [2002] Connection refused" | tee /proc/1/fd/2; exit 1; }', interval: 1s, retries: 1}
    Y
    docker stop bookstack-db-1 >/dev/null
    await is bookstack-app-1 .State.Health.Status unhealthy
  row: {kind: container, name: bookstack-app-1}
  cure:
    - {tool: docker_stack_up, args: {stack: bookstack, service: db}}
  check: is bookstack-app-1 .State.Health.Status healthy

- name: wrong-health-check
  complaint: Grafana is marked unhealthy, though it seems to work.
  cause: The health check asks for port 3001, and the app listens on 3000.
  words: ["localhost:3001"]
  scene: |
    stack grafana <<'Y'
    services:
      app:
        image: app:1
        restart: unless-stopped
        command: [serve, "3000"]
        healthcheck: {test: [CMD, wget, -qO-, "http://localhost:3001"], interval: 1s, retries: 3}
    Y
    await is grafana-app-1 .State.Health.Status unhealthy
  row: {kind: container, name: grafana-app-1}
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/grafana/compose.yaml, old: "3001", new: "3000"}}
    - {tool: docker_stack_up, args: {stack: grafana}}
  check: is grafana-app-1 .State.Health.Status healthy

- name: memory-limit-too-low
  complaint: Jellyfin dies whenever it scans the library.
  cause: Its memory limit is lower than a scan needs.
  words: [OOM-killed, 32 MB]
  scene: |
    stack jellyfin <<'Y'
    services:
      app:
        image: app:1
        mem_limit: 32m
        memswap_limit: 32m
        ports: ["8108:80"]
        command: [sh, -c, 'echo scanning the library; sleep 1; dd if=/dev/zero of=/dev/null bs=64M count=1 && exec serve; s=$$?; sleep 1; exit $$s']
    Y
    docker wait jellyfin-app-1 >/dev/null
    until is jellyfin-app-1 .State.OOMKilled true; do docker start -a jellyfin-app-1 >/dev/null 2>&1 || true; done
  row: {kind: container, name: jellyfin-app-1}
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/jellyfin/compose.yaml, old: "32m\n    memswap_limit: 32m", new: 256m}}
    - {tool: docker_stack_up, args: {stack: jellyfin}}
  check: serves localhost:8108

- name: vpn-sidecar
  complaint: qBittorrent's page is gone, although its container runs.
  cause: The VPN container, whose network it shares, restarted.
  words: [arr-vpn-1, has restarted]
  scene: |
    stack arr <<'Y'
    services:
      vpn: {image: "app:1", restart: unless-stopped, ports: ["8109:80"], command: [serve, "8000"]}
      qbit: {image: "app:1", restart: unless-stopped, network_mode: "service:vpn"}
    Y
    await serves localhost:8109
    docker restart arr-vpn-1 >/dev/null
  row: {kind: container, name: arr-qbit-1}
  cure:
    - {tool: docker_restart, args: {container: arr-qbit-1}}
  check: serves localhost:8109

- name: wrong-network
  complaint: Nextcloud says "internal server error".
  cause: The app is on another Docker network than its database.
  words: [front, back]
  scene: |
    stack nextcloud <<'Y'
    services:
      db: {image: "app:1", restart: unless-stopped, command: [serve, "3306"], networks: [back]}
      app:
        image: app:1
        restart: unless-stopped
        networks: [front]
        command: [sh, -c, 'wget -qO /dev/null db:3306 2>/dev/null || echo "ERROR SQLSTATE[HY000] [2002] getaddrinfo for db failed"; exec serve']
    networks: {front: {}, back: {}}
    Y
    await says getaddrinfo docker logs nextcloud-app-1
  no_sign: Both containers run, and the app has no health check or watched URL. Only its log complains.
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/nextcloud/compose.yaml, old: "[front]", new: "[front, back]"}}
    - {tool: docker_stack_up, args: {stack: nextcloud}}
  check: docker exec nextcloud-app-1 wget -qO- db:3306
