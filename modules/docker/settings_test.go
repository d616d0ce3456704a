package docker

import (
	"strings"
	"testing"
)

func TestADiffHidesAFormerSecretAndKeepsTheRest(t *testing.T) {
	const next = "redis --port 1 --auth '[redacted]'"
	for old, want := range map[string]string{
		"redis --port 1 --auth sunshine":     "+ command: " + next + ": a secret in it has changed",
		"redis --port 2 --auth Old7hunterXq": "- command: redis --port 2 --auth [redacted]|+ command: " + next,
		"redis --port 1":                     "- command: redis --port 1|+ command: " + next,
	} {
		if got := strings.Join(diffLines([]setting{{Key: "command", Shown: old}}, []setting{{Key: "command", Shown: next}}), "|"); got != want {
			t.Errorf("%s gives %s", old, got)
		}
	}
}
