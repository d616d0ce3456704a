package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/state"
)

func (a *app) tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "token", Short: "Manage the service's tokens", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.tokenAddCommand(), a.tokenListCommand(), a.tokenLinkCommand(), a.tokenRevokeCommand())
	return cmd
}

func (a *app) tokenAddCommand() *cobra.Command {
	var approver bool
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Make a token, with --profile and --read-only as its grant, and print it once", Args: takes(1, 1),
		RunE: run(func(cmd *cobra.Command, args []string) error {
			token := state.Token{Name: args[0], Approver: approver, Profiles: a.grant.Profiles, ReadOnly: a.grant.ReadOnly}
			if !config.IsName(token.Name) {
				return misuse{fmt.Errorf("%q is not a name: use letters, digits, _, - and ., at most 64", token.Name)}
			}
			if approver && (len(token.Profiles) > 0 || token.ReadOnly) {
				return misuse{errors.New("an approver's token calls no tools, so it takes no --profile or --read-only")}
			}
			by := a.approver()
			view, err := a.view()
			if err != nil {
				return err
			}
			secret, err := addToken(cmd.Context(), view.Gate(), token, by)
			if err != nil {
				return err
			}
			fmt.Fprintf(os.Stderr, "The token of %s. It is shown only once:\n", token.Name)
			fmt.Println(secret)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&approver, "approver", false, "for a person: it answers requests and logs in to the page, and calls no tools")
	return cmd
}

// addToken keeps no token that could not be audited.
func addToken(ctx context.Context, g *gate.Gate, token state.Token, by string) (secret string, err error) {
	if secret, err = g.Store.AddToken(token); err != nil {
		return "", err
	}
	if err := g.Audit(state.Entry{Event: state.EventToken, Approver: by, Caller: token.Name, Decision: "added", Outcome: "ok"}); err != nil {
		return "", errors.Join(err, g.Store.RevokeToken(ctx, token.Name))
	}
	return secret, nil
}

type tokenRow struct {
	Name     string    `json:"name"`
	Approver bool      `json:"approver"`
	Profiles []string  `json:"profiles,omitempty"`
	ReadOnly bool      `json:"read_only"`
	Created  time.Time `json:"created"`
}

func (a *app) tokenListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the tokens. An agent's with no profiles is granted every tool", Args: takes(0, 0),
		RunE: run(func(*cobra.Command, []string) error {
			g, err := a.gate()
			if err != nil {
				return err
			}
			tokens, err := g.Store.Tokens()
			if err != nil {
				return err
			}
			var rows []tokenRow
			for _, t := range tokens {
				rows = append(rows, tokenRow{t.Name, t.Approver, t.Profiles, t.ReadOnly, t.Created})
			}
			printRows(rows, asJSON, "There is no token. Make one with: labhand token add NAME")
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) tokenLinkCommand() *cobra.Command {
	return &cobra.Command{
		Use: "link NAME", Short: "Print a link that logs one browser in as an approver, once, within a day", Args: takes(1, 1),
		RunE: run(func(_ *cobra.Command, args []string) error {
			by := a.approver()
			g, err := a.gate()
			if err != nil {
				return err
			}
			link, err := loginLink(g, args[0], by)
			if err == nil {
				fmt.Println(link)
			}
			return err
		}),
	}
}

// pageOf is where the service is reached, as far as its config says.
func pageOf(cfg *config.Config) string {
	scheme := "http://"
	if cfg.HTTP.TLSCert != "" {
		scheme = "https://"
	}
	host, port, _ := net.SplitHostPort(cfg.HTTP.Listen) // the loader has checked it
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return cmp.Or(cfg.HTTP.PublicURL, scheme+net.JoinHostPort(host, port))
}

func loginLink(g *gate.Gate, name, by string) (string, error) {
	tokens, err := g.Store.Tokens()
	if slices.ContainsFunc(tokens, func(t state.Token) bool { return t.Name == name && !t.Approver }) {
		return "", fmt.Errorf("%s is an agent's token, and the page needs an approver's", name)
	} else if err != nil {
		return "", err
	}
	secret, err := g.Store.LoginLink(name)
	if err != nil {
		return "", err
	}
	return pageOf(g.Config) + "/login?link=" + secret,
		g.Audit(state.Entry{Event: state.EventToken, Approver: by, Caller: name, Decision: "linked", Outcome: "ok"})
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke NAME", Short: "End a token at once, with its logins, waiting requests and unused approvals", Args: takes(1, 1),
		RunE: run(func(cmd *cobra.Command, args []string) error {
			entry := state.Entry{Event: state.EventToken, Approver: a.approver(), Caller: args[0], Decision: "revoked", Outcome: "ok"}
			g, err := a.gate()
			if err != nil {
				return err
			}
			if err := g.Store.RevokeToken(cmd.Context(), args[0]); err != nil {
				return err
			}
			fmt.Println("Revoked", args[0]+".")
			return g.Audit(entry)
		}),
	}
}
