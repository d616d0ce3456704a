package docker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"strings"
	"syscall"

	"labhand/backends/machine"
	"labhand/schema"
)

const usualSocket = "/var/run/docker.sock"

func (e *Engine) dial(ctx context.Context) (net.Conn, error) {
	at := e.found.Load()
	if at == nil {
		var err error
		if at, err = e.named(ctx); err != nil {
			return nil, err
		} else if at == nil {
			return e.search(ctx)
		}
		e.found.CompareAndSwap(nil, at)
		at = e.found.Load()
	}
	conn, err := e.dialAt(ctx, at)
	return conn, at.chosen(err)
}

// chosen adds to an error which Docker context chose the endpoint.
func (at endpoint) chosen(err error) error {
	if err == nil || at.context == "" {
		return err
	}
	return schema.AsError(err).Hint("That is the engine of the Docker context %q", at.context)
}

func (e *Engine) dialAt(ctx context.Context, at *endpoint) (conn net.Conn, err error) {
	if at.far != nil {
		return at.far.dial(ctx)
	} else if client, ok := e.host.Machine.(machine.DockerClient); ok && at.network == "ssh" {
		conn, err = client.DialDocker(ctx, at.String())
	} else {
		conn, err = e.host.Machine.Dial(ctx, at.network, at.address)
	}
	switch {
	case err != nil && at.network == "unix":
		return nil, socketError(at.address, err)
	case err != nil:
		return nil, schema.Errorf(schema.Unavailable, "Docker at %s can't be reached: %s", at, schema.AsError(err).Message).
			Hint("Check that the engine runs and listens there")
	case at.network == "ssh":
		return relayed{conn, at}, nil
	case at.certs != nil:
		return secure(ctx, conn, *at)
	default:
		return conn, nil
	}
}

// relayed is a connection through the host's docker program, which tells only as it ends why it could not connect.
type relayed struct {
	net.Conn
	at *endpoint
}

func (r relayed) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	if ended, ok := errors.AsType[*net.OpError](err); ok {
		said := strings.TrimPrefix(ended.Err.Error(), syscall.ECONNRESET.Error()+": ")
		err = dialError{r.at.chosen(schema.Errorf(schema.Unavailable, "Docker at %s can't be reached: %s", r.at, schema.Cut(said, 600)))}
	}
	return n, err
}

// search tries the usual sockets. It passes over one that this account may not use, as a rootless
// user does, but not over a dead one: the next engine would have other containers.
func (e *Engine) search(ctx context.Context) (net.Conn, error) {
	var forbidden error
	for i, paths := 0, []string{usualSocket}; i < len(paths); i++ {
		conn, err := e.host.Machine.Dial(ctx, "unix", paths[i])
		if err == nil {
			e.found.Store(&endpoint{network: "unix", address: paths[i]})
			return conn, nil
		}
		if errors.Is(err, fs.ErrPermission) {
			forbidden = cmp.Or(forbidden, socketError(paths[i], err))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, socketError(paths[i], err)
		}
		if i == 0 {
			user, err := e.account(ctx)
			if err != nil {
				return nil, err
			}
			paths = append(paths, user.runtime+"/docker.sock", user.home+"/.docker/run/docker.sock", user.home+"/.docker/desktop/docker.sock",
				user.home+"/.colima/default/docker.sock", user.home+"/.orbstack/run/docker.sock",
				user.runtime+"/podman/podman.sock", "/run/podman/podman.sock")
		}
	}
	if forbidden != nil {
		return nil, forbidden
	}
	for _, engine := range [][2]string{{"dockerd", usualSocket}, {"podman", "/run/podman/podman.sock"}} {
		if _, err := machine.Output(ctx, e.host.Machine, engine[0], "--version"); err == nil {
			return nil, socketError(engine[1], fs.ErrNotExist)
		}
	}
	return nil, schema.Absent("there is no Docker or Podman here")
}

func socketError(path string, cause error) error {
	engine, start, allow := "Docker", "systemctl start docker", "Add labhand's account to the docker group, which equals root"
	if strings.Contains(path, "podman") {
		engine, start, allow = "Podman", "systemctl enable --now podman.socket", "Use an account's own socket: systemctl --user enable --now podman.socket"
	}
	switch {
	case errors.Is(cause, fs.ErrPermission):
		return schema.Errorf(schema.Unavailable, "no permission to use %s at %s", engine, path).Hint("%s", allow)
	case errors.Is(cause, fs.ErrNotExist):
		return schema.Errorf(schema.Unavailable, "%s %w: there is no %s", engine, schema.ErrNotRunning, path).Hint("Start it: %s", start)
	case errors.Is(cause, syscall.ECONNREFUSED):
		return schema.Errorf(schema.Unavailable, "%s %w: nothing listens at %s", engine, schema.ErrNotRunning, path).Hint("Start it: %s", start)
	}
	if coded, ok := errors.AsType[*schema.Error](cause); ok {
		return coded
	}
	return schema.Errorf(schema.Unavailable, "%s at %s can't be reached: %v", engine, path, cause).Hint("If it is not running: %s", start)
}

func secure(ctx context.Context, conn net.Conn, at endpoint) (net.Conn, error) {
	name, _, _ := net.SplitHostPort(at.address) // it has been given a port
	config, err := at.certs.config(ctx, name)
	secured := tls.Client(conn, config)
	if err == nil {
		err = secured.HandshakeContext(ctx)
	}
	if err != nil {
		_ = conn.Close()
		return nil, schema.Errorf(schema.Unavailable, "TLS to Docker at %s failed: %v", at, err).Hint(certsHint)
	}
	return secured, nil
}
