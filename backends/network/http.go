package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"labhand/schema"
)

const (
	fetchLimit   = 15 * time.Second
	maxRedirects = 10
)

// Hop is one request. A phase that was not reached, or not needed, has no time.
type Hop struct {
	URL                         *url.URL
	Target                      Target
	Status                      int
	Certificate                 *Certificate
	DNS, Connect, TLS, Response time.Duration
	// FailedPhase is dns, connect, tls, response or redirect, and Err the cause.
	FailedPhase string
	Err         error
}

// Fetch sends a GET and follows its redirects, each through the scope check. It reads no body, and
// keeps cookies only until it returns.
// An error is a refusal by the scope or the rules: what goes wrong on the way is in the last hop.
func (c *Client) Fetch(ctx context.Context, u *url.URL) ([]Hop, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchLimit)
	defer cancel()
	var hops []Hop
	cookies, _ := cookiejar.New(nil) // it has no options to refuse
	for {
		hop := Hop{URL: u}
		location, err := c.request(ctx, &hop, cookies)
		if err != nil && len(hops) > 0 {
			err = fmt.Errorf("%s answers %d, and its redirect was not followed: %w", Bare(hops[len(hops)-1].URL), hops[len(hops)-1].Status, err)
		}
		if err != nil || location == "" {
			return append(hops, hop), err
		}
		if u, err = u.Parse(escapeStrays(location)); err != nil {
			err = errors.New("its Location is not a URL")
		} else if _, _, err = endpointOf(u); err == nil && len(hops) == maxRedirects {
			err = fmt.Errorf("still redirecting after %d redirects", maxRedirects)
		}
		if err != nil {
			hop.FailedPhase, hop.Err = "redirect", err
			return append(hops, hop), nil
		}
		hops = append(hops, hop)
	}
}

// escapeStrays escapes each % that begins no escape, which net/url would refuse.
func escapeStrays(location string) string {
	return regexp.MustCompile(`%([[:xdigit:]]{2})?`).ReplaceAllStringFunc(location, func(escape string) string {
		if escape == "%" {
			return "%25"
		}
		return escape
	})
}

// request works on a connection of its own, so no proxy and no second look-up can come between
// the address that was checked and the one that is reached.
func (c *Client) request(ctx context.Context, hop *Hop, cookies http.CookieJar) (location string, refusal error) {
	host, port, err := endpointOf(hop.URL)
	if err != nil {
		return "", err
	}
	began := time.Now()
	targets, err := c.resolveAll(ctx, host, Check)
	if Refused(err) {
		return "", err
	} else if !host.IsAddress() && hop.failed("dns", &hop.DNS, began, err) {
		return "", nil
	}
	request := newRequest(hop.URL, cookies)
	response, version := c.exchange(ctx, hop, targets, port, request, "")
	// Some servers agree to HTTP/2 and then demand the older version, and some speak it unasked.
	if other := http1; hop.FailedPhase == "response" && ctx.Err() == nil && (version == http2 || errors.Is(hop.Err, errOnlyHTTP2)) {
		if version == http1 {
			other = http2
		}
		response, _ = c.exchange(ctx, hop, []Target{hop.Target}, port, request, other)
	}
	if hop.Err != nil {
		return "", nil
	}
	cookies.SetCookies(hop.URL, (&http.Response{Header: response.header}).Cookies())
	if hop.Status = response.status; slices.Contains([]int{301, 302, 303, 307, 308}, hop.Status) {
		location = response.header.Get("Location")
	}
	return location, nil
}

// failed records how a phase went.
func (h *Hop) failed(phase string, took *time.Duration, began time.Time, err error) bool {
	if *took, h.FailedPhase, h.Err = time.Since(began), "", err; err != nil {
		h.FailedPhase = phase
	}
	return err != nil
}

func newRequest(u *url.URL, cookies http.CookieJar) *http.Request {
	sent := *u
	sent.RawQuery = strings.ReplaceAll(sent.RawQuery, " ", "%20")
	// Virtual hosts are often matched as text, without the usual port.
	sent.Host = strings.TrimSuffix(sent.Host, map[string]string{"http": ":80", "https": ":443"}[sent.Scheme])
	request := &http.Request{Method: http.MethodGet, URL: &sent, Close: true, Header: http.Header{"User-Agent": {"labhand"}, "Accept": {"*/*"}}}
	for _, cookie := range cookies.Cookies(u) {
		request.AddCookie(cookie)
	}
	return request
}

// exchange sends a request to the first target that accepts a connection, in the given version of
// HTTP or else the one that TLS agrees on, which it returns. A failure is in hop.
func (c *Client) exchange(ctx context.Context, hop *Hop, targets []Target, port uint16, request *http.Request, version string) (response head, _ string) {
	var conn net.Conn
	var err error
	began := time.Now()
	if conn, hop.Target, err = c.connectAny(ctx, targets, port); hop.failed("connect", &hop.Connect, began, err) {
		return head{}, version
	}
	defer conn.Close()
	if hop.URL.Scheme == "https" {
		offered := []string{http2, http1}
		if began = time.Now(); version != "" {
			offered = []string{version}
		}
		secured, certificate, err := handshake(ctx, conn, hop.Target.Host, offered)
		if hop.Certificate = certificate; hop.failed("tls", &hop.TLS, began, err) {
			return head{}, version
		}
		conn, version = secured, cmp.Or(version, secured.ConnectionState().NegotiatedProtocol)
	}
	if began = time.Now(); version == http2 {
		response, err = getHTTP2(ctx, conn, request)
	} else {
		response, err = getHTTP1(conn, request)
	}
	hop.failed("response", &hop.Response, began, err)
	return response, cmp.Or(version, http1)
}

// connectAny tries a name's addresses in turn. If none accepts, it tells of the first.
func (c *Client) connectAny(ctx context.Context, targets []Target, port uint16) (net.Conn, Target, error) {
	var first error
	for _, target := range targets {
		conn, err := c.connect(ctx, target, port)
		if err == nil {
			return conn, target, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, targets[0], first
}

// Refused reports whether an error of Resolve comes from the scope or the rules, and not from DNS.
func Refused(err error) bool { return schema.Is(err, schema.Denied) || schema.Is(err, schema.Invalid) }
