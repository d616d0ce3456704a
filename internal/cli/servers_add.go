package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"labhand/internal/gateway"
)

func (a *app) addServerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "add NAME", Short: "Add a tested server to the config: " + strings.Join(gateway.Known(), ", "), Args: takes(1, 1), ValidArgs: gateway.Known(),
		RunE: run(func(_ *cobra.Command, args []string) error {
			// Not through the gate, for which root gives up the right to write the service's config.
			cfg, err := a.config(a.catalogue())
			if err != nil {
				return err
			}
			if _, taken := cfg.Servers[args[0]]; taken {
				return fmt.Errorf("the config has a server named %s already, and was left as it is", args[0])
			}
			settings, dropIn, err := gateway.DropIn(args[0], cfg.DropInDir)
			if err != nil {
				return misuse{err}
			}
			for _, file := range []gateway.File{settings, dropIn} {
				if _, err := os.Lstat(file.Path); !errors.Is(err, fs.ErrNotExist) {
					return cmp.Or(err, fmt.Errorf("%s exists, and was left as it is", file.Path))
				}
			}
			if err := writeReadable(cfg.DropInDir, settings, dropIn); err != nil {
				return err
			}
			fmt.Printf("Wrote %s and %s. Follow the steps in its comments:\n\n%s", settings.Path, dropIn.Path, dropIn.Text)
			return nil
		}),
	}
}

// writeReadable writes files that hold no secret, whatever the umask, since the service reads them under another account.
func writeReadable(dir string, files ...gateway.File) error {
	if _, err := os.Stat(dir); err != nil {
		if err := cmp.Or(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
			return err
		}
	}
	for _, file := range files {
		if err := writeNew(file.Path, file.Text); err != nil {
			return err
		}
		if err := os.Chmod(file.Path, 0o644); err != nil {
			return err
		}
	}
	return nil
}
