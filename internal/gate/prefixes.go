package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"labhand/internal/config"
	"labhand/schema"
)

// withoutClashes keeps a server's tools from passing for labhand's own, in a profile or a rule that
// goes by how names begin. A module that is not configured gives way to the server.
func withoutClashes(cfg *config.Config, modules []*schema.Module) ([]*schema.Module, error) {
	for _, server := range slices.Sorted(maps.Keys(cfg.Servers)) {
		var kept []*schema.Module
		for _, m := range modules {
			switch taken := config.Overlap(config.ServerPrefix(server), prefixesOf(m)); {
			case taken == "":
				kept = append(kept, m)
			case len(m.Targets) > 0 || m.Name == relayName:
				return nil, fmt.Errorf("servers: give %s another name, since %s is taken as the start of tools' names", server, taken)
			}
		}
		modules = kept
	}
	return modules, nil
}

// prefixesOf lists how the names of a built-in module's tools and profiles begin.
func prefixesOf(m *schema.Module) []string {
	if m.IsForeign {
		return nil
	}
	prefixes := []string{m.Name + "_"}
	for _, t := range m.Tools {
		first, _, _ := strings.Cut(t.Name, "_")
		prefixes = append(prefixes, first+"_")
	}
	return prefixes
}
