package rig

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// counting returns a labhand that counts the statements it runs, and the environment in which the counts reach a directory.
func counting(tb testing.TB, setup Setup, into string) (program string, env []string) {
	tb.Helper()
	program = Build(tb, cmp.Or(setup.Main, "."), "-cover")
	if setup.Lab == nil {
		return program, append(slices.Clone(setup.Env), "GOCOVERDIR="+into)
	}
	dir, err := os.MkdirTemp(setup.Lab.Share(), "cover-")
	must(tb, err)
	must(tb, os.Chmod(dir, 0o777))
	must(tb, exec.Command("cp", program, dir).Run())
	tb.Cleanup(func() { // after the processes that the test launches later have ended
		must(tb, exec.Command("find", dir, "-name", "cov[cm]*", "-exec", "cp", "-n", "-t", into, "{}", "+").Run())
	})
	inside := "/share/" + filepath.Base(dir)
	return inside + "/" + filepath.Base(program), append(slices.Clone(setup.Env), "GOCOVERDIR="+inside)
}
