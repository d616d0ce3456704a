// Package networksuite is the network module's part of the contract test.
package networksuite

import (
	_ "embed"
	"strings"
	"testing"

	"labhand/internal/e2e/contract"
	"labhand/internal/e2e/rig"
)

//go:embed world.sh
var plantScript string

const config = `hosts: {}
network:
  networks: {lan: 10.50.0.0/28, far: [10.51.0.0/30, "fd50::/126"]}
  dns: {primary: 10.50.0.3, secondary: "10.50.0.4:53"}
`

// oldBaseline knows neither the printer nor the router, and a laptop that has left.
const oldBaseline = `{"format": 1, "devices": [
	{"mac": "02:00:00:00:00:01", "address": "10.50.0.1"}, {"mac": "00:11:32:00:00:02", "address": "10.50.0.12", "name": "nas.lab"},
	{"mac": "02:00:00:00:00:03", "address": "10.50.0.3"}, {"mac": "02-00-00-00-00-04", "address": "10.50.0.4"},
	{"mac": "02:00:00:00:00:AA", "address": "10.50.0.13", "name": "laptop.lab"}, {"mac": "02:00:00:00:00:bb", "address": "10.70.0.1"}]}`

type world struct{ lab *rig.Lab }

// Suites returns the module's worlds and cases.
func Suites() []contract.Suite {
	w := &world{}
	return []contract.Suite{{Module: "network", Cases: append(w.reads(), w.changes()...), Start: func(t *testing.T) contract.World {
		*w = *boot(t)
		return contract.World{
			Setup: w.setup(), Break: w.breakDNS, Up: w.up,
			Snapshot: func(t *testing.T) string {
				return w.lab.Sh(t, "shopt -s nullglob; cat /run/woken /share/labhand-*/state/network-baseline.json") + w.trespass(t)
			},
			Secrets: []string{"cookie-s3cret-81c2", "body-s3cret-5e0d77", "query-s3cret-9a41", "url-s3cret-77b3e0"},
		}
	}}}
}

func boot(tb testing.TB) *world {
	lab := rig.Boot(tb)
	lab.Install(tb, rig.Build(tb, "./internal/e2e/networksuite/lanhost"))
	lab.Sh(tb, plantScript)
	lab.Await(tb, `listens() { nsenter --net=/run/netns/$1 ss -Hltn sport = $2 | grep .; }
		test -e /run/woken && listens primary 53 && listens primary 54 && listens second 53`)
	return &world{lab}
}

func (w *world) setup() rig.Setup {
	return rig.Setup{Lab: w.lab, Config: config, Env: []string{"SSL_CERT_FILE=/run/lan-root.pem"}}
}

// trespass counts the packets that have reached the address which is out of scope.
func (w *world) trespass(tb testing.TB) string {
	return w.lab.Sh(tb, `nsenter --net=/run/netns/nas nft list ruleset | grep -o 'packets [0-9]*'`)
}

func (w *world) breakDNS(_ *testing.T, fault contract.Fault) rig.Setup {
	at := map[contract.Fault]string{contract.Down: "10.50.0.3:1", contract.Hung: "10.50.0.4:55", contract.Refusing: "10.50.0.3:54"}[fault]
	setup := w.setup()
	setup.Config = strings.NewReplacer("10.50.0.3", at, "10.50.0.4:53", at).Replace(config)
	return setup
}

func (w *world) plantBaseline(t *testing.T) {
	w.lab.Sh(t, `for dir in /share/labhand-*/; do install -dm700 $dir/state; echo '`+oldBaseline+`' >$dir/state/network-baseline.json; done`)
}

// up lists the other machines, each with its links that are up.
func (w *world) up(t *testing.T) map[string]string {
	up := map[string]string{}
	for line := range strings.Lines(w.lab.Sh(t, `for ns in /run/netns/*; do echo "${ns##*/}" $(nsenter --net=$ns ip -br link show up | cut -d' ' -f1); done`)) {
		name, links, _ := strings.Cut(strings.TrimSpace(line), " ")
		up[name] = links
	}
	return up
}

// swapInBaseline replaces a text in the saved devices, and keeps their number.
func (w *world) swapInBaseline(old, other string) func(*testing.T) func() {
	return func(t *testing.T) func() {
		swap := func(from, to string) {
			w.lab.Sh(t, "sed -i s/"+from+"/"+to+"/ /share/labhand-*/state/network-baseline.json")
		}
		swap(old, other)
		return func() { swap(other, old) }
	}
}

func (w *world) changes() []contract.Case {
	return []contract.Case{
		{Tool: "net_wake", Args: `{"mac": "0200.0000.00AA"}`, Plan: `^Wake 02:00:00:00:00:aa \(laptop.lab\) with a packet to 10.50.0.15\.$`,
			Want: `{"changed": true, "sent_to": ["10.50.0.15"]}`, After: w.woken("0200000000aa"), Drift: w.swapInBaseline("laptop.lab", "tablet.lab")},
		{Tool: "net_wake", Name: "on one of two subnets", Args: `{"mac": "02-00-00-00-00-cc", "network": "lan"}`,
			Setup: func(t *testing.T) {
				w.lab.Sh(t, "ip link add lan1 up type bridge; ip address add 10.51.0.1/30 dev lan1 noprefixroute")
			},
			Plan: `to 10.50.0.15\.$`, Want: `{"changed": true}`, After: func(t *testing.T) {
				w.lab.Sh(t, "ip link delete lan1")
				w.woken("0200000000cc")(t)
			}},
		{Tool: "net_wake", Name: "behind a router", Args: `{"mac": "02:00:00:00:00:aa", "network": "far"}`, Fails: `conflict: .*does not cross routers`},
		{Tool: "net_wake", Name: "out of scope", Args: `{"mac": "02:00:00:00:00:aa", "network": "10.60.0.0/24"}`, Fails: `denied: .*network.networks`},
		{Tool: "net_wake", Name: "an address is no MAC", Args: `{"mac": "192.168.100.200"}`, Fails: `invalid`},

		{Tool: "net_baseline_save", Args: `{"network": "lan"}`, Plan: `^Sweep lan \(10.50.0.0/28\) .* in place of 5 saved devices`,
			Drift: w.swapInBaseline("02:00:00:00:00:03", "02:00:00:00:00:33"),
			Want:  `{"changed": true, "devices": 6, "added": [{"address": "10.50.0.5"}, {"name": "printer.lab"}], "forgotten": [{"name": "laptop.lab"}]}`,
			After: func(t *testing.T) {
				w.lab.Sh(t, `file=$(grep -l printer.lab /share/labhand-*/state/network-baseline.json); grep 10.70.0.1 $file; ! grep laptop $file`)
			}},
		{Tool: "net_baseline_save", Name: "behind a router", Args: `{"network": "10.51.0.0/30"}`, Plan: `^Sweep 10.51.0.0/30`, Fails: `conflict: no device with a MAC`},
	}
}

func (w *world) woken(mac string) func(*testing.T) {
	return func(t *testing.T) { w.lab.Await(t, "grep -x ffffffffffff"+strings.Repeat(mac, 16)+" /run/woken") }
}
