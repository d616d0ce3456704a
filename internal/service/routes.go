package service

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"labhand/internal/config"
	"labhand/internal/server"
	"labhand/internal/state"
	"labhand/internal/web"
	"labhand/schema"
)

// who says which tokens a route takes.
type who int

const (
	anyToken who = iota
	agents
	approvers
)

type tokenHandler func(w http.ResponseWriter, r *http.Request, token *state.Token)

func (s *Service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	for _, route := range []struct {
		pattern string
		who     who
		handler tokenHandler
	}{
		{"/mcp", agents, s.mcp((*server.Endpoint).Streamable)},
		{"/mcp/{profile...}", agents, s.mcp((*server.Endpoint).Streamable)},
		{"/sse", agents, s.mcp((*server.Endpoint).SSE)},
		{"/sse/{profile...}", agents, s.mcp((*server.Endpoint).SSE)},
		{"GET /metrics", anyToken, s.serveMetrics},
		{"GET /api/tools", anyToken, s.api(s.tools)},
		{"GET " + openAPIPath, agents, s.openAPI},
		{"POST " + toolsPath + "{name}", agents, s.callTool},
		{"GET " + toolsPath + "{name}", agents, onlyPost},
		{"POST /api/check", anyToken, s.api(s.check)},
		{"GET /api/approvals", approvers, s.api(s.approvals)},
		{"GET /api/approvals/{id}", approvers, s.api(s.approval)},
		{"POST /api/approvals/{id}/approve", approvers, s.api(s.decide(true))},
		{"POST /api/approvals/{id}/deny", approvers, s.api(s.decide(false))},
		{"POST /api/approvals/approve", approvers, s.api(s.decide(true))},
		{"POST /api/approvals/deny", approvers, s.api(s.decide(false))},
	} {
		mux.HandleFunc(route.pattern, s.authorised(route.who, route.handler))
	}
	s.oauth.Register(mux)
	mux.Handle("/", web.New(s.gate, s.notReloaded, s.options.Grant, s.oauth))
	return s.admit(mux)
}

// admit turns away what a browser could be tricked into sending, and bodies that are too large or too slow.
func (s *Service) admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		settings, body, limit := s.gate().Config.HTTP, r.Body, int64(server.MaxMessageBytes)
		if r.ContentLength != 0 {
			body = withDeadline(w, body, bodyTime)
			if (r.ContentLength < 0 || r.ContentLength > strangerBodyBytes) && !web.Identified(s.gate().Store, r) && operatorOf(r, anyToken) == nil {
				limit = strangerBodyBytes
			}
		}
		switch {
		case !ownHost(settings, r):
			http.Error(w, fmt.Sprintf("the host %q is not this service's; add it to http.allowed_hosts", config.Hostname(r.Host)), http.StatusForbidden)
		case !ownOrigin(settings, r) && !allowOrigin(settings, w, r):
			http.Error(w, "requests from other sites are refused; behind a proxy, set http.public_url", http.StatusForbidden)
		case r.Method == http.MethodOptions && isToolsAPI(r):
			w.WriteHeader(http.StatusNoContent)
		case r.ContentLength > server.MaxMessageBytes:
			http.Error(w, fmt.Sprintf("the body is larger than the limit of %d MiB", server.MaxMessageBytes>>20), http.StatusRequestEntityTooLarge)
		default:
			r.Body = http.MaxBytesReader(w, body, limit)
			next.ServeHTTP(w, r)
		}
	})
}

// ownHost stops DNS rebinding, in which another site's name is pointed at this address.
func ownHost(settings config.HTTP, r *http.Request) bool {
	name := config.Hostname(r.Host)
	if address, err := netip.ParseAddr(name); err == nil {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if address.IsLoopback() || local != nil && address.Unmap() == local.AddrPort().Addr().Unmap() {
			return true
		}
	}
	_, public, _ := strings.Cut(settings.PublicURL, "://")
	return name != "" && (name == "localhost" || name == config.Hostname(public) || slices.Contains(settings.AllowedHosts, name))
}

// ownOrigin also covers GET, which opens streams. Another port of the same host is another site.
func ownOrigin(settings config.HTTP, r *http.Request) bool {
	origin := r.Header.Get("Origin")
	u, err := url.Parse(origin)
	return origin == "" || strings.EqualFold(origin, settings.PublicURL) || err == nil && strings.EqualFold(u.Host, r.Host)
}

// allowOrigin lets the pages of a listed site use the routes for clients without MCP, which take no cookie.
func allowOrigin(settings config.HTTP, w http.ResponseWriter, r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if !isToolsAPI(r) || !slices.Contains(settings.AllowedOrigins, strings.ToLower(origin)) {
		return false
	}
	w.Header().Set("Access-Control-Allow-Origin", origin)
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
	return true
}

func (s *Service) authorised(who who, next tokenHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token, err := web.Bearer(s.gate().Store, r)
		token = cmp.Or(token, operatorOf(r, who))
		refuse := func(status int, e *schema.Error) {
			if isToolsAPI(r) {
				reply(w, status, toolErrorOf(e))
			} else {
				reply(w, status, e)
			}
		}
		switch {
		case err != nil:
			refuse(http.StatusServiceUnavailable, schema.Errorf(schema.Unavailable, "the service can't read its tokens"))
		case token == nil || !s.oauth.Covers(token.Resource, r):
			s.metrics.add(1, unauthorised)
			w.Header().Set("WWW-Authenticate", s.oauth.Challenge(r))
			refuse(http.StatusUnauthorized, schema.Errorf(schema.Denied, "the token is missing, wrong or revoked, or is for another address").
				Hint("The operator makes one with: labhand token add NAME"))
		case who == agents && token.Approver:
			refuse(http.StatusForbidden, schema.Errorf(schema.Denied, "an approver's token calls no tools"))
		case who == approvers && !token.Approver:
			_ = s.gate().Audit(state.Entry{ // the refusal stands either way
				Event: state.EventApproval, Approver: token.Name, Request: schema.Cut(r.PathValue("id"), 40), Decision: "refused", Outcome: string(schema.Denied),
				Summary: schema.Cut(r.Method+" "+r.URL.Path, 100), Error: "an agent's token was used where an approver's is needed",
			})
			refuse(http.StatusForbidden, schema.Errorf(schema.Denied, "this needs an approver's token, and an agent's can't approve"))
		default:
			next(w, r, token)
		}
	}
}
