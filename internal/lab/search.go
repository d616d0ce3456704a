package lab

import (
	"context"
	"encoding/json"
	"slices"

	"labhand/internal/gate"
	"labhand/internal/search"
	"labhand/schema"
)

// Menu declares tool_search, which only the compact menu has.
func Menu() *schema.Module {
	m := schema.NewModule[*search.Index, struct{}]("menu", "")
	m.AddTarget("labhand", "", schema.TargetConfig{}, func() (*search.Index, struct{}, error) { return &search.Index{}, struct{}{}, nil })
	schema.Read(m, gate.SearchTool, "Find tools by everyday words. Gives their schemas, best first.", searchTools)
	return m.Module
}

type searchInput struct {
	Query string `json:"query" arg:"required" max:"500" help:"What you want to know or do" from:"=status"`
}

type foundTool struct {
	Name        string          `json:"name"`
	Tier        schema.Tier     `json:"tier"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

type searchResult struct {
	schema.Page[foundTool]
	Note string `json:"note,omitempty"`
}

func searchTools(ctx context.Context, index *search.Index, in searchInput) (result searchResult, _ error) {
	tools := slices.DeleteFunc(gate.ScopeOf(ctx).View.Tools(), func(t *schema.Tool) bool { return t.Name == gate.SearchTool || t.Name == gate.CallTool })
	ranked, weak := index.Rank(tools, in.Query)
	result.Page = schema.List(schema.Each(ranked, func(t *schema.Tool) foundTool { return foundTool{t.Name, t.Tier, t.Description, t.InputSchema()} }))
	if len(ranked) == 0 {
		result.Note = "You have no tool for that. If other words find none either, say that you can't do it."
	} else if weak {
		result.Note = "These share only one word with the query. If none does just what you want, you have no tool for it."
	}
	return result, nil
}
