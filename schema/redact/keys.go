package redact

import "strings"

const (
	// A key's rows are at least this wide, but for the last.
	minRowBytes = 32
	// maxStrayLines is how many other lines may come between two rows of a key.
	maxStrayLines = 8
)

// keyState follows PEM blocks.
type keyState struct {
	// open counts down the lines on which a private key's next row may come.
	open int
	// column is where its last row began, plus 1.
	column int
	// public is set inside a block that is no secret, such as a certificate.
	public bool
	// endedUnseen is set on a line that ends a private key of which no row was seen.
	endedUnseen, seen bool
}

func privateBlock(title string) bool {
	return strings.Contains(title, "PRIVATE KEY") || strings.Contains(title, "Static key") || strings.Contains(title, "tls-crypt")
}

// keys hides the rows of private keys, and leaves their BEGIN and END lines.
func (s *Scanner) keys() {
	line, k := s.line, &s.key
	if strings.HasPrefix(line, "Private-Lines: ") { // PuTTY
		*k = keyState{open: maxStrayLines}
		return
	}
	from := 0
	for i := 0; ; {
		n := strings.Index(line[i:], "-----")
		if n < 0 {
			break
		}
		marker := i + n
		i = skip(line, marker, func(c byte) bool { return c == '-' })
		title, _, whole := strings.Cut(near(line, i)[i:], "-----")
		begins := strings.HasPrefix(title, "BEGIN ")
		if !whole || !begins && !strings.HasPrefix(title, "END ") {
			continue
		}
		private := privateBlock(title)
		if private && !begins && from > 0 && k.open > 0 {
			s.rowsInLine(from, marker, 1)
		} else if private && !begins || k.open > 0 {
			s.rowsInLine(from, marker, minRowBytes)
		}
		if *k = (keyState{public: begins && !private, endedUnseen: private && !begins && !k.seen && from == 0}); begins && private {
			k.open = maxStrayLines
		}
		i += len(title) + len("-----")
		from = i
	}
	switch first := skip(line, 0, isBlank); {
	case from > 0:
		if k.open > 0 {
			s.rowsInLine(from, len(line), minRowBytes/2)
		}
	case k.open > 0:
		s.row(first)
	case k.public:
		k.public = all(line[strings.LastIndexByte(line, ' ')+1:], isBase64)
	case fullRow(line[first:]):
		// The text begins in the middle of what may be a key.
		s.row(first)
	}
}

// fullRow knows the widths to which OpenSSL, OpenSSH and base64 wrap. A digest in hex is no row.
func fullRow(text string) bool {
	return (len(text) == 64 || len(text) == 70 || len(text) == 76) && all(text, isBase64) && !IsPath(text) &&
		text != strings.ToLower(text) && text != strings.ToUpper(text)
}

// rowsInLine hides rows that spaces or escaped line breaks part, if the first has minBytes.
func (s *Scanner) rowsInLine(from, to, minBytes int) {
	line, found := s.line[:to], Span{}
	for i := from; i < to; i++ {
		if line[i] == '\\' && among(at(line, i+1), "nr") {
			i++
		} else if end := skip(line, i, isBase64); end > i {
			if found.End == 0 && end-i >= minBytes {
				found.Start = i
			} else if found.End == 0 {
				i = end - 1
				continue
			}
			found.End, i = end, end-1
		} else if found.End > 0 && minBytes > 1 && !among(line[i], ` \`) {
			break
		}
	}
	if !strings.HasPrefix(s.line[max(0, found.Start-1):], Mark) {
		s.hide(found.Start, found.End)
	}
}

// row hides a key's row, which may stand behind a log's prefix or inside its JSON.
func (s *Scanner) row(first int) {
	line, k := s.line, &s.key
	var longest, aligned Span
	for i := first; i < len(line); i++ {
		run := Span{i, skip(line, i, isBase64)}
		if run.End-run.Start > longest.End-longest.Start {
			longest = run
		}
		if run.Start < k.column && k.column <= run.End && (run.End == len(line) || !isBlank(line[run.End])) {
			aligned = Span{k.column - 1, run.End}
		}
		i = run.End
	}
	switch alone := longest == (Span{first, len(line)}); {
	case longest.End-longest.Start >= minRowBytes && !strings.Contains(line, "DEK-Info"), alone && !k.seen:
		s.hide(longest.Start, longest.End)
		k.open, k.column, k.seen = maxStrayLines, longest.Start+1, true
	case alone, aligned.End > 0 && k.column > first+1:
		if alone {
			aligned = longest
		}
		s.hide(aligned.Start, aligned.End)
		k.open = 0 // a short row is the last
	default:
		k.open--
	}
}

// lastRowOfKey is the line before an END, where a text begins with a key's last, short row.
func lastRowOfKey(text string, line Span) Span {
	end := line.Start + len(strings.TrimRight(text[line.Start:line.End], " \r\n"))
	if start := skip(text[:end], line.Start, isBlank); all(text[start:end], isBase64) {
		return Span{start, end}
	}
	return Span{}
}
