package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"labhand/backends/cron"
	"labhand/backends/machine"
	"labhand/schema"
)

// validateLimit is how long one check of written content may take.
const validateLimit = time.Minute

// Checked is what the approver is told of a draft.
type Checked struct {
	Notes []string
	// Drifts are the parts of the notes that may read otherwise the next time.
	Drifts []schema.Drift
}

// Check is Review for a caller that needs only the notes.
func (c *Client) Check(ctx context.Context, d Draft) ([]string, error) {
	checked, err := c.Review(ctx, d)
	return checked.Notes, err
}

// Review does what can be done for a draft before approval: it runs no validate, and opens no file
// that the content names. It refuses only what makes a check fail that the file passes now.
func (c *Client) Review(ctx context.Context, d Draft) (checked Checked, err error) {
	if err := c.writable(ctx, d.From.Place); err != nil {
		return checked, err
	}
	if f, isNew := c.earlyFault(ctx, d); f != nil {
		why := schema.Text(ctx, f.why)
		switch {
		case d.returning && f.unsteady:
			checked.Notes = []string{"The content that returns is not " + f.format}
		case d.returning: // to undo a repair is to put a fault back
			checked.Notes = []string{"The content that returns is not " + f.format + ": " + why}
		case isNew:
			return checked, schema.Errorf(schema.Invalid, "%s would not be %s: %s", d.From.Path, f.format, why).Hint("Nothing was changed")
		default:
			checked.Notes = []string{"It is not " + f.format + " now, and still won't be: " + why}
			if f.unsteady {
				checked.Drifts = []schema.Drift{{Shown: "won't be: " + why}}
			}
		}
	}
	checked.Notes = append(checked.Notes, c.cronWarnings(ctx, d)...)
	validators, err := c.validators(ctx, d.From.Path)
	for _, argv := range validators {
		checked.Notes = append(checked.Notes, "After the change, "+machine.Quote(argv...)+" runs. If the change makes it fail, the file is put back")
	}
	return checked, err
}

// cronWarnings says why cron would not run the jobs of a crontab as they are written.
func (c *Client) cronWarnings(ctx context.Context, d Draft) []string {
	if d.Removes {
		return nil
	}
	return schema.Each(cron.Faults(ctx, c.host.Machine, d.From.Path, string(d.masked())), func(job cron.Job) string {
		return fmt.Sprintf("Line %d will not run as written: %s", job.Line, job.Problem)
	})
}

// writable refuses a change that the account could not make whole.
func (c *Client) writable(ctx context.Context, p Place) error {
	dir := path.Dir(p.Path)
	if p.Type == "" {
		dir = p.nearest.Path
	}
	// Only a file that is mounted alone can be writable in a read-only directory.
	if p.Type == "" && p.may("w") || p.Type != "" && p.may("d") {
		return nil
	}
	if p.Type != "" && p.may("w") {
		if _, err := c.output(ctx, p.Path, call("mounted", p.Path)); err == nil {
			return nil
		}
	}
	return schema.Errorf(schema.Denied, "labhand's account may not write in %s, or that is read-only", dir).Hint("%s", c.remedy())
}

// earlyFault checks the masked content, so that its verdict says nothing about a hidden value.
func (c *Client) earlyFault(ctx context.Context, d Draft) (_ *fault, isNew bool) {
	if d.Removes {
		return nil, false
	}
	file, exists := d.From.Path, d.From.Type != ""
	failed := exists && syntaxFault(file, d.From.masked()) != nil
	if f := syntaxFault(file, d.masked()); f != nil && failed && syntaxFault(file, d.From.Content) == nil {
		return nil, false // the mask itself is at fault, and the real content is checked later
	} else if f != nil || !isComposeName(file) {
		return f, !failed
	}
	f := c.composeFault(ctx, file, d.masked())
	return f, f != nil && !failed && (!exists || c.composeFault(ctx, file, d.From.masked()) == nil)
}

// laterCheck looks at the content that is in the file's place.
type laterCheck struct {
	name string
	// run gives the check's complaint, or an error if it could not be made.
	run func(context.Context) (complaint string, err error)
	// excuses, if set, tells the complaints that are no reason to go back.
	excuses func(complaint string) bool
	// strict is set for the operator's own check. If it fails before and after, the change has to alter its complaint.
	strict bool
}

// timeOrPID is what a program such as nginx puts into its complaint anew each time.
var timeOrPID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d{2,4}[/:-]\d\d[/:-]\d\d[.\d]*|\d+#\d+`) })

func sameComplaint(a, b string) bool {
	return timeOrPID().ReplaceAllString(a, "") == timeOrPID().ReplaceAllString(b, "")
}

// laterChecks prepares the checks that need the content in its place.
func (c *Client) laterChecks(ctx context.Context, d Draft) (checks []laterCheck, err error) {
	if file := d.From.Path; !d.returning {
		if unitOf(file) != "" {
			checks = append(checks, c.unitCheck(file))
		}
		if isComposeName(file) || path.Base(file) == ".env" {
			checks = append(checks, c.composeCheck(file))
		}
	}
	validators, err := c.validators(ctx, d.From.Path)
	for _, argv := range validators {
		checks = append(checks, laterCheck{name: machine.Quote(argv...), strict: true, run: func(ctx context.Context) (string, error) {
			said, err := c.say(ctx, argv...)
			if exit, ok := errors.AsType[*machine.ExitError](err); ok {
				lines := strings.Split(strings.TrimSpace(said+exit.Stderr), "\n")
				return cmp.Or(strings.Join(lines[max(0, len(lines)-5):], "\n"), exit.Error()), nil
			}
			return "", err
		}})
	}
	return checks, err
}

// say runs a checking program, and returns its stdout.
func (c *Client) say(ctx context.Context, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, validateLimit)
	defer cancel()
	out, err := machine.Output(ctx, c.host.Machine, argv...)
	return string(out), err
}

// validators lists the commands of each entry of validate that holds a file.
func (c *Client) validators(ctx context.Context, file string) (commands [][]string, err error) {
	for _, dir := range slices.Sorted(maps.Keys(c.config.Validators)) {
		resolved := path.Clean(dir)
		if !within(file, resolved) {
			if resolved, err = c.resolve(ctx, dir); err != nil {
				return nil, err
			}
		}
		if within(file, resolved) {
			commands = append(commands, c.config.Validators[dir])
		}
	}
	return commands, nil
}

// unitCheck has systemd read a unit file. Only what it objects to in the file itself counts: a program
// that is missing may come with a later step.
func (c *Client) unitCheck(file string) laterCheck {
	subject, unit := file, unitOf(file)
	if path.Base(file) != unit {
		subject = unit
	}
	return laterCheck{name: "systemd-analyze verify", run: func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, validateLimit)
		defer cancel()
		var said bytes.Buffer
		// Its status covers other units too, and a host without systemd has nothing to add.
		_ = c.host.Machine.Run(ctx, machine.Command{Argv: []string{"systemd-analyze", "verify", "--man=no", "--", subject}, Stderr: &said})
		return strings.Join(schema.Where(strings.Split(said.String(), "\n"), func(line string) bool {
			return strings.HasPrefix(line, file+":") && !schema.Contains(line, "deprecated") && !strings.Contains(line, "obsolete") && !strings.Contains(line, "legacy") && !strings.Contains(line, "not safe") ||
				strings.HasPrefix(line, unit+": ") && strings.Contains(line, "Refusing")
		}), "\n"), nil
	}}
}
