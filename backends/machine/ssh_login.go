package machine

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"labhand/schema"
)

var (
	errTooManyKeys = errors.New("it hung up before a key was accepted")
	errNoKey       = errors.New("no key was accepted")
)

// login opens a connection, through the chain of jump hosts if one is given. Every error is unavailable.
func login(ctx context.Context, config Config, jumps string, depth int) (*ssh.Client, error) {
	d, err := resolveDestination(ctx, config, jumps)
	if err != nil {
		return nil, schema.Errorf(schema.Unavailable, "ssh: %w", err)
	}
	attempt := func(keys keyring) (*ssh.Client, error) {
		conn, err := d.route(ctx, config, depth)
		if err != nil {
			return nil, err
		}
		return d.handshake(ctx, conn, keys)
	}
	client, err := attempt(keyring{})
	// ssh offers the agent's keys first, so one of those may be within the server's MaxAuthTries.
	if errors.Is(err, errTooManyKeys) && depth == 0 && !d.onlyKeys {
		client, err = attempt(keyring{agentFirst: true})
	}
	if err == nil {
		return client, nil
	}
	if client := d.shareMaster(ctx); client != nil {
		return client, nil
	}
	if d.unread != nil {
		return nil, schema.AsError(err).Hint("Only the common options of ssh's config were used, since `ssh -G %s` failed: %s", d.alias, schema.Cut(d.unread.Error(), 300))
	}
	return nil, err
}

// shareMaster joins a running ControlMaster, which the operator may have opened with a password or a
// hardware key. It is the last resort, since it ends when the operator's ssh does.
func (d destination) shareMaster(ctx context.Context) *ssh.Client {
	for _, path := range d.paths(d.settings.get("controlpath")) {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
		if err != nil {
			continue
		}
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		shared, channels, requests, err := ssh.NewControlClientConn(conn)
		if stop(); err == nil {
			return ssh.NewClient(shared, channels, requests)
		}
		_ = conn.Close()
	}
	return nil
}

func (d destination) handshake(ctx context.Context, conn net.Conn, keys keyring) (*ssh.Client, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	defer keys.close()
	known, err := d.loadHostKeys(ctx)
	if err != nil {
		_ = conn.Close()
		return nil, schema.Errorf(schema.Unavailable, "ssh: %w", err)
	}
	secured, channels, requests, err := ssh.NewClientConn(conn, d.address(), &ssh.ClientConfig{
		Config: d.algorithms(), User: d.user, HostKeyAlgorithms: known.algorithms(),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error { return known.check(ctx, key) },
		Auth:            []ssh.AuthMethod{ssh.PublicKeysCallback(func() ([]ssh.Signer, error) { return keys.load(ctx, d) })},
	})
	if err == nil {
		return ssh.NewClient(secured, channels, requests), nil
	}
	if ours, ok := errors.AsType[*schema.Error](err); ok {
		return nil, ours
	}
	text := err.Error()
	mismatch, isMismatch := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	switch proxy, proxied := conn.(proxyCommand); {
	case ctx.Err() != nil:
		return nil, schema.Errorf(schema.Unavailable, "ssh %s: no answer in time", d.address())
	case isMismatch:
		return nil, schema.Errorf(schema.Unavailable, "ssh %s: no %s algorithm is in common; it offers %s", d.address(), mismatch.What, schema.Cut(strings.Join(mismatch.RequestedAlgorithms, ","), 300)).
			Hint("An old one has to be allowed for this Host in ~/.ssh/config, as with HostKeyAlgorithms +ssh-rsa")
	case strings.Contains(text, "Too many authentication failures"):
		return nil, schema.Errorf(schema.Unavailable, "ssh %s: %w", d.address(), errTooManyKeys).Hint("The operator has to set key for this host in labhand's config, so that no other is offered")
	case strings.Contains(text, "unable to authenticate") && !keys.expired.IsZero():
		return nil, schema.Errorf(schema.Unavailable, "ssh %s: %w for %s, and a certificate expired at %s", d.address(), errNoKey, d.user, keys.expired.UTC().Format(time.RFC3339)).
			Hint("The operator has to renew it")
	case strings.Contains(text, "unable to authenticate"):
		return nil, schema.Errorf(schema.Unavailable, "ssh %s: %w for %s", d.address(), errNoKey, d.user).
			Hint("The operator has to add the public key to that account's ~/.ssh/authorized_keys")
	case proxied:
		return nil, schema.Errorf(schema.Unavailable, "ssh %s: its ProxyCommand ended with %s", d.address(), schema.Cut(proxy.Ending(), 300))
	default:
		return nil, schema.Errorf(schema.Unavailable, "ssh %s: %s", d.address(), strings.TrimPrefix(text, "ssh: "))
	}
}

// algorithms puts first those that the config allows, old ones included. The library's defaults follow,
// since a config may allow only what the library lacks. Its order is kept, which has its fastest first.
func (d destination) algorithms() (c ssh.Config) {
	c.SetDefaults()
	good, old := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	c.KeyExchanges = d.prefer("kexalgorithms", slices.Concat(good.KeyExchanges, old.KeyExchanges), c.KeyExchanges)
	c.Ciphers = d.prefer("ciphers", slices.Concat(good.Ciphers, old.Ciphers), c.Ciphers)
	c.MACs = d.prefer("macs", slices.Concat(good.MACs, old.MACs), c.MACs)
	return c
}

func (d destination) prefer(option string, possible, defaults []string) []string {
	allowed := d.settings.list(option)
	first := slices.DeleteFunc(possible, func(name string) bool { return !slices.Contains(allowed, name) })
	return slices.Concat(first, slices.DeleteFunc(slices.Clone(defaults), func(name string) bool { return slices.Contains(first, name) }))
}
