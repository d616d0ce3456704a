package cli

import (
	"cmp"
	"fmt"
	"image/color"
	"os"
	"strings"

	"github.com/boombuler/barcode/qr"
	"github.com/spf13/cobra"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

func (a *app) totpCommand() *cobra.Command {
	var code string
	cmd := &cobra.Command{
		Use: "totp", Short: "Enrol the second factor that critical changes need", Args: takes(0, 0),
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			approver := a.approver()
			g, err := a.gate()
			if err != nil {
				return err
			}
			if enrolled, _ := g.Store.Enrolled(); enrolled && code == "" { // Enrol reports a damaged file
				if !isTerminal(os.Stdin) {
					return schema.Errorf(schema.Denied, "a second factor is enrolled").Hint("To replace it, pass its current code with --code")
				}
				code = a.prompt(cmd.Context(), "A second factor is enrolled. To replace it, give its current code: ")
			}
			return enrol(g, approver, code)
		}),
	}
	cmd.Flags().StringVar(&code, "code", "", "a code of the second factor that is to be replaced")
	return cmd
}

func enrol(g *gate.Gate, approver, code string) error {
	entry := state.Entry{Event: state.EventEnrolment, Approver: approver, Outcome: "ok"}
	hostname, _ := os.Hostname() // it is only a label in the app
	url, err := g.Store.Enrol(cmp.Or(hostname, "lab"), code)
	if err != nil {
		entry.Outcome, entry.Error = string(schema.AsError(err).Code), schema.AsError(err).Message
	}
	if auditErr := g.Audit(entry); auditErr != nil {
		fmt.Fprintln(os.Stderr, "can't write the audit log:", auditErr)
	}
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Scan this with an authenticator app, or give it the URL. It is shown only once.")
	picture, err := drawQR(url, isTerminal(os.Stderr))
	fmt.Fprint(os.Stderr, picture)
	fmt.Println(url)
	return err
}

// drawQR puts two rows of the code on each line. With colours it is dark on light in any theme.
func drawQR(text string, colours bool) (string, error) {
	code, err := qr.Encode(text, qr.L, qr.Auto)
	if err != nil {
		return "", err
	}
	const quiet = 3
	size := code.Bounds().Dx()
	dark := func(x, y int) int {
		if x >= 0 && y >= 0 && x < size && y < size && code.At(x, y) == color.Black {
			return 1
		}
		return 0
	}
	var out strings.Builder
	for y := -quiet; y < size+quiet; y += 2 {
		var line []rune
		for x := -quiet; x < size+quiet; x++ {
			line = append(line, []rune(" ▀▄█")[dark(x, y)+2*dark(x, y+1)])
		}
		if colours {
			fmt.Fprintf(&out, "\x1b[30;107m%s\x1b[0m\n", string(line))
		} else {
			fmt.Fprintln(&out, string(line))
		}
	}
	return out.String(), nil
}
