package hostsuite

import (
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func unfinishedPackages(t *testing.T, lab *rig.Lab) {
	lab.Sh(t, `rm /etc/apt/sources.list.d/gone.list; apt-mark hold engine; dpkg --force-confold --configure -a
		script() { mkdir -p /tmp/pkg/DEBIAN; printf '#!/bin/sh\n%s\n' "$2" >/tmp/pkg/DEBIAN/$1; chmod +x /tmp/pkg/DEBIAN/$1; }
		script postinst 'test -e /run/fixed || { echo no licence; exit 1; }'; deb failing 1.0 lab
		deb needed 1.0 lab; deb needy 1.0 lab 'Depends: needed'
		script preinst 'test -e /run/cut || { touch /run/cut; kill -KILL $PPID; }'; deb torn 1.0 lab
		apt-get update -qq; for name in failing needy torn; do ! dpkg -i /srv/apt/lab/${name}_1.0.deb; done`)
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "modules: [host]"}))
	agent.Call(t, "lab_overview", "").Want(t, `{"items": ["...", {"kind": "updates", "facts": "~3 packages is unfinished: failing is half-configured"}]}`)
	agent.Call(t, "host_updates", "").Want(t, `{"unfinished": [{"name": "failing", "state": "half-configured"}, {"name": "needy", "state": "unpacked"}, {"name": "torn", "state": "half-installed"}]}`)
	plan := agent.Run(t, "call", "host_upgrade", "--dry-run")
	for _, want := range []string{"finish installing 3", "failing 1.0 is half-configured, and its installation is finished", "needed 1.0 is new"} {
		if !strings.Contains(plan, want) {
			t.Errorf("the plan lacks %q:\n%s", want, plan)
		}
	}
	agent.Change(t, "host_upgrade", "").Fails(t, "failed: .*not as approved: failing\\.")
	lab.Sh(t, "touch /run/fixed")
	agent.Change(t, "host_upgrade", `{"only": "security"}`).Want(t, `{"changed": true, "packages": 1, "unexpected": null}`)
	lab.Sh(t, `test -z "$(dpkg --audit)"`)
	agent.Call(t, "host_updates", "").Want(t, `{"unfinished": null}`)
}

func waysToFreeSpace(t *testing.T, lab *rig.Lab) {
	lab.Sh(t, `mount --mkdir -t tmpfs -o size=9m,nr_inodes=300 many /mnt/many; cd /mnt/many; mkdir -p big app/cache/sessions
		seq 200000 >big/debug.log; ! touch app/cache/sessions/{1..300} 2>/dev/null
		mount --mkdir -t tmpfs outer /mnt/outer; mkdir /mnt/outer/nas; seq 200000 >/mnt/outer/nas/film; mount -t tmpfs nas /mnt/outer/nas
		seq 2000000 >>$(docker inspect -f '{{.LogPath}}' holder)`)
	defer lab.Sh(t, "umount /mnt/many /mnt/outer/nas /mnt/outer; truncate -s 0 $(docker inspect -f '{{.LogPath}}' holder)")
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "files: {read: [/var/log], write: [/mnt/many]}"}))
	agent.Finish(t, "host_dir_sizes", `{"path": "/mnt/many"}`).Want(t, `{"items": [{"name": "app", "files": ">290"}, {"name": "big", "files": 1}], "note": "~host_file_truncate .*debug.log",
		"most_files": {"path": "/mnt/many/app/cache/sessions", "files": ">290"}, "next": {"args": {"path": "/mnt/many/app/cache/sessions"}}}`)
	agent.Finish(t, "host_dir_sizes", `{"path": "/mnt/outer"}`).Want(t, `{"most_files": null, "note": "~unmount", "next": {"tool": "systemd_unit", "args": {"unit": "mnt-outer-nas.mount"}}}`)
	agent.Finish(t, "host_dir_sizes", `{"path": "/var/lib/docker"}`).Want(t, `{"next": {"tool": "docker_inspect", "args": {"container": "holder"}}, "also": [{"tool": "docker_disk_usage"}]}`)
}
