package machine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"labhand/schema"
)

const maxJumps = 8

// route opens the stream on which the host's sshd answers: through jump hosts, a command, or TCP.
func (d destination) route(ctx context.Context, config Config, depth int) (conn net.Conn, err error) {
	switch jumps, command := d.settings.get("proxyjump"), d.settings.get("proxycommand"); {
	case jumps != "":
		conn, err = d.jump(ctx, config, d.tokens(jumps, unquoted), depth)
	case command != "" && d.settings.is("proxyusefdpass", "yes"):
		err = errors.New("labhand can't use a ProxyCommand with ProxyUseFdpass")
	case command != "":
		var child *Child
		child, err = Spawn([]string{commandShell(), "-c", "exec " + d.tokens(command, Quote)}, sshEnvironment())
		conn = proxyCommand{Child: child}
	default:
		conn, err = d.dialTCP(ctx)
	}
	if _, ours := errors.AsType[*schema.Error](err); err == nil || ours {
		return conn, err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return nil, schema.Errorf(schema.Unavailable, "ssh %s: %s", d.address(), strings.TrimPrefix(err.Error(), "connect: "))
}

// jump logs in to the last host of a chain, through those before it.
func (d destination) jump(ctx context.Context, config Config, chain string, depth int) (net.Conn, error) {
	if depth == maxJumps {
		return nil, fmt.Errorf("ProxyJump %s leads round in a loop, or through more than %d hosts", chain, maxJumps)
	}
	last := strings.LastIndexByte(chain, ',')
	via, err := login(ctx, Config{SSH: chain[last+1:], KnownHosts: config.KnownHosts}, chain[:max(last, 0)], depth+1)
	if err != nil {
		return nil, err
	}
	conn, err := via.DialContext(ctx, "tcp", d.address())
	if err != nil {
		_ = via.Close()
		return nil, fmt.Errorf("from the jump host %s: %w", chain[last+1:], err)
	}
	return jumped{conn, via.Close}, nil
}

// jumped is a stream through a jump host, which is left when the stream is closed.
type jumped struct {
	net.Conn
	leave func() error
}

func (j jumped) Close() error { return j.leave() }

func (d destination) dialTCP(ctx context.Context) (net.Conn, error) {
	var dialer net.Dialer
	if from, err := netip.ParseAddr(d.settings.get("bindaddress")); err == nil {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, 0))
	}
	return dialByName(ctx, dialer, "tcp"+map[string]string{"inet": "4", "inet6": "6"}[d.settings.get("addressfamily")], d.address())
}

// proxyCommand is a stream through a program's stdin and stdout.
type proxyCommand struct {
	*Child
	noDeadlines
}

func (proxyCommand) LocalAddr() net.Addr  { return &net.UnixAddr{Net: "unix"} }
func (proxyCommand) RemoteAddr() net.Addr { return &net.UnixAddr{Net: "unix"} }

// noDeadlines is part of a connection on which only closing ends a wait.
type noDeadlines struct{}

func (noDeadlines) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (noDeadlines) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (noDeadlines) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
