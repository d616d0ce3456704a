// Package machine is the one way in which tools reach a host: dial a socket, run a program, read
// files. Docker, systemd and host tools are written against it, so they answer alike on every host.
package machine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"time"

	"labhand/schema"
)

// Machine is a host.
type Machine interface {
	// Dial connects to a unix or tcp address as the host sees it.
	Dial(ctx context.Context, network, address string) (net.Conn, error)
	// Run runs a program to its end, with no stdin and in the C locale. A program that is not
	// installed gives ErrNoProgram, and one that fails an *ExitError. When ctx ends, or Stdout
	// returns an error, the program and its children are killed.
	Run(ctx context.Context, command Command) error
	// ReadFiles reads every file that matches one of the patterns, in which * stands for any part
	// of one name. A file that does not exist is left out, and one that can't be read has Err set.
	// It returns when ctx ends, also if a file hangs. A named pipe is not read.
	ReadFiles(ctx context.Context, patterns ...string) ([]File, error)
	// ReadLinks is ReadFiles for symbolic links: Data holds each link's destination.
	ReadLinks(ctx context.Context, patterns ...string) ([]File, error)
	Close() error
}

// DockerClient is a Machine whose own docker program can connect to an engine elsewhere, with the
// account's keys. Every host over SSH is one.
type DockerClient interface {
	DialDocker(ctx context.Context, url string) (net.Conn, error)
}

// Command is a program and its arguments. No shell interprets them.
type Command struct {
	Argv   []string
	Env    []string // NAME=value, on top of a small fixed environment
	Stdout io.Writer
	// Stderr, if set, gets a copy of what the program writes there.
	Stderr io.Writer
	// Forks is set if the program may leave a child behind that holds its outputs. They are closed soon after its own end.
	Forks bool
}

// File is one file that was read, up to MaxFileBytes.
type File struct {
	Path string
	Data []byte
	Err  error
}

// Limits on what is read into memory.
const (
	MaxFileBytes   = 16 << 20
	MaxOutputBytes = 64 << 20
	maxStderrBytes = 4096
)

// ErrNoProgram is wrapped by Run's error for a program that is not installed.
var ErrNoProgram = errors.New("not installed")

// ErrNoShell is wrapped by the error of a host that lets the account log in, but run nothing.
var ErrNoShell = errors.New("no shell could be started")

// ErrHung is wrapped by the error of a read that passed its limit, or whose file still holds up an earlier read.
var ErrHung = errors.New("gives no answer, as on a mount that hangs")

var errPipe = errors.New("is a named pipe")

type readLimitKey struct{}

// WithReadLimit has ReadFiles and ReadLinks give up with ErrHung after limit. Unlike a deadline, it
// does not count the time that a read waits for its turn.
func WithReadLimit(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, readLimitKey{}, limit)
}

// limitRead starts the clock of WithReadLimit, and returns the function that stops it.
func limitRead(ctx context.Context, stop context.CancelCauseFunc) func() bool {
	limit, limited := ctx.Value(readLimitKey{}).(time.Duration)
	if !limited {
		return func() bool { return false }
	}
	return time.AfterFunc(limit, func() { stop(ErrHung) }).Stop
}

// ExitError is a program's failure, with the end of what it wrote to stderr.
type ExitError struct {
	Program string
	Code    int
	Stderr  string
}

func (e *ExitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s exited with status %d: %s", e.Program, e.Code, strings.TrimSpace(e.Stderr)), ": ")
}

// Output runs a program and returns what it printed, also when it fails.
func Output(ctx context.Context, m Machine, argv ...string) ([]byte, error) {
	out := &boundedBuffer{program: argv[0]}
	err := m.Run(ctx, Command{Argv: argv, Stdout: out})
	return out.data.Bytes(), err
}

// ReadFile reads one file. One that does not exist gives fs.ErrNotExist.
func ReadFile(ctx context.Context, m Machine, path string) ([]byte, error) {
	files, err := m.ReadFiles(ctx, path)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if file.Path == path {
			return file.Data, file.Err
		}
	}
	return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
}

// Quote writes argv as a POSIX shell command that passes each argument on unchanged.
func Quote(argv ...string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = arg
		if arg == "" || strings.Trim(arg, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,@+") != "" {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

type boundedBuffer struct {
	program string
	data    bytes.Buffer
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > MaxOutputBytes {
		return 0, schema.Errorf(schema.Failed, "%s printed more than %d MB", b.program, MaxOutputBytes>>20)
	}
	return b.data.Write(p)
}

// tail keeps the last whole lines of what is written to it.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if extra := len(t.data) - maxStderrBytes; extra > 0 {
		// Half a line could begin in the middle of a secret, where redaction would not know it.
		_, t.data, _ = bytes.Cut(t.data[extra:], []byte("\n"))
	}
	return len(p), nil
}
