package network

import (
	"net/netip"
	"slices"
	"testing"

	"labhand/backends/network"
	"labhand/schema"
)

// configured has lists, and reaches nothing.
type configured struct {
	reader
	watched network.Watched
}

func (configured) Networks() []network.Network {
	return []network.Network{{Name: "lan", Subnets: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}}}
}

func (c configured) Watched() []network.Watched { return []network.Watched{c.watched} }

func (configured) known() ([]device, error) {
	return []device{{MAC: "00:00:5e:00:53:01", Address: netip.MustParseAddr("192.0.2.7"), Name: "nas.example"}}, nil
}

func TestTheInventoryHasNetworksWatchedHostsAndKnownDevices(t *testing.T) {
	var c configured
	if err := c.watched.UnmarshalText([]byte("https://wiki.example/health")); err != nil {
		t.Fatal(err)
	}
	objects, err := inventory(t.Context(), c)
	names := slices.Concat(schema.Each(objects, schema.Object.Names)...)
	if err != nil || !slices.Equal(names, []string{"lan", "192.0.2.0/24", "wiki.example", "00:00:5e:00:53:01", "192.0.2.7", "nas.example"}) {
		t.Error(names, err)
	}
}
