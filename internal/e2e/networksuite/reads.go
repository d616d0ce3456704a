package networksuite

import (
	"slices"

	"labhand/internal/e2e/contract"
)

func (w *world) reads() []contract.Case {
	return slices.Concat(scans(), reaches(), lookups(), certificates(), urls(), []contract.Case{
		{Tool: "net_discover", Name: "new and missing", Args: `{"network": "lan"}`, Setup: w.plantBaseline, Want: `{"skipped": null, "items": [
			{"address": "10.50.0.5", "status": "new"}, {"name": "printer.lab", "status": "new"}, {"name": "laptop.lab", "status": "missing"},
			{"status": "known"}, {"address": "10.50.0.2", "status": "known"}, {"status": "known"}, {"status": "known"}]}`},
		{Tool: "net_discover", Name: "only new", Args: `{"network": "10.50.0.0/28", "only_new": true}`, Want: `{"items": [{"address": "10.50.0.5"}, {"address": "10.50.0.6"}]}`},
	})
}

func scans() []contract.Case {
	return []contract.Case{
		{Tool: "net_discover", Args: `{"network": "10.50.0.0/29"}`, Want: `{"method": "~ARP", "skipped": [{"reason": "~no baseline"}], "items": [
			{"address": "10.50.0.1", "mac": "02:00:00:00:00:01"}, {"mac": "00:11:32:00:00:02", "vendor": "~Synology", "name": "nas.lab", "status": null}, {}, {}, {}, {"name": "printer.lab"}]}`},
		{Tool: "net_discover", Name: "everywhere", Want: `{"items": ["...", {"name": "nas.lab"}, {"name": "far.lab", "mac": null}, {"address": "fd50::2", "mac": "00:11:32:00:00:02"}]}`},
		{Tool: "net_discover", Name: "a typo", Args: `{"network": "lna"}`, Fails: `not_found: .*lan`},
		{Tool: "net_discover", Name: "wider than the scope", Args: `{"network": "10.50.0.0/24"}`, Fails: `denied: 10.50.0.16 is outside network.networks`},

		{Tool: "net_scan", Args: `{"target": "nas.lab"}`, Key: "port", Want: `{"protocol": "tcp", "hosts_scanned": 1, "ports_by_state": {"open": 4, "filtered": 1, "closed": 95},
			"items": [{"port": 22, "state": "open", "service_guess": "ssh", "service": null}, {"port": 80}, {"port": 443}, {"port": 8080, "state": "filtered"}, {"port": 8443}]}`},
		{Tool: "net_scan", Name: "versions", Args: `{"target": "10.50.0.2", "ports": "22, 23", "versions": true}`,
			Want: `{"items": [{"service": "ssh", "version": "OpenSSH 9.6", "service_guess": null}]}`},
		{Tool: "net_scan", Name: "udp on a subnet", Args: `{"target": "10.50.0.2/30", "ports": "53", "udp": true}`,
			Want: `{"protocol": "udp", "items": [{"address": "10.50.0.3", "port": 53, "state": "open"}], "hosts_scanned": 3}`},
		{Tool: "net_scan", Name: "IPv6", Args: `{"target": "fd50::2", "ports": "80-81"}`, Want: `{"items": [{"address": "fd50::2", "port": 80}]}`},
		{Tool: "net_scan", Name: "a host that is off", Args: `{"target": "10.50.0.14", "ports": "80"}`, Want: `{"hosts_scanned": 0, "skipped": [{"reason": "~it is down"}]}`},
		{Tool: "net_scan", Name: "an option", Args: `{"target": "--script=all"}`, Fails: `invalid`},
		{Tool: "net_scan", Name: "shell characters", Args: `{"target": "nas.lab; true"}`, Fails: `invalid`},
		{Tool: "net_scan", Name: "an option among the ports", Args: `{"target": "nas.lab", "ports": "22 -sC"}`, Fails: `invalid`},
		{Tool: "net_scan", Name: "out of scope", Args: `{"target": "outside.lab"}`, Fails: `denied: outside.lab: 10.60.0.2 is outside network.networks`},
	}
}

func reaches() []contract.Case {
	state := func(target, port, want string) contract.Case {
		return contract.Case{Tool: "net_port_check", Name: want, Args: `{"target": "` + target + `", "port": ` + port + `}`, Want: `{"state": "` + want + `"}`}
	}
	return []contract.Case{
		{Tool: "net_ping", Args: `{"target": "printer.lab"}`, Want: `{"address": "10.50.0.6", "method": "icmp", "sent": 5, "loss_percent": 0, "avg_ms": ">0"}`},
		{Tool: "net_ping", Name: "IPv6", Args: `{"target": "[fd50::2]"}`, Want: `{"loss_percent": 0}`},
		{Tool: "net_ping", Name: "a host that is off", Args: `{"target": "10.50.0.14"}`, Want: `{"loss_percent": 100, "avg_ms": null}`},
		{Tool: "net_ping", Name: "out of scope in decimal", Args: `{"target": "171704322"}`, Fails: `denied: 10.60.0.2 is outside`},
		{Tool: "net_trace", Args: `{"target": "far.lab"}`, Want: `{"outcome": "reached", "hops": [{"hop": 1, "address": "10.50.0.5", "rtt_ms": ">0"}, {"hop": 2, "address": "10.51.0.2"}]}`},
		{Tool: "net_trace", Name: "out of scope", Args: `{"target": "::ffff:10.60.0.2"}`, Fails: `denied`},

		state("nas.lab", "80", "open"), state("nas.lab", "81", "refused"), state("nas.lab", "8080", "timeout"), state("10.50.0.12", "80", "unreachable"),
		{Tool: "net_port_check", Name: "loopback is not in scope", Args: `{"target": "127.0.0.1", "port": 22}`, Fails: `denied`},
		{Tool: "net_port_check", Name: "an unknown name", Args: `{"target": "nope.lab", "port": 22}`, Fails: `not_found: DNS has no address for nope.lab`},
	}
}

func lookups() []contract.Case {
	return []contract.Case{
		{Tool: "dns_lookup", Args: `{"name": "Files.lab."}`, Want: `{"resolver": "system", "status": "ANSWER", "cname_chain": ["nas.lab"], "values": ["10.50.0.2"], "ttl_seconds": 60}`},
		{Tool: "dns_lookup", Name: "at another server", Args: `{"name": "app.lab", "resolver": "secondary"}`, Want: `{"server": "10.50.0.4:53", "values": ["10.50.0.9"]}`},
		{Tool: "dns_lookup", Name: "MX", Args: `{"name": "lab", "type": "mx"}`, Want: `{"values": ["10 nas.lab"]}`},
		{Tool: "dns_lookup", Name: "too large for UDP", Args: `{"name": "big.lab", "type": "TXT"}`, Want: `{"values": ["~^x{750}x{750}end$"]}`},
		{Tool: "dns_lookup", Name: "an address", Args: `{"name": "10.50.0.2"}`, Want: `{"type": "PTR", "values": ["nas.lab"]}`},
		{Tool: "dns_lookup", Name: "a sinkhole", Args: `{"name": "ads.lab"}`, Want: `{"sinkhole": true}`},
		{Tool: "dns_lookup", Name: "NXDOMAIN", Args: `{"name": "nope.lab"}`, Want: `{"status": "NXDOMAIN"}`},
		{Tool: "dns_lookup", Name: "NODATA", Args: `{"name": "nas.lab", "type": "AAAA"}`, Want: `{"status": "NODATA"}`},
		{Tool: "dns_lookup", Name: "REFUSED", Args: `{"name": "www.example"}`, Want: `{"status": "REFUSED"}`},
		{Tool: "dns_lookup", Name: "a server that is not configured", Args: `{"name": "nas.lab", "resolver": "10.60.0.2"}`, Fails: `denied: .*network.dns`},

		{Tool: "dns_compare", Args: `{"names": ["pair.lab", "app.lab", "ads.lab"]}`, Want: `{"skipped": null, "items": [
			{"agree": true, "answers": [{"resolver": "primary, secondary", "values": ["10.50.0.10", "10.50.0.11"]}]},
			{"agree": false, "answers": [{"resolver": "primary", "values": ["10.50.0.8"]}, {"resolver": "secondary", "values": ["10.50.0.9"]}]},
			{"agree": false, "answers": [{"sinkhole": true}, {"status": "NXDOMAIN"}]}]}`},
		{Tool: "dns_compare", Name: "of another type", Args: `{"names": ["app.lab"], "type": "AAAA"}`, Want: `{"items": [{"agree": true}]}`},
	}
}

func certificates() []contract.Case {
	return []contract.Case{
		{Tool: "tls_check", Args: `{"targets": ["nas.lab", "nas.lab:8441", "https://nas.lab:8442/x", "nas.lab:8443", "nas.lab:8444", "nas.lab:8445", "nas.lab:8446"]}`, Want: `{"items": [
			{"target": "nas.lab:8445", "valid": false, "problem": "expired, self-signed, not issued for nas.lab"},
			{"target": "nas.lab:8441", "valid": false, "problem": "expired", "days_left": -3},
			{"target": "nas.lab:8444", "valid": true, "days_left": 5, "issuer": "Lab Intermediate"},
			{"target": "nas.lab:8442", "problem": "self-signed", "days_left": 60},
			{"target": "nas.lab:8443", "problem": "not issued for nas.lab", "names": ["other.lab"]},
			{"target": "nas.lab:8446", "problem": "~issuer is not trusted"},
			{"target": "nas.lab:443", "address": "10.50.0.2", "valid": true, "problem": null, "days_left": 90, "expires": "*", "issuer": "Lab Root"}]}`},
		{Tool: "tls_check", Name: "for another name", Args: `{"targets": ["10.50.0.2:8443"], "server_name": "other.lab"}`, Want: `{"items": [{"valid": true}]}`},
		{Tool: "tls_check", Name: "through STARTTLS", Args: `{"targets": ["mail.lab:10432"], "starttls": "postgres"}`, Want: `{"items": [{"valid": true, "starttls": "postgres"}]}`},
		{Tool: "tls_check", Name: "where there is none", Args: `{"targets": ["nas.lab:81", "nas.lab:22", "nope.lab"]}`, Want: `{"items": [
			{"valid": null, "error": "connection refused"}, {"error": "the port does not speak TLS"}, {"error": "~no address"}]}`},
		{Tool: "tls_check", Name: "out of scope", Args: `{"targets": ["nas.lab", "outside.lab"]}`, Fails: `denied`},
	}
}

func urls() []contract.Case {
	url := func(name, url, want string) contract.Case {
		return contract.Case{Tool: "http_check", Name: name, Args: `{"url": "` + url + `"}`, Want: want}
	}
	return []contract.Case{
		url("", "http://nas.lab/old", `{"url": "https://nas.lab/", "address": "10.50.0.2", "status": 200, "failed_phase": null, "certificate_days_left": 90,
			"redirects": [{"url": "http://nas.lab/old", "status": 302}], "dns_ms": ">0", "connect_ms": ">0", "tls_ms": ">0", "response_ms": ">0", "total_ms": ">0"}`),
		url("a 502", "10.50.0.2/bad", `{"status": 502, "failed_phase": null, "dns_ms": null, "tls_ms": null}`),
		url("an unknown name", "http://nope.lab", `{"failed_phase": "dns", "status": null, "skipped": null}`),
		url("a closed port", "http://nas.lab:81", `{"failed_phase": "connect", "error": "connection refused"}`),
		url("an expired certificate", "https://nas.lab:8441", `{"failed_phase": "tls", "error": "~expired", "status": 200}`),
		url("no web server", "http://nas.lab:22", `{"failed_phase": "response", "error": "the answer is not HTTP"}`),
		url("a loop", "http://nas.lab/loop", `{"failed_phase": "redirect", "error": "~10 redirects"}`),
		{Tool: "http_check", Name: "a redirect out of scope", Args: `{"url": "http://nas.lab/away"}`, Fails: `denied: http://nas.lab/away answers 302, .* 10.60.0.2 is outside network.networks`},
		{Tool: "http_check", Name: "another scheme", Args: `{"url": "ftp://nas.lab/"}`, Fails: `invalid: only http`},
		{Tool: "http_check", Name: "a password", Args: `{"url": "http://me:url-s3cret-77b3e0@nas.lab/"}`, Fails: `invalid: a check sends no credentials`},
	}
}
