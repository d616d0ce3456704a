// Package redact finds the secrets in a text, in time that is linear in its length. Tools use it
// through schema.Redactor.
package redact

import (
	"slices"
	"strings"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

// Span is the bytes of a text from Start up to End.
type Span struct{ Start, End int }

// Merge sorts spans, joins those that touch, and splits them at line breaks, so that a text keeps
// its line numbers when they are hidden.
func Merge(text string, spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	merged := slices.Grow([]Span(nil), len(spans))
	for i := 0; i < len(spans); {
		start, end := spans[i].Start, spans[i].End
		for i++; i < len(spans) && spans[i].Start <= end; i++ {
			end = max(end, spans[i].End)
		}
		for line := range strings.Lines(text[start:end]) {
			if n := len(strings.TrimRight(line, "\r\n")); n > 0 {
				merged = append(merged, Span{start, start + n})
			}
			start += len(line)
		}
	}
	return merged
}

// Hide puts Mark in the place of each span. They must be in order and apart, as Merge leaves them.
func Hide(text string, spans []Span) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text) + len(spans)*len(Mark))
	at := 0
	for _, s := range spans {
		out.WriteString(text[at:s.Start])
		out.WriteString(Mark)
		at = s.End
	}
	out.WriteString(text[at:])
	return out.String()
}
