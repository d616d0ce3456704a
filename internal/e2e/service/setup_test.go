package service

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"labhand/internal/e2e/rig"
)

func found(t *testing.T, text, expression string) string {
	t.Helper()
	match := regexp.MustCompile(expression).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no %s in\n%s", expression, text)
	}
	return match[1]
}

// The README's three commands. The browser's steps are in clients/phone.js.
func TestFromTheBareBinaryToAnApprovalBehindAProxy(t *testing.T) {
	t.Parallel()
	script, chromium, node := filepath.Join(rig.Clients(t), "phone.js"), rig.Program(t, "chromium"), rig.Program(t, "node")
	lab := rig.Boot(t)
	lab.Plant(t, "healthy")
	lab.Sh(t, `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab -keyout /run/key -out /run/cert 2>/dev/null
		echo 'server { listen 127.0.0.1:8443 ssl; ssl_certificate /run/cert; ssl_certificate_key /run/key; location / { proxy_pass http://127.0.0.1:8750; } }' >/etc/nginx/sites-enabled/default
		systemctl start nginx; systemd-run -q ntfy serve --listen-http 127.0.0.1:2586
		mkdir -p /etc/labhand/mcp-servers.d; echo 'notify: [{type: ntfy, url: "http://127.0.0.1:2586/lab"}]' >/etc/labhand/mcp-servers.d/phone.yaml`)
	out := lab.Sh(t, "/share/labhand setup --yes --public-url https://127.0.0.1:8443 2>&1")
	expect(t, "setup", out, `drop-in docker`, `drop-in journal`, `otpauth://`, `, 0 failed$`)
	started := lab.Sh(t, "docker inspect -f '{{.State.StartedAt}}' web")
	lab.Await(t, "curl -fsS 127.0.0.1:2586/v1/health")
	expect(t, "the call", lab.Sh(t, "! "+found(t, out, `(LABHAND_TOKEN=\w+)`)+" labhand call docker_restart container=web --connect http://127.0.0.1:8750 2>&1"), `^approval_required`)
	const poll = "curl -fsS '127.0.0.1:2586/lab/json?poll=1' | grep click"
	lab.Await(t, poll)

	browser := lab.OnItsNetwork(t, node, script, found(t, out, `(https://\S+link=\w+)`), found(t, lab.Sh(t, poll), `"click":"([^"]+)`))
	browser.Env = append(browser.Environ(), "CHROMIUM="+chromium)
	if out, err := browser.CombinedOutput(); err != nil || lab.Sh(t, "docker inspect -f '{{.State.StartedAt}}' web") == started {
		t.Fatalf("%v\n%s", err, out)
	}
	again := lab.Sh(t, "labhand setup --yes 2>&1")
	if regexp.MustCompile(`labhand_\w{20}|otpauth|Wrote|Added`).MatchString(again) {
		t.Errorf("a second run makes something anew:\n%s", again)
	}
	expect(t, "a second run", again, `https://127.0.0.1:8443/login`)
}

func TestSetupTakesOverWhatAnAccountHasMade(t *testing.T) {
	t.Parallel()
	lab, nas := rig.Boot(t), rig.Boot(t)
	lab.Trust(t, nas)
	lab.Plant(t, "healthy")
	token := lab.Sh(t, `systemd-run -q dnsmasq --keep-in-foreground --no-resolv --local=/#/ --listen-address=127.0.0.1 --bind-interfaces
		useradd -m -s /bin/bash -G docker ann; cd ~ann; mkdir .ssh secrets; cp /share/key .ssh/nas; cp /share/known_hosts .ssh; echo hook-secret >secrets/hook
		echo unrelated >.ssh/github; printf 'Host nas\n HostName 10.99.0.2\n User root\n IdentityFile /home/ann/.ssh/nas\n' >.ssh/nas.conf; echo 'Include *.conf' >.ssh/config; chown -R ann: .
		/share/labhand init >/dev/null; runuser -l ann -c '/share/labhand init >/dev/null; cd .config/labhand; mkdir mcp-servers.d
			echo "hosts: {nas: {ssh: nas, modules: [host]}}" >mcp-servers.d/nas.yaml
			echo "notify: [{type: webhook, url: \"http://127.0.0.1:1\", token: \"\${file:~/secrets/hook}\"}]" >mcp-servers.d/hook.yaml
			/share/labhand totp >/dev/null 2>&1; /share/labhand token add night 2>/dev/null'`)
	expect(t, "without root", lab.Sh(t, "! runuser -u ann -- /share/labhand setup --yes 2>&1"), `sudo`)
	expect(t, "without a terminal", lab.Sh(t, "! /share/labhand setup 2>&1 </dev/null && test ! -e /etc/labhand"), `--yes`)
	out := lab.Sh(t, "SUDO_USER=ann /share/labhand setup --yes 2>&1")
	expect(t, "setup", out, `Copied /home/ann/.ssh/nas`, `Took over`, `Renamed /root/.config/labhand`, `, 0 failed$`)
	lab.Sh(t, "test ! -e /var/lib/labhand/.ssh/github -a ! -e ~ann/.local/state/labhand/totp.json -a -e /var/lib/labhand/totp.json")
	expect(t, "the old token", lab.Sh(t, "LABHAND_TOKEN="+token+" labhand call host_status host=nas --connect http://127.0.0.1:8750"), `labhost`)

	// The account labhand is not in the group docker. Only the service is.
	expect(t, "root's call", lab.Sh(t, "labhand call docker_containers"), `web`)
	id := found(t, lab.Sh(t, "! labhand call docker_restart container=web 2>&1"), `Request (\w+) waits`)
	expect(t, "root's approval", lab.Sh(t, "SUDO_USER=ann labhand approve --yes --run "+id+"; labhand approvals --all --json"), `"approver":"ann"`, `"changed":true`)

	expect(t, "a port that is taken", lab.Sh(t, "! labhand setup --yes --listen 127.0.0.1:5000 2>&1; curl -fsS 127.0.0.1:8750/healthz"), `--listen: .*already in use`)
	hint := lab.Sh(t, "labhand token add leaked >/dev/null 2>&1; echo 'rulez: []' >>/etc/labhand/mcp-servers.yaml; ! labhand token revoke leaked 2>&1")
	expect(t, "a broken config", lab.Sh(t, "labhand token revoke leaked "+found(t, hint, `add (--config \S+)`)), `Revoked leaked`)
}

// The steps of docs/container.md.
func TestTheImageRunsFromItsComposeFile(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Plant(t, "healthy", "crash")
	for _, argv := range [][]string{
		{rig.Build(t, "./internal/release/image"), rig.Binary(t), runtime.GOARCH, "labhand:latest", filepath.Join(lab.Share(), "image.tar")},
		{"cp", "-r", filepath.Join(rig.Root(), "container"), lab.Share()},
	} {
		if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	token := lab.Sh(t, `docker load -qi /share/image.tar >&2; cd /share/container; echo DOCKER_GID=$(stat -c %g /var/run/docker.sock) >.env
		docker compose up -d >&2; docker compose exec -T labhand labhand token add agent --profile oncall`)
	lab.Await(t, "curl -fsS 127.0.0.1:8750/healthz")
	agent := rig.Launch(t, rig.Setup{Lab: lab, Env: []string{"LABHAND_TOKEN=" + token}}, "--connect", "http://127.0.0.1:8750")
	agent.Call(t, "lab_overview", "").Want(t, `{"items": [{"name": "paperless"}]}`)
	agent.Call(t, "docker_restart", `{"container": "container-labhand-1"}`).Fails(t, "denied")
	lab.Sh(t, "cd /share/container; docker compose exec -T labhand labhand approve --yes "+agent.Call(t, "docker_restart", `{"container": "web"}`).Request(t))
	agent.Finish(t, "docker_restart", `{"container": "web"}`).Want(t, `{"changed": true}`)
}
