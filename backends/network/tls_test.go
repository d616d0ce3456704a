package network

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"strings"
	"testing"
	"time"
)

func TestANameThatIsOnlyInTheCNIsGivenAsTheCause(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "web.lab"}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	chain, _ := x509.ParseCertificates(der)
	for name, want := range map[string]string{"web.lab": "only as its CN", "nas.lab": "not issued for nas.lab"} {
		if got := judge(chain, name).Fault; !strings.Contains(got, want) {
			t.Errorf("for %s, got %q", name, got)
		}
	}
}

func TestARefusedHandshakeNamesItsUsualCauses(t *testing.T) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	go func() {
		_ = tls.Server(theirs, &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{}, Certificates: []tls.Certificate{{}}}).Handshake() // it has no cipher
	}()
	_, certificate, err := handshake(t.Context(), ours, Host{}, nil)
	if certificate != nil || err == nil || !strings.Contains(Why(err), "may want a client certificate, or share no cipher") {
		t.Errorf("got %v, %v", certificate, err)
	}
}
