package service

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/totp"

	"labhand/internal/e2e/rig"
)

// labels lists the label of each row of an audit page, and gives the link to older ones.
func (w world) labels(t *testing.T, path string) (labels []string, older string) {
	t.Helper()
	body := w.Do(t, "GET "+path, w.approver, "").Want(t, 200, "Newest first").Body
	for _, found := range regexp.MustCompile(`</time><span><span class="pill [^"]*">([^<]*)`).FindAllStringSubmatch(body, -1) {
		labels = append(labels, found[1])
	}
	if link := regexp.MustCompile(`href="([^"]*)">Older`).FindStringSubmatch(body); link != nil {
		older = html.UnescapeString(link[1])
	}
	return labels, older
}

func TestTheAuditPageHasOneRowForEachChangeOfExactlyOneCaller(t *testing.T) {
	w := serve(t, "limits: {changes_per_minute: 1000, calls_per_minute: 1000}\nrules: [{object: 'auto*', action: auto}]")
	agent, other := w.Agent(t, "/mcp", w.agent), w.Agent(t, "/mcp", w.Token(t, "bot-2"))
	old := agent.Call(t, "tally_add", `{"name":"old"}`).Request(t)
	agent.Call(t, "tally_add", `{"name":"old"}`)
	for i := range 110 {
		agent.Call(t, "tally_add", fmt.Sprintf(`{"name":"auto%d"}`, i))
	}
	other.Call(t, "tally_add", `{"name":"auto-other"}`)
	w.Do(t, "POST /requests/"+old, w.approver, "action=run").Want(t, 303, "")
	agent.Finish(t, "tally_add", `{"name":"old"}`).Want(t, `{"changed": true}`)
	w.Do(t, "GET /", w.approver, "").Want(t, 200, `Done <span>112</span></h2><article class="card" id="`+old+`".*? ran \d`)

	first, older := w.labels(t, "/audit?caller=bot&show=changes")
	rest, none := w.labels(t, older)
	if all := slices.Concat(first, rest); len(all) != 111 || len(slices.Compact(all)) != 1 || none != "" {
		t.Errorf("got %v, then %v and %q", first, rest, none)
	}
	w.Do(t, "GET /audit?caller=bot&show=changes", w.approver, "").Want(t, 200, `href="/requests/`+old)
	if rows, _ := w.labels(t, "/audit?until="+time.Now().AddDate(0, 0, -2).Format("2+Jan")); len(rows) > 0 {
		t.Errorf("two days ago has %v", rows)
	}
	w.Do(t, "GET /audit?since=whenever", w.approver, "").Want(t, 400, `Since must be a time ago.*value="whenever"`)
}

func TestEachRowOfTheAuditPageSaysWhatItWas(t *testing.T) {
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }))
	t.Cleanup(hook.Close)
	w := serve(t, "notify: [{type: webhook, url: "+hook.URL+"}]")
	w.Run(t, "totp")
	id := w.Agent(t, "/mcp", w.agent).Call(t, "tally_force", `{"name":"n"}`).Request(t)
	rig.Eventually(t, "the message has failed", func() bool { return strings.Contains(w.Audit(t), `"notification"`) })
	w.Do(t, "POST /requests/"+id, w.approver, "action=run&code=abcdef").Want(t, 403, "code is wrong")
	w.Do(t, "POST /api/approvals/"+id+"/approve", w.agent, "").Want(t, 403, "")
	files, _ := filepath.Glob(filepath.Join(w.Dir, "state", "requests", id+".*.json"))
	request, err := os.ReadFile(files[0])
	if err == nil {
		err = os.WriteFile(files[0], regexp.MustCompile(`("expires": ?")\d{4}`).ReplaceAll(request, []byte("${1}2001")), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if got, _ := w.labels(t, "/audit"); strings.Join(got[:4], ", ") != "expired, not an approver, code refused, not delivered" {
			t.Errorf("got %q", got)
		}
	}
	for _, page := range []string{"/health", "/lab"} {
		w.Do(t, "GET "+page, w.approver, "").Want(t, 200, "Nobody is being told through webhook")
	}
}

func TestASecondTapGivesTheOutcomeAndAUsedCodeIsNoGuess(t *testing.T) {
	w := serve(t, "")
	key, err := otp.NewKeyFromURL(strings.TrimSpace(w.Run(t, "totp")))
	if err != nil {
		t.Fatal(err)
	}
	now := time.Now()
	code, _ := totp.GenerateCode(key.Secret(), now)
	next, _ := totp.GenerateCode(key.Secret(), now.Add(30*time.Second))
	agent := w.Agent(t, "/mcp", w.agent)
	first, second := agent.Call(t, "tally_force", `{"name":"a"}`).Request(t), agent.Call(t, "tally_force", `{"name":"b"}`).Request(t)
	var taps sync.WaitGroup
	for range 2 {
		taps.Go(func() { w.Do(t, "POST /requests/"+first, w.approver, "action=run&code="+code).Want(t, 303, "") })
	}
	taps.Wait()
	w.Do(t, "POST /requests/"+first, w.approver, "action=run&code="+code).Want(t, 303, "")
	w.Do(t, "POST /requests/"+first, w.approver, "action=deny").Want(t, 409, "is (done|running)")
	for range 4 {
		w.Do(t, "POST /requests/"+second, w.approver, "action=run&code="+code).Want(t, 403, "has been used")
	}
	w.Do(t, "POST /requests/"+second, w.approver, "action=run&code="+next).Want(t, 303, "")
	rig.Eventually(t, "each has run once", func() bool { return w.tally() == "a b" })
}

func TestTheAgentsPageSaysWhatEachToolDoesForEachToken(t *testing.T) {
	w := serve(t, "rules: [{caller: night, tool: tally_add, object: dns, action: deny}, {caller: night, action: auto, max: 3/1h}, {tool: tally_force, action: deny}]")
	w.Agent(t, "/mcp", w.Token(t, "night")).Call(t, "tally_ping", "")
	page := regexp.MustCompile(`<[^>]*>`).ReplaceAllString(w.Do(t, "GET /agents", w.approver, "").Body, " ")
	want := `bot .*no call in 30 days.*tally_add +asks .*tally_force +denied .*` +
		`night .*last call just now: tally_ping.*tally_add +runs unasked +write. Denied for dns. Runs unasked at most 3/1h.*tally_force +asks .*olga`
	if !regexp.MustCompile(want).MatchString(page) {
		t.Error(page[strings.LastIndex(page, "Agents"):])
	}
}
