// Package docker is the client of a Docker or Podman engine, reached through its host's Machine.
package docker

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"labhand/backends/machine"
	"labhand/schema"
)

// Parallel is how many requests one call may have under way at an engine.
const Parallel = 8

// Engine is one host's engine. It connects on first use, and again after a failure.
type Engine struct {
	pidModes pidModes
	kernel   kernelLog

	host machine.Host

	// found is kept for good, so that a dead engine is never silently replaced by another.
	found  atomic.Pointer[endpoint]
	api    atomic.Pointer[client.Client]
	podman atomic.Bool
	skew   atomic.Int64

	listing  batch[[]container.Summary]
	networks batch[[]network.Summary]
	volumes  batch[client.VolumeListResult]
	images   batches[image.InspectResponse]
	// root is the engine's directory, once it has been asked for.
	root atomic.Pointer[string]
	// searching guards program.
	searching chan struct{}
	program   composeProgram
	// configs has each project's last config, by its name.
	configs sync.Map
}

// New returns the engine of a host.
func New(host machine.Host) *Engine { return &Engine{host: host, searching: make(chan struct{}, 1)} }

// Close drops the idle connections.
func (e *Engine) Close() error {
	e.root.Store(nil)
	if at := e.found.Load(); at != nil && at.far != nil {
		defer at.far.host.Machine.Close()
	}
	if api := e.api.Swap(nil); api != nil {
		return api.Close()
	}
	return nil
}

// IsPodman reports whether the engine that last answered is Podman.
func (e *Engine) IsPodman() bool { return e.podman.Load() }

// Now is the time by the engine's clock, to about a second. Ages are measured against it.
func (e *Engine) Now() time.Time { return time.Now().Add(time.Duration(e.skew.Load())) }

// Address says where the engine was found. It is empty before the first answer.
func (e *Engine) Address() string {
	if at := e.found.Load(); at != nil {
		return at.String()
	}
	return ""
}

func (e *Engine) observe(response *http.Response) {
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		e.skew.Store(int64(time.Until(date).Truncate(2 * time.Second)))
	}
	if strings.HasSuffix(response.Request.URL.Path, "/_ping") {
		e.podman.Store(response.Header.Get("Libpod-Api-Version") != "")
	}
}

// connect returns a client that has agreed on an API version with the engine.
func (e *Engine) connect(ctx context.Context) (*client.Client, error) {
	if api := e.api.Load(); api != nil {
		return api, nil
	}
	// A slow tool's long limit is for its work, not for an engine that doesn't answer at all.
	ctx, cancel := context.WithTimeout(ctx, e.host.Config.Deadline())
	defer cancel()
	transport := &http.Transport{
		MaxIdleConnsPerHost: Parallel, IdleConnTimeout: 90 * time.Second, DisableCompression: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := e.dial(ctx)
			if err != nil {
				return nil, dialError{err}
			}
			return conn, nil
		},
	}
	// The address only names the protocol: dial decides where a connection goes, and adds TLS.
	options := []client.Opt{client.WithHost("unix:///engine"), client.WithScheme("http"), client.WithHTTPResponseHook(e.observe),
		client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect})}
	api, err := client.New(options...)
	if err != nil {
		return nil, err
	}
	if _, err = api.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true}); cerrdefs.IsPermissionDenied(err) {
		if version := e.versionWithoutPing(ctx, transport); version != "" {
			if api, err = client.New(append(options, client.WithAPIVersion(version))...); err != nil {
				return nil, err
			}
		}
	}
	if err != nil {
		_ = api.Close()
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil, ctx.Err()
		}
		// Over SSH, a dead socket shows only when it is first used.
		if at := e.found.Load(); at != nil && at.network == "unix" && client.IsErrConnectionFailed(err) && !errors.As(err, new(dialError)) {
			return nil, at.chosen(socketError(at.address, syscall.ECONNREFUSED))
		}
		if err := schema.AsError(e.explain(err)); err.Code == schema.Unavailable || err.Code == schema.Timeout {
			return nil, err
		}
		unusable := schema.Errorf(schema.Unavailable, "%s is no usable Docker engine: %s", e.Address(), schema.Cut(message(ctx, err), 300))
		if strings.Contains(err.Error(), "HTTPS server") {
			unusable = unusable.Hint("Set certs for this host to a directory with ca.pem, cert.pem and key.pem")
		}
		return nil, unusable
	}
	if old := e.api.Swap(api); old != nil {
		_ = old.Close()
	}
	return api, nil
}

// call makes one request, and gives its error a code.
func call[T any](ctx context.Context, e *Engine, request func(*client.Client) (T, error)) (T, error) {
	for again := true; ; again = false {
		api, err := e.connect(ctx)
		if err != nil {
			return *new(T), err
		}
		value, err := request(api)
		if err == nil {
			return value, nil
		}
		// An engine that was upgraded may refuse the version agreed on before. It has then done nothing.
		if again && cerrdefs.IsInvalidArgument(err) && strings.Contains(err.Error(), "client version") {
			_ = e.Close()
			continue
		}
		return value, e.explain(err)
	}
}

// dialError carries a diagnosis past the client, which replaces the network errors that it recognises.
type dialError struct{ diagnosis error }

func (dialError) Error() string { return "no connection to the engine" }

func (e *Engine) explain(err error) error {
	if failed, ok := errors.AsType[dialError](err); ok {
		return failed.diagnosis
	}
	if coded, ok := errors.AsType[*schema.Error](err); ok {
		return coded
	}
	text := strings.TrimPrefix(err.Error(), "Error response from daemon: ")
	switch _, alert, isTLS := strings.Cut(text, "tls: "); {
	case errors.Is(err, context.DeadlineExceeded):
		return schema.Errorf(schema.Timeout, "Docker on %s gave no answer in time", e.host.Name)
	case errors.Is(err, context.Canceled):
		return err
	case client.IsErrConnectionFailed(err) && isTLS:
		return schema.Errorf(schema.Unavailable, "Docker at %s refused the connection: %s", e.Address(), alert).Hint(certsHint)
	case client.IsErrConnectionFailed(err), errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, new(*net.OpError)):
		return schema.Errorf(schema.Unavailable, "the connection to Docker at %s was lost", e.Address()).Hint("Check that the engine runs")
	case cerrdefs.IsNotFound(err):
		return schema.Errorf(schema.NotFound, "%s", text)
	case cerrdefs.IsConflict(err), cerrdefs.IsNotImplemented(err):
		return schema.Errorf(schema.Conflict, "%s", text)
	case cerrdefs.IsPermissionDenied(err) && isProxysPage(text):
		return schema.Errorf(schema.Denied, "a proxy in front of Docker at %s refuses this part of its API", e.Address()).Hint("The operator can allow it there")
	case cerrdefs.IsPermissionDenied(err), cerrdefs.IsUnauthorized(err):
		return schema.Errorf(schema.Denied, "Docker refused: %s", text)
	default:
		return schema.Errorf(schema.Failed, "%s", text)
	}
}

func message(ctx context.Context, err error) string {
	return strings.TrimPrefix(schema.Text(ctx, err.Error()), "Error response from daemon: ")
}
