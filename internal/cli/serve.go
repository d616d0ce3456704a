package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"labhand/internal/config"
	"labhand/internal/server"
	"labhand/internal/service"
	"labhand/internal/setup"
)

func (a *app) serveCommand() *cobra.Command {
	var listen string
	var toolsOnly bool
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the service: MCP over HTTP, and the page for approvals", Args: takes(0, 0),
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			if err := config.CheckListen(listen); err != nil && cmd.Flags().Changed("listen") {
				return misuse{fmt.Errorf("--listen %w", err)}
			}
			s, err := service.New(service.Options{Load: a.load, Grant: a.grant, Listen: listen, Version: version(), ToolsOnly: toolsOnly})
			if err != nil {
				return misuse{err}
			}
			return s.Run(cmd.Context())
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `address` and port, instead of the config's http.listen")
	cmd.Flags().BoolVar(&toolsOnly, "tools-only", false, "leave the monitor and Telegram's buttons to another labhand serve")
	return cmd
}

// connectable gives a command the flag --connect.
func (a *app) connectable(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&a.connect, "connect", "", "the `URL` of a labhand service to use, with the token in $LABHAND_TOKEN")
	return cmd
}

// remote is the service that --connect names. No config or state of this account is read.
func (a *app) remote() (*service.Client, error) {
	token := os.Getenv("LABHAND_TOKEN")
	client, err := service.NewClient(a.connect, token, a.grant)
	switch {
	case err != nil:
		return nil, misuse{err}
	case token == "":
		return nil, misuse{errors.New("--connect needs a token in $LABHAND_TOKEN. The operator makes one with: labhand token add NAME")}
	case a.label != "":
		return nil, misuse{errors.New("with --connect the caller is the token's name, so --caller does not apply")}
	}
	return client, nil
}

// service returns the service that a command goes through, or nil: that of --connect, or under sudo
// the one that runs here, whose powers root's own process lacks once it has become the state's owner.
func (a *app) service(name string) (*service.Client, error) {
	if a.connect != "" {
		return a.remote()
	}
	g, err := a.gate()
	if err != nil || a.owner == "" || !slices.Contains(g.Config.Files, setup.ConfigFile) {
		return nil, err
	}
	return service.Local(g.Store, name, a.grant), nil
}

func (a *app) relay(cmd *cobra.Command) error {
	client, err := a.remote()
	if err != nil {
		return err
	}
	relay := &server.Relay{URL: client.MCP(), HTTP: client.HTTP(), Version: version()}
	return relay.Serve(cmd.Context(), server.Stdio{In: os.Stdin, Out: os.Stdout})
}
