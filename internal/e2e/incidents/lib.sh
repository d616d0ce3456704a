# What scenes and checks may call. It runs inside a host from scripts/lab, and nowhere else.
set -euo pipefail
if ! grep -qzx container=lab /proc/1/environ; then
	echo "this is not a lab host; run: scripts/lab shell" >&2
	exit 2
fi

# await COMMAND...: the limit is only there to end a scene that hangs.
await() {
	local limit=$((SECONDS + 240))
	until "$@" >/dev/null 2>&1; do
		((SECONDS < limit)) || { echo "gave up waiting for: $*" >&2 && return 1; }
		sleep 0.3
	done
}

# put FILE [MODE] writes stdin to a file.
put() { mkdir -p "${1%/*}" && cat >"$1" && chmod "${2:-644}" "$1"; }
says() { grep -q -- "$1" <<<"$("${@:2}" 2>&1)"; }
serves() { [[ $(curl -fsS -m 20 "$1") == ok ]]; }
used() { df --output="${2:-pcent}" "$1" | tr -dc 0-9; }
disk() { mount --mkdir -t tmpfs -o "$2" "${1##*/}" "$1"; }

# image NAME:TAG [SCRIPT] makes a busybox image in which the program serve answers "ok" on a port, by default 80.
image() {
	if [[ ! -d /tmp/image ]]; then
		install -D /usr/bin/busybox /tmp/image/bin/busybox && chroot /tmp/image /bin/busybox --install -s /bin
		install -d -m 1777 /tmp/image/tmp
		echo ok | put /tmp/image/www/index.html
		printf '#!/bin/sh\nhttpd -p ${1:-80} -h /www; trap "exit 0" TERM; sleep 1000000 & wait\n' | put /tmp/image/bin/serve 755
	fi
	printf '#!/bin/sh\n%s\n' "${2:-exec serve}" | put /tmp/image/bin/app 755
	tar -C /tmp/image -c . | docker import -c 'ENV PATH=/bin' -c 'CMD ["app"]' - "$1" >/dev/null
}

# publish NAME:TAG [SCRIPT] puts such an image into the lab's registry, and nowhere else.
publish() {
	image "localhost:5000/$1" "${@:2}"
	await docker push -q "localhost:5000/$1"
	docker rmi "localhost:5000/$1" >/dev/null
}

compose() { docker compose --project-directory "/opt/stacks/$1" --progress quiet "${@:2}"; }

# stack NAME brings up the Compose file on stdin.
stack() {
	put "/opt/stacks/$1/compose.yaml"
	[[ $(docker images -q app:1) ]] || image app:1
	compose "$1" up -d
}
is() { [[ $(docker inspect --format "{{$2}}" "$1") == "$3" ]]; }
loops() { (($(docker inspect --format '{{.RestartCount}}' "$1") >= 3)); }

# unit NAME installs the unit on stdin. daemon NAME COMMAND [SETTING...] installs and enables a service.
unit() { put "/etc/systemd/system/$1" && systemctl daemon-reload; }
daemon() {
	printf '%s\n' '[Install]' WantedBy=multi-user.target '[Service]' "ExecStart=$2" "${@:3}" | put "/etc/systemd/system/$1.service"
	systemctl enable -q "$1"
}
web() { echo ok | put /srv/www/index.html && echo "/usr/bin/busybox httpd -f -h /srv/www -p $1"; }

# crash UNIT starts a unit that is going to fail, and waits until its log says so.
crash() {
	local since
	since=@$(date +%s.%6N)
	systemctl restart "$1" 2>/dev/null || true
	await says 'Failed with result' journalctl -u "$1" --since "$since"
}

# name HOST makes a name lead to this host. site NAME gives nginx the server block on stdin, for NAME.lab.
name() { echo "127.0.0.1 $1" >>/etc/hosts; }
site() { name "$1.lab" && put "/etc/nginx/conf.d/$1.conf"; }

# certificate NAME FROM UNTIL issues /etc/nginx/tls/NAME.crt from an authority that this host trusts.
certificate() {
	local key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes) ca=/etc/ssl/private/lab-ca
	if [[ ! -e $ca.crt ]]; then
		openssl req -x509 "${key[@]}" -keyout $ca.key -out $ca.crt -subj /CN=lab-ca -not_before 20200101000000Z -days 3650 2>/dev/null
		cat $ca.crt >>/etc/ssl/certs/ca-certificates.crt
	fi
	mkdir -p /etc/nginx/tls
	openssl req -x509 "${key[@]}" -CA $ca.crt -CAkey $ca.key -keyout "/etc/nginx/tls/$1.key" -out "/etc/nginx/tls/$1.crt" -subj "/CN=$1" \
		-addext "subjectAltName=DNS:$1" -addext basicConstraints=CA:FALSE \
		-not_before "$(date -ud "$2" +%Y%m%d%H%M%SZ)" -not_after "$(date -ud "$3" +%Y%m%d%H%M%SZ)" 2>/dev/null
}

# cronjob NAME COMMAND adds a job that has just run and failed.
cronjob() {
	local since
	since=@$(date +%s.%6N)
	echo "@reboot root $2" | put "/etc/cron.d/$1"
	echo 'EXTRA_OPTS="-L 5"' >/etc/default/cron
	reboot_cron
	# Not by unit: journald can't tell that of a process which ended before its line was read.
	await says 'failed with exit status' journalctl -t CRON --since "$since"
}
reboot_cron() { rm -f /run/crond.reboot && { systemctl reset-failed cron || true; } && systemctl restart cron; }
run_cronjob() { sh -c "$(cut -d' ' -f3- "/etc/cron.d/$1")"; }

sql() { runuser -u postgres -- psql -XAtc "$1"; }

# tidy removes what one incident could leave in the way of the next.
tidy() {
	docker ps -aq | xargs -r docker rm -f >/dev/null
	systemctl stop nginx postgresql@17-main cron
	systemctl reset-failed
	rm -rf /opt/stacks/* /etc/nginx/conf.d/* /var/log/nginx/*
}
