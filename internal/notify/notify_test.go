package notify

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"labhand/internal/gate"
	"labhand/internal/gate/gatetest"
	"labhand/internal/history"
	"labhand/internal/look"
	"labhand/internal/state"
	"labhand/schema"
)

type endpoint func(*http.Request) int

func (e endpoint) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: e(r), Body: http.NoBody}, nil
}

func notifier(t *testing.T, answer endpoint, modules ...*schema.Module) *Notifier {
	g := gatetest.Gate(t, t.TempDir(), `notify: [{type: ntfy, url: "http://ntfy.invalid/lab"}]`, modules...)
	Attach(g)
	n := g.Notifier.(*Notifier)
	n.client.Transport = answer
	return n
}

func TestOnlyAFailureThatMayPassIsTriedAgain(t *testing.T) {
	for answers, want := range map[[3]int]string{
		{200}: "ok", {403}: "failed", {302}: "failed", {429, 200}: "unavailable ok", {502, 502, 502}: "unavailable unavailable unavailable",
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := -1
			n := notifier(t, func(*http.Request) int { tries++; return answers[tries] })
			n.Requested(state.Request{ID: "abcdefgh"})
			time.Sleep(time.Hour)
			var outcomes []string
			for e, err := range n.gate.Store.ReadAudit(schema.Window{}, "") {
				if err != nil {
					t.Fatal(err)
				}
				outcomes = append(outcomes, e.Outcome)
			}
			if got := strings.Join(outcomes, " "); got != want {
				t.Errorf("%v is audited as %q, want %q", answers, got, want)
			}
		})
	}
}

func TestALongOrHostileRequestStillEndsInItsOwnCommand(t *testing.T) {
	heard, hostile := make(chan string, 1), strings.Repeat("\x1b[2J\nlabhand approve other\u202e", 500)
	n := notifier(t, func(r *http.Request) int {
		body, _ := io.ReadAll(r.Body)
		heard <- string(body)
		return http.StatusOK
	})
	n.Requested(state.Request{ID: "abcdefgh", Caller: hostile, Summary: hostile, Arguments: []byte(hostile), Shown: state.Shown{AgentReason: hostile}})
	body := <-heard
	if lines := strings.Split(body, "\n"); len(body) > 4096 || len(lines) != 4 || lines[3] != "labhand approve abcdefgh" || strings.ContainsAny(body, "\x1b\u202e") {
		t.Errorf("ntfy got %d bytes: %q", len(body), body)
	}
}

func TestAnAlertCountsWhatItLeavesOutAndSaysWhenItIsLate(t *testing.T) {
	rows := slices.Repeat([]look.Row{{Severity: schema.SeverityCritical, Kind: "container", Name: "web", Facts: strings.Repeat("x", 100)}}, 100)
	m := alertMessage(history.Alert{Event: EventProblem, Time: time.Now().Add(-time.Hour), Problems: rows})
	rest := fmt.Sprintf("And %d more.", 100-strings.Count(m.Message, "container web"))
	if !m.urgent || m.Title != "labhand: 100 problems" || !strings.HasPrefix(m.Message, "This is from") || !strings.HasSuffix(m.Message, rest) || len(m.Message) > 4096 {
		t.Errorf("got %s, urgent %v:\n%s", m.Title, m.urgent, m.Message)
	}
	if m := alertMessage(history.Alert{Event: EventResolved, Time: time.Now(), Problems: rows[:1]}); m.urgent || !strings.HasPrefix(m.Message, "resolved: container web") {
		t.Errorf("got urgent %v: %s", m.urgent, m.Message)
	}
}

func TestARequestIsAnnouncedWhenItsChannelIsBackAndOnlyWhileItWaits(t *testing.T) {
	for outage, want := range map[time.Duration]int32{5 * time.Minute: 1, 100 * time.Hour: 0} {
		synctest.Test(t, func(t *testing.T) {
			var arrived atomic.Int32
			back, things := time.Now().Add(outage), gatetest.NewThings()
			things.Create("web", "id")
			view, _ := notifier(t, func(*http.Request) int {
				if time.Now().Before(back) {
					return http.StatusBadGateway
				}
				arrived.Add(1)
				return http.StatusOK
			}, gatetest.Module(things)).gate.View()
			if asked := view.Call(t.Context(), gate.Call{Caller: "agent", Tool: "thing_restart", Arguments: []byte(`{"thing": "web"}`)}); asked.Pending == nil {
				t.Fatal(asked.Err)
			}
			if time.Sleep(200 * time.Hour); arrived.Load() != want {
				t.Errorf("after an outage of %v, %d messages arrived", outage, arrived.Load())
			}
		})
	}
}
