package machine

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"labhand/schema"
)

const (
	loginTimeout = 20 * time.Second
	// A connection that leaves a keep-alive unanswered until the next is due is given up.
	keepAliveEvery = 10 * time.Second
	// A refused login is not repeated sooner, since sshd and fail2ban lock out an address that fails often.
	refusalStands = 10 * time.Second
)

// sshMachine is a host that is reached over one SSH connection, made on first use and again when it is lost.
type sshMachine struct {
	config Config
	// sshd allows ten sessions on a connection. A bridged socket holds one while it is open, so
	// each kind uses a separate pool, and none can starve another.
	commands, engines, buses chan struct{}

	mu      sync.Mutex
	current *connection
}

// connection is one attempt to log in, which all who wait for it share.
type connection struct {
	ready  chan struct{}
	client *ssh.Client
	err    error
	cancel context.CancelFunc
}

func newSSH(config Config) *sshMachine {
	return &sshMachine{config: config, commands: make(chan struct{}, 4), engines: make(chan struct{}, 3), buses: make(chan struct{}, 3)}
}

func (m *sshMachine) connect(ctx context.Context) (*connection, error) {
	m.mu.Lock()
	c := m.current
	if c == nil {
		life, cancel := context.WithCancel(context.Background())
		c = &connection{ready: make(chan struct{}), cancel: cancel}
		m.current = c
		go m.keep(life, c)
	}
	m.mu.Unlock()
	select {
	case <-c.ready:
		return c, c.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// keep logs in, and watches the connection until it is lost or closed.
func (m *sshMachine) keep(life context.Context, c *connection) {
	defer m.drop(c)
	func() {
		defer schema.Recover(&c.err)
		ctx, cancel := context.WithTimeout(life, loginTimeout)
		defer cancel()
		c.client, c.err = login(ctx, m.config, "", 0)
	}()
	if errors.Is(c.err, errNoKey) || errors.Is(c.err, errTooManyKeys) {
		close(c.ready)
		_ = schema.Sleep(life, refusalStands) // or until it is closed
		return
	}
	if c.err != nil {
		m.drop(c) // first, so that whoever hears of the failure can try afresh
		close(c.ready)
		return
	}
	close(c.ready)
	context.AfterFunc(life, func() { _ = c.client.Close() })
	go func() {
		_ = c.client.Wait() // however it ended, it is over
		m.drop(c)
	}()
	for schema.Sleep(life, keepAliveEvery) == nil {
		silent := time.AfterFunc(keepAliveEvery, c.cancel)
		_, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil) // a refusal is an answer too
		silent.Stop()
	}
}

func (m *sshMachine) drop(c *connection) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.cancel(); m.current == c {
		m.current = nil
	}
}

// open opens a channel. A kept connection may have died unnoticed; nothing has been sent on it
// then, so a new one is tried once.
func open[T interface{ Close() error }](ctx context.Context, m *sshMachine, channel func(*ssh.Client) (T, error)) (none T, err error) {
	type outcome struct {
		value T
		err   error
	}
	for range 2 {
		c, connectErr := m.connect(ctx)
		if connectErr != nil {
			return none, connectErr
		}
		opened := make(chan outcome)
		go func() {
			value, err := channel(c.client)
			select {
			case opened <- outcome{value, err}:
			case <-ctx.Done():
				if err == nil {
					_ = value.Close()
				}
			}
		}()
		select {
		case <-ctx.Done():
			return none, ctx.Err()
		case o := <-opened:
			if _, refused := errors.AsType[*ssh.OpenChannelError](o.err); o.err == nil || refused {
				return o.value, o.err
			}
			m.drop(c)
		}
	}
	return none, m.lost()
}

func (m *sshMachine) lost() error {
	return schema.Errorf(schema.Unavailable, "ssh %s: the connection was lost", m.config.SSH)
}

// Close implements Machine. A later use connects again.
func (m *sshMachine) Close() error {
	m.mu.Lock()
	c := m.current
	m.mu.Unlock()
	if c != nil {
		m.drop(c)
	}
	return nil
}
