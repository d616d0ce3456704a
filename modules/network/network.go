// Package network holds the net_, dns_, tls_ and http_ tools.
package network

import (
	"context"
	"net/netip"
	"net/url"
	"time"

	"labhand/backends/dns"
	"labhand/backends/machine"
	"labhand/backends/network"
	"labhand/backends/nmap"
	"labhand/schema"
)

// A scan is stopped at scanLimit, which leaves it time to hand in what it has.
const (
	scanLimit = 15 * time.Minute
	toolLimit = scanLimit + versionsLimit + time.Minute
)

const gainRaw = "It takes root or an ambient CAP_NET_RAW, which the service gets with: sudo labhand setup --with scan"

// Store keeps JSON files in the state directory.
type Store interface {
	Load(name string, value any) error
	Update(name string, value any, change func() error) error
}

// reader is the network as reads and plans see it.
type reader interface {
	Networks() []network.Network
	Watched() []network.Watched
	Addresses(subnet netip.Prefix) ([]netip.Addr, error)
	Resolve(ctx context.Context, host network.Host, use network.Use) (network.Target, error)
	NameOf(ctx context.Context, address netip.Addr) (string, error)
	Servers() []dns.Server
	Ask(ctx context.Context, server dns.Server, name, recordType string) (dns.Answer, error)

	Knock(ctx context.Context, target network.Target, port uint16) (string, time.Duration, error)
	Ping(ctx context.Context, target network.Target, count int) ([]network.Echo, error)
	Trace(ctx context.Context, target network.Target, maxHops int) ([]network.Echo, error)
	Certificate(ctx context.Context, target network.Target, port uint16, name network.Host) (*network.Certificate, error)
	CertificateVia(ctx context.Context, target network.Target, port uint16, name network.Host, protocol string) (*network.Certificate, error)
	Fetch(ctx context.Context, u *url.URL) ([]network.Hop, error)

	Raw() bool
	Version(ctx context.Context) (string, error)
	Discover(ctx context.Context, subnet netip.Prefix) (nmap.Report, error)
	Scan(ctx context.Context, subnet netip.Prefix, ports nmap.Ports, udp bool) (nmap.Report, error)
	Identify(ctx context.Context, at netip.AddrPort, udp bool) (nmap.Report, error)

	known() ([]device, error)
}

type backend struct {
	*network.Client
	nmap.Scanner
	store Store
}

// Section is the module's part of the config.
type Section struct {
	Network network.Config `yaml:"network" help:"What the net_, dns_, tls_ and http_ tools may reach. By default, nothing."`
}

// New declares the tools, which exist once the network section has a key.
func New(config network.Config, store Store) *schema.Module {
	m := schema.NewModule[reader, backend]("network", "")
	if config.Configured() {
		m.AddTarget("network", "", config.TargetConfig, func() (reader, backend, error) {
			b := backend{network.New(config, machine.Local{}.Dial), nmap.New(), store}
			return b, b, nil
		})
	}

	schema.Read(m, "net_discover", "List the devices on the LAN, and which are new or missing.", discover).Slow(toolLimit).Deep().
		Keywords("who is on my network, unknown device, new on lan, wifi intruder, arp scan, ping sweep, mac address, vendor, inventory, connected devices, free ip")
	schema.Read(m, "net_scan", "Scan a host or subnet for open ports with nmap.", scan).Slow(toolLimit).Deep().
		Keywords("nmap, port scan, open ports, exposed services, attack surface, firewall audit, what runs on that device, service versions, filtered, banner")
	schema.Read(m, "net_ping", "Ping a host for packet loss and latency.", ping).
		Keywords("is it up, reachable, alive, online, packet loss, latency, lag, round trip, icmp, flaky connection")
	schema.Read(m, "net_trace", "List the routers on the way to a host.", trace).
		Keywords("traceroute, tracert, mtr, hops, route, path, gateway, where packets get lost, routing between vlans")
	schema.Read(m, "net_port_check", "Test if one TCP port of a host accepts connections.", portCheck).
		Keywords("telnet, netcat, nc, can I connect, connection refused, port open, port reachable, blocked by firewall, timed out")
	schema.Read(m, "dns_lookup", "Look up a name or an IP in DNS.", lookUp).
		Keywords("dig, nslookup, resolve hostname, reverse lookup, nxdomain, cname, mx record, txt record, pihole blocked, adguard, domain not resolving")
	schema.Read(m, "dns_compare", "Check if the configured DNS servers agree.", compare).
		Keywords("dns servers in sync, primary and secondary, two piholes, different answers, stale record, split dns, resolvers disagree, propagation")
	schema.Read(m, "tls_check", "Read TLS certificates: expiry, names, issuer, and why one is not trusted.", checkCertificates).
		Keywords("ssl, cert expiring, certificate expired, https warning, self-signed, lets encrypt, renewal, chain, wrong hostname, openssl s_client, starttls")
	schema.Read(m, "http_check", "Why a URL is down or slow: status, redirects and timing.", checkURL).
		Keywords("curl, website down, site up, 502 bad gateway, 404, web page slow, redirect loop, reverse proxy, health endpoint, response time")
	schema.Write(m, "net_baseline_save", "Save the devices now on the LAN as the known ones.", planBaseline, saveBaseline).Slow(toolLimit).
		Keywords("remember devices, trust devices, accept new device, mark as known, baseline, update inventory, allowlist, forget old devices")
	schema.Write(m, "net_wake", "Wake a machine with Wake-on-LAN.", planWake, wake).
		Keywords("wol, magic packet, wake up, power on pc, turn on nas, sleeping computer, etherwake, boot remotely")

	schema.Problems(m, "http_check", urlProblems)
	schema.Problems(m, "tls_check", certificateProblems)
	schema.Problems(m, "dns_lookup", dnsProblems)
	schema.Lookup(m, "net_discover", lookupDevices)
	schema.Inventory(m, "net_discover", inventory)
	schema.Checks(m, checks)
	declareSlices(m.Module)
	m.Words = "net lan dns port ip url subnet"
	return m.Module
}

func declareSlices(m *schema.Module) {
	m.Slice("triage oncall repair", "http_check")
	m.Slice("network", "net_discover net_scan net_ping net_trace net_port_check dns_lookup dns_compare tls_check http_check net_baseline_save net_wake")
}

// resolve takes a target from a caller to an address that a single check may reach.
func resolve(ctx context.Context, r reader, text string) (network.Target, error) {
	host, err := network.ParseHost(text)
	if err != nil {
		return network.Target{}, err
	}
	return r.Resolve(ctx, host, network.Check)
}

// ms is nil for what was not timed.
func ms(d time.Duration) *float64 {
	if d == 0 {
		return nil
	}
	return new(schema.Round(d.Seconds() * 1000))
}

// texts cleans what a server or a device has said.
func texts(ctx context.Context, raw []string) []string {
	var clean []string
	for _, text := range raw {
		clean = append(clean, schema.Text(ctx, text))
	}
	return clean
}

// why is the cause of a failure, fit for a row.
func why(ctx context.Context, err error) string {
	return schema.Cut(schema.Text(ctx, network.Why(err)), 200)
}
