// Package web is the operator's page. It is rendered on the server, and loads nothing from anywhere.
// Its one script keeps the requests up to date, and all works without it.
//
// The markup is built with gomponents, which escapes every text and attribute. html/template
// would keep the linker from dropping unused methods, at a cost to each start-up of about 3 MiB.
package web

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"

	"labhand/internal/gate"
	"labhand/internal/oauth"
	"labhand/schema"
)

type site struct {
	gate        func() *gate.Gate
	notReloaded func() error
	grant       gate.Grant
	oauth       *oauth.Server
	policy      string
	answers     answers
}

// New returns the pages. gate gives the one that is in force, and notReloaded why a newer config is not. grant is the service's own.
func New(gate func() *gate.Gate, notReloaded func() error, grant gate.Grant, server *oauth.Server) http.Handler {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	s := &site{gate: gate, notReloaded: notReloaded, grant: grant, oauth: server, policy: "default-src 'none'; style-src " + hash(style) + "; script-src " + hash(script) +
		"; connect-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'"}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /login", s.showLogin)
	mux.HandleFunc("POST /login", s.logIn)
	mux.HandleFunc("POST /logout", s.private(logOut))
	mux.HandleFunc("GET /{$}", s.private(board))
	mux.HandleFunc("GET /requests/{id}", s.private(func(v *visit) { v.showRequest(nil) }))
	mux.HandleFunc("POST /requests/{id}", s.private(answer))
	mux.HandleFunc("POST /requests", s.private(answer))
	mux.HandleFunc("POST /requests/{id}/undo", s.private(undo))
	mux.HandleFunc("GET "+oauth.AuthorizePath, s.private(authorize))
	mux.HandleFunc("POST "+oauth.AuthorizePath, s.private(authorize))
	mux.HandleFunc("GET /lab", s.private(labNow))
	mux.HandleFunc("GET /agents", s.private(agents))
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
		schema.Conflict: http.StatusConflict, schema.Unavailable: http.StatusServiceUnavailable, schema.Timeout: http.StatusGatewayTimeout,
		schema.ApprovalRequired: http.StatusPreconditionRequired, schema.Running: http.StatusAccepted,
	}[schema.AsError(err).Code]; known {
		return status
	}
	return http.StatusInternalServerError
}
