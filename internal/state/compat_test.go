package state

import (
	"testing"

	"labhand/internal/state/statetest"
)

func TestStoredPlansTokensAndSilencesOpenWhole(t *testing.T) {
	statetest.OpensWhole[Request](t, "requests/*")
	statetest.OpensWhole[tokenFile](t, tokensFile)
	statetest.OpensWhole[Silences](t, silencesFile)
}
