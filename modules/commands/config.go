package commands

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"labhand/backends/machine"
	"labhand/schema"
)

// Section is the module's part of the config.
type Section struct {
	Commands map[string]Command `yaml:"commands" help:"Programs of your own, each offered as cmd_<name>."`

	hosts *machine.Section
}

// NewSection returns a section whose commands run on these hosts.
func NewSection(hosts *machine.Section) *Section { return &Section{hosts: hosts} }

// Validate is called by the config loader.
func (s *Section) Validate() error {
	hosts := slices.Sorted(maps.Keys(s.hosts.Hosts))
	for _, name := range slices.Sorted(maps.Keys(s.Commands)) {
		c := s.Commands[name]
		if c.Host == "" && len(hosts) == 1 {
			c.Host = hosts[0]
		}
		host, known := s.hosts.Hosts[c.Host]
		switch {
		case !identifier().MatchString(name) || len(prefix+name) > 40:
			return fmt.Errorf("commands: the name %s must be at most 36 lower-case letters, digits and _", name)
		case c.Broken != nil && !known:
			return fmt.Errorf("commands: %w", c.Broken)
		case !known:
			return fmt.Errorf("commands: the host of %s must be one of those under hosts: %s", name, strings.Join(hosts, ", "))
		case host.SSH == "" && strings.HasPrefix(host.Docker, "tcp://"):
			return fmt.Errorf("commands: the host of %s is only an engine over TCP, and needs ssh to run a program", name)
		}
		s.Commands[name] = c
	}
	return nil
}

// Command is one entry under commands.
type Command struct {
	Description string            `yaml:"description" help:"What the model is told that it does."`
	Host        string            `yaml:"host"        help:"Where it runs. Default: the only host."`
	Run         []string          `yaml:"run"         help:"The program and its arguments. {name} stands for a parameter."`
	Params      map[string]Param  `yaml:"params"`
	Tier        string            `yaml:"tier"        enum:"read,write,critical" help:"Default critical."`
	Env         map[string]string `yaml:"env"         secrets:"true"`
	Timeout     schema.Duration   `yaml:"timeout"     help:"Default 5m."`

	Broken error `yaml:"-"`
}

// Param says which values a parameter takes.
type Param struct {
	Enum        []string `yaml:"enum"`
	Pattern     string   `yaml:"pattern"     help:"A regular expression for the whole value."`
	Description string   `yaml:"description"`
}

// Validate is called by the config loader.
func (p *Param) Validate() error {
	if (len(p.Enum) > 0) == (p.Pattern != "") {
		return errors.New("a parameter needs either enum or pattern")
	}
	if _, err := regexp.Compile(p.Pattern); err != nil {
		return fmt.Errorf("pattern: %w", err)
	}
	return nil
}

var (
	identifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z][a-z0-9_]*$`) })
	// The braces of a Go template and of a shell's variable are matched too, so that they are left alone.
	placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{.*?\}\}|[$\\]?\{[a-z][a-z0-9_]*\}`) })
)

// substitute replaces each {name} in a word, and gives \{name} without its backslash. What is put in is not looked at again.
func substitute(word string, value func(name string) string) string {
	return placeholder().ReplaceAllStringFunc(word, func(match string) string {
		switch {
		case match[0] == '\\':
			return match[1:]
		case match[0] == '$' || match[1] == '{':
			return match
		default:
			return value(match[1 : len(match)-1])
		}
	})
}

func namesIn(word string) (names []string) {
	substitute(word, func(name string) string { names = append(names, name); return "" })
	return names
}

// Validate is called by the config loader.
func (c *Command) Validate() error {
	switch {
	case c.Description == "":
		return errors.New("a command needs a description, which is all that the model knows of it")
	case len(c.Run) == 0 || len(namesIn(c.Run[0])) > 0:
		return errors.New("run: must begin with a program, which no parameter may choose")
	case len(c.Run) == 1 && strings.Contains(c.Run[0], " "):
		return errors.New("run: must be a list of the program and each argument, such as [restic, unlock], since no shell splits it")
	}
	var used []string
	for i, word := range c.Run {
		for _, name := range namesIn(word) {
			p, declared := c.Params[name]
			switch used = append(used, name); {
			case !declared:
				return fmt.Errorf(`run: {%s} is not under params. For the braces themselves, write \{%s}`, name, name)
			case readByShell(c.Run[:i]):
				return fmt.Errorf(`run: a shell would read {%s} as code. Pass it as an argument: [sh, -c, 'program "$1"', sh, "{%s}"]`, name, name)
			case strings.HasPrefix(word, "{"+name+"}") && slices.ContainsFunc(p.Enum, func(value string) bool { return strings.HasPrefix(value, "-") }):
				return fmt.Errorf(`params: a value of %s begins with -, and would be an option. Put the dashes in run, as "--{%s}"`, name, name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		if name == "reason" || !slices.Contains(used, name) {
			return fmt.Errorf("params: %s must appear in run as {%s}, in lower case, and can't be named reason", name, name)
		}
	}
	return nil
}

// readByShell reports whether the word after these is a line for a shell.
func readByShell(before []string) bool {
	runs := func(programs ...string) bool {
		return slices.ContainsFunc(before, func(word string) bool { return slices.Contains(programs, path.Base(word)) })
	}
	flag := before[len(before)-1]
	if flag == "--" && len(before) > 1 {
		flag = before[len(before)-2]
	}
	takesLine := flag == "--command" || len(flag) > 1 && flag[0] == '-' && flag[1] != '-' && strings.Contains(flag, "c")
	return runs("ssh", "eval", "watch") || takesLine && runs("sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "su", "runuser", "flock", "script")
}
