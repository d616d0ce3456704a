package systemd

import (
	"context"
	"maps"
	"slices"
	"strings"

	"labhand/backends/systemd"
	"labhand/schema"
)

func problems(ctx context.Context, r reader) (schema.Report, error) {
	units, err := r.Loaded(ctx)
	if err != nil {
		return schema.Report{}, err
	}
	schema.Sort(units, func(a, b systemd.Listed) int { return strings.Compare(a.Name, b.Name) })
	faults, err := diagnoseAll(ctx, r, units)
	report := schema.Report{Healthy: map[string]int{}}
	for _, u := range units {
		if f := faults[u.Name]; f.facts != "" {
			report.Problems = append(report.Problems, schema.Problem{
				Severity: f.severity, Kind: "unit", Name: u.Name, Facts: f.facts,
				Next: f.next(account{}, u.Name),
			})
		} else if u.ActiveState == "active" && systemd.TypeOf(u.Name) == "service" {
			report.Healthy["services"]++
		}
	}
	return report, err
}

func lookup(ctx context.Context, r reader, query string) (schema.Report, error) {
	// A port or an address is a part of many a unit's name by chance.
	if strings.Trim(query, "0123456789.:") == "" {
		_, err := r.Version(ctx)
		return schema.Report{}, err
	}
	units, _, err := allUnits(ctx, r, "")
	var report schema.Report
	for _, u := range units {
		exact := strings.EqualFold(u.Name, query) || strings.EqualFold(shortName(u.Name), query)
		unitType := systemd.TypeOf(u.Name)
		plumbing := slices.Contains([]string{"device", "scope", "slice", "target"}, unitType) || strings.HasPrefix(u.Name, "run-")
		if exact || !plumbing && schema.Matches(strings.TrimSuffix(u.Name, "."+unitType), query) {
			report.Matches = append(report.Matches, schema.Match{
				Kind: "unit", Name: u.Name, Facts: u.ActiveState + " (" + u.SubState + ")", Exact: exact,
				Next: []schema.Call{schema.Next("systemd_unit", "unit", u.Name)},
			})
		}
	}
	return report, err
}

// inventory has each unit under its own names, and an alias as a unit of its own.
func inventory(ctx context.Context, r reader) ([]schema.Object, error) {
	units, err := r.Loaded(ctx)
	if err != nil {
		return nil, err
	}
	files, err := r.Installed(ctx, "")
	names := slices.AppendSeq(schema.Each(units, func(u systemd.Listed) string { return u.Name }), maps.Keys(files))
	slices.Sort(names)
	objects := schema.Each(slices.Compact(names), objectNamed)
	return append(objects, managerObject()), err
}

func checks(ctx context.Context, r reader) ([]schema.Finding, error) {
	version, err := r.Version(ctx)
	if err != nil {
		return nil, err
	}
	journal := schema.Finding{What: "read the journal"}
	if err := r.JournalAccess(ctx); err != nil {
		journal.Fault = schema.AsError(err).Reason()
	}
	findings := []schema.Finding{{What: "systemd " + version}, journal}
	for _, p := range []systemd.Privilege{systemd.ManageUnits, systemd.ManageUnitFiles, systemd.ReloadDaemon} {
		finding := schema.Finding{What: p.What(), Minor: true}
		if may, err := r.May(ctx, p); err != nil {
			finding.Fault = "polkit could not be asked: " + schema.AsError(err).Reason()
		} else if !may {
			finding.Fault = "This account may not, or only for some units. " + schema.Sentence(p.Mend())
		}
		findings = append(findings, finding)
	}
	return findings, nil
}
