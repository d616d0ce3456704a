package proxmox

import (
	"context"
	"regexp"
	"slices"
	"strings"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

// isLinked reports whether a volume's id begins with that of a template's disk.
func isLinked(volume string) bool {
	return regexp.MustCompile(`[:/]base(vol)?-\d+-[^/]+/`).MatchString(volume)
}

// linkedClones names the guests that depend on some of a template's disks. It misses those whose
// disks can't be listed, for which Proxmox's own refusal remains.
func (c *cluster) linkedClones(ctx context.Context, s subject, keys []string) []string {
	if !s.template() {
		return nil
	}
	stores := schema.Where(c.stores, func(st store) bool {
		return st.Node == s.Node && slices.Contains(schema.Each(keys, s.config.storage), st.id())
	})
	page, _ := c.volumes(ctx, stores, pve.Params{"content": s.either("images", "rootdir")})
	clones := schema.Where(page.Items, func(v volume) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(v.VolID, s.config.volume(key)+"/") })
	})
	return distinct(schema.Each(clones, func(v volume) string { return c.nameOf(v.VMID.String()) }))
}
