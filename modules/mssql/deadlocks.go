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
	Name    string    `xml:"name,attr"`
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
	events, whole, err := bufferedDeadlocks(ctx, r, w.Since)
	if err == nil && !whole {
		var filed schema.Page[deadlockEvent]
		filed, err = filedDeadlocks(ctx, r, w.Since)
		events = schema.Where(events, func(e deadlockEvent) bool { return !slices.ContainsFunc(filed.Items, e.same) })
		events, page.Skipped = append(events, filed.Items...), append(page.Skipped, filed.Skipped...)
	}
	schema.Sort(events, func(a, b deadlockEvent) int { return b.Time.Compare(a.Time) })
	for _, event := range events {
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

func (e deadlockEvent) same(other deadlockEvent) bool {
	return e.Time.Equal(other.Time) && slices.EqualFunc(e.Parties, other.Parties, func(a, b party) bool { return a.Key == b.Key })
}

// bufferedDeadlocks reads the ring buffer, which may have what is not yet in the files. It is whole
// if it reaches back to since and was not cut, and then spares a scan of up to 1 GB of files.
func bufferedDeadlocks(ctx context.Context, r db.Reader, since time.Time) (events []deadlockEvent, whole bool, err error) {
	rows, err := db.Rows[struct {
		XML string `db:"target_data"`
	}](ctx, r, db.Fixed{Name: "recent_events"})
	var buffer struct {
		Truncated bool            `xml:"truncated,attr"`
		Dropped   int64           `xml:"droppedCount,attr"`
		Events    []deadlockEvent `xml:"event"`
	}
	if len(rows) == 0 || xml.Unmarshal([]byte(rows[0].XML), &buffer) != nil {
		return nil, false, err
	}
	whole = !buffer.Truncated && buffer.Dropped == 0 && len(buffer.Events) > 0 && buffer.Events[0].Time.Before(since)
	return schema.Where(buffer.Events, func(e deadlockEvent) bool { return e.Name == "xml_deadlock_report" }), whole, err
}

func filedDeadlocks(ctx context.Context, r db.Reader, since time.Time) (page schema.Page[deadlockEvent], err error) {
	rows, err := db.Rows[struct {
		XML string `db:"event_data"`
	}](ctx, r, db.Fixed{Name: "deadlocks"})
	for i, row := range rows {
		var event deadlockEvent
		if err := xml.Unmarshal([]byte(row.XML), &event); err != nil {
			page.Skipped = append(page.Skipped, schema.Skip("a deadlock report", err))
			continue
		}
		if page.Items = append(page.Items, event); i == 199 && event.Time.After(since) {
			page.Skipped = append(page.Skipped, schema.Skipped{Source: "older deadlocks", Reason: "Only the newest 200 are read."})
		}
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
