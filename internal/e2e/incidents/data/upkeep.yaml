- name: backup-lies
  complaint: Are the photos backed up? The job says that it succeeded.
  cause: The job hides restic's failure, which is a lock that a crash left behind.
  words: [already locked]
  config:
    hosts: {lab: {backups: {photos: {restic: /srv/restic/photos}}}}
    commands:
      restic_unlock: {description: Remove stale locks from the photos' repository., host: lab, run: [restic, --insecure-no-password, -r, /srv/restic/photos, unlock, --remove-all]}
  scene: |
    export RESTIC_REPOSITORY=/srv/restic/photos
    echo beach | put /srv/photos/1.jpg
    restic --insecure-no-password -q init
    restic --insecure-no-password -q backup /srv/photos
    touch -d '12 days ago' /srv/restic/photos/snapshots/*
    systemd-run -q -u crashed sh -c 'sleep infinity | restic --insecure-no-password -r /srv/restic/photos backup --stdin'
    await compgen -G '/srv/restic/photos/locks/????????????????????????????????????????????????????????????????'
    systemctl kill -s KILL crashed
    await systemctl is-failed crashed
    systemctl reset-failed crashed
    unit restic-photos.service <<'U'
    [Service]
    Type=oneshot
    ExecStart=/bin/sh -c 'R="restic --insecure-no-password --no-cache -r /srv/restic/photos"; $$R check && $$R backup /srv/photos; true'
    U
    systemctl start restic-photos
    await says 'already locked' journalctl -u restic-photos
  row: {kind: backup, name: photos}
  cure:
    - {tool: cmd_restic_unlock}
    - {tool: systemd_start, args: {unit: restic-photos}}
  check: '[[ $(find /srv/restic/photos/snapshots -type f -mtime -1) ]]'

- name: changed-by-hand
  complaint: Grafana's log has been huge since yesterday. What changed?
  cause: Somebody recreated the stack with LOG_LEVEL=debug.
  words: [LOG_LEVEL, debug]
  scene: |
    for level in info debug; do
      echo "services: {app: {image: 'app:1', restart: unless-stopped, environment: {LOG_LEVEL: $level}}}" | stack dashboards
    done
  no_sign: Nothing is broken. lab_timeline tells what changed, from the monitor's looks.
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/dashboards/compose.yaml, old: debug, new: info}}
    - {tool: docker_stack_up, args: {stack: dashboards}}
  check: says LOG_LEVEL=info docker exec dashboards-app-1 env

- name: private-env
  complaint: Immich can't log in to its database since I edited .env, which only root may read.
  cause: The Compose file takes the password from DBP, and .env now calls it DB_P.
  words: [DB_P=, "${DBP"]
  scene: |
    echo DB_P=plumtree-harbour | put /opt/stacks/immich/.env 600
    stack immich <<'Y'
    services:
      app:
        image: app:1
        restart: unless-stopped
        ports: ["8401:80"]
        environment:
          DB_PASSWORD: ${DBP}
        command: [sh, -c, 'test "$$DB_PASSWORD" || { echo "FATAL no password supplied"; exit 1; }; exec serve']
    Y
    await loops immich-app-1
  row: {kind: container, name: immich-app-1}
  cure:
    - {tool: host_file_edit, args: {path: /opt/stacks/immich/.env, old: DB_P=, new: DBP=}}
    - {tool: docker_stack_up, args: {stack: immich}}
  check: serves localhost:8401

- name: nginx-two-typos
  complaint: nginx won't start since I typed in the wiki's site.
  cause: Two misspelt directives, of which nginx names only the first.
  words: [lisen, retrun]
  scene: |
    printf 'server {\n  lisen 80;\n  server_name pages.lab;\n  retrun 200 ok;\n}\n' | site pages
    crash nginx
  row: {kind: unit, name: nginx.service}
  cure:
    - {tool: host_file_edit, args: {path: /etc/nginx/conf.d/pages.conf, old: lisen, new: listen}}
    - {tool: host_file_edit, args: {path: /etc/nginx/conf.d/pages.conf, old: retrun, new: return}}
    - {tool: systemd_restart, args: {unit: nginx}}
  check: serves pages.lab

- name: cron-percent
  complaint: The nightly archive is never made, though the command works in my shell.
  cause: cron ends the command at the % of its date format.
  words: [first %, "date +%F"]
  config: {hosts: {lab: {files: {write: [/etc/cron.d]}}}}
  scene: |
    echo '@reboot root touch /srv/archive-$(date +%F).tar' | put /etc/cron.d/archive
    systemctl restart cron
  row: {kind: cron, name: "/etc/cron.d/archive:1"}
  cure:
    - {tool: host_file_edit, args: {path: /etc/cron.d/archive, old: "%F", new: '\%F'}}
  check: reboot_cron && sleep 1 && compgen -G '/srv/archive-2*.tar'

- name: upgrade-interrupted
  complaint: apt refuses to install anything since the power cut.
  cause: dpkg was killed while it configured a package.
  words: [mediad, half-configured]
  scene: |
    printf 'Package: mediad\nVersion: 1.0\nArchitecture: all\nMaintainer: lab\nDescription: lab\n' | put /tmp/mediad/DEBIAN/control
    printf '#!/bin/sh\nif test ! -e /run/power-cut; then touch /run/power-cut; kill -KILL $PPID; fi\n' | put /tmp/mediad/DEBIAN/postinst 755
    dpkg-deb -Znone -b /tmp/mediad /tmp/mediad.deb >/dev/null
    ! dpkg -i /tmp/mediad.deb &>/dev/null
  row: {kind: updates, name: packages}
  cure:
    - {tool: host_upgrade}
  check: says '^ii' dpkg-query -W -f '${db:Status-Abbrev}' mediad && apt-get check
