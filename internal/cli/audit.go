package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"labhand/internal/state"
	"labhand/schema"
)

// A table is aligned in blocks of this many lines, so that a log of any length streams.
const auditBlock = 1000

func (a *app) auditCommand() *cobra.Command {
	var (
		since, tool, caller string
		asJSON              bool
	)
	cmd := &cobra.Command{
		Use: "audit", Short: "Show the audit log, oldest first", Args: takes(0, 0),
		RunE: run(func(*cobra.Command, []string) error {
			start, err := schema.ParseTime(since, time.Now())
			if err != nil {
				return misuse{fmt.Errorf("--since %w", err)}
			}
			g, err := a.gate()
			if err != nil {
				return err
			}
			return printAudit(g.Store, start, asJSON, func(e state.Entry) bool {
				return schema.Glob(tool, e.Tool) && isCaller(caller, e.Caller)
			})
		}),
	}
	cmd.Flags().StringVar(&since, "since", "7d", "15m, 2h, 3d, a date or RFC 3339")
	cmd.Flags().StringVar(&tool, "tool", "*", "only this tool, or those that match a glob")
	cmd.Flags().StringVar(&caller, "caller", "", "only this token, account or agent `name`, or those that match a glob")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each entry as a line of JSON")
	return cmd
}

// isCaller matches a token's name, an account, account/label, or the label that --caller gave.
func isCaller(glob, caller string) bool {
	account, label, labelled := strings.Cut(caller, "/")
	return glob == "" || schema.Glob(glob, caller) || labelled && (schema.Glob(glob, account) || schema.Glob(glob, label))
}

func printAudit(store *state.Store, since time.Time, asJSON bool, wanted func(state.Entry) bool) error {
	out := bufio.NewWriter(os.Stdout)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	var block [][]string
	flush := func() {
		writeAligned(out, "", append([][]string{{"TIME", "EVENT", "CALLER", "TOOL", "DECISION", "APPROVER", "OUTCOME", "WHAT"}}, block...))
		block = nil
	}
	shown, torn := 0, 0
	for entry, err := range store.ReadAudit(schema.Window{Since: since}, "") {
		switch {
		case errors.Is(err, state.ErrTornLine):
			torn++
			continue
		case err != nil:
			return errors.Join(out.Flush(), err)
		case !wanted(entry):
			continue
		case asJSON:
			_ = encoder.Encode(entry) // Flush reports it
		default:
			if block = append(block, auditRow(entry)); len(block) == auditBlock {
				flush()
			}
		}
		shown++
	}
	if len(block) > 0 {
		flush()
	} else if shown == 0 && !asJSON {
		fmt.Fprintf(out, "No entries since %s.\n", since.Format(time.RFC3339))
	}
	if torn > 0 {
		fmt.Fprintf(os.Stderr, "%s could not be read, as after a crash.\n", schema.Count(torn, "line"))
	}
	return out.Flush()
}

func auditRow(e state.Entry) []string {
	what := cmp.Or(e.Summary, string(e.Arguments))
	if e.Error != "" {
		what += " → " + e.Error
	}
	row := []string{e.Time.Local().Format(time.DateTime), e.Event, e.Caller, e.Tool, e.Decision, e.Approver, e.Outcome, schema.Cut(what, 200)}
	for i := range row {
		row[i] = schema.Printable(cmp.Or(row[i], "-"))
	}
	return row
}
