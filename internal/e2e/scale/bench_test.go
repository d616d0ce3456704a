//go:build bench

package scale

import (
	"fmt"
	"testing"

	"labhand/backends/proxmox/pvetest"
	"labhand/internal/e2e/rig"
)

const (
	busybox = `tar -C /usr -c bin/busybox | docker import - box >/dev/null`
	// lines prints the numbered lines from %d to %d, of 100 bytes each.
	lines = `busybox awk 'BEGIN { for (i = %d; i <= %d; i++) printf "request %%d %%s\n", i, substr("GET /library/items answered 200 in 12 ms for a client on the home network, served from the cache", 1, 90 - length(i "")) }'`
	// A search for what no line holds is the worst case: it goes on to its bound.
	absent     = "contains=segfault"
	newestLine = `{"items": ["...", {"text": "~^request %d "}], "more": true}`
)

func BenchmarkScaleContainers(b *testing.B) {
	lab := rig.Boot(b)
	lab.Sh(b, busybox)
	l, have := metered(b, lab.Setup(rig.Host{Keys: "modules: [docker]"})), 0
	compare(b, 100, func(n int) *rig.Labhand {
		lab.Sh(b, fmt.Sprintf(`curl -fsS --parallel --parallel-max 8 --unix-socket /run/docker.sock \
			--json '{"Image": "box", "Cmd": ["/bin/busybox"], "HostConfig": {"NetworkMode": "none"}}' \
			'http://localhost/containers/create?name=app-[%d-%d]' >/dev/null`, have+1, n))
		have = n
		return l
	},
		call("docker_containers", sized(`{"total": %d}`), "docker_containers"),
		call("lab_overview", always(`{"total": 0, "skipped": null}`), "lab_overview"))
}

func BenchmarkScaleContainerLog(b *testing.B) {
	lab := rig.Boot(b)
	lab.Sh(b, busybox)
	l := metered(b, lab.Setup(rig.Host{Keys: "modules: [docker]"}))
	compare(b, 100_000, func(n int) *rig.Labhand { // 10 MB
		lab.Sh(b, "docker rm -f talker &>/dev/null; docker run -d --name talker --network none box "+fmt.Sprintf(lines, 1, n)+"; docker wait talker")
		return l
	},
		call("docker_logs", sized(newestLine), "docker_logs", "container=talker"),
		call("docker_logs_contains", func(n int) string {
			return map[bool]string{true: `{"items": [], "more": false}`, false: `{"items": [], "searched_back_to": "*"}`}[n <= 100_000]
		}, "docker_logs", "container=talker", absent))
}

func BenchmarkScaleJournal(b *testing.B) {
	lab := rig.Boot(b)
	lab.Sh(b, `mkdir -p /etc/systemd/journald.conf.d
		printf '[Journal]\nStorage=persistent\nRateLimitBurst=0\nSystemMaxUse=2G\nSystemKeepFree=100M\n' >/etc/systemd/journald.conf.d/scale.conf
		systemctl restart systemd-journald; journalctl --flush
		systemd-run -q --wait --unit early false || true`)
	l, have := metered(b, lab.Setup(rig.Host{Keys: "modules: [systemd]"})), 0
	compare(b, 100_000, func(n int) *rig.Labhand {
		lab.Sh(b, fmt.Sprintf(lines, have+1, n)+" | systemd-cat -t talker")
		lab.Await(b, fmt.Sprintf(`[[ $(journalctl -t talker -n 1 -o cat) == "request %d "* ]]`, n))
		have = n
		return l
	},
		call("systemd_logs", sized(newestLine), "systemd_logs"),
		call("systemd_logs_contains", always(`{"items": [], "searched_back_to": "*"}`), "systemd_logs", absent),
		// The failure lies before all the lines, so this also shows that the journal has kept them.
		call("lab_timeline", always(`{"items": ["...", {"name": "early.service"}]}`), "lab_timeline"))
}

func BenchmarkScaleGuests(b *testing.B) {
	compare(b, 50, func(n int) *rig.Labhand { return simulated(b, n) },
		call("pve_guests", sized(`{"total": %d}`), "pve_guests"),
		call("pve_overview", always(`{"skipped": null}`), "pve_overview"),
		call("pve_backup_coverage", always(`{"total": ">40", "skipped": null}`), "pve_backup_coverage"))
}

func simulated(b *testing.B, guests int) *rig.Labhand {
	cluster, err := pvetest.Start(pvetest.Options{Guests: guests, Frozen: true})
	must(b, err)
	b.Cleanup(cluster.Close)
	return metered(b, rig.Setup{Config: cluster.Config("home")})
}
