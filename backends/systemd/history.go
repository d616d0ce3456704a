package systemd

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
)

// Ids from systemd's message catalogue.
const (
	MessageUnitFailed = "d9b373ed55a64feb8242e02dbe79a49c"
	MessageUnitOOM    = "fe6faa94e7774663a0da52717891d8ef"
	MessageUnitOOMD   = "d989611b15e44c9dbf31e3c81256e4ed"

	messageShutdown         = "98268866d1d54a499c4e98921d93bc40"
	messageJournalStopped   = "d93fb3c9c24d451a97cea615ce59c00b"
	messageStarted          = "b07a249cd024414a82dd00cd181378ff"
	messageContainerStarted = "eed00a68ffd84e31882105fd973abdd1"
)

// MaxHistory bounds the entries that Failures and Boots go through.
const MaxHistory = 20000

// Failures lists systemd's reports of failed and OOM-killed units, and the kernel's errors, among
// which are its OOM kills and those of disks. The newest is first.
func (c *Client) Failures(ctx context.Context, window schema.Window) (entries []Entry, more bool, err error) {
	return c.Journal(ctx, FailuresIn(window))
}

// FailuresIn is the query that Failures makes.
func FailuresIn(window schema.Window) Query {
	return Query{Window: window, Limit: MaxHistory, Matches: []string{
		"_PID=1", "MESSAGE_ID=" + MessageUnitFailed, "MESSAGE_ID=" + MessageUnitOOM, "MESSAGE_ID=" + MessageUnitOOMD,
		"+", "_TRANSPORT=kernel", "PRIORITY=0", "PRIORITY=1", "PRIORITY=2", "PRIORITY=3",
	}}
}

// Boot is one boot that the journal holds.
type Boot struct {
	Index       int
	ID          string
	First, Last time.Time
	// Whole is false if the boot's first entries have been rotated away, so that First is not its start.
	Whole bool
	// ShutDown is set if its entries end in a shutdown.
	ShutDown bool
}

// The table is read, since journalctl has given this list as JSON only since version 251.
var bootLine = sync.OnceValue(func() *regexp.Regexp {
	const stamp = `(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)`
	return regexp.MustCompile(`(?m)^ *(-?\d+) +([0-9a-f]{32}) .*?` + stamp + `.*?` + stamp)
})

// Boots lists the boots, newest first.
func (c *Client) Boots(ctx context.Context) ([]Boot, error) {
	var table strings.Builder
	var marks []Entry
	err := schema.All(ctx, c.JournalAccess, func(ctx context.Context) error {
		argv := []string{"journalctl", "--no-pager", "--quiet", "--utc", "--list-boots"}
		return c.journalError(ctx, c.machine.Run(ctx, machine.Command{Argv: argv, Env: []string{"TZ=UTC"}, Stdout: &table}))
	}, func(ctx context.Context) (err error) {
		marks, _, err = c.Journal(ctx, Query{Limit: MaxHistory, Matches: []string{
			"_UID=0", "MESSAGE_ID=" + messageShutdown, "MESSAGE_ID=" + messageJournalStopped,
			"+", "_PID=1", "MESSAGE_ID=" + messageStarted, "MESSAGE_ID=" + messageContainerStarted,
			"+", "_PID=1", "UNIT=shutdown.target",
		}})
		return err
	})
	boots := parseBoots(table.String(), marks)
	if text := strings.TrimSpace(table.String()); err == nil && len(boots) == 0 && text != "" {
		return nil, schema.Errorf(schema.Failed, "journalctl lists the boots in an unknown format: %q", schema.Cut(text, 120))
	}
	return boots, err
}

func parseBoots(table string, marks []Entry) []Boot {
	var boots []Boot
	for i, row := range bootLine().FindAllStringSubmatch(table, -1) {
		b := Boot{ID: row[2], Whole: i > 0}
		b.Index, _ = strconv.Atoi(row[1]) // the pattern admits only these forms
		b.First, _ = time.Parse(time.DateTime, row[3])
		b.Last, _ = time.Parse(time.DateTime, row[4])
		for _, mark := range marks {
			switch {
			case mark.BootID != b.ID:
			case mark.MessageID == messageStarted || mark.MessageID == messageContainerStarted:
				b.Whole = true
			// journald also stops when it is merely restarted, but then more entries follow.
			case mark.MessageID != messageJournalStopped || !mark.Time.Before(b.Last):
				b.ShutDown = true
			}
		}
		boots = append(boots, b)
	}
	slices.Reverse(boots)
	return boots
}
