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
	patience      = time.Second
	maxCandidates = 12
)

// Finder suggests only files that are there, and that the account can read.
type Finder struct{ Machine machine.Machine }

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

// locate prints the file that each argument stands for, if there is one.
const locate = `for p; do
	if [ -d "$p" ]; then
		names=$(ls -t "$p" | grep -vE '\.(gz|xz|zst|bz2|old|[0-9]+)$' | head -n 50)
		p=$({ echo "$names" | grep -i err; echo "$names"; } | while read -r n; do [ -f "$p/$n" ] && [ -s "$p/$n" ] && echo "$p/$n" && break; done)
	fi
	if [ -f "$p" ] && [ -r "$p" ] && [ -s "$p" ]; then printf '%s\n' "$p"; fi
done`

func (f Finder) existing(ctx context.Context, paths []string) []string {
	// Where the caller could not read the file, the host is not even asked for it.
	paths = schema.Where(paths, func(file string) bool {
		return !strings.Contains(file, "\n") && schema.Suggest(ctx, schema.Next("host_file_read", "path", file)).Next != nil
	})
	if len(paths) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	out, _ := machine.Output(ctx, f.Machine, append([]string{"sh", "-c", locate, "sh"}, paths[:min(len(paths), maxCandidates)]...)...) // what it found stands
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

type patterns struct{ trouble, config, file, port, notPort *regexp.Regexp }

var logPatterns = sync.OnceValue(func() patterns {
	return patterns{
		trouble: regexp.MustCompile(`(?i)err|fail|fatal|emerg|crit|invalid|unknown|unexpected|unrecogni|bad |cannot|can't|could not|unable|denied|missing|illegal|panic|exception`),
		config:  regexp.MustCompile(`(?i)^/etc/|\.(conf|cfg|cnf|ini|toml|ya?ml|json|env|xml|properties)$|/(config|Caddyfile)$`),
		file:    regexp.MustCompile(`(?:^|[\s"'‘(\[=])(/[\w.@+/-]*\w)(?::(\d+)|["']?,? \(?(?:at |on )?line:? (\d+))?`),
		notPort: regexp.MustCompile(`\d\d:\d\d:\d\d|\.(?:c|cc|cpp|go|js|py|rs|java):\d+`),
		port:    regexp.MustCompile(`(?:[\w\]*]:|\s:|::|(?i:port) ?|', )(\d{2,5})(?:[^\d:.-]|[:.](?:\s|$)|$)`),
	}
})

// FromLog suggests what the lines, oldest first, complain of. The newest complaint comes first.
func (f Finder) FromLog(ctx context.Context, lines []string) (calls []schema.Call) {
	var configs []string
	var after []schema.Call
	lineOf := map[string]int{}
	for _, line := range slices.Backward(lines) {
		lower, files := strings.ToLower(line), logPatterns().file.FindAllStringSubmatch(line, maxCandidates)
		switch {
		case strings.Contains(lower, "address already in use") || strings.Contains(lower, "address in use") ||
			strings.Contains(lower, "eaddrinuse") || strings.Contains(lower, "port is already"):
			calls = append(calls, portLead(line))
		case strings.Contains(lower, "no space left") || strings.Contains(lower, "read-only file system"):
			calls = append(calls, schema.Next("host_disks"))
		case strings.Contains(lower, "permission denied") && len(files) > 0:
			after = append(after, schema.Next("host_file_list", "path", path.Dir(files[len(files)-1][1])))
		default:
			for _, match := range files {
				file := path.Clean(match[1])
				number, _ := strconv.Atoi(match[2] + match[3]) // 0 where none is given
				if _, seen := lineOf[file]; !seen && logPatterns().config.MatchString(file) && (number > 0 || logPatterns().trouble.MatchString(line)) {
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
	schema.Sort(calls, func(a, b schema.Call) int { return min(len(b.Args["port"]), 1) - min(len(a.Args["port"]), 1) })
	return append(calls, after...)
}

func portLead(line string) schema.Call {
	line = logPatterns().notPort.ReplaceAllString(line, " ")
	if matches := logPatterns().port.FindAllStringSubmatch(line, -1); matches != nil {
		if port, _ := strconv.Atoi(matches[len(matches)-1][1]); port > 0 && port < 1<<16 {
			return schema.Next("host_ports", "port", strconv.Itoa(port))
		}
	}
	return schema.Next("host_ports")
}
