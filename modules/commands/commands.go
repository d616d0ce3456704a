// Package commands offers the operator's own programs as cmd_ tools.
package commands

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
	"labhand/schema/jsontree"
)

const (
	prefix         = "cmd_"
	defaultTimeout = 5 * time.Minute
	maxValueBytes  = 1000
	// keptBytes is how much of the end of each output is kept.
	keptBytes = 256 << 10
)

// New returns a module for each host that has commands, so that a rule's host is where a command runs.
func New(section *Section, hosts []machine.Host) []*schema.Module {
	empty := &schema.Module{Name: "commands"}
	empty.Slice("commands")
	modules := []*schema.Module{empty}
	for _, host := range hosts {
		m := schema.NewModule[machine.Machine, machine.Machine]("commands", "")
		var own []command
		for _, name := range slices.Sorted(maps.Keys(section.Commands)) {
			if c := section.Commands[name]; c.Host == host.Name {
				own = append(own, command{c, prefix + name})
				own[len(own)-1].declare(m)
			}
		}
		if len(own) > 0 {
			m.AddTarget(host.Name, host.Address(), host.Config.TargetConfig, func() (machine.Machine, machine.Machine, error) {
				return host.Machine, host.Machine, nil
			})
			schema.Checks(m, func(ctx context.Context, on machine.Machine) ([]schema.Finding, error) { return check(ctx, on, own) })
			modules = append(modules, m.Module)
		}
	}
	return modules
}

type command struct {
	Command
	name string
}

type result struct {
	Changed *bool  `json:"changed" help:"True for a write or critical command, whatever it did"`
	Stdout  string `json:"stdout"`
	Stderr  string `json:"stderr,omitempty"`
}

func (c command) tier() schema.Tier { return cmp.Or(schema.Tier(c.Tier), schema.TierCritical) }

func (c command) timeout() time.Duration { return cmp.Or(time.Duration(c.Timeout), defaultTimeout) }

func (c command) declare(m schema.Builder[machine.Machine, machine.Machine]) {
	t := schema.Adopt(m, schema.Foreign[machine.Machine, result]{
		Name: c.name, Description: c.Description, Tier: c.tier(), Input: c.input(), Plan: c.plan, Details: c.details, Run: c.run,
	})
	// The command's own time-out comes first. labhand check runs none of them unasked.
	t.Slow(c.timeout() + 5*time.Second).Deep()
	m.Slice("commands", c.name)
}

func (c command) input() jsontree.Value {
	names, properties := slices.Sorted(maps.Keys(c.Params)), jsontree.Obj()
	for _, name := range names {
		p := c.Params[name]
		property, help := jsontree.Obj().With("type", jsontree.Str("string")), p.Description
		if p.Pattern != "" {
			help = strings.TrimSpace(schema.Sentence(help) + " Matches " + p.Pattern)
		} else {
			property = property.With("enum", jsontree.Strings(p.Enum))
		}
		properties = properties.With(name, property.With("description", jsontree.Str(help)))
	}
	return jsontree.Obj().With("properties", properties).With("required", jsontree.Strings(names))
}

// argv fills the values in. Each stays within its word, and none may make an option of it.
func (c command) argv(arguments jsontree.Value) ([]string, error) {
	if c.Broken != nil {
		return nil, schema.Errorf(schema.Unavailable, "%w", c.Broken)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		value, pattern := arguments.Get(name).Text, c.Params[name].Pattern
		if len(value) > maxValueBytes {
			return nil, schema.Errorf(schema.Invalid, "%s is %d bytes, and the limit is %d", name, len(value), maxValueBytes)
		}
		if whole, _ := regexp.MatchString(`\A(?:`+pattern+`)\z`, value); pattern != "" && !whole { // the loader has compiled it
			return nil, schema.Errorf(schema.Invalid, "%s must match %s", name, pattern)
		}
	}
	argv := make([]string, len(c.Run))
	for i, word := range c.Run {
		if argv[i] = substitute(word, func(name string) string { return arguments.Get(name).Text }); strings.HasPrefix(argv[i], "-") && !strings.HasPrefix(word, "-") {
			return nil, schema.Errorf(schema.Invalid, "%s must not begin with -, or it would be an option", strings.Join(namesIn(word), ", "))
		}
	}
	return argv, nil
}

func (c command) plan(_ context.Context, _ machine.Machine, arguments jsontree.Value) (string, error) {
	argv, err := c.argv(arguments)
	return fmt.Sprintf("Run on %s: %s", c.Host, schema.Cut(machine.Quote(argv...), 600)), err
}

// details give the whole command line, which the sentence may cut or redact.
func (c command) details(arguments jsontree.Value) []schema.Detail {
	argv, _ := c.argv(arguments) // plan has checked it
	lines := []string{machine.Quote(argv...)}
	if len(c.Env) > 0 {
		lines = append(lines, "with the variables "+strings.Join(slices.Sorted(maps.Keys(c.Env)), ", "))
	}
	return []schema.Detail{{Title: "Command line", Lines: lines}}
}

func (c command) run(ctx context.Context, on machine.Machine, arguments jsontree.Value) (result, error) {
	argv, err := c.argv(arguments)
	if err != nil {
		return result{}, schema.Unsent(err)
	}
	var env []string
	for name, value := range c.Env {
		env = append(env, name+"="+value)
	}
	ctx, cancel := context.WithTimeout(schema.WithRedactor(ctx, schema.RedactorOf(ctx).WithEnv(env)), c.timeout())
	defer cancel()
	var stdout, stderr ending
	err = on.Run(ctx, machine.Command{Argv: argv, Env: env, Stdout: &stdout, Stderr: &stderr, Forks: true})
	exit, exited := errors.AsType[*machine.ExitError](err)
	// A shell gives 126 or 127 for what it can't start.
	if errors.Is(err, machine.ErrNoProgram) || errors.Is(err, fs.ErrNotExist) || exited && (exit.Code == 126 || exit.Code == 127) {
		if why, _ := whyNot(ctx, on, argv[0]); why != "" { // or else the first error has to do
			return result{}, schema.Errorf(schema.Failed, "%s on %s", why, c.Host)
		}
	}
	switch {
	case exited:
		return result{}, schema.Errorf(schema.Failed, "%s exited with status %d. stderr: %q. stdout: %q", argv[0], exit.Code, stderr.text(ctx, 600), stdout.text(ctx, 600))
	case err != nil && ctx.Err() != nil:
		return result{}, schema.Errorf(schema.Timeout, "%s was killed after its time-out of %s. stderr: %q. stdout: %q", argv[0], schema.Duration(c.timeout()), stderr.text(ctx, 600), stdout.text(ctx, 600))
	case err != nil:
		return result{}, err
	}
	r := result{Stdout: stdout.text(ctx, 5000), Stderr: stderr.text(ctx, 1500)}
	if c.tier() != schema.TierRead {
		r.Changed = new(true)
	}
	return r, nil
}

// ending keeps the end of an output, in whole lines where it can.
type ending struct {
	data    []byte
	dropped int
}

func (e *ending) Write(p []byte) (int, error) {
	if e.data = append(e.data, p...); len(e.data) > 2*keptBytes {
		// Half a line could begin in the middle of a secret, where redaction would not know it.
		_, rest, _ := bytes.Cut(e.data[len(e.data)-keptBytes:], []byte("\n"))
		e.dropped, e.data = e.dropped+len(e.data)-len(rest), bytes.Clone(rest)
	}
	return len(p), nil
}

// text gives about limit bytes of the end, redacted.
func (e *ending) text(ctx context.Context, limit int) string {
	text := schema.Text(ctx, string(e.data))
	cut := max(0, len(text)-limit)
	if cut+e.dropped == 0 {
		return text
	}
	return fmt.Sprintf("[cut %d bytes]…%s", cut+e.dropped, strings.ToValidUTF8(text[cut:], ""))
}

func check(ctx context.Context, on machine.Machine, commands []command) (findings []schema.Finding, _ error) {
	for _, c := range commands {
		finding := schema.Finding{What: c.name + " on " + c.Host}
		if c.Broken != nil {
			finding.Fault = c.Broken.Error()
		} else if why, err := whyNot(ctx, on, c.Run[0]); err != nil {
			return nil, err
		} else if why != "" {
			finding.Fault = why + "."
		}
		findings = append(findings, finding)
	}
	return findings, nil
}

// whyNot says why a program can't be started. It is empty if nothing speaks against that.
func whyNot(ctx context.Context, on machine.Machine, program string) (string, error) {
	const script = `PATH=$PATH:/usr/local/bin:/usr/sbin:/sbin
case $1 in */*) file=$1 ;; *) file=$(command -v -- "$1") && [ "$file" = "$1" ] && exit ;; esac
[ -f "$file" ] || { echo is not installed && exit; }
[ -x "$file" ] || { echo is not executable by this account && exit; }
case $(head -c 200 "$file" 2>/dev/null | head -n 1 | tr -d '\000') in '#!'*"$(printf '\r')") echo is a script with Windows line endings ;; esac`
	out, err := machine.Output(ctx, on, "sh", "-c", script, "sh", program)
	if why := strings.TrimSpace(string(out)); why != "" {
		return program + " " + why, err
	}
	return "", err
}
