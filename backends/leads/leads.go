// Package leads works out which call tells most after a command or a log: the file that the command
// logs to, or the file, port or disk that the log complains of. Its inputs are already redacted.
package leads

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
)

const (
	// patience is short, since a result is whole without its leads.
	patience      = 3 * time.Second
	maxCandidates = 12
)

// Finder suggests only files that are there, and that the account can read.
type Finder struct {
	Machine machine.Machine
	// OnHost, if set, gives the host's name for a path in a log, or nothing if it has none.
	OnHost func(file string) string
}

var logTarget = sync.OnceValue(func() *regexp.Regexp {
	const (
		redirection = `>>?\s*`
		tee         = `\btee\s+(?:-a\s+|--append\s+)?`
		option      = `(?i:(?:\b|_)log(?:[_.-]?(?:file|path|dir|dest|output|to)\w*)?)[=\s]\s*`
	)
	return regexp.MustCompile(`(?:` + redirection + `|` + tee + `|` + option + `)(?:"(/[^"]+)"|'(/[^']+)'|(/[^\s;&|)'"]+))|(/var/log/[^\s;&|)'"]+|/[^\s;&|)'"=]+\.log\b)`)
})

// LogPaths lists the files and directories that a command line sends its log to.
func LogPaths(command string) (paths []string) {
	for _, match := range logTarget().FindAllStringSubmatch(command, maxCandidates) {
		if file := path.Clean(strings.Join(match[1:], "")); !strings.HasPrefix(file, "/dev/") && !slices.Contains(paths, file) {
			paths = append(paths, file)
		}
	}
	return paths
}

// Logs suggests reading the end of each log. A directory stands for its newest log of errors, or else its newest file.
func (f Finder) Logs(ctx context.Context, paths ...string) (calls []schema.Call) {
	for _, file := range f.existing(ctx, paths) {
		calls = append(calls, schema.Next("host_file_read", "path", file, "from", "end"))
	}
	return calls
}

// Script suggests reading a program, if it is a script that may be run.
func (f Finder) Script(ctx context.Context, program string) []schema.Call {
	scripts := f.lines(ctx, `[ -f "$1" ] && [ -x "$1" ] && [ "$(head -c 2 "$1")" = '#!' ] && printf '%s\n' "$1"`, allowed(ctx, "host_file_read", []string{program})...)
	return schema.Each(scripts, func(file string) schema.Call { return schema.Next("host_file_read", "path", file) })
}

// locate prints the file that each argument stands for, if there is one.
const locate = `for p; do
	if [ -d "$p" ]; then
		names=$(ls -t "$p" | grep -vE '\.(gz|xz|zst|bz2|old|[0-9]+)$' | head -n 50)
		p=$({ echo "$names" | grep -i err; echo "$names"; } | while read -r n; do [ -f "$p/$n" ] && [ -s "$p/$n" ] && echo "$p/$n" && break; done)
	fi
	if [ -f "$p" ] && [ -r "$p" ] && [ -s "$p" ]; then printf '%s\n' "$p"; fi
done`

// nearest prints each argument, or the nearest directory above it that exists, and then the one above that.
const nearest = `for p; do
	while [ -n "$p" ] && ! [ -f "$p" ] && ! [ -d "$p" ]; do p=${p%/*}; done
	if [ -f "$p" ] || [ -r "$p" ]; then printf '%s\n' "$p"; fi
	if [ -f "$p" ] && [ -r "${p%/*}" ]; then printf '%s\n' "${p%/*}"; fi
done`

// openLogs prints the logs that a process has open, the last written first.
const openLogs = `ls -l "/proc/$1/fd" | sed -n 's|^[^/]* -> /|/|p' | grep -E '^/var/log/|[._]log$|\.err$' | grep -v '\.journal' |
	sort -u | head -n 100 | tr '\n' '\0' | xargs -0r ls -dt`

// OpenLogs suggests the log files that a process has open, those of errors first.
func (f Finder) OpenLogs(ctx context.Context, pid int) []schema.Call {
	paths := f.lines(ctx, openLogs, strconv.Itoa(pid))
	ofErrors := func(file string) bool { return schema.Contains(path.Base(file), "err") }
	return f.Logs(ctx, slices.Concat(schema.Where(paths, ofErrors), slices.DeleteFunc(slices.Clone(paths), ofErrors))...)
}

func (f Finder) existing(ctx context.Context, paths []string) []string {
	return f.lines(ctx, locate, allowed(ctx, "host_file_read", paths)...)
}

// allowed keeps the paths that the caller could give a tool. The host is not even asked for the others.
func allowed(ctx context.Context, tool string, paths []string) []string {
	return schema.Where(paths, func(file string) bool {
		return path.IsAbs(file) && !strings.Contains(file, "\n") && schema.Suggest(ctx, schema.Next(tool, "path", file)).Next != nil
	})
}

// lines runs a script, if there is an argument for it.
func (f Finder) lines(ctx context.Context, script string, args ...string) []string {
	if len(args) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	out, _ := machine.Output(ctx, f.Machine, append([]string{"sh", "-c", script, "sh"}, args[:min(len(args), maxCandidates)]...)...) // what it found stands
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

type patterns struct{ trouble, config, file, port, notPort, loopback *regexp.Regexp }

var logPatterns = sync.OnceValue(func() patterns {
	return patterns{
		trouble:  regexp.MustCompile(`(?i)err|fail|fatal|emerg|crit|invalid|unknown|unexpected|unrecogni|bad |cannot|can't|could not|unable|denied|missing|illegal|panic|exception`),
		config:   regexp.MustCompile(`(?i)^/etc/|\.(conf|cfg|cnf|ini|toml|ya?ml|json|env|xml|properties)$|/(config|Caddyfile)$`),
		file:     regexp.MustCompile(`(?:^|[\s"'‘(\[=]|unix:)(/[\w.@+/-]*\w)(?::(\d+)|["']?,? \(?(?:at |on )?line:? (\d+))?`),
		loopback: regexp.MustCompile(`(?:127\.0\.0\.1|localhost|::1\]?):\d`),
		notPort:  regexp.MustCompile(`\d\d:\d\d:\d\d|\.(?:c|cc|cpp|go|js|py|rs|java):\d+`),
		port:     regexp.MustCompile(`(?:[\w\]*]:|\s:|::|(?i:port) ?|', )(\d{2,5})(?:[^\d:.-]|[:.](?:\s|$)|$)`),
	}
})

// FromLog suggests what the lines, oldest first, complain of. The newest complaint comes first.
func (f Finder) FromLog(ctx context.Context, lines []string) (calls []schema.Call) {
	var configs, denied []string
	var after []schema.Call
	lineOf := map[string]int{}
	for _, line := range slices.Backward(lines) {
		files := logPatterns().file.FindAllStringSubmatch(line, maxCandidates)
		switch trouble := TroubleOf(line); {
		case trouble == PortTaken:
			calls = append(calls, portLead(ctx, line))
		case trouble == NoSpace || trouble == ReadOnly:
			calls = append(calls, schema.Next("host_disks"))
		case trouble == Denied:
			for _, match := range slices.Backward(files) {
				if file := f.onHost(match[1]); !slices.Contains(denied, file) {
					denied = append(denied, file)
				}
			}
		case trouble == NoConnection && logPatterns().loopback.MatchString(line):
			after = append(after, schema.Next("host_ports")) // what does listen
		default:
			for _, match := range files {
				file := f.onHost(match[1])
				number, _ := strconv.Atoi(match[2] + match[3]) // 0 where none is given
				if _, seen := lineOf[file]; !seen && logPatterns().config.MatchString(match[1]) && (number > 0 || logPatterns().trouble.MatchString(line)) {
					configs, lineOf[file] = append(configs, file), number
				}
			}
		}
	}
	// A file that is named with a line is the one at fault. Another may only include it.
	schema.Sort(configs, func(a, b string) int { return min(lineOf[b], 1) - min(lineOf[a], 1) })
	for _, file := range f.existing(ctx, configs) {
		if _, named := lineOf[file]; named {
			calls = append(calls, schema.Next("host_file_read", "path", file))
		}
	}
	// A call that names the port tells more than one that does not.
	namesPort := func(call schema.Call) int { return min(len(call.Args["port"]+call.Args["query"]), 1) }
	schema.Sort(calls, func(a, b schema.Call) int { return namesPort(b) - namesPort(a) })
	for _, file := range f.lines(ctx, nearest, allowed(ctx, "host_file_list", denied)...) {
		calls = append(calls, schema.Next("host_file_list", "path", file))
	}
	return append(calls, after...)
}

func (f Finder) onHost(file string) string {
	if f.OnHost != nil {
		return f.OnHost(file)
	}
	return path.Clean(file)
}

func portLead(ctx context.Context, line string) schema.Call {
	line = logPatterns().notPort.ReplaceAllString(line, " ")
	if matches := logPatterns().port.FindAllStringSubmatch(line, -1); matches != nil {
		if port, _ := strconv.Atoi(matches[len(matches)-1][1]); port > 0 && port < 1<<16 {
			if direct := schema.Next("host_ports", "port", strconv.Itoa(port)); schema.Suggest(ctx, direct).Next != nil {
				return direct
			}
			return schema.Next("lab_find", "query", strconv.Itoa(port))
		}
	}
	return schema.Next("host_ports")
}
