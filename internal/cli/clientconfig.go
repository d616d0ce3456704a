package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"labhand/internal/service"
)

func (a *app) clientConfigCommand() *cobra.Command {
	var names []string
	for _, c := range clients() {
		names = append(names, c.name)
	}
	return a.connectable(&cobra.Command{
		Use: "client-config CLIENT", Short: "Print the snippet that connects an agent", Args: takes(1, 1), ValidArgs: names,
		Long: "Print the snippet that connects an agent, with the flags given here.\nCLIENT is one of " + strings.Join(names, ", ") + ".",
		RunE: run(func(_ *cobra.Command, args []string) error {
			i := slices.Index(names, strings.NewReplacer("-cli", "", "vs-code", "vscode", "openwebui", "open-webui", "lmstudio", "lm-studio", "homeassistant", "home-assistant").Replace(strings.ToLower(args[0])))
			if i < 0 {
				return misuse{fmt.Errorf("no client named %q. The clients are %s", args[0], strings.Join(names, ", "))}
			}
			c := clients()[i]
			text, err := a.snippet(c)
			if err != nil {
				return err
			}
			fmt.Fprintf(os.Stderr, "Add this to %s:\n", c.file)
			fmt.Println(text)
			if strings.Contains(text, tokenName) {
				fmt.Fprintf(os.Stderr, "%s stands for a token from: labhand token add NAME\n", tokenName)
			}
			return nil
		}),
	})
}

func (a *app) snippet(c client) (string, error) {
	if a.connect != "" {
		remote, err := service.NewClient(a.connect, "", a.grant)
		if err != nil {
			return "", misuse{err}
		}
		return c.http(program(), remote.MCP()), nil
	}
	if c.stdio == nil {
		return "", misuse{fmt.Errorf("%s can't launch a program. Run labhand serve, and pass its URL with --connect", c.name)}
	}
	flags, err := a.agentFlags()
	return c.stdio(program(), flags), err
}

// program is this binary, unless it is a temporary one from go run.
func program() string {
	if path, err := os.Executable(); err == nil && !strings.Contains(path, "go-build") {
		return path
	}
	return "labhand"
}

// agentFlags repeats this run's flags, once they are known to be good, for another working directory.
func (a *app) agentFlags() ([]string, error) {
	view, err := a.view()
	if err != nil {
		return nil, err
	}
	var flags []string
	if a.configPath != "" || os.Getenv("LABHAND_CONFIG") != "" {
		flags = append(flags, "--config", filepath.Clean(view.Gate().Config.Files[0]))
	}
	if len(a.grant.Profiles) > 0 {
		flags = append(flags, "--profile", strings.Join(a.grant.Profiles, ","))
	}
	if a.grant.ReadOnly {
		flags = append(flags, "--read-only")
	}
	if a.grant.ResultBytes != 0 {
		flags = append(flags, "--result-bytes", strconv.Itoa(a.grant.ResultBytes))
	}
	if a.label != "" {
		flags = append(flags, "--caller", a.label)
	}
	return flags, nil
}
