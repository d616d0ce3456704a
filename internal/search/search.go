// Package search ranks tools for a question in an operator's own words.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	"labhand/schema"
)

// How much a word counts, by where a tool has it, and when it only stands for the question's word.
const (
	inName, inKeywords, inDescription, inModule, inParams = 3.0, 1.5, 1.5, 1.0, 0.4
	bySynonym                                             = 0.6
	// saturation is BM25's k1: how soon more of the same word stops counting.
	saturation = 1.5
	// Past the fewest, a tool that scores less than this share of the best is no match.
	fewest, cutoff = 5, 0.3
	// Where tools have only one word of the question, a best score below these is chance, or may be.
	chance, doubt = 4.5, 7.5
)

type document struct {
	tool    *schema.Tool
	weights map[string]float64
	name    []string
	phrases [][]string
	// module holds the terms that name the tool's module. The tools that span modules have none.
	module []string
}

func index(tool *schema.Tool) *document {
	d := &document{tool: tool, weights: map[string]float64{}, name: terms(tool.Name)}
	if tool.Module.Words != "" {
		d.module = terms(tool.Module.Name + " " + tool.Module.Words)
	}
	add := func(weight float64, texts ...string) {
		for _, term := range distinct(terms(strings.Join(texts, " "))) {
			d.weights[term] += weight
		}
	}
	add(inName, tool.Name)
	add(inKeywords, tool.SearchWords()...)
	add(inDescription, tool.Description)
	add(inModule, tool.Module.Name, tool.Module.Words)
	var params []string
	for _, p := range tool.Params() {
		if p.Name != tool.Module.Param && p.Name != "limit" && p.Name != "offset" {
			params = append(append(params, p.Name, p.Help), p.Enum...)
		}
	}
	add(inParams, params...)
	for _, phrase := range tool.SearchWords() {
		if words := stems(phrase); len(words) > 1 {
			d.phrases = append(d.phrases, words)
		}
	}
	return d
}

// Index keeps what it has worked out about each tool. Its zero value is ready for use.
type Index struct{ documents sync.Map }

// Rank returns the tools that fit a question, best first. It is BM25 over each tool's name,
// keywords, description and parameters, with whole phrases, the question's mood and the modules
// that it names on top. weak is set if they may only share a word with it.
func (x *Index) Rank(tools []*schema.Tool, text string) (ranked []*schema.Tool, weak bool) {
	documents, frequency := make([]*document, len(tools)), map[string]float64{}
	for i, tool := range tools {
		d, known := x.documents.Load(tool)
		if !known {
			d, _ = x.documents.LoadOrStore(tool, index(tool))
		}
		documents[i] = d.(*document)
		for term := range documents[i].weights {
			frequency[term]++
		}
	}
	rarity := func(term string) float64 {
		return math.Log(1 + (float64(len(tools))-frequency[term]+0.5)/(frequency[term]+0.5))
	}
	q, scores := parse(text, frequency), map[*schema.Tool]float64{}
	q.namesModule = slices.ContainsFunc(documents, q.names)
	for _, d := range documents {
		if q.text == d.tool.Name {
			return []*schema.Tool{d.tool}, false
		}
		scores[d.tool] = d.match(q, rarity)
	}
	slices.SortStableFunc(documents, func(a, b *document) int { return cmp.Compare(scores[b.tool], scores[a.tool]) })
	for i, d := range documents {
		if scores[d.tool] == 0 || i >= fewest && scores[d.tool] < cutoff*scores[ranked[0]] {
			break
		}
		ranked = append(ranked, d.tool)
	}
	if len(ranked) == 0 || len(q.terms) < 2 || slices.ContainsFunc(documents[:min(fewest, len(ranked))], func(d *document) bool { return d.shares(q) > 1 }) {
		return ranked, false
	}
	if best := scores[ranked[0]]; best >= chance || q.asks || len(q.terms) < 3 {
		return ranked, best < doubt
	}
	return nil, false
}

// shares counts the question's words that say what the tool is for.
func (d *document) shares(q question) int {
	return len(schema.Where(q.terms, func(forms []string) bool {
		return slices.ContainsFunc(forms, func(form string) bool { return d.weights[form] > inModule })
	}))
}

func (d *document) match(q question, rarity func(string) float64) float64 {
	worth := func(term string) float64 {
		return rarity(term) * d.weights[term] * (saturation + 1) / (d.weights[term] + saturation)
	}
	// Each word of the question earns once, and so does each word of the tool.
	score, said, earned := 0.0, map[string]bool{}, map[string]float64{}
	for _, forms := range q.terms {
		best, by := worth(forms[0]), forms[0]
		for _, form := range forms {
			if said[form] = true; bySynonym*worth(form) > best {
				best, by = bySynonym*worth(form), form
			}
		}
		score += max(0, best-earned[by])
		earned[by] = max(earned[by], best)
	}
	for _, phrase := range d.phrases {
		if holdsPhrase(q.words, phrase) {
			score += 3
		}
	}
	// Of tools that fit alike, the one whose name has the least that was not asked for is meant.
	for _, term := range d.name[min(1, len(d.name)):] {
		if !said[term] {
			score *= 0.9
		}
	}
	if read := d.tool.Tier == schema.TierRead; q.asks && !read {
		score *= 0.5
	} else if q.orders && read {
		score *= 0.7
	}
	if q.namesModule && d.module != nil && !q.names(d) {
		score *= 0.6
	}
	return score
}

func holdsPhrase(words, phrase []string) bool {
	for i := range words {
		if slices.Equal(words[i:min(len(words), i+len(phrase))], phrase) {
			return true
		}
	}
	return false
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }
