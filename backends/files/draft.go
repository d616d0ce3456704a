package files

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"labhand/backends/machine"
	"labhand/schema"
	"labhand/schema/redact"
)

// Draft is a file's next content.
type Draft struct {
	From    Text
	Content []byte
	// Removes is set if no file is to be left.
	Removes bool
	// DropsCRLF is set if only the line endings change.
	DropsCRLF bool

	// hidden is what the approver does not see of Content. It never covers the agent's own text.
	hidden []redact.Span
	// returning is set for content that was there before, whose hidden values may differ from the present ones.
	returning bool
	// mode and owner are those of a file that is made. An empty owner is the directory's.
	mode  uint32
	owner string
	// emptied are directories that go with a removed file, if nothing else is in them.
	emptied []string
}

// Create drafts a new file with the agent's text.
func (t Text) Create(content string) (Draft, error) {
	if t.Type != "" {
		return Draft{}, schema.Errorf(schema.Conflict, "%s exists, and nothing is overwritten", t.Path).Hint("host_file_edit changes it")
	}
	return t.draft([]byte(content)), judgeContent(t.Path, []byte(content))
}

// Rewrite drafts the return of a content that the file had before. Both sides' secrets are hidden.
func (t Text) Rewrite(content []byte) Draft {
	d := t.draft(content)
	d.returning, d.hidden = true, t.hider.spans(string(content))
	// A value may have its label on one side only.
	var values keptSecrets
	values.add(t.Content, t.hider.secrets(string(t.Content)))
	values.add(content, t.hider.secrets(string(content)))
	known := schema.Redactor{}.With(schema.Each(values.Values, func(v []byte) string { return string(v) })...)
	if !t.hider.env {
		d.hidden = redact.Merge(string(content), append(d.hidden, known.Spans(string(content))...))
		d.From.hidden = redact.Merge(string(t.Content), slices.Concat(t.hidden, known.Spans(string(t.Content))))
	}
	return d
}

func (t Text) draft(content []byte) Draft {
	d := Draft{From: t, Content: content, mode: 0o644}
	switch {
	case t.hider.env:
		d.mode = 0o600
	case bytes.HasPrefix(content, []byte("#!/")):
		d.mode = 0o755
	}
	return d
}

// token stands for a hidden value while an edit is matched. No text file and no argument holds it.
const token = "\x00"

// matchable is the content as a read shows it, and the offset in the content of each byte of that, and of its end.
func (t Text) matchable() (view string, offsets []int) {
	var out strings.Builder
	content, hidden := string(t.Content), t.hidden
	for i := 0; i < len(content); {
		shown, taken := "\uFFFD", 1
		switch r, size := utf8.DecodeRuneInString(content[i:]); {
		case len(hidden) > 0 && hidden[0].Start <= i:
			shown, taken, hidden = token, max(0, hidden[0].End-i), hidden[1:]
		case strings.HasPrefix(content[i:], schema.Redacted) && (len(hidden) == 0 || hidden[0].Start >= i+len(schema.Redacted)):
			shown, taken = token, len(schema.Redacted)
		case strings.HasPrefix(content[i:], "\r\n"):
			shown, taken = "\n", 2
		case r != utf8.RuneError || size > 1:
			shown, taken = content[i:i+size], size
		}
		out.WriteString(shown)
		for range len(shown) {
			offsets = append(offsets, i)
		}
		i += taken
	}
	return out.String(), append(offsets, len(content))
}

// Replace drafts the replacement of a text that occurs once. It is matched against what a read
// shows, so nothing tells a right guess at a hidden value from a wrong one.
func (t Text) Replace(old, replacement string) (Draft, error) {
	if (old == "\r\n" && replacement == "\n" || old == "\r" && replacement == "") && bytes.Contains(t.Content, []byte("\r\n")) {
		return t.withoutCRLF(), nil
	}
	view, offsets := t.matchable()
	old = strings.NewReplacer(schema.Redacted, token, "\r\n", "\n").Replace(old)
	replacement = strings.ReplaceAll(replacement, "\r\n", "\n")
	at := strings.Index(view, old)
	switch lineOf := func(i int) int { return 1 + strings.Count(view[:i], "\n") }; {
	case old == "" && view != "":
		return Draft{}, schema.Errorf(schema.Invalid, "old is empty, which suits only an empty file").Hint("To add text, give a line as old, and that line with the text as new")
	case at < 0:
		return Draft{}, t.ofEndings(noMatch(t.Path, view, old))
	case old != "" && strings.Contains(view[at+1:], old):
		return Draft{}, schema.Errorf(schema.Conflict, "old occurs %d times in %s, first on lines %d and %d", max(2, strings.Count(view, old)), t.Path,
			lineOf(at), lineOf(at+1+strings.Index(view[at+1:], old))).Hint("Give more of the text around it")
	case old == replacement:
		return Draft{}, t.ofEndings(schema.Errorf(schema.Invalid, "old and new are the same"))
	}
	// What both begin and end with is left alone, so that it keeps its bytes.
	before, after := sharedEnds(old, replacement)
	start, end := offsets[at+before], offsets[at+len(old)-after]
	replacement = replacement[before : len(replacement)-after]
	if endsInCRLF(t.Content, start) {
		replacement = strings.ReplaceAll(replacement, "\n", "\r\n")
	}
	d := t.draft(slices.Concat(t.Content[:start], []byte(replacement), t.Content[end:]))
	for _, s := range t.hidden {
		if shift := len(d.Content) - len(t.Content); s.Start >= end {
			d.hidden = append(d.hidden, redact.Span{Start: s.Start + shift, End: s.End + shift})
		} else if s.End <= start {
			d.hidden = append(d.hidden, s)
		}
	}
	if len(d.Content) > MaxTextBytes {
		return Draft{}, schema.Errorf(schema.Invalid, "%s would grow past %d MiB", t.Path, MaxTextBytes>>20)
	}
	return d, judgeContent(t.Path, d.masked())
}

// sharedEnds counts the bytes of the whole characters that two texts begin with, and end with.
func sharedEnds(a, b string) (before, after int) {
	for before < min(len(a), len(b)) && a[before] == b[before] {
		before++
	}
	for before > 0 && before < len(a) && !utf8.RuneStart(a[before]) {
		before--
	}
	for before+after < min(len(a), len(b)) && a[len(a)-1-after] == b[len(b)-1-after] {
		after++
	}
	for after > 0 && !utf8.RuneStart(a[len(a)-after]) {
		after--
	}
	return before, after
}

// endsInCRLF tells the ending of the line at an offset, or else of the line before.
func endsInCRLF(content []byte, at int) bool {
	end := bytes.IndexByte(content[at:], '\n') + at
	if end < at {
		end = bytes.LastIndexByte(content, '\n')
	}
	return end > 0 && content[end-1] == '\r'
}

func noMatch(file, view, old string) *schema.Error {
	e := schema.Errorf(schema.Conflict, "old does not occur in %s", file)
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if strings.Contains(squeeze(view), squeeze(old)) {
		return e.Hint("It does with other spaces, tabs or line breaks: copy them exactly")
	}
	return e.Hint("Copy it from host_file_read, with %s for a hidden value", schema.Redacted)
}

// masked is the content with a stand-in for each hidden value. What is said of it before approval reveals none.
func (d Draft) masked() []byte { return mask(d.From.Path, d.Content, d.hidden) }

func (t Text) masked() []byte { return mask(t.Path, t.Content, t.hidden) }

func mask(file string, content []byte, hidden []redact.Span) (masked []byte) {
	at, standIn := 0, byte('x')
	if path.Ext(file) == ".json" {
		standIn = '0' // valid inside quotes and without them
	}
	for _, s := range hidden {
		masked, at = append(append(masked, content[at:s.Start]...), standIn), s.End
	}
	return append(masked, content[at:]...)
}

// Diff is the unified diff that the approver sees.
func (d Draft) Diff() schema.Detail {
	before, after := d.diffText(d.From.Content, d.From.hidden), d.diffText(d.Content, d.hidden)
	unified, _ := udiff.ToUnified("", "", before, udiff.Lines(before, after), udiff.DefaultContextLines) // the edits fit the text
	detail := schema.Detail{Title: d.From.Path, Diff: true}
	for line := range strings.Lines(unified) {
		if len(detail.Lines) > 0 || strings.HasPrefix(line, "@@") {
			line, _, _ = strings.Cut(strings.TrimSuffix(line, "\n"), token)
			if strings.HasPrefix(line, `\`) {
				line = " " + line // No newline at end of file
			}
			detail.Lines = append(detail.Lines, strings.ToValidUTF8(strings.TrimSuffix(line, "\r"), "\uFFFD"))
		}
	}
	return detail
}

// diffText hides a side's secrets. In returning content, a line gets its digest after a token, so
// that one which differs only in a hidden value shows as changed.
func (d Draft) diffText(content []byte, hidden []redact.Span) string {
	shown := redact.Hide(string(content), hidden)
	if !d.returning {
		return strings.ReplaceAll(shown, token, "")
	}
	lines, raw := strings.Split(shown, "\n"), bytes.Split(content, []byte("\n"))
	for i, line := range lines {
		if line != string(raw[i]) {
			lines[i] += token + schema.Digest(raw[i])
		}
	}
	return strings.Join(lines, "\n")
}

// Made is the file for a plan's Makes, under every name by which a later step may mean it.
func (d Draft) Made() schema.Object {
	made := schema.Object{Name: d.From.Path, Aliases: slices.Concat(d.From.Names, d.From.aliases)}
	if !d.Removes {
		made.ID = schema.Digest(d.Content)
	}
	made.Aliases = append(made.Aliases, d.stackName())
	made.Aliases = slices.Compact(slices.Sorted(slices.Values(schema.Where(made.Aliases, func(name string) bool { return name != "" }))))
	return made
}

// stackName is the name under which the file's stack would be found afterwards, if it would. A step
// for any other name can then be refused before approval.
func (d Draft) stackName() string {
	dir, name := d.From.stackDir, path.Base(d.From.Path)
	if dir == "" || d.Removes {
		return ""
	}
	after := []machine.File{{Path: path.Join(dir, name), Data: d.Content}}
	for _, file := range d.From.beside {
		if base := path.Base(file.Path); path.Dir(file.Path) == path.Dir(d.From.Path) && base != name {
			after = append(after, machine.File{Path: path.Join(dir, base), Data: file.Data})
		}
	}
	if !slices.ContainsFunc(after, func(f machine.File) bool {
		return isComposeName(f.Path) || bytes.Contains(f.Data, []byte("COMPOSE_PROJECT_NAME"))
	}) {
		return ""
	}
	return stackName(dir, after)
}

// Attributes describes the owner and mode that a new file gets.
func (d Draft) Attributes() string {
	return fmt.Sprintf("mode %04o and, if the account may give it, the owner %s", d.mode, cmp.Or(d.owner, d.From.nearest.Owner))
}

// NewDirectories lists those that have to be made for the file, outermost first.
func (d Draft) NewDirectories() (dirs []string) {
	for dir := path.Dir(d.From.Path); len(dir) > max(1, len(d.From.nearest.Path)); dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}
