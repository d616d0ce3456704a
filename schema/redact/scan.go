package redact

import "strings"

// Scanner finds the secrets that their shape or their label gives away. It takes the lines of one
// text in order, and remembers what earlier lines have begun.
type Scanner struct {
	// Shown, if set, picks the names that label no secret, whatever they look like.
	Shown func(name string) bool

	key     keyState
	block   block
	awaited awaited
	// pairFor counts the lines on which a "value" still belongs to a secret "name".
	pairFor int
	command Command

	line  string
	spans []Span
	// base is where the line begins in the text, and indent where its first word begins.
	base, indent int
	// previous is the word before the one being read.
	previous Span
	// sentence is where a secret was last mentioned on this line, or 0.
	sentence int
}

// Text appends the secrets of a whole text.
func (s *Scanner) Text(spans []Span, text string) []Span {
	// One line alone may be a row of a certificate, whose other rows have been seen already.
	s.key.public = !strings.Contains(text, "\n")
	s.spans = spans
	var before Span
	for line := range strings.Lines(text) {
		if s.scan(line); s.key.endedUnseen {
			s.spans = append(s.spans, lastRowOfKey(text, before))
		}
		before = Span{s.base, s.base + len(line)}
		s.base += len(line)
	}
	return s.spans
}

// Next appends the secrets of the next entry of a log, which may itself have several lines.
func (s *Scanner) Next(spans []Span, entry string) []Span {
	s.spans, s.base = spans, 0
	for line := range strings.Lines(entry) {
		s.scan(line)
		s.base += len(line)
	}
	return s.spans
}

func (s *Scanner) hide(start, end int) {
	// Two rules often find the same secret.
	if span, n := (Span{s.base + start, s.base + end}), len(s.spans); start < end && (n == 0 || s.spans[n-1] != span) {
		s.spans = append(s.spans, span)
	}
}

func (s *Scanner) scan(line string) {
	line = strings.TrimRight(line, " \t\r\n")
	s.line, s.previous, s.sentence, s.key.endedUnseen = line, Span{}, 0, false
	if line == "" {
		return
	}
	s.indent = skip(line, len(line)-len(strings.TrimPrefix(line, "\uFEFF")), func(c byte) bool { return isBlank(c) || among(c, "-#;*") })
	s.pairFor = max(0, s.pairFor-1)
	s.keys()
	for i := s.continued(); i < len(line); {
		switch c := line[i]; {
		case isName(c):
			word := Span{i, skip(line, i, isName)}
			i = max(word.End, s.word(word))
			s.previous = word
		case c == ':':
			i = max(i+1, s.colon(i))
		case c == '$' || c == '{':
			i = max(i+1, s.hash(i))
		case c == '\\' && among(at(line, i+1), "nrt") && !isLower(at(line, i-1)|0x20) && at(line, i-1) != '\\':
			i += 2
		case c == '|' || c == ';' || c == '&':
			s.command = Command{}
			i++
		default:
			i++
		}
	}
	// A command goes on after a backslash, and in a list of one argument to a line.
	if first := skip(line, 0, isBlank); !hasAnySuffix(line, `\`, `",`) && !strings.HasPrefix(line[first:], "- ") {
		s.command = Command{}
	}
}

// word reads what a word introduces. Like the scanner's other steps, it returns where the scan goes
// on, which is past any secret that it found, or 0.
func (s *Scanner) word(w Span) int {
	text := s.line[w.Start:w.End]
	if end := s.tokenByShape(w); end > 0 {
		return end
	}
	if end := s.argument(w); end > 0 {
		return end
	}
	previous := s.line[s.previous.Start:s.previous.End]
	l := labelOf(text)
	switch {
	case l == maybeSecret && s.previous.End+1 == w.Start && s.line[s.previous.End] == ' ' && oneOf(text, "key"):
		l = labelOf(previous + "_" + text) // API Key
	case l == maybeSecret && qualified(text) && text == strings.ToUpper(text):
		l = token
	case l != unlabelled:
	case oneOf(text, "name"):
		s.pairFor = 0
	case s.pairFor > 0 && oneOf(text, "value"):
		s.pairFor, l = 0, password
	case oneOf(text, "by") && (oneOf(previous, "identified") || hasAnySuffix(previous, "_password")):
		l = password
	case oneOf(text, "bearer"):
		return s.bearer(w)
	case s.sentence > 0:
		return s.inSentence(w)
	}
	if l == unlabelled || s.Shown != nil && s.Shown(text) {
		return 0
	}
	return s.labelled(w, l)
}
