package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"labhand/internal/gate"
	"labhand/schema"
)

func (a *app) toolsCommand() *cobra.Command {
	var asJSON, asPrompt, all bool
	cmd := &cobra.Command{
		Use: "tools [TOOL]", Short: "List the tools, or describe one", Args: takes(0, 1), ValidArgsFunction: a.completeCall,
		RunE: run(func(_ *cobra.Command, args []string) error {
			view, err := a.view()
			if err != nil {
				return err
			}
			tools, known := view.Menu(), view.Tools()
			if all {
				tools, known = view.Gate().Catalogue(), view.Gate().Catalogue()
			}
			if len(args) == 1 {
				return describeTool(known, args[0], asJSON)
			}
			switch {
			case asJSON:
				printJSON(schema.ListingsOf(tools))
			case asPrompt:
				printPrompt(view.Instructions(), tools)
			default:
				lines := [][]string{{"TOOL", "TIER", "DESCRIPTION"}}
				for _, t := range tools {
					lines = append(lines, []string{t.Name, string(t.Tier), schema.Printable(t.Description)})
				}
				writeAligned(os.Stdout, "", lines)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the tools with their schemas")
	cmd.Flags().BoolVar(&asPrompt, "prompt", false, "print them grouped, for a system prompt")
	cmd.Flags().BoolVar(&all, "all", false, "include the tools that are off, not configured or not granted")
	cmd.MarkFlagsMutuallyExclusive("json", "prompt")
	return cmd
}

func describeTool(tools []*schema.Tool, name string, asJSON bool) error {
	i := slices.IndexFunc(tools, func(t *schema.Tool) bool { return t.Name == name })
	if i < 0 {
		return schema.Missing("tool", name, schema.ToolNames(tools)).Hint("With --all, tools that are off or not configured count too")
	}
	t := tools[i]
	if asJSON {
		printJSON(t.Listing())
		return nil
	}
	fmt.Printf("%s (%s)\n%s\n", t.Name, t.Tier, schema.Printable(t.Description))
	var lines [][]string
	for _, p := range t.Params() {
		if !p.Unlisted {
			need := "optional"
			if p.Required {
				need = "required"
			}
			lines = append(lines, []string{schema.Printable(p.Name), schema.Printable(p.Kind()), need, schema.Printable(p.Description())})
		}
	}
	if len(lines) > 0 {
		fmt.Println()
		writeAligned(os.Stdout, "  ", lines)
	}
	return nil
}

func printPrompt(instructions string, tools []*schema.Tool) {
	fmt.Println(instructions)
	var module *schema.Module
	for _, t := range tools {
		if t.Module != module {
			module = t.Module
			fmt.Printf("\n## %s\n", module.Name)
		}
		tier := ""
		if t.Tier != schema.TierRead {
			tier = " [" + string(t.Tier) + "]"
		}
		fmt.Println(schema.Printable(fmt.Sprintf("- %s%s: %s", t.Signature(), tier, t.Description)))
	}
}

type profileRow struct {
	Name        string `json:"name"`
	Tools       int    `json:"tools"`
	MenuBytes   int    `json:"menu_bytes"`
	ResultBytes int    `json:"result_bytes"`
	Note        string `json:"note,omitempty"`
}

func (a *app) profilesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "profiles", Short: "List the profiles, and what each costs a model", Args: takes(0, 0),
		RunE: run(func(*cobra.Command, []string) error {
			g, err := a.gate()
			if err != nil {
				return err
			}
			var rows []profileRow
			for _, p := range g.Profiles() {
				view, err := g.View(gate.Grant{Profiles: []string{p.Name}, ReadOnly: a.grant.ReadOnly})
				if err != nil {
					return err
				}
				row := profileRow{Name: p.Name, Tools: len(view.Menu()), MenuBytes: schema.MenuBytes(view.Menu()), ResultBytes: view.ResultBytes()}
				if row.Tools == 1 { // only lab_job
					row.Note = "not configured"
				} else if !p.BuiltIn {
					row.Note = "from the config"
				}
				rows = append(rows, row)
			}
			printRows(rows, asJSON, "")
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) completeProfiles(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if g, err := a.gate(); err == nil {
		for _, p := range g.Profiles() {
			names = append(names, typed[:strings.LastIndexByte(typed, ',')+1]+p.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
