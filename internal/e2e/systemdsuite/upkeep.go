package systemdsuite

import (
	_ "embed"
	"testing"

	"labhand/internal/e2e/contract"
)

//go:embed account.sh
var accountScript string

func (w *world) accountReads() []contract.Case {
	return []contract.Case{
		{Tool: "systemd_units", Name: "of an account", Args: `{"user": "owner", "only_problems": true}`,
			Want: `{"items": [{"name": "notes.service", "problem": "failed: exit status 5"}], "next": {"tool": "systemd_logs", "args": {"unit": "notes.service", "user": "owner"}}}`},
		{Tool: "systemd_unit", Name: "of an account", Args: `{"unit": "notes", "user": "owner"}`, Want: `{"exit_status": 5, "file": "~^/home/owner/"}`},
		{Tool: "systemd_unit_file", Name: "of an account", Args: `{"unit": "notes", "user": "owner"}`, Want: `{"files": [{"text": "~API_TOKEN=\\[redacted\\]"}]}`},
		{Tool: "systemd_timers", Name: "of an account", Args: `{"user": "owner"}`, Want: `{"items": ["...", {"name": "notes.timer", "last_result": "failed: exit status 5"}]}`},
		{Tool: "systemd_logs", Name: "of an account's unit", Args: `{"unit": "notes", "user": "owner"}`,
			Want: `{"items": ["...", {"text": "refused [redacted]", "unit": null}, {"text": "~Failed with result"}]}`},
		{Tool: "systemd_logs", Name: "of all an account's units", Args: `{"user": "owner", "contains": "refused"}`, Want: `{"items": [{"text": "refused [redacted]", "unit": "notes.service"}]}`},
		{Tool: "systemd_units", Name: "of an account whose systemd is off", Args: `{"user": "plain"}`, Fails: `conflict: .*enable-linger`},
		{Tool: "systemd_units", Name: "of no account", Args: `{"user": "ownr"}`, Fails: `not_found: no account.*owner`},
		{Tool: "systemd_units", Name: "an option is no account", Args: `{"user": "--help"}`, Fails: `not_found: no account`},
		{Tool: "systemd_boots", Name: "has the journal's size", Want: `{"journal_mb": ">1"}`},
	}
}

// vacuums come last, since they delete the lines that other cases read.
func (w *world) vacuums() []contract.Case {
	const archived = `find /var/log/journal -name '*@*' | wc -l`
	return []contract.Case{
		{Tool: "systemd_journal_vacuum", Name: "with room to spare", Args: `{"keep_mb": 5000}`, Setup: w.sh("journalctl --rotate"),
			Plan: `which deletes nothing\.$`, Want: `{"changed": false, "freed_mb": 0}`, After: w.sh(`test $(` + archived + `) -gt 0`)},
		{Tool: "systemd_journal_vacuum", Args: `{"keep_mb": 1}`, Plan: `^Shrink the journal \(now [\d.]+ MB\) to 1 MB.* reach back to 20`,
			Drift: func(t *testing.T) func() {
				w.lab.Sh(t, "echo more | systemd-cat; journalctl --sync; journalctl --rotate")
				return func() {}
			},
			Want:  `{"changed": true, "freed_mb": ">1", "journal_mb": ">0"}`,
			After: w.sh(`test $(` + archived + `) = 0; test -e /var/log/journal/*/system.journal`)},
	}
}
