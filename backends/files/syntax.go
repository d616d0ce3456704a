package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// fault is why a content is not of its format, which follows "is not".
type fault struct {
	format, why string
	// unsteady is set if why is any one of several reasons.
	unsteady bool
}

// syntaxFault checks the formats that a file's name gives away.
func syntaxFault(file string, content []byte) *fault {
	var err error
	content = bytes.ToValidUTF8(bytes.TrimPrefix(content, []byte("\uFEFF")), []byte("?"))
	var format string
	switch extension := strings.ToLower(path.Ext(file)); {
	case extension == ".yaml", extension == ".yml":
		format, err = "valid YAML", yamlFault(content)
	case extension == ".json":
		format, err = "valid JSON", jsonFault(content)
	case unitOf(file) != "":
		format, err = "a valid unit file", unitFault(path.Ext(unitOf(file)), string(content))
	}
	if err != nil {
		return &fault{format: format, why: err.Error()}
	}
	return nil
}

func yamlFault(content []byte) error {
	for documents := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
		}
		if err := repeatedKey(&document); err != nil {
			return err
		}
	}
}

func repeatedKey(node *yaml.Node) error {
	seen := map[string]int{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode && child.Value != "<<" {
			if line, repeated := seen[child.Value]; repeated {
				return fmt.Errorf("line %d repeats the key of line %d", child.Line, line)
			}
			seen[child.Value] = child.Line
		}
		if err := repeatedKey(child); err != nil {
			return err
		}
	}
	return nil
}

func jsonFault(content []byte) error {
	err := json.Unmarshal(content, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(content[:max(0, syntax.Offset-1)], []byte("\n")), err)
	}
	return err
}

// unitFault finds the lines that systemd would refuse or skip for their form alone.
func unitFault(extension, text string) error {
	sections := []string{"Unit", "Install", strings.ToUpper(extension[1:2]) + extension[2:]}
	var section string
	var continued bool
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		}
		switch {
		case continued, line == "":
		case strings.HasPrefix(line, "["):
			if section = strings.Trim(line, "[]"); line != "["+section+"]" || !slices.Contains(sections, section) && !strings.HasPrefix(section, "X-") {
				return fmt.Errorf("line %d is not one of the sections [%s]", i+1, strings.Join(sections, "], ["))
			}
		case section == "":
			return fmt.Errorf("line %d comes before any section", i+1)
		case strings.Index(line, "=") < 1:
			return fmt.Errorf("line %d is not Key=value", i+1)
		}
		continued = strings.HasSuffix(line, `\`)
	}
	return nil
}
