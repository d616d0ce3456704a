package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/schema"
)

// Action is what a rule does with a call.
type Action string

// The actions, from the most lenient to the strictest.
const (
	Auto   Action = "auto"
	Notify Action = "notify"
	Ask    Action = "ask"
	Deny   Action = "deny"
)

// Stricter reports whether a lets less through than b.
func (a Action) Stricter(b Action) bool {
	order := []Action{Auto, Notify, Ask, Deny}
	return slices.Index(order, a) > slices.Index(order, b)
}

// Rule decides the calls that match all of its conditions.
type Rule struct {
	Tool    []Pattern            `yaml:"tool"    filled:"true"`
	Caller  []Pattern            `yaml:"caller"  filled:"true" help:"A token's name, the OS user, or the --caller label."`
	Host    []Pattern            `yaml:"host"    filled:"true" help:"The configured host, cluster or server."`
	Object  []Pattern            `yaml:"object"  filled:"true" help:"The resolved name of an object that the call touches, or has an effect on."`
	Target  []Pattern            `yaml:"target"  filled:"true" help:"Another name for object."`
	Args    map[string][]Pattern `yaml:"args"    filled:"true" help:"Parameters and the values that they must have."`
	Action  Action               `yaml:"action"  enum:"auto,notify,ask,deny"`
	Message string               `yaml:"message" help:"Told to the agent with a denial."`
	Max     Rate                 `yaml:"max"     filled:"true" help:"Such as 3/1h. Once it is used up for an object, auto and notify become ask."`

	At Position `yaml:"-"`
}

// Validate is called by the loader. It moves Target to Object.
func (r *Rule) Validate() error {
	if r.Action == "" {
		return errors.New("a rule needs an action: auto, notify, ask or deny")
	}
	if r.Max.Count > 0 && r.Action.Stricter(Notify) {
		return errors.New("max: applies only to auto and notify")
	}
	if len(r.Object) > 0 && len(r.Target) > 0 {
		return errors.New("target: is another name for object; give only one of them")
	}
	r.Object, r.Target = slices.Concat(r.Object, r.Target), nil
	for _, p := range slices.Concat(r.Tool, r.Caller, r.Host, r.Object) {
		if p.regexp == nil && strings.Contains(p.Text, ",") {
			return fmt.Errorf("%q is one name with a comma in it; write several as [a, b]", p.Text)
		}
	}
	return nil
}

// Pattern is a glob, or re: and a regular expression that may match anywhere in the text.
type Pattern struct {
	Text string
	At   Position

	regexp, folded *regexp.Regexp
}

// Globs returns globs as patterns.
func Globs(texts ...string) []Pattern {
	patterns := make([]Pattern, len(texts))
	for i, text := range texts {
		patterns[i].Text = text
	}
	return patterns
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	p.Text = strings.TrimSpace(string(text))
	expression, isRegexp := strings.CutPrefix(p.Text, "re:")
	if expression == "" {
		return errors.New(`is empty; "*" matches everything`)
	}
	if !isRegexp {
		return nil
	}
	if p.regexp, err = regexp.Compile(strings.TrimSpace(expression)); err != nil {
		return err
	}
	p.folded, err = regexp.Compile("(?i)" + p.regexp.String())
	return err
}

// IsLiteral reports whether the pattern is a name, with no wildcard.
func (p Pattern) IsLiteral() bool { return p.regexp == nil && !strings.ContainsAny(p.Text, "*?") }

// Match reports whether one of the patterns matches text.
func Match(patterns []Pattern, text string) bool {
	return slices.ContainsFunc(patterns, func(p Pattern) bool {
		if p.regexp != nil {
			return p.regexp.MatchString(text)
		}
		return p.Text == text || strings.ContainsAny(p.Text, "*?") && schema.Glob(p.Text, text)
	})
}

// MatchFold is Match in any case. Restrictions use it, since many backends ignore case.
func MatchFold(patterns []Pattern, text string) bool {
	return slices.ContainsFunc(patterns, func(p Pattern) bool {
		if p.folded != nil {
			return p.folded.MatchString(text)
		}
		return schema.Glob(strings.ToLower(p.Text), strings.ToLower(text))
	})
}

// Rate is a number of times in a period, written 3/1h.
type Rate struct {
	Count  int
	Period time.Duration
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Rate) UnmarshalText(text []byte) error {
	count, period, _ := strings.Cut(string(text), "/")
	if period = strings.TrimSpace(period); strings.IndexAny(period, "0123456789") != 0 {
		period = "1" + period
	}
	r.Count, _ = strconv.Atoi(strings.TrimSpace(count))
	r.Period, _ = schema.ParseDuration(period)
	if r.Count < 1 || r.Period <= 0 {
		return fmt.Errorf("%q is not a count and a period, such as 3/1h", text)
	}
	return nil
}

func (r Rate) String() string { return fmt.Sprintf("%d/%s", r.Count, schema.Duration(r.Period)) }
