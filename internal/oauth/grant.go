package oauth

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"time"

	"labhand/internal/state"
	"labhand/schema"
)

const codeFor = 5 * time.Minute

// Request is a client's request for a token, which has been checked.
type Request struct {
	// ClientName is the client's own word. Redirect is where the code goes.
	ClientName string
	Redirect   *url.URL
	Resource   string

	clientID, state, challenge string
}

// Parse checks the query of AuthorizePath. A fault is shown to the approver, and not sent to the
// redirect, which anyone can register.
func (s *Server) Parse(query url.Values) (Request, error) {
	c, known := clientOf(query.Get("client_id"))
	redirect := query.Get("redirect_uri")
	if redirect == "" && len(c.Redirects) == 1 {
		redirect = c.Redirects[0]
	}
	path, ours := s.pathOf(cmp.Or(query.Get("resource"), s.issuer()))
	challenge, _ := base64.RawURLEncoding.DecodeString(query.Get("code_challenge")) // its length is checked
	var fault string
	switch {
	case !s.On():
		return Request{}, schema.Errorf(schema.NotFound, "OAuth is off. To turn it on, set http: {oauth: true}")
	case !known:
		fault = "it has not registered here"
	case !c.mayReturnTo(redirect):
		fault = "its redirect_uri is not one that it has registered"
	case query.Get("response_type") != "code":
		fault = "its response_type is not code"
	case query.Get("code_challenge_method") != "S256" || len(challenge) != sha256.Size:
		fault = "it has sent no PKCE challenge of the method S256"
	case !ours || len(query["resource"]) > 1:
		fault = "it asks for a resource other than " + s.issuer() + ". If this service has another address, set http.public_url"
	}
	if fault != "" {
		return Request{}, schema.Errorf(schema.Invalid, "This client can't get a token, because %s", fault)
	}
	target, err := url.Parse(redirect)
	return Request{c.Name, target, s.issuer() + path, query.Get("client_id"), query.Get("state"), query.Get("code_challenge")}, err
}

// grant is what a code stands for.
type grant struct {
	Request
	token    state.Token
	approver string
	expires  time.Time
	used     bool
}

// Allow returns where to send the browser, with a code for that token.
func (s *Server) Allow(r Request, token state.Token, approver string) string {
	code := rand.Text()
	token.Resource = r.Resource
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.codes == nil {
		s.codes = map[string]*grant{}
	}
	maps.DeleteFunc(s.codes, func(_ string, g *grant) bool { return time.Now().After(g.expires) })
	s.codes[state.HashOf(code)] = &grant{Request: r, token: token, approver: approver, expires: time.Now().Add(codeFor)}
	return s.back(r, "code", code)
}

// Refuse returns where to send the browser after a no.
func (s *Server) Refuse(r Request) string { return s.back(r, "error", "access_denied") }

func (s *Server) back(r Request, key, value string) string {
	target, query := *r.Redirect, r.Redirect.Query()
	query.Set(key, value)
	if query.Set("iss", s.issuer()); r.state != "" {
		query.Set("state", r.state)
	}
	target.RawQuery = query.Encode()
	return target.String()
}

// exchange gives a token for a code. A code is spent by any attempt, and a second one ends the token that the first gave.
func (s *Server) exchange(w http.ResponseWriter, r *http.Request) {
	id, secret, basic := r.BasicAuth()
	if !basic {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	if c, known := clientOf(id); !known || c.Secret != "" && c.Secret != state.HashOf(secret) {
		refuse(w, "invalid_client", "the client is unknown, or its secret is wrong")
		return
	}
	if r.PostFormValue("grant_type") != codeGrant {
		refuse(w, "unsupported_grant_type", "only "+codeGrant+" is offered, and a token lasts until it is revoked")
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := state.HashOf(r.PostFormValue("code"))
	g := s.codes[key]
	if g == nil || time.Now().After(g.expires) {
		refuse(w, "invalid_grant", "the code is wrong, used or old")
		return
	}
	if delete(s.codes, key); g.used {
		_ = errors.Join(s.Gate().Store.RevokeToken(r.Context(), g.token.Name), s.audit(g, "revoked")) // it may have been revoked already
		refuse(w, "invalid_grant", "the code has been used, so its token is revoked")
		return
	}
	if code, why := s.mismatch(g, id, r); code != "" {
		refuse(w, code, why)
		return
	}
	token, err := s.Gate().Store.AddToken(g.token)
	if err == nil {
		if err = s.audit(g, "added"); err != nil {
			err = errors.Join(err, s.Gate().Store.RevokeToken(r.Context(), g.token.Name))
		}
	}
	if err != nil {
		refuse(w, "invalid_grant", "the token could not be stored, or its name is taken")
		return
	}
	g.used, s.codes[key] = true, g
	reply(w, http.StatusOK, struct {
		Token string `json:"access_token"`
		Type  string `json:"token_type"`
	}{token, "Bearer"})
}

// mismatch says in what a token request differs from the one that was approved.
func (s *Server) mismatch(g *grant, clientID string, r *http.Request) (code, why string) {
	proof := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	path, ours := s.pathOf(cmp.Or(r.PostFormValue("resource"), g.Resource))
	switch {
	case clientID != g.clientID || cmp.Or(r.PostFormValue("redirect_uri"), g.Redirect.String()) != g.Redirect.String():
		return "invalid_grant", "the code is for another client or redirect_uri"
	case r.PostFormValue("code_verifier") == "" || base64.RawURLEncoding.EncodeToString(proof[:]) != g.challenge:
		return "invalid_grant", "the code_verifier is missing or wrong"
	case !ours || s.issuer()+path != g.Resource:
		return "invalid_target", "the code is for another resource"
	}
	return "", ""
}

func (s *Server) audit(g *grant, decision string) error {
	return s.Gate().Audit(state.Entry{
		Event: state.EventToken, Approver: g.approver, Caller: g.token.Name, Decision: decision, Outcome: "ok", Summary: "By OAuth, for " + g.Redirect.Scheme + "://" + g.Redirect.Host + ".",
	})
}
