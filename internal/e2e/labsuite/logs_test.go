package labsuite

import (
	"testing"

	"labhand/internal/e2e/rig"
)

func TestLabLogsLeavesOutWhatTheGrantOrTheRulesWithhold(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Plant(t, "healthy")
	lab.Sh(t, needles)
	for config, want := range map[string]string{
		`rules: [{tool: docker_logs, object: shop, action: deny}, {tool: systemd_logs, object: last, action: ask}]`: `{"more": false, "items": [{"source": "lone"}],
			"skipped": [{"source": "shop-1 on lab"}, {"source": "last.service on lab"}]}`,
		`rules: [{tool: docker_logs, action: deny}]`:                     `{"items": [{"source": "last.service"}], "skipped": [{"source": "docker on lab"}]}`,
		`profiles: {p: {tools: [lab_logs, docker_logs, systemd_units]}}`: `{"items": [{"source": "shop-1"}, {"source": "lone"}], "skipped": [{"source": "systemd on lab"}]}`,
	} {
		setup := lab.Setup(rig.Host{Config: config})
		if config[0] == 'p' {
			setup.Flags = []string{"--profile", "p"}
		}
		rig.Launch(t, setup).Call(t, "lab_logs", `{"contains": "needle"}`).Want(t, want)
	}
}
