package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
)

// validateLimit is how long one check of written content may take.
const validateLimit = time.Minute

// Check does what can be done for a draft before approval: it runs no validate, and opens no file
// that the content names. It returns sentences for the approver.
func (c *Client) Check(ctx context.Context, d Draft) (notes []string, err error) {
	if err := c.writable(ctx, d.From.Place); err != nil {
		return nil, err
	}
	if fault := c.earlyFault(ctx, d); fault != nil && !d.returning {
		return nil, schema.Errorf(schema.Invalid, "%s would not be %s", d.From.Path, schema.Text(ctx, fault.Error())).Hint("Nothing was changed")
	} else if fault != nil {
		// To undo a repair is to put a fault back.
		notes = append(notes, "The content that returns is not "+schema.Text(ctx, fault.Error()))
	}
	validators, err := c.validators(ctx, d.From.Path)
	for _, argv := range validators {
		notes = append(notes, "After the change, "+machine.Quote(argv...)+" runs. If it fails, the file is put back")
	}
	return notes, err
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
func (c *Client) earlyFault(ctx context.Context, d Draft) error {
	if d.Removes {
		return nil
	}
	file := d.From.Path
	fault := syntaxFault(file, d.masked())
	if fault != nil && syntaxFault(file, d.From.masked()) != nil && syntaxFault(file, d.From.Content) == nil && len(d.hidden) > 0 {
		return nil // the mask itself is at fault, and the real content is checked later
	}
	if fault == nil && isComposeName(file) {
		return c.composeFault(ctx, d)
	}
	return fault
}

// laterCheck looks at content that has been written.
type laterCheck struct {
	name string
	run  func(context.Context) error
}

// laterChecks prepares the checks that need the content in its place.
func (c *Client) laterChecks(ctx context.Context, d Draft) (checks []laterCheck, err error) {
	if file := d.From.Path; !d.returning {
		if fault := syntaxFault(file, d.Content); fault != nil {
			return nil, schema.Errorf(schema.Failed, "%s is as it was, since it would not be %s", file, d.clean(fault.Error()))
		}
		if unitOf(file) != "" {
			checks = append(checks, c.unitCheck(ctx, d))
		}
		if isComposeName(file) || path.Base(file) == ".env" {
			checks = append(checks, c.composeCheck(ctx, d))
		}
	}
	validators, err := c.validators(ctx, d.From.Path)
	for _, argv := range validators {
		checks = append(checks, laterCheck{machine.Quote(argv...), func(ctx context.Context) error {
			said, err := c.say(ctx, argv...)
			if exit, ok := errors.AsType[*machine.ExitError](err); ok {
				lines := strings.Split(strings.TrimSpace(said+exit.Stderr), "\n")
				return errors.New(cmp.Or(strings.Join(lines[max(0, len(lines)-5):], "\n"), exit.Error()))
			}
			return err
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

// unitCheck has systemd read a unit file. Only what it newly objects to in the file itself counts:
// a program that is missing may come with a later step.
func (c *Client) unitCheck(ctx context.Context, d Draft) laterCheck {
	file, unit := d.From.Path, unitOf(d.From.Path)
	subject := file
	if path.Base(file) != unit {
		subject = unit
	}
	lineNumber := regexp.MustCompile(`:\d+: `)
	complaints := func(ctx context.Context) []string {
		ctx, cancel := context.WithTimeout(ctx, validateLimit)
		defer cancel()
		var said bytes.Buffer
		// Its status covers other units too, and a host without systemd has nothing to add.
		_ = c.host.Machine.Run(ctx, machine.Command{Argv: []string{"systemd-analyze", "verify", "--man=no", "--", subject}, Stderr: &said})
		return schema.Where(strings.Split(said.String(), "\n"), func(line string) bool {
			return strings.HasPrefix(line, file+":") && !schema.Contains(line, "deprecated") && !strings.Contains(line, "obsolete") && !strings.Contains(line, "legacy") && !strings.Contains(line, "not safe") ||
				strings.HasPrefix(line, unit+": ") && strings.Contains(line, "Refusing")
		})
	}
	var before []string
	if d.From.Type != "" {
		before = schema.Each(complaints(ctx), func(line string) string { return lineNumber.ReplaceAllString(line, "") })
	}
	return laterCheck{"systemd-analyze verify", func(ctx context.Context) error {
		if added := schema.Where(complaints(ctx), func(line string) bool { return !slices.Contains(before, lineNumber.ReplaceAllString(line, "")) }); len(added) > 0 {
			return errors.New(strings.Join(added, "\n"))
		}
		return nil
	}}
}
