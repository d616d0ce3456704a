package labsuite

import (
	"slices"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

// Two lab hosts, the Proxmox simulator and the SQL Server fake.
func TestOneOverviewNamesElevenFaultsAndNothingHealthy(t *testing.T) {
	t.Parallel()
	here, nas := rig.Boot(t), rig.Boot(t)
	here.Trust(t, nas)
	here.Install(t, rig.Build(t, "./backends/proxmox/pvetest/pvesim"))
	here.Install(t, rig.Build(t, "./backends/mssql/mssqltest/mssqlsim"))
	here.Plant(t, "healthy", "oom", "loop", "proxmox", "mssql")
	nas.Plant(t, "healthy", "unhealthy", "failed", "disk")
	// Both hosts see the disks and memory of the machine under the lab, which may have faults of its own.
	l := rig.New(t, rig.Setup{
		Lab: here, Config: "hosts: {here: {}, nas: {" + rig.SSHKeys("root") + "}, gone: {ssh: \"127.0.0.1:1\"}}\nignore: [/, /share, /var/lib/docker, labhost]",
		DropIns: []string{here.Sh(t, "cat /etc/labhand/mcp-servers.d/*.yaml")},
	})
	want := []string{"Inventory", "gone gone", "here jellyfin", "here sync.service", "nas", "nas /mnt/media", "nas backup.service", "nas grafana", "pve3", "session 57", "windows"}
	agent := l.Launch(t)
	overview := agent.Call(t, "lab_overview", "").Want(t, `{"healthy": {"containers": 2}, "skipped": ["...", {"source": "docker, systemd, host on gone"}]}`)
	var named, severities []string
	for _, problem := range overview.JSON.Get("items").Items {
		named = append(named, strings.TrimSpace(problem.Get("host").Text+" "+problem.Get("name").Text))
		severities = append(severities, problem.Get("severity").Text)
		if next := problem.Get("next"); problem.Get("name").Text != "gone" { // without the network module, no tool tells more of that host
			agent.Finish(t, next.Get("tool").Text, string(next.Get("args").JSON())).Want(t, `{}`)
		}
	}
	if slices.Sort(named); !slices.Equal(named, want) || !slices.IsSorted(severities) {
		t.Errorf("it names %q, as %q", named, severities)
	}
	// Ten fit triage, which has no next call for some, such as a disk. compact has one for each, and fits nine.
	for profile, counts := range map[string]string{"triage": `{"total": 11, "omitted": "<=1"}`, "compact": `{"total": 11, "omitted": "<=2"}`} {
		if small := l.Launch(t, "--profile", profile).Call(t, "lab_overview", "").Want(t, counts); len(small.Text) > 2000 {
			t.Errorf("%s gives %d bytes", profile, len(small.Text))
		}
	}

	agent.Call(t, "lab_find", `{"query": "10.99.0.2"}`).Want(t, `{"items": [{"host": "nas", "kind": "host"}]}`)
	agent.Call(t, "lab_find", `{"query": "jellyfin"}`).Want(t, `{"items": [{"host": "here", "kind": "container"}, {"name": "jellyfin", "next": {"tool": "pve_guest"}}]}`)
	agent.Call(t, "lab_timeline", "").Want(t, `{"items": ["...", {"host": "here", "name": "jellyfin"}, {"host": "nas", "name": "backup.service"}, {"kind": "task", "name": "windows"}]}`)
	agent.Call(t, "docker_restart", `{"container": "web"}`).Fails(t, "invalid: the name is ambiguous: it exists on here, nas")
	agent.Call(t, "docker_restart", `{"container": "jellyfin"}`).Fails(t, "invalid: .* may also exist on gone")
}

func TestAReloadLeavesNoConnectionBehind(t *testing.T) {
	t.Parallel()
	here, nas := rig.Boot(t), rig.Boot(t)
	here.Trust(t, nas)
	l := rig.New(t, rig.Setup{Lab: here, Config: "hosts: {nas: {" + rig.SSHKeys("root") + "}}"})
	here.Sh(t, "systemd-run -q -u served -p Type=notify -E LABHAND_STATE_DIR="+l.Inside+"/state /share/labhand serve --config "+l.Inside)
	const connections = "ss -Htn state established dport = :22 | wc -l"
	here.Sh(t, "LABHAND_TOKEN="+l.Token(t, "me")+" /share/labhand check --connect http://127.0.0.1:8750")
	if n := here.Sh(t, connections); n != "1" {
		t.Errorf("all the tools together use %s connections", n)
	}
	here.Sh(t, "systemctl kill -s HUP served")
	here.Await(t, "[[ $("+connections+") == 0 ]]")
}
