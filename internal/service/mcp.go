package service

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"labhand/internal/gate"
	"labhand/internal/server"
	"labhand/internal/state"
	"labhand/schema"
)

// maxEndpoints bounds how many different grants one token may have asked for.
const maxEndpoints = 64

// endpointKey is a token, and how a URL narrows it.
type endpointKey struct {
	token       string // its hash
	path, query string // profiles, from /mcp/<profile> and ?profile=
	readOnly    bool
	resultBytes int
	wait        time.Duration
}

type endpoint struct {
	*server.Endpoint
	view atomic.Pointer[gate.View]
}

func keyOf(r *http.Request, token *state.Token) (key endpointKey, err error) {
	query := r.URL.Query()
	// A misspelt limit would grant more than was meant. Other keys pass, since clients add their own.
	for name := range query {
		for _, known := range []string{"profile", "read_only", "result_bytes"} {
			if name != known && len(schema.Near(name, []string{known})) > 0 {
				return key, schema.Errorf(schema.Invalid, "the URL has %q, which should be %s", schema.Cut(name, 40), known)
			}
		}
	}
	key = endpointKey{token: token.Hash, path: strings.TrimSuffix(r.PathValue("profile"), "/"), query: strings.Join(query["profile"], ",")}
	if key.readOnly, err = strconv.ParseBool(cmp.Or(query.Get("read_only"), strconv.FormatBool(query.Has("read_only")))); err == nil {
		key.resultBytes, err = strconv.Atoi(cmp.Or(query.Get("result_bytes"), "0"))
	}
	if err != nil {
		return key, schema.Errorf(schema.Invalid, "read_only must be true or false, and result_bytes a number")
	}
	if query.Has("wait") {
		if key.wait, err = schema.ParseDuration(query.Get("wait")); err != nil || key.wait < time.Second {
			return key, schema.Errorf(schema.Invalid, "wait must be a time of at least a second, such as 25s")
		}
	}
	return key, nil
}

// view is what the flags, the token and the URL all allow.
func (s *Service) view(token *state.Token, key endpointKey) (*gate.View, error) {
	list := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) }
	grants := []gate.Grant{
		s.options.Grant, {Profiles: token.Profiles, ReadOnly: token.ReadOnly}, {Profiles: list(key.path)}, {Profiles: list(key.query), ReadOnly: key.readOnly, Wait: key.wait},
	}
	view, err := s.gate().View(grants...)
	if err != nil || key.resultBytes == 0 || key.resultBytes >= view.ResultBytes() {
		return view, err
	}
	return s.gate().View(append(grants, gate.Grant{ResultBytes: key.resultBytes})...)
}

func (s *Service) mcp(transport func(*server.Endpoint, http.ResponseWriter, *http.Request)) tokenHandler {
	return func(w http.ResponseWriter, r *http.Request, token *state.Token) {
		key, err := keyOf(r, token)
		if err == nil && strings.HasPrefix(r.URL.Path, "/sse") && key != (endpointKey{token: key.token, path: key.path}) {
			err = schema.Errorf(schema.Invalid, "legacy SSE takes no query").Hint("Use /sse/<profile>")
		}
		var e *endpoint
		if err == nil {
			e, err = s.endpoint(token, key)
		}
		if err != nil {
			fail(w, err)
			return
		}
		transport(e.Endpoint, w, r)
	}
}

func (s *Service) endpoint(token *state.Token, key endpointKey) (*endpoint, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.endpoints[key]; e != nil {
		return e, nil
	}
	view, err := s.view(token, key)
	if err != nil {
		return nil, err
	}
	var own []endpointKey
	for other := range s.endpoints {
		if other.token == key.token {
			own = append(own, other)
		}
	}
	if len(own) >= maxEndpoints {
		s.endpoints[own[0]].Close()
		delete(s.endpoints, own[0])
	}
	e := &endpoint{}
	e.view.Store(view)
	// The token is checked with each HTTP request. The view is made again after a reload.
	e.Endpoint = server.NewEndpoint(s.options.Version, view.Instructions(), func() (server.Client, error) {
		view := e.view.Load()
		if view.Gate() != s.gate() {
			var err error
			if view, err = s.view(token, key); err != nil {
				return server.Client{}, err
			}
			e.view.Store(view)
		}
		return server.Client{Caller: token.Name, View: view, MayAsk: view.Gate().Config.Approval.InClient == "always"}, nil
	})
	s.endpoints[key] = e
	return e, nil
}

// sweep ends the sessions of revoked tokens, or all.
func (s *Service) sweep(all bool) {
	tokens, err := s.gate().Store.Tokens()
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, e := range s.endpoints {
		if all || err == nil && !slices.ContainsFunc(tokens, func(t state.Token) bool { return t.Hash == key.token }) {
			e.Close()
			delete(s.endpoints, key)
		}
	}
}
