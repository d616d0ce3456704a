// Package yamlnode reads YAML whose shape is open, such as a Compose file. It follows aliases and
// merge keys, and takes nil for a node that is not there.
package yamlnode

import (
	"iter"

	"go.yaml.in/yaml/v3"
)

// Parse returns a document's top node, or nil if the text is not valid.
func Parse(text []byte) *yaml.Node {
	var document yaml.Node
	// Decoding refuses the aliases that contain themselves or multiply without bound.
	if yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 || document.Decode(new(any)) != nil {
		return nil
	}
	return document.Content[0]
}

func follow(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Pairs yields a mapping's keys and values: its own, then those that it merges in.
func Pairs(n *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		seen := map[string]bool{}
		for queue := []*yaml.Node{follow(n)}; len(queue) > 0; queue = queue[1:] {
			for i, m := 0, queue[0]; m != nil && m.Kind == yaml.MappingNode && i+1 < len(m.Content); i += 2 {
				if key := m.Content[i]; key.Tag == "!!merge" {
					queue = append(queue, Items(m.Content[i+1])...)
				} else if !seen[key.Value] {
					if seen[key.Value] = true; !yield(key.Value, follow(m.Content[i+1])) {
						return
					}
				}
			}
		}
	}
}

// Get returns the node under a path of keys.
func Get(n *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return follow(n)
	}
	for key, value := range Pairs(n) {
		if key == keys[0] {
			return Get(value, keys[1:]...)
		}
	}
	return nil
}

// Items returns a list's items. Any other value is a list of one.
func Items(n *yaml.Node) []*yaml.Node {
	switch n = follow(n); {
	case n == nil || n.Tag == "!!null":
		return nil
	case n.Kind != yaml.SequenceNode:
		return []*yaml.Node{n}
	}
	items := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = follow(item)
	}
	return items
}

// Text returns the scalar under a path of keys, or nothing.
func Text(n *yaml.Node, keys ...string) string {
	if n = Get(n, keys...); n == nil || n.Kind != yaml.ScalarNode || n.Tag == "!!null" {
		return ""
	}
	return n.Value
}

// Texts returns every scalar under a node, at any depth, without the keys.
func Texts(n *yaml.Node) []string {
	var all []string
	for _, item := range Items(n) {
		switch item.Kind {
		case yaml.ScalarNode:
			all = append(all, item.Value)
		case yaml.SequenceNode:
			all = append(all, Texts(item)...)
		default:
			for _, value := range Pairs(item) {
				all = append(all, Texts(value)...)
			}
		}
	}
	return all
}
