// Lanhost plays the NAS of the lab's LAN: a web server, good and bad certificates, and a card that
// listens for Wake-on-LAN. It runs inside a lab host.
package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// issue makes a certificate that has days and a half left. With no days, that is its whole life.
// Without a parent it is self-signed.
func issue(name string, days int, authority bool, parent *tls.Certificate) *tls.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: authority, BasicConstraintsValid: true,
		NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().Add(time.Duration(24*days+12) * time.Hour),
	}
	if days == 0 {
		template.NotBefore = time.Now().Add(-time.Minute)
	}
	if !authority {
		template.DNSNames = []string{name}
	}
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey))
	return &tls.Certificate{Certificate: append([][]byte{der}, parent.Certificate...), PrivateKey: key, Leaf: must(x509.ParseCertificate(der))}
}

func site() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "session=cookie-s3cret-81c2")
		fmt.Fprintln(w, "body-s3cret-5e0d77")
	})
	mux.HandleFunc("/gate", func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("seen"); err != nil {
			w.Header().Set("Set-Cookie", "seen=cookie-s3cret-81c2")
			http.Redirect(w, r, "/gate", http.StatusFound)
		}
	})
	mux.HandleFunc("/by-name", func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "nas.lab" {
			w.WriteHeader(http.StatusMisdirectedRequest)
		}
	})
	for path, status := range map[string]int{"/bad": 502, "/private": 401} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
	}
	for path, to := range map[string]string{
		"/old": "https://nas.lab/?ticket=query-s3cret-9a41", "/loop": "/loop", "/away": "http://outside.lab/", "/printer": "http://printer.lab/",
	} {
		mux.Handle(path, http.RedirectHandler(to, http.StatusFound))
	}
	return mux
}

func accept(port string, serve func(net.Conn)) {
	listener := must(net.Listen("tcp", port))
	go func() {
		for {
			go func(conn net.Conn) {
				defer conn.Close()
				serve(conn)
				_, _ = io.Copy(io.Discard, conn)
			}(must(listener.Accept()))
		}
	}()
}

func main() {
	root := issue("Lab Root", 3650, true, nil)
	must(0, os.WriteFile("/run/lan-root.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate[0]}), 0o644))
	with := func(c *tls.Certificate) *tls.Config { return &tls.Config{Certificates: []tls.Certificate{*c}} }
	good := with(issue("nas.lab", 90, false, root))
	for port, config := range map[string]*tls.Config{
		":443":  good,
		":8441": with(issue("nas.lab", -3, false, root)),
		":8442": with(issue("nas.lab", 60, false, nil)),
		":8443": with(issue("other.lab", 70, false, root)),
		":8444": with(issue("nas.lab", 80, false, issue("Lab Intermediate", 5, true, root))),
		":8445": with(issue("other.lab", -9, false, nil)),
		":8446": with(issue("nas.lab", 85, false, issue("Stranger", 99, true, nil))),
		":8447": with(issue("nas.lab", 0, false, root)),
	} {
		go http.Serve(must(tls.Listen("tcp", port, config)), site()) //nolint:errcheck // it ends with the lab
	}
	go http.Serve(must(net.Listen("tcp", ":80")), site()) //nolint:errcheck // it ends with the lab
	accept(":22", func(conn net.Conn) { fmt.Fprint(conn, "SSH-2.0-OpenSSH_9.6\r\n") })
	serveStartTLS(with(issue("mail.lab", 90, false, root)))
	serveOddHTTP(good)
	accept(":7000", func(net.Conn) {})
	for port := 9000; port < 9020; port++ {
		accept(fmt.Sprint(":", port), func(conn net.Conn) {
			time.Sleep(time.Second)
			_ = tls.Server(conn, good).Handshake()
		})
	}

	card, woken := must(net.ListenPacket("udp4", ":9")), must(os.Create("/run/woken"))
	for packet := make([]byte, 200); ; {
		n, _, err := card.ReadFrom(packet)
		fmt.Fprintf(woken, "%x\n", packet[:must(n, err)])
	}
}
