package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"labhand/backends/machine"
	"labhand/schema"
	"labhand/schema/redact"
)

// Match is a line that a search found.
type Match struct {
	Path string
	Line
}

// Cursor continues a search after this match.
func (m Match) Cursor() string { return strconv.Itoa(m.Number) + ":" + m.Path }

// Found is the result of a search, by path and line.
type Found struct {
	Matches []Match
	More    bool
	Skipped []schema.Skipped
}

// Search finds lines in the text files under a directory, or in one file. The host's grep picks the
// files, and the lines are matched here, after redaction. Nothing in the result depends on a file
// that grep picked for a hidden value alone.
func (c *Client) Search(ctx context.Context, p Place, q Query) (found Found, err error) {
	var after Match
	if q.Cursor != "" {
		number, file, _ := strings.Cut(q.Cursor, ":")
		if after.Number, err = strconv.Atoi(number); err != nil || !within(file, p.Path) {
			return found, schema.Errorf(schema.Invalid, "cursor is not one that this search gave")
		}
		after.Path = file
	}
	owners := c.newOwners()
	search := func(ctx context.Context, file Place) ([]Match, error) {
		s := fileSearch{contains: q.Contains, wanted: q.Limit + 1}
		if file.Path == after.Path {
			s.after = after.Number
		}
		return s.run(ctx, c, file, owners)
	}
	if p.Type == TypeFile {
		found.Matches, err = search(ctx, p)
		return found.limited(q.Limit), err
	}
	names, skipped, err := c.candidates(ctx, p.Path, q.Contains)
	found.Skipped = skipped
	names = schema.Where(names, func(name string) bool {
		file := path.Join(p.Path, name)
		return file >= after.Path && c.forbidden(file) == "" && schema.Permits(ctx, schema.Object{Name: file}) == nil
	})
	for size := 4; err == nil && len(names) > 0 && len(found.Matches) <= q.Limit; size = min(2*size, 32) {
		batch := names[:min(size, len(names))]
		names = names[len(batch):]
		entries, listErr := c.entries(ctx, p.Path, append(schema.Each(batch, func(name string) any { return name }), "-maxdepth", 0, "-type", "f")...)
		each, errs := schema.Map(ctx, 4, schema.Each(entries, func(e Entry) Place { return Place{Entry: e} }), search)
		found.Matches = append(found.Matches, slices.Concat(each...)...)
		// What is refused, binary or gone is no part of a search.
		err = cmp.Or(schema.Where(append(errs, listErr), func(err error) bool {
			return !errors.Is(err, errRefused) && !schema.Is(err, schema.Invalid) && !schema.Is(err, schema.Conflict)
		})...)
	}
	return found.limited(q.Limit), err
}

func (f Found) limited(limit int) Found {
	f.More, f.Matches = len(f.Matches) > limit, f.Matches[:min(limit, len(f.Matches))]
	return f
}

// grepText is the part of a text that grep can look for in any case and encoding: its longest run of ASCII.
func grepText(contains string) string {
	runs := strings.FieldsFunc(contains, func(r rune) bool { return r >= utf8.RuneSelf || r == '\n' })
	return slices.MaxFunc(append(runs, ""), func(a, b string) int { return len(a) - len(b) })
}

// candidates lists, in order, the files that may hold a text. Each name begins with ./
func (c *Client) candidates(ctx context.Context, dir, contains string) (names []string, skipped []schema.Skipped, err error) {
	if err := c.probe(ctx, dir, ""); err != nil {
		return nil, nil, err
	}
	args := []any{grepText(contains)}
	for _, closed := range append([]string{"/proc", "/sys"}, c.private()...) {
		if within(closed, dir) {
			args = append(args, "-path", "./"+strings.TrimLeft(strings.TrimPrefix(closed, dir), "/"), "-prune", "-o")
		}
	}
	// A large file is named unread, so that it is not read twice.
	args = append(args, "-type", "f", "(", "-size", "+32768k")
	for pattern := range strings.FieldsSeq("*.gz " + otherPackings) {
		args = append(args, "-o", "-name", pattern)
	}
	out, err := c.output(ctx, dir, call("enter", dir), call("candidates", append(args, ")", "-print", "-o")...))
	var packed, unreadable, complaints []string
	for line := range strings.Lines(string(out)) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case strings.HasPrefix(line, "find: "), strings.HasPrefix(line, "grep: "):
			complaints = append(complaints, line)
		case !strings.HasPrefix(line, "./"): // the rest of a name with a line break
		case path.Ext(line) == ".gz":
			packed = append(packed, path.Join(dir, line))
		case matchesAny(path.Base(line), otherPackings):
			unreadable = append(unreadable, path.Join(dir, line))
		default:
			names = append(names, line)
		}
	}
	if len(packed) > 0 {
		skipped = append(skipped, schema.Skipped{Source: schema.Count(len(packed), ".gz file"), Reason: "They are searched only when path names one, such as " + slices.Min(packed)})
	}
	if len(unreadable) > 0 {
		skipped = append(skipped, schema.Skipped{Source: schema.Count(len(unreadable), "compressed file"), Reason: "labhand unpacks only .gz, and so not " + slices.Min(unreadable)})
	}
	if len(complaints) > 0 {
		skipped = append(skipped, schema.Skipped{Source: schema.Count(len(complaints), "place") + " below " + dir, Reason: "They can't be read, as in: " + slices.Min(complaints)})
	}
	slices.Sort(names)
	return names, skipped, err
}

// fileSearch finds the first matches in one file after a line.
type fileSearch struct {
	contains      string
	after, wanted int

	*reading
	found []Match
	// clean redacts a run of lines. pending is the start of a line that is still arriving.
	clean   func(string) string
	pending []byte
}

var errEnough = errors.New("enough lines")

func (s *fileSearch) run(ctx context.Context, c *Client, file Place, owners *owners) (_ []Match, err error) {
	if s.reading, err = c.startReading(ctx, file, owners); err != nil || s.size == 0 {
		return nil, err
	}
	if s.whole() || s.size <= overhangBytes {
		lines, _, err := s.window(ctx, 0, s.size, s.contains)
		for _, line := range lines {
			s.add(line)
		}
		return s.found, err
	}
	// Of a large file, the host sends only the lines that may match, and those in which their secrets may begin.
	if _, err := s.fetch(ctx, 0, min(s.size, headBytes)); err != nil {
		return nil, err
	}
	script := "<$OLD "
	if s.packed {
		script = "gzip -dc <$OLD | "
	}
	err = c.run(ctx, file.Path, machine.Script{Text: call("pin", file.Path) + script + call("matches", grepText(s.contains), schema.LogContext), Stdout: s})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return s.found, err
}

func (s *fileSearch) add(line Line) {
	if line.Number > s.after && len(s.found) < s.wanted {
		s.found = append(s.found, Match{s.place.Path, line})
	}
}

// Write takes grep's output.
func (s *fileSearch) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		s.pending = append(s.pending, part[:min(len(part), overhangBytes-len(s.pending))]...)
		if part[len(part)-1] == '\n' {
			s.take(strings.TrimSuffix(string(s.pending), "\n"))
			s.pending = s.pending[:0]
		}
	}
	if len(s.found) == s.wanted {
		return 0, errEnough
	}
	return len(p), nil
}

func (s *fileSearch) take(line string) {
	end := strings.IndexAny(line, ":-")
	if end <= 0 || s.clean == nil {
		s.clean = s.hider.redactor.Log() // -- parts two runs of lines
	}
	if end <= 0 {
		return
	}
	number, _ := strconv.Atoi(line[:end]) // grep wrote it
	text := strings.ReplaceAll(line[end+1:], "\x00", "")
	if s.hider.env || len(s.hider.kept.Spans) > 0 {
		text = redact.Hide(text, s.hider.spans(text))
	}
	if text = s.clean(text); matches(text, s.contains) {
		s.add(Line{Number: number, Text: excerpt(text, s.contains)})
	}
}
