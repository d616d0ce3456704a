package files

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"labhand/schema"
)

// reference matches $NAME, ${NAME} and ${NAME:-default}, which Compose, systemd and shells share, and Compose's $$.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$(?:\$|([A-Za-z_]\w*)|\{(\w+)(?::?-([^{}]*)|:?\?[^{}]*)?\})`)
})

// expander returns a function that fills these NAME=value pairs into a text. What they do not set stays.
func expander(env []string) func(string) string {
	// Values that contain each other would grow without bound.
	const longestChain, maxValueBytes = 4, 4096
	values := map[string]string{}
	for _, pair := range env {
		// A: ${A} passes a variable on, and sets none.
		name, value, _ := strings.Cut(pair, "=")
		if value != "" && len(value) <= maxValueBytes && (values[name] == "" || strings.Contains(values[name], "$")) {
			values[name] = value
		}
	}
	return func(text string) string {
		room := MaxTextBytes
		for range longestChain {
			text = reference().ReplaceAllStringFunc(text, func(use string) string {
				m := reference().FindStringSubmatch(use)
				value := values[m[1]+m[2]]
				if room -= len(value); value == use || room < 0 {
					value = ""
				}
				return cmp.Or(value, m[3], use)
			})
		}
		return strings.ReplaceAll(text, "$$", "$")
	}
}

// resolved gives the variables as their programs get them, so that a value is a secret wherever it is used as one:
// under another name, in a URL or on a command line of the definitions. So is one that looks like a password.
func resolved(r schema.Redactor, env, definitions []string) (all []string) {
	expand := expander(env)
	secret := func(value string) {
		if !strings.Contains(value, "${") {
			all = append(all, "SECRET="+value)
		}
	}
	for _, pair := range slices.Compact(slices.Sorted(slices.Values(env))) {
		name, written, _ := strings.Cut(pair, "=")
		for _, value := range slices.Compact([]string{written, expand(written)}) {
			if strings.Contains(value, "${") || variableSyntax().reference.MatchString(value) {
				continue
			}
			if all = append(all, name+"="+value); r.LooksSecret(name, value) {
				secret(value)
			}
		}
	}
	for _, text := range schema.Each(definitions, expand) {
		for _, span := range r.Spans(text) {
			secret(text[span.Start:span.End])
		}
	}
	return all
}
