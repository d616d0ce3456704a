package systemd

import (
	"path"
	"slices"
	"strings"

	"labhand/schema"
)

// command is one program and its arguments, within an Exec setting or a script.
type command []string

// commandsOf opens a line for sh -c. Any other argv is one command.
func commandsOf(argv []string) []command {
	for i := 1; i+1 < len(argv); i++ {
		if isShort(argv[i], "c") && slices.ContainsFunc(argv[:i], isShell) {
			return commandsIn(argv[i+1])
		}
	}
	return []command{argv}
}

// commandsIn splits shell text without regard to quotes, so it finds too many commands rather than too few.
func commandsIn(script string) (commands []command) {
	plain := strings.NewReplacer("\\\n", " ", `"`, "", "'", "", "$(", "$ ;", "`", "$ ;")
	for line := range strings.Lines(plain.Replace(script)) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			for text := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";&|()", r) }) {
				commands = append(commands, strings.Fields(text))
			}
		}
	}
	return commands
}

func isShell(word string) bool {
	return oneOf(path.Base(word), "sh bash dash ash zsh su runuser flock")
}

func oneOf(word, words string) bool { return slices.Contains(strings.Fields(words), word) }

// isShort reports whether a word is a group of short options with this one in it.
func isShort(word, letter string) bool {
	return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && !strings.Contains(word, "=") && strings.Contains(word, letter)
}

// invocation is a run of one of the programs that labhand can follow.
type invocation struct {
	program, verb string
	// options stand before the verb, and args after it.
	options, args []string
	// open is set if its arguments are known only when it runs.
	open bool
}

// invocationOf looks past wrappers such as sudo, env and timeout.
func (c command) invocationOf(programs, verbs string) (call invocation, found bool) {
	at := slices.IndexFunc(c, func(word string) bool { return oneOf(path.Base(word), programs) })
	if at < 0 {
		return call, false
	}
	if oneOf(c[at], programs) && slices.ContainsFunc(c[:at], func(word string) bool { return oneOf(path.Base(word), "systemctl service") }) {
		return call, false // it is a unit's name
	}
	rest := c[at+1:]
	i := slices.IndexFunc(rest, func(word string) bool { return oneOf(word, verbs) })
	if i < 0 {
		return call, false
	}
	open := slices.ContainsFunc(c, func(word string) bool { return path.Base(word) == "xargs" }) ||
		slices.ContainsFunc(rest, func(word string) bool { return strings.ContainsAny(word, "$*?[") })
	return invocation{path.Base(c[at]), rest[i], rest[:i], rest[i+1:], open}, true
}

func invocations(commands []command, programs, verbs string) (calls []invocation) {
	for _, c := range commands {
		if call, found := c.invocationOf(programs, verbs); found {
			calls = append(calls, call)
		}
	}
	return calls
}

// engineCalls has the verbs that change nothing too, so that their arguments are not taken for verbs.
func engineCalls(commands []command) []invocation {
	return invocations(commands, "docker docker-compose podman podman-compose",
		"up down stop kill rm remove rmi prune reset restart pause unpause start run create exec logs ps ls inspect pull push build cp wait attach")
}

func unitCalls(commands []command) []invocation {
	return invocations(commands, "systemctl service",
		"start stop kill restart try-restart condrestart reload reload-or-restart try-reload-or-restart force-reload enable disable mask status show is-active")
}

func (call invocation) is(verbs string) bool { return oneOf(call.verb, verbs) }

func (call invocation) isCompose() bool {
	return strings.HasSuffix(call.program, "-compose") || slices.Contains(call.options, "compose")
}

func (call invocation) has(letter, long string) bool {
	return slices.ContainsFunc(slices.Concat(call.options, call.args), func(word string) bool {
		return letter != "" && isShort(word, letter) || word == long || strings.HasPrefix(word, long+"=")
	})
}

// values lists what the options before the verb give for any of some names.
func (call invocation) values(names string) (values []string) {
	for i, word := range call.options {
		if name, value, joined := strings.Cut(word, "="); joined && oneOf(name, names) {
			values = append(values, value)
		} else if oneOf(word, names) && i+1 < len(call.options) {
			values = append(values, call.options[i+1])
		}
	}
	return values
}

// deletes says what an engine call deletes that no start brings back, if anything.
func (call invocation) deletes() string {
	own := invocation{args: call.args}
	switch {
	case call.is("prune reset"):
		return "what is unused"
	case call.is("rm remove") && slices.Contains(call.options, "volume"), call.is("down rm") && (own.has("v", "--volumes") || own.has("", "--volume")):
		return "volumes"
	case call.is("up") && own.has("V", "--renew-anon-volumes"):
		return "the data of anonymous volumes"
	case call.is("rmi"), call.is("rm remove") && slices.Contains(call.options, "image"), call.is("down") && own.has("", "--rmi"):
		return "images"
	default:
		return ""
	}
}

// units lists the names that a call of systemctl or service is given.
func (call invocation) units() []string {
	if call.program == "service" {
		return call.options[:min(len(call.options), 1)]
	}
	return schema.Where(call.args, func(word string) bool { return !strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "<>") })
}
