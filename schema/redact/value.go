package redact

import "strings"

// value says how a value was introduced.
type value struct {
	label label
	name  Span
	// inData is set after a quoted name, as in JSON.
	inData bool
	// setting is set where the name begins its line.
	setting bool
	// spaced is set for "name = value" and "name: value", where a value may hold spaces.
	spaced bool
	// prose is set after a colon, which a message may follow as well as a value.
	prose bool
}

// take hides a value, unless it is none.
func (s *Scanner) take(start, end int, l label) int {
	text := s.line[start:end]
	if text == Mark {
		return end
	}
	if l == maybeSecret && (!generated(text, 16) || strings.ContainsAny(text, ":/") && !all(text, isBase64)) || noSecret(text) {
		return 0
	}
	s.hide(start, end)
	return end
}

// assigned reads the value that follows a separator.
func (s *Scanner) assigned(i int, v value) int {
	line, glued := s.line, !isBlank(at(s.line, i))
	if strings.HasPrefix(line[i:], "** ") {
		i += len("**")
	}
	i = skip(line, i, isBlank)
	if v.label >= token && s.opens(i, v) {
		return len(line)
	}
	if at(line, i) == '[' && !strings.HasPrefix(line[i:], Mark) {
		if _, quoted := quotedAt(near(line, i), skip(line, i+1, isBlank)); quoted {
			return s.list(i+1, v)
		}
		i++ // as Go prints a header
		glued = false
	}
	if found, quoted := quotedAt(line, i); quoted {
		return s.quoted(found, v)
	}
	switch start := s.pastScheme(i); {
	case v.label == cookies:
		return s.cookies(i)
	case start > i:
		i, v = start, value{label: v.label}
	case !glued && !v.spaced && !v.setting && at(line, v.name.End) == '=' && strings.Contains(line[i:skip(near(line, i), i, func(c byte) bool { return !isBlank(c) })], "="):
		return 0 // password= user=bob
	case among(at(line, i), "{&,;") && (at(line, i) != '{' || !isUpper(at(line, i+1))) && !v.setting, at(line, i) == '{' && v.spaced:
		return 0
	}
	// The verdict needs only the start of a value, and only one that is hidden is read to its end.
	end := bareEnd(near(line, i), i, v)
	if strings.HasPrefix(line[i:], Mark) {
		return i + len(Mark)
	}
	if !s.isValue(Span{i, end}, v, glued) || s.take(i, end, v.label) == 0 {
		return 0
	}
	end = bareEnd(line, i, v)
	if v.label == password && v.setting && v.spaced && !v.inData {
		end = phraseEnd(line, end)
	}
	s.hide(i, end)
	return end
}

// isValue tells a bare value from the rest of a message, a tag or a port.
func (s *Scanner) isValue(found Span, v value, glued bool) bool {
	text, name := s.line[found.Start:found.End], s.line[v.name.Start:v.name.End]
	switch {
	case text == "", hasAnyPrefix(text, "http://", "https://"), oneOf(name, "pwd") && text[0] == '/', text == "<not" || text == "(not":
		return false
	case !v.prose:
		return true
	case name == "PASS", name == "NOPASSWD", name == "passwd" && (commonWord(text) || oneOf(text, "files", "compat", "chauthtok")):
		return false // a test's verdict, a tag of sudo's, or the program
	case glued:
		version := all(strings.TrimPrefix(text, "v"), func(c byte) bool { return isDigit(c) || c == '.' }) && (len(text) <= 5 || strings.Contains(text, "."))
		return !version && text[0] != '/' && !oneOf(text, "latest", "stable", "main", "edge", "dev", "nightly", "alpine", "ro", "rw")
	case strings.HasSuffix(text, ":"):
		return false
	case generated(text, 6):
		return true
	case !v.setting && (text == strings.ToUpper(text) && all(text, isLetter) || strings.Contains(text, "_") || hasAnySuffix(text, "Error", "Exception")):
		return false // an error's code
	case endsLine(s.line, found.End):
		return v.setting || v.label == password && !oneOf(text, "incorrect", "mismatch", "timeout", "ok", "set") ||
			!commonWord(strings.TrimRight(text, "."))
	default:
		word := strings.TrimRight(text, ".")
		return v.label == password && !commonWord(word) && (v.setting || !all(word, func(c byte) bool { return isLetter(c) || c == '\'' || c == '-' }))
	}
}

func (s *Scanner) quoted(found Span, v value) int {
	if v.label == cookies {
		return s.cookies(found.Start)
	}
	return s.take(min(s.pastScheme(found.Start), found.End), found.End, v.label)
}

// list reads the strings of an array.
func (s *Scanner) list(i int, v value) (end int) {
	for {
		found, quoted := quotedAt(s.line, skip(s.line, i, isBlank))
		if !quoted {
			return end
		}
		end = max(end, s.quoted(found, v))
		if i = skip(s.line, found.End, func(c byte) bool { return isQuote(c) || c == '\\' }); at(s.line, i) != ',' {
			return end
		}
		i++
	}
}

// pastScheme skips the scheme of an Authorization header.
func (s *Scanner) pastScheme(i int) int {
	end := skip(near(s.line, i), i, isLetter)
	if scheme := s.line[i:end]; at(s.line, end) == ' ' && oneOf(scheme, "basic", "bearer", "token", "apikey", "bot", "negotiate", "ntlm", "sso-key") {
		if !commonWord(s.line[end+1 : skip(near(s.line, end), end+1, isAlnum)]) {
			return end + 1
		}
	} else if at(s.line, end) == '=' && strings.HasSuffix(scheme, "APIToken") { // Proxmox
		return end + 1
	}
	return i
}

// quotedAt returns the inside of the quoted string at i, which may have the escaped quotes of JSON
// inside JSON, or be an SQL literal. One that is never closed runs to the end of the line.
func quotedAt(line string, i int) (Span, bool) {
	if among(at(line, i), "NnEb") && at(line, i+1) == '\'' {
		i++
	}
	open := skip(line, i, func(c byte) bool { return c == '\\' })
	quote, escapes := at(line, open), open-i
	if !isQuote(quote) || escapes > 3 {
		return Span{}, false
	}
	for j, slashes := open+1, 0; j < len(line); j++ {
		switch c := line[j]; {
		case c == '\\':
			slashes++
			continue
		case c == '\'' && quote == c && at(line, j+1) == c:
			j++
		case c == quote && slashes%(2*escapes+2) == escapes:
			return Span{open + 1, j - escapes}, true
		}
		slashes = 0
	}
	// The quote may close a string that ends in the label, as in "password=",
	return Span{open + 1, len(line)}, open+1 < len(line) && !among(line[open+1], ",)}] ")
}

// bareEnd finds the end of a value without quotes: a space, the end of what encloses it, or the next
// key of a query or connection string.
func bareEnd(line string, start int, v value) int {
	whole := v.setting && (v.spaced && !v.inData || isUpper(at(line, v.name.End-1)))
	end, depth := start, 0
scan:
	for ; end < len(line); end++ {
		switch c, next := line[end], at(line, end+1); {
		case isAlnum(c):
		case isBlank(c), isQuote(c) && (next == 0 || among(next, " ,;:)]}>/") || next == '.' && among(at(line, end+2), " \x00")):
			break scan
		case whole:
		case among(c, "([{"):
			depth++
		case among(c, ")]}") && depth > 0:
			depth--
		case among(c, ")]}") && !isAlnum(next), c == ',' && (v.inData || isQuote(next)), c == '\\' && (isQuote(next) || next == 'n' || next == 'r'),
			c == '<' && next == '/', among(c, "&;,") && pairAt(line, end+1), hasAnyPrefix(line[end:], "%26", `\u0026`):
			break scan
		}
	}
	return start + len(strings.TrimRight(line[start:end], ",;"))
}

// pairAt reports whether "name=" or "Two Words=" begins at i.
func pairAt(line string, i int) bool {
	end := skip(line[:min(len(line), i+40)], i, func(c byte) bool { return isName(c) || c == ' ' })
	return isLetter(at(line, i)) && at(line, end) == '='
}

// phraseEnd extends a setting's value over further words, up to a comment or another setting.
func phraseEnd(line string, end int) int {
	for isBlank(at(line, end)) {
		start := skip(line, end, isBlank)
		next := skip(line, start, func(c byte) bool { return !isBlank(c) })
		if word := line[start:next]; word == "" || among(word[0], "#;([|") || strings.ContainsAny(word, "=:") {
			break
		}
		end = next
	}
	return end
}

// endsLine reports whether only punctuation, or a comment, follows a value.
func endsLine(line string, end int) bool {
	i := skip(near(line, end), end, func(c byte) bool { return isBlank(c) || isQuote(c) || among(c, `,;)]}\`) })
	return i == len(line) || line[i] == '#' || at(line, end) == '"'
}
