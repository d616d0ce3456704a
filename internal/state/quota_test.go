package state

import (
	"os"
	"testing"
	"time"
)

func TestAQuotaComesBackOneUseAtATimeAndIsUsedUpWhenItsCountIsLost(t *testing.T) {
	store, now := clocked(t)
	spend := func(after time.Duration, want bool) {
		t.Helper()
		*now = now.Add(after)
		if allowed, err := store.Spend(Quota{"restart", 2, time.Hour}); allowed != want || err != nil {
			t.Errorf("at %s: %v, %v", now, allowed, err)
		}
	}
	spend(0, true)
	spend(30*time.Minute, true)
	spend(29*time.Minute, false)
	spend(time.Minute, true)
	spend(0, false)
	must(t, os.WriteFile(store.path(quotaFile), []byte("{"), 0o600))
	spend(2*time.Hour, false)
	spend(0, true)
}
