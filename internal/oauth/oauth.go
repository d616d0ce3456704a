// Package oauth lets a client that can't send a header of its own get an agent's token, by OAuth 2.1
// as the MCP specification has it. Only an approver's consent, on the page, gives a code.
package oauth

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"labhand/internal/gate"
)

// AuthorizePath is the page on which an approver consents.
const AuthorizePath = "/oauth/authorize"

const codeGrant, resourcePath = "authorization_code", "/.well-known/oauth-protected-resource"

func authMethods() []string { return []string{"none", "client_secret_post", "client_secret_basic"} }

// Server is the authorization server. Gate gives the one that is in force.
type Server struct {
	Gate func() *gate.Gate

	mu    sync.Mutex
	codes map[string]*grant
}

// On reports whether the config has turned it on.
func (s *Server) On() bool { return s.Gate().Config.HTTP.OAuth }

func (s *Server) issuer() string { return s.Gate().Config.HTTP.PublicURL }

// Register adds the routes that need no login.
func (s *Server) Register(mux *http.ServeMux) {
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET " + resourcePath: s.describeResource, "GET " + resourcePath + "/": s.describeResource,
		"GET /.well-known/oauth-authorization-server": s.describe, "POST /oauth/register": register, "POST /oauth/token": s.exchange,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if !s.On() {
				http.Error(w, "OAuth is off; the operator turns it on with http: {oauth: true}", http.StatusNotFound)
				return
			}
			handler(w, r)
		})
	}
	// A client that looks for metadata must not be asked to log in for it.
	mux.HandleFunc("GET /.well-known/", http.NotFound)
}

// Challenge is the WWW-Authenticate header for a request without a good token.
func (s *Server) Challenge(r *http.Request) string {
	const bearer = `Bearer realm="labhand"`
	if !s.On() {
		return bearer
	}
	path, _ := s.pathOf(s.issuer() + r.URL.EscapedPath())
	return bearer + `, resource_metadata="` + s.issuer() + resourcePath + path + `"`
}

// pathOf gives the path of a resource, if that is this service or one of its MCP endpoints.
func (s *Server) pathOf(resource string) (path string, ours bool) {
	u, err := url.Parse(resource)
	if err != nil || !strings.EqualFold(u.Scheme+"://"+u.Host, s.issuer()) {
		return "", false
	}
	path = strings.TrimSuffix(u.EscapedPath(), "/")
	if first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/"); first != "" && first != "mcp" && first != "sse" {
		return "", false
	}
	return path, true
}

// Covers reports whether a token that was made for a resource may be used for a request. One for no resource is good anywhere.
func (s *Server) Covers(resource string, r *http.Request) bool {
	path, ours := s.pathOf(resource)
	return resource == "" || ours && strings.HasPrefix(r.URL.EscapedPath()+"/", path+"/")
}

func (s *Server) describeResource(w http.ResponseWriter, r *http.Request) {
	path, ours := s.pathOf(s.issuer() + strings.TrimPrefix(r.URL.EscapedPath(), resourcePath))
	if !ours {
		http.NotFound(w, r)
		return
	}
	reply(w, http.StatusOK, struct {
		Resource string   `json:"resource"`
		Name     string   `json:"resource_name"`
		Servers  []string `json:"authorization_servers"`
		Methods  []string `json:"bearer_methods_supported"`
	}{s.issuer() + path, "labhand", []string{s.issuer()}, []string{"header"}})
}

// describe offers no client metadata documents, since fetching one is a request to an address that a stranger chose.
func (s *Server) describe(w http.ResponseWriter, _ *http.Request) {
	base := s.issuer()
	reply(w, http.StatusOK, struct {
		Issuer        string   `json:"issuer"`
		Authorize     string   `json:"authorization_endpoint"`
		Token         string   `json:"token_endpoint"`
		Register      string   `json:"registration_endpoint"`
		ResponseTypes []string `json:"response_types_supported"`
		GrantTypes    []string `json:"grant_types_supported"`
		AuthMethods   []string `json:"token_endpoint_auth_methods_supported"`
		Challenges    []string `json:"code_challenge_methods_supported"`
		NamesIssuer   bool     `json:"authorization_response_iss_parameter_supported"`
	}{base, base + AuthorizePath, base + "/oauth/token", base + "/oauth/register", []string{"code"}, []string{codeGrant}, authMethods(), []string{"S256"}, true})
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // nobody is left to tell
}

func refuse(w http.ResponseWriter, code, why string) {
	status := http.StatusBadRequest
	if code == "invalid_client" {
		status = http.StatusUnauthorized
	}
	reply(w, status, struct {
		Code string `json:"error"`
		Why  string `json:"error_description"`
	}{code, why})
}
