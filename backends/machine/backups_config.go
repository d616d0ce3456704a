package machine

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"time"

	"labhand/schema"
)

// BackupConfig is one entry under a host's key backups.
type BackupConfig struct {
	Restic string          `yaml:"restic"  help:"A restic repository on the host."`
	Borg   string          `yaml:"borg"    help:"A borg repository on the host."`
	Path   string          `yaml:"path"    help:"A file, or a directory whose newest file is the backup."`
	MaxAge schema.Duration `yaml:"max_age" help:"From which age the newest backup is a problem. Default 26h."`
}

// Where gives the key that is set, and its path.
func (c BackupConfig) Where() (kind, where string) {
	switch {
	case c.Restic != "":
		return "restic", path.Clean(c.Restic)
	case c.Borg != "":
		return "borg", path.Clean(c.Borg)
	default:
		return "path", path.Clean(c.Path)
	}
}

// Limit is max_age. Its default suits a nightly job.
func (c BackupConfig) Limit() time.Duration { return cmp.Or(time.Duration(c.MaxAge), 26*time.Hour) }

// Validate is called by the config loader.
func (c *BackupConfig) Validate() error {
	if len(schema.Where([]string{c.Restic, c.Borg, c.Path}, func(where string) bool { return where != "" })) != 1 {
		return errors.New("needs exactly one of restic, borg and path")
	}
	if kind, where := c.Where(); !path.IsAbs(where) {
		return fmt.Errorf("%s: must be a full path on this host, such as /srv/backup; list a remote repository under the host that stores it", kind)
	}
	return nil
}
