package network

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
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
