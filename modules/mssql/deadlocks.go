package mssql

import (
	"context"
	"encoding/xml"
	"slices"
	"strings"
	"time"

	db "labhand/backends/mssql"
	"labhand/schema"
)

type deadlock struct {
	Time      time.Time `json:"time"`
	Objects   []string  `json:"objects"`
	Processes []party   `json:"sessions"`
}

type party struct {
	Key       string `xml:"id,attr"`
	ID        int64  `xml:"spid,attr" json:"session_id"`
	Victim    bool   `xml:"-" json:"victim,omitempty"`
	Login     string `xml:"loginname,attr" json:"login"`
	Program   string `xml:"clientapp,attr" json:"program,omitempty"`
	Resource  string `xml:"waitresource,attr" json:"wait_resource"`
	Statement string `xml:"inputbuf" json:"statement"`
}

type deadlockEvent struct {
	Time    time.Time `xml:"timestamp,attr"`
	Victims []party   `xml:"data>value>deadlock>victim-list>victimProcess"`
	Parties []party   `xml:"data>value>deadlock>process-list>process"`
	Locks   struct {
		All []lock `xml:",any"`
	} `xml:"data>value>deadlock>resource-list"`
}

// lock is a resource in a deadlock. Under optimized locking it is a transaction, with the objects inside.
type lock struct {
	Object string `xml:"objectname,attr"`
	Inner  []lock `xml:",any"`
}

func objectsOf(locks []lock, names []string) []string {
	for _, l := range locks {
		if l.Object != "" && !slices.Contains(names, l.Object) {
			names = append(names, l.Object)
		}
		names = objectsOf(l.Inner, names)
	}
	return names
}

func deadlockTools(m module) {
	schema.Read(m, "mssql_deadlocks", "List past SQL Server deadlocks with their victims, newest first.", deadlocks).
		Slow(2 * time.Minute).Keywords("sql server, deadlock graph, victim, error 1205, deadlocked, system_health, lock cycle, rerun the transaction")
}

func deadlocks(ctx context.Context, r db.Reader, w schema.Window) (page schema.Page[deadlock], err error) {
	health, err := db.One[struct {
		Running int64 `db:"running"`
	}](ctx, r, db.Fixed{Name: "system_health"})
	if err != nil {
		return page, err
	}
	if health.Running == 0 {
		page.Skipped = []schema.Skipped{{Source: "recent deadlocks", Reason: "The event session system_health is stopped, so none are recorded."}}
	}
	rows, err := db.Rows[struct {
		XML string `db:"event_data"`
	}](ctx, r, db.Fixed{Name: "deadlocks"})
	for i, row := range rows {
		var event deadlockEvent
		if err := xml.Unmarshal([]byte(row.XML), &event); err != nil {
			page.Skipped = append(page.Skipped, schema.Skip("a deadlock report", err))
			continue
		}
		if i == 199 && event.Time.After(w.Since) {
			page.Skipped = append(page.Skipped, schema.Skipped{Source: "older deadlocks", Reason: "Only the newest 200 are read."})
		}
		if !w.Holds(event.Time) {
			continue
		}
		d := deadlock{Time: event.Time, Objects: objectsOf(event.Locks.All, nil)}
		for _, p := range event.Parties {
			p.Victim = slices.ContainsFunc(event.Victims, func(v party) bool { return v.Key == p.Key })
			p.Statement = schema.Cut(strings.TrimSpace(schema.Text(ctx, p.Statement)), 400)
			d.Processes = append(d.Processes, p)
		}
		page.Items = append(page.Items, d)
	}
	return page, err
}

func deadlockEvents(ctx context.Context, r db.Reader, w schema.Window) (schema.Report, error) {
	page, err := deadlocks(ctx, r, w)
	report := schema.Report{Skipped: page.Skipped}
	for _, d := range page.Items {
		report.Events = append(report.Events, schema.Event{
			Time: d.Time, Kind: "deadlock", Name: strings.Join(d.Objects, ", "), What: "between " + schema.Count(len(d.Processes), "session"),
		})
	}
	return report, err
}
