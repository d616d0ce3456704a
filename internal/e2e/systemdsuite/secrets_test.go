package systemdsuite

import (
	"testing"

	"labhand/internal/e2e/rig"
)

func journalSecrets(t *testing.T, lab *rig.Lab) {
	lab.Sh(t, `systemd-run -q --wait -u keygen --description keygen sh -c 'openssl genpkey -algorithm ed25519; printf "password: |\n  one\n  two\n"; sleep 0.3'
		tar -C /usr -c bin/busybox | docker import - box >/dev/null
		docker run --name jd --log-driver journald -l com.docker.compose.project=shop -e DB_PASSWORD=tr0ub4dor box /bin/busybox echo dialling with tr0ub4dor`)
	lab.Await(t, "journalctl | grep -q 'dialling with' && journalctl -u keygen | grep -q ' two$'")
	agent := rig.Launch(t, lab.Setup(rig.Host{}))
	agent.Call(t, "systemd_logs", `{"unit": "keygen", "contains": "[redacted]"}`).Want(t, `{"items": [{"text": "[redacted]"}, {"text": "  [redacted]"}, {"text": "  [redacted]"}]}`)
	agent.Call(t, "systemd_logs", `{"unit": "docker", "contains": "dialling"}`).Want(t, `{"items": [{"text": "dialling with [redacted]"}]}`)
	for _, rule := range []string{"{target: jd, action: deny}", "{target: shop, action: deny}", "{target: jd, tool: systemd_logs, action: ask}"} {
		rig.Launch(t, lab.Setup(rig.Host{Config: "rules: [" + rule + "]"})).Call(t, "systemd_logs", `{"unit": "docker", "contains": "dialling"}`).
			Want(t, `{"items": [], "skipped": [{"source": "the lines of the container jd"}]}`)
	}
}

func hungEnvironment(t *testing.T, lab *rig.Lab) {
	lab.Sh(t, `[ -e /dev/fuse ] || mknod /dev/fuse c 10 229; mkdir -p /mnt/nas; echo A=b >/mnt/nas/app.env
		systemd-run -q -u media -p EnvironmentFile=/mnt/nas/app.env sh -c 'echo hello; exec sleep 1000'`)
	lab.Await(t, "journalctl -u media -o cat | grep -qx hello")
	lab.Sh(t, `systemd-run -q -u nas bash -c 'exec 7<>/dev/fuse; mount -i -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0,allow_other nas: /mnt/nas; exec sleep 1000'`)
	lab.Await(t, "grep -q /mnt/nas /proc/mounts")
	defer lab.Sh(t, "systemctl stop nas; umount -l /mnt/nas; systemctl stop media")
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "concurrency: 1"}))
	agent.Call(t, "systemd_logs", `{"unit": "media"}`).Want(t, `{"items": [{"text": "~^Started"}], "skipped": [{"reason": "~/mnt/nas/app.env gives no answer"}]}`)
	agent.Call(t, "systemd_unit", `{"unit": "media"}`).Want(t, `{"state": "active", "skipped": [{"source": "~^status"}]}`)
	agent.Call(t, "systemd_logs", `{"unit": "nas"}`).Want(t, `{"skipped": null}`)
}
