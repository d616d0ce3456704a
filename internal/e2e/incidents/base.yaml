# labhand's config for every incident. An incident's own is merged into it.
hosts:
  lab:
    stacks: [/opt/stacks]
    files:
      read: [/etc, /var/log, /mnt]
      write: [/opt/stacks, /srv, /etc/nginx, /etc/systemd/system, /usr/local/bin]
      validate: {/etc/nginx: [nginx, -t]}
network:
  networks: {lab: 127.0.0.0/8}
