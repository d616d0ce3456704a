package service

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
	"labhand/schema/jsontree"
)

const withOAuth = "http: {oauth: true}"

func field(r rig.Response, name string) string {
	tree, _ := jsontree.Parse([]byte(r.Body))
	return tree.Get(name).Text
}

func with(values url.Values, key, value string) string {
	values = maps.Clone(values)
	values.Set(key, value)
	return values.Encode()
}

func TestOAuthIsOffUnlessTheConfigNamesIt(t *testing.T) {
	w := serve(t, "")
	for _, route := range []string{"GET /.well-known/oauth-protected-resource/mcp", "GET /.well-known/oauth-authorization-server", "POST /oauth/register", "POST /oauth/token"} {
		w.Do(t, route, "", "").Want(t, 404, "OAuth is off")
	}
	w.Do(t, "GET /oauth/authorize", w.approver, "").Want(t, 404, "OAuth is off")
}

func TestOAuthGivesATokenOnlyForWhatAnApproverAllowed(t *testing.T) {
	w := serve(t, withOAuth)
	const redirect, verifier = "https://client.example/back", "a-verifier-that-is-long-enough-for-the-specification"
	for _, bad := range []string{`[]`, `["http://client.example/"]`, `["javascript:alert(1)"]`, `["https://a.example/#x"]`, `["https://a.example/` + strings.Repeat("x", 2000) + `"]`} {
		w.Do(t, "POST /oauth/register", "", `{"redirect_uris": `+bad+`}`).Want(t, 400, "invalid_")
	}
	registered := w.Do(t, "POST /oauth/register", "", `{"redirect_uris": ["`+redirect+`"], "token_endpoint_auth_method": "client_secret_post"}`).Want(t, 201, `"client_secret_expires_at":0`)
	proof := sha256.Sum256([]byte(verifier))
	ask := url.Values{
		"client_id": {field(registered, "client_id")}, "redirect_uri": {redirect}, "response_type": {"code"}, "state": {"s t"}, "resource": {w.URL + "/mcp/add"},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(proof[:])}, "code_challenge_method": {"S256"},
	}
	const allow = "action=allow&name=ha&profile=add"
	for key, value := range map[string]string{
		"redirect_uri": "https://evil.example/back", "code_challenge": "", "code_challenge_method": "plain", "resource": "https://other.example/mcp", "client_id": "x",
	} {
		w.Do(t, "POST /oauth/authorize?"+with(ask, key, value), w.approver, allow).Want(t, 400, "can&#39;t get a token")
	}
	w.Do(t, "POST /oauth/authorize?"+ask.Encode(), "", allow).Want(t, 401, "Log in")
	w.Do(t, "POST /oauth/authorize?"+ask.Encode(), w.agent, allow).Want(t, 403, "approver")
	w.Do(t, "POST /oauth/authorize?"+ask.Encode(), w.approver, "action=allow&name=bot&profile=add").Want(t, 409, "exists")
	answer := func(form string) url.Values {
		back, _ := url.Parse(w.Do(t, "POST /oauth/authorize?"+ask.Encode(), w.approver, form).Want(t, 303, "").Header.Get("Location"))
		if query := back.Query(); back.Host != "client.example" || query.Get("state") != "s t" || query.Get("iss") != w.URL {
			t.Fatal(back)
		}
		return back.Query()
	}
	if refused := answer("action=refuse"); refused.Get("error") != "access_denied" || refused.Has("code") {
		t.Error(refused)
	}
	exchange := func() url.Values {
		return url.Values{
			"grant_type": {"authorization_code"}, "code": {answer(allow).Get("code")}, "code_verifier": {verifier}, "redirect_uri": {redirect},
			"client_id": ask["client_id"], "client_secret": {field(registered, "client_secret")}, "resource": ask["resource"],
		}
	}
	for _, wrong := range [][2]string{{"code_verifier", ""}, {"code_verifier", "wrong"}, {"redirect_uri", redirect + "2"}, {"resource", w.URL + "/mcp"}, {"code", "wrong"}} {
		w.Do(t, "POST /oauth/token", "", with(exchange(), wrong[0], wrong[1])).Want(t, 400, `"error":"invalid_`)
	}
	w.Do(t, "POST /oauth/token", "", with(exchange(), "client_secret", "wrong")).Want(t, 401, "invalid_client")
	if strings.Contains(w.Run(t, "token", "list", "--json"), `"ha"`) {
		t.Fatal("a token was made")
	}

	good := exchange().Encode()
	token := field(w.Do(t, "POST /oauth/token", "", good).Want(t, 200, "Bearer"), "access_token")
	if got := menu(w.Agent(t, "/mcp/add", token)); got != "tally_ping tally_add lab_job" {
		t.Error(got)
	}
	elsewhere := w.Do(t, "POST /mcp/ping", token, initialize).Want(t, 401, "another address")
	if got := elsewhere.Header.Get("WWW-Authenticate"); !strings.Contains(got, w.URL+"/.well-known/oauth-protected-resource/mcp/ping") {
		t.Error(got)
	}
	w.Do(t, "POST /oauth/token", "", good).Want(t, 400, "has been used")
	w.Do(t, "POST /mcp/add", token, initialize).Want(t, 401, "revoked")
}

// The steps are in clients/oauth.js.
func TestTheOfficialClientSignsIn(t *testing.T) {
	script, chromium := filepath.Join(rig.Clients(t), "oauth.js"), rig.Program(t, "chromium")
	w := serve(t, withOAuth)
	cmd := exec.Command(rig.Program(t, "node"), script)
	cmd.Env = append(os.Environ(), "CHROMIUM="+chromium, "URL="+w.URL, "TOKEN="+w.approver, "SHOTS="+cmp.Or(os.Getenv("LABHAND_SCREENSHOTS"), t.TempDir()))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if got := w.Run(t, "token", "list", "--json"); !strings.Contains(got, `"name":"oauth-my-client","approver":false,"profiles":["add"],"read_only":true`) {
		t.Error(got)
	}
}
