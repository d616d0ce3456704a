package files

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"labhand/schema"
	"labhand/schema/redact"
)

// Variables are found by their look and not by parsing, since a broken file is just what an agent is asked to read.
type variablePatterns struct{ services, section, entry, reference, unitSetting *regexp.Regexp }

var variableSyntax = sync.OnceValue(func() variablePatterns {
	return variablePatterns{
		services: regexp.MustCompile(`(?m)^\x{FEFF}?services:`),
		// Also a misspelt key, and the anchor that it merges in.
		section:     regexp.MustCompile(`(?:^|[\s{,])["']?(?:(?:env[a-z]*|x-[\w-]*env[\w-]*)["']?:(?:[ \t]+&\S+)?|[\w-]+:[ \t]+&[\w-]*env[\w-]*)[ \t]*`),
		entry:       regexp.MustCompile(`^([#\s]*)(?:-\s+)?(["']?)([\w.-]+)(["']?)[ \t]*(=|:[ \t\x{A0}]+|:$)`),
		reference:   regexp.MustCompile(`^(?:\$[A-Z_][A-Z0-9_]*|\$\{\w+(?::?\?[^}]*)?\}|\*[\w-]+|[|>][+-]?)$`),
		unitSetting: regexp.MustCompile(`(?m)^[ \t#;]*(?:Default)?Environment[ \t]*=((?:.*\\\r?\n)*.*)`),
	}
})

// variableSpans finds the values that a Compose file or a unit sets for its programs, except under harmless names.
func variableSpans(r schema.Redactor, file, text string) []redact.Span {
	text = withLineFeeds(text)
	found := unitVariables(text)
	if name := strings.ToLower(path.Base(file)); matchesAny(name, "*compose*.y*ml*") || matchesAny(name, "*.y*ml*") && variableSyntax().services.MatchString(text) {
		found = append(found, composeVariables(text)...)
	}
	return hiddenOf(r, text, found)
}

// withLineFeeds keeps a text's offsets. YAML and systemd end a line at a lone carriage return too.
func withLineFeeds(text string) string {
	return strings.NewReplacer("\r\n", "\r\n", "\r", "\n").Replace(text)
}

func hiddenOf(r schema.Redactor, text string, variables []redact.Assignment) (spans []redact.Span) {
	for _, v := range variables {
		if r.Env(v.Name, text[v.Value.Start:v.Value.End]) == schema.Redacted {
			spans = append(spans, v.Value)
		}
	}
	return spans
}

// unitVariables lists those of each Environment= line. A word with no name may be the rest of the value before it.
func unitVariables(text string) (found []redact.Assignment) {
	if !strings.Contains(text, "Environment") {
		return nil
	}
	for _, setting := range variableSyntax().unitSetting.FindAllStringSubmatchIndex(text, -1) {
		var name string
		for _, at := range unitWords().FindAllStringIndex(text[setting[2]:setting[3]], -1) {
			word := unquoted(text, redact.Span{Start: setting[2] + at[0], End: setting[2] + at[1]})
			if before, _, named := strings.Cut(text[word.Start:word.End], "="); named {
				name, word.Start = before, word.Start+len(before)+1
			}
			if word = unquoted(text, word); text[word.Start:word.End] != `\` {
				found = append(found, redact.Assignment{Name: name, Value: word})
			}
		}
	}
	return found
}

// unquoted leaves out the spaces and then the quotes at either end.
func unquoted(text string, s redact.Span) redact.Span {
	for _, cutset := range []string{" \t\r\n", `"'`} {
		s.End = s.Start + len(strings.TrimRight(text[s.Start:s.End], cutset))
		s.Start = s.End - len(strings.TrimLeft(text[s.Start:s.End], cutset))
	}
	return s
}

// composeVariables lists the entries under environment, and those anywhere else whose names are in capitals.
func composeVariables(text string) (found []redact.Assignment) {
	// Each is the indentation of what the line may belong to, or -1.
	section, entry, name, literal := -1, -1, "", false
	var end int
	for start := 0; start < len(text); start = end + 1 {
		line, _, _ := strings.Cut(text[start:], "\n")
		end = start + len(line)
		content := strings.TrimSpace(line)
		if content == "" {
			continue
		}
		indent, comment := len(line)-len(strings.TrimLeft(line, " \t")), content[0] == '#'
		if !comment && (indent < section || indent == section && content[0] != '-') {
			section = -1
		}
		v, isEntry := composeEntry(text, redact.Span{Start: start, End: end}, section >= 0)
		switch header := variableSyntax().section.FindStringIndex(line); {
		case entry >= 0 && indent > entry && (literal || !isEntry && !comment):
			found = append(found, redact.Assignment{Name: name, Value: unquoted(text, redact.Span{Start: start, End: end})})
		case isEntry:
			found, entry, name = append(found, v), indent, v.Name
			if literal = strings.ContainsAny(content[len(content)-1:], "|>+-") && v.Value.Start == v.Value.End; comment {
				entry = -1
			}
		case header != nil:
			var items []redact.Span
			if items, end = flowItems(text, start+header[1], end); items == nil && !comment {
				section = indent
			}
			for _, item := range items {
				if v, isEntry := composeEntry(text, item, true); isEntry {
					found = append(found, v)
				}
			}
			entry = -1
		case !comment:
			entry = -1
		}
	}
	return found
}

// composeEntry reads NAME=value or NAME: value. A value that only refers to another is given as empty.
func composeEntry(text string, item redact.Span, anyCase bool) (v redact.Assignment, ok bool) {
	line := strings.TrimRight(text[item.Start:item.End], " \t\r\n")
	m := variableSyntax().entry.FindStringSubmatch(line)
	if m == nil {
		return v, false
	}
	value, capitals := line[len(m[0]):], m[3] == strings.ToUpper(m[3]) && m[3] != strings.ToLower(m[3])
	quote := m[2]
	if m[4] != "" || quote == "" {
		quote = value[:len(value)-len(strings.TrimLeft(value, `"'`))]
	}
	if closing := strings.LastIndex(value, quote); quote != "" && closing > 0 {
		value = value[:closing]
	} else if quote == "" {
		value, _, _ = strings.Cut(value, " #")
	}
	v.Name, v.Value.Start = m[3], item.Start+len(m[0])
	v.Value = unquoted(text, redact.Span{Start: v.Value.Start, End: v.Value.Start + len(value)})
	if value = text[v.Value.Start:v.Value.End]; variableSyntax().reference.MatchString(value) && (quote == "" || value[0] == '$') {
		v.Value.End = v.Value.Start
	}
	if strings.Contains(m[1], "#") {
		// A comment often holds the previous value, and more often a sentence.
		return v, capitals && (m[5] == "=" || !strings.Contains(value, " "))
	}
	return v, capitals || anyCase
}

// flowItems splits a list or mapping in brackets that begins at an offset. It also gives the end of its last line.
func flowItems(text string, at, lineEnd int) (items []redact.Span, end int) {
	if at == len(text) || text[at] != '{' && text[at] != '[' {
		return nil, lineEnd
	}
	depth, start, quote := 0, at+1, byte(0)
	for i := at; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0:
			if c == quote && text[i-1] != '\\' || c == '\n' {
				quote = 0
			}
		case (c == '"' || c == '\'') && strings.ContainsRune(" \t\n,[{:", rune(text[i-1])):
			quote = c
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				rest, _, _ := strings.Cut(text[i:], "\n")
				more, end := laterFlow(text, i, i+len(rest))
				return append(append(items, redact.Span{Start: start, End: i}), more...), end
			}
		case depth == 1 && (c == ',' || c == '\n'):
			items, start = append(items, redact.Span{Start: start, End: i}), i+1
			// Where the bracket is never closed, the next key of the file ends it.
			if next, _, _ := strings.Cut(text[start:], "\n"); c == '\n' && strings.HasSuffix(strings.TrimSpace(next), ":") {
				return items, i
			}
		}
	}
	return append(items, redact.Span{Start: start, End: len(text)}), len(text)
}

// laterFlow is flowItems for the next environment on the same line.
func laterFlow(text string, at, lineEnd int) (items []redact.Span, end int) {
	if header := variableSyntax().section.FindStringIndex(text[at:lineEnd]); header != nil {
		return flowItems(text, at+header[1], lineEnd)
	}
	return nil, lineEnd
}

// Supplied lists the values that later reads will hide, among the texts that an agent gives for a file.
// It goes by the texts and the file's name alone, so that it also serves a call that was refused.
func Supplied(r schema.Redactor, file, old, replacement string) (values []string) {
	for _, text := range []string{old, replacement} {
		spans := hiddenOf(r, text, append(unitVariables(text), composeVariables(text)...))
		if isEnvName(file) {
			spans = r.EnvFileSpans(text)
		}
		values = append(values, schema.Each(spans, func(s redact.Span) string { return text[s.Start:s.End] })...)
	}
	// What takes the place of a hidden value has no label of its own.
	if before, after := sharedEnds(old, replacement); strings.Contains(old, schema.Redacted) {
		values = append(values, replacement[before:len(replacement)-after])
	}
	return values
}
