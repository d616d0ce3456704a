package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"labhand/schema"
)

// bridgeWait bounds the wait for a free session, since net/http goes on dialling for a request
// that another connection has served.
const bridgeWait = time.Minute

// Dial implements Machine. sshd connects as the account that logged in. Where that won't do, under
// sudo or with forwarding turned off, the socket's own client program bridges it instead.
func (m *sshMachine) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if network != "unix" || !m.config.Sudo {
		conn, err := open(ctx, m, func(client *ssh.Client) (net.Conn, error) { return client.Dial(network, address) })
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused || network != "unix" {
			return conn, err
		}
	}
	places, argv := m.engines, []string{"docker", "--host", "unix://" + address, "system", "dial-stdio"}
	if strings.Contains(address, "dbus") || strings.HasSuffix(address, "/systemd/private") {
		places, argv = m.buses, []string{"systemd-stdio-bridge", "--bus-path=unix:path=" + address}
	}
	check := fmt.Sprintf(`[ -S %[1]s ] || stop missing; [ -w %[1]s ] || stop forbidden; command -v %s >/dev/null || stop program`, Quote(address), argv[0])
	conn, err := m.bridge(ctx, places, check, address, argv)
	failed, isCheck := errors.AsType[checkError](err)
	switch {
	case err == nil:
		return conn, nil
	case !isCheck:
		return nil, err
	case failed == "missing":
		return nil, socketError(address, syscall.ENOENT)
	case failed == "forbidden":
		return nil, socketError(address, syscall.EACCES)
	case m.config.Sudo:
		return nil, schema.Errorf(schema.Unavailable, "with sudo: true, reaching %s needs the program %s on the host", address, argv[0])
	default:
		return nil, socketError(address, syscall.ECONNREFUSED)
	}
}

// DialDocker implements DockerClient.
func (m *sshMachine) DialDocker(ctx context.Context, url string) (net.Conn, error) {
	conn, err := m.bridge(ctx, m.engines, "command -v docker >/dev/null || stop program", url, []string{"docker", "--host", url, "system", "dial-stdio"})
	if errors.As(err, new(checkError)) {
		err = fmt.Errorf("docker is %w", ErrNoProgram)
	}
	return conn, err
}

func (m *sshMachine) bridge(ctx context.Context, places chan struct{}, check, address string, argv []string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, bridgeWait)
	defer cancel()
	s, err := m.start(ctx, places, check, "exec "+Quote(argv...), io.Discard)
	if err != nil {
		return nil, err
	}
	return &bridge{shell: s, address: address}, nil
}

func socketError(address string, cause error) error {
	return &net.OpError{Op: "dial", Net: "unix", Addr: &net.UnixAddr{Name: address, Net: "unix"}, Err: cause}
}

// bridge is a socket behind a program's stdin and stdout.
type bridge struct {
	*shell
	noDeadlines
	address string
}

func (b *bridge) Read(p []byte) (int, error) {
	n, err := b.stdout.Read(p)
	if err != nil {
		_ = b.Close()
		if <-b.ended; b.status != nil && *b.status != 0 {
			return n, socketError(b.address, fmt.Errorf("%w: %s", syscall.ECONNRESET, strings.TrimSpace(string(b.stderr.data))))
		}
	}
	return n, err
}

func (b *bridge) LocalAddr() net.Addr  { return &net.UnixAddr{Net: "unix"} }
func (b *bridge) RemoteAddr() net.Addr { return &net.UnixAddr{Name: b.address, Net: "unix"} }
