// Package webapi is what the clients of HTTP APIs share: whom to trust, and how much to read.
package webapi

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"labhand/schema"
)

// Trust says which certificates a server may have. The zero value takes the system's roots.
type Trust struct {
	Fingerprints []string
	CAFile       schema.Path
	Insecure     bool
}

// Validate brings the fingerprints into one form, in place. Its errors name the config's keys.
func (t Trust) Validate() error {
	for i, text := range t.Fingerprints {
		text = text[strings.LastIndexByte(text, '=')+1:] // openssl prints "sha256 Fingerprint=…"
		text = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:")
		sum, err := hex.DecodeString(strings.NewReplacer(":", "", " ", "", "-", "").Replace(text))
		if err != nil || len(sum) != sha256.Size {
			return errors.New("fingerprint: must be a SHA-256 fingerprint of 32 pairs of hex digits")
		}
		t.Fingerprints[i] = formatFingerprint(sum)
	}
	switch {
	case t.Insecure && (len(t.Fingerprints) > 0 || t.CAFile != ""):
		return errors.New("insecure: would turn off the fingerprint or ca_file beside it; keep one of them")
	case len(t.Fingerprints) > 0 && t.CAFile != "":
		return errors.New("ca_file: would not be used, since a fingerprint is set; keep one of them")
	}
	return nil
}

func formatFingerprint(sum []byte) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":")
}

func fingerprintOf(cert *x509.Certificate) string {
	sum := sha256.Sum256(cert.Raw)
	return formatFingerprint(sum[:])
}

// unpinnedError is a certificate that is none of the pinned ones.
type unpinnedError struct{ seen string }

func (e unpinnedError) Error() string {
	return "its certificate is not a pinned one, and has the fingerprint " + e.seen
}

// TLS returns the config for a Trust that has been validated.
func (t Trust) TLS() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: t.Insecure || len(t.Fingerprints) > 0}
	if len(t.Fingerprints) > 0 {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if seen := fingerprintOf(state.PeerCertificates[0]); !slices.Contains(t.Fingerprints, seen) {
				return unpinnedError{seen}
			}
			return nil
		}
	}
	if t.CAFile != "" {
		pem, err := os.ReadFile(string(t.CAFile))
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte("\uFEFF"))) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", t.CAFile)
		}
	}
	return config, nil
}
