package docker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

const (
	maxLineBytes = 2000
	// maxSearched is how many of the newest entries one call looks through.
	maxSearched = 100_000
	// tailMargin covers a first line that is only the end of a long one, and stdout and stderr
	// overtaking each other.
	tailMargin = 20
	// contextTime is how far before the window a secret of several lines may have begun.
	contextTime = 2 * time.Second
)

type logsInput struct {
	containerInput
	schema.Window
	Contains string `json:"contains"`
	Limit    int    `json:"limit" default:"50" min:"1" max:"1000"`
	Cursor   string `json:"cursor" help:"For older lines"`
}

type logRow struct {
	Time   time.Time `json:"time"`
	Stderr bool      `json:"stderr,omitempty"`
	Text   string    `json:"text"`
}

type logsResult struct {
	schema.Stream[logRow]
	SearchedBackTo time.Time `json:"searched_back_to" help:"Set if the search stopped here, before the log's start"`
	schema.Leads
}

// logCursor stands before the last given lines that have this time. Several lines can share one.
type logCursor struct {
	time  time.Time
	given int
}

func (c logCursor) String() string { return fmt.Sprintf("%d-%d", c.time.UnixNano(), c.given) }

func containerLogs(ctx context.Context, r reader, in logsInput) (logsResult, error) {
	search := logSearch{window: in.Window, contains: in.Contains, limit: in.Limit}
	if in.Cursor != "" {
		var nanos int64
		_, err := fmt.Sscanf(in.Cursor, "%d-%d", &nanos, &search.cursor.given)
		if search.cursor.time = time.Unix(0, nanos); err != nil || search.cursor.String() != in.Cursor || search.cursor.given < 0 || search.cursor.given > maxSearched {
			return logsResult{}, schema.Errorf(schema.Invalid, "cursor is not one that docker_logs gave").Hint("Leave it out for the newest lines")
		}
		if in.Until.IsZero() || in.Until.After(search.cursor.time) {
			search.window.Until = search.cursor.time
		}
	}
	c, err := findContainer(ctx, r, in.Container)
	if err != nil {
		return logsResult{}, err
	}
	result, err := search.run(ctx, r, c)
	if err == nil && in.Cursor == "" {
		result.Leads = logLeads(ctx, r, c, result.Items)
	}
	return result, err
}

type logSearch struct {
	window   schema.Window
	contains string
	limit    int
	cursor   logCursor
	// unsearched counts the lines that were too long to be searched to their end.
	unsearched int
	damaged    bool
}

// run reads ever longer tails, since the engine cuts the tail before any filter applies.
func (s logSearch) run(ctx context.Context, r reader, c container.InspectResponse) (logsResult, error) {
	q := docker.LogQuery{ID: c.ID, TTY: c.Config.Tty, Tail: s.limit + tailMargin}
	if !s.window.Since.IsZero() {
		q.Since = s.window.Since.Add(-contextTime)
	}
	redactor := r.Redactor(ctx, c)
	for {
		rows, edge, err := s.read(ctx, r, q, redactor)
		switch {
		case err != nil && c.HostConfig.LogConfig.Type == "none":
			return logsResult{}, schema.Errorf(schema.Conflict, "%s keeps no log: its log driver is none", c.Name)
		case err != nil:
			return logsResult{}, err
		case len(rows) > s.limit || edge.IsZero():
			return logsResult{Stream: s.stream(rows)}, nil
		case q.Tail < maxSearched:
			q.Tail = min(q.Tail*12, maxSearched)
		case !s.window.Until.IsZero() && s.window.Until.Sub(edge) <= 0:
			// The window lies before the longest tail, so the engine has to read from the start.
			// Podman gives times to the second, but filters by the exact ones.
			q.Tail, q.Until = 0, s.window.Until.Add(time.Second)
		default:
			result := logsResult{Stream: s.stream(rows), SearchedBackTo: edge}
			result.More, result.Cursor = true, logCursor{time: edge}.String()
			return result, nil
		}
	}
}

// read returns the newest matches, one more than the limit if there are. If the tail may have
// cut older lines off, edge is the time up to which lines were left unread.
func (s *logSearch) read(ctx context.Context, r reader, q docker.LogQuery, redactor schema.Redactor) (rows []logRow, edge time.Time, err error) {
	keep := s.limit + 1 + s.cursor.given
	trim := func() {
		schema.Sort(rows, func(a, b logRow) int { return a.Time.Compare(b.Time) })
		rows = rows[max(0, len(rows)-keep):]
	}
	// The first lines of a tail only show the redactor what the later ones continue.
	if q.Tail > 0 {
		q.Tail += schema.LogContext
	}
	s.unsearched = 0
	seen, clean := 0, map[bool]func(string) string{false: redactor.Log(), true: redactor.Log()}
	entries, damaged, err := readAcross(ctx, r, q, func(line docker.LogLine) {
		if seen++; seen <= schema.LogContext+1 {
			edge = line.Time
		}
		text := clean[line.Stderr](line.Text)
		switch {
		case !s.window.Holds(line.Time):
		case schema.Contains(text, s.contains):
			if line.Dropped > 0 {
				text += fmt.Sprintf("…[cut %d bytes]", line.Dropped)
			}
			if rows = append(rows, logRow{line.Time, line.Stderr, schema.Cut(text, maxLineBytes)}); len(rows) > 2*keep+1000 {
				trim()
			}
		case line.Dropped > 0:
			s.unsearched++
		}
	})
	trim()
	if s.damaged = s.damaged || damaged; q.Tail == 0 || entries < q.Tail || edge.Before(s.window.Since) {
		edge = time.Time{}
	}
	rows = slices.DeleteFunc(rows, func(row logRow) bool { return !edge.IsZero() && !row.Time.After(edge) })
	for n := 0; n < s.cursor.given && len(rows) > 0 && rows[len(rows)-1].Time.Equal(s.cursor.time); n++ {
		rows = rows[:len(rows)-1]
	}
	return rows, edge, err
}

func (s logSearch) stream(rows []logRow) schema.Stream[logRow] {
	more := len(rows) > s.limit
	rows = rows[max(0, len(rows)-s.limit):]
	stream := schema.Stream[logRow]{Items: rows, More: more, Newest: true, CursorAt: func(i int) string {
		next := logCursor{time: rows[i].Time}
		next.given = len(schema.Where(rows[i:], func(row logRow) bool { return row.Time.Equal(next.time) }))
		if next.time.Equal(s.cursor.time) {
			next.given += s.cursor.given
		}
		return next.String()
	}}
	if s.unsearched > 0 {
		stream.Skipped = []schema.Skipped{{Source: "the end of " + schema.Count(s.unsearched, "very long line"), Reason: "only the first 1 MB of a line is searched."}}
	}
	if s.damaged {
		stream.Skipped = append(stream.Skipped, schema.Skipped{Source: "part of the log", Reason: "the log is damaged, as by a power cut, and the engine can't read all of it."})
	}
	if more {
		stream.Cursor = stream.CursorAt(0)
	}
	return stream
}
