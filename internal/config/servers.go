package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"labhand/schema"
)

// ServerPrefix is how the names of a server's tools begin.
func ServerPrefix(name string) string {
	return strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToLower(name)) + "_"
}

// Overlap returns the first of the prefixes under which a tool's name could also begin with prefix, if any.
func Overlap(prefix string, prefixes []string) string {
	for _, other := range prefixes {
		if strings.HasPrefix(prefix, other) || strings.HasPrefix(other, prefix) {
			return other
		}
	}
	return ""
}

// checkServerNames keeps a server's tools from passing for another server's.
func (c *Config) checkServerNames() error {
	const maxBytes = 20
	var taken []string
	for _, name := range slices.Sorted(maps.Keys(c.Servers)) {
		prefix := ServerPrefix(name)
		if other := Overlap(prefix, taken); other != "" {
			return fmt.Errorf("servers: give %s another name, since %s is taken as the start of tools' names", name, other)
		}
		if len(name) > maxBytes {
			return fmt.Errorf("servers: the name %s is longer than %d characters", name, maxBytes)
		}
		taken = append(taken, prefix)
	}
	return nil
}

// noteSecrets takes a value under env or headers for a credential if its name says so, or if it
// came from a reference and is no path.
func (d *decoder) noteSecrets(name, written, value string) {
	telling := schema.SecretName(name) || slices.Contains([]string{"authorization", "cookie"}, strings.ToLower(name))
	if words := strings.Fields(value); len(words) > 0 && value[0] != '/' && (telling || strings.Contains(written, "${")) {
		d.secrets = append(d.secrets, value, words[len(words)-1]) // the last word is the token of "Bearer token"
	}
}
