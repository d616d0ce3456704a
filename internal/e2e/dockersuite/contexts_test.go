package dockersuite

import (
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

type launcher func(t *testing.T, host rig.Host, env ...string) *rig.Agent

// ann has a context for each kind of endpoint, and can log in to this host as bob, whose own context is the
// second engine. Only that one has the container "wiki".
const twoEngines = `
mkdir -p /var/lib/docker/second
systemd-run -q dockerd -H unix:///run/second.sock --data-root /var/lib/docker/second --exec-root /run/second -p /run/second.pid --bridge none --iptables=false
await docker -H unix:///run/second.sock info >/dev/null 2>&1
docker save $registry/app:1 | docker -H unix:///run/second.sock load -q
docker -H unix:///run/second.sock create --name wiki $registry/app:1 idle
useradd -m -G docker ann; useradd -m -G docker bob; chmod -R a+r /srv/certs
echo 'AuthorizedKeysFile /home/ann/.ssh/id_ed25519.pub
StrictModes no' >/etc/ssh/sshd_config.d/ann.conf; chmod 755 /home/ann; systemctl restart ssh
runuser -u bob -- sh -ec 'docker context create own --docker host=unix:///run/second.sock; docker context use own' 2>&1
runuser -u ann -- sh -ec 'cd; mkdir -m 755 .ssh; ssh-keygen -q -t ed25519 -N "" -f .ssh/id_ed25519
	until ssh-keyscan 127.0.0.1 >.ssh/known_hosts; do sleep 0.1; done
	printf "Host far\nHostName 127.0.0.1\n" >.ssh/config
	context() { docker context create "$1" --docker "host=$2"; }
	pair=cert=/srv/certs/cert.pem,key=/srv/certs/key.pem
	context second unix:///run/second.sock; context gone unix:///run/gone.sock
	context tls tcp://127.0.0.1:2376,ca=/srv/certs/ca.pem,$pair; context unverified tcp://localhost:2376,skip-tls-verify=true,$pair
	context ssh ssh://bob@far; context dead ssh://far:1; context socket ssh://bob@far/run/docker.sock' 2>&1`

func (w *world) contexts(t *testing.T, launch launcher) {
	w.sh(t, twoEngines)
	const first, second = `{"items": [{"name": "app"}]}`, `{"items": [{"name": "wiki"}]}`
	use := func(name string) { w.sh(t, "runuser -u ann -- docker context use "+name+" 2>&1") }
	containers := func(keys string, env ...string) rig.Reply {
		return launch(t, rig.Host{User: "ann", Keys: keys}, append(env, "HOME=/home/ann")...).Call(t, "docker_containers", "")
	}
	for _, where := range []string{"", "ssh: far"} {
		for name, want := range map[string]string{"default": first, "second": second, "tls": first, "unverified": first, "ssh": second, "socket": first} {
			use(name)
			containers(where).Want(t, want)
		}
		use("dead")
		containers(where).Fails(t, `unavailable: (?s).*onnection refused.*Docker context "dead"`)
		use("gone")
		containers(where).Fails(t, `unavailable: .*/run/gone.sock.*Docker context "gone"`)
		containers(strings.TrimPrefix(where+", docker: /run/docker.sock", ", ")).Want(t, first)
	}
	containers("", "DOCKER_CONTEXT=second").Want(t, second)
	containers("", "DOCKER_CONTEXT=second", "DOCKER_HOST=unix:///run/docker.sock").Want(t, first)
	containers("", "DOCKER_HOST=ssh://bob@far").Want(t, second)
	containers("", "DOCKER_CONTEXT=typo").Fails(t, `unavailable: the Docker context "typo" can't be read`)

	// As the set-up of rootless Docker has it.
	w.sh(t, "usermod -s /bin/bash ann; echo 'export DOCKER_HOST=unix:///run/second.sock' >/home/ann/.bashrc")
	containers("ssh: far").Want(t, second)
	// An account that may only forward sockets has the usual one.
	w.sh(t, "usermod -s /bin/false ann")
	containers("ssh: far").Want(t, first)
}

// The helper "store" has the private registry's login, if $VAULT_OPEN lets it.
const helpers = `
helper() { printf '#!/bin/sh\n%s\n' "$2" >/usr/local/bin/docker-credential-$1; chmod +x /usr/local/bin/docker-credential-$1; }
helper store '[ "$1 $(cat) $VAULT_OPEN" = "get localhost:5001 yes" ] && echo "{\"Username\": \"user\", \"Secret\": \"registry-secret\"}"'
helper empty 'echo credentials not found in native keychain; exit 1'
helper locked 'echo the keyring is locked; exit 1'
helper plain 'echo registry-secret'
mkdir /srv/helped`

func (w *world) credentialHelpers(t *testing.T, launch launcher) {
	w.sh(t, helpers)
	const current = `{"items": [{"status": "current"}]}`
	unknown := func(reason string) string { return `{"items": [{"status": "unknown", "reason": "~` + reason + `"}]}` }
	with := func(config string) *rig.Agent {
		w.sh(t, "echo '{"+config+"}' >/srv/helped/config.json")
		return launch(t, rig.Host{}, "DOCKER_CONFIG=/srv/helped", "VAULT_OPEN=yes")
	}
	for config, want := range map[string]string{
		`"credsStore": "store", "auths": {"localhost:5001": {}}`:               current,
		`"credsStore": "locked", "credHelpers": {"localhost:5001": "store"}`:   current,
		`"credsStore": "store", "credHelpers": {"registry.example": "locked"}`: current,
		`"credsStore": "empty"`:   unknown(`wants a login[^;]*$`),
		`"credsStore": "locked"`:  unknown("docker-credential-locked failed: the keyring is locked"),
		`"credsStore": "desktop"`: unknown("docker-credential-desktop failed: it is not installed"),
		`"credsStore": "plain"`:   unknown("docker-credential-plain printed no JSON"),
	} {
		agent := with(config)
		agent.Finish(t, "docker_image_updates", `{"container": "private"}`).Want(t, want)
		if strings.Contains(agent.Heard(), "registry-secret") {
			t.Errorf("%s: the password was shown", config)
		}
	}
	with(`"credsStore": "store"`).Change(t, "docker_pull", `{"image": "localhost:5001/app:1"}`).Want(t, `{}`)
	locked := with(`"credsStore": "locked"`)
	locked.Change(t, "docker_pull", `{"image": "localhost:5001/app:1"}`).Fails(t, "failed: .*the keyring is locked")
	locked.Change(t, "docker_pull", `{"image": "localhost:5000/app:1"}`).Want(t, `{}`)
}
