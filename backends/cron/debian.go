package cron

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// This file has what Debian's cron is stricter about than the library that reads a schedule.

var foreignSchedule = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\?|(?:^|[ ,])\w+/`) })

// chokesOn says why the daemon gives a file up at a line that is no job, or whatever its schedule.
func (d daemon) chokesOn(line string) string {
	const maxLineBytes = 1000
	trimmed := strings.TrimSpace(line)
	set := setting().FindStringSubmatch(trimmed)
	switch {
	case d.kind != debian, strings.HasPrefix(trimmed, "#"):
		return ""
	case trimmed == "" && strings.Contains(line, "\r"):
		return "an empty line ends in a carriage return, as Windows saves it"
	case set == nil:
		if _, command := cutWords(trimmed, 6); len(command) >= maxLineBytes {
			return "its command is longer than cron takes"
		}
	case strings.HasPrefix(set[2], `"`) || strings.HasPrefix(set[2], "'"):
		if len(set[2]) < 2 || strings.Index(set[2][1:], set[2][:1]) != len(set[2])-2 {
			return "a variable's quote is not closed, or something follows it"
		}
	}
	return ""
}

func runsBackwards(schedule string) bool {
	number := func(word string) int {
		for first, names := range []string{"sun mon tue wed thu fri sat", "jan feb mar apr may jun jul aug sep oct nov dec"} {
			if i := slices.Index(strings.Fields(names), strings.ToLower(word)); i >= 0 {
				return first + i
			}
		}
		n, _ := strconv.Atoi(word) // the schedule is valid
		return n
	}
	return slices.ContainsFunc(strings.FieldsFunc(schedule, func(r rune) bool { return strings.ContainsRune(" ,/", r) }), func(part string) bool {
		from, to, isRange := strings.Cut(part, "-")
		return isRange && number(from) > number(to)
	})
}
