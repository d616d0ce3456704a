// Package rig drives the built labhand binary from tests, as an agent and as its operator, here
// or inside a lab host. It is not linked into the binary.
package rig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Root is the top of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Skip skips a test that can't run here, and fails it where LABHAND_TEST_STRICT says that all must.
func Skip(tb testing.TB, why string) {
	tb.Helper()
	if os.Getenv("LABHAND_TEST_STRICT") != "" {
		tb.Fatal("can't run: " + why)
	}
	tb.Skip("SKIPPED: " + why)
}

// Reference returns the path of a vendor's API definition, which is kept outside the repository.
func Reference(tb testing.TB, name string) string {
	tb.Helper()
	dir := os.Getenv("LABHAND_REFERENCE")
	if dir == "" {
		tb.Skip("SKIPPED: LABHAND_REFERENCE does not name a directory with " + name)
	}
	return filepath.Join(dir, name)
}

// Binary returns the path of labhand, built from this checkout.
func Binary(tb testing.TB) string {
	tb.Helper()
	return Build(tb, ".")
}

var builds sync.Map // package and flags → func() (string, error)

// Build builds a main package of this checkout, once in a test run, and returns the static binary's path.
func Build(tb testing.TB, pkg string, flags ...string) string {
	tb.Helper()
	once, _ := builds.LoadOrStore(fmt.Sprint(pkg, flags), sync.OnceValues(func() (string, error) { return build(pkg, flags) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// build uses a fixed place, where go build finds the last binary and relinks only after a change.
func build(pkg string, flags []string) (string, error) {
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("labhand-test-%d-%.6x", os.Getuid(), sha256.Sum256(fmt.Append(nil, Root(), pkg, flags))))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	defer syscall.Flock(int(lock.Fd()), syscall.LOCK_UN) //nolint:errcheck // closing unlocks it at the latest
	name := filepath.Base(pkg)
	if pkg == "." {
		name = "labhand"
	}
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", filepath.Join(dir, name)}, flags, []string{pkg})...)
	cmd.Dir, cmd.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build %s: %w\n%s", pkg, err, out)
	}
	return filepath.Join(dir, name), nil
}

// Eventually waits until done returns true. The limit is only there to end a test that hangs.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	Within(tb, 5*time.Minute, what, done)
}

// Within is Eventually, for what may take longer.
func Within(tb testing.TB, limit time.Duration, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(limit); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
