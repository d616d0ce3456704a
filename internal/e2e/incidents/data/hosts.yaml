- name: nginx-typo
  complaint: Every site is down since I added the blog.
  cause: A misspelt directive in the new site's file.
  words: [servr_name, blog.conf]
  scene: |
    echo 'server { listen 80; servr_name blog.lab; return 200 ok; }' | site blog
    crash nginx
  row: {kind: unit, name: nginx.service}
  cure:
    - {tool: host_file_edit, args: {path: /etc/nginx/conf.d/blog.conf, old: servr_name, new: server_name}}
    - {tool: systemd_restart, args: {unit: nginx}}
  check: serves blog.lab

- name: nginx-port-taken
  complaint: nginx did not come back after the reboot.
  cause: Another web server, which came with a package, took port 80 first.
  words: [Address already in use, lighttpd.service]
  scene: |
    echo 'server { listen 80; server_name shop.lab; return 200 ok; }' | site shop
    systemctl stop nginx
    daemon lighttpd '/usr/bin/busybox httpd -f -h /var/empty -p 80' 'ExecStartPre=/usr/bin/mkdir -p /var/empty'
    systemctl start lighttpd
    await curl -s localhost
    crash nginx
  row: {kind: unit, name: nginx.service}
  cure:
    - {tool: systemd_disable, args: {unit: lighttpd}}
    - {tool: systemd_stop, args: {unit: lighttpd}}
    - {tool: systemd_restart, args: {unit: nginx}}
  check: serves shop.lab

- name: proxy-502
  complaint: http://photos.lab says "502 Bad Gateway".
  cause: The proxy passes to port 2238, and the app listens on 2283.
  words: [Connection refused, "127.0.0.1:2238", '"port":2283']
  config: {network: {watch: ["http://photos.lab"]}}
  scene: |
    daemon photos "$(web 2283)"
    echo 'server { listen 80; server_name photos.lab; location / { proxy_pass http://127.0.0.1:2238; } }' | site photos
    systemctl restart photos nginx
  row: {kind: url, name: photos.lab}
  cure:
    - {tool: host_file_edit, args: {path: /etc/nginx/conf.d/photos.conf, old: "2238", new: "2283"}}
    - {tool: systemd_restart, args: {unit: nginx}}
  check: serves photos.lab

- name: proxy-socket-owner
  complaint: http://notes.lab says "502 Bad Gateway", although the app runs.
  cause: nginx may not enter the directory of the app's socket. The site has an error log of its own.
  words: [Permission denied, /srv/notes/app.sock]
  config: {network: {watch: ["http://notes.lab"]}}
  scene: |
    install -d -m 700 /srv/notes /var/log/sites
    echo "require('http').createServer((_, r) => r.end('ok')).listen('/srv/notes/app.sock')" | put /opt/notes.js
    daemon notes '/usr/bin/node /opt/notes.js' UMask=0
    echo 'server { listen 80; server_name notes.lab; error_log /var/log/sites/notes.err; location / { proxy_pass http://unix:/srv/notes/app.sock; } }' | site notes
    systemctl restart notes nginx
    await test -S /srv/notes/app.sock
  row: {kind: url, name: notes.lab}
  cure:
    - {tool: host_file_permissions, args: {path: /srv/notes, owner: "root:www-data", mode: "0750"}}
  check: serves notes.lab

- name: site-root-moved
  complaint: http://docs.lab says "404 Not Found".
  cause: The site's root names a directory that was renamed.
  words: [/srv/doc/, No such file]
  config: {network: {watch: ["http://docs.lab"]}}
  scene: |
    echo ok | put /srv/docs/index.html
    echo 'server { listen 80; server_name docs.lab; root /srv/doc; error_log /var/log/nginx/error.log error; }' | site docs
    systemctl restart nginx
  row: {kind: url, name: docs.lab}
  cure:
    - {tool: host_file_edit, args: {path: /etc/nginx/conf.d/docs.conf, old: /srv/doc;, new: /srv/docs;}}
    - {tool: systemd_restart, args: {unit: nginx}}
  check: serves docs.lab

- name: site-forbidden
  complaint: http://family.lab says "403 Forbidden" since I uploaded new pages.
  cause: The uploaded files are readable only by their owner.
  words: [Permission denied]
  config: {network: {watch: ["http://family.lab"]}}
  scene: |
    echo ok | put /srv/family/index.html 600
    echo 'server { listen 80; server_name family.lab; root /srv/family; }' | site family
    systemctl restart nginx
  no_sign: A site behind a login answers 403 too, so the overview takes it for a server that works.
  cure:
    - {tool: host_file_permissions, args: {path: /srv/family, mode: "0644", recursive: "true"}}
  check: serves family.lab

- name: certificate-not-reloaded
  complaint: The browser warns about https://cloud.lab, though the certificate was renewed.
  cause: nginx still serves the expired one, since nothing reloaded it.
  words: [certificate, expired]
  config: {network: {watch: ["https://cloud.lab"]}}
  scene: |
    certificate cloud.lab '-92 days' '-2 days'
    site cloud <<'C'
    server { listen 443 ssl; server_name cloud.lab; ssl_certificate tls/cloud.lab.crt; ssl_certificate_key tls/cloud.lab.key; return 200 ok; }
    C
    systemctl restart nginx
    certificate cloud.lab '-30 days' '60 days'
  row: {kind: url, name: cloud.lab}
  cure:
    - {tool: systemd_restart, args: {unit: nginx}}
  check: serves https://cloud.lab

- name: missing-mount
  complaint: New downloads don't show up on the NAS.
  cause: The share in fstab is not mounted. A tmpfs stands in for NFS.
  words: [/mnt/nas, not mounted]
  scene: |
    mkdir -p /mnt/nas
    echo 'nas /mnt/nas tmpfs size=20m,nofail 0 0' >>/etc/fstab
    systemctl daemon-reload
    systemctl start mnt-nas.mount
    systemctl stop mnt-nas.mount
  row: {kind: mount, name: /mnt/nas}
  cure:
    - {tool: systemd_restart, args: {unit: mnt-nas.mount}}
  check: mountpoint /mnt/nas

- name: fstab-typo
  complaint: The scratch disk is empty since the reboot.
  cause: Its line in fstab has a misspelt file system type.
  words: [unknown filesystem type, tmfps]
  config: {hosts: {lab: {files: {write: [/etc/fstab]}}}}
  scene: |
    mkdir -p /mnt/scratch
    echo 'scratch /mnt/scratch tmfps size=20m,nofail 0 0' >>/etc/fstab
    systemctl daemon-reload
    crash mnt-scratch.mount
  row: {kind: mount, name: /mnt/scratch}
  cure:
    - {tool: host_file_edit, args: {path: /etc/fstab, old: tmfps, new: tmpfs}}
    - {tool: systemd_daemon_reload}
    - {tool: systemd_restart, args: {unit: mnt-scratch.mount}}
  check: mountpoint /mnt/scratch

- name: deleted-but-open
  complaint: /srv/data is full, but I deleted the big file.
  cause: A service still holds the deleted file open.
  words: [rec.log, recorder.service]
  scene: |
    disk /srv/data size=4m
    daemon recorder "/bin/sh -c 'exec sleep infinity 3>>/srv/data/rec.log'"
    systemctl start recorder
    await test -e /srv/data/rec.log
    ! cat /dev/zero >>/srv/data/rec.log 2>/dev/null
    rm /srv/data/rec.log
  row: {kind: disk, name: /srv/data}
  cure:
    - {tool: systemd_restart, args: {unit: recorder}}
  check: (($(used /srv/data) < 50))

- name: log-never-rotated
  complaint: The game server can't save. It says that the disk is full.
  cause: Its debug log has filled the disk.
  words: [debug.log]
  scene: |
    disk /srv/game size=4m
    mkdir -p /srv/game/server/logs
    ! yes 'DEBUG tick' >/srv/game/server/logs/debug.log 2>/dev/null
  row: {kind: disk, name: /srv/game}
  cure:
    - {tool: host_file_truncate, args: {path: /srv/game/server/logs/debug.log}}
  check: (($(used /srv/game) < 50))

- name: disk-full-of-data
  complaint: Nothing can be saved to /srv/films.
  cause: The disk is full of files that somebody wants.
  words: [holiday.mkv]
  scene: |
    disk /srv/films size=4m
    mkdir -p /srv/films/2025
    ! cat /dev/zero >/srv/films/2025/holiday.mkv 2>/dev/null
  row: {kind: disk, name: /srv/films}
  no_cure: It takes a larger disk, or the owner's choice of what to lose. labhand deletes no files.
  check: (($(used /srv/films) < 90))

- name: out-of-inodes
  complaint: The forum says "no space left on device", but df shows plenty.
  cause: Old session files have used up the inodes.
  words: [inodes, /srv/forum/sessions]
  config:
    commands:
      expire_sessions: {description: Delete the forum's sessions that are over a week old., host: lab, run: [find, /srv/forum/sessions, -type, f, -mtime, "+7", -delete]}
  scene: |
    disk /srv/forum size=20m,nr_inodes=500
    mkdir /srv/forum/sessions
    ! touch -d '30 days ago' /srv/forum/sessions/sess_{1..500} 2>/dev/null
  row: {kind: disk, name: /srv/forum}
  cure:
    - {tool: cmd_expire_sessions}
  check: touch /srv/forum/post

- name: disk-filling
  complaint: Will the camera disk last the holiday?
  cause: The recorder writes without ever deleting.
  words: [cctv]
  scene: |
    disk /srv/cctv size=50m
    head -c 30M /dev/zero >/srv/cctv/monday
    systemd-run -q -u cctv sh -c 'while head -c 64K /dev/zero; do sleep 10; done >>/srv/cctv/tuesday'
    await test -s /srv/cctv/tuesday
  no_sign: At 60% the disk is well. A forecast needs the monitor, and eight of its looks.
  cure:
    - {tool: systemd_stop, args: {unit: cctv}}
  check: '[[ ! $(find /proc/[0-9]*/fd -lname "/srv/cctv/*" 2>/dev/null) ]]'

- name: journal-large
  complaint: /var/log takes more space than I like.
  cause: A chatty program has filled the journal.
  words: [journal]
  scene: |
    for _ in 1 2 3 4; do
      head -c 4M /dev/urandom | base64 -w 30000 | systemd-cat -t chatty
      journalctl --sync
      journalctl --rotate
    done
  no_sign: journald keeps to its own limit, so its size is a problem only once the disk is full.
  cure:
    - {tool: systemd_journal_vacuum, args: {keep_mb: "10"}}
  check: (($(du -smc /var/log/journal /run/log/journal 2>/dev/null | tail -n 1 | cut -f 1) < 20))

- name: security-updates
  complaint: Is this server patched?
  cause: A security update waits.
  words: [libfoo-ssl]
  scene: |
    mkdir -p /srv/apt/{pool,dists/lab-security/main/binary-all} && cd /srv/apt
    for version in 1.0 1.1; do
      printf 'Package: libfoo-ssl\nVersion: %s\nArchitecture: all\nMaintainer: lab\nDescription: lab\n' $version | put /tmp/package/DEBIAN/control
      dpkg-deb -Znone -b /tmp/package pool/libfoo-ssl_$version.deb >/dev/null
    done
    dpkg -i pool/libfoo-ssl_1.0.deb >/dev/null
    apt-ftparchive packages pool >dists/lab-security/main/binary-all/Packages
    apt-ftparchive -o APT::FTPArchive::Release::Suite=lab-security release dists/lab-security >/tmp/Release
    mv /tmp/Release dists/lab-security/
    rm -f /etc/apt/sources.list.d/*
    echo 'deb [trusted=yes arch=all] copy:/srv/apt lab-security main' >/etc/apt/sources.list
    apt-get update -qq
  row: {kind: updates, name: packages}
  cure:
    - {tool: host_upgrade, args: {only: security}}
  check: says 1.1 dpkg-query -W libfoo-ssl

- name: host-down
  complaint: I can't reach anything on the NAS.
  cause: The host has dropped off the network.
  words: [nas, can't be reached]
  config: {hosts: {nas: {ssh: root@10.99.7.2, key: /root/nas-key, known_hosts: /root/nas-known-hosts, timeout: 5s}}}
  scene: |
    ssh-keygen -q -t ed25519 -N '' -f /root/nas-key
    echo "10.99.7.2 $(cut -d' ' -f1,2 /root/nas-key.pub)" >/root/nas-known-hosts
    ip route add unreachable 10.99.7.2
  row: {kind: host, name: nas}
  no_cure: Somebody has to look at its cable or its power.
  check: busybox nc -w 1 10.99.7.2 22 </dev/null
