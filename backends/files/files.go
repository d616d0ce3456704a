// Package files reads and changes a host's files, within what its config's key files allows.
//
// One set of shell functions, in functions.sh, does the work on every host, so a local one, one over
// SSH and one with only busybox behave alike. A path is resolved, then judged here, and then opened
// by a script which has the kernel confirm that what it holds is that very path.
package files

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"labhand/backends/docker"
	"labhand/backends/leads"
	"labhand/backends/machine"
	"labhand/schema"
)

// Store keeps JSON files in the state directory.
type Store interface {
	Dir() string
	Load(name string, value any) error
	Update(name string, value any, change func() error) error
}

// Access is what the clients of all hosts share.
type Access struct {
	Store Store
	// Private lists labhand's own files and directories. They are refused on every host, since one
	// that is reached over SSH may be this machine.
	Private []string
}

// Client is one host's files. On a host without the key files, it denies every path.
type Client struct {
	host    machine.Host
	config  machine.FilesConfig
	store   Store
	private func() []string
	// engine checks Compose files.
	engine *docker.Engine
}

// On returns a host's client. Nothing connects yet.
func (a Access) On(host machine.Host) *Client {
	c := &Client{host: host, store: a.Store, engine: docker.New(host), private: sync.OnceValue(func() []string { return privatePaths(a.Private) })}
	if host.Config.Files != nil {
		c.config = *host.Config.Files
	}
	return c
}

// Close closes what the client has opened. The host's connection is not its own.
func (c *Client) Close() error { return c.engine.Close() }

// Leads finds the files that a log names.
func (c *Client) Leads() leads.Finder { return leads.Finder{Machine: c.host.Machine} }

//go:embed functions.sh
var functions string

// answerLimit is how long a path may take to be looked up before its mount counts as hung.
const answerLimit = 4 * time.Second

// call is a line of a script that calls one of the functions.
func call(function string, args ...any) string {
	return function + " " + machine.Quote(schema.Each(args, func(arg any) string { return fmt.Sprint(arg) })...) + "\n"
}

// run runs the lines of a script about one path.
func (c *Client) run(ctx context.Context, path string, script machine.Script) error {
	script.Text = functions + script.Text
	return c.explain(path, c.host.Machine.(machine.Shell).RunScript(ctx, script))
}

// output runs a script that changes nothing, and returns what it printed.
func (c *Client) output(ctx context.Context, path string, lines ...string) ([]byte, error) {
	var out bytes.Buffer
	err := c.run(ctx, path, machine.Script{Text: strings.Join(lines, ""), Stdout: bounded{&out}})
	return out.Bytes(), err
}

type bounded struct{ to *bytes.Buffer }

func (b bounded) Write(p []byte) (int, error) {
	if b.to.Len()+len(p) > machine.MaxOutputBytes {
		return 0, schema.Errorf(schema.Invalid, "the host's answer is over %d MB", machine.MaxOutputBytes>>20).Hint("Give a narrower path")
	}
	return b.to.Write(p)
}

// quickly limits a look-up to answerLimit, or to half of a shorter time-out.
func quickly(ctx context.Context) context.Context {
	limit := answerLimit
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	return machine.WithReadLimit(ctx, limit)
}

// The statuses with which functions.sh gives up.
const (
	statusSwapped = 70 + iota
	statusOwn
	statusChanged
	statusInterrupted
	statusLoop
)

// errRefused is wrapped by the error for a path that the config or labhand itself rules out.
var errRefused = errors.New("is refused")

// explain gives a script's failure its code.
func (c *Client) explain(path string, err error) error {
	if errors.Is(err, machine.ErrHung) {
		return schema.Errorf(schema.Timeout, "%s %w", path, machine.ErrHung).Hint("If its disk was asleep, try again")
	}
	exit, ok := errors.AsType[*machine.ExitError](err)
	if !ok {
		return err
	}
	complaint := strings.TrimSpace(exit.Stderr)
	says := func(text string) bool { return schema.Contains(complaint, text) }
	switch {
	case exit.Code == statusSwapped:
		return schema.Errorf(schema.Denied, "%s %w: it was moved or replaced while it was being opened", path, errRefused)
	case exit.Code == statusOwn:
		return refusal(path, ownFiles)
	case exit.Code == statusChanged:
		return schema.Errorf(schema.Conflict, "%s has changed since the plan was made, and was left as it is", path)
	case exit.Code == statusInterrupted:
		return schema.Errorf(schema.OutcomeUnknown, "writing %s in place was interrupted: %s", path, complaint).Hint("host_file_restore puts the old content back")
	case exit.Code == statusLoop:
		return schema.Errorf(schema.Invalid, "%s leads through too many links", path)
	case says("No space left"), says("quota exceeded"):
		return schema.Errorf(schema.Failed, "the disk has no space left for %s, which is as it was", path)
	case says("Read-only file system"), says("Permission denied"), says("not permitted"):
		return schema.Errorf(schema.Denied, "the host refuses labhand's account access to %s: %s", path, strings.TrimSpace(complaint[strings.LastIndex(complaint, ":")+1:])).Hint("%s", c.remedy())
	case says("No such file"), says("nonexistent"):
		return schema.Errorf(schema.Conflict, "%s has gone", path)
	default:
		return schema.Errorf(schema.Failed, "%s: %s", path, schema.Cut(complaint, 300))
	}
}

// remedy says how the account gains a right that it lacks.
func (c *Client) remedy() string {
	switch {
	case c.host.IsLocal():
		return "As a service, labhand needs the drop-in files.conf, or files-read.conf to read only"
	case c.host.Config.Sudo:
		return "The file system may be read-only, or the file immutable"
	default:
		return "Give the account that right, or set sudo: true for the host"
	}
}
