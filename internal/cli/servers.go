package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"labhand/internal/gateway"
	"labhand/internal/state"
	"labhand/schema"
)

func (a *app) serversCommand() *cobra.Command {
	var asJSON bool
	list := &cobra.Command{
		Use: "list", Short: "List the other MCP servers, and how many of their tools are offered", Args: takes(0, 0),
		RunE: run(func(*cobra.Command, []string) error {
			g, err := a.gate()
			if err != nil {
				return err
			}
			var rows []gateway.Summary
			for _, s := range gateway.Servers(g.Config, g.Store) {
				rows = append(rows, s.Summary())
			}
			printRows(rows, asJSON, "The config has no servers.")
			return nil
		}),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd := &cobra.Command{
		Use: "servers", Short: "Offer the tools of other MCP servers", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(list, a.addServerCommand(), a.acceptCommand())
	return cmd
}

func (a *app) acceptCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "accept NAME", Short: "Show a server's new and changed tools, and offer them", Args: takes(1, 1),
		RunE: run(func(cmd *cobra.Command, args []string) error {
			approver := a.approver()
			g, err := a.gate()
			if err != nil {
				return err
			}
			servers := gateway.Servers(g.Config, g.Store)
			i := slices.IndexFunc(servers, func(s *gateway.Server) bool { return s.Name == args[0] })
			if i < 0 {
				return schema.Missing("server", args[0], slices.Collect(maps.Keys(g.Config.Servers)))
			}
			server, ctx := servers[i], schema.WithRedactor(untilSignal(cmd.Context()), g.Redactor)
			defer server.Close()
			_, stop := showProgress("asking " + server.Name + " for its tools")
			offers, err := server.Look(ctx)
			if stop(); err != nil {
				return err
			}
			names := showOffers(offers)
			if !yes && !a.confirm(ctx, "Agents will read these texts. Accept?") {
				return errors.New("nothing was accepted. Without a terminal, pass --yes")
			}
			if err := g.Audit(state.Entry{Event: state.EventAcceptance, Target: server.Name, Objects: names, Approver: approver, Outcome: "ok"}); err != nil {
				return err
			}
			if err := server.Accept(offers, approver); err != nil {
				return err
			}
			fmt.Printf("Accepted %s of %s. Restart the agent, or reload the service, to offer them.\n", schema.Count(len(names), "tool"), server.Name)
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

// showOffers prints in full what has not been accepted before, and returns the names that would be offered.
func showOffers(offers []gateway.Offer) (names []string) {
	for _, o := range offers {
		if o.Dropped != "" {
			fmt.Printf("%s is left out: %s\n", o.Name, schema.Printable(o.Dropped))
			continue
		}
		names = append(names, o.Name)
		fmt.Printf("%s (%s, %s)\n", o.Name, o.Tier, o.Status)
		if o.Status != gateway.Accepted {
			fmt.Printf("  %s\n  %s\n", o.Description, schema.Printable(string(o.InputSchema())))
		}
	}
	return names
}
