package files

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/schema"
	"labhand/schema/redact"
)

const (
	blockBytes = 4096
	// A window is read with the lines before it, in which a secret may begin, and the rest of its last line.
	contextBytes, overhangBytes = 32 << 10, 64 << 10
	firstWindow, largestWindow  = 32 << 10, 4 << 20
	// searchBytes is how much one read looks through before it returns a cursor.
	searchBytes      = 64 << 20
	maxUnpackedBytes = 256 << 20
	maxLineBytes     = 2000
	// otherPackings are the compressed files that labhand does not unpack.
	otherPackings = "*.xz *.bz2 *.zst"
)

// Line is a line without its secrets and its ending.
type Line struct {
	// Number is 0 where it was not counted.
	Number int
	Text   string

	start, end int64
	crlf       bool
}

// Query says which lines to read.
type Query struct {
	FromEnd  bool
	Contains string
	Limit    int
	Cursor   string
}

// Lines is a part of a file, in the file's order.
type Lines struct {
	Lines   []Line
	FromEnd bool
	// Cursor continues the read. It is empty if nothing is left.
	Cursor string

	inode string
}

// CRLF reports whether one of the lines ends as Windows saves it.
func (l Lines) CRLF() bool {
	return slices.ContainsFunc(l.Lines, func(line Line) bool { return line.crlf })
}

// CursorAt continues after one of the lines.
func (l Lines) CursorAt(i int) string {
	if l.FromEnd {
		return l.cursor(l.Lines[i].start, 0)
	}
	return l.cursor(l.Lines[i].end, l.Lines[i].Number)
}

// cursor has the lines passed, which is 0 when going backwards.
func (l Lines) cursor(offset int64, passed int) string {
	return fmt.Sprintf("%s-%d-%d", l.inode, offset, passed)
}

// IsLog reports whether a file's name says that its end matters most.
func IsLog(file string) bool {
	name := path.Base(file)
	if matchesAny(name, "*.conf *.y*ml *.json *.xml *.ini *.toml *.properties *.journal* [uwb]tmp* lastlog faillog *.db "+otherPackings) {
		return false
	}
	return within(file, "/var/log") || matchesAny(name, "*.log *.log[.\\-]* *[_\\-]log log.* log nohup.out") || matchesAny(path.Base(path.Dir(file)), "log logs")
}

// reading is one file being read in windows.
type reading struct {
	*Client
	place  Place
	hider  hider
	size   int64
	packed bool
}

// Read gives lines of a regular file, which may be packed with gzip. What it costs depends on how
// many are wanted, and not on the file's size.
func (c *Client) Read(ctx context.Context, p Place, q Query) (Lines, error) {
	r, err := c.startReading(ctx, p, c.newOwners())
	if err != nil {
		return Lines{}, err
	}
	return r.lines(ctx, q)
}

func (c *Client) startReading(ctx context.Context, p Place, owners *owners) (*reading, error) {
	r := &reading{Client: c, place: p, size: p.Size, packed: path.Ext(p.Path) == ".gz" && p.Size > 0}
	return r, schema.All(ctx, r.measure, func(ctx context.Context) error {
		owner, err := owners.of(ctx, p)
		if err == nil {
			r.hider, err = c.hiderOf(ctx, p, owner)
		}
		return err
	})
}

func (r *reading) measure(ctx context.Context) error {
	if !r.packed {
		return nil
	}
	out, err := r.output(ctx, r.place.Path, call("pin", r.place.Path), call("unpacked_size", maxUnpackedBytes+1))
	if err != nil {
		return err
	}
	if r.size, err = strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64); err != nil {
		return schema.Errorf(schema.Invalid, "%s is damaged, or not packed with gzip", r.place.Path)
	} else if r.size > maxUnpackedBytes {
		return schema.Errorf(schema.Invalid, "%s unpacks to more than the limit of %d MiB", r.place.Path, maxUnpackedBytes>>20)
	}
	return nil
}

// start tells where a read begins, how many lines come before that, and which way it goes.
func (r *reading) start(q Query) (at int64, passed int, fromEnd bool, err error) {
	if q.Cursor == "" && q.FromEnd {
		return r.size, 0, true, nil
	} else if q.Cursor == "" {
		return 0, 0, false, nil
	}
	inode, rest, _ := strings.Cut(q.Cursor, "-")
	if _, err = fmt.Sscanf(rest, "%d-%d", &at, &passed); err != nil || at < 0 || passed < 0 {
		err = schema.Errorf(schema.Invalid, "cursor is not one that this tool gave")
	} else if inode != r.place.Inode || at > r.size {
		err = schema.Errorf(schema.Conflict, "%s has been rotated or replaced since that cursor", r.place.Path).Hint("Read it again without one")
	}
	return at, passed, passed == 0, err
}

func (r *reading) lines(ctx context.Context, q Query) (Lines, error) {
	at, passed, fromEnd, err := r.start(q)
	if err != nil {
		return Lines{}, err
	}
	result := Lines{FromEnd: fromEnd, inode: r.place.Inode}
	began, left := time.Now(), func() bool { return result.FromEnd && at > 0 || !result.FromEnd && at < r.size }
	for span, searched := int64(firstWindow), int64(0); left() && len(result.Lines) <= q.Limit; span = min(4*span, largestWindow) {
		if deadline, ok := ctx.Deadline(); searched >= searchBytes || ok && searched > 0 && time.Until(deadline) < 2*time.Since(began) {
			result.Cursor = result.cursor(at, passed)
			break
		}
		if r.whole() {
			span = r.size
		}
		from, to := at, min(at+span, r.size)
		if result.FromEnd {
			from, to = max(0, at-span), at
		}
		lines, count, err := r.window(ctx, from, to, q.Contains)
		if err != nil {
			return result, err
		}
		for i := range lines {
			if lines[i].Number += passed; result.FromEnd {
				lines[i].Number = 0
			}
		}
		if searched += to - from; result.FromEnd {
			result.Lines, at = append(lines, result.Lines...), from
		} else {
			result.Lines, at, passed = append(result.Lines, lines...), to, passed+count
		}
	}
	if extra := len(result.Lines) - q.Limit; extra > 0 && result.FromEnd {
		result.Lines = result.Lines[extra:]
		result.Cursor = result.CursorAt(0)
	} else if extra > 0 {
		result.Lines = result.Lines[:q.Limit]
		result.Cursor = result.CursorAt(q.Limit - 1)
	}
	return result, nil
}

// whole reports whether the file is redacted as one text, just as an edit sees it.
func (r *reading) whole() bool {
	return r.size <= MaxTextBytes && (!IsLog(r.place.Path) || r.hider.env || len(r.hider.kept.Spans) > 0)
}

// fetch returns the bytes from a multiple of blockBytes on, after it has judged the file by its head.
func (r *reading) fetch(ctx context.Context, from, to int64) ([]byte, error) {
	file, head := r.place.Path, min(from, headBytes)
	script := []string{call("pin", file), call("blocks", 0, head/blockBytes), call("blocks", from/blockBytes, (to-from+blockBytes-1)/blockBytes)}
	if r.packed {
		script = []string{script[0], call("unpacked", 0, head), call("unpacked", from, to-from)}
	} else if to-from <= MaxTextBytes {
		ctx = quickly(ctx)
	}
	if head == 0 {
		script = slices.Delete(script, 1, 2)
	}
	out, err := r.output(ctx, file, script...)
	if err != nil {
		return nil, err
	}
	if int64(len(out)) < head+to-from {
		return nil, schema.Errorf(schema.Conflict, "%s shrank while it was read", file).Hint("Read it again")
	}
	if err := judgeContent(file, out); err != nil {
		return nil, err
	}
	// A crash or a rotation by truncating leaves a run of zeros in a log.
	if runs := bytes.FieldsFunc(out[:min(len(out), 2*headBytes)], func(r rune) bool { return r == 0 }); !IsLog(file) || len(runs) > 4 {
		err = judgeText(file, out)
	}
	return out[head : head+to-from], err
}

// window gives the matching lines that begin between two offsets, numbered from 1, and counts all that begin there.
func (r *reading) window(ctx context.Context, from, to int64, contains string) (lines []Line, count int, err error) {
	first, last := max(0, from-contextBytes)/blockBytes*blockBytes, min(r.size, to+overhangBytes)
	if r.whole() {
		first, last = 0, r.size
	}
	data, err := r.fetch(ctx, first, last)
	if err != nil {
		return nil, 0, err
	}
	raw := string(data)
	if first > 0 {
		// Half a line could begin inside a secret.
		_, raw, _ = strings.Cut(raw, "\n")
		first = last - int64(len(raw))
	}
	shown := r.show(ctx, raw)
	for line := range strings.Lines(raw) {
		var text string
		text, shown, _ = strings.Cut(shown, "\n")
		start := first
		if first += int64(len(line)); start < from || start >= to {
			continue
		}
		if count++; matches(text, contains) {
			lines = append(lines, Line{Number: count, Text: excerpt(text, contains), start: start, end: first, crlf: strings.HasSuffix(line, "\r\n")})
		}
	}
	return lines, count, nil
}

// show hides a text's secrets, and keeps its lines.
func (r *reading) show(ctx context.Context, raw string) string {
	if IsLog(r.place.Path) && !r.hider.env && len(r.hider.kept.Spans) == 0 {
		// Colours and zeros could part a secret from its label.
		return schema.Text(schema.WithRedactor(ctx, r.hider.redactor), strings.ReplaceAll(raw, "\x00", ""))
	}
	// Each byte that is not UTF-8 becomes one U+FFFD, as an edit matches it.
	return strings.Map(func(r rune) rune { return r }, redact.Hide(raw, r.hider.spans(raw)))
}

// matches never looks at the mark of a hidden value, so that a search's own filter reveals nothing.
func matches(shown, contains string) bool {
	return schema.Contains(strings.ReplaceAll(shown, schema.Redacted, token), contains)
}

// excerpt cuts a long line, round the match if there is one.
func excerpt(shown, contains string) string {
	shown = strings.TrimSuffix(strings.TrimPrefix(shown, "\uFEFF"), "\r")
	if at := min(len(shown), strings.Index(strings.ToLower(shown), strings.ToLower(contains))); len(shown) > maxLineBytes && at > maxLineBytes/2 {
		shown = "…" + strings.ToValidUTF8(shown[at-maxLineBytes/4:], "")
	}
	return schema.Cut(shown, maxLineBytes)
}
