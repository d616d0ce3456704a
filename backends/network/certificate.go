package network

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"labhand/schema"
)

const (
	handshakeLimit = 10 * time.Second
	// greetingWait is how long a port of STARTTLS may be silent before it is also tried with plain TLS.
	greetingWait = 2 * time.Second
)

// Certificate reads the certificate that a port presents for a name, through STARTTLS where the port
// or its greeting calls for that.
func (c *Client) Certificate(ctx context.Context, target Target, port uint16, name Host) (*Certificate, error) {
	return c.CertificateVia(ctx, target, port, name, "")
}

// CertificateVia is Certificate through one protocol's STARTTLS, or NoStartTLS. An empty protocol is found out.
func (c *Client) CertificateVia(ctx context.Context, target Target, port uint16, name Host, protocol string) (*Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeLimit)
	defer cancel()
	p := &probe{client: c, target: target, port: port, name: name}
	if protocol != "" {
		return p.read(ctx, protocol)
	}
	if usual := StartTLSOn(port); usual != "" {
		return p.readOrDirect(ctx, usual)
	}
	certificate, err := p.read(ctx, NoStartTLS)
	if plain, ok := errors.AsType[notTLSError](err); ok {
		for _, protocol := range greetsLike(plain[:]) {
			if certificate, err = p.read(ctx, protocol); err == nil || errors.Is(err, errDeclined) {
				break
			}
		}
	}
	return certificate, err
}

// probe is the attempts at one port's certificate.
type probe struct {
	client *Client
	target Target
	port   uint16
	name   Host

	connected, heard atomic.Bool
}

func (p *probe) read(ctx context.Context, protocol string) (*Certificate, error) {
	conn, err := p.client.connect(ctx, p.target, p.port)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if p.connected.Store(true); protocol == NoStartTLS {
		protocol = ""
	} else if err := startTLS(listening{conn, &p.heard}, protocol); err != nil {
		return nil, err
	}
	_, certificate, err := handshake(ctx, conn, p.name, nil)
	if certificate == nil {
		return nil, err
	}
	certificate.StartTLS = protocol
	return certificate, nil // even if the server went on to want one from us
}

// readOrDirect allows for a port that has TLS from the first byte after all. That is tried second,
// since a mail server takes a client that speaks first for a spammer.
func (p *probe) readOrDirect(ctx context.Context, protocol string) (*Certificate, error) {
	var certificate *Certificate
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer schema.Recover(&err)
		certificate, err = p.read(ctx, protocol)
	}()
	var direct bool
	select {
	case <-done:
		direct = err != nil && !errors.Is(err, errDeclined)
	case <-time.After(greetingWait):
		direct = !p.heard.Load()
	}
	if direct && p.connected.Load() {
		if certificate, err := p.read(ctx, NoStartTLS); err == nil {
			return certificate, nil
		}
	}
	<-done
	return certificate, err
}

// listening notes that the server has said something.
type listening struct {
	net.Conn
	heard *atomic.Bool
}

func (l listening) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if n > 0 {
		l.heard.Store(true)
	}
	return n, err
}
