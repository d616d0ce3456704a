package schema_test

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"labhand/schema"
	"labhand/schema/redact"
)

// A corpus has an entry on each line, and ⏎ for a line break. Secrets stand between « and », and
// all else is fact. One capital stands for a made-up secret of a kind: see madeUp.
type entry struct {
	text    string
	secrets []redact.Span
}

func madeUp(random *rand.Rand, kind string) string {
	pick := func(alphabet string, n int) string {
		out := make([]byte, n)
		for i := range out {
			out[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(out)
	}
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	raw := make([]byte, 48)
	for i := range raw {
		raw[i] = byte(random.Uint32())
	}
	switch kind {
	case "P": // a generated password
		return pick(alphanumeric, 12+random.IntN(12))
	case "S": // one with symbols
		return pick(alphanumeric, 4) + pick("!#%&*+?@^;,", 1) + pick(alphanumeric, 4) + pick("!%*-_.", 1) + pick(alphanumeric, 3)
	case "W": // one that a person chose
		return []string{"sunflower", "hunter2", "Winter2026!", "letmeinplease", "b4nana-boat"}[random.IntN(5)]
	case "H":
		return hex.EncodeToString(raw[:16])
	case "B":
		return base64.StdEncoding.EncodeToString(raw[:32])
	case "K": // a row of a key
		return base64.StdEncoding.EncodeToString(raw)
	case `K\nK`:
		return madeUp(random, "K") + `\n` + madeUp(random, "K")
	case "J":
		return "eyJhbGciOiJIUzI1NiJ9.eyJ" + pick(alphanumeric, 30) + "." + pick(alphanumeric, 43)
	default:
		return kind
	}
}

func readCorpus(t *testing.T, name string) (entries []entry) {
	t.Helper()
	data, err := os.ReadFile("testdata/secrets-" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for line := range strings.Lines(string(data)) {
		if strings.HasPrefix(line, "# ") {
			continue
		}
		parts := strings.Split(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "⏎", "\n"), "«")
		e := entry{text: parts[0]}
		for _, part := range parts[1:] {
			kind, rest, _ := strings.Cut(part, "»")
			secret := madeUp(random, kind)
			e.secrets = append(e.secrets, redact.Span{Start: len(e.text), End: len(e.text) + len(secret)})
			e.text += secret + rest
		}
		entries = append(entries, e)
	}
	return entries
}

func covered(text string, spans []redact.Span) []bool {
	in := make([]bool, len(text))
	for _, span := range spans {
		for i := span.Start; i < span.End; i++ {
			in[i] = true
		}
	}
	return in
}

// A secret is hidden if every byte of it is. An entry keeps its facts if no other letter or digit is hidden.
func TestTheCorpusLosesItsSecretsAndKeepsItsFacts(t *testing.T) {
	for _, part := range []struct {
		name         string
		hidden, kept float64
	}{{"tuning", 1, 1}, {"held-out", 0.79, 0.99}} {
		var secrets, hidden, kept int
		entries := readCorpus(t, part.name)
		for _, e := range entries {
			spans := schema.Redactor{}.Spans(e.text)
			gone, secret, lost := covered(e.text, spans), covered(e.text, e.secrets), false
			for _, s := range e.secrets {
				if secrets++; !slices.Contains(gone[s.Start:s.End], false) {
					hidden++
				} else {
					t.Logf("%s leaks: %q", part.name, redact.Hide(e.text, spans))
				}
			}
			for i, r := range e.text {
				lost = lost || gone[i] && !secret[i] && (unicode.IsLetter(r) || unicode.IsDigit(r))
			}
			if lost {
				t.Logf("%s loses a fact: %q", part.name, redact.Hide(e.text, spans))
			} else {
				kept++
			}
		}
		t.Logf("%s: %d of %d secrets hidden, facts kept in %d of %d entries", part.name, hidden, secrets, kept, len(entries))
		if float64(hidden) < part.hidden*float64(secrets) || float64(kept) < part.kept*float64(len(entries)) {
			t.Errorf("%s is below its floors of %v hidden and %v kept", part.name, part.hidden, part.kept)
		}
	}
}

// The gate redacts each string of a result once more, which must not cost a fact either.
func TestRedactingTheCorpusAgainChangesNothing(t *testing.T) {
	var r schema.Redactor
	for _, e := range readCorpus(t, "tuning") {
		if once := r.Text(e.text); r.Text(once) != once {
			t.Errorf("%q became %q", once, r.Text(once))
		}
	}
}

func checkSpans(t *testing.T, text string) {
	t.Helper()
	const known = "kn0wn-s3cret"
	r := schema.Redactor{}.With(known)
	text += " " + known
	for _, spans := range [][]redact.Span{r.Spans(text), r.EnvFileSpans(text)} {
		end := -1
		for _, s := range spans {
			if s.Start <= end || s.End <= s.Start || s.End > len(text) {
				t.Fatalf("%q has the spans %v", text, spans)
			}
			end = s.End
		}
		got := redact.Hide(text, spans)
		if strings.Count(got, "\n") != strings.Count(text, "\n") || strings.HasSuffix(got, known) || utf8.ValidString(text) && !utf8.ValidString(got) {
			t.Fatalf("%q became %q", text, got)
		}
	}
	log := r.Log()
	for line := range strings.Lines(text) {
		log(line)
	}
	r.Args(strings.Split(text, " "))
}

func TestSplicedEntriesKeepTheirLinesAndLoseKnownSecrets(t *testing.T) {
	entries, random := readCorpus(t, "tuning"), rand.New(rand.NewPCG(3, 4))
	for range 10_000 {
		var text string
		for range 1 + random.IntN(4) {
			from := entries[random.IntN(len(entries))].text
			start := random.IntN(len(from))
			text += from[start:start+1+random.IntN(len(from)-start)] + []string{"", "\n", " ", "\r\n", "é"}[random.IntN(5)]
		}
		checkSpans(t, text)
	}
}

func FuzzRedactionKeepsLinesAndLosesKnownSecrets(f *testing.F) {
	for _, seed := range []string{"password: |\n  a\n", `{"token":["a\"`, "mysql -p'", "-----BEGIN PRIVATE KEY-----\n", "A=\"b\nc\"\n#B='", "x://a:b@", "Cookie: a=\"", "curl --user=a:b"} {
		f.Add(seed)
	}
	f.Fuzz(checkSpans)
}
