package docker

import (
	"context"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"

	"labhand/schema"
)

type networkRow struct {
	Name     string   `json:"name"`
	Driver   string   `json:"driver"`
	Subnets  []string `json:"subnets,omitempty"`
	Internal bool     `json:"internal,omitempty"`
	BuiltIn  bool     `json:"built_in,omitempty" help:"The engine or the swarm owns it, so it never counts as unused"`
	Stack    string   `json:"stack,omitempty"`
	UsedBy   []string `json:"used_by" help:"Containers, stopped ones too"`

	id string
}

func listNetworks(ctx context.Context, r reader, in unusedInput) (page schema.Page[networkRow], err error) {
	containers, skipped, err := in.users(ctx, r)
	if page.Skipped = skipped; err != nil {
		return page, err
	}
	networks, err := r.Networks(ctx)
	for _, n := range networks {
		row := networkRow{
			Name: n.Name, Driver: n.Driver, Internal: n.Internal, Stack: n.Labels[stackLabel], id: n.ID,
			BuiltIn: slices.Contains([]string{"bridge", "host", "none", "podman", "docker_gwbridge"}, n.Name) || n.Scope == "swarm" || n.ConfigOnly,
			UsedBy:  namesOf(schema.Where(containers, func(c container.Summary) bool { return isOn(c, n) })),
		}
		for _, pool := range n.IPAM.Config {
			if pool.Subnet.IsValid() {
				row.Subnets = append(row.Subnets, pool.Subnet.String())
			}
		}
		if !in.OnlyUnused || len(row.UsedBy) == 0 && !row.BuiltIn {
			page.Items = append(page.Items, row)
		}
	}
	schema.Sort(page.Items, func(a, b networkRow) int { return strings.Compare(a.Name+" "+a.id, b.Name+" "+b.id) })
	return page, err
}

// isOn also knows a container that has never run, which has its network only by the name or id that it was given.
func isOn(c container.Summary, n network.Summary) bool {
	if c.NetworkSettings != nil {
		for name, endpoint := range c.NetworkSettings.Networks {
			if name == n.Name || hasID(n.ID, name) || endpoint != nil && endpoint.NetworkID == n.ID || name == "podman" && n.Name == "bridge" {
				return true
			}
		}
	}
	return false
}
