package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Local is the machine that labhand runs on.
type Local struct{ hung *hungPaths }

// Dial implements Machine.
func (Local) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return dialByName(ctx, net.Dialer{}, network, address)
}

// Run implements Machine.
func (l Local) Run(ctx context.Context, command Command) error { return l.run(ctx, command, nil) }

func (Local) run(ctx context.Context, command Command, stdin io.Reader) error {
	program, err := findProgram(command.Argv[0])
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd := exec.CommandContext(ctx, program, command.Argv[1:]...)
	cmd.Env = append(childEnvironment(), command.Env...)
	cmd.Dir, cmd.Stdin = "/", stdin
	var stderr tail
	cmd.Stderr = &stderr
	if command.Stderr != nil {
		cmd.Stderr = io.MultiWriter(&stderr, command.Stderr)
	}
	if command.Stdout != nil {
		cmd.Stdout = stoppingWriter{command.Stdout, stop}
	}
	// A session of its own has no terminal to prompt on, and can be killed as a whole.
	cmd.SysProcAttr = childAttributes()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second

	err = cmd.Run()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if command.Forks && errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{Program: command.Argv[0], Code: exit.ExitCode(), Stderr: string(stderr.data)}
	}
	return err
}

// findProgram also looks in the system's directories, which the PATH of a desktop client often lacks.
func findProgram(name string) (string, error) {
	for _, candidate := range []string{name, "/usr/local/bin/" + name, "/usr/sbin/" + name, "/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is %w", name, ErrNoProgram)
}

// childEnvironment passes on nothing that could be a credential.
func childEnvironment() []string {
	env := []string{"LC_ALL=C"}
	for _, name := range []string{"PATH", "HOME", "USER", "TMPDIR", "XDG_RUNTIME_DIR", "DOCKER_CONFIG",
		// Compose starts Docker's credential helpers, which find their stores by these.
		"DBUS_SESSION_BUS_ADDRESS", "GNUPGHOME", "PASSWORD_STORE_DIR", "AWS_PROFILE"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// stoppingWriter ends the program when its reader has had enough.
type stoppingWriter struct {
	io.Writer
	stop context.CancelCauseFunc
}

func (w stoppingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		w.stop(err)
	}
	return n, err
}

// gone reports whether a file does not exist, or is that of a process which ended while it was open.
func gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) }

// Close implements Machine.
func (Local) Close() error { return nil }
