package schema

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

var ansiCodes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])`)
})

// Text makes text from a backend fit to be filtered, cut and returned: valid UTF-8, without
// terminal codes and without secrets. Filtering first would reveal a secret letter by letter.
func Text(ctx context.Context, raw string) string { return RedactorOf(ctx).Text(plain(raw)) }

func plain(raw string) string {
	text := strings.ToValidUTF8(raw, "\uFFFD")
	if strings.Contains(text, "\x1b") {
		text = ansiCodes().ReplaceAllString(text, "")
	}
	return text
}

// Cut shortens text to about limit bytes, and says how much is gone. That includes what an earlier cut took.
func Cut(text string, limit int) string {
	const marker, markerBytes = "…[cut %d bytes]", len("…[cut 000 bytes]")
	if len(text) <= limit+markerBytes {
		return text
	}
	var earlier int
	if i := strings.LastIndex(text, "…[cut "); i >= 0 {
		if _, err := fmt.Sscanf(text[i:], marker, &earlier); err == nil && earlier > 0 && text[i:] == fmt.Sprintf(marker, earlier) {
			text = text[:i]
		} else {
			earlier = 0
		}
	}
	limit = min(limit, len(text))
	for limit > 0 && limit < len(text) && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + fmt.Sprintf(marker, len(text)-limit+earlier)
}

// Printable escapes control, bidirectional and invisible characters, so that text shown to a
// person cannot move the cursor, start a line of its own or read in another order than it runs.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// Contains reports whether text holds part, in any case. An empty part is in every text.
func Contains(text, part string) bool {
	return part == "" || strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

// Matches is the meaning of a list's name filter: a glob if it has * or ?, otherwise a part of
// the name, in any case.
func Matches(name, filter string) bool {
	if strings.ContainsAny(filter, "*?") {
		return Glob(strings.ToLower(filter), strings.ToLower(name))
	}
	return Contains(name, filter)
}

// Glob matches the whole of text. * stands for any run of characters, slashes and line breaks
// too, and ? for one. Nothing else is special.
func Glob(pattern, text string) bool {
	p, t := []rune(pattern), []rune(text)
	i, j, star, resume := 0, 0, -1, 0
	for j < len(t) {
		switch {
		case i < len(p) && p[i] == '*':
			star, resume = i, j
			i++
		case i < len(p) && (p[i] == '?' || p[i] == t[j]):
			i++
			j++
		case star >= 0:
			resume++
			i, j = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(string(p[i:]), "*") == ""
}

// Count writes a number with its noun: "1 container", "3 containers".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Round keeps one decimal, or two significant digits of a value under 1, so that a small
// amount never reads as none.
func Round(x float64) float64 {
	if math.Abs(x) >= 1 {
		return math.Round(x*10) / 10
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 2, 64), 64)
	return rounded
}

// Number is any count that a backend reports.
type Number interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~float64
}

// MB converts bytes for a field named _mb. The unit is 2^20 bytes.
func MB[N Number](bytes N) float64 { return Round(float64(bytes) / (1 << 20)) }

// GB converts bytes for a field named _gb. The unit is 2^30 bytes.
func GB[N Number](bytes N) float64 { return Round(float64(bytes) / (1 << 30)) }

// Percent is part's share of whole, or nil when the whole is unknown.
func Percent[N Number](part, whole N) *float64 {
	if whole <= 0 {
		return nil
	}
	return new(Round(100 * float64(part) / float64(whole)))
}
