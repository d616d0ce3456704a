package rig

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"labhand/schema/jsontree"
)

// Match checks a value against a pattern, which is JSON with these meanings:
//
//	{"a": 1}       an object with at least these keys
//	null           absent or null
//	[1, 2]         exactly these items, in order
//	["...", 1, 2]  at least these items, in any order
//	["!", 1, 2]    none of these items; the array may be absent
//	"*"            any value
//	"~re"          a string that the regular expression matches
//	">1", "1..5"   a number in that range; also "<", ">=" and "<="
func Match(pattern string, value jsontree.Value) error {
	want, err := jsontree.Parse([]byte(pattern))
	if err != nil {
		return fmt.Errorf("the pattern %s: %w", pattern, err)
	}
	return match(want, value, "result")
}

func match(want, got jsontree.Value, path string) error {
	switch {
	case want.Kind == jsontree.Object && got.Kind == jsontree.Object:
		for _, m := range want.Members {
			if err := match(m.Value, got.Get(m.Key), path+"."+m.Key); err != nil {
				return err
			}
		}
		return nil
	case want.Kind == jsontree.Array:
		return matchArray(want.Items, got, path)
	case want.IsNull() && got.IsNull(), !got.IsNull() && matchScalar(want, got):
		return nil
	default:
		return fmt.Errorf("%s is %.300s, want %s", path, got.JSON(), want.JSON())
	}
}

func matchArray(want []jsontree.Value, got jsontree.Value, path string) error {
	if len(want) > 0 && (want[0].Text == "..." || want[0].Text == "!") {
		for _, item := range want[1:] {
			found := slices.ContainsFunc(got.Items, func(other jsontree.Value) bool { return match(item, other, path) == nil })
			if found && want[0].Text == "!" {
				return fmt.Errorf("%s holds %s", path, item.JSON())
			} else if !found && want[0].Text == "..." {
				return fmt.Errorf("%s lacks %s", path, item.JSON())
			}
		}
		return nil
	}
	if got.Kind != jsontree.Array || len(got.Items) != len(want) {
		return fmt.Errorf("%s is %.300s, want an array of %d", path, got.JSON(), len(want))
	}
	for i := range want {
		if err := match(want[i], got.Items[i], fmt.Sprintf("%s[%d]", path, i)); err != nil {
			return err
		}
	}
	return nil
}

func matchScalar(want, got jsontree.Value) bool {
	if want.Kind == jsontree.String && want.Text == "*" {
		return true
	}
	if expression, ok := strings.CutPrefix(want.Text, "~"); ok {
		return got.Kind == jsontree.String && regexp.MustCompile(expression).MatchString(got.Text)
	}
	if n, err := strconv.ParseFloat(got.Text, 64); err == nil && got.Kind == jsontree.Literal && want.Kind == jsontree.String {
		return inRange(want.Text, n)
	}
	return want.Kind == got.Kind && want.Kind != jsontree.Object && want.Text == got.Text
}

func inRange(bounds string, n float64) bool {
	if low, high, ok := strings.Cut(bounds, ".."); ok {
		return inRange(">="+low, n) && inRange("<="+high, n)
	}
	number := strings.TrimLeft(bounds, "<>=")
	bound, err := strconv.ParseFloat(number, 64)
	operator := strings.TrimSuffix(bounds, number)
	return err == nil && (n < bound && strings.Contains(operator, "<") || n > bound && strings.Contains(operator, ">") || n == bound && strings.Contains(operator, "="))
}

// Pairs maps the first word of each line to the rest of it.
func Pairs(text string) map[string]string {
	pairs := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		pairs[key] = value
	}
	return pairs
}
