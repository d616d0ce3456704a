package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/schema"
	"labhand/schema/jsontree"
)

func menuOf(t *testing.T, g *gate.Gate, profile string) []*schema.Tool {
	t.Helper()
	view, err := g.View(gate.Grant{Profiles: []string{profile}})
	if err != nil {
		t.Fatal(err)
	}
	if n := len(view.Instructions()); n >= 400 {
		t.Errorf("the instructions of %s have %d bytes", profile, n)
	}
	return view.Menu()
}

func TestEveryProfileIsWithinItsBudget(t *testing.T) {
	g := whole(t)
	var inSomeProfile []*schema.Tool
	for _, p := range g.Profiles() {
		budget := map[string]int{"triage": 4200, "compact": 1200}[p.Name]
		if budget == 0 {
			budget = 7000
		}
		menu := menuOf(t, g, p.Name)
		if len(menu) > 20 || schema.MenuBytes(menu) > budget {
			t.Errorf("%s has %d tools and %d bytes, and may have 20 and %d", p.Name, len(menu), schema.MenuBytes(menu), budget)
		}
		for _, pattern := range p.Tools {
			if !slices.ContainsFunc(menu, func(tool *schema.Tool) bool { return config.Match([]config.Pattern{pattern}, tool.Name) }) {
				t.Errorf("%s names %s, which is no tool", p.Name, pattern.Text)
			}
		}
		inSomeProfile = append(inSomeProfile, menu...)
	}
	for _, tool := range g.Catalogue() {
		if !slices.Contains(inSomeProfile, tool) {
			t.Errorf("%s is in no profile", tool.Name)
		}
	}
	if mean := schema.MenuBytes(g.Catalogue()) / len(g.Catalogue()); mean > 320 {
		t.Errorf("the mean tool has %d bytes", mean)
	}
}

func TestEverySchemaIsPortable(t *testing.T) {
	for _, tool := range whole(t).Catalogue() {
		if !regexp.MustCompile(`^[a-z0-9_]{1,40}$`).MatchString(tool.Name) || tool.Description == "" || strings.Contains(tool.Description, ";") {
			t.Errorf("%s: some clients drop a tool with this name or description", tool.Name)
		}
		input, _ := jsontree.Parse(tool.InputSchema())
		output, _ := jsontree.Parse(tool.OutputSchema())
		if input.Get("type").Text != "object" || output.Get("type").Text != "object" {
			t.Errorf("%s: a schema is not that of an object", tool.Name)
		}
		portable(t, tool.Name+" input", input, true)
		portable(t, tool.Name+" output", output, false)
		if tool.Tier != schema.TierRead && output.Get("properties").Get("changed").IsNull() {
			t.Errorf("%s does not say whether it changed anything", tool.Name)
		}
	}
}

func portable(t *testing.T, path string, s jsontree.Value, input bool) {
	t.Helper()
	kind := s.Get("type")
	if s.Kind != jsontree.Object || input && (kind.Kind != jsontree.String ||
		kind.Text == "object" && s.Get("properties").IsNull() || kind.Text == "array" && s.Get("items").IsNull()) {
		t.Errorf("%s: %s breaks some clients", path, s.JSON())
	}
	for _, m := range s.Members {
		switch {
		case m.Key == "properties":
			for _, property := range m.Value.Members {
				portable(t, path+"."+property.Key, property.Value, input)
			}
		case m.Key == "items" || m.Key == "additionalProperties" && !input:
			portable(t, path+"[]", m.Value, input)
		case !slices.Contains([]string{"type", "description", "enum", "required"}, m.Key):
			t.Errorf("%s: some clients do not take the keyword %s", path, m.Key)
		}
	}
}

func TestCheckKnowsHowToCallEveryReadTool(t *testing.T) {
	g := whole(t)
	for _, tool := range g.Catalogue() {
		for _, p := range tool.Params() {
			list, field, _ := strings.Cut(p.From, ".")
			known := slices.ContainsFunc(tool.Module.Tools, func(other *schema.Tool) bool {
				output, _ := jsontree.Parse(other.OutputSchema())
				return other.Name == list && !output.Get("properties").Get("items").Get("items").Get("properties").Get(field).IsNull()
			})
			if p.From != "" && !known && !strings.HasPrefix(p.From, "=") {
				t.Errorf("%s takes %s from %s, which no list has", tool.Name, p.Name, p.From)
			}
		}
	}
}
