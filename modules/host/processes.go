package host

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/backends/linux"
	"labhand/schema"
)

const hiddenProcesses = "/proc hides them from this account. The service's ProtectProc is lifted by: sudo labhand setup --with processes. Elsewhere, remove hidepid from the mount of /proc."

type processesInput struct {
	Name string `json:"name" help:"Part of its command, unit or container, or a PID"`
	Sort string `json:"sort" enum:"cpu,memory" default:"cpu"`
}

type processRow struct {
	PID        int      `json:"pid"`
	Name       string   `json:"name"`
	User       string   `json:"user,omitempty"`
	State      string   `json:"state,omitempty" help:"Absent while it runs or sleeps"`
	CPUPercent *float64 `json:"cpu_percent"     help:"Of one core, over half a second"`
	MemoryMB   *float64 `json:"memory_mb"       help:"Resident"`
	AgeHours   *float64 `json:"age_hours"`
	Unit       string   `json:"unit,omitempty"`
	Container  string   `json:"container,omitempty"`
	Command    string   `json:"command,omitempty"`
}

type processList struct {
	schema.Page[processRow]
	schema.Leads
}

func listProcesses(ctx context.Context, r reader, in processesInput) (processList, error) {
	processes, hidden, err := r.Processes(ctx)
	page := schema.Page[processRow]{Order: processOrder(in.Sort)}
	if hidden {
		page.Skipped = []schema.Skipped{{Source: "the processes of other accounts", Reason: hiddenProcesses}}
	}
	nameOf := containerNamer(ctx, r)
	for _, p := range processes {
		row := processRow{
			PID: p.PID, Name: schema.Text(ctx, p.Name), User: p.User, State: notableState(p.State),
			CPUPercent: scaled(p.CPUPercent, 1), MemoryMB: scaled(p.MemoryBytes, megabyte), AgeHours: scaled(p.AgeSeconds, time.Hour.Seconds()),
			Unit: p.Unit, Container: nameOf(p.Container), Command: commandOf(ctx, p),
		}
		matches := func(text string) bool { return schema.Matches(text, in.Name) }
		if in.Name == strconv.Itoa(p.PID) || slices.ContainsFunc([]string{row.Name, row.Command, row.Unit, row.Container}, matches) {
			row.Command = schema.Cut(row.Command, 120)
			page.Items = append(page.Items, row)
		}
	}
	list := processList{Page: page}
	if schema.Sort(page.Items, page.Order); len(page.Items) > 0 {
		list.Leads = schema.Suggest(ctx, ownerLeads(page.Items[0].Unit, page.Items[0].Container)...)
	}
	return list, err
}

// commandOf also removes the secrets in the process's environment, which often end up as bare arguments.
func commandOf(ctx context.Context, p linux.Process) string {
	redactor := schema.RedactorOf(ctx).WithEnv(p.Env)
	return schema.Text(ctx, strings.Join(redactor.Args(p.Argv), " "))
}

func notableState(letter string) string {
	switch letter {
	case "D":
		return "waiting for io"
	case "Z":
		return "zombie"
	case "T", "t":
		return "stopped"
	default:
		return ""
	}
}

func processOrder(by string) func(a, b processRow) int {
	most := func(a, b *float64) int { return cmp.Compare(*cmp.Or(b, new(-1.0)), *cmp.Or(a, new(-1.0))) }
	return func(a, b processRow) int {
		if by == "cpu" {
			return cmp.Or(most(a.CPUPercent, b.CPUPercent), most(a.MemoryMB, b.MemoryMB), a.PID-b.PID)
		}
		return cmp.Or(most(a.MemoryMB, b.MemoryMB), a.PID-b.PID)
	}
}
