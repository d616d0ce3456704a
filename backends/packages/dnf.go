package packages

import (
	"context"
	"errors"
	"slices"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
)

// dnf names a package with its architecture, as in bash.x86_64.
type dnf struct{ m machine.Machine }

func (dnf) Name() string        { return "dnf" }
func (dnf) MarksSecurity() bool { return true }

func (d dnf) Waiting(ctx context.Context) (w Waiting, _ error) {
	var newest, security, installed map[string][]string
	query := func(into *map[string][]string, option string) func(context.Context) error {
		return func(ctx context.Context) error {
			out, err := lines(ctx, d.m, "dnf", "--cacheonly", "--quiet", "repoquery", "--upgrades", option, "--queryformat", "%{name}.%{arch} %{evr}\n")
			*into = versions(out)
			return err
		}
	}
	err := schema.All(ctx, query(&newest, "--latest-limit=1"), query(&security, "--security"),
		func(ctx context.Context) (err error) { installed, err = d.Installed(ctx); return err })
	for name, offered := range newest {
		if have := installed[name]; len(have) > 0 {
			w.Updates = append(w.Updates, Change{Name: name, From: have[len(have)-1], To: offered[0], Security: security[name] != nil})
		}
	}
	return w, err
}

func (d dnf) Installed(ctx context.Context) (map[string][]string, error) {
	out, err := lines(ctx, d.m, "rpm", "--query", "--all", "--queryformat", "%{NAME}.%{ARCH} %{EVR}\n")
	return versions(out), err
}

// dnfCommand names every version, and keeps dnf from fetching newer lists than were planned with.
func dnfCommand(answer, verb string, changes []Change) []string {
	argv := []string{"dnf", answer, "--setopt=metadata_expire=-1", "--setopt=*.metadata_expire=-1", "--setopt=install_weak_deps=False", verb}
	for _, c := range changes {
		if dot := strings.LastIndexByte(c.Name, '.'); c.To != "" {
			argv = append(argv, c.Name[:dot]+"-"+c.To+c.Name[dot:])
		}
	}
	return argv
}

func (d dnf) Resolve(ctx context.Context, updates []Change) ([]Change, error) {
	installed, err := d.Installed(ctx)
	if err != nil {
		return nil, err
	}
	// Answering no is a failure to dnf, so its table decides.
	out, err := machine.Output(ctx, d.m, slices.Insert(dnfCommand("--assumeno", "upgrade", updates), 1, "--cacheonly")...)
	if _, exited := errors.AsType[*machine.ExitError](err); exited && strings.Contains(string(out), "\nTransaction Summary") {
		err = nil
	}
	return dnfChanges(string(out), installed), err
}

// dnfChanges reads the table of a transaction. dnf 4 breaks a row after a long name.
func dnfChanges(table string, installed map[string][]string) (changes []Change) {
	var heading string
	var row []string
	for line := range strings.Lines(table) {
		if !strings.HasPrefix(line, " ") {
			heading, row = strings.TrimSpace(line), nil
			continue
		}
		row = append(row, strings.Fields(line)...)
		replaced := len(row) > 0 && row[0] == "replacing"
		switch {
		case replaced && len(row) == 3:
			row = []string{row[1], row[2]}
		case replaced && len(row) >= 7:
			row = []string{row[1] + "." + row[2], row[3]}
		case !replaced && len(row) >= 6:
			row = []string{row[0] + "." + row[1], row[2]}
		default:
			continue
		}
		c, version := Change{Name: row[0]}, strings.TrimPrefix(row[1], "0:")
		switch row = nil; {
		case strings.HasPrefix(heading, "Skipping") || !strings.HasSuffix(heading, ":"):
		case replaced && slices.ContainsFunc(changes, func(other Change) bool { return other.Name == c.Name }):
		case replaced || strings.HasPrefix(heading, "Removing"):
			c.From = version
			changes = append(changes, c)
		default:
			if have := installed[c.Name]; len(have) > 0 {
				c.From = have[len(have)-1]
			}
			c.To = version
			changes = append(changes, c)
		}
	}
	return changes
}

func (dnf) UpgradeCommand(changes []Change) []string {
	return dnfCommand("--assumeyes", "install", changes)
}

func (dnf) RefreshCommand() []string {
	return []string{"dnf", "--setopt=*.skip_if_unavailable=False", "makecache", "--refresh"}
}

func (d dnf) Files(ctx context.Context, names []string) ([]string, error) {
	return lines(ctx, d.m, append([]string{"rpm", "--query", "--list", "--"}, names...)...)
}

func (dnf) KeptConfigs(output string) []string { return between(output, " created as ", ".rpmnew") }
