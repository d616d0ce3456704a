package dockersuite

import (
	"slices"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func TestAPlanNamesAllThatItReaches(t *testing.T) {
	t.Parallel()
	w := bootPlain(t)
	w.sh(t, `run owner -e DB_PASSWORD=own-s3cret-71c2 $box idle
		run guest --pid container:owner $box idle
		run nested --pid container:guest $box idle
		base="image: '$box', command: idle, network_mode: none"
		echo "services: {app: {$base}, side: {$base, pid: 'service:app'}}" | stack pids
		echo "services: {app: {$base, environment: {DB_PASSWORD: old-s3cret-90ab}}}" | stack many`)
	agent := rig.Launch(t, w.setup(rig.Host{Keys: "files: {read: [/opt/stacks]}"}))

	t.Run("a PID namespace ends with its owner", func(t *testing.T) {
		const killed = `{"effects": [{"name": "guest", "what": "~killed with owner", "down": true}, {"name": "nested", "down": true}]}`
		for _, tool := range []string{"docker_stop", "docker_restart", "docker_remove"} {
			preview(t, agent, killed, tool, "container=owner")
		}
		preview(t, agent, `{"effects": null}`, "docker_stop", "container=guest")
		preview(t, agent, `{"effects": [{"name": "pids-side-1", "down": true}]}`, "docker_restart", "container=pids-app-1")
		preview(t, agent, `{"effects": null}`, "docker_stack_up", "stack=pids", "service=app")
		w.sh(t, `sed -i 's/app: {/&cpu_shares: 5, /' /opt/stacks/pids/compose.yaml`)
		preview(t, agent, `{"effects": [{"name": "pids-side-1", "what": "~killed if pids-app-1", "down": true}]}`, "docker_stack_up", "stack=pids", "service=app")
		agent.Change(t, "docker_stack_up", `{"stack": "pids"}`).Want(t, `{"containers": [{"state": "running"}, {"name": "pids-side-1", "state": "running"}]}`)
		rig.Launch(t, w.setup(rig.Host{Config: "rules: [{object: guest, action: deny}]"})).Call(t, "docker_stop", `{"container": "owner"}`).Fails(t, "denied: .* for guest")
	})
	t.Run("an exec's sentence hides the container's own secret", func(t *testing.T) {
		preview(t, agent, `{"plan": "~echo .*redacted"}`, "docker_exec", "container=owner", `command=["echo", "own-s3cret-71c2"]`)
	})
	t.Run("a stop that kills others has no undo", func(t *testing.T) {
		agent.Change(t, "docker_stop", `{"container": "owner"}`).Want(t, `{"changed": true, "undo": null}`)
		w.sh(t, "await is nested State.Status exited")
	})
	t.Run("replicas that the files lack are named", func(t *testing.T) {
		w.sh(t, "cd /opt/stacks/many; compose up -d --scale app=3 2>&1")
		preview(t, agent, `{"effects": [{"name": "many-app-2", "what": "~is deleted", "down": true}, {"name": "many-app-3"}]}`, "docker_stack_up", "stack=many")
		agent.Change(t, "docker_stack_up", `{"stack": "many"}`).Want(t, `{"removed": ["many-app-2", "many-app-3"], "containers": [{"name": "many-app-1"}], "notes": null}`)
	})
	t.Run("an override that came later is said to be left out", func(t *testing.T) {
		w.sh(t, "echo 'services: {app: {cpu_shares: 5}}' >/opt/stacks/many/compose.override.yaml")
		const note = `["~compose.override.yaml is left out"]`
		agent.Call(t, "docker_stack_config", `{"stack": "many"}`).Want(t, `{"notes": `+note+`}`)
		preview(t, agent, `{"details": [{"lines": `+note+`}]}`, "docker_stack_up", "stack=many")
		agent.Change(t, "docker_stack_up", `{"stack": "many"}`).Want(t, `{"notes": `+note+`}`)
	})
	t.Run("a file's text hides a password that only the running container has", func(t *testing.T) {
		w.sh(t, "cd /opt/stacks/many; sed -i 's/old-s3cret-90ab/new-s3cret-13cd/' compose.yaml; echo '# was old-s3cret-90ab' >>compose.yaml")
		if reply := agent.Call(t, "docker_stack_config", `{"stack": "many"}`).Want(t, `{"files": [{"text": "~# was "}]}`); strings.Contains(reply.Text, "s3cret") {
			t.Error(reply.Text)
		}
	})
}

func TestAPlanOfSeveralStepsSaysWhatHappens(t *testing.T) {
	t.Parallel()
	w := bootPlain(t)
	w.sh(t, `publish app:1 1; mkdir /srv/apps
		echo "services: {app: {image: '$registry/app:1', command: idle, network_mode: none, environment: {SEED: plain-77ab}}}" | stack wiki`)
	setup := w.setup(rig.Host{Keys: "stacks: [/opt/stacks], files: {write: [/opt/stacks, /srv/apps]}"})
	agent := rig.Launch(t, setup)
	steps := func(pairs ...string) string {
		var list []string
		for pair := range slices.Chunk(pairs, 2) {
			list = append(list, `{"tool": "`+pair[0]+`", "args": {`+pair[1]+`}}`)
		}
		return `{"steps": [` + strings.Join(list, ", ") + `]}`
	}
	const (
		wiki   = `{"stack": "wiki"}`
		badTag = `"path": "/opt/stacks/wiki/compose.yaml", "old": "app:1", "new": "app:404"`
	)

	t.Run("a prune deletes only what was listed", func(t *testing.T) {
		w.sh(t, `image localhost/only:1 only; image localhost/spare:1 spare; run keep $box idle; run p1 localhost/only:1 idle; docker create --name old $box idle`)
		agent.Change(t, "lab_plan", steps("docker_stop", `"container": "p1"`, "docker_prune", `"kind": "containers"`)).
			Want(t, `{"steps": [{}, {"result": {"removed": ["old"]}}]}`)
		agent.Change(t, "lab_plan", steps("docker_remove", `"container": "p1"`, "docker_prune", `"kind": "images"`)).
			Want(t, `{"steps": [{}, {"result": {"removed": ["localhost/spare:1"]}}]}`)
		w.sh(t, `docker image inspect localhost/only:1; docker create --name old $box idle`)
		agent.Change(t, "lab_plan", steps("docker_remove", `"container": "old"`, "docker_prune", `"kind": "containers"`)).
			Want(t, `{"steps": [{}, {"status": "done", "result": {"changed": false}}]}`)
	})
	t.Run("a stack that would not be found is refused before approval", func(t *testing.T) {
		deploy := func(dir, header, stack string) string {
			return steps("host_file_create", `"path": "`+dir+`/compose.yaml", "content": "`+header+`services: {app: {image: 'localhost/box:1', command: idle, network_mode: none}}"`,
				"docker_stack_up", `"stack": "`+stack+`"`)
		}
		for _, plan := range []string{deploy("/srv/apps/new", "", "new"), deploy("/opt/stacks/new", `name: other\n`, "new"), deploy("/opt/stacks/My.App", "", "My.App")} {
			agent.Call(t, "lab_plan", plan).Fails(t, "not_found: step 2: .*directory of its own in /opt/stacks")
		}
		agent.Call(t, "lab_plan", deploy("/opt/stacks/new", `name: other\n`, "other")).Fails(t, "approval_required")
		agent.Change(t, "lab_plan", deploy("/opt/stacks/MyApp", "", "MyApp")).Want(t, `{"changed": true}`)
	})
	t.Run("a file that is missing outside stacks can be made first", func(t *testing.T) {
		w.sh(t, `mkdir /srv/apps/far; cd /srv/apps/far; touch settings
			echo "services: {app: {image: '$box', command: idle, network_mode: none, env_file: settings}}" >compose.yaml; compose up -d 2>&1; rm settings`)
		agent.Change(t, "lab_plan", steps("host_file_create", `"path": "/srv/apps/far/settings", "content": "A=1"`, "docker_stack_up", `"stack": "far"`)).Want(t, `{"changed": true}`)
		content := w.sh(t, "cat /srv/apps/far/compose.yaml; rm /srv/apps/far/compose.yaml")
		agent.Change(t, "lab_plan", steps("host_file_create", `"path": "/srv/apps/far/compose.yaml", "content": "`+content+`"`, "docker_stack_up", `"stack": "far"`)).Want(t, `{"changed": true}`)
	})
	t.Run("the environment is hidden in a stack's file", func(t *testing.T) {
		agent.Call(t, "docker_stack_config", wiki).Want(t, `{"files": [{"text": "~SEED: .redacted.}}}"}]}`)
	})
	t.Run("a step after an edit says that it may recreate", func(t *testing.T) {
		agent.Call(t, "lab_plan", steps("host_file_edit", badTag, "docker_stack_up", `"stack": "wiki"`)).Fails(t, "approval_required: .*earlier step edits its files, also create, recreate")
	})
	t.Run("a tag that does not exist is taken out again", func(t *testing.T) {
		reply := agent.Change(t, "lab_plan", steps("host_file_edit", badTag, "docker_stack_update", `"stack": "wiki", "on_failure": "rollback"`)).
			Fails(t, "failed: .*No container was recreated.*without the edits since: /opt/stacks/wiki/compose.yaml.*Step 1 no longer stands")
		if strings.Contains(reply.Text, "To undo") {
			t.Error(reply.Text)
		}
		w.sh(t, "grep -q app:1 /opt/stacks/wiki/compose.yaml")
	})
	t.Run("an update that was made by hand is rolled back", func(t *testing.T) {
		w.sh(t, "broken app:1; cd /opt/stacks/wiki; compose pull -q; compose up -d 2>&1; await is wiki-app-1 State.Status exited")
		rig.Launch(t, setup).Call(t, "docker_stack_rollback", wiki).Fails(t, "conflict: .*no record.*may have run before: app: localhost:5000/app@sha256:")
		agent.Call(t, "docker_stack_config", wiki).Want(t, `{"previous_images": ["~^app: localhost:5000/app@sha256:"], "rollback_to": "*"}`)
		agent.Change(t, "docker_stack_rollback", wiki).Want(t, `{"changed": true}`)
		agent.Change(t, "docker_stack_rollback", wiki).Want(t, `{"changed": false}`)
		w.sh(t, `[[ $(docker exec wiki-app-1 cat /version) == 'app:1 1' ]]`)
	})
}
