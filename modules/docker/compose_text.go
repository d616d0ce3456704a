package docker

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"labhand/schema"
	"labhand/schema/redact"
)

type composePatterns struct{ name, variable, inBlock, inFlow, reference *regexp.Regexp }

var composeText = sync.OnceValue(func() composePatterns {
	const quoted = `"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|`
	return composePatterns{
		// A name begins a line, an item or a comment, and may be in quotes alone or with its value.
		name:      regexp.MustCompile(`(?m)(?:^[ \t#]*(?:- +)?|([{\[,])[ \t]*)(["']?)([A-Za-z_][\w.-]*)(["']?:[ \t]+|=)`),
		variable:  regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`),
		inBlock:   regexp.MustCompile(`^(?:` + quoted + `[^\r\n]*)`),
		inFlow:    regexp.MustCompile(`^(?:` + quoted + `(?:\$\{[^}\n]*\}|[^,}\]\r\n])*)`),
		reference: regexp.MustCompile(`^["']?(?:\$\{?\w+\}?|\*[\w-]+)["']?\s*$`),
	}
})

// hideEnvironment hides the values of variables in a Compose file as those of an environment are.
// It goes by the text, so that it also covers comments, anchors and a file that does not load. A
// variable is a name in capitals, or one of names.
func hideEnvironment(redactor schema.Redactor, text string, names []string) string {
	patterns := composeText()
	var spans []redact.Span
	for _, m := range patterns.name.FindAllStringSubmatchIndex(text, -1) {
		quote, name, separator, start := text[m[4]:m[5]], text[m[6]:m[7]], text[m[8]:m[9]], m[1]
		if !patterns.variable.MatchString(name) && !slices.Contains(names, name) || len(spans) > 0 && start < spans[len(spans)-1].End {
			continue
		}
		var value string
		switch rest := text[start:]; {
		case quote != "" && separator == "=":
			value = strings.TrimSuffix(patterns.inBlock.FindString(text[m[4]:])[len(quote+name+separator):], quote)
		case m[2] >= 0:
			value = patterns.inFlow.FindString(rest)
		default:
			value = patterns.inBlock.FindString(rest)
			value += continuation(rest[len(value):], m[6]-m[0])
		}
		if value != schema.Redacted && !patterns.reference.MatchString(value) && redactor.Env(name, value) != value {
			spans = append(spans, redact.Span{Start: start, End: start + len(value)})
		}
	}
	return redact.Hide(text, spans)
}

// continuation is the start of rest that still belongs to a value: the lines that are indented further than its name.
func continuation(rest string, indent int) string {
	end, at := 0, 0
	for line := range strings.Lines(rest) {
		if blank := strings.TrimSpace(line) == ""; at > 0 && !blank {
			if len(line)-len(strings.TrimLeft(line, " ")) <= indent {
				break
			}
			end = at + len(strings.TrimRight(line, "\r\n"))
		}
		at += len(line)
	}
	return rest[:end]
}
