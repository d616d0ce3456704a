package systemd

import (
	"context"
	"slices"
	"strings"
	"time"

	"labhand/backends/systemd"
	"labhand/schema"
)

const (
	// contains is matched here, after redaction, so one call searches a bounded stretch.
	searchBatch   = 5000
	searchBatches = 10
	maxLineBytes  = 2000
)

type logsInput struct {
	Unit     string `json:"unit"     arg:"name"`
	Priority string `json:"priority" enum:"crit,err,warning,notice,info"`
	schema.Window
	Boot     *int   `json:"boot"     help:"0 this, -1 previous" max:"0" min:"-100000"`
	Kernel   bool   `json:"kernel"`
	Contains string `json:"contains"`
	Limit    int    `json:"limit"    default:"50" min:"1" max:"1000"`
	Cursor   string `json:"cursor"   max:"256"`
	account
}

type logLine struct {
	Time     time.Time `json:"time"`
	Unit     string    `json:"unit,omitempty"     help:"Absent where it is the unit that was asked for"`
	Source   string    `json:"source,omitempty"`
	Priority string    `json:"priority,omitempty" help:"Absent for info"`
	Text     string    `json:"text"`

	cursor string
}

type logLines struct {
	schema.Stream[logLine]
	SearchedBackTo time.Time `json:"searched_back_to" help:"Set if the search for contains stopped early. The cursor goes on from there"`
	Note           string    `json:"note,omitempty"`
	schema.Leads
}

func readLogs(ctx context.Context, r reader, in logsInput) (logLines, error) {
	r, err := in.manager(ctx, r)
	if err != nil {
		return logLines{}, err
	}
	q := systemd.Query{Window: in.Window, Priority: in.Priority, Boot: in.Boot, Before: in.Cursor, Limit: in.Limit}
	if in.Kernel {
		if in.Unit != "" || in.User != "" {
			return logLines{}, schema.Errorf(schema.Invalid, "the kernel's lines belong to no unit or user").Hint("Give those or kernel, not both")
		}
		q.Matches = []string{"_TRANSPORT=kernel"}
	}
	var u systemd.Unit
	if in.Unit != "" {
		if u, err = loggedUnit(ctx, r, in.Unit); err != nil {
			return logLines{}, err
		}
		q.Unit = u.Name
	}
	result, err := search(ctx, r, q, in.Contains)
	if err != nil {
		return result, err
	}
	if accessErr := r.JournalAccess(ctx); accessErr != nil {
		if len(result.Items) == 0 {
			return result, accessErr
		}
		result.Skipped = append(result.Skipped, schema.Skip("the lines of the system and of other accounts", accessErr))
	}
	if u.LogsToFile {
		result.Skipped = append(result.Skipped, schema.Skipped{Source: "what " + u.Name + " prints", Reason: "Its StandardOutput or StandardError is a file, and not the journal."})
	}
	if in.Priority != "" && in.Priority != "info" && !in.Kernel {
		result.Note = "Services log their stdout and stderr at info, errors too. Leave priority out to see those."
	}
	result.Leads = logLeads(ctx, r, in.account, u, result.Items)
	return result, nil
}

// loggedUnit is resolve for logs, which outlive a unit that was removed or transient.
func loggedUnit(ctx context.Context, r reader, name string) (systemd.Unit, error) {
	u, err := load(ctx, r, name)
	if err != nil {
		return u, err
	}
	if !u.Exists() {
		entries, _, err := r.Journal(ctx, systemd.Query{Unit: u.Name, Limit: 1})
		if err != nil {
			return u, err
		}
		if len(entries) == 0 {
			return u, missing(ctx, r, u.Name)
		}
	}
	return u, schema.Touch(ctx, u.Object())
}

// search gives the newest q.Limit lines that hold a text, oldest first.
func search(ctx context.Context, r reader, q systemd.Query, contains string) (logLines, error) {
	return searchWhere(ctx, r, q, contains, func(systemd.Entry) bool { return true })
}

func searchWhere(ctx context.Context, r reader, q systemd.Query, contains string, keep func(systemd.Entry) bool) (logLines, error) {
	var result logLines
	limit, began, writers := q.Limit, time.Now(), newWriters(ctx, r)
	var ignored ignoredFiles
	q.Context, q.Ignored = schema.LogContext, ignored.note
	if contains != "" {
		q.Limit = searchBatch
	}
	for batch := 1; ; batch++ {
		entries, more, err := r.Journal(ctx, q)
		if err != nil {
			return logLines{}, err
		}
		lines, err := linesOf(ctx, writers, schema.Where(entries, keep), q.Unit)
		if err != nil {
			return logLines{}, err
		}
		result.More = more
		for _, line := range lines {
			if schema.Contains(line.Source+": "+line.Text, contains) {
				line.Text = schema.Cut(line.Text, maxLineBytes)
				result.Items = append(result.Items, line)
			}
		}
		if len(result.Items) >= limit {
			result.More = more || len(result.Items) > limit
			result.Items, result.Cursor = result.Items[:limit], result.Items[limit-1].cursor
			break
		}
		if !more {
			break
		}
		entries = slices.DeleteFunc(entries, func(e systemd.Entry) bool { return e.Context })
		last := entries[len(entries)-1]
		if deadline, _ := ctx.Deadline(); batch == searchBatches || time.Until(deadline) < 2*time.Since(began) {
			result.Cursor, result.SearchedBackTo = last.Cursor, last.Time
			break
		}
		q.Before, q.Limit = last.Cursor, searchBatch
	}
	result.Skipped = slices.Concat(writers.skipped, ignored.skipped())
	slices.Reverse(result.Items)
	result.Newest, result.CursorAt = true, func(i int) string { return result.Items[i].cursor }
	return result, nil
}

// linesOf takes entries and gives lines, both newest first.
func linesOf(ctx context.Context, writers *writers, entries []systemd.Entry, asked string) (lines []logLine, err error) {
	if err := writers.learn(ctx, entries, asked); err != nil {
		return nil, err
	}
	clean := writers.cleaner()
	for _, e := range slices.Backward(entries) {
		text, shown := clean(e)
		if !shown || e.Context {
			continue
		}
		line := logLine{Time: e.Time, Source: schema.Text(schema.WithRedactor(ctx, writers.redactor), e.Source), Text: strings.TrimRight(text, "\r\n"), cursor: e.Cursor}
		if e.Unit != asked {
			line.Unit = e.Unit
		}
		if e.Priority != "info" {
			line.Priority = e.Priority
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return lines, nil
}

// ignoredFiles has what journalctl said of the files that it could not read.
type ignoredFiles []string

func (f *ignoredFiles) note(complaint string) {
	if !slices.Contains(*f, complaint) {
		*f = append(*f, complaint)
	}
}

func (f *ignoredFiles) skipped() []schema.Skipped {
	if len(*f) == 0 {
		return nil
	}
	return []schema.Skipped{{Source: schema.Count(len(*f), "file") + " of the journal", Reason: schema.Sentence(schema.Cut((*f)[0], 300))}}
}
