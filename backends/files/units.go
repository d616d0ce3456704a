package files

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"labhand/backends/machine"
)

const unitNames = "*.service *.timer *.socket *.mount *.automount *.path *.target *.slice *.swap"

// unitOf names the unit that a unit file or a drop-in defines.
func unitOf(file string) string {
	name, dir := path.Base(file), path.Base(path.Dir(file))
	if unit, dropIn := strings.CutSuffix(dir, ".d"); dropIn && path.Ext(name) == ".conf" {
		name = unit
	}
	// Avahi, D-Bus and firewalld have files called .service too.
	if !matchesAny(name, unitNames) || strings.Contains(file, "/services/") || strings.Contains(file, "/dbus-1/") {
		return ""
	}
	return name
}

// concerns reports whether a unit's secrets may be in a file: it is one of the unit's own files, the
// unit mentions it or its directory, or it or a directory above it has the unit's name.
func concerns(unit string, unitFiles []machine.File, paths []string) bool {
	stem := strings.TrimSuffix(unit, path.Ext(unit))
	return unit != "" && slices.ContainsFunc(paths, func(file string) bool {
		return unitOf(file) == unit || strings.Contains(file+"/", "/"+stem+"/") || strings.HasPrefix(path.Base(file), stem+".") ||
			slices.ContainsFunc(unitFiles, func(f machine.File) bool { return unitOf(f.Path) == unit && mentions(f.Data, file) })
	})
}

func mentions(unitText []byte, file string) bool {
	// A rotated log is known by the name that it had.
	if i := strings.LastIndex(file, ".log"); i >= 0 {
		file = file[:i]
	}
	for _, name := range []string{file, path.Dir(file), path.Dir(path.Dir(file))} {
		// /var/log and /usr/bin belong to no unit.
		if (name == file || strings.Count(name, "/") > 1 && !withinAny(path.Dir(name), "/usr") && name != "/var/log") && bytes.Contains(unitText, []byte(name)) {
			return true
		}
	}
	return false
}

var unitWords = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`) })

// unitEnvironment lists a unit file's variables, and the environment files that it names.
func unitEnvironment(text string) (env, named []string) {
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "EnvironmentFile" {
			named = append(named, strings.TrimPrefix(strings.TrimSpace(value), "-"))
		}
	}
	return pairsOf(text, unitVariables(text)), named
}
