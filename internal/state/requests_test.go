package state

import (
	"testing"

	"labhand/schema"
)

func TestAPlanIsSettledAsItsProcessLastSavedIt(t *testing.T) {
	store := Open(t.TempDir())
	if err := store.locked(store.buildIndex); err != nil {
		t.Fatal(err)
	}
	read := Request{ID: "abcdefgh", CallKey: "key", Status: Claimed, Steps: []Step{{Status: StepNotRun}, {Status: StepNotRun}}}
	saved := read
	saved.Steps = []Step{{Status: StepDone}, {Status: StepRunning}}
	if err := store.save(&saved); err != nil {
		t.Fatal(err)
	}

	store.settle(&read)

	got, err := store.Request(read.ID)
	if err != nil {
		t.Fatal(err)
	}
	if got.Steps[0].Status != StepDone || got.Steps[1].Status != StepUnknown || got.Error.Code != schema.OutcomeUnknown {
		t.Errorf("%s, with %v", Progress(got.Steps), got.Error)
	}
}
