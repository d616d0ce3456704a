// Package proxmox is a client of the Proxmox VE API.
package proxmox

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"labhand/backends/webapi"
	"labhand/schema"
)

// Config is one entry under proxmox.
type Config struct {
	URL         []string      `yaml:"url"          help:"A node, as https://pve.example:8006, or a list of the cluster's nodes, tried in turn."`
	TokenID     string        `yaml:"token_id"     help:"The API token, as user@realm!name."`
	TokenSecret schema.Secret `yaml:"token_secret" help:"The token's secret."`
	Fingerprint []string      `yaml:"fingerprint"  help:"The SHA-256 fingerprint of the node's certificate, or a list with one for each node."`
	CAFile      schema.Path   `yaml:"ca_file"      help:"A PEM file to verify certificates with, such as a copy of /etc/pve/pve-root-ca.pem. Default: the system's."`
	Insecure    bool          `yaml:"insecure"     help:"Accept any certificate. Whoever is on the path can then take the token."`

	schema.TargetConfig `yaml:",inline"`
}

// Validate is called by the config loader. It brings URLs and fingerprints into one form.
func (c *Config) Validate() (err error) {
	if len(c.URL) == 0 {
		return errors.New("url: is required, as https://pve.example:8006")
	}
	for i := range c.URL {
		if c.URL[i], err = cleanURL(c.URL[i]); err != nil {
			return fmt.Errorf("url: %w", err)
		}
	}
	if err := c.trust().Validate(); err != nil {
		return err
	}
	c.TokenID = strings.TrimPrefix(c.TokenID, "PVEAPIToken=")
	c.TokenSecret = schema.Secret(strings.TrimSpace(c.TokenSecret.Reveal()))
	user, name, _ := strings.Cut(c.TokenID, "!")
	switch secret := c.TokenSecret.Reveal(); {
	case strings.Contains(name, "="):
		return errors.New("token_id: ends before the =, and what follows belongs in token_secret")
	case !strings.Contains(user, "@") || name == "" || strings.ContainsAny(c.TokenID, " \t\r\n\\'\""):
		return errors.New("token_id: must be user@realm!name, as pveum user token add prints it under full-tokenid")
	case secret == "":
		return errors.New("token_secret: is required")
	case strings.ContainsAny(secret, " \t\r\n!="):
		return errors.New("token_secret: must be the token's value alone, which looks like a UUID")
	}
	return nil
}

// Address says where the cluster is, for binding approvals.
func (c Config) Address() string { return strings.Join(c.URL, " ") }

// cleanURL takes an address as it is copied from a browser or from another tool's config.
func cleanURL(text string) (string, error) {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "#")
	if addr, err := netip.ParseAddr(text); err == nil && addr.Is6() {
		text = "[" + text + "]"
	}
	if strings.ContainsAny(text, ", ") {
		return "", errors.New("must be one address; write several as a list, [a, b]")
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "":
		return "", errors.New("is not an address such as https://pve.example:8006")
	case u.Scheme != "https":
		return "", errors.New("must begin with https://, since Proxmox serves its API over TLS only")
	case u.User != nil:
		return "", errors.New("must not hold a user or password; use token_id and token_secret")
	case u.Port() == "":
		u.Host = net.JoinHostPort(u.Hostname(), "8006")
	}
	if _, err := strconv.ParseUint(u.Port(), 10, 16); err != nil {
		return "", fmt.Errorf("%s is not a port", u.Port())
	}
	prefix, _, _ := strings.Cut(u.Path, "/api2")
	return (&url.URL{Scheme: "https", Host: u.Host, Path: strings.TrimRight(prefix, "/")}).String(), nil
}

func (c Config) trust() webapi.Trust {
	return webapi.Trust{Fingerprints: c.Fingerprint, CAFile: c.CAFile, Insecure: c.Insecure}
}
