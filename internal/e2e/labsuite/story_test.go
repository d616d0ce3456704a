package labsuite

import (
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func TestAnAgentFindsWhatIsBrokenAndRestartsItOnceApproved(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Plant(t, "healthy", "loop")
	story := func(name string, play func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			lab.Sh(t, "docker rm -f jellyfin")
			lab.Plant(t, "oom")
			play(t)
			if state := lab.Sh(t, "docker inspect --format '{{.State.Status}}' jellyfin"); state != "running" {
				t.Errorf("jellyfin is %s", state)
			}
		})
	}
	story("with the Go client", func(t *testing.T) {
		agent := rig.Launch(t, lab.Setup(rig.Host{}), "--profile", "oncall")
		agent.Call(t, "lab_overview", "").Want(t, `{"items": ["...", {"name": "jellyfin", "facts": "~OOM"}, {"name": "sync.service", "facts": "~restart"}]}`)
		agent.Change(t, "docker_restart", `{"container": "jellyfin"}`).Want(t, `{"changed": true, "state": "running"}`)
		agent.Call(t, "lab_overview", "").Want(t, `{"items": ["!", {"name": "jellyfin"}, {"name": "web"}, {"name": "old-wiki"}, {"name": "migration"}]}`)
		agent.Call(t, "lab_timeline", `{"contains": "jellyfin"}`).Want(t, `{"items": ["...", {"kind": "change", "what": "~^Restart .* Done, for root"}]}`)
	})
	clients := lab.Node(t)
	for _, client := range []string{"sdk", "client"} {
		story("with the TypeScript "+client, func(t *testing.T) { lab.Sh(t, "node "+clients+"/story.js "+client+" /share/labhand") })
	}
	t.Run("check passes, and calls each read tool", func(t *testing.T) {
		report := lab.Sh(t, "/share/labhand check --all")
		for _, tool := range []string{"docker_top", "docker_logs", "systemd_unit_file", "host_ports", "lab_find"} {
			if !strings.Contains(report, "ok       "+tool) {
				t.Errorf("%s is not ok:\n%s", tool, report)
			}
		}
	})
}

func TestWithNoConfigAndNeitherDockerNorSystemdTheOverviewSaysWhatItCouldNotCheck(t *testing.T) {
	t.Parallel()
	out := rig.Boot(t).Sh(t, `unshare --mount bash -ec 'mount -t tmpfs none /run; for p in docker dockerd systemctl journalctl; do
		mount --bind /dev/null $(command -v $p); done; /share/labhand call lab_overview; /share/labhand init; /share/labhand profiles'`)
	for _, want := range []string{"Not checked: docker on local: ", "Not checked: systemd on local: ", "healthy:", "local:\n    modules: [host]\n", "# files:\n    #   read: [/etc, /var/log, /srv]", "# monitor: {"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in\n%s", want, out)
		}
	}
}

func TestTheLabToolsRevealNothingBeyondTheCallersGrant(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Plant(t, "crash", "failed")
	l := rig.New(t, lab.Setup(rig.Host{Keys: modules, Config: `
profiles: {units: {tools: ["lab_*", systemd_units]}}
rules:
  - {caller: nosy, target: paperless, action: deny}
  - {caller: blind, tool: "docker_*", action: deny}
  - {tool: docker_start, action: auto}`}))
	l.Try(t, "call", "docker_start", "container=paperless")
	l.Launch(t).Call(t, "lab_timeline", "").Want(t, `{"items": ["...", {"kind": "change", "name": "paperless", "what": "~Ended as failed"}]}`)
	for _, flags := range [][]string{{"--profile", "units"}, {"--caller", "nosy"}, {"--caller", "blind"}} {
		agent := l.Launch(t, flags...)
		overview := agent.Call(t, "lab_overview", "").Want(t, `{"items": [{"name": "backup.service"}]}`)
		agent.Call(t, "lab_timeline", "").Want(t, `{"items": ["...", {"name": "backup.service"}]}`)
		if agent.Call(t, "lab_find", `{"query": "perless"}`).Want(t, `{"total": 0}`); strings.Contains(agent.Heard(), "paperless") {
			t.Errorf("with %v: %s", flags, agent.Heard())
		}
		if next := overview.JSON.Get("items").Items[0].Get("next"); flags[0] == "--profile" && !next.IsNull() && next.Get("tool").Text != "systemd_units" {
			t.Errorf("it suggests a hidden tool: %s", next.JSON())
		} else if flags[0] == "--caller" {
			overview.Want(t, `{"skipped": [{"source": "docker on lab", "reason": "~a rule keeps"}]}`)
		}
	}
}
