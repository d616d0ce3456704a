package rig

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// Lab is a running host from scripts/lab. It ends with the test that booted it.
type Lab struct {
	dir string
	env []string
	// via is the host that labhand runs on, if it reaches this one over SSH.
	via *Lab
}

// Booter boots the host that a suite plants its faults on.
type Booter func(tb testing.TB) *Lab

// Boot boots a clean host, on which labhand itself will run.
func Boot(tb testing.TB) *Lab {
	tb.Helper()
	return BootWith(tb)
}

// NeedLab skips a test where no host can be booted.
func NeedLab(tb testing.TB) {
	tb.Helper()
	if testing.Testing() && testing.Short() {
		tb.Skip("SKIPPED: -short leaves out the lab")
	}
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		Skip(tb, "the lab needs root on Linux")
	}
}

// BootWith is Boot with more of the environment of scripts/lab, such as LAB_SUITE=bookworm.
func BootWith(tb testing.TB, env ...string) *Lab {
	tb.Helper()
	NeedLab(tb)
	parent := cmp.Or(os.Getenv("LAB_DIR"), "/var/tmp/labhand-lab")
	must(tb, os.MkdirAll(parent, 0o755))
	dir, err := os.MkdirTemp(parent, "test-")
	must(tb, err)
	lab := &Lab{dir: dir, env: append(env, "LAB_DIR="+dir)}
	tb.Cleanup(func() {
		if out, err := lab.script("down").CombinedOutput(); err != nil {
			tb.Errorf("scripts/lab down: %v\n%s", err, out)
		}
		_ = os.RemoveAll(dir)
	})
	if out, err := lab.script("up").CombinedOutput(); err != nil {
		tb.Fatalf("scripts/lab up: %v\n%s", err, out)
	}
	lab.Install(tb, Binary(tb))
	return lab
}

func (l *Lab) script(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(Root(), "scripts", "lab"), args...)
	cmd.Env = append(os.Environ(), l.env...)
	return cmd
}

// Command prepares a command that runs inside, as root.
func (l *Lab) Command(argv ...string) *exec.Cmd {
	return l.script(append([]string{"exec"}, argv...)...)
}

// pid is that of the process which holds the host's namespaces.
func (l *Lab) pid(tb testing.TB) string {
	tb.Helper()
	pid, err := os.ReadFile(filepath.Join(l.dir, "run", "unshare.pid"))
	must(tb, err)
	return strings.TrimSpace(string(pid))
}

// OnItsNetwork prepares a program of this machine that has only the lab's network, such as a browser.
func (l *Lab) OnItsNetwork(tb testing.TB, argv ...string) *exec.Cmd {
	tb.Helper()
	pid := l.pid(tb)
	return exec.Command("nsenter", append([]string{"--net", "--target", pid}, argv...)...)
}

// Share is the directory that is /share inside.
func (l *Lab) Share() string { return filepath.Join(l.dir, "share") }

// Install copies a static program to /share, and returns its path inside.
func (l *Lab) Install(tb testing.TB, program string) string {
	tb.Helper()
	// Not in this process: a child forked during the copy would keep the file busy.
	if out, err := exec.Command("cp", program, l.Share()).CombinedOutput(); err != nil {
		tb.Fatalf("cp: %v\n%s", err, out)
	}
	return "/share/" + filepath.Base(program)
}

// Sh runs a bash script inside as root, with -e, and returns its trimmed stdout.
func (l *Lab) Sh(tb testing.TB, script string) string {
	tb.Helper()
	out, err := l.Try(script)
	if err != nil {
		tb.Fatalf("in the lab: %v\n%s\n--- script:\n%s", err, out, script)
	}
	return out
}

// settledDocker makes a script's stop return only once the engine's list shows it. Docker before 28.3
// answers first and updates its list later, under the container's lock, for which an inspect waits.
const settledDocker = `docker() {
	command docker "$@" || return
	[[ ! " $* " =~ \ (stop|kill|wait)\  ]] || command docker inspect $(command docker ps -q) </dev/null &>/dev/null || true
}
`

// Try is Sh for a script that may fail. Then the text includes its stderr.
func (l *Lab) Try(script string) (string, error) {
	var stderr strings.Builder
	cmd := l.Command("bash", "-euo", "pipefail", "-c", settledDocker+script)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return strings.TrimSpace(string(out) + stderr.String()), err
	}
	return strings.TrimSpace(string(out)), nil
}

// Await runs a script inside until it succeeds.
func (l *Lab) Await(tb testing.TB, script string) {
	tb.Helper()
	Eventually(tb, script, func() bool {
		_, err := l.Try(script)
		return err == nil
	})
}

// EndWith runs a script that makes the host shut down, and waits until it has.
func (l *Lab) EndWith(tb testing.TB, script string) {
	tb.Helper()
	pid := l.pid(tb)
	cmd := l.Command("sh", "-c", script)
	must(tb, cmd.Start())
	Eventually(tb, "the host has gone down", func() bool {
		// A shutdown stops every process for a moment. nsenter then stops with its child, and would never go on.
		_ = exec.Command("pkill", "-CONT", "-x", "-P", strconv.Itoa(os.Getpid()), "nsenter").Run()
		running, _ := os.ReadFile("/proc/" + pid + "/cmdline")
		return len(running) == 0
	})
	_ = cmd.Wait() // the host may have ended under it
}

// Plant plants faults, by the names that scripts/lab-faults knows.
func (l *Lab) Plant(tb testing.TB, faults ...string) {
	tb.Helper()
	l.Sh(tb, l.Install(tb, filepath.Join(Root(), "scripts", "lab-faults"))+" "+strings.Join(faults, " "))
}

// Link wires this host, as 10.99.0.1, to another, as 10.99.0.2.
func (l *Lab) Link(tb testing.TB, other *Lab) {
	tb.Helper()
	if out, err := l.script("link", other.dir).CombinedOutput(); err != nil {
		tb.Fatalf("scripts/lab link: %v\n%s", err, out)
	}
}

// Host says how labhand is to see a lab host.
type Host struct {
	// User is the account on the host that tools act as. It must exist. Default root.
	User string
	// Keys are more settings of the host, in YAML's flow style: "timeout: 1s, modules: [docker]".
	Keys string
	// Config is the rest of the config file.
	Config string
}

// Setup returns the setup in which this host is labhand's only one, named lab.
func (l *Lab) Setup(host Host) Setup {
	if l.via != nil {
		return Setup{Lab: l.via, Config: "hosts:\n  lab: {" + SSHKeys(cmp.Or(host.User, "root")) + ", " + host.Keys + "}\n" + host.Config}
	}
	return Setup{Lab: l, User: host.User, Config: "hosts:\n  lab: {" + host.Keys + "}\n" + host.Config}
}
