package main

import (
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"labhand/internal/config"
	"labhand/internal/e2e/rig"
	"labhand/internal/gate"
	"labhand/schema/jsontree"
)

// Each line of the contract is one fact that a program may rely on. -update adds lines, and never takes one away.
func TestNothingThatWasPromisedIsGone(t *testing.T) {
	const path = "testdata/contract.txt"
	g := whole(t)
	facts := slices.Concat(toolFacts(t, g), commandFacts(t, rig.New(t, rig.Setup{}), nil), apiFacts(t))
	for _, key := range configKeys("", config.JSONSchema(catalogue().Sections...)) {
		facts = append(facts, "config "+key)
	}
	slices.Sort(facts)
	facts = slices.Compact(facts)
	promised, _ := os.ReadFile(path) // keepCurrent reports a missing file
	for line := range strings.Lines(string(promised)) {
		if _, found := slices.BinarySearch(facts, strings.TrimSpace(line)); !found {
			t.Errorf("this breaks programs that rely on: %s", line)
		}
	}
	if !t.Failed() {
		keepCurrent(t, path, []byte(strings.Join(facts, "\n")+"\n"))
	}
}

func toolFacts(t *testing.T, g *gate.Gate) (facts []string) {
	for _, tool := range g.Catalogue() {
		var required []string
		for _, p := range tool.Params() {
			facts = append(facts, fmt.Sprintf("tool %s takes %s %s", tool.Name, p.Name, p.Type))
			if p.Required {
				required = append(required, p.Name)
			}
			for _, choice := range p.Enum {
				if !p.Unlisted {
					facts = append(facts, fmt.Sprintf("tool %s takes %s=%s", tool.Name, p.Name, choice))
				}
			}
		}
		facts = append(facts, fmt.Sprintf("tool %s is %s, and needs only %v", tool.Name, tool.Tier, required))
		output, _ := jsontree.Parse(tool.OutputSchema())
		facts = append(facts, fieldFacts("tool "+tool.Name+" gives ", output)...)
	}
	for _, p := range g.Profiles() {
		for _, tool := range menuOf(t, g, p.Name) {
			facts = append(facts, "profile "+p.Name+" has "+tool.Name)
		}
	}
	return facts
}

func fieldFacts(prefix string, s jsontree.Value) (facts []string) {
	for _, m := range slices.Concat(s.Get("properties").Members, s.Get("items").Get("properties").Members) {
		if inner := fieldFacts(prefix+m.Key+".", m.Value); len(inner) > 0 && m.Key != "skipped" {
			facts = append(facts, inner...)
		} else {
			facts = append(facts, strings.TrimSpace(prefix+m.Key+" "+m.Value.Get("type").Text))
		}
	}
	return facts
}

func configKeys(prefix string, s jsontree.Value) (keys []string) {
	for _, m := range s.Get("properties").Members {
		keys = append(append(keys, prefix+m.Key), configKeys(prefix+m.Key+".", m.Value)...)
	}
	if values := s.Get("additionalProperties"); values.Kind == jsontree.Object {
		keys = append(keys, configKeys(prefix+"*.", values)...)
	}
	if forms := s.Get("anyOf").Items; len(forms) > 0 {
		keys = append(keys, configKeys(prefix, forms[len(forms)-1])...)
	}
	return keys
}

func commandFacts(t *testing.T, l *rig.Labhand, words []string) []string {
	help, name := l.Run(t, append(words, "--help")...), strings.Join(append([]string{"command labhand"}, words...), " ")
	own, _, _ := strings.Cut(help, "Global Flags:")
	facts := []string{name}
	for _, flag := range regexp.MustCompile(`(?m)^  (?:-\w,|   ) (--[\w-]+)`).FindAllStringSubmatch(own, -1) {
		facts = append(facts, name+" "+flag[1])
	}
	if _, commands, ok := strings.Cut(help, "Available Commands:\n"); ok {
		commands, _, _ = strings.Cut(commands, "\n\n")
		for line := range strings.Lines(commands) {
			facts = append(facts, commandFacts(t, l, append(slices.Clone(words), strings.Fields(line)[0]))...)
		}
	}
	return facts
}

func apiFacts(t *testing.T) (facts []string) {
	for pkg, files := range shipped(t) {
		for _, file := range files {
			if pkg == "" || within(pkg, "internal") || !ast.FileExports(file) {
				continue
			}
			for _, declaration := range file.Decls {
				for _, fact := range declared(declaration) {
					facts = append(facts, "go "+pkg+" "+fact)
				}
			}
		}
	}
	return facts
}

func declared(declaration ast.Decl) (facts []string) {
	if f, ok := declaration.(*ast.FuncDecl); ok {
		if receiver := typesOf(f.Recv); receiver == "" || ast.IsExported(strings.TrimPrefix(receiver, "*")) {
			return []string{fmt.Sprintf("func (%s) %s(%s) (%s)", receiver, f.Name, typesOf(f.Type.Params), typesOf(f.Type.Results))}
		}
		return nil
	}
	for _, spec := range declaration.(*ast.GenDecl).Specs {
		switch spec := spec.(type) {
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				facts = append(facts, "value "+name.Name)
			}
		case *ast.TypeSpec:
			facts = append(facts, "type "+spec.Name.Name)
			fields := &ast.FieldList{}
			if s, ok := spec.Type.(*ast.StructType); ok {
				fields = s.Fields
			} else if i, ok := spec.Type.(*ast.InterfaceType); ok {
				fields = i.Methods
			}
			for _, field := range fields.List {
				for _, name := range field.Names {
					facts = append(facts, fmt.Sprintf("field %s.%s %s", spec.Name, name, types.ExprString(field.Type)))
				}
			}
		}
	}
	return facts
}

// typesOf leaves out the names, which no caller depends on.
func typesOf(fields *ast.FieldList) string {
	var all []string
	if fields != nil {
		for _, field := range fields.List {
			all = append(all, slices.Repeat([]string{types.ExprString(field.Type)}, max(1, len(field.Names)))...)
		}
	}
	return strings.Join(all, ", ")
}

// The sample was written by labhand itself, in a lab host. It is never edited.
func TestAStateDirectoryOfFormatOneOpensWhole(t *testing.T) {
	l := rig.New(t, rig.Setup{Config: read(t, "testdata/state-1.yaml")})
	if err := os.CopyFS(filepath.Join(l.Dir, "state"), os.DirFS("testdata/state-1")); err != nil {
		t.Fatal(err)
	}
	for command, pattern := range map[string]string{
		"approvals --all --json": `["...", {"tool": "docker_restart", "status": "done", "approver": "root", "arguments": {"container": "web"}, "result": {"changed": true}},
			{"tool": "docker_stop", "status": "denied", "reason": "It must stay up."}, {"tool": "docker_remove", "tier": "critical", "objects": ["old-wiki"]}]`,
		"token list --json":   `[{"name": "night", "approver": false, "profiles": ["oncall"]}, {"name": "me", "approver": true}]`,
		"servers list --json": `[{"name": "bare", "tools": 1, "hidden": 0}]`,
	} {
		if got, err := jsontree.Parse([]byte(l.Run(t, strings.Fields(command)...))); err != nil || rig.Match(pattern, got) != nil {
			t.Errorf("%s: %v", command, rig.Match(pattern, got))
		}
	}
	if got := l.Run(t, "audit", "--json", "--since", "2000-01-01"); got != l.Audit(t) || !strings.Contains(got, `"event":"intent"`) {
		t.Errorf("the audit log reads as\n%s", got)
	}
	if out := l.Try(t, "totp"); !strings.Contains(out.Stderr, "a second factor is enrolled") {
		t.Errorf("got %+v", out)
	}
	l.Serve(t).Do(t, "GET /api/tools", "labhand_"+strings.TrimSpace(read(t, "testdata/state-1.token")), "").Want(t, 200, "lab_overview")
}

func TestStoredPlansAndOAuthTokensStillWork(t *testing.T) {
	l := rig.New(t, rig.Setup{Config: `http: {public_url: "http://127.0.0.1:8750", oauth: true}`})
	if err := os.CopyFS(filepath.Join(l.Dir, "state"), os.DirFS("testdata/state-1-full")); err != nil {
		t.Fatal(err)
	}
	requests, _ := jsontree.Parse([]byte(l.Run(t, "approvals", "--all", "--json")))
	if err := rig.Match(`["...", {"tool": "lab_plan", "status": "done", "result": {"steps": [{"tool": "host_file_edit"}, {"tool": "docker_stack_up"}]}}]`, requests); err != nil {
		t.Error(err)
	}
	if got := l.Run(t, "audit", "--json", "--since", "2000-01-01"); got != l.Audit(t) {
		t.Errorf("the audit log reads as\n%s", got)
	}
	service, token := l.Serve(t), "labhand_"+strings.TrimSpace(read(t, "testdata/state-1-full.token"))
	service.Do(t, "GET /api/tools", token, "").Want(t, 401, "")
	service.Do(t, "POST /mcp", token, `{"jsonrpc": "2.0", "id": 1, "method": "ping"}`).Want(t, 200, `"result"`)
}
