package dockersuite

import (
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func TestStacksAndTheirFiles(t *testing.T) {
	t.Parallel()
	w := bootPlain(t)
	w.sh(t, `publish app:1 1; broken app:2; mkdir -p /opt/stacks/wiki
		printf 'DB_PASSWORD=first-secret-11aa\nLOG_LEVEL=info\nSEED=plain-secret-33cc\n' >/opt/stacks/wiki/settings
		echo "services: {app: {image: '$registry/app:1', command: idle, network_mode: none, env_file: settings}}" | stack wiki`)
	const (
		wiki     = `{"stack": "wiki"}`
		writable = "stacks: [/opt/stacks], files: {write: [/opt/stacks]}"
		original = `grep -q app:1 /opt/stacks/wiki/compose.yaml; is wiki-app-1 State.Status running; is wiki-app-1 Config.Image $registry/app:1`
	)
	agent := rig.Launch(t, w.setup(rig.Host{Keys: writable}))

	t.Run("the config has the text that files and rules allow", func(t *testing.T) {
		agent.Call(t, "docker_stack_config", wiki).Want(t, `{"files": [{"text": "~^services:"}, {"text": "DB_PASSWORD=[redacted]\nLOG_LEVEL=info\nSEED=[redacted]\n"}]}`)
		rig.Launch(t, w.setup(rig.Host{Keys: writable, Config: "rules: [{object: /opt/stacks/wiki/settings, action: deny}]"})).
			Call(t, "docker_stack_config", wiki).Want(t, `{"files": [{"text": "*"}, {"text": null}], "skipped": [{"source": "~settings"}]}`)
	})
	t.Run("a rollback rewrites what was edited by hand, and deletes what was added", func(t *testing.T) {
		w.sh(t, `cd /opt/stacks/wiki; sed -i s/first-secret-11aa/second-secret-22bb/ settings
			sed -i "s#app:1#app:2#; s#}}\$#}, extra: {image: '$box', command: idle, network_mode: none}}#" compose.yaml`)
		agent.Change(t, "docker_stack_up", wiki).Fails(t, "failed: wiki-app-1 started and died.*docker_stack_rollback")
		shown := preview(t, agent, `{"tier": "critical", "effects": [{"name": "wiki-extra-1", "down": true}], "details": ["...",
			{"title": "/opt/stacks/wiki/compose.yaml", "lines": ["...", "~^-.*app:2", "~^\\+.*app:1"]},
			{"title": "~^app:", "lines": ["...", "+ environment.DB_PASSWORD: changed"]}]}`, "docker_stack_rollback", "stack=wiki")
		agent.Change(t, "docker_stack_rollback", wiki).Want(t, `{"rewritten": ["~compose.yaml", "~settings"], "removed": ["wiki-extra-1"]}`)
		w.sh(t, original+"; grep -q first-secret /opt/stacks/wiki/settings; gone container wiki-extra-1")
		if all := shown + agent.Heard() + agent.Audit(t); strings.Contains(all, "-secret-") {
			t.Error(all)
		}
	})
	t.Run("an update that fails puts the file back if it was asked to", func(t *testing.T) {
		w.sh(t, `sed -i s/app:1/app:2/ /opt/stacks/wiki/compose.yaml`)
		agent.Change(t, "docker_stack_update", `{"stack": "wiki", "on_failure": "rollback"}`).Fails(t, "failed: .*migration failed.*was rolled back")
		w.sh(t, original)
	})
	t.Run("without files.write nothing is rewritten", func(t *testing.T) {
		reading := rig.Launch(t, w.setup(rig.Host{Keys: "files: {read: [/opt/stacks]}"}))
		reading.Call(t, "lab_overview", "")
		w.sh(t, `sed -i 's/command: idle/&, read_only: true/' /opt/stacks/wiki/compose.yaml`)
		reading.Change(t, "docker_stack_up", wiki).Want(t, `{"changed": true, "undo": null}`)
		reading.Call(t, "docker_stack_rollback", wiki).Fails(t, "denied: .*files.write")
	})
}

func TestAFileAndItsStackChangeUnderOneApproval(t *testing.T) {
	t.Parallel()
	w := bootPlain(t)
	// The stacks' directory is a link, as it often is to a data pool.
	w.sh(t, `mkdir /srv/pool; ln -s /srv/pool /opt/stacks
		mkdir /opt/stacks/wiki; echo LOG_LEVEL=info >/opt/stacks/wiki/.env
		echo "services: {app: {image: '$box', command: idle, network_mode: none, environment: [LOG_LEVEL]}}" | stack wiki`)
	setup := w.setup(rig.Host{Keys: "stacks: [/opt/stacks], files: {write: [/opt/stacks]}"})
	agent := rig.Launch(t, setup)
	thenUp := func(stack, tool, args string) string {
		return `{"steps": [{"tool": "` + tool + `", "args": ` + args + `}, {"tool": "docker_stack_up", "args": {"stack": "` + stack + `"}}]}`
	}
	const (
		edit  = `{"path": "/opt/stacks/wiki/.env", "old": "info", "new": "debug"}`
		level = `[[ $(docker exec wiki-app-1 env) == *LOG_LEVEL=`
	)
	t.Run("a new service", func(t *testing.T) {
		agent.Change(t, "lab_plan", thenUp("notes", "host_file_create",
			`{"path": "/opt/stacks/notes/compose.yaml", "content": "services: {app: {image: 'localhost/box:1', command: idle, volumes: ['kept:/data']}}\nvolumes: {kept: {}}\n"}`)).
			Want(t, `{"steps": [{"status": "done"}, {"status": "done", "undo": {"tool": "docker_stack_down"}}]}`)
		w.sh(t, "is notes-app-1 State.Status running")
	})
	t.Run("a new service uses an .env that was there, and none that changes after the request", func(t *testing.T) {
		create := func(stack string) string {
			w.sh(t, "mkdir /opt/stacks/"+stack+"; echo MODE=plain >/opt/stacks/"+stack+"/.env")
			return thenUp(stack, "host_file_create",
				`{"path": "/opt/stacks/`+stack+`/compose.yaml", "content": "services: {app: {image: 'localhost/box:1', command: idle, network_mode: none, hostname: '${MODE}'}}\n"}`)
		}
		agent.Change(t, "lab_plan", create("kept")).Want(t, `{"steps": [{"status": "done"}, {"status": "done"}]}`)
		steps := create("swapped")
		agent.Approve(t, agent.Call(t, "lab_plan", steps))
		w.sh(t, "echo MODE=strange >/opt/stacks/swapped/.env")
		agent.Finish(t, "lab_plan", steps).Fails(t, "(failed|approval_required): .*env has changed")
		w.sh(t, "is kept-app-1 Config.Hostname plain; gone container swapped-app-1")
	})
	t.Run("an edit, and the way back", func(t *testing.T) {
		agent.Change(t, "lab_plan", thenUp("wiki", "host_file_edit", edit)).Want(t, `{"steps": [{"status": "done"}, {"status": "done", "undo": {"tool": "docker_stack_rollback"}}]}`)
		w.sh(t, level+"debug* ]]")
		agent.Change(t, "docker_stack_rollback", `{"stack": "wiki"}`).Want(t, `{"rewritten": ["~.env$"]}`)
		w.sh(t, level+"info* ]]")
	})
	t.Run("a labhand that never saw the stack before its own edit finds the way back too", func(t *testing.T) {
		fresh := rig.Launch(t, setup)
		fresh.Change(t, "host_file_edit", edit).Want(t, `{"changed": true}`)
		fresh.Change(t, "docker_stack_up", `{"stack": "wiki"}`).Want(t, `{"changed": true}`)
		fresh.Change(t, "docker_stack_rollback", `{"stack": "wiki"}`).Want(t, `{"rewritten": ["~.env$"]}`)
		w.sh(t, level+"info* ]]")
	})
	t.Run("the repair of a file that does not load", func(t *testing.T) {
		w.sh(t, "sed -i 's/command: idle/&, restrat: always/' /opt/stacks/wiki/compose.yaml")
		agent.Change(t, "lab_plan", thenUp("wiki", "host_file_edit", `{"path": "/opt/stacks/wiki/compose.yaml", "old": "restrat", "new": "restart"}`)).
			Want(t, `{"steps": [{"status": "done"}, {"status": "done"}]}`)
		w.sh(t, "is wiki-app-1 HostConfig.RestartPolicy.Name always")
	})
	t.Run("a stranger's edit is not applied", func(t *testing.T) {
		steps := thenUp("wiki", "host_file_edit", edit)
		agent.Approve(t, agent.Call(t, "lab_plan", steps))
		w.sh(t, "sed -i 's/command: idle/&, privileged: true/' /opt/stacks/wiki/compose.yaml")
		agent.Finish(t, "lab_plan", steps).Fails(t, "failed|approval_required")
		w.sh(t, "is wiki-app-1 HostConfig.Privileged false")
	})
}
