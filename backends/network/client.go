package network

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"time"

	"labhand/backends/dns"
	"labhand/schema"
)

// connectLimit lets a connection survive two lost packets.
const connectLimit = 4 * time.Second

// Client reaches what a config's scope allows.
type Client struct {
	config Config
	dial   dns.Dialer
}

// New returns the client of a config. It opens connections with dial, to IP addresses only.
func New(config Config, dial dns.Dialer) *Client {
	// DNS servers need not be in scope, so link-local ones from /etc/resolv.conf are stopped here.
	return &Client{config, func(ctx context.Context, network, address string) (net.Conn, error) {
		if at, err := netip.ParseAddrPort(address); err != nil || linkLocal(at.Addr()) {
			return nil, errors.New("a link-local address is always refused")
		}
		return dial(ctx, network, address)
	}}
}

// Watched is the watch list.
func (c *Client) Watched() []Watched { return c.config.Watch }

// connect opens a TCP connection that ends with ctx.
func (c *Client) connect(ctx context.Context, target Target, port uint16) (net.Conn, error) {
	dialing, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	conn, err := c.dial(dialing, "tcp", netip.AddrPortFrom(target.address, port).String())
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	}
	return conn, err
}

// Knock tries a TCP port, and finds it open, refused, timeout or unreachable. An error is a
// fault of this machine, which says nothing about the port.
func (c *Client) Knock(ctx context.Context, target Target, port uint16) (state string, took time.Duration, err error) {
	began := time.Now()
	conn, err := c.connect(ctx, target, port)
	took = time.Since(began)
	switch {
	case err == nil:
		return "open", took, conn.Close()
	case ctx.Err() != nil:
		return "", took, ctx.Err()
	case errors.Is(err, syscall.ECONNREFUSED):
		return "refused", took, nil
	case timedOut(err):
		return "timeout", took, nil
	case unreachable(err):
		return "unreachable", took, nil
	}
	return "", took, err
}

func timedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, syscall.ETIMEDOUT)
}

func unreachable(err error) bool {
	return errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, syscall.EHOSTDOWN)
}

// Why is the short cause of a failure on the network.
func Why(err error) string {
	if coded, ok := errors.AsType[*schema.Error](err); ok {
		return coded.Message
	}
	if timedOut(err) {
		return "no answer in time"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the server closed the connection"
	}
	if strings.HasSuffix(err.Error(), "remote error: tls: handshake failure") {
		return err.Error() + "; the server may want a client certificate, or share no cipher or key type with labhand and still work for others"
	}
	return err.Error()
}
