package web_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"labhand/internal/gate"
	"labhand/internal/gate/gatetest"
	"labhand/internal/state"
	"labhand/internal/web"
	"labhand/schema"
)

const markup = `<img src=x onerror="alert(1)">`

// browser is an approver's, on a gate where one request waits whose every text is markup.
type browser struct {
	site        http.Handler
	cookies     []*http.Cookie
	things      *gatetest.Things
	request     string
	notReloaded error
}

func loggedIn(t *testing.T) *browser {
	b := &browser{things: gatetest.NewThings()}
	b.things.Create(markup, "id")
	b.things.Amend = func(p *schema.Plan[string]) error {
		p.Details = []schema.Detail{{Title: markup, Diff: true, Lines: []string{"+" + markup + "\u202e"}}}
		p.Effects, p.Unseen = []schema.Effect{{Object: schema.Object{Name: "db"}, What: markup}}, []string{markup}
		return nil
	}
	g := gatetest.Gate(t, t.TempDir(), "", gatetest.Module(b.things))
	view, _ := g.View()
	asked := view.Call(t.Context(), gate.Call{Caller: markup, Tool: "thing_restart", Arguments: []byte(`{"thing": "id", "reason": "<img src=y>"}`)})
	secret, err := g.Store.AddToken(state.Token{Name: "olga", Approver: true})
	if asked.Pending == nil || err != nil {
		t.Fatal(asked.Err, err)
	}
	b.site, b.request = web.New(func() *gate.Gate { return g }, func() error { return b.notReloaded }, gate.Grant{}, nil), "/requests/"+asked.Pending.ID
	b.cookies = b.send(http.MethodPost, "/login", url.Values{"token": {secret}}).Result().Cookies()
	return b
}

func (b *browser) send(method, path string, form url.Values) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(method, path, strings.NewReader(form.Encode())), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, cookie := range b.cookies {
		request.AddCookie(cookie)
	}
	b.site.ServeHTTP(reply, request)
	return reply
}

func TestAnAgentsTextStaysTextOnEveryPageAndNeedsALogin(t *testing.T) {
	b := loggedIn(t)
	stranger := &browser{site: b.site}
	for _, path := range []string{"/", b.request, "/audit"} {
		reply := b.send(http.MethodGet, path, nil)
		if page := reply.Body.String(); !strings.Contains(page, "&lt;img src=x") || strings.Contains(page, "<img src=") || strings.Contains(page, "\u202e") {
			t.Errorf("%s is\n%s", path, page)
		}
		if policy := reply.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s has the policy %q", path, policy)
		}
		if reply := stranger.send(http.MethodGet, path, nil); reply.Code == http.StatusOK || strings.Contains(reply.Body.String(), "onerror") {
			t.Errorf("a stranger gets %s, with %d", path, reply.Code)
		}
	}
}

func TestOnlyThePagesOwnFormRunsAChangeAndOnlyOnce(t *testing.T) {
	b := loggedIn(t)
	csrf := regexp.MustCompile(`csrf" value="(\w+)`).FindStringSubmatch(b.send(http.MethodGet, b.request, nil).Body.String())[1]
	for _, c := range []struct{ method, csrf, ran string }{
		{http.MethodGet, csrf, ""}, {http.MethodPost, "guessed", ""}, {http.MethodPost, csrf, "Restart " + markup}, {http.MethodPost, csrf, "Restart " + markup},
	} {
		form := url.Values{"action": {"run"}, "csrf": {c.csrf}}
		if b.send(c.method, b.request+"?"+form.Encode(), form); b.things.Ran() != c.ran {
			t.Errorf("after a %s with %s, %q has run", c.method, c.csrf, b.things.Ran())
		}
	}
}

func TestHealthTellsOfAFailedReload(t *testing.T) {
	b := loggedIn(t)
	for _, b.notReloaded = range []error{nil, errors.New("new.yaml:1: no such key")} {
		if page := b.send(http.MethodGet, "/health", nil).Body.String(); strings.Contains(page, "new.yaml:1") != (b.notReloaded != nil) {
			t.Errorf("after %v: %s", b.notReloaded, page)
		}
	}
}
