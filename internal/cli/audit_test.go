package cli

import "testing"

func TestTheAuditLogIsFilteredByAnyNameOfTheCaller(t *testing.T) {
	for caller, want := range map[string]bool{"night": true, "root/night": true, "night/x": true, "root": false, "root/nightly": false, "": false} {
		if isCaller("night", caller) != want || !isCaller("", caller) {
			t.Errorf("--caller night and %q: want %v", caller, want)
		}
	}
}
