package service

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

const olga, stranger = 7, 8

func channelOf(api *botAPI) string {
	return `notify: [{type: telegram, url: "` + api.URL + `", token: "` + botToken + `", chat: ` + chatID + `, approvers: [7]}]`
}

// withBot starts a service that polls a fake. ask files a request, and waits for its buttons.
func withBot(t *testing.T) (api *botAPI, w world, ask func(tool, name string) string) {
	api = fakeBotAPI(t)
	w = serve(t, channelOf(api))
	rig.Eventually(t, "the service polls", func() bool { api.mu.Lock(); defer api.mu.Unlock(); return api.polled })
	agent := w.Agent(t, "/mcp", w.agent)
	return api, w, func(tool, name string) string {
		id := agent.Call(t, tool, `{"name":"`+name+`"}`).Request(t)
		api.await("sendMessage", `"callback_data":"approve `+id+`"`, "Add "+name)
		return id
	}
}

func TestACodeApprovesOnlyTheRequestThatItRepliesTo(t *testing.T) {
	api, w, ask := withBot(t)
	code, first, second := w.Code(t), ask("tally_force", "first"), ask("tally_force", "second")
	api.tap(chatID, olga, "approve "+first, "needs your code")
	api.tap(chatID, olga, "approve "+second, "needs your code")
	api.push("message", messageJSON(chatID, olga, code))
	api.reply(api.await("sendMessage", "Nothing was approved"), olga, code)
	api.await("sendMessage", "Nothing was approved")
	api.reply(api.await("sendMessage", first, "force_reply"), olga, code)
	if api.await("sendMessage", first, "is done"); w.tally() != "first" {
		t.Errorf("%q ran", w.tally())
	}
	for range 3 {
		api.await("deleteMessage")
	}
}

func TestDenyTakesBackAnApprovalThatIsNotUsed(t *testing.T) {
	api, w, ask := withBot(t)
	id := ask("tally_add", "first")
	w.Run(t, "approve", id, "--yes")
	api.tap(chatID, olga, "deny "+id, "Denied")
	api.tap(chatID, olga, "approve "+id, "The request is denied")
}

func TestThereAreNoButtonsWhileTapsCannotBeRead(t *testing.T) {
	api, w, ask := withBot(t)
	hook := func(on bool) {
		api.mu.Lock()
		api.hooked = on
		api.mu.Unlock()
		rig.Eventually(t, "check has noticed", func() bool {
			return strings.Contains(w.Try(t, "check").Stdout, "409 Conflict: a webhook is active") == on
		})
	}
	hook(true)
	id := w.Agent(t, "/mcp", w.agent).Call(t, "tally_add", `{"name":"first"}`).Request(t)
	if got := api.await("sendMessage", "/requests/"+id); strings.Contains(got, "callback_data") {
		t.Errorf("got %s", got)
	}
	hook(false)
	ask("tally_add", "second")
}

func TestOnlyAnApproversFirstTapOnAWaitingRequestCounts(t *testing.T) {
	api, w, ask := withBot(t)
	agent := w.Agent(t, "/mcp", w.agent)

	id := ask("tally_add", "first")
	api.tap(chatID, stranger, "approve "+id, "not among")
	api.tap("99", olga, "approve "+id, "not among")
	api.tap(chatID, olga, "approve "+id, "Approved")
	api.await("sendMessage", id, "is done")
	api.tap(chatID, olga, "approve "+id, "Nothing was done")

	id = ask("tally_add", "void")
	agent.Call(t, "lab_job", `{"id":"`+id+`","cancel":true}`)
	api.tap(chatID, olga, "approve "+id, "The request is void")

	id = ask("tally_add", "denied")
	api.tap(chatID, olga, "deny "+id, "Denied")
	api.tap(chatID, olga, "approve "+id, "The request is denied")

	code, id := w.Code(t), ask("tally_force", "critical")
	api.tap(chatID, olga, "approve "+id, "needs your code")
	api.push("message", messageJSON(chatID, stranger, code))
	api.push("message", messageJSON(chatID, olga, strings.Map(func(r rune) rune { return '0' + (r-'0'+1)%10 }, code)))
	if api.await("sendMessage", "code is wrong"); w.tally() != "first" {
		t.Errorf("%q ran", w.tally())
	}
	api.push("message", messageJSON(chatID, olga, code))
	api.await("sendMessage", id, "is done")
	api.await("deleteMessage")

	for _, name := range []string{strings.Repeat("long ", 700), "password=s3cr3tVALUE"} {
		id = agent.Call(t, "tally_add", `{"name":"`+name+`"}`).Request(t)
		if got := api.await("sendMessage", "/requests/"+id); strings.Contains(got, "callback_data") || strings.Contains(got, "s3cr3t") {
			t.Errorf("what can't be shown whole has buttons, or a secret: %s", got)
		}
	}
	if all := w.Audit(t) + w.Log(); w.tally() != "first critical" || !strings.Contains(all, `"approver":"telegram:7"`) || strings.Contains(all, "planted") {
		t.Errorf("%q ran:\n%s", w.tally(), all)
	}
}

func TestAChangeThatFailsAfterATapIsToldWithItsError(t *testing.T) {
	api, w, ask := withBot(t)
	if err := os.Mkdir(filepath.Join(w.Dir, "tally"), 0o700); err != nil {
		t.Fatal(err)
	}
	id := ask("tally_add", "first")
	api.tap(chatID, olga, "approve "+id, "Approved")
	api.await("sendMessage", id, "ended as failed: ", "is a directory")
}

func TestToolsOnlyLeavesTheMonitorAndTheTapsToAnotherService(t *testing.T) {
	api := fakeBotAPI(t)
	w := serve(t, "monitor: {}\n"+channelOf(api), "--tools-only")
	id := w.Agent(t, "/mcp", w.agent).Call(t, "tally_add", `{"name":"first"}`).Request(t)
	if got := api.await("sendMessage", "/requests/"+id); strings.Contains(got, "callback_data") {
		t.Errorf("there are buttons, and nobody takes their taps: %s", got)
	}
	w.Run(t, "monitor", "--once") // which is refused while another monitor runs
}
