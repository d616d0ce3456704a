package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/state"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// loaded is a config, with the names of the hosts, clusters and servers that its modules have.
type loaded struct {
	*config.Config
	targets map[string][]string
}

func loadText(t *testing.T, text string) (loaded, error) {
	path := filepath.Join(t.TempDir(), config.FileName)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c := catalogue()
	cfg, err := config.Load(path, c.Sections...)
	if err != nil {
		return loaded{}, err
	}
	store, l := state.Open(t.TempDir()), loaded{cfg, map[string][]string{}}
	modules := c.Modules(cfg, store)
	for _, m := range modules {
		l.targets[m.Param] = slices.Compact(slices.Sorted(slices.Values(append(l.targets[m.Param], m.TargetNames()...))))
	}
	_, err = gate.New(cfg, store, modules)
	return l, err
}

func TestAServerMayHaveTheNameOfAModuleThatIsNotConfigured(t *testing.T) {
	for _, name := range []string{"proxmox", "pve", "mssql", "dns", "notify", "prometheus"} {
		if _, err := loadText(t, "servers: {"+name+": {command: /bin/false}}"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, name := range []string{"docker", "docker-admin", "host", "lab", "tool"} {
		if _, err := loadText(t, "servers: {"+name+": {command: /bin/false}}"); err == nil || !strings.Contains(err.Error(), "is taken") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheReferenceConfigIsHarmlessAndShowsEveryKey(t *testing.T) {
	text := read(t, config.FileName)
	if cfg, err := loadText(t, text); err != nil || len(cfg.targets["host"]) != 1 ||
		len(cfg.targets["cluster"])+len(cfg.targets["server"])+len(cfg.Servers)+len(cfg.Notify)+len(cfg.Rules)+len(cfg.Enable) > 0 {
		t.Errorf("as it stands: %+v, %v", cfg, err)
	}
	if cfg, err := loadText(t, regexp.MustCompile(`(?m)^#(\w|  )`).ReplaceAllString(text, "$1")); err != nil || len(cfg.targets["host"]) != 3 || len(cfg.Rules) != 4 {
		t.Errorf("with its examples in force: %v", err)
	}
	for _, path := range configKeys("", config.JSONSchema(catalogue().Sections...)) {
		if key := path[strings.LastIndexByte(path, '.')+1:]; !regexp.MustCompile(`\b` + key + `:`).MatchString(text) {
			t.Errorf("it does not show %s", path)
		}
	}
}

func TestTheDocsExamplesLoadAndTheirLinksLead(t *testing.T) {
	pages, _ := filepath.Glob("docs/*.md")
	for _, page := range append(pages, "README.md") {
		text := read(t, page)
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(text, -1) {
			if _, err := loadText(t, block[1]); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
		for _, link := range regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`).FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```").ReplaceAllString(text, ""), -1) {
			file := filepath.Join(filepath.Dir(page), link[1])
			if _, err := os.Stat(file); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if heading := strings.ReplaceAll(strings.TrimPrefix(link[2], "#"), "-", "[ ,-]+"); heading != "" && !regexp.MustCompile("(?im)^#+ `?"+heading+"`?$").MatchString(read(t, file)) {
				t.Errorf("%s: %s has no heading %s", page, link[1], link[2])
			}
		}
	}
	example := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(read(t, "docs/adding-a-tool.md"))
	if !strings.Contains(read(t, "schema/example_test.go"), example[1]) {
		t.Error("the example in docs/adding-a-tool.md is not the one that is compiled")
	}
}
