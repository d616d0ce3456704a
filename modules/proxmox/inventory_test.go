package proxmox

import (
	"slices"
	"testing"

	pve "labhand/backends/proxmox"
	"labhand/backends/proxmox/pvetest"
	"labhand/schema"
)

func TestTheInventoryIsWholeOrAnError(t *testing.T) {
	cluster, err := pvetest.Start(pvetest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	client, err := pve.Open(pve.Config{URL: []string{cluster.URL}, TokenID: pvetest.TokenID, TokenSecret: pvetest.TokenSecret, Insecure: true})
	if err != nil {
		t.Fatal(err)
	}
	objects, err := inventory(t.Context(), client)
	names := slices.Concat(schema.Each(objects, schema.Object.Names)...)
	for _, name := range []string{"pihole", "103", "pve2", "nas"} {
		if !slices.Contains(names, name) {
			t.Errorf("%s is not in %q: %v", name, names, err)
		}
	}
	cluster.Edit(func(s *pvetest.State) { s.NodeDown("pve3") })
	if _, err := inventory(t.Context(), client); !schema.Is(err, schema.Unavailable) {
		t.Errorf("with guests whose names are unknown, got %v", err)
	}
}
