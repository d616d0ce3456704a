package setup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"labhand/backends/machine"
	"labhand/internal/config"
)

// Settings are what setup itself decides. They go into a drop-in, so that the operator's own file stays as it is.
type Settings struct {
	StateDir string `yaml:"state_dir"`
	HTTP     struct {
		Listen    string `yaml:"listen,omitempty"`
		PublicURL string `yaml:"public_url,omitempty"`
	} `yaml:"http,omitempty"`
}

// load reads a config, and gives its hosts too.
func (s *Setup) load(file string) (*config.Config, map[string]machine.Config, error) {
	sections := s.Sections()
	cfg, err := config.Load(file, sections...)
	for _, section := range sections {
		if hosts, ok := section.(*machine.Section); ok {
			return cfg, hosts.Hosts, err
		}
	}
	return cfg, nil, err
}

// Configure gives the service a config, and returns its hosts. One that is there stays. Otherwise it
// is the one that the operator has made with labhand init, or else the text that first gives.
func (s *Setup) Configure(ctx context.Context, wanted Settings, first func() string) (map[string]machine.Config, error) {
	current, err := os.ReadFile(ConfigFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	untouched := err != nil || bytes.Equal(current, shipped(config.FileName))
	for _, earlier := range installations() {
		if !untouched {
			err = s.leave(earlier)
		} else if err = s.takeOver(ctx, earlier); err == nil {
			untouched = false
		}
		if err != nil {
			return nil, err
		}
	}
	if untouched {
		if err := s.writeConfig(ConfigFile, []byte(first())); err != nil {
			return nil, err
		}
		s.Tell("Wrote %s, from what is on this machine.", ConfigFile)
	}
	if err := s.mayListen(wanted.HTTP.Listen); err != nil {
		return nil, err
	}
	if err := s.settle(wanted); err != nil {
		return nil, err
	}
	_, hosts, err := s.load(ConfigFile)
	return hosts, err
}

// mayListen tries an address on a new port, so that a service which works is not restarted into one that can't.
func (s *Setup) mayListen(address string) error {
	port := func(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }
	if cfg, _, err := s.load(ConfigFile); err != nil || address == "" || port(address) == port(cfg.HTTP.Listen) {
		return nil //nolint:nilerr // the next reading reports it
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	return listener.Close()
}

// writeConfig writes what the service may read and not change. Its credentials it gets from systemd.
func (s *Setup) writeConfig(file string, data []byte) error {
	if filepath.Dir(file) == ConfigDir+"/credentials" {
		return write(file, data, 0o600)
	}
	return errors.Join(write(file, data, 0o640), os.Chown(file, 0, s.gid))
}

// settle keeps what an earlier run has set, unless this one sets it again.
func (s *Setup) settle(wanted Settings) error {
	var settings Settings
	if data, err := os.ReadFile(SettingsFile); err == nil {
		_ = yaml.Unmarshal(data, &settings) // a damaged one is written anew
	}
	settings.StateDir = StateDir
	settings.HTTP.Listen, settings.HTTP.PublicURL = cmp.Or(wanted.HTTP.Listen, settings.HTTP.Listen), cmp.Or(wanted.HTTP.PublicURL, settings.HTTP.PublicURL)
	data, err := yaml.Marshal(settings)
	return errors.Join(err, s.writeConfig(SettingsFile, append([]byte("# labhand setup writes this file anew each time.\n"), data...)))
}
