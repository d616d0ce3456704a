package contract

import (
	"cmp"
	"encoding/json"
	"slices"
	"testing"

	"labhand/internal/e2e/rig"
	"labhand/schema/jsontree"
)

// Tool is an entry of labhand tools --json.
type Tool struct {
	Name, Module, Tier, Description string
	// TargetParam is the parameter that names a target, which the schema leaves out if there is one only.
	TargetParam               string `json:"target_param"`
	InputSchema, OutputSchema json.RawMessage
}

// Catalogue lists every tool that the binary has, configured or not.
func Catalogue(t *testing.T) []Tool {
	t.Helper()
	var tools []Tool
	if err := json.Unmarshal([]byte(rig.New(t, rig.Setup{}).Run(t, "tools", "--all", "--json")), &tools); err != nil {
		t.Fatal(err)
	}
	return tools
}

func parse(text []byte) jsontree.Value {
	value, err := jsontree.Parse([]byte(cmp.Or(string(text), "{}")))
	if err != nil {
		panic("not JSON: " + string(text))
	}
	return value
}

func requires(schema json.RawMessage, key string) bool {
	return slices.ContainsFunc(parse(schema).Get("required").Items, func(v jsontree.Value) bool { return v.Text == key })
}

func (tool Tool) isList() bool { return requires(tool.OutputSchema, "total") }
func (tool Tool) isRead() bool { return tool.Tier == "read" }

// params are the parameters that a suite's own cases have to cover.
func (tool Tool) params() []jsontree.Member {
	return slices.DeleteFunc(parse(tool.InputSchema).Get("properties").Members, func(m jsontree.Member) bool {
		return tool.isList() && (m.Key == "limit" || m.Key == "offset") || !tool.isRead() && m.Key == "reason"
	})
}

// Covered fails for each tool and parameter that no case names. It needs no backend.
func Covered(t *testing.T, tools []Tool, suites []Suite) {
	t.Helper()
	var cases []Case
	for _, suite := range suites {
		for _, c := range suite.Cases {
			if !slices.ContainsFunc(tools, func(tool Tool) bool { return tool.Name == c.Tool && suite.has(tool) }) {
				t.Errorf("the module %s has no tool %s", suite.Module, c.Tool)
			}
			if c.Fails == "" && c.Want == "" && c.Check == nil {
				t.Errorf("a case of %s asserts nothing", c.Tool)
			}
			if c.Fails == "" {
				cases = append(cases, c)
			}
		}
	}
	for _, tool := range tools {
		toolCovered(t, tool, slices.DeleteFunc(slices.Clone(cases), func(c Case) bool { return c.Tool != tool.Name }))
	}
}

func toolCovered(t *testing.T, tool Tool, own []Case) {
	t.Helper()
	if len(own) == 0 {
		t.Errorf("%s has no case in which it succeeds", tool.Name)
		return
	}
	for _, param := range tool.params() {
		if !slices.ContainsFunc(own, func(c Case) bool { return !parse([]byte(c.Args)).Get(param.Key).IsNull() }) {
			t.Errorf("%s has no case for its parameter %s", tool.Name, param.Key)
		}
	}
	if !tool.isRead() && slices.ContainsFunc(own, func(c Case) bool { return c.After == nil || c.Plan == "" }) {
		t.Errorf("a case of the change %s lacks Plan or After", tool.Name)
	}
	if !tool.isRead() && !slices.ContainsFunc(own, func(c Case) bool { return c.Drift != nil || c.Constant != "" }) {
		t.Errorf("no case of the change %s has Drift or Constant", tool.Name)
	}
	if !parse(tool.OutputSchema).Get("properties").Get("undo").IsNull() && !slices.ContainsFunc(own, func(c Case) bool { return c.Undone != nil }) {
		t.Errorf("no case of the change %s has Undone", tool.Name)
	}
}
