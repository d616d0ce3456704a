package rig

import (
	"testing"

	"labhand/schema/jsontree"
)

// Preview returns the dry run of a call, given as a tool and its name=value arguments.
func (l *Labhand) Preview(tb testing.TB, call ...string) Reply {
	tb.Helper()
	text := l.Run(tb, append([]string{"call", "--dry-run", "--json"}, call...)...)
	value, err := jsontree.Parse([]byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return Reply{Text: text, JSON: value}
}
