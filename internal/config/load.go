package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"labhand/schema"
)

// FileName is the name of the main config file.
const FileName = "mcp-servers.yaml"

const (
	dropInDir    = "mcp-servers.d"
	maxFileBytes = 1 << 20
)

// Position is a place in a config file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// UserDir is where a user's config lives.
func UserDir() string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home(), ".config")), "labhand")
}

func home() string {
	if dir, err := os.UserHomeDir(); err == nil {
		return dir
	}
	return "/nonexistent" // never the working directory, which an agent may control
}

// Load reads the config at path, or else the first one found, and its drop-ins. Its error has one
// line for each fault, with the file, line and key. Each section points to a struct, which
// holds a module's top-level keys and their defaults.
func Load(path string, sections ...any) (*Config, error) {
	path = cmp.Or(path, os.Getenv("LABHAND_CONFIG"))
	files, dir, err := locate(path)
	if err != nil {
		return nil, err
	}
	d := &decoder{dir: dir, sections: sections, files: map[*yaml.Node]string{}, digests: map[string]string{}}
	var merged *yaml.Node
	for _, file := range files {
		root, err := d.parse(file)
		if err != nil {
			return nil, err
		}
		merged = d.merge(merged, root, "")
	}
	cfg := Default()
	if merged != nil {
		d.decode(merged, reflect.ValueOf(cfg).Elem(), "", "")
	}
	cfg.Files, cfg.Named, cfg.Secrets = files, d.named, d.secrets
	digests := d.digests
	cfg.Edited = func() bool {
		now, _, _ := locate(path) // what can't be listed differs too
		return !slices.Equal(now, files) || slices.ContainsFunc(files, func(file string) bool { return differs(file, digests[file]) })
	}
	cfg.DropInDir = filepath.Join(cmp.Or(dir, UserDir()), dropInDir)
	if len(d.faults) > 0 {
		return nil, errors.New(schema.Redactor{}.With(d.secrets...).Known(errors.Join(d.faults...).Error()))
	}
	stateHome := cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home(), ".local", "state"))
	cfg.StateDir = cmp.Or(schema.Path(os.Getenv("LABHAND_STATE_DIR")), cfg.StateDir, schema.Path(filepath.Join(stateHome, "labhand")))
	cfg.Private = slices.Concat(files, d.named, []string{
		string(cfg.StateDir), UserDir(), cfg.DropInDir, filepath.Join(dir, "credentials"), os.Getenv("CREDENTIALS_DIRECTORY"),
	})
	return cfg, nil
}

// differs reports whether a file no longer has a content. A pipe can be read only once, and is taken to.
func differs(file, digest string) bool {
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return false
	}
	data, err := readBounded(file)
	return err != nil || schema.Digest(data) != digest
}

// locate lists the files to read, and the directory that relative paths start from.
func locate(path string) (files []string, dir string, err error) {
	if path != "" {
		if path, err = filepath.Abs(expandHome(path)); err != nil {
			return nil, "", err
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, FileName)
		}
		dropIns, err := listDropIns(filepath.Dir(path))
		return append([]string{path}, dropIns...), filepath.Dir(path), err
	}
	for _, dir := range []string{UserDir(), "/etc/labhand"} {
		main := filepath.Join(dir, FileName)
		// A config that exists but can't be read is an error: going on without its rules is not safe.
		if _, err := os.Lstat(main); !errors.Is(err, fs.ErrNotExist) {
			return locate(main)
		}
		if other := strings.TrimSuffix(main, "aml") + "ml"; fileExists(other) {
			return nil, "", fmt.Errorf("%s: rename it to %s, or name it with --config", other, FileName)
		}
		if files, err = listDropIns(dir); err != nil || len(files) > 0 {
			return files, dir, err
		}
	}
	return nil, "", nil
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func listDropIns(dir string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(dir, dropInDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []string
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); (ext == ".yaml" || ext == ".yml") && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, filepath.Join(dir, dropInDir, entry.Name()))
		}
	}
	return files, err
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}
	return data, err
}

// parse returns a file's top node, or nil if the file holds nothing.
func (d *decoder) parse(file string) (*yaml.Node, error) {
	data, err := readBounded(file)
	if err != nil {
		return nil, fmt.Errorf("can't read the config: %w", err)
	}
	d.digests[file] = schema.Digest(data)
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(file, data, err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("%s:%d: a second YAML document; remove the --- or move it to %s/", file, document.Line, dropInDir)
		default:
			budget := maxFileBytes
			if root, err = d.flatten(document.Content[0], file, &budget, nil); err != nil {
				return nil, err
			}
		}
	}
}

// syntaxError adds the usual cause to the parser's own words.
func syntaxError(file string, data []byte, err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(text, "line "); ok {
		text = file + ":" + rest
	} else {
		text = file + ": " + text
	}
	// Text that was pasted from a web page.
	if bytes.Contains(data, []byte("```")) {
		return fmt.Errorf("%s (remove the lines with ```)", text)
	}
	if before, _, found := bytes.Cut(data, []byte("\u00a0")); found {
		return fmt.Errorf("%s (line %d has a no-break space, which YAML does not take for a space)", text, 1+bytes.Count(before, []byte("\n")))
	}
	for _, known := range []struct{ symptom, cause string }{
		{"cannot start any token", "indent with spaces, not tabs, and quote a value that begins with @, % or `"},
		{"tab character", "indent with spaces, not tabs"},
		{"unknown anchor", `quote a pattern that begins with *, as in "*_delete"`},
		{"alphabetic or numeric", `quote a pattern that begins with *, as in "*_delete"`},
		{"expected ',' or", `close each [ and {, and inside them quote a reference, as in "${NAME}"`},
		{"UTF-8", "save the file as UTF-8"},
		{"mapping values are not allowed", `check the indentation, put a space after each key's colon, and quote a value that holds ": "`},
		{"expected key", "check the indentation and quotes from this line on"},
	} {
		if strings.Contains(text, known.symptom) {
			return fmt.Errorf("%s (%s)", text, known.cause)
		}
	}
	return errors.New(text)
}

// flatten copies a node with its aliases and << keys resolved, and notes the file of each part.
func (d *decoder) flatten(node *yaml.Node, file string, budget *int, within []*yaml.Node) (*yaml.Node, error) {
	if *budget--; *budget < 0 || slices.Contains(within, node) {
		return nil, fmt.Errorf("%s:%d: aliases that never end", file, node.Line)
	}
	if node.Kind == yaml.AliasNode {
		return d.flatten(node.Alias, file, budget, within)
	}
	flat := *node
	flat.Content = make([]*yaml.Node, len(node.Content))
	d.files[&flat] = file
	for i, child := range node.Content {
		var err error
		if flat.Content[i], err = d.flatten(child, file, budget, append(within, node)); err != nil {
			return nil, err
		}
	}
	if flat.Kind != yaml.MappingNode {
		return &flat, nil
	}
	var own, inherited []*yaml.Node
	seen := map[string]int{}
	for pair := range slices.Chunk(flat.Content, 2) {
		key, value := pair[0], pair[1]
		switch line, repeated := seen[key.Value]; {
		case key.Tag == "!!merge" && value.Kind == yaml.MappingNode:
			inherited = append(inherited, value.Content...)
		case repeated:
			return nil, fmt.Errorf("%s:%d: %s: is already set on line %d", file, key.Line, key.Value, line)
		default:
			seen[key.Value] = key.Line
			own = append(own, key, value)
		}
	}
	for pair := range slices.Chunk(inherited, 2) {
		if _, set := seen[pair[0].Value]; !set {
			own = append(own, pair...)
		}
	}
	flat.Content = own
	return &flat, nil
}

// merge lays a later file over an earlier one: its values win, and its rules come first.
func (d *decoder) merge(earlier, later *yaml.Node, path string) *yaml.Node {
	switch {
	case earlier == nil || isNull(earlier):
		return later
	case later == nil || isNull(later):
		return earlier
	case path == "rules":
		rules := &yaml.Node{Kind: yaml.SequenceNode, Content: slices.Concat(itemsOf(later), itemsOf(earlier))}
		d.files[rules] = d.files[later]
		return rules
	case earlier.Kind != yaml.MappingNode || later.Kind != yaml.MappingNode:
		return later
	}
	for pair := range slices.Chunk(later.Content, 2) {
		if i := keyIndex(earlier, pair[0].Value); i >= 0 {
			earlier.Content[i+1] = d.merge(earlier.Content[i+1], pair[1], join(path, pair[0].Value))
		} else {
			earlier.Content = append(earlier.Content, pair...)
		}
	}
	return earlier
}

func keyIndex(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// itemsOf lets one value stand for a list of one.
func itemsOf(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }
