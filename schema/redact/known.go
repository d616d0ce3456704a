package redact

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"
)

const (
	// Replacing anything shorter would shred ordinary text, and would show what the secret is.
	minSecretBytes = 4
	// A secret this long is no part of another word by chance.
	unmistakableBytes = 16
)

// Known is a set of secrets. The zero value is empty.
type Known struct {
	spellings []string
	automaton func() *automaton
}

// With returns a set that also has these secrets: as they are, escaped for a URL or for JSON, and
// line by line. It leaves out common words, since the gaps in a text would reveal them.
func (k Known) With(secrets ...string) Known {
	if len(secrets) == 0 {
		return k
	}
	spellings := slices.Clone(k.spellings)
	for _, secret := range secrets {
		quoted, _ := json.Marshal(secret) // a string always encodes
		spellings = append(spellings, secret, url.QueryEscape(secret), url.PathEscape(secret), string(quoted[1:len(quoted)-1]))
		for line := range strings.Lines(secret) {
			spellings = append(spellings, strings.TrimSpace(line))
		}
	}
	slices.Sort(spellings)
	spellings = slices.DeleteFunc(slices.Compact(spellings), func(s string) bool {
		return len(s) < minSecretBytes || strings.Contains(Mark, s) || commonWord(s)
	})
	return Known{spellings, sync.OnceValue(func() *automaton { return newAutomaton(spellings) })}
}

// Find appends the places where a secret stands as a whole word.
func (k Known) Find(spans []Span, text string) []Span {
	if len(k.spellings) == 0 || len(text) < minSecretBytes {
		return spans
	}
	a, state, first := k.automaton(), int32(0), len(spans)
	for i := range len(text) {
		state = a.step(state, text[i])
		for m := a.nodes[state].match; m != 0; m = a.nodes[a.nodes[m].fallback].match {
			found := Span{i + 1 - int(a.nodes[m].depth), i + 1}
			if found.End-found.Start < unmistakableBytes && !wholeWord(text, found) {
				continue
			}
			if last := len(spans) - 1; last >= first && found.Start <= spans[last].End {
				found.Start, spans = min(found.Start, spans[last].Start), spans[:last]
			}
			spans = append(spans, found)
			break
		}
	}
	return spans
}

// wholeWord also lets a word begin after an escape such as \n or %3A, or a flag such as -p.
func wholeWord(text string, s Span) bool {
	begins := !isAlnum(text[s.Start]) || !isAlnum(at(text, s.Start-1)) || at(text, s.Start-2) == '\\' || at(text, s.Start-3) == '%' ||
		at(text, s.Start-2) == '-' && !isAlnum(at(text, s.Start-3)) || at(text, s.Start-6) == '\\' && at(text, s.Start-5) == 'u'
	return begins && (!isAlnum(text[s.End-1]) || !isAlnum(at(text, s.End)))
}

// automaton is Aho and Corasick's, so that one pass finds any number of secrets. Node 0 is the root.
type automaton struct {
	root  [256]int32
	nodes []node
}

type node struct {
	// edges has the byte that leads to each child. The children are neighbours, from firstChild on.
	edges      string
	firstChild int32
	// fallback is the node of the longest proper suffix, and match that of the longest suffix that is a secret.
	fallback, match int32
	depth           int32
}

// newAutomaton builds the nodes breadth first, each from the range of sorted words that share its prefix.
func newAutomaton(words []string) *automaton {
	a := &automaton{nodes: []node{{}}}
	for n, under := 0, [][]string{words}; n < len(under); n++ {
		rest, depth := under[n], int(a.nodes[n].depth)
		if len(rest[0]) == depth {
			rest = rest[1:]
		}
		a.nodes[n].firstChild = int32(len(a.nodes))
		for len(rest) > 0 {
			c, count, id := rest[0][depth], 1, int32(len(a.nodes))
			for count < len(rest) && rest[count][depth] == c {
				count++
			}
			child := node{depth: int32(depth + 1), match: id}
			if n == 0 {
				a.root[c] = id
			} else {
				child.fallback = a.step(a.nodes[n].fallback, c)
			}
			if len(rest[0]) > depth+1 {
				child.match = a.nodes[child.fallback].match
			}
			a.nodes[n].edges += rest[0][depth : depth+1]
			a.nodes, under, rest = append(a.nodes, child), append(under, rest[:count]), rest[count:]
		}
	}
	return a
}

func (a *automaton) step(state int32, c byte) int32 {
	for ; state != 0; state = a.nodes[state].fallback {
		if i := strings.IndexByte(a.nodes[state].edges, c); i >= 0 {
			return a.nodes[state].firstChild + int32(i)
		}
	}
	return a.root[c]
}
