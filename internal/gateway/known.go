package gateway

import (
	"embed"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"labhand/schema"
)

//go:embed known
var known embed.FS

// knownSettings gives the file that each known server reads its own settings from.
func knownSettings() map[string]string {
	return map[string]string{"k8s": "k8s.toml", "postgres": "dbhub.toml", "mariadb": "dbhub.toml", "sqlite": "dbhub.toml"}
}

// Known lists the servers that labhand has a drop-in for.
func Known() []string { return slices.Sorted(maps.Keys(knownSettings())) }

// File is a file to be written.
type File struct{ Path, Text string }

// DropIn returns a known server's own settings, and the drop-in that points to them, as files of dir.
func DropIn(name, dir string) (settings, dropIn File, err error) {
	source, ok := knownSettings()[name]
	if !ok {
		return settings, dropIn, schema.Errorf(schema.NotFound, "there is no drop-in for %q, only for %s", name, strings.Join(Known(), ", ")).
			Hint("Add any other server under servers in the config")
	}
	text := func(file string) string {
		data, _ := known.ReadFile("known/" + file) // it is embedded
		return string(data)
	}
	settings = File{filepath.Join(dir, name+".toml"), text(source)}
	quoted := strconv.Quote(strings.ReplaceAll(settings.Path, "${", "$${"))
	return settings, File{filepath.Join(dir, name+".yaml"), strings.ReplaceAll(text(name+".yaml"), "SETTINGS", quoted)}, nil
}
