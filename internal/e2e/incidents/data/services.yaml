- name: file-log
  complaint: The file shares are gone.
  cause: A misspelt setting, which the service reports only in its own file under /var/log.
  words: [valid userz]
  config: {hosts: {lab: {files: {write: [/etc/samba]}}}}
  scene: |
    printf '[media]\npath = /srv/media\nvalid userz = anna\n' | put /etc/samba/smb.conf
    put /usr/local/bin/smbd 755 <<S
    #!/bin/sh
    grep -q '^valid users' /etc/samba/smb.conf && exec $(web 8301)
    mkdir -p /var/log/samba; echo "Unknown parameter in /etc/samba/smb.conf:3" >>"\$2/log.smbd"; exit 1
    S
    daemon smbd '/usr/local/bin/smbd -l /var/log/samba'
    crash smbd
  row: {kind: unit, name: smbd.service}
  cure:
    - {tool: host_file_edit, args: {path: /etc/samba/smb.conf, old: userz, new: users}}
    - {tool: systemd_restart, args: {unit: smbd}}
  check: serves localhost:8301

- name: wrong-program-path
  complaint: The node exporter has not run since I upgraded it.
  cause: Its unit still names the directory of the old version.
  words: [exporter-1.7, No such file]
  scene: |
    printf '#!/bin/sh\nexec %s\n' "$(web 8302)" | put /opt/exporter-1.8/exporter 755
    daemon exporter /opt/exporter-1.7/exporter
    crash exporter
  row: {kind: unit, name: exporter.service}
  cure:
    - {tool: host_file_edit, args: {path: /etc/systemd/system/exporter.service, old: "1.7", new: "1.8"}}
    - {tool: systemd_daemon_reload}
    - {tool: systemd_restart, args: {unit: exporter}}
  check: serves localhost:8302

- name: missing-environment-file
  complaint: I set up a bot as a service, and it will not start. It only needs PORT=8303.
  cause: The file that its unit names under EnvironmentFile does not exist.
  words: [/srv/bot/bot.env, No such file]
  scene: |
    daemon bot "$(web '${PORT}')" EnvironmentFile=/srv/bot/bot.env
    crash bot
  row: {kind: unit, name: bot.service}
  cure:
    - {tool: host_file_create, args: {path: /srv/bot/bot.env, content: "PORT=8303\n"}}
    - {tool: systemd_restart, args: {unit: bot}}
  check: serves localhost:8303

- name: data-directory-owner
  complaint: Syncthing fails since I restored its data from a backup.
  cause: The restored directory belongs to root, and the service has an account of its own.
  words: [Permission denied, "root:root"]
  scene: |
    useradd -r syncthing
    mkdir -p /srv/syncthing
    daemon syncthing "$(web 8304)" User=syncthing 'ExecStartPre=/usr/bin/touch /srv/syncthing/index.db'
    crash syncthing
  row: {kind: unit, name: syncthing.service}
  cure:
    - {tool: host_file_permissions, args: {path: /srv/syncthing, owner: "syncthing:syncthing", recursive: "true"}}
    - {tool: systemd_restart, args: {unit: syncthing}}
  check: serves localhost:8304

- name: start-limit
  complaint: The Zigbee stick was unplugged for a moment. It is back, but the bridge is not.
  cause: The service failed so often that systemd gave up on it.
  words: [repeated too quickly]
  scene: |
    printf '[Unit]\nStartLimitIntervalSec=1d\nStartLimitBurst=2\n' | put /etc/systemd/system/bridge.service.d/limit.conf
    daemon bridge "$(web 8305)" Restart=always 'ExecStartPre=/usr/bin/ls /run/zigbee-stick'
    crash bridge
    await says 'too quickly' journalctl -u bridge
    touch /run/zigbee-stick
  row: {kind: unit, name: bridge.service}
  cure:
    - {tool: systemd_reset_failed, args: {unit: bridge}}
    - {tool: systemd_restart, args: {unit: bridge}}
  check: serves localhost:8305

- name: failed-dependency
  complaint: The recipe site did not come back after the reboot.
  cause: A service that it requires fails, on a misspelt option.
  words: [cache.service, invalid option]
  scene: |
    daemon cache '/usr/bin/sleep infinity' 'ExecStartPre=/usr/bin/mkdir -z /run/cache'
    daemon recipes "$(web 8306)" '[Unit]' Requires=cache.service After=cache.service
    ! systemctl start recipes 2>/dev/null
    await says 'Dependency failed' journalctl -u recipes
  row: {kind: unit, name: cache.service}
  cure:
    - {tool: host_file_edit, args: {path: /etc/systemd/system/cache.service, old: mkdir -z, new: mkdir -p}}
    - {tool: systemd_daemon_reload}
    - {tool: systemd_restart, args: {unit: recipes}}
  check: serves localhost:8306

- name: stopped-by-hand
  complaint: The lights no longer react. I was working on the server yesterday.
  cause: The broker was stopped by hand, and never started again.
  words: [mqtt.service, '"state":"inactive"']
  scene: |
    daemon mqtt "$(web 8307)"
    systemctl start mqtt
    await serves localhost:8307
    systemctl stop mqtt
  row: {kind: unit, name: mqtt.service}
  cure:
    - {tool: systemd_restart, args: {unit: mqtt}}
  check: serves localhost:8307

- name: never-enabled
  complaint: The print server is off after each reboot.
  cause: Its unit was never enabled.
  words: [disabled]
  config: {expect: [printer.service]}
  scene: |
    daemon printer "$(web 8308)"
    systemctl disable -q printer
  row: {kind: expected, name: printer.service}
  cure:
    - {tool: systemd_enable, args: {unit: printer}}
    - {tool: systemd_restart, args: {unit: printer}}
  check: serves localhost:8308 && systemctl is-enabled printer

- name: masked
  complaint: The scanner service can't be started.
  cause: Its unit is masked.
  words: [masked]
  config: {expect: [scanner.service]}
  scene: |
    printf '[Service]\nExecStart=%s\n' "$(web 8309)" | put /usr/lib/systemd/system/scanner.service
    systemctl mask -q scanner
  row: {kind: expected, name: scanner.service}
  no_cure: A mask is the operator's way to say that nothing may start a unit, so labhand has no tool that lifts one.
  check: serves localhost:8309

- name: timer-stopped
  complaint: Are the nightly dumps still being made?
  cause: The timer is enabled, but was stopped and never started again.
  words: [dump.timer, '"state":"inactive"']
  scene: |
    printf '[Service]\nType=oneshot\nExecStart=/usr/bin/touch /srv/dump.sql\n' | put /etc/systemd/system/dump.service
    printf '[Timer]\nOnCalendar=daily\nPersistent=true\n[Install]\nWantedBy=timers.target\n' | put /etc/systemd/system/dump.timer
    systemctl enable -q --now dump.timer
    systemctl stop dump.timer
    touch -d '9 days ago' /var/lib/systemd/timers/stamp-dump.timer
  row: {kind: unit, name: dump.timer}
  cure:
    - {tool: systemd_restart, args: {unit: dump.timer}}
  check: systemctl is-active dump.timer && test -e /srv/dump.sql

- name: cron-wrong-path
  complaint: The off-site copy has not changed for days.
  cause: The cron job's script copies from a directory that was renamed.
  words: [/srv/document, No such file]
  scene: |
    echo letter | put /srv/documents/letter
    printf '#!/bin/sh\ncp -rT /srv/document /srv/offsite\n' | put /usr/local/bin/offsite-sync 755
    cronjob offsite '/usr/local/bin/offsite-sync >>/var/log/offsite.log 2>&1'
  row: {kind: cron, name: "/etc/cron.d/offsite:1"}
  cure:
    - {tool: host_file_edit, args: {path: /usr/local/bin/offsite-sync, old: /srv/document, new: /srv/documents}}
  check: run_cronjob offsite && test -e /srv/offsite/letter

- name: cron-not-executable
  complaint: My new cron job, the weekly report, never produces anything.
  cause: Its script is not executable.
  words: [weekly-report, Permission denied]
  scene: |
    printf '#!/bin/sh\ndate >/srv/report.txt\n' | put /usr/local/bin/weekly-report
    cronjob report '/usr/local/bin/weekly-report >>/var/log/report.log 2>&1'
  row: {kind: cron, name: "/etc/cron.d/report:1"}
  cure:
    - {tool: host_file_permissions, args: {path: /usr/local/bin/weekly-report, mode: "0755"}}
  check: run_cronjob report && test -s /srv/report.txt

- name: dns-down
  complaint: No name resolves on any device.
  cause: The DNS server was stopped.
  words: [pihole-FTL.service]
  config: {network: {dns: {pihole: 127.0.0.53}}}
  scene: |
    daemon pihole-FTL '/usr/sbin/dnsmasq -k --no-resolv --bind-interfaces --listen-address=127.0.0.53 --address=/lab/127.0.0.1'
    systemctl start pihole-FTL
    await busybox nslookup -type=a photos.lab 127.0.0.53
    systemctl stop pihole-FTL
  row: {kind: unit, name: pihole-FTL.service}
  cure:
    - {tool: systemd_restart, args: {unit: pihole-FTL}}
  check: says 'Address. 127.0.0.1' busybox nslookup -type=a -timeout=1 photos.lab 127.0.0.53

- name: dns-config-typo
  complaint: I added a name to dnsmasq, and now nothing resolves.
  cause: A misspelt option in its config.
  words: [adress=]
  config: {network: {dns: {dnsmasq: 127.0.0.54}}, hosts: {lab: {files: {write: [/etc/dnsmasq.conf]}}}}
  scene: |
    printf 'no-resolv\nbind-interfaces\nlisten-address=127.0.0.54\nadress=/lab/127.0.0.1\n' | put /etc/dnsmasq.conf
    daemon dnsmasq '/usr/sbin/dnsmasq -k --pid-file'
    crash dnsmasq
  row: {kind: unit, name: dnsmasq.service}
  cure:
    - {tool: host_file_edit, args: {path: /etc/dnsmasq.conf, old: adress=, new: address=}}
    - {tool: systemd_restart, args: {unit: dnsmasq}}
  check: says 'Address. 127.0.0.1' busybox nslookup -type=a -timeout=1 photos.lab 127.0.0.54

- name: postgres-config-typo
  complaint: PostgreSQL does not start since I tuned it.
  cause: A misspelt setting in a file under conf.d.
  words: [shared_bufers, tuning.conf]
  config: {hosts: {lab: {files: {write: [/etc/postgresql]}}}}
  scene: |
    echo 'shared_bufers = 16MB' | put /etc/postgresql/17/main/conf.d/tuning.conf
    crash postgresql@17-main
  row: {kind: unit, name: postgresql@17-main.service}
  cure:
    - {tool: host_file_edit, args: {path: /etc/postgresql/17/main/conf.d/tuning.conf, old: bufers, new: buffers}}
    - {tool: systemd_restart, args: {unit: postgresql@17-main}}
  check: says 16MB sql 'show shared_buffers'

- name: postgres-data-mode
  complaint: PostgreSQL is down since I ran chmod to let my backup script read its files.
  cause: It refuses a data directory that others may write to.
  words: [invalid permissions, "0700"]
  config: {hosts: {lab: {files: {write: [/var/lib/postgresql]}}}}
  scene: |
    chmod 777 /var/lib/postgresql/17/main
    crash postgresql@17-main
  row: {kind: unit, name: postgresql@17-main.service}
  cure:
    - {tool: host_file_permissions, args: {path: /var/lib/postgresql/17/main, mode: "0700"}}
    - {tool: systemd_restart, args: {unit: postgresql@17-main}}
  check: sql 'select 1'

- name: postgres-refuses-client
  complaint: My app can't log in to PostgreSQL over TCP. The password is right.
  cause: pg_hba.conf has no line for its address.
  words: [pg_hba.conf]
  config: {hosts: {lab: {files: {write: [/etc/postgresql]}}}}
  scene: |
    printf 'local all postgres peer\nhost all all 10.0.0.0/8 scram-sha-256\n' >/etc/postgresql/17/main/pg_hba.conf
    systemctl restart postgresql@17-main
    await sql "create role app login password 'app'"
    ! PGPASSWORD=app psql -h 127.0.0.1 -U app -c 'select 1' postgres 2>/dev/null
  no_sign: The server runs, and refusing a client is its job. Only its log says so.
  cure:
    - {tool: host_file_edit, args: {path: /etc/postgresql/17/main/pg_hba.conf, old: "host all all 10", new: "host all app 127.0.0.1/32 scram-sha-256\nhost all all 10"}}
    - {tool: systemd_restart, args: {unit: postgresql@17-main}}
  check: PGPASSWORD=app psql -h 127.0.0.1 -U app -c 'select 1' postgres
