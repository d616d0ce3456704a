package docker

import (
	"testing"

	"labhand/internal/state/statetest"
)

func TestStoredStackRecordsOpenWhole(t *testing.T) {
	statetest.OpensWhole[stackIndex](t, memory{host: "lab"}.file(""))
	statetest.OpensWhole[snapshots](t, memory{host: "lab"}.file("wiki"))
}
