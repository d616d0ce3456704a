package redact

import "strings"

// maxBlockLines ends a block whose end was lost, as in a log that was cut.
const maxBlockLines = 200

// block is a value of several lines: a YAML block, or one between triple quotes.
type block struct {
	lines int
	// A YAML block's lines are blank in these columns. What comes before may be a log's prefix.
	margin Span
	quotes string
}

// awaited is a value that a line has announced and not given.
type awaited struct {
	lines int
	// A value that is indented past column is certain. Any other has to look like a secret.
	column   int
	indented bool
	// argument is set after a flag, in a list of one argument to a line.
	argument bool
}

// opens notes a value that begins on the next line.
func (s *Scanner) opens(i int, v value) bool {
	rest := strings.TrimPrefix(s.line[i:], "!vault ")
	switch {
	case rest == "":
		if v.spaced {
			s.awaited = awaited{lines: 1, column: v.name.Start, indented: v.setting}
		}
	case among(rest[0], "|>") && v.spaced && endsLine(rest, skip(rest, 1, func(c byte) bool { return isDigit(c) || c == '-' || c == '+' })):
		start := v.name.Start
		if v.inData {
			start--
		}
		s.block = block{lines: maxBlockLines, margin: Span{len(strings.TrimRight(s.line[:max(0, start)], " -")), max(0, start) + 1}}
	case rest == "[":
		s.block = block{lines: maxBlockLines, quotes: "]"}
	case hasAnyPrefix(rest, `"""`, `'''`) && v.setting:
		s.block = block{lines: maxBlockLines, quotes: rest[:3]}
		s.inQuotes(i + 3)
	default:
		return false
	}
	return true
}

// continued hides what belongs to a value that an earlier line began, and returns where it ends.
func (s *Scanner) continued() int {
	line, first := s.line, skip(s.line, 0, isBlank)
	if s.block.lines > 0 {
		s.block.lines--
		switch m := s.block.margin; {
		case s.block.quotes == "]" && isQuote(line[first]):
			return s.list(first, value{label: token})
		case len(s.block.quotes) == 3:
			return s.inQuotes(first)
		case s.block.quotes == "" && m.End < len(line) && all(line[m.Start:m.End], isBlank):
			s.hide(skip(line, m.End, isBlank), len(line))
			return len(line)
		}
		s.block = block{}
	}
	if s.awaited.lines == 0 {
		return 0
	}
	a, start := s.awaited, first
	s.awaited.lines--
	item := strings.HasPrefix(line[first:], "- ")
	if item {
		start = skip(line, first+1, isBlank)
	}
	found, quoted := quotedAt(line, start)
	if !quoted {
		found = Span{start, len(strings.TrimRight(line, ` \`))}
	}
	text := line[found.Start:max(found.Start, found.End)]
	switch nested := strings.Contains(text, ": ") || strings.HasSuffix(text, ":") || !endsLine(line, found.End); {
	case nested || text == "" || among(text[0], "#{["):
		return 0
	case a.argument && text[0] != '-', a.indented && first > a.column && !item, generated(text, 8) && !strings.Contains(strings.TrimRight(text, "="), "="):
		if s.awaited.lines = 0; item && !a.argument {
			s.awaited.lines = 1 // the list may go on
		}
		return s.take(found.Start, found.End, token)
	default:
		return 0
	}
}

func (s *Scanner) inQuotes(start int) int {
	end := len(s.line)
	if i := strings.Index(s.line[start:], s.block.quotes); i >= 0 {
		end, s.block = start+i, block{}
	}
	s.hide(start, end)
	return end
}
