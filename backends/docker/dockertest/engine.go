// Package dockertest is a fake engine, for the versions and faults that the lab's real ones can't show.
package dockertest

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Engine answers the routes that a test gives it, on a unix socket. Like a real one, it refuses
// API versions outside its range.
type Engine struct {
	// Address is the value for a host's docker key.
	Address string

	routes         *http.ServeMux
	mu             sync.Mutex
	oldest, newest string
	refused        []string
}

// Start starts an engine with Docker 29.0's range of versions. It ends with the test.
func Start(tb testing.TB) *Engine {
	tb.Helper()
	dir, err := os.MkdirTemp("", "engine") // a test's own directory can be too long for a socket
	if err != nil {
		tb.Fatal(err)
	}
	listener, err := net.Listen("unix", filepath.Join(dir, "docker.sock"))
	if err != nil {
		tb.Fatal(err)
	}
	e := &Engine{Address: "unix://" + listener.Addr().String(), routes: http.NewServeMux(), oldest: "1.44", newest: "1.52"}
	server := &http.Server{Handler: e}
	go server.Serve(listener) //nolint:errcheck // it ends with an error when it is closed
	tb.Cleanup(func() {
		_ = server.Close()
		_ = os.RemoveAll(dir)
	})
	return e
}

// Speak sets the range of API versions.
func (e *Engine) Speak(oldest, newest string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.oldest, e.newest = oldest, newest
}

// Refuse plays a socket proxy that refuses the paths which hold one of these parts, and no others.
func (e *Engine) Refuse(parts ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.refused = parts
}

// Handle answers a route, such as "GET /containers/json", which has no version in it.
func (e *Engine) Handle(route string, handler http.HandlerFunc) { e.routes.Handle(route, handler) }

// Answer answers a route with each body in turn, and then with the last one.
func (e *Engine) Answer(route string, bodies ...string) {
	e.Handle(route, func(w http.ResponseWriter, _ *http.Request) {
		e.mu.Lock()
		defer e.mu.Unlock()
		_, _ = io.WriteString(w, bodies[0])
		bodies = bodies[min(1, len(bodies)-1):]
	})
}

func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	oldest, newest, refused := e.oldest, e.newest, e.refused
	e.mu.Unlock()
	if slices.ContainsFunc(refused, func(part string) bool { return strings.Contains(r.URL.Path, part) }) {
		http.Error(w, "<html><body><h1>403 Forbidden</h1></body></html>", http.StatusForbidden)
		return
	}
	w.Header().Set("Api-Version", newest)
	w.Header().Set("Content-Type", "application/json")
	switch version, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v"), "/"); {
	case r.URL.Path == "/_ping":
	case version < oldest || version > newest:
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"message": "client version %s is not between %s and %s"}`, version, oldest, newest)
	default:
		r.URL.Path = strings.TrimPrefix(r.URL.Path, "/v"+version)
		if _, route := e.routes.Handler(r); route == "" {
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, `{"message": "page not found"}`)
			return
		}
		e.routes.ServeHTTP(w, r)
	}
}
