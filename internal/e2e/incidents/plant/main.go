// Plant is the part of scripts/lab that knows the incidents.
//
//	plant                 list them
//	plant config NAME...  print labhand's config for these
//	plant script NAME...  print the bash script that plants these in a lab host
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"labhand/internal/e2e/incidents"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func run(args []string) error {
	all, err := incidents.All()
	if err != nil {
		return err
	}
	if len(args) == 0 {
		for _, i := range all {
			fmt.Printf("%-26s %s\n", i.Name, i.Complaint)
		}
		return nil
	}
	var chosen []incidents.Incident
	for _, name := range args[1:] {
		isNamed := func(i incidents.Incident) bool { return i.Name == name }
		at := slices.IndexFunc(all, isNamed)
		if at < 0 {
			return fmt.Errorf("no incident is named %q; scripts/lab incidents lists them", name)
		}
		if !slices.ContainsFunc(chosen, isNamed) {
			chosen = append(chosen, all[at])
		}
	}
	switch args[0] {
	case "config":
		config, err := incidents.Config(chosen...)
		fmt.Print(config)
		return err
	case "script":
		fmt.Print(script(chosen))
		return nil
	default:
		return errors.New("usage: plant [config NAME... | script NAME...]")
	}
}

func script(chosen []incidents.Incident) string {
	var text strings.Builder
	for _, i := range chosen {
		fmt.Fprintf(&text, "(\n%s)\ncat <<'END'\n%s: %s\n", i.Scene, i.Name, i.Complaint)
		if i.Trigger != nil {
			fmt.Fprintf(&text, "  It begins with a change that you make and approve: labhand call %s", i.Trigger.Tool)
			for name, value := range i.Trigger.Args {
				fmt.Fprintf(&text, " %s=%s", name, value)
			}
			text.WriteString("\n")
		}
		text.WriteString("END\n")
	}
	return incidents.Script(text.String())
}
