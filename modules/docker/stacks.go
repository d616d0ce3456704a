package docker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"labhand/backends/docker"
	"labhand/schema"
)

type stacksInput struct {
	Stack string `json:"stack" arg:"name"`
}

type stackRow struct {
	Name     string       `json:"name"`
	State    string       `json:"state" help:"running, partial, stopped or down. A finished job that others wait for is no gap"`
	Services []serviceRow `json:"services"`
	Files    []string     `json:"files,omitempty"`
	Note     string       `json:"note,omitempty"`
}

type serviceRow struct {
	Name      string `json:"name"`
	Container string `json:"container"`
	status
}

func listStacks(ctx context.Context, r reader, in stacksInput) (page schema.Page[stackRow], err error) {
	all, err := containersOf(ctx, r)
	if err != nil {
		return page, err
	}
	stacks, err := allStacks(ctx, r, all)
	// Volumes outlive compose down, and keep its label.
	volumes, _, volumesErr := r.Volumes(ctx)
	if err = errors.Join(err, volumesErr); err != nil {
		page.Skipped = append(page.Skipped, schema.Skip("stacks that are down", err))
	}
	for _, v := range volumes {
		if name := v.Labels[stackLabel]; name != "" && stacks[name].name == "" {
			stacks[name] = stack{name: name}
		}
	}
	if in.Stack != "" {
		only, err := pickStack(ctx, stacks, in.Stack)
		if err != nil {
			return page, err
		}
		stacks = map[string]stack{in.Stack: only}
	}
	names := slices.Sorted(maps.Keys(stacks))
	deployed := maps.Clone(stacks)
	maps.DeleteFunc(deployed, func(_ string, st stack) bool { return len(st.members) == 0 })
	faults, unchecked := look(ctx, r, deployed)
	skips := make([][]schema.Skipped, len(names))
	rows, errs := schema.Map(ctx, 4, names, func(ctx context.Context, name string) (row stackRow, _ error) {
		row, skips[slices.Index(names, name)] = describeStack(ctx, r, stacks[name], faults[name])
		return row, nil
	})
	return schema.List(rows, slices.Concat(page.Skipped, unchecked, slices.Concat(skips...))...), errors.Join(errs...)
}

func describeStack(ctx context.Context, r reader, st stack, fault string) (stackRow, []schema.Skipped) {
	row := stackRow{Name: st.name, State: "down", Files: st.project.Files}
	if len(st.members) == 0 {
		row.Note = when(len(row.Files) == 0, "Only a volume is left, and its files are unknown. Name the directory that holds its own under the host's stacks.")
		return row, nil
	}
	if err := r.ComposeFiles(ctx, st.project); errors.Is(err, docker.ErrNoMachine) {
		row.Note = "Its files are out of reach, since the engine is on TCP."
	} else if err != nil {
		row.Note = schema.AsError(err).Reason()
	} else if fault != "" {
		row.Note = "Its files don't load: " + schema.Sentence(fault)
	}
	for _, service := range st.elsewhere() {
		files := projectOf(st.containersOf(service)).Files
		row.Note = strings.TrimSpace(row.Note + " " + service + " was started from " + strings.Join(files, ", ") + ".")
		row.Files = slices.Concat(row.Files, schema.Where(files, func(file string) bool { return !slices.Contains(row.Files, file) }))
	}
	statuses, skipped := statusesOf(ctx, r, st.members)
	for i, s := range statuses {
		row.Services = append(row.Services, serviceRow{serviceOf(st.members[i]), nameOf(st.members[i]), s})
	}
	row.State = st.state(statuses)
	return row, skipped
}

// state sums up the statuses of the members.
func (st stack) state(statuses []status) string {
	running, jobs := 0, 0
	for i, s := range statuses {
		if s.State == "running" {
			running++
		} else if s.State == "exited" && s.ExitCode != nil && *s.ExitCode == 0 && isJob(serviceOf(st.members[i]), st.members) {
			jobs++
		}
	}
	switch {
	case len(statuses) == 0:
		return "down"
	case running > 0 && running+jobs == len(statuses):
		return "running"
	case slices.ContainsFunc(statuses, status.isUp):
		return "partial"
	default:
		return "stopped"
	}
}
