package files

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
	"labhand/schema/redact"
)

// MaxTextBytes is the size of the largest file that is loaded whole, as a change needs.
const MaxTextBytes = 1 << 20

// Text is a whole file, or the absence of one.
type Text struct {
	Place
	Content []byte

	hidden []redact.Span
	hider  hider
	// aliases are the names of the stack or unit that the file defines.
	aliases []string
	// stackDir is set for a file that may define a stack under the host's stacks. beside are its neighbours.
	stackDir string
	beside   []machine.File
}

// Load locates a text file and reads it. If nothing is there, its Type is empty.
func (c *Client) Load(ctx context.Context, given string, use Use) (Text, error) {
	p, err := c.Locate(ctx, given, use)
	if err != nil {
		return Text{}, err
	}
	return c.Open(ctx, p)
}

// Open is Load for a path that has been located.
func (c *Client) Open(ctx context.Context, p Place) (Text, error) {
	t, err := c.load(ctx, p)
	if err == nil {
		err = judgeText(p.Path, t.Content)
	}
	return t, err
}

func (c *Client) load(ctx context.Context, p Place) (t Text, err error) {
	t.Place = p
	if err := c.Expect(ctx, p, TypeFile, ""); err != nil {
		return t, err
	}
	if p.Type == TypeFile && p.Size <= MaxTextBytes {
		if t.Content, err = c.output(quickly(ctx), p.Path, call("pin", p.Path), call("blocks", 0, MaxTextBytes/blockBytes+1)); err != nil {
			return t, err
		}
	}
	if p.Size > MaxTextBytes || len(t.Content) > MaxTextBytes {
		return t, tooLarge(p.Path)
	}
	if err := judgeContent(p.Path, t.Content); err != nil {
		return Text{}, err
	}
	owner, err := c.newOwners().of(ctx, p)
	if err != nil {
		return t, err
	}
	if t.hider, err = c.hiderOf(ctx, p, owner); err != nil {
		return t, err
	}
	t.hidden, t.aliases = t.hider.spans(string(t.Content)), owner.names
	t.stackDir, t.beside = c.stackDirOf(ctx, p), owner.beside
	if p.Type == "" && isComposeName(p.Path) {
		t.aliases = append(t.aliases, c.engine.StacksFrom(ctx, append([]string{p.Path}, p.Names...))...)
	}
	return t, nil
}

// stackDirOf gives the directory of a Compose file or .env as it is found under the host's stacks, if it is.
func (c *Client) stackDirOf(ctx context.Context, p Place) string {
	roots := schema.Each(c.host.Config.Stacks, path.Clean)
	if len(roots) == 0 || !isComposeName(p.Path) && path.Base(p.Path) != ".env" {
		return ""
	}
	spelled, _ := c.rootOf(ctx, p.Path, roots)
	for _, file := range append([]string{spelled}, p.Names...) {
		if dir := path.Dir(path.Clean(file)); slices.Contains(roots, path.Dir(dir)) {
			return dir
		}
	}
	return ""
}

func tooLarge(file string) error {
	e := schema.Errorf(schema.Invalid, "%s is over %d MiB, so it can be read in pages but not edited", file, MaxTextBytes>>20)
	if IsLog(file) {
		return e.Hint("host_file_truncate empties a log")
	}
	return e
}

func judgeText(file string, content []byte) error {
	switch {
	case bytes.HasPrefix(content, []byte("\xff\xfe")), bytes.HasPrefix(content, []byte("\xfe\xff")):
		return schema.Errorf(schema.Invalid, "%s is in UTF-16, which counts as binary", file).Hint("Have it saved as UTF-8")
	case bytes.IndexByte(content, 0) >= 0:
		return schema.Errorf(schema.Invalid, "%s is a binary file", file)
	default:
		return nil
	}
}

// Shown is the content without its secrets.
func (t Text) Shown() string {
	return strings.ToValidUTF8(redact.Hide(string(t.Content), t.hidden), "\uFFFD")
}

// Source is the file for a plan's Sources.
func (t Text) Source() schema.Object {
	if t.Type == "" {
		return schema.Object{Name: t.Path}
	}
	return schema.Object{Name: t.Path, ID: schema.Digest(t.Content)}
}

// hider finds the secrets of one file.
type hider struct {
	file     string
	redactor schema.Redactor
	env      bool
	kept     keptSecrets
}

func (c *Client) hiderOf(ctx context.Context, p Place, o owner) (hider, error) {
	h := hider{file: p.Path, redactor: schema.RedactorOf(ctx).WithEnv(o.env), env: o.envFile || slices.ContainsFunc(append([]string{p.Path}, p.Names...), isEnvName)}
	return h, c.store.Load(c.stateName("hidden", p.Path)+".json", &h.kept)
}

// isEnvName also knows copies, such as .env.bak.
func isEnvName(file string) bool {
	return file == "/etc/environment" || matchesAny(strings.ToLower(path.Base(file)), ".env .env[._~\\-]* *.env *.env[._~\\-]* .envrc env")
}

// spans finds all that a read hides.
func (h hider) spans(text string) []redact.Span {
	return redact.Merge(text, append(h.scan(text), h.kept.find(text)...))
}

// scan finds what the text itself gives away.
func (h hider) scan(text string) []redact.Span {
	if h.env {
		return h.redactor.EnvFileSpans(text)
	}
	return redact.Merge(text, slices.Concat(h.redactor.Spans(text), variableSpans(h.redactor, h.file, text), credentialSpans(h.file, text)))
}

// secrets leaves out the variables that are hidden only because their names are not known to be harmless.
func (h hider) secrets(text string) []redact.Span {
	return slices.Concat(h.redactor.Spans(text), credentialSpans(h.file, text), h.kept.find(text))
}

// keptSecrets are those of a file that lost their label in a change, so that no scan finds them.
type keptSecrets struct {
	// Spans places them in each content that labhand wrote, by its digest.
	Spans map[string][]redact.Span `json:"spans"`
	// Values finds them after someone else's edit, and in a part of the file.
	Values [][]byte `json:"values"`
}

func (k keptSecrets) find(text string) (spans []redact.Span) {
	if len(k.Spans) == 0 {
		return nil
	}
	if exact, written := k.Spans[schema.Digest([]byte(text))]; written {
		return exact
	}
	for _, value := range k.Values {
		for at := 0; ; at += len(value) {
			i := strings.Index(text[at:], string(value))
			if i < 0 {
				break
			}
			at += i
			spans = append(spans, redact.Span{Start: at, End: at + len(value)})
		}
	}
	return spans
}

// add notes the spans of a content.
func (k *keptSecrets) add(content []byte, spans []redact.Span) {
	// A shorter value occurs all over a file, and the gaps would reveal it.
	const minValueBytes = 4
	if k.Spans == nil {
		k.Spans = map[string][]redact.Span{}
	}
	k.Spans[schema.Digest(content)] = spans
	for _, s := range spans {
		value := content[s.Start:s.End]
		if len(value) >= minValueBytes && !slices.ContainsFunc(k.Values, func(v []byte) bool { return bytes.Equal(v, value) }) {
			k.Values = append(k.Values, value)
		}
	}
}
