package files

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"labhand/backends/machine"
	"labhand/backends/yamlnode"
	"labhand/schema"
)

// composeFault has the host's Compose, if it has one, hold a content against its schema.
func (c *Client) composeFault(ctx context.Context, file string, content []byte) *fault {
	program, err := c.engine.ComposeProgram(ctx)
	if err != nil {
		return nil //nolint:nilerr // without Compose, a Compose file is checked as YAML
	}
	argv := slices.Concat(program, []string{"--project-name=check", "--project-directory=/", "--env-file=/dev/null", "--file=-", "config", "--no-interpolate"})
	// Its status is not that of the schema alone: an override file is no project by itself.
	out, _ := c.output(ctx, file, printer("content", selfContained(content)), "content | "+machine.Quote(argv...)+" 2>&1 >/dev/null; true")
	if found := regexp.MustCompile(`(?m)^validating [^:]*: (.*)`).FindSubmatch(out); found != nil {
		return &fault{format: "a valid Compose file", why: strings.TrimSpace(string(found[1])), unsteady: true}
	}
	return nil
}

// selfContained writes a Compose file again without the keys that make Compose open another file.
func selfContained(content []byte) []byte {
	// Pairs resolves anchors and merges, through which those keys could come too.
	text, _ := yaml.Marshal(pruned(yamlnode.Parse(content), nil)) // it came from YAML
	return text
}

// pruned copies the node under a path of keys.
func pruned(node *yaml.Node, keys []string) *yaml.Node {
	if node == nil {
		return &yaml.Node{Kind: yaml.MappingNode}
	}
	copied := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value, Style: node.Style}
	if node.Kind == yaml.SequenceNode {
		copied.Content = schema.Each(yamlnode.Items(node), func(item *yaml.Node) *yaml.Node { return pruned(item, append(keys, "")) })
	}
	for key, value := range yamlnode.Pairs(node) {
		ofService := len(keys) == 2 && keys[0] == "services"
		if opens := len(keys) == 0 && key == "include" || ofService && slices.Contains([]string{"extends", "env_file", "label_file"}, key); !opens {
			copied.Content = append(copied.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, pruned(value, append(keys, key)))
		}
	}
	return copied
}

// composeCheck loads the whole project that the file belongs to. It excuses a missing file or
// variable, which a later step may supply.
func (c *Client) composeCheck(file string) laterCheck {
	complaint := func(ctx context.Context) string {
		project, err := c.engine.ComposeProjectIn(ctx, path.Dir(file))
		if err != nil || len(project.Files) == 0 || isComposeName(file) && !slices.Contains(project.Files, file) {
			return ""
		}
		if _, err = c.engine.ComposeLoad(ctx, project); !schema.Is(err, schema.Failed) {
			return ""
		}
		return schema.AsError(err).Message
	}
	return laterCheck{
		name: "Compose's check", excuses: regexp.MustCompile(`no such file|not found|required variable`).MatchString,
		run: func(ctx context.Context) (string, error) { return complaint(ctx), nil },
	}
}
