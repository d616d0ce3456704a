// Package systemd talks to a machine's systemd over D-Bus, and reads its journal with journalctl.
package systemd

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	sd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"labhand/backends/docker"
	"labhand/backends/machine"
	"labhand/schema"
)

const (
	busSocket = "/run/dbus/system_bus_socket"
	// privateSocket is systemd's own, which only root may use. Small hosts have no other.
	privateSocket = "/run/systemd/private"

	busName     = "org.freedesktop.systemd1"
	managerPath = "/org/freedesktop/systemd1"
)

// Client is one machine's systemd. It connects on first use, and again after the connection ends.
type Client struct {
	engine  *docker.Engine
	machine machine.Machine

	// current holds the connection, or nil. Taking it out is a lock that a deadline can give up on.
	current         chan *bus
	journalReadable atomic.Bool
	// noNamespaces is set for a journalctl from before systemd 245.
	noNamespaces atomic.Bool

	// uid is set if this is an account's own systemd. accounts holds those that have been asked for, by uid.
	uid      string
	accounts sync.Map
}

// bus is go-systemd's connection, and the one beneath it for the calls that it lacks.
type bus struct {
	*sd.Conn
	raw     *dbus.Conn
	version string
}

// New returns a client. Nothing connects yet.
func New(m machine.Machine) *Client {
	c := &Client{machine: m, current: make(chan *bus, 1)}
	c.current <- nil
	return c
}

// Close ends the connection, unless one is just being made.
func (c *Client) Close() error {
	c.accounts.Range(func(_, account any) bool { return account.(*Client).Close() == nil })
	select {
	case b := <-c.current:
		if b != nil {
			b.Close()
		}
		c.current <- nil
	default:
	}
	return nil
}

func (c *Client) bus(ctx context.Context) (b *bus, err error) {
	select {
	case b = <-c.current:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { c.current <- b }()
	if b != nil {
		if b.Connected() {
			return b, nil
		}
		b.Close()
	}
	return c.connect(ctx)
}

func (c *Client) connect(ctx context.Context) (*bus, error) {
	if c.uid != "" {
		return c.connectAccount(ctx)
	}
	b, err := c.open(ctx, busSocket)
	if _, unreachable := errors.AsType[*schema.Error](err); err == nil || unreachable {
		return b, err
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if b, err := c.open(ctx, privateSocket); err == nil {
		return b, nil
	}
	if err := c.booted(ctx); err != nil {
		return nil, err
	}
	if refused(err) {
		return nil, readError(err)
	}
	return nil, schema.Errorf(schema.Unavailable, "systemd can't be reached over D-Bus: %w", err).
		Hint("The operator has to install and start dbus on the host")
}

// booted fails for a machine that does not run systemd, by the test that sd_booted(3) makes.
func (c *Client) booted(ctx context.Context) error {
	_, err := machine.Output(ctx, c.machine, "test", "-d", "/run/systemd/system")
	if _, exited := errors.AsType[*machine.ExitError](err); exited || errors.Is(err, machine.ErrNoProgram) {
		return schema.Absent("this host does not run systemd")
	}
	return err
}

func (c *Client) open(ctx context.Context, socket string) (*bus, error) {
	// The handshake takes no context, so the deadline closes its sockets instead.
	handshake, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, abandon)()
	b := &bus{}
	var err error
	b.Conn, err = sd.NewConnection(func() (*dbus.Conn, error) {
		// go-systemd asks for a second one, for signals. Under sudo each holds one of sshd's few sessions, so one serves both.
		var err error
		if b.raw == nil {
			b.raw, err = c.dial(ctx, handshake, socket)
		}
		return b.raw, err
	})
	if err == nil {
		// A bus can be there without systemd on it.
		err = b.raw.Object(busName, managerPath).
			CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, busName+".Manager", "Version").Store(&b.version)
	}
	if err != nil {
		abandon()
		return nil, err
	}
	return b, nil
}

func (c *Client) dial(ctx, life context.Context, socket string) (*dbus.Conn, error) {
	stream, err := c.machine.Dial(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	conn, err := dbus.NewConn(stream, dbus.WithContext(life))
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	// With no user id the bus takes the socket's peer, which over SSH is not labhand's own user.
	if err = conn.Auth([]dbus.Auth{dbus.AuthExternal("")}); err == nil && socket == busSocket {
		err = conn.Hello()
	}
	return conn, err
}

// ask makes a call that changes nothing, and once more if D-Bus or systemd restarted under it.
func ask[T any](ctx context.Context, c *Client, call func(*bus) (T, error)) (value T, err error) {
	for range 2 {
		var b *bus
		if b, err = c.bus(ctx); err != nil {
			return value, err
		}
		if value, err = call(b); err == nil || !lost(err) || ctx.Err() != nil {
			break
		}
	}
	return value, readError(err)
}

// Version is systemd's version.
func (c *Client) Version(ctx context.Context) (string, error) {
	return ask(ctx, c, func(b *bus) (string, error) { return b.version, nil })
}
