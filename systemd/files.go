// Package systemd holds the files that make labhand a service, for the package and for labhand setup.
package systemd

import (
	"embed"
	"io/fs"
)

//go:embed *.service *.timer *.sysusers *.tmpfiles *.rules *.yaml drop-ins
var files embed.FS

// Files returns them.
func Files() fs.FS { return files }
