package systemd

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"sync"
	"time"

	"labhand/backends/systemd"
	"labhand/schema"
)

// Repeats that follow each other within this time are one event, or a restart loop would fill the timeline.
const sameEpisode = 10 * time.Minute

var kernelKill = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`Killed process \d+ \((.*?)\) `) })

// diskError finds the device in what block drivers, ext4, XFS, btrfs, f2fs and md log of a fault.
var diskError = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`error,? (?:on )?dev (\S+?),|^(?:EXT4-fs|BTRFS|F2FS-fs):? (?:error|critical) \(device ([\w-]+)|^(?:XFS|EXT4-fs) \(([\w-]+)\): |: Disk failure on ([\w-]+)`)
})

func events(ctx context.Context, r reader, window schema.Window) (schema.Report, error) {
	var (
		entries []systemd.Entry
		boots   []systemd.Boot
		more    bool
		ignored ignoredFiles
	)
	failures := systemd.FailuresIn(window)
	failures.Ignored = ignored.note
	err := schema.All(ctx,
		func(ctx context.Context) (err error) { boots, err = r.Boots(ctx); return err },
		func(ctx context.Context) (err error) { entries, more, err = r.Journal(ctx, failures); return err })
	if err != nil {
		return schema.Report{}, err
	}
	report := schema.Report{Events: append(failureEvents(entries), bootEvents(schema.TargetOf(ctx), boots)...), Skipped: ignored.skipped()}
	gap := func(before time.Time, reason string) {
		report.Skipped = append(report.Skipped, schema.Skipped{Source: "the journal before " + stamp(before), Reason: reason})
	}
	if more {
		gap(entries[len(entries)-1].Time, "it holds too many failures. Ask for a shorter time.")
	} else if n := len(boots); n > 0 && boots[n-1].First.After(window.Since) {
		gap(boots[n-1].First, "it goes no further back.")
	}
	return report, nil
}

func stamp(t time.Time) string { return t.Local().Format(time.RFC3339) }

// failureEvents takes entries newest first.
func failureEvents(entries []systemd.Entry) []schema.Event {
	type episode struct {
		schema.Event
		first time.Time
		count int
	}
	var episodes []*episode
	latest := map[schema.Event]*episode{}
	var unitKill time.Time
	for _, entry := range entries {
		event := eventOf(entry)
		if entry.MessageID == systemd.MessageUnitOOM {
			unitKill = entry.Time
		}
		if event.Name == "" || event.Kind == "process" && unitKill.Sub(entry.Time).Abs() < schema.SameMoment {
			continue // systemd has told the kill, with the unit
		}
		e := latest[event]
		if e == nil || e.first.Sub(entry.Time) > sameEpisode {
			e = &episode{Event: event}
			e.Time, latest[event], episodes = entry.Time, e, append(episodes, e)
		}
		if e.first = entry.Time; event.Kind == "disk" {
			e.What = "the kernel logged an error: " + schema.Cut(entry.Message, 120) // the first is nearest to the cause
		}
		e.count++
	}
	var all []schema.Event
	for _, e := range episodes {
		if e.count > 1 && e.Kind == "disk" {
			e.What += fmt.Sprintf(" (the first of %d, at %s)", e.count, stamp(e.first))
		} else if e.count > 1 {
			e.What += fmt.Sprintf(", %d times since %s", e.count, stamp(e.first))
		}
		all = append(all, e.Event)
	}
	return all
}

// eventOf leaves the time out, so that repeats are equal.
func eventOf(e systemd.Entry) schema.Event {
	switch e.MessageID {
	case systemd.MessageUnitFailed:
		return schema.Event{Kind: "unit", Name: e.Unit, What: "failed with result " + e.UnitResult}
	case systemd.MessageUnitOOM, systemd.MessageUnitOOMD:
		return schema.Event{Kind: "unit", Name: e.Unit, What: "had a process OOM-killed"}
	}
	if killed := kernelKill().FindStringSubmatch(e.Message); killed != nil {
		return schema.Event{Kind: "process", Name: killed[1], What: "OOM-killed by the kernel"}
	}
	if found := diskError().FindStringSubmatch(e.Message); found != nil {
		return schema.Event{Kind: "disk", Name: cmp.Or(found[1:]...)}
	}
	return schema.Event{}
}

func bootEvents(host string, boots []systemd.Boot) []schema.Event {
	var all []schema.Event
	for _, b := range boots {
		switch {
		case b.Index == 0:
		case b.ShutDown:
			all = append(all, schema.Event{Time: b.Last, Kind: "host", Name: host, What: "shut down"})
		default:
			all = append(all, schema.Event{Time: b.Last, Kind: "host", Name: host, What: "its log stops with no shutdown, as after a crash or a power cut"})
		}
		if b.Whole {
			all = append(all, schema.Event{Time: b.First, Kind: "host", Name: host, What: "booted"})
		}
	}
	return all
}
