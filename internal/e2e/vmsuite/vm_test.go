// Package vmsuite tests what needs a kernel of its own, in the lab's VM.
package vmsuite

import (
	_ "embed"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"labhand/internal/e2e/rig"
)

//go:embed storage.sh
var storage string

type vm struct {
	*rig.Lab
	labhand *rig.Labhand
}

// capture saves what a script prints, for the tests that pin the same case without a VM.
func (v vm) capture(t *testing.T, file, script string) {
	t.Helper()
	if os.Getenv("LABHAND_CAPTURE") == "" {
		return
	}
	if err := os.WriteFile(filepath.Join(rig.Root(), file), []byte(v.Sh(t, script)+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

// restart ends this boot, and waits for Docker in the next.
func (v vm) restart(t *testing.T, end func()) *rig.Agent {
	t.Helper()
	before := v.Sh(t, "cat /proc/sys/kernel/random/boot_id")
	end()
	rig.Within(t, 20*time.Minute, "the VM has booted again", func() bool {
		time.Sleep(5 * time.Second) // each login slows an emulated boot
		_, err := v.Try("! grep -q " + before + " /proc/sys/kernel/random/boot_id")
		return err == nil
	})
	v.Await(t, "systemctl is-system-running --wait || docker ps")
	return v.labhand.Launch(t)
}

// overview asks again while it says that it missed something, as it may on a slow machine.
func overview(t *testing.T, agent *rig.Agent) (reply rig.Reply) {
	t.Helper()
	agent.Finish(t, "host_drives", "") // asking ten emulated drives outlasts an overview, which then uses these answers
	rig.Eventually(t, "the overview is whole", func() bool {
		reply = agent.Finish(t, "lab_overview", "")
		return !reply.IsError && !regexp.MustCompile("no answer|not answer|dmsetup").MatchString(reply.Text)
	})
	return reply
}

func has(t *testing.T, reply rig.Reply, rows ...string) {
	t.Helper()
	for _, row := range rows {
		reply.Want(t, `{"items": ["...", `+row+`]}`)
	}
}

func TestOnARealKernel(t *testing.T) {
	if os.Getenv("LABHAND_TEST_VM") == "" {
		t.Skip("SKIPPED: LABHAND_TEST_VM is not set")
	}
	lab := rig.BootWith(t, "LAB_VM=1")
	v := vm{lab, rig.New(t, lab.Setup(rig.Host{Keys: "timeout: 3m", Config: "limits: {result_bytes: 20000}"}))}
	recorder := lab.Install(t, rig.Build(t, "./internal/e2e/vmsuite/capture"))
	v.Sh(t, `mkdir -p /tmp/box/bin; cp /bin/busybox /tmp/box/bin; for p in sh sleep tail; do ln -s busybox /tmp/box/bin/$p; done
		tar -C /tmp/box -c . | docker import - box`)
	agent := v.labhand.Launch(t)
	restart := func(end func()) { agent = v.restart(t, end) } // the new agent outlives the subtest

	t.Run("a unit's file cache is told from its own memory", func(t *testing.T) {
		v.Sh(t, "systemd-run --unit writer sh -c 'head -c 30M /dev/zero >/var/tmp/file; touch /run/written; sleep 1d'; until [[ -e /run/written ]]; do sleep 1; done")
		agent.Finish(t, "systemd_unit", `{"unit": "writer"}`).Want(t, `{"memory_mb": ">29", "of_which_file_cache_mb": ">29"}`)
	})
	t.Run("OOM kills", func(t *testing.T) {
		v.Sh(t, `run() { docker run -d --network none "$@"; }
			run --name child -m 20m box sh -c 'tail /dev/zero; sleep 1d'; until [[ $(docker inspect -f '{{.State.OOMKilled}}' child) == true ]]; do sleep 1; done
			run --name limit -m 20m box tail /dev/zero; docker wait limit
			run --name host --oom-score-adj 1000 box sleep 1d; echo f >/proc/sysrq-trigger; docker wait host
			sleep 10; docker stop -t 0 child`)
		reply := overview(t, agent)
		has(t, reply, `{"name": "limit", "facts": "OOM-killed at its 20 MB limit"}`, `{"name": "host", "facts": "OOM-killed when the host ran out of memory"}`)
		if strings.Contains(reply.Text, `"child"`) {
			t.Error("a container that was stopped long after its child was killed has a row")
		}
		agent.Finish(t, "lab_timeline", `{"contains": "OOM"}`).
			Want(t, `{"items": [{"kind": "container", "name": "host"}, {"kind": "container", "name": "limit"}, {"kind": "container", "name": "child"}]}`)
	})
	t.Run("a reboot, first under an inhibitor", func(t *testing.T) {
		v.Sh(t, `docker run -d --network none --name comes-back --restart always --stop-timeout 1 box sleep 1d
			systemd-run --unit hold systemd-inhibit --what=shutdown --who=backup --why=copying sleep 1d; until systemd-inhibit --list | grep -q backup; do sleep 1; done`)
		agent.Finish(t, "host_reboot", "").Fails(t, `approval_required: .*blocked by "backup" \("copying"\)`)
		v.Sh(t, "systemctl stop hold")
		restart(func() { agent.Change(t, "host_reboot", "").Want(t, `{"state": "rebooting"}`) })
		has(t, agent.Finish(t, "lab_timeline", ""), `{"kind": "host", "what": "shut down"}`)
		agent.Finish(t, "docker_inspect", `{"container": "comes-back"}`).Want(t, `{"state": "running"}`)
	})
	t.Run("a crash", func(t *testing.T) {
		v.Sh(t, "docker run -d --network none --name left box sleep 1d; journalctl --sync; sync")
		restart(func() { v.Sh(t, "systemd-run --on-active=2 sh -c 'echo b >/proc/sysrq-trigger'") })
		has(t, overview(t, agent), `{"name": "left", "facts": "~^went down with the host"}`)
		has(t, agent.Finish(t, "lab_timeline", ""), `{"kind": "host", "what": "~as after a crash"}`, `{"name": "left", "what": "~went down with the host"}`)
		v.capture(t, "backends/docker/testdata/vm-endings.txt", `docker inspect -f '{"Id": {{json .Id}}, "Name": {{json .Name}}, "State": {{json .State}}}' child limit host left
			echo; date +%s; grep ^btime /proc/stat; journalctl --quiet --output=json --output-fields=MESSAGE --reverse --grep=^oom-kill: _TRANSPORT=kernel`)
	})
	// These come last, since a machine may hang when it shuts down over dead disks.
	t.Run("healthy storage gives no row, and a failing drive one", func(t *testing.T) {
		v.Sh(t, storage+"docker rm -f child limit host left; make_storage")
		has(t, agent.Finish(t, "host_drives", ""), `{"device": "/dev/nvme0", "health": "failed"}`, `{"model": "QEMU HARDDISK", "health": "ok", "celsius": 31}`)
		overview(t, agent).Want(t, `{"items": [{"kind": "drive", "severity": "critical"}], "healthy": {"arrays": 3}}`)
		v.capture(t, "modules/host/testdata/vm-healthy.json", recorder)
	})
	t.Run("dead and full storage", func(t *testing.T) {
		v.Sh(t, storage+"break_storage")
		has(t, overview(t, agent),
			`{"name": "/mnt/errors", "severity": "critical"}`, `{"name": "/mnt/unplugged", "facts": "~its device is gone"}`, `{"name": "/mnt/xfs", "facts": "~shut it down"}`,
			`{"name": "mirror", "facts": "~degraded, 1 of 2"}`, `{"name": "my-vg/pool", "facts": "~out of space"}`, `{"name": "md0", "facts": "~degraded, 1 of 2"}`)
		has(t, agent.Finish(t, "lab_timeline", ""), `{"kind": "disk", "what": "~EXT4-fs error.*planted"}`, `{"kind": "disk", "what": "~XFS.*shutdown"}`)
		v.capture(t, "modules/host/testdata/vm-broken.json", recorder)
		v.capture(t, "modules/systemd/testdata/vm-disk-errors.txt", "journalctl --quiet --dmesg --priority=3 --output=cat --reverse")
	})
}
