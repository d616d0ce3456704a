package schema

import (
	"context"
	"slices"
	"strings"

	"labhand/schema/jsontree"
	"labhand/schema/redact"
)

// Redacted stands where a secret was.
const Redacted = redact.Mark

// Secret is a credential from the config. It prints as [redacted], and the gate removes its
// value from everything that leaves.
type Secret string

// Reveal returns the credential, for the backend that sends it.
func (s Secret) Reveal() string { return string(s) }

func (Secret) String() string { return Redacted }

// GoString keeps %#v from printing the credential.
func (Secret) GoString() string { return Redacted }

// MarshalText keeps encoders and loggers from writing the credential.
func (Secret) MarshalText() ([]byte, error) { return []byte(Redacted), nil }

// Redactor removes known secrets, and text that has the shape of one. Its zero value knows none.
type Redactor struct {
	known      redact.Known
	show, hide []string
}

// With returns a redactor that also knows these secrets, as they are, escaped for a URL or for
// JSON, and line by line. It leaves a common word alone, since the gaps would reveal it.
func (r Redactor) With(secrets ...string) Redactor {
	r.known = r.known.With(secrets...)
	return r
}

// Known removes only the secrets that r was given.
func (r Redactor) Known(text string) string {
	return redact.Hide(text, redact.Merge(text, r.known.Find(nil, text)))
}

// Text removes known secrets, and passwords and tokens that their context gives away. The text
// keeps its line numbers.
func (r Redactor) Text(text string) string { return redact.Hide(text, r.Spans(text)) }

// Spans returns the bytes that Text hides, in order. No span holds a line break.
func (r Redactor) Spans(text string) []redact.Span {
	scanner := r.scanner()
	return redact.Merge(text, r.known.Find(scanner.Text(nil, text), text))
}

func (r Redactor) scanner() redact.Scanner {
	if len(r.show) == 0 {
		return redact.Scanner{}
	}
	return redact.Scanner{Shown: r.shows}
}

// LogContext is how many lines before the first wanted one a log's reader passes to Log, so that a
// secret of several lines is known when the wanted lines begin inside it.
const LogContext = 64

// Log returns a function that does to each entry of one program's log what the function Text does,
// and sees across entries. It must get them all, oldest first, before any is filtered out.
func (r Redactor) Log() func(entry string) string {
	scanner := r.scanner()
	return func(entry string) string {
		entry = plain(entry)
		return redact.Hide(entry, redact.Merge(entry, r.known.Find(scanner.Next(nil, entry), entry)))
	}
}

// Args redacts a command line. A secret argument is removed whole, also when it holds spaces.
func (r Redactor) Args(argv []string) []string {
	var command redact.Command
	out := make([]string, len(argv))
	for i, arg := range argv {
		name, _, _ := strings.Cut(arg, "=")
		if start, secret := command.Next(arg); secret && (start == 0 || !r.shows(name)) {
			out[i] = r.Known(arg[:start]) + Redacted
		} else {
			out[i] = r.Text(arg)
		}
	}
	return out
}

// Value redacts JSON. It also goes by keys and by pairs of name and value, and takes an array of
// strings for a command line.
func (r Redactor) Value(value jsontree.Value) jsontree.Value {
	out := jsontree.Value{Kind: value.Kind, Text: value.Text}
	if value.Kind == jsontree.String {
		out.Text = r.Text(value.Text)
	}
	words := Each(value.Items, func(item jsontree.Value) string { return item.Text })
	out.Items, out.Members = slices.Clone(value.Items), slices.Clone(value.Members)
	for i, word := range r.Args(words) {
		if item := value.Items[i]; item.Kind == jsontree.String {
			out.Items[i] = jsontree.Str(word)
		} else {
			out.Items[i] = r.Value(item)
		}
	}
	pair := slices.ContainsFunc(value.Members, func(m jsontree.Member) bool {
		return (strings.EqualFold(m.Key, "name") || strings.EqualFold(m.Key, "key")) && r.secret(m.Value.Text)
	})
	for i, m := range value.Members {
		if (r.secret(m.Key) || pair && strings.EqualFold(m.Key, "value")) && !saysNone(m.Value) {
			m.Value = jsontree.Str(Redacted)
		} else {
			m.Value = r.Value(m.Value)
		}
		out.Members[i] = jsontree.Member{Key: r.Text(m.Key), Value: m.Value}
	}
	return out
}

func saysNone(v jsontree.Value) bool {
	return len(v.Items)+len(v.Members) == 0 && (v.Text == "" || v.Kind == jsontree.Literal && slices.Contains([]string{"null", "true", "false"}, v.Text))
}

// SecretName reports whether a variable, label or setting with this name is likely to hold a secret.
func SecretName(name string) bool { return redact.SecretName(name) }

type redactorKey struct{}

// WithRedactor sets the redactor that Text uses.
func WithRedactor(ctx context.Context, r Redactor) context.Context {
	return context.WithValue(ctx, redactorKey{}, r)
}

// RedactorOf returns the redactor of a call.
func RedactorOf(ctx context.Context) Redactor {
	r, _ := ctx.Value(redactorKey{}).(Redactor)
	return r
}
