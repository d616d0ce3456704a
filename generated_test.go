package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

var update = flag.Bool("update", false, "write the generated files instead of checking them")

// whole returns a gate with the reference config's tools all on, and one target for each module.
func whole(t *testing.T) *gate.Gate {
	t.Helper()
	c := catalogue()
	cfg, err := config.Load("testdata/one-of-each.yaml", c.Sections...)
	if err != nil {
		t.Fatal(err)
	}
	store := state.Open(t.TempDir())
	g, err := gate.New(cfg, store, c.Modules(cfg, store))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	g := whole(t)
	for path, want := range map[string][]byte{
		"schema/tools.json":              indented(t, jsontree.From(schema.ListingsOf(g.Catalogue()))),
		"schema/mcp-servers.schema.json": indented(t, config.JSONSchema(catalogue().Sections...)),
		"docs/tools.md":                  toolReference(t, g),
	} {
		keepCurrent(t, path, want)
	}
}

func keepCurrent(t *testing.T, path string, want []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
		t.Errorf("%s is out of date. Run: go test . -update", path)
	}
}

func indented(t *testing.T, value jsontree.Value) []byte {
	var out bytes.Buffer
	if err := json.Indent(&out, value.JSON(), "", " "); err != nil {
		t.Fatal(err)
	}
	return append(out.Bytes(), '\n')
}

func toolReference(t *testing.T, g *gate.Gate) []byte {
	var out bytes.Buffer
	out.WriteString(`# Tools

<!-- Generated from the declarations by: go test . -update -->

A parameter in **bold** is required. A list also takes ` + "`limit` and `offset`. With several targets, a tool also takes\n" +
		"`host`, `cluster` or `server`. [results.md](results.md) explains what comes back, and\n" +
		"[schema/tools.json](../schema/tools.json) has each input and output schema.\n\n" +
		"## Profiles\n\nSizes are of the names, descriptions and input schemas as compact JSON, with one target and every tool on.\n\n" +
		"| `--profile` | Bytes | Tools |\n|---|---|---|\n")
	for _, p := range g.Profiles() {
		menu := menuOf(t, g, p.Name)
		fmt.Fprintf(&out, "| %s | %d | %s |\n", p.Name, schema.MenuBytes(menu), strings.Join(schema.ToolNames(menu), ", "))
	}
	cell := strings.NewReplacer("|", `\|`, "*", `\*`, "<", "&lt;").Replace
	for _, m := range schema.Where(g.Modules(), func(m *schema.Module) bool { return len(m.Tools) > 0 }) {
		fmt.Fprintf(&out, "\n## %s\n\n| Tool | Tier | Does | Parameters |\n|---|---|---|---|\n", m.Name)
		for _, tool := range m.Tools {
			var params []string
			for _, p := range tool.Params() {
				name := "`" + p.Name + "`"
				if p.Required {
					name = "**" + name + "**"
				}
				if !p.Unlisted && (!tool.IsList() || !slices.Contains([]string{"limit", "offset"}, p.Name)) {
					params = append(params, name+" "+cell(strings.TrimSuffix(p.Kind()+": "+p.Description(), ": ")))
				}
			}
			tier := string(tool.Tier)
			if tool.IsOff {
				tier += ", off by default"
			}
			fmt.Fprintf(&out, "| `%s` | %s | %s | %s |\n", tool.Name, tier, cell(tool.Description), strings.Join(params, "<br>"))
		}
	}
	return out.Bytes()
}
