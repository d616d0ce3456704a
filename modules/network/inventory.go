package network

import (
	"context"
	"net/netip"
	"strings"

	"labhand/backends/network"
	"labhand/schema"
)

func networkObject(n network.Network) schema.Object {
	subnets := schema.Each(n.Subnets, netip.Prefix.String)
	return schema.Object{Name: n.Name, ID: strings.Join(subnets, " "), Aliases: subnets}
}

// inventory lists the networks, the watched hosts and the known devices. It sends nothing.
func inventory(_ context.Context, r reader) ([]schema.Object, error) {
	objects := schema.Each(r.Networks(), networkObject)
	for _, w := range r.Watched() {
		objects = append(objects, schema.Object{Name: w.Host.String()})
	}
	known, err := r.known()
	for _, d := range known {
		objects = append(objects, schema.Object{Name: d.MAC, Aliases: d.aliases()})
	}
	return objects, err
}
