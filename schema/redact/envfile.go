package redact

import "strings"

// Assignment is a variable in an environment file.
type Assignment struct {
	Name string
	// Value leaves out the quotes, and may run over several lines.
	Value Span
	// Commented is set if the line is commented out. It often holds the previous password.
	Commented bool
}

// Assignments reads an environment file of Compose, systemd or a shell. A line that is neither an
// assignment nor a comment is given with no name, since it may be the rest of a value.
func Assignments(text string) []Assignment {
	found := make([]Assignment, 0, strings.Count(text, "\n")+1)
	// systemd ends a line at a lone carriage return too.
	lineEnd := func(i int) int {
		if i = skip(text, i, func(c byte) bool { return c != '\n' && c != '\r' }); strings.HasPrefix(text[i:], "\r\n") {
			i++
		}
		return i
	}
	for i := len(text) - len(strings.TrimPrefix(text, "\uFEFF")); i < len(text); {
		first, end := skip(text, i, isBlank), lineEnd(i)
		start := skip(text, first, func(c byte) bool { return isBlank(c) || c == '#' || c == ';' })
		a := Assignment{Commented: start > first}
		if strings.HasPrefix(text[start:], "export ") {
			start = skip(text, start+len("export "), isBlank)
		}
		nameEnd := skip(text, start, isName)
		sign := skip(text, nameEnd, isBlank)
		// The padding of base64 makes no name of what comes before it.
		padding := nameEnd-start >= 16 && generated(text[start:nameEnd], 16) && !strings.Contains(text[start:nameEnd], "_") && strings.Trim(text[sign:end], "= \r") == ""
		switch {
		case nameEnd > start && !padding && (at(text, sign) == '=' || at(text, sign) == ':' && !a.Commented && isBlank(at(text, sign+1))):
			a.Name, start = text[start:nameEnd], skip(text, sign+1, isBlank)
		case a.Commented:
			start = end
		default:
			start = first
		}
		within := text
		if a.Commented {
			within = text[:end]
		}
		if inside, quoted := quotedAt(within, start); quoted && isQuote(text[start]) && inside.End < len(within) && endsLine(strings.TrimRight(text[:lineEnd(inside.End)], "\r"), inside.End) {
			a.Value, end = inside, lineEnd(inside.End)
		} else {
			for !a.Commented && end < len(text) && hasAnySuffix(text[start:end], `\`, "\\\r") {
				end = lineEnd(end + 1)
			}
			a.Value = Span{start, start + len(strings.TrimRight(text[start:end], " \t\r"))}
		}
		if a.Name != "" || a.Value.End > a.Value.Start {
			found = append(found, a)
		}
		i = end + 1
	}
	return found
}

// Environment lists the NAME=value pairs of an environment file. Its readers differ on whether a
// comment may follow a value, so such a value is listed both ways.
func Environment(text string) []string {
	var pairs []string
	for _, a := range Assignments(text) {
		if value := text[a.Value.Start:a.Value.End]; a.Name != "" && !a.Commented {
			pairs = append(pairs, a.Name+"="+value)
			if short, _, commented := strings.Cut(value, " #"); commented {
				pairs = append(pairs, a.Name+"="+strings.TrimSpace(short))
			}
		}
	}
	return pairs
}

// SecretFile gives the content of a file that is one secret as NAME=value pairs. One of several
// lines is a key or a config, whose secrets have labels, so it gives none.
func SecretFile(text string) []string {
	if text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")); strings.Contains(text, "\n") {
		return nil
	}
	return []string{"SECRET=" + text}
}
