package service

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
	"labhand/schema/jsontree"
)

func TestAFormNeedsThePagesOwnTokenAndALoginLastsUntilItIsEnded(t *testing.T) {
	w := serve(t, "")
	id := w.Agent(t, "/mcp", w.agent).Call(t, "tally_add", `{"name":"n"}`).Request(t)
	w.Do(t, "POST /login", "", "token=wrong").Want(t, 401, "wrong or revoked")
	w.Do(t, "POST /login", "", "token="+w.agent).Want(t, 403, "approver")
	w.Do(t, "POST /login", "", "token="+w.approver, "Origin", "http://evil.example").Want(t, 403, "other sites")
	logIn := func(next, leadsTo string) (cookie, csrf string) {
		got := w.Do(t, "POST /login", "", "token="+w.approver+"&next="+url.QueryEscape(next))
		set := got.Header.Get("Set-Cookie")
		if got.Header.Get("Location") != leadsTo || !strings.Contains(set, "Max-Age=7776000; HttpOnly; SameSite=Lax") || strings.Contains(set, w.approver) {
			t.Fatalf("to %s: %+v", next, got.Header)
		}
		cookie, _, _ = strings.Cut(set, ";")
		return cookie, regexp.MustCompile(`csrf=?" value="(\w+)`).FindStringSubmatch(w.Do(t, "GET /", "", "", "Cookie", cookie).Body)[1]
	}
	logIn("//evil.example", "/")
	logIn(`/\evil.example`, "/")
	other, othersCSRF := logIn("https://evil.example", "/")
	cookie, csrf := logIn("/requests/"+id, "/requests/"+id)

	w.Stop()
	w.Service = w.Serve(t)
	for _, wrong := range []string{"", othersCSRF} {
		w.Do(t, "POST /requests/"+id, "", "action=run&csrf="+wrong, "Cookie", cookie).Want(t, 403, "did not come from")
	}
	w.Do(t, "POST /api/approvals/"+id+"/approve", "", `{"run":true}`, "Cookie", cookie).Want(t, 401, "")
	if w.tally() != "" {
		t.Fatal("it ran")
	}
	w.Do(t, "POST /requests/"+id, "", "action=run&csrf="+csrf, "Cookie", cookie).Want(t, 303, "")
	rig.Eventually(t, "it has run", func() bool { return w.tally() == "n" })

	w.Do(t, "POST /logout", "", "csrf="+csrf, "Cookie", cookie).Want(t, 303, "")
	w.Do(t, "GET /", "", "", "Cookie", cookie).Want(t, 401, "Log in")
	w.Do(t, "GET /", "", "", "Cookie", other).Want(t, 200, "Waiting")
	w.Run(t, "token", "revoke", "olga")
	w.Do(t, "GET /", "", "", "Cookie", other).Want(t, 401, "Log in")
}

// The steps are in clients/page.js. LABHAND_SCREENSHOTS names a directory to keep its pictures in.
func TestAnOperatorAnswersRequestsInChromium(t *testing.T) {
	script, chromium := filepath.Join(rig.Clients(t), "page.js"), rig.Program(t, "chromium")
	w := serve(t, "monitor: {every: 1s}\nrules: [{tool: tally_add, object: 'auto*', action: auto, max: 3/1h}, {caller: bot, args: {name: never}, action: deny}]")
	w.touch(t, "problem")
	agent := w.Agent(t, "/mcp", w.agent)
	odd := string(jsontree.Obj().With("name", jsontree.Str(hostile+strings.Repeat("W", 300)+strings.Repeat(" and more", 400))).JSON())
	const run = `{"name":"run","undone":true}`
	cmd := exec.Command(rig.Program(t, "node"), script)
	cmd.Env = append(os.Environ(), "CHROMIUM="+chromium, "URL="+w.URL, "TOKEN="+w.approver, "SHOTS="+cmp.Or(os.Getenv("LABHAND_SCREENSHOTS"), t.TempDir()),
		"LINK="+strings.TrimSpace(w.Run(t, "token", "link", "olga")), "AGENT="+w.agent,
		"RUN="+agent.Call(t, "tally_add", run).Request(t), "LATER="+agent.Call(t, "tally_add", `{"name":"later"}`).Request(t),
		"CRITICAL="+agent.Call(t, "tally_force", `{"name":"critical"}`).Request(t), "HOSTILE="+agent.Call(t, "tally_add", odd).Request(t),
		"OTPAUTH="+strings.TrimSpace(w.Run(t, "totp")))
	if out, err := cmd.CombinedOutput(); err != nil || w.tally() != "run unrun critical one two" {
		t.Fatalf("%q ran: %v\n%s", w.tally(), err, out)
	}
	agent.Call(t, "tally_add", odd).Fails(t, "denied: .*looks odd")
	agent.Call(t, "tally_add", `{"name":"later"}`).Want(t, `{"changed":true,"ran_at":null}`)
	agent.Call(t, "tally_add", run).Want(t, `{"changed":true,"ran_at":"*","operator_note":"only this once"}`)
}
