package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

func (a *app) callCommand() *cobra.Command {
	var (
		asJSON, dryRun bool
		failOn         string
	)
	cmd := &cobra.Command{
		Use:   "call TOOL [key=value...]",
		Short: "Call one tool, under the same rules as an agent",
		Long:  "Call one tool, under the same rules as an agent. For an array, repeat the key or give JSON.",
		Example: "  labhand call lab_overview\n  labhand call docker_logs container=web since=1h\n" +
			"  labhand call docker_restart container=web --dry-run",
		Args: takes(1, -1), ValidArgsFunction: a.completeCall,
		RunE: run(func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("fail-on") && (args[0] != "lab_overview" || dryRun || failOn != "critical" && failOn != "warning" || slices.ContainsFunc(args, isOffset)) {
				return misuse{errors.New("--fail-on takes critical or warning, and is for the first page of lab_overview")}
			}
			arguments, err := parsePairs(args[1:])
			if err != nil {
				return misuse{err}
			}
			reply, err := a.call(untilSignal(cmd.Context()), gate.Call{Caller: a.caller(), Tool: args[0], Arguments: arguments, Patient: true}, dryRun)
			if err != nil {
				return err
			} else if dryRun {
				return printPreview(reply, asJSON)
			}
			return cmp.Or(printReply(reply, asJSON), failIfAny(reply, failOn))
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as an agent gets it")
	cmd.Flags().StringVar(&failOn, "fail-on", "", "for lab_overview: exit with 1 if a row has this `severity` (critical or warning) or a worse one")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the plan and the rule that decides, and run nothing")
	return a.connectable(cmd)
}

// call goes through the service, or this account's own gate. A person at a terminal answers their own request.
func (a *app) call(ctx context.Context, call gate.Call, dryRun bool) (gate.Reply, error) {
	approver := a.approver()
	client, err := a.service(call.Caller)
	send := func() gate.Reply { return client.Call(ctx, call.Tool, call.Arguments, dryRun) }
	if client == nil && err == nil {
		var view *gate.View
		view, err = a.view()
		send = func() gate.Reply { return callWithProgress(ctx, view, call, dryRun) }
	}
	if err != nil {
		return gate.Reply{}, err
	}
	reply := send()
	if reply.Pending == nil || a.connect != "" || !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
		return reply, nil
	}
	if err := a.askInPlace(ctx, approver, reply.Pending.ID); err != nil {
		return reply, err
	}
	return send(), nil
}

func isOffset(pair string) bool { return strings.HasPrefix(pair, "offset=") }

// failIfAny needs only the first row, since the worst come first.
func failIfAny(reply gate.Reply, severity string) error {
	result, _ := jsontree.Parse(reply.Result) // an error has no rows
	rows := result.Get("items").Items
	if severity == "" || len(rows) == 0 || severity == "critical" && rows[0].Get("severity").Text != severity {
		return nil
	}
	return fmt.Errorf("the lab has a %s problem", rows[0].Get("severity").Text)
}

// parsePairs leaves every value as text: the gate converts it to its parameter's type.
func parsePairs(pairs []string) ([]byte, error) {
	arguments := jsontree.Obj()
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("%q is not key=value", pair)
		}
		switch value, earlier := jsontree.Str(text), arguments.Get(key); earlier.Kind {
		case jsontree.Absent:
			arguments = arguments.With(key, value)
		case jsontree.Array:
			arguments = arguments.With(key, jsontree.Arr(append(earlier.Items, value)...))
		default:
			arguments = arguments.With(key, jsontree.Arr(earlier, value))
		}
	}
	return arguments.JSON(), nil
}

func callWithProgress(ctx context.Context, view *gate.View, call gate.Call, dryRun bool) gate.Reply {
	if dryRun {
		return view.DryRun(ctx, call)
	}
	var stop func()
	call.Progress, stop = showProgress(call.Tool)
	defer stop()
	return view.Call(ctx, call)
}

// askInPlace has the person at the terminal answer their own request.
func (a *app) askInPlace(ctx context.Context, approver, id string) error {
	d := gate.Approvals{Gate: a.opened, Approver: approver}
	request, err := d.Request(ctx, id)
	if err != nil {
		return err
	}
	showRequest(os.Stderr, request)
	err = schema.Errorf(schema.Denied, "not approved, so nothing was changed")
	if a.confirm(ctx, "Go ahead?") {
		var decision gate.Decision
		a.askForCode(ctx, []gate.Listed{request}, &decision)
		_, err = d.Decide(ctx, []string{request.ID}, true, decision)
	}
	if err != nil {
		_, _ = d.Gate.Store.Withdraw(context.WithoutCancel(ctx), request.ID, "it was not approved at the terminal") // else it expires
	}
	return err
}

// printPreview gives a plan's details as the approver would see them, below its other fields.
func printPreview(reply gate.Reply, asJSON bool) error {
	var preview gate.Preview
	if asJSON || json.Unmarshal(reply.Result, &preview) != nil {
		return printReply(reply, asJSON)
	}
	lines := gate.Lines(preview.Shown, preview.Steps)
	preview.Shown, preview.Steps = state.Shown{}, nil
	writeResult(os.Stdout, jsontree.From(preview))
	if len(lines) > 0 {
		fmt.Println("\n" + strings.TrimLeft(strings.Join(lines, "\n"), "\n"))
	}
	return nil
}

func printReply(reply gate.Reply, asJSON bool) error {
	if reply.Err != nil {
		return reply.Err
	}
	if asJSON {
		_, err := fmt.Printf("%s\n", reply.Result)
		return err
	}
	result, err := jsontree.Parse(reply.Result)
	writeResult(os.Stdout, result)
	return err
}

func (a *app) completeCall(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	view, err := a.view()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var choices []string
	if len(args) == 0 {
		for _, t := range view.Tools() {
			choices = append(choices, t.Name+"\t"+t.Description)
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
	if t := view.Tool(args[0]); t != nil {
		for _, p := range slices.DeleteFunc(slices.Clone(t.Params()), func(p schema.Param) bool { return p.Unlisted }) {
			if !strings.HasPrefix(typed, p.Name+"=") {
				choices = append(choices, p.Name+"=\t"+p.Description())
				continue
			}
			for _, choice := range p.Enum {
				choices = append(choices, p.Name+"="+choice)
			}
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
