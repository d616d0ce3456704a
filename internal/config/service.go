package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"labhand/schema"
)

// HTTP configures labhand serve.
type HTTP struct {
	Listen       string      `yaml:"listen"        help:"Default 127.0.0.1:8750."`
	PublicURL    string      `yaml:"public_url"    help:"Where a phone reaches the service. Links in notifications begin with it."`
	AllowedHosts []string    `yaml:"allowed_hosts" help:"Names by which the service may be reached, besides that of public_url and its own address."`
	TLSCert      schema.Path `yaml:"tls_cert"`
	TLSKey       schema.Path `yaml:"tls_key"`

	AllowedOrigins []string `yaml:"allowed_origins" help:"Sites whose pages may use /openapi.json and /api/tools from a browser, with a token."`
	OAuth          bool     `yaml:"oauth" help:"Let clients that can't send a header get a token by OAuth. An approver signs in and picks the grant."`
}

// Validate is called by the loader.
func (h *HTTP) Validate() error {
	if err := CheckListen(h.Listen); err != nil {
		return errors.New("listen: " + err.Error())
	}
	h.PublicURL = strings.TrimRight(h.PublicURL, "/")
	if h.PublicURL != "" && !isOrigin(h.PublicURL) {
		return errors.New("public_url: must be http:// or https:// and a host, with no path")
	}
	for i, origin := range h.AllowedOrigins {
		if h.AllowedOrigins[i] = strings.ToLower(strings.TrimRight(origin, "/")); !isOrigin(h.AllowedOrigins[i]) || strings.Contains(origin, "*") {
			return errors.New("allowed_origins: each must be http:// or https:// and a host, with no path or *")
		}
	}
	for i, host := range h.AllowedHosts {
		if h.AllowedHosts[i] = Hostname(host); strings.ContainsAny(host, "/* ") {
			return errors.New("allowed_hosts: takes whole host names, with no scheme, path or *")
		}
	}
	if (h.TLSCert == "") != (h.TLSKey == "") {
		return errors.New("tls_cert and tls_key go together")
	}
	return nil
}

// CheckListen checks an address to listen on.
func CheckListen(address string) error {
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("must be an address and a port, such as 127.0.0.1:8750")
	}
	return nil
}

// Hostname is a Host header without its port, in lower case.
func Hostname(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

func webURL(text string) *url.URL {
	if u, err := url.Parse(text); err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") {
		return u
	}
	return nil
}

func isOrigin(text string) bool {
	u := webURL(text)
	return u != nil && u.Scheme+"://"+u.Host == text
}

// Telegram is the type of a channel that can also take answers.
const Telegram = "telegram"

// Channel is one way of telling the operator.
type Channel struct {
	Type string `yaml:"type" enum:"ntfy,webhook,telegram"`
	// Whoever knows the URL of a topic or a webhook can often use it.
	URL     schema.Secret     `yaml:"url"     help:"The ntfy topic, or where to POST JSON. For Telegram, a Bot API server other than Telegram's own."`
	Token   schema.Secret     `yaml:"token"   help:"Sent as a bearer token. For Telegram, the bot's."`
	Headers map[string]string `yaml:"headers" secrets:"true"`

	Chat      string `yaml:"chat" help:"For Telegram, the chat's id or @name."`
	Approvers []int  `yaml:"approvers" help:"For Telegram, the ids of the users whose taps count. Without any, there are no buttons."`

	Broken error `yaml:"-"`
}

// Validate is called by the loader.
func (c *Channel) Validate() error {
	c.URL = schema.Secret(strings.TrimSpace(c.URL.Reveal()))
	if c.Type == Telegram {
		c.URL, c.Token = schema.Secret(strings.TrimRight(cmp.Or(c.URL.Reveal(), "https://api.telegram.org"), "/")), schema.Secret(strings.TrimSpace(c.Token.Reveal()))
	}
	switch u := webURL(c.URL.Reveal()); {
	case c.Type == "":
		return errors.New("a channel needs a type: ntfy, webhook or telegram")
	case c.Type == Telegram && (c.Chat == "" || !strings.Contains(c.Token.Reveal(), ":") || strings.ContainsAny(c.Token.Reveal(), "/?#% ")):
		return errors.New("a Telegram channel needs chat, and the bot's token, which looks like 123456:ABC")
	case c.Type != Telegram && (c.Chat != "" || len(c.Approvers) > 0):
		return errors.New("chat and approvers are for Telegram")
	case u == nil:
		return errors.New("url: must begin with http:// or https://")
	case c.Type == "ntfy" && strings.Trim(u.Path, "/") == "":
		return errors.New("url: must end in the topic")
	case c.Type == "ntfy":
		u.Path = strings.TrimRight(u.Path, "/")
		c.URL = schema.Secret(u.String())
	}
	return nil
}
