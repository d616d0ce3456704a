package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"labhand/internal/monitor"
	"labhand/schema"
)

func (a *app) monitorCommand() *cobra.Command {
	var once bool
	cmd := &cobra.Command{
		Use: "monitor --once", Short: "Look at the lab, keep the history and send alerts", Args: takes(0, 0),
		Long: "Look at the lab, keep the history and send alerts. It is for a timer, on a machine without labhand serve.",
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			if !once {
				return misuse{errors.New("pass --once for one look. To watch all the time, set monitor in the config and run labhand serve")}
			}
			g, err := a.gate()
			if err != nil {
				return err
			}
			summary, err := monitor.Once(untilSignal(cmd.Context()), g)
			if err != nil {
				return err
			}
			fmt.Printf("%s open, and %d seen for the first time.\n", schema.Count(summary.Open, "problem"), summary.Unconfirmed)
			if summary.Undelivered > 0 {
				fmt.Printf("%s could not be delivered, and will be tried again at the next look.\n", schema.Count(summary.Undelivered, "alert"))
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&once, "once", false, "take one look, and end")
	return cmd
}
