package proxmox

import (
	"path"
	"strings"

	"labhand/schema"
)

const accessHint = "pve_access gives the pveum command that fixes it"

// Permissions is the reply of /access/permissions: for each path, the privileges that the token
// holds there, and whether each passes on to the paths below.
type Permissions map[string]map[string]Bool

// Has reports whether the token holds a privilege on a path.
func (p Permissions) Has(on, privilege string) bool {
	if held, listed := p[on]; listed {
		_, ok := held[privilege]
		return ok
	}
	// /vms, /nodes and the like are listed whenever the token holds anything there.
	for strings.Count(on, "/") > 1 {
		on = path.Dir(on)
		if held, listed := p[on]; listed {
			return bool(held[privilege])
		}
	}
	return false
}

// HasAll reports whether the token holds a privilege on everything below a path.
func (p Permissions) HasAll(below, privilege string) bool {
	for on := range p {
		if strings.HasPrefix(on, below+"/") && !p.Has(on, privilege) {
			return false
		}
	}
	return p.Has(below+"/*", privilege)
}

// Need is an error unless the token holds each privilege on a path.
func (p Permissions) Need(on string, privileges ...string) error {
	for _, privilege := range privileges {
		if !p.Has(on, privilege) {
			return Lacks(privilege + " on " + on)
		}
	}
	return nil
}

// Lacks is the error for privileges that the token does not hold.
func Lacks(what string) *schema.Error {
	return schema.Errorf(schema.Denied, "the API token lacks %s", what).Hint(accessHint)
}
