// Package setup makes labhand a systemd service on this machine. Each step can be done again.
package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"labhand/backends/machine"
	"labhand/internal/config"
	"labhand/systemd"
)

// Where the service has its config and its state.
const (
	ConfigDir  = "/etc/labhand"
	ConfigFile = ConfigDir + "/" + config.FileName
	StateDir   = "/var/lib/labhand"
	// SettingsFile is the part of the config that setup writes. It names the state directory.
	SettingsFile = ConfigDir + "/mcp-servers.d/setup.yaml"
)

const (
	account            = "labhand"
	packaged, local    = "/usr", "/usr/local"
	unitDir, dropInDir = "/lib/systemd/system/", "/etc/systemd/system/labhand.service.d/"
	bootMark           = "/run/systemd/system"
)

// Setup is one run.
type Setup struct {
	// Sections gives the modules' parts of the config, anew for each reading.
	Sections func() []any
	// Tell gets a sentence for each thing that is done.
	Tell func(format string, args ...any)

	uid, gid int
}

func run(ctx context.Context, argv ...string) ([]byte, error) {
	return machine.Output(ctx, machine.Local{}, argv...)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func shipped(name string) []byte {
	data, _ := fs.ReadFile(systemd.Files(), name) // the names are fixed, or come from a listing of it
	return data
}

// write replaces a file whole, so that a running program keeps its old one.
func write(file string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(file+".new", data, mode); err != nil {
		return err
	}
	return errors.Join(os.Chmod(file+".new", mode), os.Rename(file+".new", file))
}

// Possible says why this machine or account can't have the service, if it can't.
func Possible(ctx context.Context) error {
	const oldest = 251
	if !exists(bootMark) {
		return errors.New("this machine does not run systemd. Run labhand serve under your own supervisor, or use the container image")
	}
	if os.Geteuid() != 0 {
		return errors.New("this takes root. Run it with sudo")
	}
	out, err := run(ctx, "systemctl", "--version")
	var version int
	if _, scanErr := fmt.Sscanf(string(out), "systemd %d", &version); scanErr == nil && version < oldest {
		return fmt.Errorf("the service needs systemd %d or later, and this is %d", oldest, version)
	}
	return err
}

// Install puts the program and its units in place, unless the package has, and makes the account and its directories.
func (s *Setup) Install(ctx context.Context) error {
	prefix := packaged
	if !exists(packaged + unitDir + "labhand.service") {
		if err := copyFiles(); err != nil {
			return err
		}
		prefix = local
		s.Tell("Installed %s/bin/labhand, and its units in %s.", local, path.Clean(local+unitDir))
	}
	for _, argv := range [][]string{{"systemd-sysusers", prefix + "/lib/sysusers.d/labhand.conf"}, {"systemd-tmpfiles", "--create", prefix + "/lib/tmpfiles.d/labhand.conf"}} {
		if _, err := run(ctx, argv...); err != nil {
			return err
		}
	}
	owner, err := user.Lookup(account)
	if err != nil {
		return err
	}
	s.uid, _ = strconv.Atoi(owner.Uid) // they are numbers on Linux
	s.gid, _ = strconv.Atoi(owner.Gid)
	return nil
}

func copyFiles() error {
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	err = write(local+"/bin/labhand", program, 0o755)
	return errors.Join(err, fs.WalkDir(systemd.Files(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		to, known := map[string]string{
			".service": unitDir + name, ".timer": unitDir + name, ".sysusers": "/lib/sysusers.d/labhand.conf", ".tmpfiles": "/lib/tmpfiles.d/labhand.conf",
		}[path.Ext(name)]
		if !known {
			to = "/share/labhand/" + name
		}
		text := strings.NewReplacer(packaged+"/bin/labhand", local+"/bin/labhand", packaged+"/share/labhand", local+"/share/labhand").Replace(string(shipped(name)))
		return write(local+to, []byte(text), 0o644)
	}))
}

// Start starts the service, or starts it again, and has it start at boot.
func (*Setup) Start(ctx context.Context) error {
	for _, verb := range [][]string{{"daemon-reload"}, {"enable", "labhand"}, {"restart", "labhand"}} {
		if _, err := run(ctx, append([]string{"systemctl"}, verb...)...); err != nil {
			log, _ := run(ctx, "journalctl", "--quiet", "--output=cat", "--lines=5", "_SYSTEMD_UNIT=labhand.service")
			return fmt.Errorf("%w\n%s", err, log)
		}
	}
	return nil
}
