package redact

import "strings"

// labelled reads what follows a word that names a secret.
func (s *Scanner) labelled(w Span, l label) int {
	line := s.line
	closed := skip(near(line, w.End), w.End, func(c byte) bool { return isQuote(c) || among(c, `\*]`) })
	i := skip(line, closed, isBlank)
	quoted := strings.ContainsAny(line[w.End:closed], `"'`)
	v := value{label: l, name: w, inData: quoted, setting: s.beginsLine(w)}
	if l >= token && oneOf(line[s.previous.Start:s.previous.End], "name", "key", "target") && at(line, s.previous.End) != ' ' {
		s.pairFor = 3
	}
	switch rest := line[i:]; {
	case hasAnyPrefix(rest, "==", "::", "://"):
		return 0
	case hasAnyPrefix(rest, "=>", ":="):
		return s.assigned(i+2, v)
	case hasAnyPrefix(rest, "="):
		v.spaced = i > closed
		return s.assigned(i+1, v)
	case hasAnyPrefix(rest, "%3D", "%3d"):
		return s.assigned(i+3, v)
	case hasAnyPrefix(rest, ":"):
		if at(line, w.Start-1) == '/' && at(line, w.Start-2) != '/' {
			return 0 // the end of a path, or an image's name
		}
		if hasAnySuffix(line[:w.Start], "${") && among(at(rest, 1), "?+") {
			return 0 // ${PASSWORD:?message}
		}
		// In `open "db_password": no such file`, quotes make no JSON.
		v.prose, v.spaced = !quoted || !among(before(line, w.Start), "{,\x00"), true
		return s.assigned(i+1, v)
	case hasAnyPrefix(rest, ">") && (at(line, w.Start-1) == '<' || quoted && s.pairFor > 0):
		return s.element(i+1, l)
	case hasAnyPrefix(rest, ",") && quoted && before(line, w.Start) == '(' && l >= token:
		if i = skip(line, i+1, isBlank); isQuote(at(line, i)) { // define('DB_PASSWORD', '…')
			return s.assigned(i, v)
		}
	case hasAnyPrefix(rest, "(") && l == password && isQuote(at(line, i+1)) && line[w.Start:w.End] == "PASSWORD":
		return s.assigned(i+1, v)
	case i > closed && closed == w.End && l != cookies && at(line, w.Start-1) != '/':
		return s.afterSpace(i, v)
	}
	return 0
}

// before is the byte in front of a name and its opening quote.
func before(line string, start int) byte {
	for start > 0 && (isQuote(line[start-1]) || isBlank(line[start-1]) || line[start-1] == '\\') {
		start--
	}
	return at(line, start-1)
}

// beginsLine reports whether a name stands where a config file has its settings.
func (s *Scanner) beginsLine(w Span) bool {
	return w.Start <= s.indent+1 || s.previous.Start == s.indent && oneOf(s.line[s.previous.Start:s.previous.End], "export", "option", "set", "env")
}

// element reads the text of an XML element.
func (s *Scanner) element(start int, l label) int {
	if strings.HasPrefix(s.line[start:], "<![CDATA[") {
		start += len("<![CDATA[")
	}
	end := skip(s.line, start, func(c byte) bool { return c != '<' && c != '>' })
	if at(s.line, end) == '>' && strings.HasSuffix(s.line[start:end], "]]") {
		end -= len("]]")
	}
	if !hasAnyPrefix(s.line[end:], "</", "]]>") {
		return 0
	}
	return s.take(start, end, l)
}

// afterSpace reads a value that only a space parts from its label, as in SQL and many config files.
// The label may as well be a word of a sentence.
func (s *Scanner) afterSpace(i int, v value) int {
	line, name := s.line, s.line[v.name.Start:v.name.End]
	if v.label >= token {
		s.sentence = v.name.End
	}
	found, quoted := quotedAt(near(line, i), i)
	if !quoted {
		found = Span{i, bareEnd(near(line, i), i, value{})}
	}
	text := line[found.Start:found.End]
	setting := v.setting && endsLine(line, found.End)
	switch {
	case v.label == password && quoted && (name == strings.ToUpper(name) || oneOf(name, "by") || setting || !commonWord(text) && endsLine(line, found.End)):
	case v.label == token && quoted && s.pastScheme(found.Start) > found.Start:
	case v.label == maybeSecret && setting && s.previous.End > 0 && generated(text, 8): // option key '…'
		v.label = token
	case v.label >= token && setting && (quoted || !commonWord(name) && !commonWord(text) && !oneOf(name, "authorization", "credentials", "credential")):
	case v.label == password && generated(text, 6) && !strings.Contains(strings.TrimRight(text, "="), "=") && at(line, found.End-1) != ':':
	case (v.label == token || v.label == maybeSecret && setting) && generated(text, 20) && !strings.ContainsAny(strings.TrimRight(text, "="), "=:"):
	default:
		return 0
	}
	return s.assigned(i, value{label: v.label, name: v.name})
}

// inSentence follows a sentence that has mentioned a secret to where it gives it, as in
// "A temporary password is provided for this session: …" and "the password is …".
func (s *Scanner) inSentence(w Span) int {
	line, word := s.line, s.line[w.Start:w.End]
	closed := skip(near(line, w.End), w.End, isQuote)
	colon := at(line, closed) == ':' && among(at(line, closed+1), " \t\x00")
	switch {
	case w.End-s.sentence > 80, strings.HasSuffix(word, "."),
		oneOf(word, "failed", "failure", "error", "invalid", "expired", "not", "rejected", "denied", "incorrect", "mismatch", "from", "by"),
		colon && oneOf(word, "user", "username", "id", "name", "file", "path", "client", "host", "account", "device", "fingerprint", "at", "in"):
		s.sentence = 0
		return 0
	case !colon && !oneOf(word, "is") && (!oneOf(word, "to") || !oneOf(line[s.previous.Start:s.previous.End], "set", "reset")):
		return 0
	}
	i := skip(near(line, w.End), w.End, func(c byte) bool { return isBlank(c) || isQuote(c) || among(c, ":*") })
	if i == len(line) && colon {
		s.awaited = awaited{lines: 3}
		return 0
	}
	end := bareEnd(near(line, i), i, value{})
	end = i + len(strings.TrimRight(line[i:end], ".*"))
	if colon {
		s.sentence = 0
	}
	if !generated(line[i:end], 6) {
		return 0
	}
	s.sentence = 0
	return s.take(i, end, token)
}

func (s *Scanner) bearer(w Span) int {
	start := skip(s.line, w.End, isBlank)
	end := skip(s.line, start, func(c byte) bool { return isName(c) || isBase64(c) || c == '~' })
	if text := s.line[start:end]; start == w.End || !generated(text, 16) && (len(text) < 16 || strings.ContainsAny(text, "=/")) {
		return 0
	}
	return s.take(start, end, token)
}

// cookies hides the value of each cookie, and leaves names and attributes.
func (s *Scanner) cookies(i int) int {
	for line := s.line; ; {
		nameEnd := skip(line, i, isName)
		if at(line, nameEnd) != '=' {
			return i
		}
		value, quoted := quotedAt(line, nameEnd+1)
		end := min(len(line), value.End+1)
		if !quoted || !isAlnum(at(line, value.Start)) {
			end = skip(line, nameEnd+1, func(c byte) bool { return !isBlank(c) && !isQuote(c) && !among(c, `;,]\`) })
			value = Span{nameEnd + 1, end}
		}
		if !oneOf(line[i:nameEnd], "path", "domain", "expires", "max-age", "samesite") && value.End-value.Start >= 6 {
			s.take(value.Start, value.End, token)
		}
		if at(line, end) != ';' {
			return max(end, value.End)
		}
		i = skip(line, end+1, isBlank)
	}
}
