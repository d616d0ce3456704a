package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// approvals is where requests are answered: this account's state, or a service.
type approvals interface {
	Requests(ctx context.Context, all bool) ([]gate.Listed, error)
	Request(ctx context.Context, id string) (gate.Listed, error)
	Decide(ctx context.Context, ids []string, approve bool, decision gate.Decision) ([]gate.Listed, error)
}

func (a *app) approvals() (approvals, error) {
	approver := a.approver()
	if client, err := a.service(approver); client != nil || err != nil {
		return client, err
	}
	g, err := a.gate()
	return gate.Approvals{Gate: g, Approver: approver}, err
}

// approver is the person at the keyboard: under sudo, the one who ran it.
func (a *app) approver() string {
	if name := os.Getenv("SUDO_USER"); name != "" && os.Getuid() == 0 {
		return name
	}
	return a.caller()
}

func (a *app) approvalsCommand() *cobra.Command {
	var asJSON, all bool
	cmd := &cobra.Command{
		Use: "approvals", Short: "List the requests that wait for an answer, or to be run", Args: takes(0, 0),
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			d, err := a.approvals()
			if err != nil {
				return err
			}
			requests, err := d.Requests(cmd.Context(), all)
			switch {
			case err != nil:
				return err
			case asJSON:
				printJSON(requests)
			case len(requests) == 0:
				fmt.Println("No request is waiting.")
			default:
				lines := [][]string{{"ID", "STATUS", "TIER", "CALLER", "AGE", "WHAT"}}
				for _, r := range requests {
					age := schema.Duration(time.Since(r.Created).Round(time.Second)).String()
					lines = append(lines, []string{r.ID, r.Standing(), string(r.Tier), schema.Printable(r.Caller), age, schema.Printable(r.Summary)})
				}
				writeAligned(os.Stdout, "", lines)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&all, "all", false, "include those that ended in the last seven days")
	return a.connectable(cmd)
}

func (a *app) approveCommand() *cobra.Command {
	var (
		yes      bool
		decision gate.Decision
	)
	cmd := &cobra.Command{
		Use: "approve ID...", Short: "Approve requests, with one code for all", Args: takes(1, -1), ValidArgsFunction: a.completeRequests,
		RunE: run(func(cmd *cobra.Command, ids []string) error {
			d, err := a.approvals()
			if err != nil {
				return err
			}
			ctx := untilSignal(cmd.Context())
			requests, err := showRequests(ctx, d, ids)
			if err != nil {
				return err
			}
			if waiting := schema.Where(requests, func(r gate.Listed) bool { return r.Status == state.Pending }); len(waiting) > 0 {
				if !yes && !a.confirm(ctx, "Approve?") {
					return errors.New("not approved; the request still waits. Without a terminal, pass --yes")
				}
				a.askForCode(ctx, waiting, &decision)
			}
			progress, stop := showProgress(requests[0].Tool)
			if local, ok := d.(gate.Approvals); ok {
				local.Progress = progress
				d = local
			}
			requests, err = d.Decide(ctx, ids, true, decision)
			stop()
			return errors.Join(printApproved(requests), err)
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask again")
	cmd.Flags().StringVar(&decision.Reason, "reason", "", "words for the agent, which it gets with the result")
	cmd.Flags().StringVar(&decision.Code, "code", "", "the TOTP code, for a critical request")
	cmd.Flags().BoolVar(&decision.Run, "run", false, "run it now; the agent gets the result when it repeats its call")
	return a.connectable(cmd)
}

func showRequests(ctx context.Context, d approvals, ids []string) (requests []gate.Listed, _ error) {
	for _, id := range ids {
		request, err := d.Request(ctx, id)
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	for _, request := range requests {
		if showRequest(os.Stdout, request); len(requests) > 1 {
			fmt.Println()
		}
	}
	return requests, nil
}

func showRequest(out *os.File, request gate.Listed) {
	fmt.Fprintln(out, schema.Printable(request.Summary))
	call := request.Tool
	if len(request.Steps) == 0 { // each step shows its own
		call += " " + string(request.Arguments)
	}
	writeAligned(out, "  ", [][]string{
		{"call:", schema.Printable(call)},
		{"tier:", string(request.Tier)},
		{"asked:", cell(jsontree.From(request.Created)) + " by " + schema.Printable(request.Caller)},
	})
	for _, line := range gate.Lines(request.Shown, request.Steps) {
		fmt.Fprintln(out, strings.TrimRight("  "+line, " "))
	}
}

// printApproved gives each request's result, or says when it will run.
func printApproved(requests []gate.Listed) (faults error) {
	for _, r := range requests {
		label := ""
		if len(requests) > 1 {
			label = r.ID + ": "
		}
		switch fault := r.Fault(); {
		case fault != nil:
			faults = errors.Join(faults, fmt.Errorf("%s%w", label, fault))
		case r.Status == state.Approved:
			fmt.Printf("%sApproved. It runs when the agent repeats its call, until %s.\n", label, r.Expires.Local().Format("15:04"))
		case r.Status == state.Done:
			if label != "" {
				fmt.Println(label + "Done.")
			}
			faults = errors.Join(faults, printReply(gate.Reply{Result: r.Result}, false))
		}
	}
	return faults
}

func (a *app) askForCode(ctx context.Context, requests []gate.Listed, decision *gate.Decision) {
	critical := slices.ContainsFunc(requests, func(r gate.Listed) bool { return r.Tier == schema.TierCritical })
	if critical && decision.Code == "" && isTerminal(os.Stdin) {
		decision.Code = a.prompt(ctx, "TOTP code: ")
	}
}

func (a *app) denyCommand() *cobra.Command {
	var decision gate.Decision
	cmd := &cobra.Command{
		Use: "deny ID...", Short: "Deny requests, or take back approvals that have not been used", Args: takes(1, -1), ValidArgsFunction: a.completeRequests,
		RunE: run(func(cmd *cobra.Command, args []string) error {
			d, err := a.approvals()
			if err != nil {
				return err
			}
			requests, err := d.Decide(cmd.Context(), args, false, decision)
			for _, request := range requests {
				fmt.Println("Denied:", schema.Printable(request.Summary))
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&decision.Reason, "reason", "", "what to tell the agent")
	return a.connectable(cmd)
}

func (a *app) completeRequests(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	var ids []string
	if d, err := a.approvals(); err == nil {
		requests, _ := d.Requests(cmd.Context(), false) // there is then nothing to offer
		for _, r := range requests {
			ids = append(ids, r.ID+"\t"+schema.Printable(r.Summary))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
