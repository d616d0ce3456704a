package search

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"labhand/schema"
)

// question is a query, taken apart.
type question struct {
	text  string
	words []string
	// terms has each word that counts, followed by those that it may stand for.
	terms [][]string
	// asks is set for a question about how things are, and orders for a wish to change them.
	asks, orders bool
	// namesModule is set if it has a word for some module's things.
	namesModule bool
}

func split(text string) []string {
	text = strings.NewReplacer("'s", "", "’s", "", "'", "", "’", "").Replace(strings.ToLower(text))
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func stem(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// stems keeps every word, for phrases.
func stems(text string) []string {
	words := split(text)
	for i, word := range words {
		words[i] = stem(word)
	}
	return words
}

// terms leaves out the words that say nothing on their own.
func terms(text string) []string {
	var kept []string
	for _, word := range split(text) {
		if !strings.Contains(stopWords, " "+word+" ") {
			kept = append(kept, stem(word))
		}
	}
	return kept
}

// parse takes the known terms, by which it corrects a typo.
func parse(text string, known map[string]float64) question {
	q := question{text: strings.ToLower(strings.TrimSpace(text)), words: stems(text)}
	if words := split(text); len(words) > 0 {
		q.asks = strings.Contains(questionWords, " "+words[0]+" ")
		q.orders = strings.Contains(orderWords, " "+words[0]+" ")
	}
	own := distinct(terms(text + " " + kindsOfValues(text)))
	synonyms := synonymTable()
	for _, term := range own {
		forms := append([]string{term}, synonyms[term]...)
		if len(forms) == 1 && known[term] == 0 && len(term) > 5 {
			near := schema.Near(term, slices.Sorted(maps.Keys(known)))
			if len(near) > 0 && near[0][:2] == term[:2] && max(len(term)-len(near[0]), len(near[0])-len(term)) <= 1 {
				forms = append(forms, near[0])
			}
		}
		q.terms = append(q.terms, forms)
	}
	for i, first := range q.words {
		for gap, second := range q.words[i+1:] {
			// A verb's particle may come after its object: switch the lamp on.
			if meant := synonyms[first+" "+second]; meant != nil && (gap == 0 || strings.Contains(particles, " "+second+" ")) {
				q.terms = append(q.terms, append(meant[:1:1], meant...))
			}
		}
	}
	return q
}

// kindsOfValues names what the values in a question are: 192.0.2.14 says "ip".
func kindsOfValues(text string) string {
	var kinds []string
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		word = strings.Trim(word, `?.,!"'()`)
		_, notAddress := netip.ParseAddr(word)
		_, notSubnet := netip.ParsePrefix(word)
		number, _ := strconv.Atoi(word)
		switch {
		case notAddress == nil:
			kinds = append(kinds, "ip")
		case notSubnet == nil:
			kinds = append(kinds, "subnet")
		case strings.HasPrefix(word, "http"):
			kinds = append(kinds, "url")
		case strings.HasPrefix(word, "pve") && strings.Trim(word[3:], "-0123456789") == "" && word != "pve":
			kinds = append(kinds, "pve node")
		case strings.HasSuffix(word, ".service") || strings.HasSuffix(word, ".timer"):
			kinds = append(kinds, "unit")
		case strings.HasPrefix(word, "upid:"):
			kinds = append(kinds, "task")
		case strings.Count(word, ":") == 5:
			kinds = append(kinds, "mac")
		case strings.HasPrefix(word, "/"):
			kinds = append(kinds, "path")
		case number >= 100 && number <= 999 && !strings.Contains(text, "port"):
			kinds = append(kinds, "vmid")
		}
	}
	return strings.Join(kinds, " ")
}

// names reports whether the question has a word for the document's module.
func (q question) names(d *document) bool {
	return slices.ContainsFunc(q.terms, func(forms []string) bool { return slices.Contains(d.module, forms[0]) })
}
