package host

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"labhand/backends/packages"
	"labhand/schema"
)

type upgradeInput struct {
	Only string `json:"only" enum:"security,all" default:"all"`
}

type upgradePlan struct {
	system  packages.System
	changes []packages.Change
}

type upgraded struct {
	Changed        bool             `json:"changed"`
	Packages       int              `json:"packages"                help:"How many are now as approved"`
	Unexpected     []string         `json:"unexpected,omitempty"    help:"Other packages that changed meanwhile"`
	KeptConfigs    []string         `json:"kept_configs,omitempty"  help:"Edited files that stay. The package's version is beside each"`
	NeedsRestart   []string         `json:"needs_restart,omitempty" help:"Units and processes that still run replaced code"`
	RebootRequired bool             `json:"reboot_required"`
	Skipped        []schema.Skipped `json:"skipped,omitempty"`
}

func planUpgrade(ctx context.Context, r reader, in upgradeInput) (plan schema.Plan[upgradePlan], _ error) {
	system, err := r.Packages(ctx)
	if err != nil {
		return plan, err
	}
	if err := r.NeedRoot(ctx); err != nil {
		return plan, err
	}
	if run, err := r.LastRun(ctx, upgradeRun); err == nil && run != nil && outcomeOf(*run) == "running" {
		return plan, schema.Errorf(schema.Conflict, "an earlier upgrade is still running").Hint("host_updates says when it has ended")
	}
	changes, err := chooseChanges(ctx, r, system, in.Only == "security")
	if err != nil {
		return plan, err
	}
	plan.Data, plan.Summary = upgradePlan{system, changes}, describeUpgrade(system.Name(), in.Only, changes)
	if len(changes) == 0 {
		plan.Objects = []schema.Object{{Name: "packages"}}
		return plan, nil
	}
	for _, c := range changes {
		plan.Objects = append(plan.Objects, packageObject(system, c))
	}
	plan.Details = []schema.Detail{{Title: "Packages", Lines: schema.Each(changes, describeChange)}}
	plan.Effects, plan.Unseen = r.UpgradeEffects(ctx, system, changes)
	return plan, nil
}

func chooseChanges(ctx context.Context, r reader, system packages.System, onlySecurity bool) ([]packages.Change, error) {
	if onlySecurity && !system.MarksSecurity() {
		return nil, schema.Errorf(schema.Invalid, "the lists of %s do not say which updates are for security", system.Name()).Hint("Use only=all")
	}
	known, err := r.Updates(ctx, system, 0)
	wanted := known.Updates
	if onlySecurity {
		wanted = securityOf(wanted)
	}
	// No other package can be installed without them.
	if wanted = slices.Concat(wanted, system.Unfinished); err != nil || len(wanted) == 0 {
		return nil, err
	}
	changes, err := system.Resolve(ctx, wanted)
	security := securityOf(known.Updates)
	for i, c := range changes {
		changes[i].Security = slices.ContainsFunc(security, func(s packages.Change) bool { return s.Name == c.Name && s.To == c.To })
	}
	schema.Sort(changes, securityFirst)
	return changes, err
}

// packageObject is bound to the versions. Rules know it without its architecture too.
func packageObject(system packages.System, c packages.Change) schema.Object {
	object := schema.Object{Name: c.Name, ID: c.From + ">" + c.To, Groups: []string{"packages"}}
	if end := strings.LastIndexAny(c.Name, map[string]string{"apt": ":", "dnf": "."}[system.Name()]); end > 0 {
		object.Aliases = []string{c.Name[:end]}
	}
	return object
}

func describeChange(c packages.Change) string {
	switch {
	case c.From == c.To:
		return c.Name + " " + c.From + " is " + cmp.Or(c.Unfinished, "damaged") + ", and its installation is finished"
	case c.To == "":
		return c.Name + " " + c.From + " is removed"
	case c.From == "":
		return c.Name + " " + c.To + " is new"
	case c.Security:
		return c.Name + " " + c.From + " to " + c.To + " (security)"
	default:
		return c.Name + " " + c.From + " to " + c.To
	}
}

func describeUpgrade(manager, only string, changes []packages.Change) string {
	what := map[string]string{"all": "all updates", "security": "the security updates"}[only]
	if len(changes) == 0 {
		return fmt.Sprintf("Install %s with %s, of which its lists have none", what, manager)
	}
	var added, removed, finished int
	for _, c := range changes {
		switch {
		case c.From == "":
			added++
		case c.To == "":
			removed++
		case c.From == c.To:
			finished++
		}
	}
	sentence := fmt.Sprintf("Install %s with %s: upgrade %s", what, manager, schema.Count(len(changes)-added-removed-finished, "package"))
	if added > 0 {
		sentence += fmt.Sprintf(", add %d", added)
	}
	if removed > 0 {
		sentence += fmt.Sprintf(", remove %d", removed)
	}
	if finished > 0 {
		sentence += fmt.Sprintf(", finish installing %d", finished)
	}
	return sentence + ", and keep edited config files"
}

func upgrade(ctx context.Context, b backend, p upgradePlan) (result upgraded, _ error) {
	if len(p.changes) > 0 {
		before, err := p.system.Installed(ctx)
		if err != nil {
			return result, schema.Unsent(err)
		}
		schema.Progress(ctx, "installing %s", schema.Count(len(p.changes), "package"))
		run, err := b.runner.Do(ctx, upgradeRun, p.system.UpgradeCommand(p.changes)...)
		if err != nil {
			return result, schema.AsError(err).Hint("host_updates says how the last upgrade ended")
		}
		after, err := p.system.Installed(ctx)
		if err != nil {
			return result, err
		}
		missing, unexpected := compareInstalled(p.changes, before, after)
		result = upgraded{Changed: true, Packages: len(p.changes) - len(missing), Unexpected: unexpected, KeptConfigs: p.system.KeptConfigs(run.Output)}
		if outcomeOf(run) != "done" || len(missing) > 0 {
			return result, runFailure(ctx, upgradeRun, run, fmt.Sprintf("Of %s, these are not as approved: %s",
				schema.Count(len(p.changes), "package"), cmp.Or(schema.Cut(strings.Join(missing, ", "), 300), "none")))
		}
	}
	result.findRestarts(ctx, b, p.changes)
	return result, nil
}

// compareInstalled names the approved changes that were not made, and the packages that changed without approval.
func compareInstalled(approved []packages.Change, before, after map[string][]string) (missing, unexpected []string) {
	named := map[string]bool{}
	for _, c := range approved {
		if named[c.Name] = true; c.To != "" && !slices.Contains(after[c.Name], c.To) || c.To == "" && slices.Contains(after[c.Name], c.From) {
			missing = append(missing, c.Name)
		}
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !named[name] && !slices.Equal(before[name], after[name]) {
			unexpected = append(unexpected, name)
		}
	}
	return missing, unexpected
}

func (u *upgraded) findRestarts(ctx context.Context, b backend, changes []packages.Change) {
	status, statusErr := b.Status(ctx)
	u.RebootRequired = status.RebootRequired != nil && *status.RebootRequired || slices.ContainsFunc(changes, isKernel)
	outdated, err := b.Outdated(ctx)
	if err = cmp.Or(err, statusErr); err != nil {
		u.Skipped = append(u.Skipped, schema.Skip("what needs a restart", err))
	}
	for _, p := range outdated {
		if strings.HasSuffix(p.Unit, ".service") {
			u.NeedsRestart = append(u.NeedsRestart, p.Unit)
		} else {
			u.NeedsRestart = append(u.NeedsRestart, fmt.Sprintf("%s (pid %d)", schema.Text(ctx, p.Name), p.PID))
		}
	}
	slices.Sort(u.NeedsRestart)
	u.NeedsRestart = slices.Compact(u.NeedsRestart)
}

func isKernel(c packages.Change) bool {
	patterns := strings.Fields("linux-image-* proxmox-kernel-*-pve* pve-kernel-*-pve raspberrypi-kernel kernel-core.* kernel.* linux-lts linux-virt linux-rpi linux-stable")
	return c.To != "" && slices.ContainsFunc(patterns, func(pattern string) bool { return schema.Glob(pattern, c.Name) })
}
