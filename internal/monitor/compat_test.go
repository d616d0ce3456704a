package monitor_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// The sample is what the monitor wrote in four days of this package's world. It is never edited.
func TestAHistoryOfFormatOneOpensWhole(t *testing.T) {
	w := newWorld(t, "every: 6h", "")
	if err := os.CopyFS(filepath.Join(w.dir, "history"), os.DirFS("../../testdata/history-1")); err != nil {
		t.Fatal(err)
	}
	w.clock, w.frozen = time.Date(2026, 12, 24, 0, 0, 0, 0, time.UTC), true
	w.nas.broken["web"], w.nas.env["LOG_LEVEL"], w.nas.usedGB = critical, "debug", 18
	w.call("", "lab_overview", "").Want(t, `{"items": [{"name": "web", "since": "~^2026-12-2[23]"}]}`)
	w.call("", "lab_trend", `{"name": "/data", "since": "7d"}`).Want(t, `{"items": ["...", {"host": "nas", "lowest": 10, "highest": 17.5}]}`)
	w.call("", "lab_trend", `{"name": "/data", "since": "300d"}`).Want(t, `{"items": ["...", {"host": "nas", "lowest": 10, "highest": 17.5}]}`)
	w.call("", "lab_timeline", `{"since": "7d"}`).
		Want(t, `{"items": ["...", {"name": "web", "evidence": ["starting", "out of cheese"]}]}`).
		Want(t, `{"items": ["...", {"name": "web", "what": "~LOG_LEVEL.*debug"}]}`)
	w.look(2) // the open problem is not told again
	delete(w.nas.broken, "web")
	w.look(2, "resolved web")
}
