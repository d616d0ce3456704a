// Package statetest holds the owners of stored files to the sample that a release wrote.
package statetest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"labhand/internal/e2e/rig"
	"labhand/schema/jsontree"
)

// OpensWhole checks that a T keeps every value of the files in testdata/state-1-full that match a pattern.
// labhand wrote that sample in a lab host, and it is never edited.
func OpensWhole[T any](t *testing.T, pattern string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(rig.Root(), "testdata", "state-1-full", pattern))
	if len(files) == 0 {
		t.Fatalf("the sample has no %s", pattern)
	}
	for _, file := range files {
		var value T
		stored, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(stored, &value)
		}
		again, _ := json.Marshal(value) // it came from JSON
		kept, _ := jsontree.Parse(again)
		if err == nil {
			err = rig.Match(string(stored), kept)
		}
		if err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}
