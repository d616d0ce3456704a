package service

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"labhand/schema"
)

// Run serves as a daemon: SIGHUP reloads, SIGTERM stops, and systemd is kept informed.
func (s *Service) Run(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // a daemon on a small machine has more idle time than spare memory
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a log that has gone must not end a change
	if err := s.Listen(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- s.Serve(ctx) }()
	slog.Info("serving", "url", s.URL(), "state", s.gate().Store.Dir())
	if tokens, err := s.gate().Store.Tokens(); err != nil || len(tokens) == 0 {
		slog.Warn("nobody can connect yet; run: labhand token add NAME")
	}
	tell(daemon.SdNotifyReady + "\nSTATUS=Serving at " + s.URL())

	period, _ := daemon.SdWatchdogEnabled(false) // it is 0 without a watchdog, and then nothing ticks
	for watchdog, stopping := time.Tick(period/3), ctx.Done(); ; {
		select {
		case err := <-ended:
			return err
		case <-stopping:
			stopping, hangups = nil, nil
			tell(daemon.SdNotifyStopping)
		case <-hangups:
			s.reloadAndTell()
		case <-watchdog:
			if s.answers(period / 3) {
				tell(daemon.SdNotifyWatchdog)
			}
		}
	}
}

func (s *Service) reloadAndTell() {
	if err := s.Reload(); err != nil {
		slog.Error("the config was not reloaded, and the old one stays in force", "error", err)
		tell("STATUS=Serving with the old config: " + schema.Printable(err.Error()))
		return
	}
	slog.Info("reloaded the config")
	tell("STATUS=Serving at " + s.URL())
}

func tell(state string) { _, _ = daemon.SdNotify(false, state) } // without systemd there is nobody to tell

// answers reports whether the service answers on its own port.
func (s *Service) answers(within time.Duration) bool {
	// It is our own listener, by its address, and nothing is sent to it.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := (&http.Client{Timeout: within, Transport: transport}).Get(s.URL() + "/healthz")
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
