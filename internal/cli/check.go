package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"labhand/internal/check"
	"labhand/schema"
)

func (a *app) checkCommand() *cobra.Command {
	var asJSON, deep, all bool
	cmd := &cobra.Command{
		Use: "check", Short: "Test the config, connections, privileges and read tools, and say what to fix", Args: takes(0, 0),
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			progress, stop := showProgress("checking")
			report, err := a.check(untilSignal(cmd.Context()), check.Options{Caller: a.caller(), Deep: deep, Progress: progress})
			if stop(); err != nil {
				return err
			}
			return printReport(report, asJSON, all)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&all, "all", false, "also list what passed or was skipped")
	cmd.Flags().BoolVar(&deep, "deep", false, "also run the tools that scan, wake disks or ask outside servers")
	return a.connectable(cmd)
}

func (a *app) check(ctx context.Context, options check.Options) (check.Report, error) {
	if client, err := a.service(options.Caller); err != nil {
		return check.Report{}, err
	} else if client != nil {
		return client.Check(ctx, options.Deep)
	}
	view, err := a.view()
	if err != nil {
		return check.Report{}, err
	}
	options.Owner = a.owner
	return check.Run(ctx, view, options), nil
}

// printReport gives one line to all that have the same fault.
func printReport(report check.Report, asJSON, all bool) error {
	counts := map[check.Status]int{}
	var headings []string
	sections := map[string][][]string{}
	for _, item := range report.Items {
		if counts[item.Status]++; !all && (item.Status == check.OK || item.Status == check.Skipped) {
			continue
		}
		heading := strings.TrimSuffix(item.Module+" on "+item.Target, " on ")
		if sections[heading] == nil {
			headings = append(headings, heading)
		}
		line := []string{fmt.Sprintf("%-7s", item.Status), schema.Printable(item.What), schema.Printable(item.Detail)}
		if i := slices.IndexFunc(sections[heading], func(other []string) bool {
			return other[0] == line[0] && other[2] != "" && strings.HasSuffix(line[2], other[2])
		}); i >= 0 && !all {
			sections[heading][i][1] = strings.TrimSuffix(sections[heading][i][1], " and more") + " and more"
		} else {
			sections[heading] = append(sections[heading], line)
		}
	}
	if asJSON {
		printJSON(report)
	} else {
		for _, heading := range headings {
			fmt.Println(schema.Printable(heading))
			writeAligned(os.Stdout, "  ", sections[heading])
		}
		fmt.Printf("\n%d ok, %s, %d skipped, %d failed\n", counts[check.OK], schema.Count(counts[check.Warn], "warning"), counts[check.Skipped], counts[check.Fail])
	}
	if !report.OK {
		return errors.New(schema.Count(counts[check.Fail], "check") + " failed")
	}
	return nil
}
