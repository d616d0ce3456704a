package webapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"labhand/schema"
)

const (
	connectLimit  = 3 * time.Second
	maxReplyBytes = 32 << 20
)

// Client follows no redirect and uses no proxy, so a credential goes only where the config says. It
// reads each reply whole, up to a limit. Without reuse, a failure before connecting proves that nothing was sent.
func Client(config *tls.Config, reuse bool) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: bounded{&http.Transport{
			DialContext:     (&net.Dialer{Timeout: connectLimit}).DialContext,
			TLSClientConfig: config, TLSHandshakeTimeout: connectLimit,
			DisableKeepAlives: !reuse, MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second,
		}},
	}
}

type bodyKey struct{}

// KeepBody has the body of a 200 go into body, and not to the library that makes the request.
func KeepBody(ctx context.Context, body *[]byte) context.Context {
	return context.WithValue(ctx, bodyKey{}, body)
}

type bounded struct{ *http.Transport }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	res, err := b.Transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(res.Body, maxReplyBytes+1))
	_ = res.Body.Close() // it has been read
	if err != nil {
		return nil, err
	}
	if len(body) > maxReplyBytes {
		return nil, schema.Errorf(schema.Failed, "the reply is over the limit of %d MB", maxReplyBytes>>20).Hint("Ask for less")
	}
	if kept, ok := req.Context().Value(bodyKey{}).(*[]byte); ok && res.StatusCode == http.StatusOK {
		*kept, body = body, nil
	}
	res.Body = io.NopCloser(bytes.NewReader(body))
	return res, nil
}

// Unanswered words why a request got no reply, without its URL. It is nil for any other error. pin
// says how to tell that a certificate's fingerprint is the right one.
func Unanswered(address string, err error, pin string) *schema.Error {
	if coded, ok := errors.AsType[*schema.Error](err); ok {
		return coded
	}
	if e, ok := errors.AsType[unpinnedError](err); ok {
		return schema.Errorf(schema.Unavailable, "%s: %w", address, e).Hint("%s", pin)
	}
	if e, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return schema.Errorf(schema.Unavailable, "%s: its certificate is not trusted (%w), and has the fingerprint %s",
			address, e.Err, fingerprintOf(e.UnverifiedCertificates[0])).Hint("%s", pin)
	}
	switch transport, ok := errors.AsType[*url.Error](err); {
	case !ok:
		return nil
	case transport.Timeout():
		return schema.Errorf(schema.Timeout, "no answer in time through %s", address)
	default:
		return schema.Errorf(schema.Unavailable, "%s can't be reached: %w", address, transport.Err)
	}
}
