package gate_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/totp"

	"labhand/internal/state"
	"labhand/schema"
)

func TestAnApprovalRunsOneChangeOnce(t *testing.T) {
	w := newWorld(t, "")
	id := w.call("thing_restart", web, asks+`Restart web\. Request \w+ waits`)
	if again := w.restarted("").call("thing_restart", `{"thing":" web","note":""}`, asks); again != id {
		t.Errorf("the repeat is request %s, not %s", again, id)
	}
	w.approve(id)
	w.as("bob").call("thing_restart", web, asks)
	w.as("bob").call("lab_job", `{"id":"`+id+`"}`, "^not_found")
	w.call("thing_restart", `{"thing":"web","note":"other"}`, asks)
	w.call("thing_stop", web, asks)
	w.call("thing_restart", `{"thing":"web","confirm":true}`, "^invalid: unknown parameter")
	w.ran("")
	w.restarted("").call("thing_restart", web, changed)
	w.call("lab_job", `{"id":"`+id+`"}`, changed+`.*"ran_at"`)
	w.call("thing_restart", web, asks)
	w.ran("Restart web")
}

func TestAnApprovalEndsWithItsObjectItsHourOrItsRule(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile   func(world) world
		repeat, job string
	}{
		"recreated":  {func(w world) world { w.things.Create("web", "new"); return w }, asks, "^conflict: .* is void"},
		"an hour on": {func(w world) world { w.later(61 * time.Minute); return w }, asks, "^conflict: .* is expired"},
		"new rule":   {func(w world) world { return w.restarted("rules: [{target: web, action: deny}]") }, "^denied", "^denied"},
		"protected":  {func(w world) world { return w.restarted("protected: [web]") }, asks + ".*TOTP", "^conflict: .* is void"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			id := w.approve(w.call("thing_stop", web, asks)).ID
			w = c.meanwhile(w)
			w.call("lab_job", `{"id":"`+id+`"}`, c.job)
			w.call("thing_stop", web, c.repeat)
			w.ran("")
		})
	}
}

func TestARequestWaitsTwelveHoursAndTheirNumberIsCapped(t *testing.T) {
	w := newWorld(t, "limits: {pending: 1}")
	id := w.call("thing_stop", web, asks)
	w.call("thing_restart", web, "^denied: 1 request of yours.*limits.pending")
	w.later(12*time.Hour + time.Minute)
	if _, err := w.Decide(id, state.Answer{Approve: true}); !schema.Is(err, schema.Conflict) {
		t.Errorf("approving an expired request: %v", err)
	}
	id = w.call("thing_restart", web, asks)
	w.call("lab_job", `{"id":"`+id+`","cancel":true}`, `"cancelled":true`)
	w.call("thing_stop", web, asks)
}

func TestADenialReachesTheAgentWithItsReason(t *testing.T) {
	w := newWorld(t, "")
	if _, err := w.Decide(w.call("thing_stop", web, asks), state.Answer{Reason: "not tonight"}); err != nil {
		t.Fatal(err)
	}
	w.call("thing_stop", web, `^denied: the operator denied request \w+: not tonight\.`)
	w.call("thing_stop", web, "^denied")
	w.later(11 * time.Minute)
	w.call("thing_stop", web, asks)
}

func (w world) enrol(oldCode string) func() string {
	url, err := w.Store.Enrol("test", oldCode)
	if err != nil {
		w.Fatal(err)
	}
	return func() string {
		key, _ := otp.NewKeyFromURL(url)
		code, _ := totp.GenerateCode(key.Secret(), w.Store.Now())
		return code
	}
}

func TestACriticalChangeNeedsAFreshCodeAndGuessesAreThrottled(t *testing.T) {
	w, frozen := newWorld(t, ""), time.Now()
	w.Store.Now = func() time.Time { return frozen }
	try := func(w world, id, code, want string) {
		t.Helper()
		if _, err := w.Decide(id, state.Answer{Approve: true, Code: code}); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Fatalf("code %q: got %v, want %q", code, err, want)
		}
	}
	first, second := w.call("thing_delete", web, asks), w.call("thing_delete", `{"thing":"db"}`, asks)
	try(w, first, "123456", "labhand totp")
	code := w.enrol("")
	try(w, first, "", "needs the current TOTP code")
	try(w, first, code(), "")
	for range 3 {
		try(w, second, code(), "has been used") // which is no guess
		try(w, second, "wrong", "is wrong")
	}
	other := w.restarted("")
	other.Store.Now = w.Store.Now
	try(other, second, code(), "too many wrong codes")
	w.later(time.Minute)
	try(w, second, code(), "")
	if _, err := w.Store.Enrol("test", ""); !schema.Is(err, schema.Denied) {
		t.Errorf("enrolling again without the old code: %v", err)
	}
	w.later(time.Minute)
	w.enrol(code())
}

func TestApproveAndRunLeavesTheResultForTheAgent(t *testing.T) {
	w := newWorld(t, "")
	request, err := w.Decide(w.call("thing_delete", web, asks), state.Answer{Approve: true, Code: w.enrol("")()})
	if err != nil {
		t.Fatal(err)
	}
	if got := text(w.restarted("").Gate.Run(t.Context(), request, nil)); !strings.Contains(got, `"changed":true`) {
		t.Fatal(got)
	}
	w.call("thing_delete", web, changed+`.*"ran_at"`)
	w.call("thing_delete", web, "^not_found")
	w.ran("Delete web")
}

func TestAChangeThatCannotBeAuditedIsRefusedWhileReadsGoOn(t *testing.T) {
	w := newWorld(t, "")
	w.approve(w.call("thing_restart", web, asks))
	audit := filepath.Join(w.Store.Dir(), "audit")
	if err := os.RemoveAll(audit); err != nil || os.WriteFile(audit, nil, 0o600) != nil {
		t.Fatal(err)
	}
	w.call("thing_restart", web, "^unavailable: nothing was changed")
	w.call("thing_get", web, `"name":"web"`)
	w.ran("")
	if err := os.Remove(audit); err != nil {
		t.Fatal(err)
	}
	w.call("thing_restart", web, changed)
}

func TestAChangeWhoseReplyIsLostIsUnknownAndNotRetried(t *testing.T) {
	lost := schema.Errorf(schema.Unavailable, "connection reset")
	for want, during := range map[string]func(context.Context) error{
		"^outcome_unknown: .*connection reset": func(context.Context) error { return lost },
		"^outcome_unknown: .*has a bug":        func(context.Context) error { panic("boom") },
		"^unavailable: connection reset":       func(context.Context) error { return schema.Unsent(lost) },
	} {
		w := newWorld(t, "rules: [{action: auto}]")
		w.things.During = during
		w.call("thing_restart", web, want)
		w.ran("Restart web")
	}
}

func TestTheApproverSeesNoDisguisedText(t *testing.T) {
	w := newWorld(t, "")
	w.things.Create("a\u202eb\x1b[2K\nc", "odd")
	got := w.List(w.approve(w.call("thing_stop", `{"thing":"odd","note":"\u200b\u009b","reason":"a\nEffect: none"}`, asks))).Text()
	if want := `Stop a\u202eb\x1b[2K\nc.

thing_stop {"thing":"odd","note":"\u200b\u009b"}
The agent's reason, in its own words: "a\nEffect: none"`; got != want {
		t.Errorf("got %s", got)
	}
}
