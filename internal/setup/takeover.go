package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"labhand/backends/machine"
	"labhand/internal/config"
	"labhand/schema"
)

// installation is an account that has a config of its own.
type installation struct{ *user.User }

func (i installation) dir() string { return filepath.Join(i.HomeDir, ".config", "labhand") }

// installations are those of whoever ran sudo, and of root.
func installations() (found []installation) {
	for _, name := range slices.Compact([]string{os.Getenv("SUDO_USER"), "root"}) {
		if account, err := user.Lookup(name); err == nil && exists(filepath.Join(installation{account}.dir(), config.FileName)) {
			found = append(found, installation{account})
		}
	}
	return found
}

// leave deals with a config that the service does not take. Root's would hide the service from sudo labhand.
func (s *Setup) leave(i installation) error {
	if i.Uid != "0" {
		s.Tell("The service has a config already, so %s was left as it is. It is in force where %s runs labhand without sudo.", i.dir(), i.Username)
		return nil
	}
	return s.retire(i)
}

func (s *Setup) retire(i installation) error {
	to := i.dir() + ".before-setup"
	for exists(to) {
		to += "~"
	}
	err := os.Rename(i.dir(), to)
	if err == nil {
		s.Tell("Renamed %s to %s, so that it hides nothing. An agent that launched labhand with it now has to use the service.", i.dir(), to)
	}
	return err
}

// takeOver moves an account's config and state to the service, with the files that they need.
func (s *Setup) takeOver(ctx context.Context, from installation) error {
	home := os.Getenv("HOME")
	_ = os.Setenv("HOME", from.HomeDir) // it fails only for a bad name
	cfg, hosts, err := s.load(filepath.Join(from.dir(), config.FileName))
	if _ = os.Setenv("HOME", home); err != nil {
		return err
	}
	if state := string(cfg.StateDir); exists(filepath.Join(state, "format")) && state != StateDir {
		if err := s.moveState(state); err != nil {
			return err
		}
	}
	// The service can't see into a home directory, so it gets copies, at the same places in its own.
	var renames []string
	sshConfigs := from.sshConfigs("config", 0)
	for _, file := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(cfg.Named, sshFiles(ctx, from, hosts, sshConfigs))))) {
		rest, inHome := strings.CutPrefix(file, from.HomeDir+"/")
		data, err := os.ReadFile(file)
		if !inHome || err != nil || strings.HasPrefix(file, from.dir()+"/") {
			continue // the check at the end names what is missing
		}
		if slices.Contains(sshConfigs, file) {
			data = []byte(strings.ReplaceAll(string(data), from.HomeDir+"/", "~/"))
		}
		if err := s.writeOwned(filepath.Join(StateDir, rest), data); err != nil {
			return err
		}
		renames = append(renames, file, filepath.Join(StateDir, rest), "~/"+rest, filepath.Join(StateDir, rest))
		s.Tell("Copied %s to the service's account.", file)
	}
	rename := strings.NewReplacer(append([]string{from.dir() + "/", ConfigDir + "/", "~/.config/labhand/", ConfigDir + "/"}, renames...)...)
	if err := eachFile(from.dir(), func(name string, data []byte) error {
		if slices.Contains(cfg.Files, filepath.Join(from.dir(), name)) {
			data = []byte(rename.Replace(string(data)))
		}
		return s.writeConfig(filepath.Join(ConfigDir, name), data)
	}); err != nil {
		return err
	}
	s.Tell("Took over the config in %s, as %s.", from.dir(), ConfigFile)
	return s.retire(from)
}

// moveState leaves no copy, since it has the second factor, which that account's agents could read.
func (s *Setup) moveState(from string) error {
	if exists(filepath.Join(StateDir, "format")) {
		s.Tell("The service has a state already, so the tokens, requests and audit log in %s were left there.", from)
		return nil
	}
	var moved []string
	if err := eachFile(from, func(name string, data []byte) error {
		moved = append(moved, filepath.Join(from, name))
		return s.writeOwned(filepath.Join(StateDir, name), data)
	}); err != nil {
		return fmt.Errorf("can't move the state: %w", err)
	}
	s.Tell("Moved the tokens, second factor, requests and audit log from %s to %s.", from, StateDir)
	return errors.Join(schema.Each(moved, os.Remove)...)
}

// writeOwned writes a private file of the service's account, in directories that are its own too.
func (s *Setup) writeOwned(file string, data []byte) error {
	err := errors.Join(write(file, data, 0o600), os.Chown(file, s.uid, s.gid))
	for dir := filepath.Dir(file); err == nil && dir != filepath.Dir(StateDir); dir = filepath.Dir(dir) {
		err = errors.Join(os.Chown(dir, s.uid, s.gid), os.Chmod(dir, 0o700))
	}
	return err
}

// eachFile follows links to files, as a dotfile manager makes them.
func eachFile(dir string, visit func(name string, data []byte) error) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if info, statErr := os.Stat(filepath.Join(dir, name)); err != nil || statErr != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		return visit(name, data)
	})
}

// sshConfigs lists the account's ssh configs that match a pattern, and those that they include.
func (i installation) sshConfigs(pattern string, depth int) (files []string) {
	const deepest = 4
	if depth > deepest {
		return nil
	}
	if pattern = strings.Replace(strings.Trim(pattern, `"`), "~/", i.HomeDir+"/", 1); !filepath.IsAbs(pattern) {
		pattern = filepath.Join(i.HomeDir, ".ssh", pattern)
	}
	matches, _ := filepath.Glob(pattern) // ssh finds nothing for a bad one either
	for _, file := range matches {
		data, _ := os.ReadFile(file) // one that can't be read includes nothing
		files = append(files, file)
		for _, include := range regexp.MustCompile(`(?im)^[ \t]*include[ \t=]+(.*)`).FindAllStringSubmatch(string(data), -1) {
			for next := range strings.FieldsSeq(include[1]) {
				files = append(files, i.sshConfigs(next, depth+1)...)
			}
		}
	}
	return files
}

// sshFiles asks ssh, as that account, which of its files it would use for the hosts and their jump hosts.
func sshFiles(ctx context.Context, from installation, hosts map[string]machine.Config, configs []string) (files []string) {
	const mostHops = 100
	queue := schema.Where(slices.Collect(maps.Values(hosts)), func(h machine.Config) bool { return h.SSH != "" })
	for i := 0; i < len(queue) && i < len(hosts)+mostHops; i++ {
		files = append(files, configs...)
		out, _ := run(ctx, "runuser", "-u", from.Username, "--", "ssh", "-G", "ssh://"+strings.TrimPrefix(queue[i].SSH, "ssh://")) // the check at the end names a host that fails
		for line := range strings.Lines(string(out)) {
			switch key, value, _ := strings.Cut(strings.TrimSpace(line), " "); {
			case key == "proxyjump":
				queue = append(queue, schema.Each(strings.Split(value, ","), func(hop string) machine.Config { return machine.Config{SSH: hop} })...)
			case key == "userknownhostsfile" && queue[i].KnownHosts == "":
				files = append(files, strings.Fields(value)...)
			case (key == "identityfile" || key == "certificatefile") && queue[i].Key == "":
				files = append(files, value, value+"-cert.pub")
			}
		}
	}
	return schema.Each(files, func(file string) string { return strings.Replace(file, "~/", from.HomeDir+"/", 1) })
}
