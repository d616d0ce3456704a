package systemd

import (
	"path"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"labhand/schema"
)

const (
	unitTypes     = "service socket target device mount automount swap timer path slice scope"
	nameAlphabet  = `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:-_.\@`
	maxNameLength = 255
)

// TypeOf is the last part of a unit's name: service, timer.
func TypeOf(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// FullName adds .service to a name without a type. It refuses what is not one unit's name, so
// that nothing is ever taken for a pattern or a path.
func FullName(name string) (string, error) {
	full := name
	if !strings.Contains(name, ".") || !slices.Contains(strings.Fields(unitTypes), TypeOf(name)) {
		full += ".service"
	}
	stem := strings.TrimSuffix(full, "."+TypeOf(full))
	switch {
	case stem == "" || stem[0] == '@' || len(full) > maxNameLength || strings.Trim(full, nameAlphabet) != "":
		return "", schema.Errorf(schema.Invalid, "%q is not a unit's name, which has no wildcards, spaces or slashes", schema.Cut(name, 100)).
			Hint("Find the name with systemd_units")
	case strings.IndexByte(stem, '@') == len(stem)-1:
		return "", schema.Errorf(schema.Invalid, "%s is a template", full).Hint("Name an instance of it, as in %sNAME.%s", stem, TypeOf(full))
	}
	return full, nil
}

// MountUnit names the unit of a mount point.
func MountUnit(point string) string { return unit.UnitNamePathEscape(path.Clean(point)) + ".mount" }
