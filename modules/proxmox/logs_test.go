package proxmox

import (
	"slices"
	"testing"
)

func TestANodesLogHidesAKeyAmongOtherProgramsLines(t *testing.T) {
	const app, cron = "Mar 01 10:00:00 pve app[7]: ", "Mar 01 10:00:00 pve cron[8]: "
	got := redactJournal(t.Context(), []string{app + "-----BEGIN PRIVATE KEY-----", cron + "started", app + "c2VjcmV0", app + "-----END PRIVATE KEY-----"})
	if want := []string{app + "-----BEGIN PRIVATE KEY-----", cron + "started", app + "[redacted]", app + "-----END PRIVATE KEY-----"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
