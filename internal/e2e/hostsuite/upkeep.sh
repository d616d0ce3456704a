#!/bin/bash
# Plants the packages, cron jobs and unlisted space that the host suite expects. It runs inside a lab host.

# deb NAME VERSION SUITE [CONTROL LINE]: packs /tmp/pkg into a suite of the repository in /srv/apt.
cat >/usr/local/bin/deb <<'END'
#!/bin/bash -e
mkdir -p /tmp/pkg/DEBIAN "/srv/apt/$3"
printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: lab\nDescription: lab\n%b' "$1" "$2" "${4:+$4\n}" >/tmp/pkg/DEBIAN/control
dpkg-deb -Znone -b /tmp/pkg "/srv/apt/$3/$1_$2.deb" >/dev/null
rm -r /tmp/pkg
cd /srv/apt
mkdir -p "dists/$3/main/binary-all"
apt-ftparchive packages "$3" >"dists/$3/main/binary-all/Packages"
rm -f "dists/$3/Release"
apt-ftparchive -o "APT::FTPArchive::Release::Suite=$3" release "dists/$3" >/tmp/Release
mv /tmp/Release "dists/$3/Release"
END
chmod +x /usr/local/bin/deb

vault() { # VERSION SUITE [CONTROL LINE]: a service with a config file, which its upgrade restarts
	mkdir -p /tmp/pkg/{DEBIAN,etc,usr/lib/systemd/system}
	echo "version $1" >/tmp/pkg/etc/vault.conf
	echo /etc/vault.conf >/tmp/pkg/DEBIAN/conffiles
	printf '[Service]\nExecStart=/bin/sleep infinity\n' >/tmp/pkg/usr/lib/systemd/system/vault.service
	printf '#!/bin/sh\nsystemctl daemon-reload; systemctl restart vault\n' >/tmp/pkg/DEBIAN/postinst
	chmod +x /tmp/pkg/DEBIAN/postinst
	deb vault "$@"
}
napper() { # VERSION SUITE: a program that stays running
	install -D /bin/sleep /tmp/pkg/usr/bin/napper
	deb napper "$@"
}
vault 1.0 old
napper 1.0 old
for name in libfix frozen; do deb $name 1.0 old; done
dpkg -i /srv/apt/old/*.deb >/dev/null
apt-mark hold frozen >/dev/null
apt-mark auto libfix >/dev/null
echo edited >/etc/vault.conf
systemd-run -q -u napping /usr/bin/napper infinity
vault 1.1 lab-security 'Depends: vault-data'
deb vault-data 1.1 lab-security
deb libfix 1.1 lab-security
deb libfix 1.2 lab
deb frozen 2.0 lab
napper 2.0 lab
rm -f /etc/apt/sources.list.d/*
printf 'deb [trusted=yes arch=all] copy:/srv/apt %s main\n' lab lab-security >/etc/apt/sources.list
apt-get update -qq

# A job for @reboot runs as soon as cron starts.
cat >/etc/cron.d/sync <<'END'
API_TOKEN=cron-s3cret-81f4aa
@reboot root echo "token expired" >>/var/log/offsite.log; exit 3 # cron-s3cret-81f4aa
END
echo '0 4 * * * root forgotten' >/etc/cron.d/old.bak
printf '@reboot date +\\%%F >/dev/null\n30 2 29 2 * leap\n' | crontab -u plain -
echo 'EXTRA_OPTS="-L 5"' >/etc/default/cron
systemctl start cron

mount --mkdir -t tmpfs -o size=64m space /mnt/space
mkdir -p /mnt/space/{nas,app/cache/deep,boxed}
head -c 3M /dev/zero >/mnt/space/nas/film
head -c 2M /dev/zero >/mnt/space/app/cache/deep/blob
head -c 5M /dev/zero >/mnt/space/rec.log
head -c 1M /dev/zero >/mnt/space/boxed/tmp
mount -t tmpfs -o size=1m nas /mnt/space/nas
systemd-run -q -u recorder sh -c 'exec 3</mnt/space/rec.log 4</mnt/space/rec.log; rm /mnt/space/rec.log; exec sleep infinity'
docker run -d --stop-signal KILL --name holder --network none -v /mnt/space/boxed:/data box \
	/bin/busybox sh -c 'exec 3</data/tmp; /bin/busybox rm /data/tmp; exec /bin/busybox sleep 1000000' >/dev/null

ln -s /mnt/space /srv/linked
printf '%s\n' 'nas /mnt/gone tmpfs nofail 0 0' 'usb /mnt/usb tmpfs noauto 0 0' 'nfs /mnt/auto tmpfs x-systemd.automount 0 0' \
	'/swapfile none swap noauto 0 0' 'space /srv/linked/ tmpfs defaults 0 0' >>/etc/fstab
systemctl daemon-reload
