#!/bin/bash
# Plants the backups, UPSs and drives that the host suite expects. It runs inside a lab host.

export RESTIC_PASSWORD=restic-s3cret BORG_PASSPHRASE=borg-s3cret
mkdir -p /srv/backup/{'dumps/two words',empty}
cd /srv/backup || exit
for repo in photos old; do
	restic -q -r $repo init
	restic -q -r $repo backup /etc/hostname
done
touch -d '12 days ago' old/snapshots/*
restic -q -r old check # which writes a lock, and is no backup
borg init -e repokey mail 2>/dev/null
borg create mail::first /etc/hostname
borg init -e none unused 2>/dev/null
head -c 1M /dev/zero >'dumps/two words/new.sql'
touch -d '3 hours ago' 'dumps/two words/new.sql'
touch -d '9 days ago' dumps/old.sql
touch -d '1 year' dumps/misdated.sql
printf '[Service]\nType=oneshot\nExecStart=/bin/sh -c "echo /srv/backup/old is already locked"\n' >/etc/systemd/system/offsite.service
systemctl start offsite

ups() { # NAME STATUS
	printf '[%s]\ndriver = dummy-ups\nport = %s.dev\n' "$1" "$1" >>/etc/nut/ups.conf
	printf 'ups.status: %s\nups.model: Box 700\nbattery.charge: 64\nbattery.runtime: 750\nups.load: 31\n' "$2" >"/etc/nut/$1.dev"
}
ups desk 'OL CHRG'
ups rack 'OB DISCHRG RB'
ups testing 'OB CAL'
echo MODE=standalone >/etc/nut/nut.conf
mkdir -p /run/nut
chown nut:nut /run/nut
for name in desk rack testing; do systemd-run -q -u "ups-$name" /lib/nut/dummy-ups -F -a $name; done
ups unplugged OL
until [[ $(echo /run/nut/dummy-ups-{desk,rack,testing} | xargs ls 2>/dev/null | wc -l) == 3 ]]; do sleep 0.1; done
systemd-run -q -u ups-server upsd -F

# The lab has no drives, so a script answers for them. It fails a question that would wake one.
mkdir /etc/drives
cat >/usr/local/bin/smartctl <<'END'
#!/bin/bash
[[ $* == *--scan ]] && exec cat /etc/drives/scan
[[ $* == *'--nocheck standby'* ]] || exit 1
cat "/etc/drives/$(basename "${!#}")"
exit 4
END
chmod +x /usr/local/bin/smartctl
cd /etc/drives || exit
echo '{"devices": [{"name": "/dev/sda", "type": "scsi"}, {"name": "/dev/sdb", "type": "scsi"}, {"name": "/dev/nvme0", "type": "nvme"}]}' >scan
echo '{"model_name": "Spinner", "smart_status": {"passed": true}, "temperature": {"current": 38},
	"ata_smart_attributes": {"table": [{"id": 197, "name": "Current_Pending_Sector", "value": 200, "raw": {"value": 8}}]}}' >sda
echo '{"smartctl": {"messages": [{"string": "Device is in STANDBY mode, exit(2)", "severity": "information"}]}}' >sdb
echo '{"model_name": "Flash", "smart_status": {"passed": true}, "nvme_smart_health_information_log": {"percentage_used": 3, "media_errors": 0}}' >nvme0
