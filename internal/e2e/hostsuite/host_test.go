package hostsuite

import (
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func TestHost(t *testing.T) {
	lab := rig.Boot(t)
	plant(t, lab)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *rig.Lab)
	}{
		{"the lab tools find disks, addresses and listeners", providers},
		{"an unprivileged account is told what it can't see", unprivileged},
		{"a hardened unit sees no false faults", sandboxed},
		{"busybox gives the same answers", busybox},
		{"a host without stat has its disks and backups read", withoutStat},
		{"a program that asks a question gets no input", noStdin},
		{"without Docker a container goes by its id", containerID},
		{"next leads from the overview to the cause", waysToTheCause},
		{"the overview knows what should be up", upkeepProblems},
		{"drives, backups and UPSs reach the overview", gearProblems},
		{"what Debian's cron refuses is a problem", refusedCrontabs},
		{"busybox crond's jobs are listed", busyboxCron},
		{"an upgrade says what it reaches, and why it can't run or failed", upgradeFaults},
		{"an upgrade finishes what was left half done", unfinishedPackages},
		{"next leads to many files, covered files and a container's log", waysToFreeSpace},
		{"a dead mount hangs nothing", deadMount},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, lab) })
	}
}

func providers(t *testing.T, lab *rig.Lab) {
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "modules: [host, systemd]"}))
	overview := agent.Call(t, "lab_overview", "").Want(t, `{"items": ["...", {"name": "/mnt/full", "severity": "critical", "next": {"tool": "host_dir_sizes"}},
		{"name": "/mnt/inodes"}, {"name": "/mnt/flipped"}, {"name": "lab", "severity": "warning", "facts": "~reboot"}]}`)
	for _, problem := range overview.JSON.Get("items").Items {
		if next := problem.Get("next"); strings.HasPrefix(problem.Get("name").Text, "/mnt/") {
			agent.Call(t, next.Get("tool").Text, string(next.Get("args").JSON())).Want(t, `{}`)
		}
	}
	for _, query := range []string{"10.77.0.5", "02-00-5E-10-00-01", "LabHost"} {
		agent.Call(t, "lab_find", `{"query": "`+query+`"}`).Want(t, `{"items": [{"kind": "host", "name": "lab"}]}`)
	}
	agent.Call(t, "lab_find", `{"query": "10.77.0.50"}`).Want(t, `{"items": []}`)
	agent.Call(t, "lab_find", `{"query": "8080"}`).Want(t, `{"items": [{"name": "8080/tcp", "next": {"args": {"unit": "shop.service"}}}]}`)
}

func unprivileged(t *testing.T, lab *rig.Lab) {
	agent := rig.Launch(t, lab.Setup(rig.Host{User: "plain"}))
	agent.Call(t, "host_ports", `{"port": 22}`).Want(t, `{"items": [{"process": "unknown, no permission", "pid": null}], "skipped": [{"reason": "~CAP_SYS_PTRACE"}]}`)
	agent.Call(t, "host_dir_sizes", `{"path": "/mnt/fine"}`).Want(t, `{"size_mb": 10, "skipped": [{"reason": "~/mnt/fine/private"}, {"source": "~deleted files of other"}]}`)
	agent.Call(t, "host_dir_sizes", `{"path": "/mnt/fine/private"}`).Fails(t, "failed: .*Permission denied")
	agent.Change(t, "host_reboot", "").Fails(t, "denied: .*login1.reboot")
}

func sandboxed(t *testing.T, lab *rig.Lab) {
	setup := lab.Setup(rig.Host{})
	setup.Wrap = strings.Fields("systemd-run -q --pipe --uid plain -E LABHAND_CONFIG -E LABHAND_STATE_DIR " +
		"-p ProtectSystem=strict -p ReadWritePaths=/share -p ProtectProc=invisible -p ProtectHome=yes -p PrivateTmp=yes")
	labhand := rig.New(t, setup)
	lab.Sh(t, "chown -R plain "+labhand.Inside)
	agent := labhand.Launch(t)
	agent.Call(t, "host_disks", "").Want(t, `{"items": ["...", {"mount": "/", "read_only": null}, {"mount": "/mnt/fine", "read_only": null, "problem": null}]}`)
	agent.Call(t, "host_processes", `{"name": "sshd"}`).Want(t, `{"items": [], "skipped": [{"reason": "~ProtectProc"}]}`)
	lab.Sh(t, "ln -s /var/tmp /srv/scratch")
	for _, hidden := range []string{"/tmp", "/var/tmp/", "/srv/scratch", "/home", "/home/plain"} {
		agent.Call(t, "host_dir_sizes", `{"path": "`+hidden+`"}`).Fails(t, "denied: .*own unit hides it")
	}
	agent.Finish(t, "host_dir_sizes", `{"path": "/var"}`).Want(t, `{"skipped": [{"source": "/var/tmp", "reason": "~PrivateTmp"}, {"source": "~below /var"},
		{"source": "~deleted files of other"}, {"source": "~under the mounts /var/lib/docker"}]}`)
}

func busybox(t *testing.T, lab *rig.Lab) {
	lab.Sh(t, "mkdir /opt/busybox; for p in stat ls du find readlink ip date adjtimex sh unshare mount; do ln -s /bin/busybox /opt/busybox/$p; done")
	setup := lab.Setup(rig.Host{})
	setup.Env = []string{"PATH=/opt/busybox"}
	agent := rig.Launch(t, setup)
	for _, c := range new(world).allCases() {
		if c.Tool == "host_status" || c.Tool == "host_disks" || c.Tool == "host_dir_sizes" {
			if reply := agent.Call(t, c.Tool, c.Args); c.Fails != "" {
				reply.Fails(t, c.Fails)
			} else {
				reply.Want(t, c.Want)
			}
		}
	}
}

// withoutStat has the programs of OpenWrt's busybox, whose df knows no -i.
func withoutStat(t *testing.T, lab *rig.Lab) {
	lab.Sh(t, `mkdir /opt/openwrt /srv/dumps; for p in sh ls du readlink find date; do ln -s /bin/busybox /opt/openwrt/$p; done
		install /dev/stdin /opt/openwrt/df <<<$'#!/bin/sh\n[ "$1" != -Pi ] && exec /bin/busybox df "$@"'
		head -c 3M /dev/zero >'/srv/dumps/last night.sql'; touch -d '5 hours ago' /srv/dumps/*`)
	setup := lab.Setup(rig.Host{Keys: "modules: [host], backups: {dumps: {path: /srv/dumps, max_age: 1h}}"})
	setup.Env = []string{"PATH=/opt/openwrt"}
	agent := rig.Launch(t, setup)
	agent.Call(t, "host_disks", "").Want(t, `{"items": ["...", {"mount": "/mnt/full", "problem": "*"}, {"mount": "/mnt/fine", "problem": null}]}`)
	agent.Call(t, "host_dir_sizes", `{"path": "/srv/dumps"}`).Want(t, `{"size_mb": 3}`)
	agent.Call(t, "host_backups", "").Want(t, `{"items": [{"status": "stale", "file": "~last night.sql", "size_mb": 3, "age_hours": 5}]}`)
}

func noStdin(t *testing.T, lab *rig.Lab) {
	lab.Sh(t, `mkdir /opt/asking; printf '#!/bin/sh\nread -r answer || echo no answer >&2; exit 1\n' >/opt/asking/ip; chmod +x /opt/asking/ip`)
	setup := lab.Setup(rig.Host{})
	setup.Env = []string{"PATH=/opt/asking:/usr/bin"}
	rig.Launch(t, setup).Call(t, "host_status", "").Want(t, `{"hostname": "labhost", "skipped": [{"source": "addresses", "reason": "~no answer"}]}`)
}

func containerID(t *testing.T, lab *rig.Lab) {
	rig.Launch(t, lab.Setup(rig.Host{User: "plain"})).Call(t, "host_processes", `{"name": "-p 8081"}`).
		Want(t, `{"items": [{"container": "`+lab.Sh(t, "head -c 12 /run/boxed-id")+`"}]}`)
}

// deadMount uses a FUSE mount that nobody serves, which blocks as a dead NFS server does.
func deadMount(t *testing.T, lab *rig.Lab) {
	if out, err := lab.Try(`mknod /dev/fuse c 10 229; mkdir /mnt/dead; exec 3<>/dev/fuse
		mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 dead /mnt/dead
		sleep infinity >/dev/null 2>&1 & echo $! >/run/dead.pid`); err != nil {
		rig.Skip(t, "the lab can't mount FUSE: "+out)
	}
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "modules: [host]"}))
	agent.Call(t, "host_disks", "").Want(t, `{"items": ["...", {"mount": "/mnt/dead", "size_gb": null, "problem": "the fuse mount does not answer"},
		{"mount": "/mnt/full", "used_percent": 100}]}`)
	lab.Sh(t, "kill $(</run/dead.pid)")
	rig.Eventually(t, "the mount is seen to be broken", func() bool {
		return strings.Contains(agent.Call(t, "lab_overview", "").Text, "the fuse mount is broken")
	})
}
