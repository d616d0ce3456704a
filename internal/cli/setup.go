package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"labhand/internal/check"
	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/setup"
	"labhand/internal/state"
	"labhand/schema"
)

type setupFlags struct {
	yes      bool
	with     []string
	settings setup.Settings
}

func (a *app) setupCommand() *cobra.Command {
	var flags setupFlags
	cmd := &cobra.Command{
		Use: "setup", Short: "Set the service up and start it. It can be run again", Args: takes(0, 0),
		Long: "Set the service up and start it: its account, units and config, a token for an agent, and an approver's login and second factor.\n" +
			"It takes over what labhand init has made. --profile is the agent's grant, by default oncall.",
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			flags.with = schema.Each(flags.with, func(name string) string { return strings.TrimSuffix(name, ".conf") })
			if err := errors.Join(a.checkSetupFlags(flags), setup.Possible(cmd.Context())); err != nil {
				return misuse{err}
			}
			if err := a.installService(cmd.Context(), flags); err != nil {
				return err
			}
			return a.handOver(cmd.Context())
		}),
	}
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "ask nothing, and add the docker and journal drop-ins where they apply")
	cmd.Flags().StringSliceVar(&flags.with, "with", nil, "add these `drop-ins` too, such as processes or files")
	cmd.Flags().StringVar(&flags.settings.HTTP.Listen, "listen", "", "the `address` and port, instead of 127.0.0.1:8750")
	cmd.Flags().StringVar(&flags.settings.HTTP.PublicURL, "public-url", "", "the `URL` at which a phone reaches the service")
	return cmd
}

func (a *app) checkSetupFlags(flags setupFlags) error {
	known := schema.Each(setup.Powers(nil), func(p setup.Power) string { return p.Name })
	if i := slices.IndexFunc(flags.with, func(name string) bool { return !slices.Contains(known, name) }); i >= 0 {
		return fmt.Errorf("--with: no drop-in named %q. They are %s", flags.with[i], strings.Join(known, ", "))
	}
	switch {
	case a.configPath != "" || os.Getenv("LABHAND_CONFIG") != "" || os.Getenv("LABHAND_STATE_DIR") != "":
		return fmt.Errorf("the service uses %s and %s, so --config, $LABHAND_CONFIG and $LABHAND_STATE_DIR do not apply", setup.ConfigFile, setup.StateDir)
	case !flags.yes && !isTerminal(os.Stdin):
		return errors.New("there is no terminal to ask at. Pass --yes")
	}
	return (&config.HTTP{Listen: cmp.Or(flags.settings.HTTP.Listen, config.Default().HTTP.Listen), PublicURL: flags.settings.HTTP.PublicURL}).Validate()
}

// installService does all that takes root.
func (a *app) installService(ctx context.Context, flags setupFlags) error {
	s := &setup.Setup{Sections: func() []any { return a.catalogue().Sections }, Tell: func(format string, args ...any) { fmt.Printf(format+"\n", args...) }}
	if !flags.yes && !a.confirm(ctx, "Install labhand as a service, under an account of its own? It takes over your config, state and the SSH keys for its hosts.") {
		return errors.New("nothing was changed")
	}
	if err := s.Install(ctx); err != nil {
		return err
	}
	hosts, err := s.Configure(ctx, flags.settings, func() string { return a.firstConfig(ctx) })
	if err != nil {
		return err
	}
	for _, p := range schema.Where(setup.Powers(hosts), func(p setup.Power) bool { return !p.Has }) {
		if slices.Contains(flags.with, p.Name) || flags.yes && p.Usual || !flags.yes && p.Useful && a.confirm(ctx, "\n"+p.Gives+"\nAdd the drop-in "+p.Name+"?") {
			if err := s.Grant(p); err != nil {
				return err
			}
		}
	}
	return s.Start(ctx)
}

// handOver has the service check itself, and makes the credentials that it lacks.
func (a *app) handOver(ctx context.Context) error {
	by, grant := a.approver(), a.grant
	a.grant, a.configPath = gate.Grant{}, setup.ConfigFile
	g, err := a.gate()
	if err != nil {
		return err
	}
	tokens, err := g.Store.Tokens()
	enrolled, enrolErr := g.Store.Enrolled()
	_, grantErr := g.View(grant)
	if err = cmp.Or(err, enrolErr, grantErr); err != nil {
		return err
	}
	fmt.Printf("The service runs, at %s.\n", pageOf(g.Config))
	if err := addAgent(ctx, g, tokens, grant, by); err != nil {
		return err
	}
	approver := state.Token{Name: "operator", Approver: true}
	if i := slices.IndexFunc(tokens, func(t state.Token) bool { return t.Approver }); i >= 0 {
		approver = tokens[i]
	} else if secret, err := addToken(ctx, g, approver, by); err != nil {
		return err
	} else {
		fmt.Printf("\nYour own token, as the approver %s. Keep it from the agent. It is shown only once:\n  %s\n", approver.Name, secret)
	}
	link, err := loginLink(g, approver.Name, by)
	if err != nil {
		return err
	}
	fmt.Printf("\nOpen this to log in to the page. It works once, within a day:\n  %s\n\n", link)
	if !enrolled {
		if err := enrol(g, by, ""); err != nil {
			return err
		}
	}
	report, err := a.check(ctx, check.Options{Caller: by})
	if err == nil {
		fmt.Println("\nWhat the service finds wrong:")
		_ = printReport(report, false, false) // it is set up all the same, and the report says what to fix
	}
	return err
}

// addAgent makes a token unless there is one with the grant that was asked for. If none was, any will do.
func addAgent(ctx context.Context, g *gate.Gate, tokens []state.Token, grant gate.Grant, by string) error {
	token := state.Token{Name: "agent", Profiles: grant.Profiles, ReadOnly: grant.ReadOnly}
	if i := slices.IndexFunc(tokens, func(t state.Token) bool {
		return !t.Approver && (len(grant.Profiles) == 0 && !grant.ReadOnly || slices.Equal(t.Profiles, grant.Profiles) && t.ReadOnly == grant.ReadOnly)
	}); i >= 0 {
		fmt.Printf("\nThe agent %s has a token already. For another: sudo labhand token add NAME --profile oncall\n", tokens[i].Name)
		return nil
	}
	if len(token.Profiles) == 0 {
		token.Profiles = []string{"oncall"}
	}
	for n := 2; slices.ContainsFunc(tokens, func(t state.Token) bool { return t.Name == token.Name }); n++ {
		token.Name = fmt.Sprint("agent-", n)
	}
	secret, err := addToken(ctx, g, token, by)
	if err == nil {
		fmt.Printf("\nThe token of %s, for %s. It is shown only once:\n  LABHAND_TOKEN=%s\n  labhand client-config CLIENT --connect %s\n",
			token.Name, strings.Join(token.Profiles, ", "), secret, pageOf(g.Config))
	}
	return err
}
