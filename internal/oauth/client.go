package oauth

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"labhand/internal/state"
	"labhand/schema"
)

const maxRegistration, maxClientID = 8 << 10, 1500

// client is a registration. It is not stored but is its own client_id, so that strangers can fill
// nothing. It needs no signature: whoever could forge one could as well register it.
type client struct {
	Name      string   `json:"n,omitempty"`
	Redirects []string `json:"r"`
	// Secret is the hash of its secret, if it has asked for one.
	Secret string `json:"s,omitempty"`
}

func (c client) id() string {
	data, _ := json.Marshal(c) // it has only strings
	return base64.RawURLEncoding.EncodeToString(data)
}

func clientOf(id string) (c client, known bool) {
	data, err := base64.RawURLEncoding.DecodeString(id)
	known = len(id) <= maxClientID && err == nil && json.Unmarshal(data, &c) == nil && len(c.Redirects) > 0 && !slices.ContainsFunc(c.Redirects, unsafeRedirect)
	return c, known
}

func isLoopback(u *url.URL) bool {
	address, err := netip.ParseAddr(u.Hostname())
	return u.Scheme == "http" && (u.Hostname() == "localhost" || err == nil && address.IsLoopback())
}

// unsafeRedirect is false for HTTPS, for HTTP on loopback, and for an app's own scheme.
func unsafeRedirect(text string) bool {
	u, err := url.Parse(text)
	if err != nil || strings.Contains(text, "#") || u.User != nil || u.Host == "" && (u.Scheme == "https" || u.Path == "") {
		return true
	}
	return !isLoopback(u) && slices.Contains([]string{"", "http", "javascript", "data", "file", "blob", "vbscript", "ftp", "ws", "wss"}, u.Scheme)
}

// mayReturnTo needs an exact match, but for the port on loopback, which a program picks as it starts.
func (c client) mayReturnTo(redirect string) bool {
	withoutPort := func(text string) string {
		u, err := url.Parse(text)
		if err != nil || !isLoopback(u) {
			return text
		}
		u.Host = u.Hostname()
		return u.String()
	}
	return slices.ContainsFunc(c.Redirects, func(own string) bool { return withoutPort(own) == withoutPort(redirect) })
}

type registration struct {
	Name       string   `json:"client_name,omitempty"`
	Redirects  []string `json:"redirect_uris"`
	AuthMethod string   `json:"token_endpoint_auth_method"`

	ID            string   `json:"client_id"`
	IssuedAt      int64    `json:"client_id_issued_at"`
	Secret        string   `json:"client_secret,omitempty"`
	SecretExpires *int     `json:"client_secret_expires_at,omitempty"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
}

func register(w http.ResponseWriter, r *http.Request) {
	var in registration
	if err := json.NewDecoder(io.LimitReader(r.Body, maxRegistration)).Decode(&in); err != nil {
		refuse(w, "invalid_client_metadata", "the body must be a JSON object of at most 8 KiB")
		return
	}
	if len(in.Redirects) == 0 || slices.ContainsFunc(in.Redirects, unsafeRedirect) {
		refuse(w, "invalid_redirect_uri", "each redirect must be HTTPS, HTTP on loopback, or an app's own scheme")
		return
	}
	c := client{Name: schema.Cut(in.Name, 60), Redirects: in.Redirects}
	out := registration{Name: c.Name, Redirects: c.Redirects, AuthMethod: "none", IssuedAt: time.Now().Unix(), GrantTypes: []string{codeGrant}, ResponseTypes: []string{"code"}}
	if strings.HasPrefix(in.AuthMethod, "client_secret_") && slices.Contains(authMethods(), in.AuthMethod) {
		out.AuthMethod, out.Secret, out.SecretExpires = in.AuthMethod, rand.Text(), new(0)
		c.Secret = state.HashOf(out.Secret)
	}
	if out.ID = c.id(); len(out.ID) > maxClientID {
		refuse(w, "invalid_client_metadata", "the redirects are too many or too long")
		return
	}
	reply(w, http.StatusCreated, out)
}
