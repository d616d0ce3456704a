// Package cli is labhand's command line.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/notify"
	"labhand/internal/server"
	"labhand/internal/setup"
	"labhand/internal/state"
	"labhand/schema"
)

// Catalogue is what a binary offers. A new one is made for each reading of the config.
type Catalogue struct {
	// Sections are the modules' parts of the config, for config.Load.
	Sections []any
	// Modules builds the modules from the sections. It must not touch the network.
	Modules func(*config.Config, *state.Store) []*schema.Module
}

// app is one run of the program.
type app struct {
	catalogue func() Catalogue
	input     *bufio.Reader

	configPath, label, connect string
	grant                      gate.Grant
	// owner is the account that root has become, to use its state.
	owner string
	// opened is the gate that has to be closed at the end.
	opened *gate.Gate
}

// failure is the error of a command that was used correctly: exit status 1, where bad usage or a bad config is 2.
type failure struct{ error }

// misuse marks an error from inside a command as one of usage or config.
type misuse struct{ error }

// Main runs the command line and returns the exit status.
func Main(catalogue func() Catalogue) int {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	a := &app{catalogue: catalogue, input: bufio.NewReader(os.Stdin)}
	err := a.root().Execute()
	if a.opened != nil {
		a.opened.Close()
	}
	if err == nil {
		return 0
	}
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(os.Stderr, schema.Printable(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
	}
	if _, failed := errors.AsType[failure](err); failed {
		return 1
	}
	return 2
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "labhand",
		Short:         "Hands for an AI agent in a homelab",
		Long:          "labhand gives an AI agent hands in a homelab. With no command it speaks MCP over stdio.",
		Example:       "  labhand call lab_overview\n  labhand client-config claude-code --profile docker",
		Version:       version(),
		SilenceErrors: true, SilenceUsage: true,
		RunE: run(a.stdio),
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.configPath, "config", "", "the config `file` (default: $LABHAND_CONFIG, ~/.config/labhand/, /etc/labhand/)")
	flags.StringSliceVar(&a.grant.Profiles, "profile", nil, "grant only these profiles, as listed by labhand profiles")
	flags.BoolVar(&a.grant.ReadOnly, "read-only", false, "grant only the tools that change nothing")
	flags.IntVar(&a.grant.ResultBytes, "result-bytes", 0, "the size of the largest result")
	flags.StringVar(&a.label, "caller", "", "a `name` for this agent, in rules and the audit log")
	_ = root.RegisterFlagCompletionFunc("profile", a.completeProfiles) // the flag exists
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w. See: %s --help", err, cmd.CommandPath())
	})
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// An unset shell variable must not turn a profile into the whole catalogue.
		if cmd.Flags().Changed("profile") && len(a.grant.Profiles) == 0 {
			return errors.New("--profile is empty. Name one from labhand profiles, or leave the flag out to grant every tool")
		}
		if cmd.Flags().Changed("connect") && a.connect == "" {
			return errors.New("--connect is empty")
		}
		return nil
	}
	root.AddCommand(
		a.callCommand(), a.toolsCommand(), a.profilesCommand(), a.checkCommand(), a.initCommand(), a.clientConfigCommand(),
		a.approvalsCommand(), a.approveCommand(), a.denyCommand(), a.totpCommand(), a.auditCommand(), a.serveCommand(), a.tokenCommand(), a.serversCommand(),
		a.monitorCommand(), a.setupCommand(), versionCommand(),
	)
	return a.connectable(root)
}

// run makes each error of a command a failure, unless it is marked as misuse.
func run(command func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := command(cmd, args)
		if _, misused := errors.AsType[misuse](err); err == nil || misused {
			return err
		}
		return failure{err}
	}
}

// takes checks the number of a command's arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// config reads the config, and the modules' parts of it into catalogue.
func (a *app) config(catalogue Catalogue) (*config.Config, error) {
	cfg, err := config.Load(a.configPath, catalogue.Sections...)
	if errors.Is(err, fs.ErrPermission) && a.configPath == "" {
		err = fmt.Errorf("%w\nIf that is the service's config, use sudo or --connect. For one of your own, run: labhand init", err)
	} else if _, absent := os.Stat(setup.SettingsFile); err != nil && absent == nil && a.configPath == "" && strings.Contains(err.Error(), setup.ConfigDir) {
		err = fmt.Errorf("%w\nA service that runs keeps its last good config. To revoke a token or deny a request meanwhile, add --config %s", err, setup.SettingsFile)
	}
	if err != nil {
		return nil, misuse{err}
	}
	return cfg, nil
}

// load reads the config and builds a gate on it.
func (a *app) load() (*gate.Gate, error) {
	catalogue := a.catalogue()
	cfg, err := a.config(catalogue)
	if err != nil {
		return nil, err
	}
	store := state.Open(string(cfg.StateDir))
	store.KeepAudit = time.Duration(cfg.Audit.Keep)
	if became, err := store.BecomeOwner(); err != nil {
		return nil, err
	} else if became {
		a.owner = accountName()
	}
	g, err := gate.New(cfg, store, catalogue.Modules(cfg, store))
	if err != nil {
		return nil, misuse{err}
	}
	notify.Attach(g)
	return g, nil
}

// gate is load for a command that needs just one.
func (a *app) gate() (g *gate.Gate, err error) {
	if a.opened == nil {
		a.opened, err = a.load()
	}
	return a.opened, err
}

// view is what the flags grant.
func (a *app) view() (*gate.View, error) {
	g, err := a.gate()
	if err != nil {
		return nil, err
	}
	view, err := g.View(a.grant)
	if err != nil {
		return nil, misuse{errors.New(schema.AsError(err).Reason())}
	}
	return view, nil
}

// caller is the OS user, with the label if there is one. Ask for it before the gate, which may change the user.
func (a *app) caller() string {
	if a.label != "" {
		return accountName() + "/" + a.label
	}
	return accountName()
}

func accountName() string {
	uid := strconv.Itoa(os.Getuid())
	if account, err := user.LookupId(uid); err == nil {
		return account.Username
	}
	return "uid" + uid
}

// untilSignal returns a context that a signal ends, in place of the process: a change that has
// begun is then still finished. That goes for a reader of stdout that has gone, too.
func untilSignal(ctx context.Context) context.Context {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	_ = stop // the signals stay caught until the process ends
	return ctx
}

func (a *app) stdio(cmd *cobra.Command, _ []string) error {
	if a.connect != "" {
		return a.relay(cmd)
	}
	caller := a.caller()
	view, err := a.view()
	if err != nil {
		return err
	}
	view.Gate().WarnOfIdle()
	if isTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "labhand is waiting for an MCP client on stdin. For its commands, press Ctrl-D and run: labhand --help")
	}
	client := server.Client{Caller: caller, View: view, MayAsk: view.Gate().Config.Approval.InClient != "never"}
	return server.ServeStdio(untilSignal(cmd.Context()), version(), client, server.Stdio{In: os.Stdin, Out: os.Stdout})
}
