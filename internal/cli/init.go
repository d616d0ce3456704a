package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"labhand/backends/network"
	"labhand/internal/config"
	"labhand/internal/state"
	"labhand/schema"
)

const firstRules = `
# Reads run at once and changes wait for your approval, unless a rule says otherwise.
# rules:
#   - {tool: docker_restart, action: auto, max: 3/1h}
#   - {tool: [docker_stop, docker_stack_stop, docker_remove], target: "*pihole*", action: deny, message: DNS must stay up.}
`

const proposedExtras = `
# What must be up. With monitor, the service keeps watch and tells your channels: docs/monitor.md
# expect: [jellyfin, backup.timer]
# monitor: {every: 60s, digest: "08:00"}

# Programs of your own, as tools: docs/commands.md
# commands:
#   restic_unlock: {description: Remove stale locks., run: [restic, -r, /srv/restic, unlock], tier: write}
`

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init", Short: "Write a first config from what is on this machine", Args: takes(0, 0),
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			named := cmp.Or(a.configPath, os.Getenv("LABHAND_CONFIG"))
			path := cmp.Or(named, filepath.Join(config.UserDir(), config.FileName))
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				path = filepath.Join(path, config.FileName)
			}
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%s exists, and was left as it is", path)
			}
			if named == "" {
				if err := a.hidesNothing(); err != nil {
					return err
				}
			}
			_, stop := showProgress("looking at this machine")
			text := a.firstConfig(cmd.Context())
			stop()
			if err := writeNew(path, text); err != nil {
				return err
			}
			fmt.Printf("Wrote %s:\n\n%s\nNext: labhand check, labhand totp, labhand client-config CLIENT\nOr, to run it as a service: sudo labhand setup\n", path, text)
			return nil
		}),
	}
}

func (a *app) firstConfig(ctx context.Context) string {
	return "# labhand's config. docs/configuration.md explains every key.\n" + a.localHost(ctx) + ownNetworks() + firstRules + proposedExtras
}

// hidesNothing fails if a new config in the user's directory would take the place of the machine's.
// Root's commands would then no longer find the service's tokens and requests.
func (a *app) hidesNothing() error {
	switch cfg, err := config.Load("", a.catalogue().Sections...); {
	case errors.Is(err, fs.ErrPermission):
		return nil // it is of no use to this account
	case err != nil:
		return misuse{err}
	case len(cfg.Files) > 0 && !strings.HasPrefix(cfg.Files[0], config.UserDir()):
		return fmt.Errorf("%s is in force, and a new config would hide it. Edit it, or name a new file with --config", cfg.Files[0])
	default:
		return nil
	}
}

// localHost writes the hosts section, without the modules that this machine has no backend for.
func (a *app) localHost(ctx context.Context) string {
	var present []string
	var notes strings.Builder
	for _, m := range a.catalogue().Modules(config.Default(), state.Open(os.DevNull)) {
		if m.Param != "host" || len(m.Targets) == 0 {
			continue
		}
		_, err := m.Check(ctx, m.Targets[0])
		m.Close()
		if !schema.IsAbsent(err) {
			present = append(present, m.Name)
		}
		if err != nil {
			fmt.Fprintf(&notes, "  # %s: %s\n", m.Name, schema.Printable(schema.AsError(err).Reason()))
		}
	}
	if len(present) == 0 {
		return "hosts: {}\n" + notes.String()
	}
	return "hosts:\n" + notes.String() + "  local:\n    modules: [" + strings.Join(present, ", ") + "]\n" + proposedFiles()
}

// proposedFiles writes the key files as a comment, with those of the usual directories that this machine has.
func proposedFiles() string {
	existing := func(dirs ...string) string {
		return strings.Join(schema.Where(dirs, func(dir string) bool {
			info, err := os.Stat(dir)
			return err == nil && info.IsDir()
		}), ", ")
	}
	if runtime.GOOS != "linux" {
		return ""
	}
	text := "    # To let agents read files, and change them with your approval: docs/files.md\n    # files:\n" +
		"    #   read: [" + existing("/etc", "/var/log", "/srv") + "]\n" +
		"    #   write: [" + existing("/opt/stacks", "/etc/systemd/system", "/etc/nginx", "/etc/caddy") + "]\n"
	if existing("/etc/nginx") != "" {
		text += "    #   validate: {/etc/nginx: [nginx, -t]}\n"
	}
	return text
}

// ownNetworks writes the network section from this machine's addresses. It sends nothing.
func ownNetworks() string {
	networks, err := network.OwnNetworks()
	if err != nil {
		return "\n# network: this machine's subnets could not be read: " + schema.Printable(err.Error()) + "\n"
	}
	var lines strings.Builder
	for _, n := range networks {
		subnets := make([]string, len(n.Subnets))
		for i, subnet := range n.Subnets {
			subnets[i] = strconv.Quote(subnet.String())
		}
		if config.IsName(n.Name) {
			fmt.Fprintf(&lines, "    %s: [%s]\n", n.Name, strings.Join(subnets, ", "))
		}
	}
	if lines.Len() == 0 {
		return "\n# This machine is on no private subnet. To use the network tools, see docs/network.md.\n"
	}
	return "\n# What agents may scan and probe: this machine's own subnets. Remove any that is not yours.\nnetwork:\n  networks:\n" + lines.String()
}

// writeNew makes a private file, since credentials may be added to it.
func writeNew(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
