package dockersuite

import (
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
