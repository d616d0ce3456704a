package dockersuite

import (
	"testing"

	"labhand/internal/e2e/rig"
)

func TestSudoOverSSHNeedsNoGroup(t *testing.T) {
	t.Parallel()
	w := &world{lab: rig.BootOverSSH(t)}
	w.lab.Plant(t, "healthy", "failed")
	w.sh(t, "useradd -m op; image $box 1; for n in 1 2 3 4 5 6; do run idle$n --network none $box idle; done")
	agent := rig.Launch(t, w.lab.Setup(rig.Host{User: "op", Keys: "sudo: true", Config: "enable: [docker_exec]\n"}))

	agent.Call(t, "docker_containers", "").Fails(t, "unavailable: .*NOPASSWD")
	w.sh(t, "echo 'op ALL=(root) NOPASSWD: /usr/bin/sh' >/etc/sudoers.d/op")

	t.Run("Docker", func(t *testing.T) {
		agent.Call(t, "docker_logs", `{"container": "web"}`).Want(t, `{"items": [{}]}`)
		agent.Change(t, "docker_stop", `{"container": "web"}`).Want(t, `{"changed": true}`)
		w.sh(t, `[ "$(docker inspect -f '{{.State.Status}}' web)" = exited ]`)
	})
	t.Run("a command runs after a read that used every session", func(t *testing.T) {
		agent.Call(t, "docker_stats", "").Want(t, `{"total": 6, "skipped": null}`)
		agent.Change(t, "docker_exec", `{"container": "idle1", "command": ["echo", "hello"]}`).Want(t, `{"stdout": "hello\n"}`)
	})
	t.Run("systemd", func(t *testing.T) {
		agent.Call(t, "systemd_logs", `{"unit": "backup", "contains": "repository is locked"}`).Want(t, `{"items": [{}]}`)
		agent.Change(t, "systemd_stop", `{"unit": "ticker"}`).Want(t, `{"changed": true}`)
		w.sh(t, `[ "$(systemctl show -P ActiveState ticker)" = inactive ]`)
	})
	t.Run("the host", func(t *testing.T) {
		agent.Call(t, "host_ports", `{"port": 5000}`).Want(t, `{"items": ["...", {"unit": "docker-registry.service"}], "skipped": null}`)
		agent.Finish(t, "host_dir_sizes", `{"path": "/var/lib/docker"}`).Want(t, `{"items": ["...", {"name": "~containers"}], "skipped": null}`)
	})
	agent.Change(t, "docker_pull", `{"image": "localhost:5000/private:1"}`).Fails(t, ".*root has none for localhost:5000")
}
