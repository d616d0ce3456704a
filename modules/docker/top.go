package docker

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"labhand/schema"
)

type processRow struct {
	PID        *int     `json:"pid" help:"As the host sees it"`
	User       string   `json:"user,omitempty"`
	State      string   `json:"state,omitempty"`
	CPUPercent *float64 `json:"cpu_percent" help:"The mean over its life"`
	MemoryMB   *float64 `json:"memory_mb"`
	Command    string   `json:"command"`
}

func top(ctx context.Context, r reader, in containerInput) (page schema.Page[processRow], err error) {
	c, err := findRunning(ctx, r, in.Container)
	if err != nil {
		return page, err
	}
	table, err := r.Top(ctx, c.ID)
	// ps joins arguments with spaces, which would leave the rest of a secret that holds one in view.
	redactor, argv := r.Redactor(ctx, c), slices.Concat(c.Config.Entrypoint, c.Config.Cmd)
	var replacements []string
	for i, safe := range redactor.Args(argv) {
		if safe != argv[i] && strings.Contains(argv[i], " ") {
			replacements = append(replacements, argv[i], safe)
		}
	}
	known, clean := strings.NewReplacer(replacements...), redactorFor(ctx, c)
	titles := strings.Fields(strings.Join(table.Titles, " "))
	for _, cells := range table.Processes {
		// Podman splits the command too, or nothing at all.
		cells = strings.Fields(strings.Join(cells, " "))
		if len(titles) == 0 || len(cells) < len(titles) {
			continue
		}
		row := processRow{Command: schema.Cut(clean(known.Replace(strings.Join(cells[len(titles)-1:], " "))), 300)}
		for i, title := range titles {
			switch n, err := strconv.ParseFloat(cells[i], 64); {
			case title == "USER":
				row.User = cells[i]
			case title == "STAT", title == "STATE":
				row.State = cells[i]
			case err != nil:
			case title == "PID", title == "HPID":
				row.PID = new(int(n))
			case title == "%CPU":
				row.CPUPercent = new(schema.Round(n))
			case title == "RSS":
				row.MemoryMB = new(schema.MB(n * 1024))
			}
		}
		page.Items = append(page.Items, row)
	}
	if n := len(table.Processes) - len(page.Items); n > 0 {
		page.Skipped = []schema.Skipped{{Source: schema.Count(n, "row"), Reason: "the engine gave them in an unknown format."}}
	}
	return page, err
}
