package service

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

// A webhook's receiver that keeps the last request that it got.
const receiver = `require("http").createServer((req, res) => {
	let body = ""; req.on("data", (part) => body += part).on("end", () => {
		require("fs").writeFileSync("/run/phone", req.headers.authorization + " " + body); res.end() })
}).listen(9000)`

// The steps of docs/service.md, under the real systemd.
func TestFromThePackageToAnApprovalFromThePhone(t *testing.T) {
	t.Parallel()
	goreleaser := rig.Program(t, "goreleaser")
	lab := rig.Boot(t)
	lab.Install(t, buildPackage(t, goreleaser))
	lab.Plant(t, "healthy", "oom", "failed")
	lab.Sh(t, `useradd -m agent; systemd-run -q node -e '`+receiver+`'; systemd-run -q -u owner busybox nc -ll -p 7000 -e true
		systemd-run -q dnsmasq --keep-in-foreground --no-resolv --local=/#/ --listen-address=127.0.0.1 --bind-interfaces
		dpkg -i /share/labhand_*.deb
		echo phone-secret >/etc/labhand/credentials/hook
		echo 'notify: [{type: webhook, url: "http://localhost:9000", token: "${credential:hook}"}]' >/etc/labhand/mcp-servers.d/phone.yaml
		echo 'network: {networks: {containers: 172.17.0.0/29}}' >/etc/labhand/mcp-servers.d/network.yaml
		labhand token add night --profile oncall >/home/agent/token; labhand token add olga --approver >/root/token
		systemctl enable --now labhand`)
	const connect = " --connect http://127.0.0.1:8750"
	operator := func(command string) string {
		return lab.Sh(t, "LABHAND_TOKEN=$(</root/token) labhand "+command+connect+" || true")
	}

	score := regexp.MustCompile(`exposure level for labhand.service: ([\d.]+)`).FindStringSubmatch(lab.Sh(t, "systemd-analyze security labhand"))
	if n, _ := strconv.ParseFloat(score[1], 64); n > 2 {
		t.Errorf("the base unit scores %v", n)
	}
	t.Log("systemd-analyze security:", score[1])
	expect(t, "the base unit", operator("check --all"), `fail +connection .*(?i:permission|may not)`, `systemd-journal`, `ok +host_status`, `hidden|ProtectProc`)

	lab.Sh(t, `echo 'servers: {js: {command: [node, -e, "0"]}}' >/etc/labhand/mcp-servers.d/js.yaml; systemctl restart labhand; rm /etc/labhand/mcp-servers.d/js.yaml`)
	expect(t, "a server on Node.js", operator("check --all"), `needs the drop-in jit.conf`)

	lab.Sh(t, `mkdir /etc/systemd/system/labhand.service.d; cp /usr/share/labhand/drop-ins/*.conf /etc/systemd/system/labhand.service.d/
		sed s/example.service/ticker.service/ /usr/share/labhand/50-labhand.rules >/etc/polkit-1/rules.d/50-labhand.rules
		systemctl daemon-reload; systemctl restart polkit labhand`)
	expect(t, "with the drop-ins", operator("check --all"), `, 0 failed`, `ok +docker_logs`, `ok +systemd_logs`, `ok +host_ports`, `ok +host_processes`)

	expect(t, "root's check", lab.Sh(t, "labhand check --all --profile oncall"), `ok +systemd_logs`, `skipped +systemd_unit +.*not in this grant`)
	expect(t, "setup under the package", lab.Sh(t, "labhand setup --yes 2>&1; ls /usr/local/bin"), `The service runs`, `/login\?link=`, `, 0 failed$`)
	expect(t, "root's init", lab.Sh(t, "! labhand init 2>&1"), `^/etc/labhand/mcp-servers.yaml is in force`)
	expect(t, "without sudo", lab.Sh(t, "runuser -l agent -c '! labhand approvals 2>&1 && labhand init'"), `use sudo or --connect`, `Wrote /home/agent/`)
	expect(t, "a server that root starts", lab.Sh(t, `echo 'servers: {own: {command: [sh, -c, "echo $HOME >&2"]}}' >/etc/labhand/mcp-servers.d/own.yaml
		labhand servers accept own --yes 2>&1 || true; rm /etc/labhand/mcp-servers.d/own.yaml`), `/var/lib/labhand`)

	scanner := rig.Launch(t, rig.Setup{Lab: lab, Env: []string{"LABHAND_TOKEN=" + lab.Sh(t, "labhand token add scanner --profile network")}}, strings.Fields(connect)...)
	scanner.Finish(t, "net_discover", "").Want(t, `{"items": ["...", {"address": "172.17.0.2", "mac": "*"}]}`)

	agent := rig.Launch(t, rig.Setup{Lab: lab, User: "agent", Env: []string{"LABHAND_TOKEN=" + lab.Sh(t, "cat /home/agent/token")}}, strings.Fields(connect)...)
	agent.Call(t, "lab_overview", "").Want(t, `{"skipped": null, "items": ["...", {"name": "jellyfin"}, {"name": "backup.service"}]}`).
		Want(t, `{"items": ["!", {"facts": "~read-only"}]}`)
	agent.Call(t, "lab_find", `{"query": "7000"}`).Want(t, `{"items": ["...", {"facts": "~owner.service"}]}`)
	id := agent.Call(t, "docker_restart", `{"container": "jellyfin"}`).Request(t)
	lab.Await(t, "grep "+id+" /run/phone")
	expect(t, "the phone", lab.Sh(t, "cat /run/phone"), `^Bearer phone-secret `, `"summary":"Restart .*jellyfin`, `"url":"http://127.0.0.1:8750/requests/`+id)
	for _, attempt := range []string{
		"docker ps", "cat /etc/labhand/credentials/hook", "ls /var/lib/labhand", "labhand approve --yes " + id, "LABHAND_TOKEN=$(<~/token) labhand approve --yes " + id + connect,
	} {
		if out, err := lab.Try("runuser -l agent -s /bin/bash -c '" + attempt + "'"); err == nil {
			t.Errorf("the agent's account could run %s: %s", attempt, out)
		}
	}

	lab.Sh(t, `systemctl restart labhand; url=http://127.0.0.1:8750
		curl -fsS -c /root/jar -d token=$(</root/token) $url/login
		csrf=$(curl -fsS -b /root/jar $url/requests/`+id+` | grep -oP 'csrf" value="\K\w+' | sort -u)
		curl -fsS -b /root/jar -d action=run -d csrf=$csrf $url/requests/`+id)
	agent.Finish(t, "docker_restart", `{"container": "jellyfin"}`).Want(t, `{"changed": true, "state": "running", "ran_at": "*"}`)

	for unit, want := range map[string]string{"ticker": `"changed":true`, "backup": `^denied: `} {
		arguments := `{"unit": "` + unit + `"}`
		lab.Sh(t, "labhand approve --yes "+agent.Call(t, "systemd_restart", arguments).Request(t))
		expect(t, "under polkit, "+unit, agent.Finish(t, "systemd_restart", arguments).Text, want)
	}

	id = agent.Call(t, "docker_restart", `{"container": "web"}`).Request(t)
	expect(t, "a run without the drop-ins", lab.Sh(t, "systemctl stop labhand; ! labhand approve --yes --run "+id+" 2>&1; systemctl start labhand"), `no permission`, `is used up`)
	agent.Call(t, "docker_restart", `{"container": "web"}`).Fails(t, "unavailable: no permission.*ran_at")

	lab.Sh(t, `echo 'rules: [{tool: lab_find, action: deny}]' >/etc/labhand/mcp-servers.d/more.yaml; systemctl reload labhand`)
	rig.Eventually(t, "the rule is in force", func() bool { return agent.Call(t, "lab_find", `{"query": "web"}`).Code() == "denied" })
	lab.Sh(t, `echo 'rules: nonsense' >/etc/labhand/mcp-servers.d/more.yaml; if systemctl reload labhand; then exit 1; fi; rm /etc/labhand/mcp-servers.d/more.yaml`)
	agent.Call(t, "lab_find", `{"query": "web"}`).Fails(t, "denied")

	expect(t, "a profile in its own process", lab.Sh(t, `echo LISTEN=127.0.0.1:8751 >/etc/labhand/host.env
		mkdir /etc/systemd/system/labhand@host.service.d; printf '[Service]\nWatchdogSec=6\n' >/etc/systemd/system/labhand@host.service.d/quick.conf
		systemctl -q enable --now labhand@host; first=$(systemctl show -P WatchdogTimestampMonotonic labhand@host)
		until [[ $(systemctl show -P WatchdogTimestampMonotonic labhand@host) != $first ]]; do sleep 0.2; done
		systemctl show -p NRestarts labhand@host; curl -fsS -H "Authorization: Bearer $(</root/token)" 127.0.0.1:8751/api/tools`), `^NRestarts=0\n\[\{"name":"host_status"`)
	expect(t, "after removal", lab.Sh(t, "dpkg -r labhand >/dev/null; pgrep -cu labhand || true; find /etc/systemd -type l -name 'labhand*'; ls /var/lib/labhand"), `^0\n(.*\n)*audit`)
}

func expect(t *testing.T, what, text string, expressions ...string) {
	t.Helper()
	for _, expression := range expressions {
		if !regexp.MustCompile(expression).MatchString(text) {
			t.Errorf("%s: no %s in\n%s", what, expression, text)
		}
	}
}

// buildPackage builds the .deb as scripts/release does, but for this machine only.
func buildPackage(t *testing.T, goreleaser string) string {
	dir := t.TempDir()
	config, err := os.ReadFile(filepath.Join(rig.Root(), ".goreleaser.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	// Without -trimpath, the packages that the other tests have compiled are used again.
	own := strings.NewReplacer("[linux, darwin]", "[linux]", "[amd64, arm64]", "["+runtime.GOARCH+"]", "[-trimpath]", "[]").Replace(string(config))
	if err := os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(own+"dist: "+dir+"/dist\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(goreleaser, "release", "--snapshot", "--config", filepath.Join(dir, "config.yaml"))
	cmd.Dir = rig.Root()
	out, err := cmd.CombinedOutput()
	packages, _ := filepath.Glob(filepath.Join(dir, "dist", "*.deb"))
	if err != nil || len(packages) != 1 {
		t.Fatalf("%v\n%s", err, out)
	}
	return packages[0]
}
