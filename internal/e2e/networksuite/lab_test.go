package networksuite

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/internal/e2e/rig"
)

func TestOnTheLAN(t *testing.T) {
	w := boot(t)
	// These share the LAN, and change nothing on it.
	t.Run("together", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"with only CAP_NET_RAW in a hardened unit": w.onlyRaw, "root without CAP_NET_RAW": w.rootWithoutRaw,
			"watched URLs and certificates": w.watched, "a saved device is found": w.found,
			"a silent port costs no other its version": w.silentPort, "a host that timed out": w.timedOut,
			"one DNS server is down": w.oneServerDown, "the system's DNS": w.systemDNS, "proxies are not used": w.noProxy,
			"rules see addresses and redirects": w.rules, "init": w.init, "configs as people write them": w.configs,
			"STARTTLS": w.startTLS, "PostgreSQL, nginx and HTTP/2": w.realServers, "what curl gets": w.oddWebServers,
			"the search list": w.searchList, "a name that only the system knows": w.nameOfTheSystem,
		} {
			t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
		}
	})
	t.Run("unprivileged", w.unprivileged)
	t.Run("a slow scan is a job that leaves nothing behind", w.slowScan)
	t.Run("without nmap", w.withoutNmap)
	if got := w.trespass(t); got != "packets 0" {
		t.Errorf("the address out of scope got %s", got)
	}
}

func (w *world) onlyRaw(t *testing.T) {
	setup := w.setup()
	installed := rig.New(t, setup)
	w.lab.Sh(t, "chown -R plain "+installed.Inside)
	call := func(words, want string) {
		t.Helper()
		out := w.lab.Sh(t, `systemd-run -q --pipe --wait -p User=plain -p AmbientCapabilities=CAP_NET_RAW -p CapabilityBoundingSet=CAP_NET_RAW \
			-p NoNewPrivileges=yes -p 'RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_PACKET AF_NETLINK' \
			-E LABHAND_CONFIG=`+installed.Inside+` -E LABHAND_STATE_DIR=`+installed.Inside+`/state /share/labhand call --json `+words)
		if !strings.Contains(out, want) {
			t.Errorf("%s lacks %s: %s", words, want, out)
		}
	}
	call("net_discover network=lan", `"02:00:00:00:00:06"`)
	call("net_scan target=10.50.0.3 ports=53 udp=true", `"open"`)
	call("net_trace target=far.lab", `"reached"`)
}

func (w *world) rootWithoutRaw(t *testing.T) {
	setup := w.setup()
	setup.Wrap = []string{"setpriv", "--bounding-set=-net_raw"}
	rig.Launch(t, setup).Finish(t, "net_scan", `{"target": "nas.lab", "ports": "80"}`).Want(t, `{"items": [{"state": "open"}]}`)
}

func (w *world) unprivileged(t *testing.T) {
	setup := w.setup()
	setup.User = "plain"
	agent := rig.Launch(t, setup)
	agent.Finish(t, "net_discover", `{"network": "lan"}`).
		Want(t, `{"method": "~80 and 443", "items": ["...", {"name": "nas.lab", "mac": null}], "skipped": [{"source": "~quiet devices", "reason": "~CAP_NET_RAW"}]}`).
		Want(t, `{"items": ["!", {"name": "printer.lab"}]}`)
	agent.Finish(t, "net_scan", `{"target": "10.50.0.2/31", "ports": "80,81,8080"}`).
		Want(t, `{"items": [{"port": 80, "state": "open"}, {"port": 8080, "state": "filtered"}], "skipped": [{"source": "quiet hosts"}]}`)
	agent.Call(t, "net_scan", `{"target": "nas.lab", "udp": true}`).Fails(t, "denied: .*CAP_NET_RAW")
	agent.Call(t, "net_trace", `{"target": "far.lab"}`).Fails(t, "denied: .*CAP_NET_RAW")
	agent.Call(t, "net_baseline_save", "").Fails(t, "denied: .*CAP_NET_RAW")
	agent.Change(t, "net_wake", `{"mac": "02:00:00:00:00:dd"}`).Want(t, `{"changed": true}`)
	w.woken("0200000000dd")(t)

	w.lab.Sh(t, "echo 1 0 >/proc/sys/net/ipv4/ping_group_range")
	agent.Call(t, "net_ping", `{"target": "far.lab"}`).Want(t, `{"method": "tcp port 80", "loss_percent": 0, "skipped": [{"source": "ICMP"}]}`)
	w.lab.Sh(t, "echo 0 60000 >/proc/sys/net/ipv4/ping_group_range")
	agent.Call(t, "net_ping", `{"target": "printer.lab"}`).Want(t, `{"method": "icmp", "loss_percent": 0, "skipped": null}`)
	if out := agent.Run(t, "check"); !strings.Contains(out, "CAP_NET_RAW") {
		t.Errorf("check does not say what is missing:\n%s", out)
	}
}

func (w *world) watched(t *testing.T) {
	agent := rig.Launch(t, w.setup().With(`network: {watch: ["https://nas.lab", "http://nas.lab/private", "http://nas.lab/bad?code=query-s3cret-9a41",
		"https://nas.lab:8444", "http://nas.lab:7000", "nas.lab:8441", nas.lab, "http://outside.lab"]}`))
	reply := agent.Call(t, "lab_overview", "").Want(t, `{"total": 4, "skipped": [{"reason": "~outside network.networks"}], "items": ["...",
		{"severity": "critical", "name": "nas.lab", "facts": "http://nas.lab/bad answers 502", "next": {"tool": "http_check"}},
		{"severity": "critical", "facts": "~fails at response: no answer in time"},
		{"severity": "critical", "facts": "~8441: expired", "next": {"tool": "tls_check"}},
		{"severity": "warning", "facts": "~8444: expires in 5 days"}]}`)
	for _, problem := range reply.JSON.Get("items").Items {
		if next := problem.Get("next"); !strings.Contains(problem.Get("facts").Text, ":7000") {
			agent.Call(t, next.Get("tool").Text, string(next.Get("args").JSON())).Want(t, `{}`)
		}
	}
	if strings.Contains(agent.Heard(), "s3cret") {
		t.Error("a watched URL's query was shown")
	}
	if out := agent.Try(t, "check"); out.Status == 0 || !strings.Contains(out.Stdout, "outside.lab") {
		t.Errorf("check passes a watched URL that is out of scope: %+v", out)
	}
}

func (w *world) found(t *testing.T) {
	agent := rig.Launch(t, w.setup())
	agent.Change(t, "net_baseline_save", `{"network": "lan"}`).Want(t, `{"changed": true, "devices": 6}`)
	for _, query := range []string{"00-11-32-00-00-02", "10.50.0.2", "NAS", "synology"} {
		agent.Call(t, "lab_find", `{"query": "`+query+`"}`).Want(t, `{"items": [{"kind": "device", "name": "nas.lab", "next": {"tool": "net_ping"}}]}`)
	}
	for _, damaged := range []string{`{"devices": [`, `{"format": 2}`, `{"devices": [{"mac": "nas"}]}`} {
		file := agent.Inside + "/state/network-baseline.json"
		w.lab.Sh(t, "echo '"+damaged+"' >"+file)
		agent.Call(t, "net_baseline_save", "").Fails(t, "(failed|conflict): .*network-baseline.json")
		agent.Finish(t, "net_discover", `{"network": "10.50.0.2"}`).Want(t, `{"items": [{"status": null}], "skipped": [{"reason": "~network-baseline.json"}]}`)
	}
}

func (w *world) withNmap(variant string) rig.Setup {
	setup := w.setup()
	setup.Env = append(setup.Env, "PATH=/opt/"+variant)
	return setup
}

func (w *world) silentPort(t *testing.T) {
	rig.Launch(t, w.setup()).Finish(t, "net_scan", `{"target": "nas.lab", "ports": "22,7000", "versions": true}`).
		Want(t, `{"items": [{"version": "OpenSSH 9.6"}, {"port": 7000, "state": "open", "service": null, "service_guess": "*"}]}`)
}

func (w *world) timedOut(t *testing.T) {
	rig.Launch(t, w.withNmap("hasty")).Finish(t, "net_scan", `{"target": "nas.lab"}`).
		Want(t, `{"total": 0, "hosts_scanned": 0, "skipped": [{"source": "10.50.0.2", "reason": "~ports are unknown"}]}`)
}

func (w *world) slowScan(t *testing.T) {
	const running, gone = "pgrep -x nmap", "! pgrep -x nmap"
	agent := rig.Launch(t, w.withNmap("slow"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	params := &mcp.CallToolParams{Name: "net_scan", Arguments: json.RawMessage(`{"target": "nas.lab", "ports": "1-1000"}`)}
	params.SetProgressToken("scan")
	go agent.Session.CallTool(ctx, params) //nolint:errcheck // it is cancelled
	rig.Eventually(t, "progress is reported", func() bool { return strings.Contains(agent.Progress(), "has been scanning 10.50.0.2") })
	w.lab.Sh(t, running)
	cancel()
	w.lab.Await(t, gone)

	agent = rig.Launch(t, w.withNmap("slow").With("limits: {wait: 1s}"))
	agent.Call(t, "net_scan", `{"target": "nas.lab", "ports": "20-24"}`).Fails(t, "running")
	agent.Finish(t, "net_scan", `{"target": "nas.lab", "ports": "20-24"}`).Want(t, `{"items": [{"port": 22}]}`)
	agent.Call(t, "net_scan", `{"target": "nas.lab", "ports": "1-1000"}`).Fails(t, "running")
	w.lab.Await(t, running)
	w.lab.Sh(t, "kill -KILL $(ps -o ppid= -C nmap)")
	w.lab.Await(t, gone)
}

func (w *world) withoutNmap(t *testing.T) {
	w.lab.Sh(t, "mv /usr/bin/nmap /usr/bin/nmap.away")
	agent := rig.Launch(t, w.setup())
	agent.Call(t, "net_scan", `{"target": "nas.lab"}`).Fails(t, "unavailable: nmap is not installed.*apt install nmap")
	agent.Call(t, "net_discover", "").Fails(t, "unavailable: nmap is not installed")
	agent.Call(t, "net_port_check", `{"target": "nas.lab", "port": 80}`).Want(t, `{"state": "open"}`)
	agent.Call(t, "net_trace", `{"target": "far.lab"}`).Want(t, `{"outcome": "reached"}`)
}

func (w *world) oneServerDown(t *testing.T) {
	agent := rig.Launch(t, w.setup().With(`network: {dns: {dead: "10.50.0.4:55"}}`))
	agent.Call(t, "dns_compare", `{"names": ["nas.lab"]}`).Want(t, `{"items": [{"agree": true}], "skipped": [{"source": "dead at 10.50.0.4:55"}]}`)
	agent.Call(t, "dns_lookup", `{"name": "nas.lab", "resolver": "dead"}`).Fails(t, "unavailable: .*no reply")
	agent.Call(t, "http_check", `{"url": "nas.lab"}`).Want(t, `{"status": 200}`)
}

func (w *world) systemDNS(t *testing.T) {
	agent := rig.Launch(t, rig.Setup{Lab: w.lab, Config: "hosts: {}\nnetwork: {networks: {lan: 10.50.0.1/28, self: 127.0.0.1}}"})
	agent.Call(t, "http_check", `{"url": "files.lab"}`).Want(t, `{"status": 200}`)
	agent.Call(t, "http_check", `{"url": "outside.lab"}`).Fails(t, "denied")
	agent.Call(t, "net_port_check", `{"target": "localhost", "port": 22}`).Want(t, `{"address": "127.0.0.1", "state": "open"}`)
	agent.Finish(t, "net_discover", `{"network": "10.50.0.2/31"}`).Want(t, `{"items": [{"name": "nas.lab"}, {"name": null}]}`)
	agent.Call(t, "dns_compare", `{"names": ["nas.lab"]}`).Fails(t, "conflict: network.dns has 0 servers")
}

func (w *world) noProxy(t *testing.T) {
	setup := w.setup()
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy"} {
		setup.Env = append(setup.Env, name+"=http://10.60.0.2:80")
	}
	rig.Launch(t, setup).Call(t, "http_check", `{"url": "http://nas.lab/old"}`).Want(t, `{"status": 200, "failed_phase": null}`)
}

func (w *world) rules(t *testing.T) {
	agent := rig.Launch(t, w.setup().With(`rules: [{target: 10.50.0.6, action: deny}]`))
	agent.Call(t, "net_ping", `{"target": "printer.lab"}`).Fails(t, "denied: a rule denies")
	agent.Call(t, "net_scan", `{"target": "10.50.0.0/28"}`).Fails(t, "denied: a rule denies")
	agent.Call(t, "http_check", `{"url": "nas.lab/printer"}`).Fails(t, "denied: .*a rule denies")
	agent.Call(t, "http_check", `{"url": "nas.lab"}`).Want(t, `{"status": 200}`)
}

// init runs in a namespace of its own, where every packet that is sent can be counted.
func (w *world) init(t *testing.T) {
	out := w.lab.Sh(t, `unshare --net bash -euc '
		add() { ip link add $1 up type bridge; ip address add $2 dev $1; }
		add eth0 192.168.7.20/24; add docker0 172.17.0.1/16; add br-0123456789ab 172.18.0.1/16; add br-lan 10.7.0.1/24; add wan0 203.0.113.9/24
		ip link set lo up
		nft "table inet sent { chain out { type filter hook output priority 0; meta l4proto { tcp, udp, icmp } counter; }; }"
		export LABHAND_CONFIG=/run/first.yaml LABHAND_STATE_DIR=/run/first-state
		/share/labhand init; nft list ruleset; /share/labhand tools --profile network'`)
	for _, want := range []string{"  networks:\n    eth0: [\"192.168.7.0/24\"]\n    br-lan: [\"10.7.0.0/24\"]\n\n", "packets 0 ", "net_discover"} {
		if !strings.Contains(out, want) {
			t.Errorf("want %q in\n%s", want, out)
		}
	}
}

func (w *world) configs(t *testing.T) {
	with := func(section string) rig.Setup { return rig.Setup{Lab: w.lab, Config: "hosts: {}\n" + section} }
	rig.Launch(t, with("")).Call(t, "http_check", `{"url": "nas.lab"}`).Fails(t, "not_found: no tool")
	agent := rig.Launch(t, with("network: {public: true}"))
	agent.Call(t, "http_check", `{"url": "nas.lab"}`).Fails(t, "denied: .*network.networks")
	agent.Call(t, "net_discover", "").Fails(t, "denied: network.networks is empty")

	agent = rig.Launch(t, with(`network: {networks: {big: 10.50.0.0/16, six: "fd50::/64"}}`))
	agent.Call(t, "net_scan", `{"target": "10.50.0.0/19"}`).Fails(t, "invalid: .*4096")
	agent.Call(t, "net_discover", "").Fails(t, "invalid: .*4096")
	rig.Launch(t, with(`network: {networks: {lan: [10.50.0.2, "fd50::/64"]}}`)).Finish(t, "net_discover", "").
		Want(t, `{"items": [{"address": "10.50.0.2"}], "skipped": ["...", {"source": "fd50::/64"}]}`)

	for section, cause := range map[string]string{
		"networks: {lan: 10.50.0.0/33}":                 "not an address or a CIDR",
		`networks: {lan: "10.50.0.0/28, 10.51.0.0/30"}`: "as a list",
		"networks: {lan: }":                             "has no value",
		"dns: {primary: pihole.lab}":                    "not an IP address",
		"dns: {system: 10.50.0.3}":                      "choose another",
		`watch: ["ftp://nas.lab"]`:                      "only http",
	} {
		if out := rig.New(t, with("network: {"+section+"}")).Try(t, "tools"); out.Status == 0 || !strings.Contains(out.Stderr, cause) {
			t.Errorf("%s: want %q, got %q", section, cause, out.Stderr)
		}
	}
}
