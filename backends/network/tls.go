package network

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
	"time"
)

// Certificate is what a server presented, and what a client would make of it.
type Certificate struct {
	Names  []string
	Issuer string
	// Expires is the earliest end in the chain.
	Expires time.Time
	// Lifetime is that of the certificate that ends first.
	Lifetime time.Duration
	// Fault says why it does not verify. It is empty if it does.
	Fault string
	// StartTLS is the protocol through which it was read, if TLS did not begin at once.
	StartTLS string
}

// DaysLeft counts whole days, and is negative from the moment of expiry.
func (c Certificate) DaysLeft() int {
	const day = 24 * 60 * 60
	left := c.Expires.Unix() - time.Now().Unix()
	if left < 0 {
		left -= day - 1
	}
	return int(left / day)
}

// notTLSError is the first bytes of an answer that was not TLS.
type notTLSError [5]byte

func (notTLSError) Error() string { return "the port does not speak TLS" }

// handshake takes any certificate and judges it afterwards, since the bad ones are those to report.
// It also speaks the old versions and ciphers of printers and management boards.
func handshake(ctx context.Context, conn net.Conn, name Host, protocols []string) (*tls.Conn, *Certificate, error) {
	var chain []*x509.Certificate
	config := &tls.Config{
		ServerName: name.String(), InsecureSkipVerify: true, MinVersion: tls.VersionTLS10, NextProtos: protocols, Renegotiation: tls.RenegotiateOnceAsClient,
		VerifyConnection: func(state tls.ConnectionState) error { chain = state.PeerCertificates; return nil },
	}
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
	secured := tls.Client(conn, config)
	err := secured.HandshakeContext(ctx)
	if header, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		err = notTLSError(header.RecordHeader)
	}
	if len(chain) == 0 {
		return secured, nil, err
	}
	return secured, judge(chain, name.String()), err
}

// judge names every fault, where a verifier stops at the first.
func judge(chain []*x509.Certificate, name string) *Certificate {
	leaf, now := chain[0], time.Now()
	certificate := &Certificate{Names: slices.Clone(leaf.DNSNames), Issuer: cmp.Or(leaf.Issuer.CommonName, leaf.Issuer.String())}
	for _, address := range leaf.IPAddresses {
		certificate.Names = append(certificate.Names, address.String())
	}
	options := x509.VerifyOptions{Intermediates: x509.NewCertPool()}
	for _, issuer := range chain[1:] {
		options.Intermediates.AddCert(issuer)
	}
	var faults []string
	if verified, err := leaf.Verify(options); err == nil {
		// A spare certificate that no client needs may expire without harm.
		chain = slices.MaxFunc(verified, func(a, b []*x509.Certificate) int { return firstToEnd(a).NotAfter.Compare(firstToEnd(b).NotAfter) })
	} else {
		options.CurrentTime = now
		if first := firstToEnd(chain); now.After(first.NotAfter) {
			options.CurrentTime, faults = first.NotAfter, []string{"expired"}
			if first != leaf {
				faults[0] = "its issuer " + first.Subject.CommonName + " has expired"
			}
		} else if now.Before(leaf.NotBefore) {
			options.CurrentTime, faults = leaf.NotBefore, []string{"not valid before " + leaf.NotBefore.Format(time.RFC3339)}
		}
		if _, err := leaf.Verify(options); err != nil {
			faults = append(faults, distrust(leaf, err))
		}
	}
	if len(certificate.Names) == 0 && strings.EqualFold(leaf.Subject.CommonName, name) {
		faults = append(faults, "it has "+name+" only as its CN, and browsers need a subjectAltName")
	} else if leaf.VerifyHostname(name) != nil {
		faults = append(faults, "not issued for "+name)
	}
	certificate.Expires, certificate.Fault = firstToEnd(chain).NotAfter, strings.Join(faults, ", ")
	certificate.Lifetime = certificate.Expires.Sub(firstToEnd(chain).NotBefore)
	return certificate
}

func firstToEnd(chain []*x509.Certificate) *x509.Certificate {
	return slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
}

func distrust(leaf *x509.Certificate, err error) string {
	switch _, unknown := errors.AsType[x509.UnknownAuthorityError](err); {
	case unknown && bytes.Equal(leaf.RawIssuer, leaf.RawSubject):
		return "self-signed"
	case unknown:
		return "its issuer is not trusted here, or an intermediate is missing"
	default:
		return strings.TrimPrefix(err.Error(), "x509: ")
	}
}
