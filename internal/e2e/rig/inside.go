package rig

import (
	"os"
	"strings"
	"testing"
)

// Inside moves a top-level test into a lab host of its own, and reports whether this is that run.
// If it is not, the test has run there by now, and the caller returns.
func Inside(t *testing.T) bool {
	t.Helper()
	return InsideWith(t, func(*Lab) {})
}

// InsideWith is Inside, on a host that is prepared first, and with more of the environment.
func InsideWith(t *testing.T, prepare func(*Lab), env ...string) bool {
	t.Helper()
	if os.Getenv("LABHAND_TEST_INSIDE") == t.Name() {
		return true
	}
	self, err := os.Executable()
	must(t, err)
	lab := Boot(t)
	prepare(lab)
	out, err := lab.Command(append(env, "LABHAND_TEST_INSIDE="+t.Name(), lab.Install(t, self), "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")...).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("in the lab: %v\n%s", err, out)
	}
	return false
}
