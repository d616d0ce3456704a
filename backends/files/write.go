package files

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
	"labhand/schema/redact"
)

// rollBackLimit is how long putting the old content back may take, after the call's own time is up.
const rollBackLimit = 30 * time.Second

// Write makes a draft the file's content, unless the file has changed, and returns the revision
// that holds what was there. If a check then fails, the old content is put back.
func (c *Client) Write(ctx context.Context, d Draft) (revision int, err error) {
	checks, err := c.laterChecks(ctx, d)
	if err != nil {
		return 0, schema.Unsent(err)
	}
	if revision, err = c.keep(d); err != nil {
		return 0, schema.Errorf(schema.Failed, "%s was left as it is, since its content could not be kept in the state directory: %v", d.From.Path, err)
	}
	if err = c.put(ctx, d); err == nil {
		err = c.verify(ctx, d, checks)
	}
	switch {
	case err == nil:
		return revision, nil
	case schema.Is(err, schema.Timeout), schema.Is(err, schema.Unavailable), schema.Is(err, schema.OutcomeUnknown):
		return 0, schema.Errorf(schema.OutcomeUnknown, "%s may have its old content or the new: %s", d.From.Path, schema.AsError(err).Message).
			Hint("Read it").Hint("host_file_restore with revision %d puts the old content back", revision)
	default:
		_ = c.forget(d.From.Path, revision) // a spare revision does no harm
		return 0, err
	}
}

func (c *Client) verify(ctx context.Context, d Draft, checks []laterCheck) error {
	for _, check := range checks {
		failure := check.run(ctx)
		if failure == nil {
			continue
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollBackLimit)
		defer cancel()
		why := d.clean(schema.AsError(failure).Message)
		if err := c.put(ctx, d.reversed()); err != nil {
			return schema.Errorf(schema.OutcomeUnknown, "%s failed (%s), and going back did too: %s", check.name, why, schema.AsError(err).Message)
		}
		return schema.Errorf(schema.Failed, "%s failed, so %s is as it was: %s", check.name, d.From.Path, why)
	}
	return nil
}

// clean takes the file's hidden values out of what a program said about it.
func (d Draft) clean(text string) string {
	var values keptSecrets
	values.add(d.From.Content, d.From.hidden)
	values.add(d.Content, d.From.hider.spans(string(d.Content)))
	return schema.Cut(redact.Hide(text, redact.Merge(text, append(d.From.hider.redactor.Spans(text), values.find(text)...))), 800)
}

// unlabelled lists what is hidden in a draft, if its own text would not keep all of that hidden.
func (d Draft) unlabelled() []redact.Span {
	// The stack's or unit's secrets may be the very ones that this change renames.
	alone := hider{file: d.From.Path, env: d.From.hider.env}
	found := alone.scan(string(d.Content))
	return schema.Where(d.hidden, func(s redact.Span) bool {
		i, _ := slices.BinarySearchFunc(found, s.Start+1, func(f redact.Span, start int) int { return f.Start - start })
		return i == 0 || found[i-1].End < s.End
	})
}

// reversed is the draft that undoes one which has been written.
func (d Draft) reversed() Draft {
	back := Draft{From: d.From, Content: d.From.Content, Removes: d.From.Type == "", mode: d.From.Mode, owner: d.From.IDs, emptied: d.NewDirectories()}
	if back.From.Content, back.From.Type = d.Content, TypeFile; d.Removes {
		back.From.Type, back.From.nearest.Path = "", path.Dir(d.From.Path)
	}
	return back
}

func (c *Client) put(ctx context.Context, d Draft) error {
	sum := func(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
	file, temporary := d.From.Path, ".labhand-"+rand.Text()+"~" // no include pattern or cron takes such a name
	var script string
	switch {
	case d.Removes:
		script = call("remove", file, sum(d.From.Content)) + unmake(d.emptied)
	case d.From.Type == "":
		script = printer("content", d.Content) + call("enter", d.From.nearest.Path)
		for _, dir := range d.NewDirectories() {
			script += call("descend", dir)
		}
		script += call("create", path.Base(file), temporary, sum(d.Content), fmt.Sprintf("%o", d.mode), d.owner)
		script = "(\n" + script + ") || { failure=$?\n" + unmake(d.NewDirectories()) + "exit $failure; }"
	default:
		script = printer("content", d.Content) + printer("former", d.From.Content) +
			call("replace", file, temporary, sum(d.From.Content), len(d.From.Content), sum(d.Content), len(d.Content))
	}
	return c.run(ctx, file, machine.Script{Text: script, Finish: true})
}

// unmake is the script that removes those of some nested directories that are empty.
func unmake(dirs []string) (script string) {
	for _, dir := range slices.Backward(dirs) {
		script += call("unmake", dir)
	}
	return script
}

// printer defines a shell function that prints these bytes. The shell's own printf keeps them out of any command line.
func printer(name string, content []byte) string {
	var out strings.Builder
	out.WriteString(name + "() { :\n")
	for chunk := range slices.Chunk(content, 16<<10) {
		out.WriteString("printf '")
		for i, b := range chunk {
			if b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '%' || i == 0 {
				fmt.Fprintf(&out, `\%03o`, b)
			} else {
				out.WriteByte(b)
			}
		}
		out.WriteString("'\n")
	}
	return out.String() + "}\n"
}
