package rig

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/totp"
)

// Setup says where and how labhand runs.
type Setup struct {
	// Lab is the host that it runs on. If it is nil labhand runs here, with no hosts, and the
	// config must name only fakes on loopback.
	Lab *Lab
	// User is the account in the lab that it runs as. Default root.
	User string
	// Main is a main package to run in place of labhand.
	Main string
	// Wrap goes before labhand's own command line, such as setpriv and its flags.
	Wrap []string
	Env  []string
	// Flags are given to each labhand that an agent launches.
	Flags []string
	// Config is mcp-servers.yaml, and DropIns are the files of mcp-servers.d.
	Config  string
	DropIns []string
}

// With returns the setup with one more drop-in.
func (s Setup) With(dropIn string) Setup {
	s.DropIns = append(slices.Clone(s.DropIns), dropIn)
	return s
}

// Labhand is one installation: a config and a state directory, shared by all of its processes.
type Labhand struct {
	Setup
	// Dir holds the config and, under state, the state directory. Inside is Dir as labhand sees it.
	Dir, Inside string

	argv []string
}

// New writes the config of a setup. Nothing runs yet.
func New(tb testing.TB, setup Setup) *Labhand {
	tb.Helper()
	l := &Labhand{Setup: setup}
	program := Build(tb, cmp.Or(setup.Main, "."))
	if setup.Lab == nil {
		l.Dir = tb.TempDir()
		l.Inside = l.Dir
		if !regexp.MustCompile(`(?m)^hosts:`).MatchString(l.Config) {
			l.Config = "hosts: {}\n" + l.Config // never the machine that runs the tests
		}
	} else {
		if setup.Main != "" {
			setup.Lab.Install(tb, program)
		}
		program = "/share/" + filepath.Base(program)
		var err error
		l.Dir, err = os.MkdirTemp(setup.Lab.Share(), "labhand-")
		must(tb, err)
		l.Inside = "/share/" + filepath.Base(l.Dir)
	}
	if into := os.Getenv("LABHAND_COVER"); into != "" {
		program, setup.Env = counting(tb, setup, into)
	}
	must(tb, os.Mkdir(filepath.Join(l.Dir, "mcp-servers.d"), 0o755))
	must(tb, os.WriteFile(filepath.Join(l.Dir, "mcp-servers.yaml"), []byte(l.Config), 0o644))
	for i, dropIn := range setup.DropIns {
		must(tb, os.WriteFile(filepath.Join(l.Dir, "mcp-servers.d", string(rune('a'+i))+".yaml"), []byte(dropIn), 0o644))
	}
	if setup.User != "" {
		setup.Lab.Sh(tb, "chown -R "+setup.User+" "+l.Inside)
		l.argv = []string{"setpriv", "--reuid", setup.User, "--regid", setup.Lab.Sh(tb, "id -g "+setup.User), "--init-groups"}
	}
	l.argv = slices.Concat(l.argv,
		[]string{"env", "HOME=" + l.Inside, "LABHAND_CONFIG=" + l.Inside, "LABHAND_STATE_DIR=" + l.Inside + "/state"},
		setup.Env, setup.Wrap, []string{program})
	return l
}

// Command prepares a labhand process.
func (l *Labhand) Command(args ...string) *exec.Cmd {
	argv := slices.Concat(l.argv, args)
	if l.Lab != nil {
		return l.Lab.Command(argv...)
	}
	return exec.Command(argv[0], argv[1:]...)
}

// Output is what a command printed, and its exit status.
type Output struct {
	Stdout, Stderr string
	Status         int
}

// Try runs a labhand command that may fail.
func (l *Labhand) Try(tb testing.TB, args ...string) Output {
	tb.Helper()
	var stdout, stderr strings.Builder
	cmd := l.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		tb.Fatal(err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs a labhand command that must succeed, and returns its stdout.
func (l *Labhand) Run(tb testing.TB, args ...string) string {
	tb.Helper()
	out := l.Try(tb, args...)
	if out.Status != 0 {
		tb.Fatalf("labhand %s: exit status %d\n%s%s", strings.Join(args, " "), out.Status, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

// Code enrols a fresh second factor and returns its code, since each code works only once.
func (l *Labhand) Code(tb testing.TB) string {
	tb.Helper()
	if err := os.Remove(filepath.Join(l.Dir, "state", "totp.json")); !errors.Is(err, fs.ErrNotExist) {
		must(tb, err)
	}
	key, err := otp.NewKeyFromURL(regexp.MustCompile(`otpauth://\S+`).FindString(l.Run(tb, "totp")))
	must(tb, err)
	code, err := totp.GenerateCode(key.Secret(), time.Now())
	must(tb, err)
	return code
}

// Approve approves the request that an approval_required reply names, as the operator would.
func (l *Labhand) Approve(tb testing.TB, asked Reply) {
	tb.Helper()
	args := []string{"approve", asked.Request(tb), "--yes"}
	if strings.Contains(asked.Text, "TOTP") {
		args = append(args, "--code", l.Code(tb))
	}
	l.Run(tb, args...)
}

// Audit returns the text of the audit log.
func (l *Labhand) Audit(tb testing.TB) string {
	tb.Helper()
	files, err := filepath.Glob(filepath.Join(l.Dir, "state", "audit", "*.jsonl"))
	must(tb, err)
	var all []byte
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(tb, err)
		all = append(all, data...)
	}
	return string(all)
}
