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

// Written is the result of a change.
type Written struct {
	// Revision holds what was there.
	Revision int
	// Warnings are sentences about what is wrong with the file, though it was written.
	Warnings []string
}

// Write is Apply for a caller that needs only the revision.
func (c *Client) Write(ctx context.Context, d Draft) (int, error) {
	w, err := c.Apply(ctx, d)
	return w.Revision, err
}

// Apply makes a draft the file's content, unless the file has changed. If a check then fails that
// the old content passes, that is put back.
func (c *Client) Apply(ctx context.Context, d Draft) (w Written, err error) {
	if f := syntaxFault(d.From.Path, d.Content); f != nil && !d.returning {
		if d.From.Type == "" || syntaxFault(d.From.Path, d.From.Content) == nil {
			return w, schema.Errorf(schema.Failed, "%s is as it was, since it would not be %s: %s", d.From.Path, f.format, d.clean(f.why))
		}
		w.Warnings = []string{"It is still not " + f.format + ": " + d.clean(f.why)}
	}
	w.Warnings = append(w.Warnings, c.cronWarnings(ctx, d)...)
	if d.From.occupied {
		w.Warnings = append(w.Warnings, "A container that had the directory mounted can't use the file until it is made anew, as by docker_stack_down and docker_stack_up")
	}
	checks, err := c.laterChecks(ctx, d)
	if err != nil {
		return w, schema.Unsent(err)
	}
	if w.Revision, err = c.keep(d); err != nil {
		return Written{}, schema.Errorf(schema.Failed, "%s was left as it is, since its content could not be kept in the state directory: %v", d.From.Path, err)
	}
	if err = c.put(ctx, d); err == nil {
		var failing []string
		failing, err = c.verify(ctx, d, checks)
		w.Warnings = append(w.Warnings, failing...)
	}
	switch {
	case err == nil:
		return w, nil
	case schema.Is(err, schema.Timeout), schema.Is(err, schema.Unavailable), schema.Is(err, schema.OutcomeUnknown):
		return Written{}, schema.Errorf(schema.OutcomeUnknown, "%s may have its old content or the new: %s", d.From.Path, schema.AsError(err).Message).
			Hint("Read it").Hint("host_file_restore with revision %d puts the old content back", w.Revision)
	default:
		_ = c.forget(d.From.Path, w.Revision) // a spare revision does no harm
		return Written{}, err
	}
}

// verify runs the checks. One that fails is run on the old content too, and the new stays only if it fails there as well.
func (c *Client) verify(ctx context.Context, d Draft, checks []laterCheck) (warnings []string, _ error) {
	for _, check := range checks {
		complaint, err := check.run(ctx)
		if err != nil {
			complaint = schema.AsError(err).Message
		}
		why := d.clean(complaint)
		if complaint == "" {
			continue
		} else if check.excuses != nil && check.excuses(complaint) {
			warnings = append(warnings, check.name+" fails until something more is supplied: "+why)
			continue
		}
		if err := c.goBack(ctx, d); err != nil {
			return nil, schema.Errorf(schema.OutcomeUnknown, "%s failed (%s), and going back did too: %s", check.name, why, schema.AsError(err).Message)
		}
		var before string
		if err == nil {
			before, _ = check.run(ctx) // one that can't be made is not known to fail
		}
		if before == "" {
			return nil, schema.Errorf(schema.Failed, "%s failed, so %s is as it was: %s", check.name, d.From.Path, why)
		}
		if check.strict && sameComplaint(before, complaint) {
			return nil, schema.Errorf(schema.Failed, "%s failed, so %s is as it was: %s", check.name, d.From.Path, why).Hint("It fails in the same way without this change, so fix that first")
		}
		if err := c.put(ctx, d); err != nil {
			return nil, err
		}
		warnings = append(warnings, check.name+" failed before the change, and still fails: "+why)
	}
	return warnings, nil
}

func (c *Client) goBack(ctx context.Context, d Draft) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollBackLimit)
	defer cancel()
	return c.put(ctx, d.reversed())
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
		if d.From.occupied {
			script += call("vacate", path.Base(file))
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
