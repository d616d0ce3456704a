package gate_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"labhand/internal/gate"
	"labhand/internal/gate/gatetest"
	"labhand/internal/state"
	"labhand/schema"
)

type plan = schema.Plan[string]

func (w world) amend(change func(*plan)) {
	w.things.Amend = func(p *plan) error { change(p); return nil }
}

func (w world) request(id string) gate.Listed {
	w.Helper()
	r, err := gate.Approvals{Gate: w.Gate}.Request(w.Context(), id)
	if err != nil {
		w.Fatal(err)
	}
	return r
}

func effectOnDB(down bool) []schema.Effect {
	return []schema.Effect{{Object: schema.Object{Name: "db"}, What: "goes down", Down: down}}
}

func TestAllThatIsShownIsBound(t *testing.T) {
	for name, change := range map[string]func(*plan){
		"the sentence":   func(p *plan) { p.Summary += " (it is stopped already)" },
		"a detail":       func(p *plan) { p.Details = []schema.Detail{{Title: "Disks", Lines: []string{"scsi1"}}} },
		"an effect":      func(p *plan) { p.Effects = effectOnDB(false) },
		"what is unseen": func(p *plan) { p.Unseen = []string{"A script"} },
		"a source":       func(p *plan) { p.Sources = []schema.Object{{Name: "/srv/compose.yaml", ID: "2"}} },
		"the tier":       func(p *plan) { p.Critical = "its files have changed" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			id := w.approve(w.call("thing_stop", web, asks)).ID
			w.amend(change)
			if again := w.call("thing_stop", web, asks+".*The earlier approval, of "+id+", is void"); again == id || w.request(id).Status != state.Void {
				t.Errorf("the repeat is %s, and %s is %s", again, id, w.request(id).Status)
			}
			w.ran("")
		})
	}
}

func TestAFactThatDriftsVoidsNothing(t *testing.T) {
	w, free := newWorld(t, ""), 70
	w.amend(func(p *plan) {
		fact := fmt.Sprint(" (", free, " GB free)")
		p.Summary, p.Drifts = p.Summary+fact, []schema.Drift{{Shown: fact}}
	})
	w.approve(w.call("thing_stop", web, asks+`Stop web \(70 GB free\)`))
	free--
	w.call("thing_stop", web, changed)
}

func TestRulesAndProtectedNamesJudgeEffects(t *testing.T) {
	for _, c := range []struct {
		config string
		down   bool
		want   string
	}{
		{"rules: [{object: db, action: deny}, {action: auto}]", false, "^denied: a rule denies thing_restart for db"},
		{"rules: [{object: web, action: auto}]", false, asks + `Restart web\. Effect: db goes down\. Request`},
		{"{protected: [db], rules: [{action: auto}]}", true, asks + ".*protected: db.*TOTP"},
		{"{protected: [db], rules: [{action: auto}]}", false, changed},
	} {
		w := newWorld(t, c.config)
		w.amend(func(p *plan) { p.Effects = effectOnDB(c.down) })
		w.call("thing_restart", web, c.want)
	}
}

func TestTheErrorOfAPlanIsNotForACallerWhoIsDeniedItsObject(t *testing.T) {
	w := newWorld(t, "rules: [{object: app, action: deny}]")
	w.things.Amend = func(*plan) error { return schema.Errorf(schema.Failed, "line 3 of its file") }
	w.call("thing_stop", web, "^denied: a rule denies")
	w.call("thing_stop", `{"thing":"ssh"}`, "^failed: line 3")
}

func TestAnApprovalIsUsedUpByAnAttemptThatCannotBePlanned(t *testing.T) {
	for name, attempt := range map[string]func(w world, id string){
		"the agent's": func(w world, _ string) { w.call("thing_stop", web, "^conflict: it is locked.*used up") },
		"the approver's": func(w world, id string) {
			if got := text(w.Gate.Run(w.Context(), w.approve(id), nil)); !strings.HasPrefix(got, "conflict: it is locked") {
				w.Error(got)
			}
			w.call("thing_stop", web, `^conflict: it is locked\. This is the outcome of an earlier call, with ran_at 20\d\d-`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			id := w.approve(w.call("thing_stop", web, asks)).ID
			w.things.Amend = func(*plan) error { return schema.Errorf(schema.Conflict, "it is locked") }
			attempt(w, id)
			if r := w.request(id); r.Status != state.Failed || r.Finished.IsZero() || r.Error.Message != "it is locked" {
				t.Errorf("got %+v", r)
			}
			w.things.Amend = nil
			w.call("thing_stop", web, asks)
			w.ran("")
		})
	}
}

func TestADenialHoldsForEveryNameOfItsObjectAndInsideAPlan(t *testing.T) {
	w := newWorld(t, "")
	if _, err := w.Decide(w.call("thing_stop", web, asks), state.Answer{Reason: "not tonight"}); err != nil {
		t.Fatal(err)
	}
	w.call("thing_stop", `{"thing":"id-web","reason":"please"}`, "^denied: the operator denied .*not tonight")
	w.call("lab_plan", steps("thing_restart db", "thing_stop id-web"), "^denied: the operator denied")
	w.call("thing_stop", `{"thing":"db"}`, asks)
	w.later(11 * time.Minute)
	w.call("thing_stop", `{"thing":"id-web"}`, asks)
}

func TestRevokingAnApproverEndsItsUnusedApprovals(t *testing.T) {
	w := newWorld(t, "")
	if _, err := w.Store.AddToken(state.Token{Name: "op", Approver: true}); err != nil {
		t.Fatal(err)
	}
	w.approve(w.call("thing_stop", web, asks))
	if err := w.Store.RevokeToken(t.Context(), "op"); err != nil {
		t.Fatal(err)
	}
	w.call("thing_stop", web, asks)
	w.ran("")
}

func TestOneCodeAnswersSeveralRequestsOrNone(t *testing.T) {
	w := newWorld(t, "")
	code, approvals := w.enrol("")(), gate.Approvals{Gate: w.Gate, Approver: "op"}
	ids := []string{w.call("thing_delete", web, asks), w.call("thing_stop", `{"thing":"db"}`, asks), w.call("thing_delete", `{"thing":"ssh"}`, asks)}
	if _, err := approvals.Decide(t.Context(), append(ids, "nonesuch"), true, gate.Decision{Code: code, Run: true}); !schema.Is(err, schema.NotFound) {
		t.Fatal(err)
	}
	if _, err := approvals.Decide(t.Context(), ids, true, gate.Decision{Run: true}); !schema.Is(err, schema.Denied) || w.request(ids[1]).Status != state.Pending {
		t.Fatal(err)
	}
	if _, err := approvals.Decide(t.Context(), ids, true, gate.Decision{Code: code, Run: true}); err != nil {
		t.Fatal(err)
	}
	w.ran("Delete web; Stop db; Delete ssh.service")
}

func TestAReasonReachesTheRequestAndTheAuditLogButIsNoPartOfTheCall(t *testing.T) {
	w := newWorld(t, "")
	id := w.call("thing_stop", `{"thing":"web","reason":"It logs [redacted] and password=Xk29fjq1z."}`, asks)
	if again := w.call("thing_stop", `{"thing":"web","reason":"other"}`, asks); again != id || !strings.HasSuffix(w.approve(id).AgentReason, "Xk29fjq1z.") {
		t.Fatalf("the repeat is %s, and the request %+v", again, w.request(id))
	}
	w.call("thing_stop", web, changed)
	for e, err := range w.Store.ReadAudit(schema.Window{}, "") {
		if err != nil || !strings.HasPrefix(e.AgentReason, "It logs") || strings.Contains(e.AgentReason, "Xk29") {
			t.Errorf("got %+v", e)
		}
	}
	w.call("thing_stop", `{"thing":"web","note":"password: [redacted]"}`, `^invalid: note holds \[redacted\]`)
}

func TestAnUndoNamesItsTargetAndIsNeverCut(t *testing.T) {
	w := newWorld(t, "{limits: {result_bytes: 500}, rules: [{action: auto}]}", gatetest.NewThings())
	w.call("thing_stop", `{"thing":"web","host":"b"}`, `"undo":\{"tool":"thing_restart","args":\{"thing":"web","host":"b"\}\}`)
	w.things.Create(strings.Repeat("x", 400), "long")
	w.call("thing_stop", `{"thing":"long","host":"a"}`, `^\{"host":"a","changed":true,"name":"[^"]*"\}$`)
}

// The hashes are worked out as the first release did.
func TestARequestFromBeforePlansHadDetailsHoldsUnlessSomethingNewWouldBeShown(t *testing.T) {
	digest := func(parts ...string) string {
		hash := sha256.New()
		for _, part := range parts {
			fmt.Fprintf(hash, "%d:%s", len(part), part)
		}
		return fmt.Sprintf("%x", hash.Sum(nil)[:16])
	}
	for name, c := range map[string]struct {
		change func(*plan)
		want   string
	}{
		"the same":      {func(*plan) {}, changed},
		"a whole list":  {func(p *plan) { p.Details = []schema.Detail{{Title: "Things", Lines: []string{"web"}}} }, changed},
		"a drift":       {func(p *plan) { p.Summary, p.Drifts = "Stop web (up 2h)", []schema.Drift{{Shown: " (up 2h)"}} }, changed},
		"an effect":     {func(p *plan) { p.Effects = effectOnDB(false) }, asks},
		"a difference":  {func(p *plan) { p.Details = []schema.Detail{{Lines: []string{"+privileged: true"}, Diff: true}} }, asks},
		"a tier":        {func(p *plan) { p.Critical = "now" }, asks},
		"a sentence":    {func(p *plan) { p.Summary += ", and more" }, asks},
		"another thing": {func(p *plan) { p.Objects[0].ID = "new" }, asks},
	} {
		t.Run(name, func(t *testing.T) {
			w, key := newWorld(t, ""), digest("ann", "thing_stop", web)
			now, _ := json.Marshal(time.Now().Add(time.Minute))
			text := fmt.Sprintf(`{"id":"abcdefgh","status":"approved","caller":"ann","tool":"thing_stop","tier":"write","arguments":%s,"target":"a","target_named":true,
				"summary":"Stop web.","objects":[{"name":"web","id":"id-web","aliases":["app"]}],"call_key":%q,"binding":%q,"result_bytes":8000,"expires":%s,"approver":"op"}`,
				web, key, digest("write", "a", "", digest("web", "id-web")), now)
			dir := filepath.Join(w.Store.Dir(), "requests")
			if err := os.Mkdir(dir, 0o700); err != nil || os.WriteFile(filepath.Join(dir, "abcdefgh."+key+".json"), []byte(text), 0o600) != nil {
				t.Fatal(err)
			}
			w.amend(c.change)
			w.call("thing_stop", web, c.want)
		})
	}
}

func TestAChangeIsNotMadeAfterItsCallerHasGivenUpOnTheLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "{limits: {wait: 5s}, rules: [{action: auto}]}")
		dir, err := os.Open(w.Store.Dir())
		if err != nil || syscall.Flock(int(dir.Fd()), syscall.LOCK_EX) != nil {
			t.Fatal(err)
		}
		began := time.Now()
		if w.call("thing_stop", web, "^unavailable: nothing was changed.*another process holds the lock"); time.Since(began) != 5*time.Second {
			t.Errorf("it waited %s", time.Since(began))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		w.view().Call(ctx, gate.Call{Caller: "ann", Tool: "thing_stop", Arguments: []byte(web), Patient: true})
		w.call("thing_get", web, `"name":"web"`)
		_ = dir.Close()
		time.Sleep(time.Minute)
		w.ran("")
	})
}

func TestAFloodOfRefusedCallsLeavesFewLinesAndItsCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "{limits: {calls_per_minute: 100}, rules: [{object: db, action: deny}]}")
		for i := range 5000 {
			w.caller = fmt.Sprint("ann/", i)
			w.call("thing_stop", `{"thing":"db","note":"`+strings.Repeat("x", 4000)+`"}`, "^(denied|unavailable: rate limit)")
		}
		w.as("bob").call("thing_stop", `{"thing":"db"}`, "^denied")
		time.Sleep(2 * time.Second)
		lines, calls, bytes := 0, 0, 0
		for e, err := range w.Store.ReadAudit(schema.Window{}, "") {
			if err != nil {
				t.Fatal(err)
			}
			lines, calls, bytes = lines+1, calls+max(1, e.Count), bytes+len(e.Arguments)
		}
		if lines != 103 || calls != 5001 || bytes > 200_000 {
			t.Errorf("%d lines, with %d bytes of arguments, stand for %d calls", lines, bytes, calls)
		}
	})
}
