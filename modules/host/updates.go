package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"labhand/backends/detached"
	"labhand/backends/packages"
	"labhand/schema"
)

const (
	// keepUpdates bounds the age of a cached answer, though none of the package manager's files has changed.
	keepUpdates = 6 * time.Hour
	oldLists    = 24 * time.Hour
	// The names under which the two changes run on the host.
	refreshRun, upgradeRun = "refresh", "upgrade"
)

// knownUpdates is what waited when the package manager's files had a stamp.
type knownUpdates struct {
	packages.Waiting
	Stamp   string    `json:"stamp"`
	Checked time.Time `json:"checked"`
}

// runner runs a program that outlives the connection and labhand.
type runner interface {
	Do(ctx context.Context, name string, argv ...string) (detached.Run, error)
	Last(ctx context.Context, name string) (*detached.Run, error)
}

// Packages finds the package manager.
func (b backend) Packages(ctx context.Context) (packages.System, error) {
	return packages.Find(ctx, b.machine)
}

// NeedRoot fails unless the account may change packages.
func (b backend) NeedRoot(ctx context.Context) error { return packages.NeedRoot(ctx, b.machine) }

// LastRun is nil if labhand has never run that on the host.
func (b backend) LastRun(ctx context.Context, name string) (*detached.Run, error) {
	return b.runner.Last(ctx, name)
}

// Updates asks the package manager, unless an answer is known that is younger than maxAge.
func (b backend) Updates(ctx context.Context, system packages.System, maxAge time.Duration) (knownUpdates, error) {
	known, holds := b.updates.recall(func(k knownUpdates) bool { return k.Stamp == system.Stamp && time.Since(k.Checked) < maxAge })
	if holds {
		return known, nil
	}
	waiting, err := system.Waiting(ctx)
	if err != nil {
		return knownUpdates{}, err
	}
	schema.Sort(waiting.Updates, securityFirst)
	known = knownUpdates{waiting, system.Stamp, time.Now()}
	b.updates.keep(known)
	return known, nil
}

func securityFirst(a, b packages.Change) int {
	rank := func(c packages.Change) int { return slices.Index([]bool{true, false}, c.Security) }
	return cmp.Or(rank(a)-rank(b), strings.Compare(a.Name, b.Name))
}

func securityOf(changes []packages.Change) []packages.Change {
	return schema.Where(changes, func(c packages.Change) bool { return c.Security })
}

type updateRow struct {
	Name      string `json:"name"`
	Installed string `json:"installed"`
	Available string `json:"available"`
	Security  bool   `json:"security,omitempty"`
}

type unfinishedRow struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	State   string `json:"state"`
}

type lastUpgrade struct {
	Began time.Time `json:"began"`
	State string    `json:"state" help:"running, done, failed, interrupted, or unknown where its process is hidden"`
	Log   string    `json:"log"`
}

type updateList struct {
	schema.Page[updateRow]
	Manager       string          `json:"manager"`
	Security      *int            `json:"security"        help:"Absent for apk, whose lists do not say"`
	ListsAgeHours *float64        `json:"lists_age_hours" help:"Since they were last known to be current"`
	KeptBack      []string        `json:"kept_back,omitempty" help:"Newer, but held, phased or in conflict"`
	Unfinished    []unfinishedRow `json:"unfinished,omitempty" help:"Left half done. host_upgrade finishes them"`
	LastUpgrade   *lastUpgrade    `json:"last_upgrade"    help:"By host_upgrade"`
	schema.Leads
}

func listUpdates(ctx context.Context, r reader, _ struct{}) (updateList, error) {
	system, err := r.Packages(ctx)
	if err != nil {
		return updateList{}, err
	}
	known, err := r.Updates(ctx, system, 0)
	if err != nil && system.Fetched.IsZero() {
		return updateList{}, schema.AsError(err).Hint("There are no package lists, which host_updates_refresh fetches")
	} else if err != nil {
		return updateList{}, err
	}
	list := updateList{Manager: system.Name(), KeptBack: known.KeptBack}
	for _, c := range known.Updates {
		list.Items = append(list.Items, updateRow{c.Name, c.From, c.To, c.Security})
	}
	list.Unfinished = schema.Each(system.Unfinished, func(c packages.Change) unfinishedRow { return unfinishedRow{c.Name, c.From, c.Unfinished} })
	if system.MarksSecurity() {
		list.Security = new(len(securityOf(known.Updates)))
	}
	var calls []schema.Call
	run, err := r.LastRun(ctx, upgradeRun)
	if err != nil {
		list.Skipped = append(list.Skipped, schema.Skip("the last upgrade", err))
	} else if run != nil {
		if list.LastUpgrade = (&lastUpgrade{run.Began, outcomeOf(*run), detached.Log(upgradeRun)}); list.LastUpgrade.State != "done" {
			calls = r.Leads().Logs(ctx, list.LastUpgrade.Log)
		}
	}
	if len(list.Unfinished) > 0 {
		calls = append(calls, r.Leads().Logs(ctx, "/var/log/apt/term.log", "/var/log/dpkg.log")...)
	}
	fetched := listsFetched(ctx, r, system)
	if fetched.IsZero() {
		list.Skipped = append(list.Skipped, schema.Skipped{Source: "the package lists", Reason: "none has been fetched, so updates may wait unseen."})
	} else {
		list.ListsAgeHours = new(schema.Round(max(0, time.Since(fetched).Hours())))
	}
	if time.Since(fetched) > oldLists {
		calls = append(calls, schema.Next("host_updates_refresh"))
	}
	list.Leads = schema.Suggest(ctx, calls...)
	return list, nil
}

// listsFetched also counts labhand's own refresh, since one that finds nothing new touches no list.
func listsFetched(ctx context.Context, r reader, system packages.System) time.Time {
	if run, _ := r.LastRun(ctx, refreshRun); run != nil && outcomeOf(*run) == "done" && !system.Fetched.IsZero() && run.Began.After(system.Fetched) {
		return run.Began
	}
	return system.Fetched
}

func outcomeOf(run detached.Run) string {
	switch {
	case run.State != detached.Ended:
		return string(run.State)
	case run.Status != 0:
		return "failed"
	default:
		return "done"
	}
}

func updateProblems(ctx context.Context, r reader) (report schema.Report, _ error) {
	system, err := r.Packages(ctx)
	if n := len(system.Unfinished); n > 0 {
		report.Problems = []schema.Problem{{
			Severity: schema.SeverityWarning, Kind: "updates", Name: "packages", Aspect: "unfinished", Next: []schema.Call{schema.Next("host_updates")},
			Facts: fmt.Sprintf("the installation of %s is unfinished: %s is %s", schema.Count(n, "package"), system.Unfinished[0].Name, system.Unfinished[0].Unfinished),
		}}
	}
	if schema.IsAbsent(err) || err == nil && (system.Fetched.IsZero() || !system.MarksSecurity()) {
		return report, nil
	} else if err != nil {
		return report, err
	}
	known, err := r.Updates(ctx, system, keepUpdates)
	waiting := securityOf(known.Updates)
	if len(waiting) == 0 {
		return report, err
	}
	names := schema.Each(waiting[:min(len(waiting), 3)], func(c packages.Change) string { return c.Name })
	report.Problems = append(report.Problems, schema.Problem{
		Severity: schema.SeverityWarning, Kind: "updates", Name: "packages", Next: []schema.Call{schema.Next("host_updates")},
		Facts: fmt.Sprintf("%s waiting, such as %s (checked %s ago)", schema.Count(len(waiting), "security update"),
			strings.Join(names, ", "), schema.Duration(time.Since(known.Checked).Truncate(time.Second))),
	})
	return report, nil
}

type refreshed struct {
	Changed  bool `json:"changed" help:"Whether other updates wait than before"`
	Updates  int  `json:"updates"`
	Security *int `json:"security"`
	schema.Leads
}

func planRefresh(ctx context.Context, r reader, _ struct{}) (plan schema.Plan[packages.System], err error) {
	if plan.Data, err = r.Packages(ctx); err != nil {
		return plan, err
	}
	plan.Summary = "Fetch the package lists of " + plan.Data.Name() + ", which installs nothing"
	plan.Objects = []schema.Object{{Name: "packages"}}
	return plan, r.NeedRoot(ctx)
}

func refresh(ctx context.Context, b backend, system packages.System) (result refreshed, _ error) {
	before, _ := b.Updates(ctx, system, keepUpdates) // lists that can't be read are a reason to refresh
	schema.Progress(ctx, "fetching the package lists")
	run, err := b.runner.Do(ctx, refreshRun, system.RefreshCommand()...)
	if err != nil {
		return result, err
	}
	if outcomeOf(run) != "done" {
		return result, runFailure(ctx, refreshRun, run, "Some lists may be as old as before")
	}
	if system, err = b.Packages(ctx); err != nil {
		return result, err
	}
	after, err := b.Updates(ctx, system, 0)
	result = refreshed{Changed: !slices.Equal(before.Updates, after.Updates), Updates: len(after.Updates)}
	if system.MarksSecurity() {
		result.Security = new(len(securityOf(after.Updates)))
	}
	if result.Updates > 0 {
		result.Leads = schema.Suggest(ctx, schema.Next("host_updates"))
	}
	return result, err
}

// runFailure quotes the end of a run's output.
func runFailure(ctx context.Context, name string, run detached.Run, consequence string) error {
	lines := strings.Split(strings.TrimSpace(schema.Text(ctx, run.Output)), "\n")
	quoted := schema.Each(lines[max(0, len(lines)-6):], func(line string) string { return fmt.Sprintf("%q", schema.Cut(line, 200)) })
	how := fmt.Sprintf("ended with status %d", run.Status)
	if run.State != detached.Ended {
		how = "was interrupted"
	}
	return schema.Errorf(schema.Failed, "the %s %s. %s. The end of %s: %s", name, how, consequence, detached.Log(name), strings.Join(quoted, " "))
}
