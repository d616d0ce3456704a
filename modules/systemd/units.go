package systemd

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"labhand/backends/systemd"
	"labhand/schema"
)

type unitsInput struct {
	Name         string `json:"name"  help:"Part of it, or a glob"`
	State        string `json:"state" enum:"running,active,activating,inactive,failed,enabled,disabled,masked"`
	Type         string `json:"type"  enum:"service,timer,socket,mount,automount,swap,path,target,slice,scope,device"`
	OnlyProblems bool   `json:"only_problems"`
	account
}

type unitRow struct {
	Name        string `json:"name"`
	State       string `json:"state"`
	SubState    string `json:"sub_state"`
	FileState   string `json:"file_state,omitempty" help:"Whether it starts at boot: enabled, disabled, static, masked and so on"`
	Problem     string `json:"problem,omitempty"`
	Description string `json:"description,omitempty"`
}

type unitList struct {
	schema.Page[unitRow]
	schema.Leads
}

func listUnits(ctx context.Context, r reader, in unitsInput) (unitList, error) {
	r, err := in.manager(ctx, r)
	if err != nil {
		return unitList{}, err
	}
	units, fileStates, err := candidates(ctx, r, in)
	if err != nil {
		return unitList{}, err
	}
	units = slices.DeleteFunc(units, func(u systemd.Listed) bool {
		return !schema.Matches(u.Name, in.Name) && !schema.Matches(shortName(u.Name), in.Name) ||
			in.State != "" && !slices.Contains([]string{u.ActiveState, u.SubState, fileStates[u.Name]}, in.State)
	})
	faults, err := diagnoseAll(ctx, r, units)
	if err != nil {
		return unitList{}, err
	}
	if in.OnlyProblems {
		units = slices.DeleteFunc(units, func(u systemd.Listed) bool { return faults[u.Name].facts == "" })
	}
	if fileStates == nil {
		if fileStates, err = r.FileStates(ctx, units); err == nil {
			err = addInstanceStates(ctx, r, units, fileStates)
		}
	}
	page := schema.Page[unitRow]{Order: unitOrder}
	var calls []schema.Call
	for _, u := range units {
		if f := faults[u.Name]; f.facts != "" {
			calls = append(calls, f.next(in.account, u.Name)[0])
		}
		row := unitRow{Name: u.Name, State: u.ActiveState, SubState: u.SubState, FileState: fileStates[u.Name], Problem: faults[u.Name].facts}
		if u.Description != u.Name {
			row.Description = schema.Cut(schema.Text(ctx, u.Description), 60)
		}
		page.Items = append(page.Items, row)
	}
	return unitList{page, schema.Suggest(ctx, calls...)}, err
}

// candidates leaves the unit files out, and their states nil, where no unloaded unit could
// match. Listing them is what takes systemd long.
func candidates(ctx context.Context, r reader, in unitsInput) ([]systemd.Listed, map[string]string, error) {
	if slices.Contains([]string{"running", "active", "activating", "failed"}, in.State) || in.OnlyProblems && in.State == "" {
		units, err := loadedUnits(ctx, r, in.Type)
		return units, nil, err
	}
	units, fileStates, err := allUnits(ctx, r, in.Type)
	if err != nil {
		return nil, nil, err
	}
	return units, fileStates, addInstanceStates(ctx, r, units, fileStates)
}

func loadedUnits(ctx context.Context, r reader, unitType string) ([]systemd.Listed, error) {
	units, err := r.Loaded(ctx)
	return slices.DeleteFunc(units, func(u systemd.Listed) bool { return unitType != "" && systemd.TypeOf(u.Name) != unitType }), err
}

// allUnits adds to the loaded units those that only have a file, and gives the files' states.
func allUnits(ctx context.Context, r reader, unitType string) (units []systemd.Listed, fileStates map[string]string, err error) {
	err = schema.All(ctx,
		func(ctx context.Context) (err error) { units, err = loadedUnits(ctx, r, unitType); return err },
		func(ctx context.Context) (err error) { fileStates, err = r.Installed(ctx, unitType); return err })
	unloaded := maps.Clone(fileStates)
	for _, u := range units {
		delete(unloaded, u.Name)
	}
	for name, state := range unloaded {
		if state != "alias" {
			units = append(units, systemd.Listed{Name: name, ActiveState: "inactive", SubState: "dead"})
		}
	}
	schema.Sort(units, func(a, b systemd.Listed) int { return strings.Compare(a.Name, b.Name) })
	return units, fileStates, err
}

func addInstanceStates(ctx context.Context, r reader, units []systemd.Listed, fileStates map[string]string) error {
	var instances []string
	for _, u := range units {
		if strings.Contains(u.Name, "@") && fileStates[u.Name] == "" {
			instances = append(instances, u.Name)
		}
	}
	states, errs := schema.Map(ctx, systemd.Parallel, instances, r.FileState)
	for i, name := range instances {
		fileStates[name] = states[i]
	}
	return firstError(errs)
}

func unitOrder(a, b unitRow) int {
	rank := func(row unitRow) int {
		switch {
		case row.Problem != "":
			return 0
		case systemd.TypeOf(row.Name) != "service":
			return 3
		case row.State == "inactive":
			return 2
		default:
			return 1
		}
	}
	return cmp.Or(rank(a)-rank(b), strings.Compare(a.Name, b.Name))
}
