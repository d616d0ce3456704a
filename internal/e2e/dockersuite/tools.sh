# shellcheck shell=bash
box=localhost/box:1
registry=localhost:5000

# image NAME VERSION imports busybox. Its "idle CODE" waits, and exits with CODE when it is stopped.
image() {
	local root
	root=$(mktemp -d)
	chmod 755 "$root"
	mkdir "$root/bin" "$root/tmp"
	cp /usr/bin/busybox "$root/bin/"
	for applet in sh sleep cat echo dd tail seq printf test touch head tr env rm; do ln -s busybox "$root/bin/$applet"; done
	printf '#!/bin/sh\ntrap "exit ${1:-0}" TERM\nsleep 1000000 &\nwait\n' >"$root/bin/idle"
	chmod +x "$root/bin/idle"
	[[ $2 != *broken* ]] || printf '#!/bin/sh\necho migration failed\nexit 1\n' >"$root/bin/idle"
	echo "$2" >"$root/version"
	tar -C "$root" -c . | docker import -c 'ENV PATH=/bin' - "$1" >/dev/null
}

# publish NAME:TAG VERSION puts a new image in the registry, and leaves the host's own tag as it was.
publish() {
	local old
	old=$(docker images -q "$registry/$1")
	image "$registry/$1" "$1 $2"
	docker push -q "$registry/$1" >/dev/null
	docker rmi "$registry/$1" >/dev/null
	if [[ $old ]]; then docker tag "$old" "$registry/$1"; fi
}

# broken NAME:TAG publishes an image whose idle dies at once.
broken() { publish "$1" "broken $RANDOM"; }

# run NAME ARGS... starts a container, without a network unless ARGS begins with one.
run() {
	local network=(--network none)
	[[ $2 != --network ]] || network=()
	docker run -d --name "$1" "${network[@]}" "${@:2}" >/dev/null
}

field() { docker inspect --format "{{.$2}}" "$1"; }
is() { [[ $(field "$1" "$2") == "$3" ]]; }
gone() { ! docker "$1" inspect "$2" >/dev/null 2>&1; }
before() { [[ $(date -d "$1" +%s%N) -lt $(date -d "$2" +%s%N) ]]; }

await() {
	for _ in {1..600}; do
		if "$@"; then return; fi
		sleep 0.2
	done
	echo "gave up waiting for: $*" >&2
	return 1
}

compose() {
	if docker compose version >/dev/null 2>&1; then docker compose "$@"; else docker-compose "$@"; fi
}

# The engine can miss an OOM kill that comes at once, so this one waits a moment, and tries again.
oom() {
	docker rm -f "$1" >/dev/null 2>&1 || true
	run "$1" -m 8m --memory-swap 8m $box sh -c 'sleep 1; exec dd if=/dev/zero of=/dev/null bs=64M'
	docker wait "$1" >/dev/null
	is "$1" State.OOMKilled true
}

# online NAME succeeds if a container has a network interface.
online() { grep -q eth0 "/proc/$(field "$1" State.Pid)/net/dev"; }

# files NAME writes /opt/stacks/NAME/compose.yaml from stdin, and stack NAME brings it up too.
files() { mkdir -p "/opt/stacks/$1" && cat >"/opt/stacks/$1/compose.yaml"; }
stack() { files "$1" && (cd "/opt/stacks/$1" && compose up -d 2>&1); }

restarted() { [[ $(field "$1" RestartCount) -ge 3 ]]; }

