package web

import (
	"crypto/subtle"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

const cookieName = "labhand_login"

// Bearer returns the token in a request's Authorization header, or nil.
func Bearer(store *state.Store, r *http.Request) (*state.Token, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, nil
	}
	token, err := store.TokenOf(state.HashOf(strings.TrimSpace(secret)))
	if err != nil {
		slog.Error("can't read the tokens", "error", err)
	}
	return token, err
}

// Identified reports whether a request carries a valid token, or the cookie of a login.
func Identified(store *state.Store, r *http.Request) bool {
	token, _ := Bearer(store, r) // the route reports a failure
	if cookie, none := r.Cookie(cookieName); token == nil && none == nil {
		token, _ = store.LoggedIn(cookie.Value)
	}
	return token != nil
}

// visit is one request of an approver.
type visit struct {
	*site
	w         http.ResponseWriter
	r         *http.Request
	approvals gate.Approvals
	secret    string // of the cookie, if there is one
}

// csrf is known only to a page that was sent to the holder of the cookie.
func (v *visit) csrf() string { return state.HashOf("form " + v.secret) }

func (v *visit) page(title string) page {
	return page{title: title, approver: v.approvals.Approver, csrf: v.csrf()}
}

func (v *visit) show(title string, content ...g.Node) {
	v.render(v.w, http.StatusOK, v.page(title), content...)
}

func (v *visit) fail(err error) {
	p := v.page("Sorry")
	p.alert = schema.AsError(err).Reason()
	back := v.r.Method == http.MethodPost && wayBack(v.r) != "/" && !schema.Is(err, schema.NotFound)
	v.render(v.w, Status(err), p, h.P(h.Class("narrow links"), g.If(back, h.A(h.Href(wayBack(v.r)), text("Back to the request"))), h.A(h.Href("/"), text("All requests"))))
}

// wayBack is the page that a request asks for, or that its form was on.
func wayBack(r *http.Request) string {
	if r.Method == http.MethodGet {
		return ownPath(r.URL.RequestURI())
	} else if id := r.PathValue("id"); id != "" {
		return requestPath(id)
	}
	return "/"
}

// private lets in an approver, by cookie or by bearer token. Anyone else gets the login form in place.
func (s *site) private(handler func(*visit)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{site: s, w: w, r: r, approvals: gate.Approvals{Gate: s.gate()}}
		token, err := Bearer(v.approvals.Gate.Store, r)
		if cookie, none := r.Cookie(cookieName); token == nil && none == nil {
			v.secret = cookie.Value
			token, err = v.approvals.Gate.Store.LoggedIn(v.secret)
		}
		switch {
		case err != nil:
			http.Error(w, "the service can't read its tokens", http.StatusServiceUnavailable)
		case token == nil:
			s.loginForm(w, http.StatusUnauthorized, wayBack(r), "")
		case !token.Approver:
			s.loginForm(w, http.StatusForbidden, "/", agentsToken)
		case r.Method == http.MethodPost && v.secret != "" && subtle.ConstantTimeCompare([]byte(r.PostFormValue("csrf")), []byte(v.csrf())) == 0:
			v.approvals.Approver = token.Name
			v.fail(schema.Errorf(schema.Denied, "Nothing was done, because this form did not come from the page of your present login. It may have been left open since an earlier one"))
		default:
			v.approvals.Approver = token.Name
			handler(v)
		}
	}
}

const agentsToken = "That is an agent's token. The page needs an approver's."

func (s *site) loginForm(w http.ResponseWriter, status int, next, fault string) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="labhand"`)
	}
	s.render(w, status, page{title: "Log in", alert: fault}, form("/login", "", h.Class("card narrow login"),
		h.H1(text("Log in")), hidden("next", next),
		h.Label(text("Approver's token"), h.Input(h.Type("password"), h.Name("token"), h.AutoComplete("current-password"), h.Required(), h.AutoFocus())),
		h.Button(h.Class("primary"), text("Log in")),
		h.P(h.Class("muted"), text("Make one with "), h.Code(text("labhand token add NAME --approver"))),
	))
}

// showLogin only offers a link's login, since a chat program that previews the link would use it up.
func (s *site) showLogin(w http.ResponseWriter, r *http.Request) {
	link := r.URL.Query().Get("link")
	if link == "" {
		s.loginForm(w, http.StatusOK, "/", "")
		return
	}
	s.render(w, http.StatusOK, page{title: "Log in"}, form("/login", "", h.Class("card narrow login"), h.H1(text("Log in")), hidden("link", link),
		h.P(text("This link logs one browser in as an approver, for 90 days.")), h.Button(h.Class("primary"), text("Log in"))))
}

func (s *site) logIn(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		status := http.StatusBadRequest
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		s.loginForm(w, status, "/", "The form was too large, malformed or incomplete.")
		return
	}
	current, next := s.gate(), ownPath(r.PostFormValue("next"))
	token, err := current.Store.TokenOf(state.HashOf(strings.TrimSpace(r.PostFormValue("token"))))
	refusal := "That token is wrong or revoked."
	if link := r.PostFormValue("link"); link != "" {
		token, err = current.Store.UseLink(link)
		refusal = "That link has been used, or is more than a day old. Make another with: labhand token link NAME"
	}
	if err == nil && token == nil {
		s.loginForm(w, http.StatusUnauthorized, next, refusal)
		return
	}
	if err == nil && !token.Approver {
		s.loginForm(w, http.StatusForbidden, next, agentsToken)
		return
	}
	var secret string
	if err == nil {
		secret, err = current.Store.LogIn(token.Name)
	}
	if err != nil {
		slog.Error("can't record a login", "error", err)
		s.loginForm(w, http.StatusServiceUnavailable, next, "The service can't use its state directory.")
		return
	}
	if err := current.Audit(state.Entry{Event: state.EventToken, Caller: token.Name, Decision: "logged_in", Outcome: "ok"}); err != nil {
		slog.Warn("can't audit a login", "error", err)
	}
	setCookie(w, r, secret, int(state.LoginFor.Seconds()))
	http.Redirect(w, r, next, http.StatusSeeOther)
}

// ownPath keeps the login from leading to another site.
func ownPath(next string) string {
	u, err := url.Parse(next)
	if err != nil || u.Host != "" || u.Scheme != "" || !strings.HasPrefix(next, "/") || strings.HasPrefix(u.Path, "//") || strings.Contains(next, `\`) || u.Path == "/logout" {
		return "/"
	}
	return next
}

func setCookie(w http.ResponseWriter, r *http.Request, secret string, seconds int) {
	// Lax, or the link in a notification would arrive without it. Origin tells the scheme behind a proxy.
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: secret, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}

func logOut(v *visit) {
	if err := v.approvals.Gate.Store.LogOut(v.approvals.Approver, v.secret); err != nil {
		v.fail(err)
		return
	}
	setCookie(v.w, v.r, "", -1)
	http.Redirect(v.w, v.r, "/login", http.StatusSeeOther)
}
