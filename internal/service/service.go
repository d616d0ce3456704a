// Package service is labhand serve: MCP over HTTP for agents, and an API and a web page for their operator.
package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/monitor"
	"labhand/internal/oauth"
	"labhand/internal/telegram"
)

// shutdownGrace is how long replies that are ready get to go out when the service stops.
const shutdownGrace = 2 * time.Second

// Options say what to serve.
type Options struct {
	// Load reads the config and builds a gate on it.
	Load func() (*gate.Gate, error)
	// Grant narrows what every token is granted.
	Grant gate.Grant
	// Listen replaces the config's address.
	Listen  string
	Version string
	// ToolsOnly leaves the monitor and Telegram's taps to another service on the same state.
	ToolsOnly bool
}

// Service is one listener, and the config that is in force.
type Service struct {
	options     Options
	listener    net.Listener
	socket      net.Listener
	leaveSocket func()
	current     atomic.Pointer[generation]
	metrics     *metrics
	oauth       *oauth.Server
	problems    problemCounts

	mu        sync.Mutex
	endpoints map[endpointKey]*endpoint
}

// generation is all that one reading of the config gave.
type generation struct {
	gate        *gate.Gate
	certificate *tls.Certificate
	// notReloaded says why a later reading was refused.
	notReloaded error
}

// New loads the config. An error here is one of the config.
func New(options Options) (*Service, error) {
	s := &Service{options: options, endpoints: map[endpointKey]*endpoint{}}
	s.metrics, s.oauth = newMetrics(), &oauth.Server{Gate: s.gate}
	first, err := s.load()
	s.current.Store(first)
	return s, err
}

func (s *Service) gate() *gate.Gate { return s.current.Load().gate }

func (s *Service) notReloaded() error { return s.current.Load().notReloaded }

func (s *Service) load() (*generation, error) {
	g, err := s.options.Load()
	if err != nil {
		return nil, err
	}
	if _, err := g.View(s.options.Grant); err != nil {
		return nil, err
	}
	g.WarnOfIdle()
	g.Observe = s.metrics.observe
	next := &generation{gate: g}
	if settings := g.Config.HTTP; settings.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(string(settings.TLSCert), string(settings.TLSKey))
		if err != nil {
			return nil, fmt.Errorf("http.tls_cert and http.tls_key: %w", err)
		}
		next.certificate = &certificate
	}
	return next, nil
}

// Listen opens the port.
func (s *Service) Listen() (err error) {
	address := s.options.Listen
	if address == "" {
		address = s.gate().Config.HTTP.Listen
	}
	if s.listener, err = net.Listen("tcp", address); err != nil {
		return err
	}
	if s.current.Load().certificate != nil {
		s.listener = tls.NewListener(s.listener, &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.current.Load().certificate, nil },
		})
	} else if !s.listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		slog.Warn("tokens will cross the network in the clear; set http.tls_cert, or listen on loopback behind a proxy")
	}
	s.fillLinks(s.gate().Config)
	s.socket, s.leaveSocket = s.listenInState()
	return nil
}

// URL is where this machine reaches the service.
func (s *Service) URL() string {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if s.current.Load().certificate != nil {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}

func (s *Service) fillLinks(cfg *config.Config) {
	if cfg.HTTP.PublicURL == "" {
		cfg.HTTP.PublicURL = s.URL()
	}
}

// Reload puts the config in force anew. If it is bad, the old one stays.
func (s *Service) Reload() error {
	old := s.current.Load()
	next, err := s.load()
	switch {
	case err != nil:
	case next.gate.Store.Dir() != old.gate.Store.Dir():
		err = errors.New("a change of state_dir needs a restart")
	case (next.certificate == nil) != (old.certificate == nil) || s.options.Listen == "" && next.gate.Config.HTTP.Listen != old.gate.Config.HTTP.Listen:
		err = errors.New("a change of http.listen, or turning TLS on or off, needs a restart")
	}
	if err != nil {
		s.metrics.set(configGood, 0)
		s.current.Store(&generation{old.gate, old.certificate, err})
		return err
	}
	s.metrics.set(configGood, 1)
	s.fillLinks(next.gate.Config)
	next.gate.Succeed(old.gate)
	s.current.Store(next)
	go old.gate.Retire()
	return nil
}

// Serve answers until ctx ends, and then until each change that has begun is finished.
func (s *Service) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	if s.socket != nil {
		defer s.leaveSocket()
		go func() { _ = server.Serve(s.socket) }() // it ends with the server
	}
	watch, stopWatching := context.WithCancel(ctx)
	var watching sync.WaitGroup
	if !s.options.ToolsOnly {
		watching.Go(func() { monitor.Run(watch, s.gate) })
		watching.Go(func() { telegram.Listen(watch, s.gate) })
	}
	var err error
	for sweep := time.Tick(time.Minute); err == nil && ctx.Err() == nil; {
		select {
		case <-sweep:
			s.sweep(false)
			_, _ = s.gate().Store.Active() // reading them audits those that have expired
		case err = <-failed:
		case <-ctx.Done():
		}
	}
	stopWatching()
	watching.Wait()
	s.gate().Close()
	s.sweep(true)
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = server.Shutdown(last) // what is left are streams that never end
	return errors.Join(err, server.Close())
}
