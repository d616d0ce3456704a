package files

import (
	"testing"

	"labhand/internal/state/statetest"
)

func TestStoredRevisionsOpenWhole(t *testing.T) {
	c := &Client{}
	statetest.OpensWhole[history](t, c.stateName("revisions", "/srv/new/notes.txt")+".json")
	statetest.OpensWhole[history](t, c.stateName("revisions", "/srv/app.ini")+".json")
	statetest.OpensWhole[*[]byte](t, c.contentName("/srv/app.ini", 1))
	statetest.OpensWhole[keptSecrets](t, c.stateName("hidden", "/srv/app.ini")+".json")
}
