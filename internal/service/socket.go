package service

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"labhand/internal/gate"
	"labhand/internal/state"
)

// The service also listens on a socket in its state directory, so that sudo labhand can have it do
// what only it has the powers for. That takes no token: whoever can reach the socket can write the tokens.
const socketName, operatorHeader = "service.sock", "Labhand-Operator"

// listenInState returns nil where another service has the socket, or where it can't be made.
func (s *Service) listenInState() (listener net.Listener, leave func()) {
	store, grant := s.gate().Store, s.options.Grant
	if len(grant.Profiles) > 0 || grant.ReadOnly {
		return nil, nil // a profile does not see all
	}
	if leave, _ = store.TakePost(socketName); leave == nil {
		return nil, nil
	}
	var err error
	path := filepath.Join(store.Dir(), socketName)
	if info, statErr := os.Stat(store.Dir()); statErr == nil && info.Mode().Perm()&0o077 == 0 {
		_ = os.Remove(path) // a service that was killed leaves one
		listener, err = net.Listen("unix", path)
	}
	if listener == nil {
		slog.Debug("sudo labhand will run by itself, since the state directory is not private or can't hold a socket", "error", err)
		leave()
		return nil, nil
	}
	return listener, leave
}

// operatorOf returns a token for whoever has come through the socket, or nil.
func operatorOf(r *http.Request, who who) *state.Token {
	if _, local := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr); !local {
		return nil
	}
	name, _ := url.QueryUnescape(r.Header.Get(operatorHeader)) // our own client has escaped it
	return &state.Token{Name: name, Approver: who == approvers}
}

// Local returns a client for the service that uses a state directory, or nil if none runs. It acts under that name.
func Local(store *state.Store, name string, grant gate.Grant) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(store.Dir(), socketName))
	}
	c, err := NewClient("http://localhost", "", grant)
	if err != nil || !store.PostTaken(socketName) {
		return nil
	}
	c.operator, c.transport = name, &http.Transport{DialContext: dial}
	return c
}
