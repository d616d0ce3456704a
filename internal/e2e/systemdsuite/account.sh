#!/bin/bash
# Plants an account with a systemd of its own, in which a unit has failed. It runs inside a lab host.
useradd -m owner
units=/home/owner/.config/systemd/user
mkdir -p $units/{default,timers}.target.wants
# The pause lets journald see which unit the line came from.
printf '%s\n' '[Service]' 'Environment=API_TOKEN=user-s3cret-2e8b61' "ExecStart=/bin/sh -c 'echo refused \$API_TOKEN; sleep 1; exit 5'" >$units/notes.service
printf '%s\n' '[Timer]' 'OnCalendar=2099-01-01' >$units/notes.timer
ln -s ../notes.service $units/default.target.wants/
ln -s ../notes.timer $units/timers.target.wants/
chown -R owner /home/owner
loginctl enable-linger owner
