package systemd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
)

// Query selects journal entries.
type Query struct {
	schema.Window
	// Unit is a name that FullName has accepted.
	Unit string
	// Priority is the least severe one wanted, by name.
	Priority string
	// Boot is 0 for this boot, and -1 for the one before.
	Boot *int
	// Matches are FIELD=value, with + between alternatives.
	Matches []string
	// Before is the cursor of an entry. Only older ones are wanted.
	Before string
	Limit  int
	// Context asks for this many older entries too, past Limit and Since.
	Context int
	// Ignored, if set, is told of each file that journalctl could not read, in its own words.
	Ignored func(complaint string)
}

func (q Query) argv() []string {
	// Without --all, a field of more than 4,096 bytes is null.
	argv := []string{"journalctl", "--no-pager", "--output=json", "--all", "--reverse", "--output-fields=" + entryFields}
	if q.Unit != "" {
		argv = append(argv, "--unit="+q.Unit)
	}
	if q.Priority != "" {
		argv = append(argv, "--priority="+q.Priority)
	}
	if q.Boot != nil {
		argv = append(argv, fmt.Sprintf("--boot=%d", *q.Boot))
	}
	// journalctl takes only one place to start from, so the reader holds entries to the window.
	if q.Before != "" {
		argv = append(argv, "--cursor="+q.Before)
	} else if !q.Until.IsZero() {
		argv = append(argv, fmt.Sprintf("--until=@%d", max(0, q.Until.Unix())+1))
	}
	return append(argv, q.Matches...)
}

// Journal returns the newest entries that match, newest first, and whether there are older ones.
func (c *Client) Journal(ctx context.Context, q Query) (entries []Entry, more bool, err error) {
	if strings.Trim(q.Before, "0123456789abcdefsimtx=;") != "" {
		return nil, false, badCursor()
	}
	if c.uid != "" {
		q = q.ofAccount(c.uid)
	}
	reader, argv := &entryReader{query: q}, q.argv()
	// A service with LogNamespace= has a journal of its own. What Matches look for is in the main one.
	if len(q.Matches) == 0 && !c.noNamespaces.Load() {
		argv = append(argv, "--namespace=*")
	}
	var stderr strings.Builder
	err = c.machine.Run(ctx, machine.Command{Argv: argv, Stdout: reader, Stderr: &stderr})
	if exit, ok := errors.AsType[*machine.ExitError](err); ok && strings.Contains(exit.Stderr, "--namespace") {
		c.noNamespaces.Store(true)
		err = c.machine.Run(ctx, machine.Command{Argv: q.argv(), Stdout: reader, Stderr: &stderr})
	}
	// journalctl passes over a damaged file, and still succeeds.
	for line := range strings.Lines(stderr.String()) {
		if q.Ignored != nil && strings.Contains(line, "ignoring file") {
			q.Ignored(strings.TrimSpace(line))
		}
	}
	if err != nil && !reader.done {
		return nil, false, c.journalError(ctx, err)
	}
	for i, e := range reader.entries {
		if c.uid != "" {
			reader.entries[i].Unit = e.UserUnit
		}
	}
	return reader.entries, reader.more, nil
}

func badCursor() error {
	return schema.Errorf(schema.Invalid, "the cursor is not one that an earlier call gave").Hint("Copy it exactly, or leave it out")
}

func (c *Client) journalError(ctx context.Context, err error) error {
	exit, exited := errors.AsType[*machine.ExitError](err)
	switch {
	case errors.Is(err, machine.ErrNoProgram):
		if err := c.booted(ctx); err != nil {
			return err
		}
		return schema.Errorf(schema.Unavailable, "%w", err)
	case !exited:
		return err
	case strings.Contains(exit.Stderr, "insufficient permissions"):
		return noJournalAccess()
	case strings.Contains(exit.Stderr, "seek to cursor"):
		return badCursor()
	case strings.Contains(exit.Stderr, "boot"):
		return schema.Errorf(schema.NotFound, "the journal does not hold that boot").Hint("See systemd_boots")
	default:
		return err
	}
}

func noJournalAccess() error {
	return schema.Errorf(schema.Denied, "this account may not read the system's journal").
		Hint("The operator has to add it to the group systemd-journal")
}

// JournalAccess fails unless the system's journal can be read. Without that, journalctl shows an
// account its own entries as though they were all.
func (c *Client) JournalAccess(ctx context.Context) error {
	if c.journalReadable.Load() {
		return nil
	}
	out, err := machine.Output(ctx, c.machine, "journalctl", "--no-pager", "--system", "--output=json", "--lines=1")
	if err != nil {
		return c.journalError(ctx, err)
	}
	if len(out) == 0 {
		if err := c.booted(ctx); err != nil {
			return err
		}
		return schema.Errorf(schema.Unavailable, "this account sees no system journal").
			Hint("The operator has to add it to the group systemd-journal, and see that journald's Storage is not none")
	}
	c.journalReadable.Store(true)
	return nil
}

// entryReader decodes journalctl's lines as they come, and ends it when it has enough.
type entryReader struct {
	query   Query
	partial []byte
	bytes   int

	entries    []Entry
	context    int
	more, done bool
}

var errEnough = errors.New("enough entries")

func (r *entryReader) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if r.done {
			break
		}
		if r.partial = append(r.partial, line...); len(r.partial) > machine.MaxOutputBytes {
			return 0, schema.Errorf(schema.Failed, "a journal entry is larger than %d MB", machine.MaxOutputBytes>>20)
		}
		if line[len(line)-1] == '\n' {
			if err := r.take(r.partial); err != nil {
				return 0, err
			}
			r.partial = r.partial[:0]
		}
	}
	if r.done {
		return 0, errEnough
	}
	return len(p), nil
}

func (r *entryReader) take(line []byte) error {
	entry, err := parseEntry(line)
	switch {
	case err != nil:
		return err
	case entry.Time.Before(r.query.Since) || r.context > 0:
		r.addContext(entry)
	case entry.Cursor == r.query.Before || !r.query.Holds(entry.Time):
	case len(r.entries) == r.query.Limit || r.bytes > machine.MaxOutputBytes:
		r.more = true
		r.addContext(entry)
	default:
		r.entries = append(r.entries, entry)
		r.bytes += len(line)
	}
	return nil
}

func (r *entryReader) addContext(entry Entry) {
	if r.context++; r.context <= r.query.Context && len(r.entries) > 0 {
		entry.Context = true
		r.entries = append(r.entries, entry)
	}
	r.done = r.context >= r.query.Context || len(r.entries) == 0
}
