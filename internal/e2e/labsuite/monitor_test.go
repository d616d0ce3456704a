package labsuite

import (
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func TestAContainerThatDiesGivesOneMessageThroughNtfyAndOneMoreWhenItIsBack(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Plant(t, "healthy")
	lab.Sh(t, `systemd-run -q -u ntfy-test ntfy serve --listen-http 127.0.0.1:2586
		mkdir -p /etc/labhand
		cat >/etc/labhand/mcp-servers.yaml <<END
hosts: {lab: {`+modules+`}}
state_dir: /var/lib/watch
notify: [{type: ntfy, url: "http://127.0.0.1:2586/lab/"}]
monitor: {every: 1s}
END
		systemd-run -q -u watch /share/labhand serve`)
	token := lab.Sh(t, "/share/labhand token add scraper")
	looks := func() { // until three more have ended
		for range 3 {
			lab.Await(t, `[[ $(cat /var/lib/watch/history/memory.* | cksum) != "`+lab.Sh(t, "cat /var/lib/watch/history/memory.* | cksum")+`" ]]`)
		}
	}
	const messages = `curl -fsS 'http://127.0.0.1:2586/lab/json?poll=1'`
	lab.Await(t, "test -e /var/lib/watch/history/memory.0 && "+messages)

	lab.Sh(t, `docker run -d --name jellyfin localhost/busybox sh -c 'test -e /ran && exec sleep 1000; touch /ran; echo database is locked; exit 3'`)
	lab.Await(t, messages+" | grep jellyfin")
	lab.Await(t, `curl -fsS -H 'Authorization: Bearer `+token+`' 127.0.0.1:8750/metrics | grep -Fx 'labhand_problems{kind="container",severity="critical"} 1'`)
	if out, err := lab.Try("/share/labhand call lab_overview --fail-on critical"); err == nil || !strings.Contains(out, "SINCE") {
		t.Errorf("got %v: %s", err, out)
	}
	lab.Sh(t, "systemctl restart watch")
	looks()
	lab.Sh(t, "docker start jellyfin")
	lab.Await(t, messages+" | grep resolved")
	looks()

	got := strings.Split(lab.Sh(t, messages), "\n")
	if len(got) != 2 || !strings.Contains(got[0], `"message":"critical: container jellyfin: `) || !strings.Contains(got[0], `"priority":4`) {
		t.Errorf("the phone got %q", got)
	}
	lab.Sh(t, `/share/labhand call lab_overview --fail-on warning
		/share/labhand call lab_timeline --json | grep -F '"evidence":["database is locked"]'
		! /share/labhand monitor --once`)
}

func TestTheTimerTakesALookAsItsAccount(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	for _, unit := range []string{"labhand-monitor@.service", "labhand-monitor@.timer"} {
		lab.Sh(t, "cp "+lab.Install(t, rig.Root()+"/systemd/"+unit)+" /etc/systemd/system/")
	}
	lab.Sh(t, "install /share/labhand /usr/bin/; useradd -m alice; systemctl enable --now labhand-monitor@alice.timer")
	lab.Await(t, `test $(stat -c %U /home/alice/.local/state/labhand/history/memory.1) = alice &&
		test $(systemctl show -P ActiveState labhand-monitor@alice) = inactive`)
}
