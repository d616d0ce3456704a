package incidents

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// Config returns the mcp-servers.yaml for a lab host on which these incidents are planted.
func Config(planted ...Incident) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(baseConfig, &document); err != nil {
		return "", err
	}
	config := document.Content[0]
	for _, i := range planted {
		if !i.Needs.IsZero() {
			config = merged(config, &i.Needs)
		}
	}
	text, err := yaml.Marshal(config)
	return string(text), err
}

// merged joins mappings key by key, and lists end to end. It changes neither.
func merged(base, more *yaml.Node) *yaml.Node {
	if base.Kind != more.Kind || base.Kind == yaml.ScalarNode {
		return more
	}
	joined := *base
	joined.Content = slices.Clone(base.Content)
	if base.Kind == yaml.SequenceNode {
		joined.Content = append(joined.Content, more.Content...)
		return &joined
	}
	values := map[string]int{}
	for i := 0; i < len(base.Content); i += 2 {
		values[base.Content[i].Value] = i + 1
	}
	for pair := range slices.Chunk(more.Content, 2) {
		if i, found := values[pair[0].Value]; found {
			joined.Content[i] = merged(joined.Content[i], pair[1])
		} else {
			joined.Content = append(joined.Content, pair...)
		}
	}
	return &joined
}
