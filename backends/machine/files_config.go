package machine

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// FilesConfig is a host's key files.
type FilesConfig struct {
	Read       []string            `yaml:"read"     help:"Directories or files that may be read."`
	Write      []string            `yaml:"write"    help:"Directories or files that may be changed, and read."`
	Validators map[string][]string `yaml:"validate" keys:"any" help:"For a path, the program and arguments that must succeed after a change under it."`
}

// Validate is called by the config loader.
func (c *FilesConfig) Validate() error {
	if len(c.Read)+len(c.Write) == 0 {
		return errors.New("needs a path under read or write")
	}
	if err := errors.Join(cleanPaths("read", c.Read), cleanPaths("write", c.Write), cleanPaths("validate", slices.Collect(maps.Keys(c.Validators)))); err != nil {
		return err
	}
	for dir, argv := range c.Validators {
		if len(argv) == 0 || strings.Contains(argv[0], " ") && !path.IsAbs(argv[0]) {
			return fmt.Errorf("validate: %s needs a program and its arguments as a list, such as [nginx, -t]", dir)
		}
	}
	return nil
}

func cleanPaths(key string, paths []string) error {
	for i, given := range paths {
		if !path.IsAbs(given) || strings.ContainsAny(given, "*\n") || strings.Contains(given, ", /") {
			return fmt.Errorf("%s: %q is not one full path on the host, such as /etc/nginx; a directory covers all that is under it", key, given)
		}
		paths[i] = path.Clean(given)
	}
	return nil
}
