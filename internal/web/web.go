// Package web is the operator's page: requests, the audit log, health and the tools. It is rendered
// on the server, has no script, and loads nothing from anywhere.
//
// The markup is built with gomponents, which escapes every text and attribute. html/template
// would keep the linker from dropping unused methods, at a cost to each start-up of about 3 MiB.
package web

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"

	"labhand/internal/gate"
	"labhand/schema"
)

type site struct {
	gate   func() *gate.Gate
	grant  gate.Grant
	policy string
}

// New returns the pages. gate gives the one that is in force, and grant is the service's own.
func New(gate func() *gate.Gate, grant gate.Grant) http.Handler {
	sum := sha256.Sum256([]byte(style))
	s := &site{gate, grant, "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) +
		"'; img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /login", func(w http.ResponseWriter, _ *http.Request) { s.loginForm(w, http.StatusOK, "/", "") })
	mux.HandleFunc("POST /login", s.logIn)
	mux.HandleFunc("POST /logout", s.private(logOut))
	mux.HandleFunc("GET /{$}", s.private(board))
	mux.HandleFunc("GET /requests/{id}", s.private(func(v *visit) { v.showRequest(nil) }))
	mux.HandleFunc("POST /requests/{id}", s.private(answer))
	mux.HandleFunc("POST /requests", s.private(answer))
	mux.HandleFunc("GET /audit", s.private(audit))
	mux.HandleFunc("GET /health", s.private(health))
	mux.HandleFunc("GET /tools", s.private(tools))
	mux.HandleFunc("/", s.private(func(v *visit) { v.fail(schema.Errorf(schema.NotFound, "there is no such page")) }))
	return mux
}

// Status is the HTTP status for an error.
func Status(err error) int {
	if status, known := map[schema.Code]int{
		schema.Invalid: http.StatusBadRequest, schema.Denied: http.StatusForbidden, schema.NotFound: http.StatusNotFound,
		schema.Conflict: http.StatusConflict, schema.Unavailable: http.StatusServiceUnavailable,
	}[schema.AsError(err).Code]; known {
		return status
	}
	return http.StatusInternalServerError
}
