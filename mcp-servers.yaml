# labhand's config, with every key. As it stands it serves this machine, and changes nothing unasked.
# Copy it to ~/.config/labhand/ or /etc/labhand/. docs/configuration.md explains it.
#
# To use an example, remove the "#" at the start of its lines.
# A value may hold ${VAR}, ${file:PATH} or ${credential:NAME}.

# Machines, for the docker_, systemd_ and host_ tools.
hosts:
  local: {}
#  nas:
#    ssh: admin@nas.example:22        # or a Host of ~/.ssh/config
#    key: ~/.ssh/id_ed25519
#    known_hosts: ~/.ssh/known_hosts
#    sudo: false
#    modules: [docker, host]          # default: docker, systemd and host
#    stacks: [/opt/stacks]            # directories whose children are Compose projects, running or not
#    files:                           # for the host_file_ tools: docs/files.md
#      read: [/etc, /var/log, /srv]
#      write: [/opt/stacks, /etc/nginx]
#      validate: {/etc/nginx: [nginx, -t]}
#    backups:                         # for host_backups and lab_overview
#      photos: {restic: /srv/restic/photos, max_age: 26h}
#      mail: {borg: /srv/borg/mail}
#      dumps: {path: /srv/dumps, max_age: 8d}   # the newest file under it
#    timeout: 30s                     # every target has these two
#    concurrency: 8
#  pi:
#    docker: tcp://pi.example:2376
#    certs: ~/.docker/pi

# Proxmox VE: docs/proxmox.md
#proxmox:
#  home:
#    url: https://pve.example:8006    # or a list of nodes, tried in turn
#    token_id: labhand@pve!agent
#    token_secret: ${PVE_TOKEN}
#    ca_file: pve-root-ca.pem         # or fingerprint: "AA:BB:…", or insecure: true

# SQL Server: docs/mssql.md
#mssql:
#  db:
#    host: db.example
#    port: 1433                       # or instance: SQLEXPRESS
#    user: labhand
#    password: ${file:/etc/labhand/mssql-password}
#    read_user: labhand_read          # optional, for mssql_query and mssql_explain
#    read_password: ${file:/etc/labhand/mssql-read-password}
#    writable: [Inventory]            # no other database's data or indexes can be changed

# What may be scanned and probed: docs/network.md
#network:
#  networks: {lan: 192.0.2.0/24}
#  public: false                      # true lets single checks, never scans, reach public addresses
#  dns: {primary: 192.0.2.53, secondary: "192.0.2.54:5353"}
#  watch: [https://jellyfin.example]  # status and certificate, checked by lab_overview

# Other MCP servers, offered as <name>_<tool>: docs/gateway.md
#servers:
#  k8s:
#    command: [kubernetes-mcp-server]
#    args: [--log-level, "0"]
#    env: {KUBECONFIG: /etc/labhand/kubeconfig}
#    read: ["pods_list*"]
#    critical: ["*_delete"]
#  grafana:
#    url: http://grafana.example:8000/mcp
#    transport: http                  # or sse
#    headers: {Authorization: "Bearer ${GRAFANA_TOKEN}"}
#    enabled: true
#    cache_ttl: 0s
#    json_text: false

# Slices of your own, for --profile.
#profiles:
#  media: {tools: ["docker_*", lab_overview], exclude: [docker_prune], read_only: false, result_bytes: 4000, instructions: Jellyfin is used in the evening.}

# Programs of your own, each offered as cmd_<name>. A parameter has an enum or a pattern.
#commands:
#  restic_unlock:
#    description: Remove stale locks from a restic repository.
#    host: nas
#    run: [restic, -r, "/srv/restic/{repo}", unlock]
#    params: {repo: {enum: [photos, documents]}}   # or pattern: "[a-z]+"
#    env: {RESTIC_PASSWORD_FILE: /etc/restic/password}
#    tier: write
#    timeout: 5m

# Containers, stacks, units and guests that should be up.
#expect: [jellyfin, backup.timer]

# Has labhand serve look at the lab on a schedule, keep a history and send alerts.
#monitor: {every: 60s, keep: 400d, digest: "08:00", heartbeat: "https://ping.example/abc"}

# Tools that are off by default.
#enable: [docker_exec]

# For each object that a call touches, the first rule that matches decides.
#rules:
#  - {tool: [docker_containers, docker_inspect, docker_logs, docker_start], object: "*pihole*", action: auto}
#  - {object: "*pihole*", action: deny, message: DNS must stay up.}
#  - {tool: docker_restart, host: nas, target: "web*", action: notify, max: 3/1h}   # target is another name for object
#  - {tool: http_check, args: {url: "re:/(admin|login)"}, caller: bob, action: deny}

# Names that it is critical to stop or disable. This replaces the default list.
#protected: [ssh.service, docker.service]

# Names whose problems lab_overview only counts.
#ignore: ["scratch-*"]

# Prometheus servers: docs/prometheus.md
#prometheus:
#  metrics: {url: "http://prometheus.example:9090", headers: {Authorization: "Bearer ${PROMETHEUS_TOKEN}"}}

# Where the operator is told: docs/service.md
#notify:
#  - {type: ntfy, url: https://ntfy.example/lab, token: "${NTFY_TOKEN}"}
#  - {type: webhook, url: https://hooks.example/labhand, headers: {X-Api-Key: "${HOOK_KEY}"}}
#  - {type: telegram, url: https://telegram.example, token: "123456:ABC", chat: "-1001234", approvers: [1234]}

# For labhand serve.
#http:
#  listen: 127.0.0.1:8750
#  public_url: https://labhand.example
#  allowed_hosts: [host.docker.internal]
#  tls_cert: ""
#  tls_key: ""
#  allowed_origins: [https://chat.example]
#  oauth: false

# Environment values are hidden unless the name is known to be harmless, as *_HOST is.
#redact:
#  show: [DB_NAME, "*_URL"]           # a URL's password stays hidden
#  hide: [LICENSE]                    # also removed from that container's or unit's log

# These are the defaults.
#approval: {in_client: stdio}         # or never, or always
#limits: {result_bytes: 8000, wait: 45s, calls_per_minute: 30000, changes_per_minute: 300, pending: 50}
#audit: {keep: 400d}
#state_dir: ~/.local/state/labhand
