package labsuite

import (
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

const threeStacks = `for name in wiki photos notes; do
	mkdir -p /srv/$name && cd /srv/$name
	echo 'services: {app: {image: localhost/busybox, command: [sleep, "1000"], stop_signal: SIGKILL, environment: {LOG_LEVEL: info, DB_PASSWORD: first-s3cret-71}}}' >compose.yaml
	docker compose up -d 2>/dev/null
	sed -i "s/info/for-$name/; s/first-s3cret/other-s3cret/" compose.yaml
done`

func TestOneCodeCoversASnapshotAndThreeUpdatesButNotAStrangersEdit(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Install(t, rig.Build(t, "./backends/proxmox/pvetest/pvesim"))
	lab.Plant(t, "healthy", "proxmox")
	lab.Sh(t, threeStacks)
	agent := rig.Launch(t, lab.Setup(rig.Host{}).With(lab.Sh(t, "cat /etc/labhand/mcp-servers.d/pvesim.yaml")))
	const plan = `{"reason": "Monthly updates.", "steps": [{"tool": "pve_snapshot_create", "args": {"guest": "pihole", "name": "monthly"}},
		{"tool": "docker_stack_update", "args": {"stack": "wiki"}}, {"tool": "docker_stack_update", "args": {"stack": "photos"}},
		{"tool": "docker_stack_update", "args": {"stack": "notes"}}]}`

	shown := agent.Run(t, "approve", agent.Call(t, "lab_plan", plan).Request(t), "--yes", "--code", agent.Code(t))
	t.Log(shown)
	for _, want := range []string{`own words: "Monthly updates."`, "monthly", "for-wiki", "for-photos", "for-notes", "DB_PASSWORD"} {
		if !strings.Contains(shown, want) || strings.Contains(shown, "s3cret") {
			t.Errorf("the operator does not see %s, or sees a secret", want)
		}
	}
	before := lab.Sh(t, `sed -i 's/stop_signal/privileged: true, &/' /srv/notes/compose.yaml; docker inspect -f '{{.Id}} {{.State.StartedAt}}' notes-app-1`)
	agent.Finish(t, "lab_plan", plan).Fails(t, "failed: the plan stopped at step 4 of 4. Steps: 1 pve_snapshot_create: done, "+
		"2 docker_stack_update: done, 3 docker_stack_update: done, 4 docker_stack_update: not_run.*differs from what was shown")

	agent.Call(t, "pve_snapshots", `{"guest": "pihole"}`).Want(t, `{"items": ["...", {"name": "monthly"}]}`)
	got := lab.Sh(t, `for name in wiki photos notes; do docker exec $name-app-1 sh -c 'echo $LOG_LEVEL'; done; docker inspect -f '{{.Id}} {{.State.StartedAt}}' notes-app-1`)
	if got != "for-wiki\nfor-photos\ninfo\n"+before {
		t.Errorf("got %s", got)
	}
}
