package monitor_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"labhand/internal/e2e/rig"
	"labhand/internal/gate"
	"labhand/internal/monitor"
	"labhand/schema"
)

const critical = schema.SeverityCritical

func TestAProblemOpensAndClosesOnceAfterTwoLooks(t *testing.T) {
	w := newWorld(t, "", "ignore: [noise]")
	w.nas.broken["blip"], w.nas.broken["noise"] = critical, critical
	w.look(1)
	delete(w.nas.broken, "blip")
	w.nas.broken["web"], w.pi.broken["dns"] = schema.SeverityWarning, critical
	began := w.clock.Add(time.Minute)
	w.look(1)
	w.look(3, "problem dns web")
	w.call("", "lab_overview", "").Want(t, fmt.Sprintf(`{"items": [{"name": "dns"}, {"name": "web", "since": %q}], "ignored": 1}`, began.Format(time.RFC3339)))
	w.nas.broken["web"] = critical
	w.look(2, "problem web") // it has got worse
	delete(w.nas.broken, "web")
	w.look(1)
	w.look(3, "resolved web")
	if w.beats != 11 {
		t.Errorf("%d heartbeats", w.beats)
	}
}

func TestAHostThatCannotBeSeenIsOneProblemAndKeepsItsOthersOpen(t *testing.T) {
	w := newWorld(t, "", "expect: [web]")
	w.nas.broken["db"] = critical
	w.look(2, "problem db")
	w.nas.down = true
	w.look(4, "problem nas")
	w.call("", "lab_overview", "").Want(t, `{"items": [{"severity": "critical", "kind": "host", "name": "nas", "facts": "can't be reached: no route to host"}],
		"skipped": ["...", {"source": "box on nas"}, {"source": "the expected web"}]}`)
	w.nas.down, w.nas.broken = false, nil
	w.look(2, "resolved db nas")
}

func TestWhatIsExpectedMakesOneRow(t *testing.T) {
	w := newWorld(t, "", "expect: [web, wiki]\nprofiles: {p: {tools: [lab_overview]}}")
	w.nas.stopped = true
	w.call("", "lab_overview", "").Want(t, `{"items": [{"host": "nas", "kind": "expected", "name": "web", "facts": "~is stopped"}, {"name": "wiki", "facts": "~no container"}]}`)
	w.call("rules: [{object: shop, action: deny}]", "lab_overview", "").Want(t, `{"items": []}`)
	w.nas.broken["web"] = critical
	w.call("", "lab_overview", "").Want(t, `{"items": [{"kind": "container", "name": "web"}, {"name": "wiki"}]}`)
	w.look(3, "problem wiki web")
}

func TestAFlappingProblemIsSaidToFlapOnce(t *testing.T) {
	w := newWorld(t, "", "")
	for _, want := range [][2][]string{{{"problem web"}, {"resolved web"}}, {{"problem web"}, {"resolved web"}}, {{"flapping"}}, {}, {}} {
		w.nas.broken["web"] = critical
		w.look(2, want[0]...)
		delete(w.nas.broken, "web")
		w.look(2, want[1]...)
	}
	w.look(19)
	w.look(2, "resolved web")
}

func TestASilenceHoldsAlertsBackUntilItEnds(t *testing.T) {
	w := newWorld(t, "", "rules: [{tool: lab_silence, action: auto}]")
	w.call("", "lab_silence", `{"name": "web", "duration": "1h"}`).Want(t, `{"changed": true, "note": "~never looked", "undo": {"args": {"duration": "0s"}}}`)
	w.nas.broken["web"], w.nas.broken["db"] = critical, critical
	w.look(3, "problem db")
	w.call("", "lab_overview", "").Want(t, `{"items": [{"name": "db", "silenced_until": null}, {"name": "web", "silenced_until": "*"}]}`)
	w.call("", "lab_silence", `{"name": "web", "duration": "0s"}`).Want(t, `{"changed": true, "until": null}`)
	w.look(1, "problem web")
	w.call("", "lab_silence", `{"name": "web", "duration": "99d"}`).Fails(t, "invalid: duration")
}

func TestAChannelThatWasDownGetsItsAlertsInOrderAndNoFlood(t *testing.T) {
	w := newWorld(t, "", "")
	w.refuses, w.nas.broken["web"] = true, critical
	w.look(2)
	w.nas.broken = map[string]schema.Severity{}
	w.look(2)
	w.refuses = false
	w.look(2, "problem web", "resolved web")

	w.refuses = true
	var want []string
	for i := range 24 {
		w.nas.broken[fmt.Sprint("c", i)] = critical
		w.look(2)
		want = append(want, fmt.Sprint("problem c", i))
	}
	w.refuses = false
	w.look(1, append(want[:19], "problem c23 c22 c21 c20 c19")...)
}

func TestAJumpOfTheClockIsAGapAndNoFlood(t *testing.T) {
	w := newWorld(t, `digest: "0:00"`, "")
	now := time.Now()
	w.clock, w.nas.broken["web"] = time.Date(now.Year(), now.Month(), now.Day()-9, 12, 0, 0, 0, time.Local), critical
	w.look(3, "digest web", "problem web")
	w.clock = w.clock.AddDate(0, 0, 7)
	w.look(3, "digest web")
	w.clock = w.clock.Add(-time.Hour)
	w.look(3)
	w.call("", "lab_trend", `{"name": "/data", "since": "10d"}`).Want(t, `{"items": ["...", {"now": null, "lowest": 50, "points": ["...", null]}],
		"skipped": [{"reason": "~a gap"}, {"reason": "~a gap"}, {"reason": "~a gap"}]}`)
	w.call("", "lab_timeline", `{"since": "10d"}`).Want(t, `{"items": [{"kind": "problem"}], "skipped": ["...", {"reason": "~a gap"}]}`)
}

func TestTheTimelineHasChangesAndEvidenceAsFarAsTheCallerMayKnow(t *testing.T) {
	w := newWorld(t, "", "profiles: {blind: {tools: [lab_timeline, lab_trend]}, lists: {tools: [lab_timeline, box_list]}}")
	w.call("", "lab_timeline", "").Want(t, `{"note": "~monitor: \\{every"}`)
	w.call("", "lab_trend", `{"name": "web"}`).Fails(t, "conflict: .*monitor: \\{every")
	w.look(1)
	w.nas.env, w.nas.broken["web"] = map[string]string{"LOG_LEVEL": "debug", "PASSWORD": "other-s3cret"}, critical
	w.look(2, "problem web")
	w.call("", "box_debug", `{"name": "web", "host": "pi"}`).Want(t, `{"changed": true}`)
	w.clock = time.Now().Add(-time.Minute)
	w.look(1)

	w.call("", "lab_timeline", "").Want(t, `{"items": ["...", {"host": "pi", "kind": "container", "what": "~^changed: LOG_LEVEL from info to trace, by labhand's request", "request": "*"},
		{"host": "nas", "kind": "problem", "name": "web", "evidence": ["starting", "out of cheese"]},
		{"host": "nas", "what": "changed: LOG_LEVEL from info to debug, PASSWORD changed", "request": null}]}`)
	w.call("", "lab_trend", `{"name": "WEB"}`).Want(t, `{"items": [{"host": "nas", "metric": "cpu_percent", "highest": 50}, {"host": "pi"}]}`)
	w.call("", "lab_trend", `{"name": "wbe"}`).Fails(t, "not_found: .*Near names: web")
	for _, reply := range []rig.Reply{w.call("", "lab_timeline", "", "lists"), w.call("rules: [{tool: box_logs, object: shop, action: deny}]", "lab_timeline", "")} {
		reply.Want(t, `{"items": ["...", {"kind": "problem", "evidence": null}], "skipped": ["...", {"source": "the kept log lines of web on nas"}]}`)
	}
	w.call("", "lab_timeline", "", "blind").Want(t, `{"total": 0}`)
	w.call("", "lab_trend", `{"name": "web"}`, "blind").Fails(t, "not_found")
	w.call("rules: [{object: shop, action: deny}]", "lab_trend", `{"name": "web"}`).Fails(t, "not_found")
	if err := filepath.WalkDir(w.dir, func(path string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "s3cret") {
			t.Errorf("%s holds a secret", path)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
}

func TestADiskThatFillsIsAProblemOnceThereAreEnoughLooks(t *testing.T) {
	w := newWorld(t, "", "")
	w.clock = time.Now().Add(-9 * time.Minute)
	for i := range 9 {
		if w.nas.usedGB += 2; i < 8 {
			w.look(1)
		} else {
			w.look(1, "problem /data")
		}
	}
	w.call("", "lab_overview", "").Want(t, `{"items": [{"host": "nas", "kind": "disk", "facts": "~^68% full, and full in about 16 minutes", "next": {"tool": "lab_trend"}}]}`)
	w.call("", "lab_trend", `{"name": "/data/"}`).Want(t, `{"skipped": null, "items": [
		{"lowest": 52, "highest": 68, "now": 68, "capacity": 100, "change_per_day": 2880, "days_until_full": 0.011, "points": [52, 54, 56, 58, 60, 62, 64, 66, 68]},
		{"host": "pi", "change_per_day": 0, "days_until_full": null, "forecast": "~^none"}]}`)
}

func TestATornHistoryLosesAtMostTheLastLook(t *testing.T) {
	w := newWorld(t, "", "")
	w.nas.broken["web"] = critical
	w.look(4, "problem web")
	files, _ := filepath.Glob(filepath.Join(w.dir, "history", "looks", "*"))
	last := files[len(files)-1]
	if info, err := os.Stat(last); err != nil || os.Truncate(last, info.Size()-3) != nil || os.Truncate(filepath.Join(w.dir, "history", "memory.1"), 20) != nil {
		t.Fatal(err)
	}
	w.look(2)
	if got := w.call("", "lab_trend", `{"name": "/data", "since": "1h"}`).Want(t, `{}`).JSON.Get("items").Items[0].Get("points").JSON(); strings.Count(string(got), "50") < 4 {
		t.Errorf("got %s", got)
	}
}

// The history is a file here, so that nothing can be written under it.
func TestNeitherAHungHostNorALostHistoryHoldsUpAnAlert(t *testing.T) {
	w := newWorld(t, "every: 1s", "")
	if err := os.WriteFile(filepath.Join(w.dir, "history"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	w.nas.hangs, w.pi.broken["dns"] = true, critical
	g := w.gate("")
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { monitor.Run(ctx, func() *gate.Gate { return g }) })
	var heard []string
	rig.Eventually(t, "an alert arrives", func() bool { heard = append(heard, w.take()...); return len(heard) > 0 })
	w.nas.set(func() {
		if !slices.Equal(heard, []string{"problem dns"}) || w.nas.surveyed != 1 {
			t.Errorf("heard %q, after %d looks at the hung host", heard, w.nas.surveyed)
		}
	})
}
