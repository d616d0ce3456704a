package dockersuite

import (
	"fmt"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func TestStacksAsPeopleWriteThemAreRepairedUnderOneApproval(t *testing.T) {
	t.Parallel()
	w := bootPlain(t)
	w.sh(t, "mkdir -p /opt/stacks")
	agent := rig.Launch(t, w.setup(rig.Host{Keys: "stacks: [/opt/stacks], files: {write: [/opt/stacks]}"}))
	const idle = "image: localhost/box:1, command: idle, network_mode: none"
	thenUp := func(t *testing.T, stack, first string) rig.Reply {
		return agent.Change(t, "lab_plan", fmt.Sprintf(`{"steps": [%s, {"tool": "docker_stack_up", "args": {"stack": %q}}]}`, first, stack)).
			Want(t, `{"steps": [{"status": "done"}, {"status": "done"}]}`)
	}
	edit := func(file, old, replacement string) string {
		return fmt.Sprintf(`{"tool": "host_file_edit", "args": {"path": "/opt/stacks/%s", "old": %q, "new": %q}}`, file, old, replacement)
	}
	t.Run("an included file", func(t *testing.T) {
		w.sh(t, `mkdir /opt/stacks/parts; echo "services: {db: {`+idle+`, mem_limit: 64m}}" >/opt/stacks/parts/db.yaml
			echo "{include: [db.yaml], services: {web: {`+idle+`}}}" | stack parts`)
		thenUp(t, "parts", edit("parts/db.yaml", "64m", "128m"))
		w.sh(t, "is parts-db-1 HostConfig.Memory 134217728")
	})
	t.Run("a container that is removed", func(t *testing.T) {
		w.sh(t, `echo "services: {db: {`+idle+`}, web: {`+idle+`}}" | stack pair`)
		thenUp(t, "pair", `{"tool": "docker_remove", "args": {"container": "pair-web-1"}}`)
		w.sh(t, "docker rm -f pair-web-1")
		agent.Call(t, "docker_stacks", "")
		preview(t, agent, `{"tier": "write"}`, "docker_stack_up", "stack=pair")
		agent.Call(t, "docker_stack_config", `{"stack": "pair"}`).Want(t, `{"notes": ["~no container for web"]}`)
		w.sh(t, "docker pause pair-db-1")
		agent.Call(t, "docker_stack_up", `{"stack": "pair"}`).Fails(t, "conflict: pair-db-1 is paused.*docker_start")
	})
	t.Run("a config's content", func(t *testing.T) {
		w.sh(t, `echo '{services: {app: {`+idle+`, configs: [plain, {source: cfg, target: /etc/app.conf}]}},
			configs: {plain: {content: "a $$B\n"}, cfg: {content: level=info}}}' | stack inline`)
		preview(t, agent, `{"tier": "write", "details": null}`, "docker_stack_up", "stack=inline")
		thenUp(t, "inline", edit("inline/compose.yaml", "level=info", "level=debug"))
		w.sh(t, "[[ $(docker exec inline-app-1 cat /etc/app.conf) == level=debug ]]")
	})
	t.Run("a secret from a variable", func(t *testing.T) {
		w.sh(t, `mkdir /opt/stacks/rotated; echo WORD=purplemonkey >/opt/stacks/rotated/.env
			echo '{services: {app: {`+idle+`, secrets: [s]}}, secrets: {s: {environment: WORD}}}' | stack rotated`)
		preview(t, agent, `{"tier": "write", "details": null}`, "docker_stack_up", "stack=rotated")
		thenUp(t, "rotated", edit("rotated/.env", "WORD=[redacted]", "WORD=greenzebra"))
		w.sh(t, "[[ $(docker exec rotated-app-1 cat /run/secrets/s) == greenzebra ]]")
	})
	t.Run("a network that another stack shares", func(t *testing.T) {
		w.sh(t, `echo "services: {gate: {image: '$box', command: idle, container_name: gate, mem_limit: 64m}}" | stack vpn
			echo "services: {torrent: {image: '$box', command: idle, network_mode: 'container:gate'}}" | stack downloads`)
		thenUp(t, "vpn", edit("vpn/compose.yaml", "64m", "128m"))
		w.sh(t, "online downloads-torrent-1")
	})
	t.Run("a directory that Docker made for a missing file", func(t *testing.T) {
		w.sh(t, `echo "services: {app: {`+idle+`, volumes: ['./app.conf:/app.conf']}}" | stack mounted; test -d /opt/stacks/mounted/app.conf`)
		agent.Call(t, "host_file_create", `{"path": "/opt/stacks/mounted", "content": "x"}`).Fails(t, "conflict: .*a directory that is not empty")
		agent.Change(t, "lab_plan", `{"steps": [{"tool": "docker_stack_down", "args": {"stack": "mounted"}},
			{"tool": "host_file_create", "args": {"path": "/opt/stacks/mounted/app.conf", "content": "port=1"}}, {"tool": "docker_stack_up", "args": {"stack": "mounted"}}]}`)
		w.sh(t, "[[ $(docker exec mounted-app-1 cat /app.conf) == port=1 ]]")
	})
	t.Run("secrets in a file of their own, and on a command line", func(t *testing.T) {
		w.sh(t, `mkdir /opt/stacks/keys; cd /opt/stacks/keys; echo Xk29planted1 >db.txt; printf 'ADMIN_PASSWORD=Old7planted2\nWORD=plantedmonkey\nAPI=k8Jf9planted2LmQ\n' >.env
			stack keys <<'YAML'
services:
  app:
    image: localhost/box:1
    network_mode: none
    command: [sh, -c, 'echo "tried $$0 and $$(cat /etc/db) $$(cat /run/secrets/word) ${API}"; exec idle', "${ADMIN_PASSWORD}"]
    labels: {note: "${ADMIN_PASSWORD}"}
    secrets: [{source: db, target: /etc/db}, word]
secrets: {db: {file: ./db.txt}, word: {environment: WORD}}
YAML
			said() { [[ $(docker logs keys-app-1) ]]; }; await said`)
		agent.Call(t, "docker_logs", `{"container": "keys-app-1"}`).Want(t, `{"items": [{"text": "tried [redacted] and [redacted] [redacted] [redacted]"}]}`)
		agent.Call(t, "host_file_read", `{"path": "/opt/stacks/keys/db.txt"}`).Want(t, `{"items": [{"text": "[redacted]"}]}`)
		agent.Call(t, "docker_inspect", `{"container": "keys-app-1"}`).Want(t, `{"state": "running"}`)
		w.sh(t, "sed -i s/Old7/New7/ /opt/stacks/keys/.env")
		shown := preview(t, agent, `{"details": [{"lines": ["~^\\+ command: .*a secret in it has changed", "+ labels.note: changed", "~^  secrets: word at"]}]}`, "docker_stack_up", "stack=keys")
		if all := shown + agent.Heard(); strings.Contains(all, "planted") {
			t.Error(all)
		}
	})
}
