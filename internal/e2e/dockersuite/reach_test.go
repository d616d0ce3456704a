package dockersuite

import (
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"labhand/internal/e2e/rig"
)

const listenOnTLS = `
mkdir -p /srv/certs /srv/stranger /etc/systemd/system/docker.service.d
issue() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "/CN=$1" -keyout "$2" -out "$3" "${@:4}" 2>/dev/null; }
cd /srv/certs
issue ca ca-key.pem ca.pem
issue engine engine-key.pem engine.pem -CA ca.pem -CAkey ca-key.pem -addext subjectAltName=IP:127.0.0.1
issue client key.pem cert.pem -CA ca.pem -CAkey ca-key.pem
issue stranger ../stranger/key.pem ../stranger/cert.pem
cp ca.pem ../stranger/
printf '[Service]\nExecStart=\nExecStart=/usr/sbin/dockerd -H fd:// -H tcp://127.0.0.1:2376 --tlsverify %s\n' \
	"--tlscacert $PWD/ca.pem --tlscert $PWD/engine.pem --tlskey $PWD/engine-key.pem" >/etc/systemd/system/docker.service.d/tls.conf
systemctl daemon-reload
systemctl restart docker

publish app:1 1
mkdir /srv/shop && cd /srv/shop
echo "services: {app: {image: '$registry/app:1', container_name: app, command: idle, network_mode: none}}" >compose.yaml
compose up -d 2>&1`

// A second registry that wants the password "registry-secret". It shares the first one's images.
const privateRegistry = `
systemd-run -q -E REGISTRY_HTTP_ADDR=127.0.0.1:5001 -E REGISTRY_AUTH=htpasswd -E REGISTRY_AUTH_HTPASSWD_REALM=lab \
	-E REGISTRY_AUTH_HTPASSWD_PATH=/srv/htpasswd docker-registry serve /etc/docker/registry/config.yml
await docker --config /srv/login login -u user -p registry-secret localhost:5001 2>&1`

func TestReachingTheEngine(t *testing.T) {
	t.Parallel()
	w := bootPlain(t)
	w.sh(t, listenOnTLS)
	launch := func(t *testing.T, host rig.Host, env ...string) *rig.Agent {
		setup := w.setup(host)
		setup.Env = env
		return rig.Launch(t, setup)
	}
	const listed = `{"items": ["...", {"name": "app"}]}`

	t.Run("over TLS, without Compose", func(t *testing.T) {
		agent := launch(t, rig.Host{Keys: `docker: "tcp://127.0.0.1:2376", certs: /srv/certs`})
		agent.Call(t, "docker_stacks", "").Want(t, `{"items": [{"name": "shop", "state": "running", "note": "~TCP"}]}`)
		agent.Call(t, "docker_info", "").Want(t, `{"compose": null, "no_compose": "~over TCP"}`)
		agent.Call(t, "docker_stack_update", `{"stack": "shop"}`).Fails(t, "conflict: .*over TCP.*no Compose")
		agent.Finish(t, "docker_image_updates", "").Want(t, `{"items": [{"status": "current"}]}`)
		agent.Change(t, "docker_exec", `{"container": "app", "command": ["cat", "/version"]}`).Want(t, `{"stdout": "app:1 1\n"}`)
	})
	t.Run("TLS that fails says why", func(t *testing.T) {
		for keys, want := range map[string]string{
			`docker: "tcp://127.0.0.1:2376"`:                       "unavailable: .*certs",
			`docker: "tcp://127.0.0.1:2376", certs: /srv/stranger`: "unavailable: .*cert.pem",
			`docker: "tcp://localhost:2376", certs: /srv/certs`:    "unavailable: TLS .* failed: .*localhost",
			`docker: "tcp://127.0.0.1:2376", certs: /srv/shop`:     "unavailable: TLS .*ca.pem: no such file",
		} {
			launch(t, rig.Host{Keys: keys}).Call(t, "docker_containers", "").Fails(t, want)
		}
	})
	t.Run("by DOCKER_HOST", func(t *testing.T) {
		launch(t, rig.Host{}, "DOCKER_HOST=tcp://127.0.0.1", "DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH=/srv/certs").
			Call(t, "docker_info", "").Want(t, `{"address": "tcp://127.0.0.1:2376"}`)
	})
	t.Run("by a context", func(t *testing.T) { w.contexts(t, launch) })
	t.Run("a private registry gets the host's login", func(t *testing.T) {
		hash, err := bcrypt.GenerateFromPassword([]byte("registry-secret"), bcrypt.MinCost)
		if err != nil {
			t.Fatal(err)
		}
		w.sh(t, "echo 'user:"+string(hash)+"' >/srv/htpasswd"+privateRegistry)
		agent, stranger := launch(t, rig.Host{}, "DOCKER_CONFIG=/srv/login"), launch(t, rig.Host{})
		stranger.Change(t, "docker_pull", `{"image": "localhost:5001/app:1"}`).Fails(t, "failed: .*no basic auth")
		agent.Change(t, "docker_pull", `{"image": "localhost:5001/app:1"}`).Want(t, `{"changed": true}`)
		rig.Eventually(t, "progress is told", func() bool { return strings.Contains(agent.Progress(), "pulling localhost:5001/app:1") })
		w.sh(t, "run private localhost:5001/app:1 idle")
		agent.Finish(t, "docker_image_updates", `{"container": "private"}`).Want(t, `{"items": [{"status": "current"}]}`)
		stranger.Finish(t, "docker_image_updates", `{"container": "private"}`).Want(t, `{"items": [{"status": "unknown", "reason": "~wants a login"}]}`)
	})
	t.Run("a private registry gets a credential helper's login", func(t *testing.T) { w.credentialHelpers(t, launch) })
	t.Run("without permission", func(t *testing.T) {
		w.sh(t, "useradd outsider")
		launch(t, rig.Host{User: "outsider"}).Call(t, "docker_containers", "").Fails(t, "unavailable: no permission.*docker group")
	})
	t.Run("at the sockets of rootless Docker and Podman", func(t *testing.T) {
		w.sh(t, "mkdir -p /run/own/podman; mv /run/docker.sock /run/own/docker.sock")
		launch(t, rig.Host{}, "XDG_RUNTIME_DIR=/run/own").Call(t, "docker_containers", "").Want(t, listed)
		w.sh(t, "mv /run/own/docker.sock /run/own/podman/podman.sock")
		launch(t, rig.Host{}, "XDG_RUNTIME_DIR=/run/own").Call(t, "docker_containers", "").Want(t, listed)
	})
	t.Run("installed without a socket is down, and not installed is absent", func(t *testing.T) {
		launch(t, rig.Host{}).Call(t, "lab_overview", "").Want(t, `{"items": [{"severity": "critical", "facts": "~Docker is not running"}]}`)
		w.sh(t, "rm /usr/sbin/dockerd")
		launch(t, rig.Host{}).Call(t, "lab_overview", "").Want(t, `{"items": [], "skipped": [{"reason": "~no Docker or Podman"}]}`)
	})
}

func TestReachingTheEngineOverSSH(t *testing.T) {
	t.Parallel()
	w := &world{lab: rig.BootOverSSH(t)}
	w.sh(t, "useradd -m outsider")
	containers := func(host rig.Host) rig.Reply { return rig.Launch(t, w.setup(host)).Call(t, "docker_containers", "") }

	containers(rig.Host{User: "outsider"}).Fails(t, "unavailable: no permission.*docker group")
	w.sh(t, "mkdir -p ~/.docker/run; mv /run/docker.sock /run/desktop.sock; ln -s /run/desktop.sock ~/.docker/run/docker.sock")
	containers(rig.Host{}).Want(t, `{"total": 0}`)
	w.sh(t, "systemctl stop docker.socket docker")
	containers(rig.Host{}).Fails(t, "unavailable: .*not running.*systemctl start docker")
	w.sh(t, "rm -r ~/.docker /usr/sbin/dockerd")
	containers(rig.Host{}).Fails(t, "unavailable: there is no Docker or Podman")
}
