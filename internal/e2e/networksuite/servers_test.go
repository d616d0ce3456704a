package networksuite

import (
	"fmt"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func (w *world) startTLS(t *testing.T) {
	agent := rig.Launch(t, w.setup().With(`network: {watch: ["mail.lab:587", "mail.lab:10143", "nas.lab:8447", "https://nas.lab:8447"]}`))
	check := func(port int, protocol string) rig.Reply {
		if protocol != "" {
			protocol = `, "starttls": "` + protocol + `"`
		}
		return agent.Call(t, "tls_check", fmt.Sprintf(`{"targets": ["mail.lab:%d"]%s}`, port, protocol))
	}
	for port, protocol := range map[int]string{587: "smtp", 143: "imap", 110: "pop3", 389: "ldap", 10025: "smtp", 10143: "imap", 10021: "ftp"} {
		check(port, "").Want(t, `{"items": [{"valid": true, "days_left": 90, "starttls": "`+protocol+`"}]}`)
	}
	check(2525, "").Want(t, `{"items": [{"valid": true, "starttls": null}]}`)
	check(10026, "").Want(t, `{"items": [{"error": "the smtp server does not offer STARTTLS (502)"}]}`)
	check(3268, "").Want(t, `{"items": [{"error": "the ldap server does not offer STARTTLS"}]}`)
	check(587, "none").Want(t, `{"items": [{"error": "the port does not speak TLS"}]}`)
	check(22, "imap").Want(t, `{"items": [{"error": "the port does not speak imap"}]}`)
	// 8447's certificate lives for twelve hours, and was just issued.
	agent.Call(t, "lab_overview", "").Want(t, `{"items": [], "skipped": null}`)
}

// On the lab host itself, PostgreSQL has Debian's own certificate, and nginx speaks HTTP/2 with it.
const realServers = `
systemctl start postgresql@$(ls /etc/postgresql)-main
cat >/run/nginx.conf <<'END'
pid /run/nginx-test.pid; events {}
http { server { listen 127.0.0.1:8004 ssl; http2 on; include /etc/nginx/snippets/snakeoil.conf; if ($server_protocol != HTTP/2.0) { return 505; } return 204; } }
END
systemd-run -q -p Type=forking nginx -c /run/nginx.conf
systemd-run -q node -e 'http2.createServer((_, s) => s.end()).listen(8005, "127.0.0.1")'
until curl -fs --http2-prior-knowledge 127.0.0.1:8005; do sleep 0.1; done`

func (w *world) realServers(t *testing.T) {
	w.lab.Sh(t, realServers)
	agent := rig.Launch(t, w.setup().With(`network: {networks: {self: 127.0.0.1}}`))
	agent.Call(t, "tls_check", `{"targets": ["127.0.0.1:5432"]}`).Want(t, `{"items": [{"starttls": "postgres", "days_left": ">0"}]}`)
	agent.Call(t, "http_check", `{"url": "https://127.0.0.1:8004"}`).Want(t, `{"status": 204}`)
	agent.Call(t, "http_check", `{"url": "http://127.0.0.1:8005"}`).Want(t, `{"status": 200, "failed_phase": null}`)
}

func (w *world) oddWebServers(t *testing.T) {
	agent := rig.Launch(t, w.setup())
	for _, url := range []string{
		"http://nas.lab/gate", "http://nas.lab:80/by-name", "http://twice.lab", "https://nas.lab:18002/gate",
		"http://nas.lab:18001/loose", "http://nas.lab:18001/chunks", "http://nas.lab:18001/abrupt", "http://nas.lab:18001/percent",
	} {
		w.lab.Sh(t, "curl -fsSLb '' --cacert /run/lan-root.pem "+url)
		agent.Call(t, "http_check", `{"url": "`+url+`"}`).Want(t, `{"status": 200, "failed_phase": null, "address": "10.50.0.2"}`)
	}
	agent.Call(t, "http_check", `{"url": "https://nas.lab:18003"}`).Want(t, `{"status": 200, "failed_phase": null}`)
	// A cookie does not outlive its check.
	agent.Call(t, "http_check", `{"url": "http://nas.lab/gate"}`).Want(t, `{"redirects": [{"status": 302}]}`)
	if strings.Contains(agent.Heard(), "s3cret") {
		t.Error("a cookie was shown")
	}
}

// searchList gives labhand a resolv.conf of its own, whose first server refuses everything.
func (w *world) searchList(t *testing.T) {
	w.lab.Sh(t, `printf 'search none.lab lab\nnameserver 127.0.0.53\nnameserver 10.50.0.3\n' >/run/resolv.test
		systemd-run -q dnsmasq -k -R -h -x '' -z -a 127.0.0.53 --host-record=stub.test,10.50.0.7
		until ss -Hlun src 127.0.0.53 | grep .; do sleep 0.1; done`)
	setup := w.setup().With(`rules: [{object: printer.lab, action: deny}]`)
	setup.Wrap = []string{"unshare", "-m", "sh", "-c", `mount --bind /run/resolv.test /etc/resolv.conf && exec "$@"`, "sh"}
	agent := rig.Launch(t, setup)
	for args, want := range map[string]string{
		`"nas"`:                        `{"name": "nas.lab", "values": ["10.50.0.2"], "server": "10.50.0.3:53", "note": null}`,
		`"nas.lab"`:                    `{"values": ["10.50.0.2"], "skipped": [{"source": "system at 127.0.0.53:53", "reason": "REFUSED for nas.lab."}]}`,
		`"nas", "type": "AAAA"`:        `{"name": "nas.lab", "status": "NODATA"}`,
		`"nope.lab"`:                   `{"name": "nope.lab", "status": "NXDOMAIN"}`,
		`"nas."`:                       `{"name": "nas", "values": null}`,
		`"nas", "resolver": "primary"`: `{"name": "nas", "values": null}`,
		`"10.50.0.2"`:                  `{"values": ["nas.lab"]}`,
		`"stub.test"`:                  `{"values": ["10.50.0.7"], "note": "~/etc/hosts", "skipped": null}`,
		`"quoted", "type": "TXT"`:      `{"values": ["say \"café\""]}`,
	} {
		agent.Call(t, "dns_lookup", `{"name": `+args+`}`).Want(t, want)
	}
	agent.Call(t, "dns_lookup", `{"name": "printer"}`).Fails(t, "denied: a rule denies")

	w.lab.Sh(t, "echo nameserver 127.0.0.53 >/run/resolv.test")
	rig.Launch(t, rig.Setup{Lab: w.lab, Wrap: setup.Wrap, Config: "hosts: {}\nnetwork: {networks: {lan: 10.50.0.1/28}}"}).
		Call(t, "http_check", `{"url": "files.lab"}`).Want(t, `{"failed_phase": "dns", "error": "~answered REFUSED"}`)
}

// The lab has no nss-mdns, so a getent stands in for it.
func (w *world) nameOfTheSystem(t *testing.T) {
	w.lab.Sh(t, `install -D /dev/stdin /opt/mdns/getent <<<$'#!/bin/sh\ncase $3 in pi.lab) echo 10.50.0.2 STREAM;; out.lab) echo 10.60.0.2 STREAM;; esac'`)
	agent := rig.Launch(t, rig.Setup{Lab: w.lab, Env: []string{"PATH=/opt/mdns"}, Config: "hosts: {}\nnetwork: {networks: {lan: 10.50.0.1/28}}"})
	agent.Call(t, "http_check", `{"url": "pi.lab"}`).Want(t, `{"status": 200}`)
	agent.Call(t, "http_check", `{"url": "out.lab"}`).Fails(t, "denied")
}
