package systemd

import (
	"context"
	"time"

	"labhand/schema"
)

type bootRow struct {
	Boot       int       `json:"boot" help:"As systemd_logs takes it"`
	ID         string    `json:"id"`
	FirstEntry time.Time `json:"first_entry"`
	LastEntry  time.Time `json:"last_entry"`
	Ended      string    `json:"ended" help:"running, clean, or unclean: its log stops with no shutdown, as after a crash or a power cut"`
}

type bootList struct {
	schema.Page[bootRow]
	JournalMB *float64 `json:"journal_mb" help:"The disk space that the journal takes"`
}

func listBoots(ctx context.Context, r reader, _ struct{}) (bootList, error) {
	boots, err := r.Boots(ctx)
	if err != nil {
		return bootList{}, err
	}
	var rows []bootRow
	for _, b := range boots {
		row := bootRow{b.Index, b.ID, b.First, b.Last, "unclean"}
		if b.Index == 0 {
			row.Ended = "running"
		} else if b.ShutDown {
			row.Ended = "clean"
		}
		rows = append(rows, row)
	}
	files, err := r.JournalFiles(ctx)
	if err != nil {
		return bootList{Page: schema.List(rows, schema.Skip("the journal's size", err))}, nil
	}
	return bootList{schema.List(rows), new(schema.MB(bytesOf(files)))}, nil
}
