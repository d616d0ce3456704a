package lab

import (
	"context"
	"slices"
	"time"

	"labhand/internal/gate"
	"labhand/internal/history"
	"labhand/internal/look"
	"labhand/schema"
)

// Past is what the history and the audit log hold for the operator's page. It asks no backend.
type Past struct {
	// Trends are the last week's, of disks and hosts.
	Trends []Trend
	// Events are the last day's, newest first.
	Events []Event
	// Note says why changes made by hand are missing, if they are.
	Note    string
	Skipped []schema.Skipped

	open []*history.Tracked
}

// Recall reads the past.
func Recall(ctx context.Context, g *gate.Gate) (past Past) {
	ctx, done := g.AsOperator(ctx)
	defer done()
	gaps, day := &look.Gathered{}, lastDay(schema.Window{})
	past.Events, past.Note = recalled(ctx, day, gaps)
	past.Events = append(past.Events, ownChanges(ctx, day, gaps)...)
	schema.Sort(past.Events, func(a, b Event) int { return b.Time.Compare(a.Time) })
	if memory, err := historyOf(ctx).Memory(); err == nil { // recalled has noted a failure
		past.open = current(memory)
		past.Trends, err = trends(ctx, memory, time.Now().Add(-defaultTrend), "", func(s history.Series) bool {
			return (s.Kind == "disk" || s.Kind == "host") && gate.ScopeOf(ctx).MayRecall(s.Tool, s.Target, s.Object)
		})
		if err != nil {
			gaps.Note("", "the trends", schema.AsError(err).Reason())
		}
	}
	past.Skipped = gaps.Skipped()
	return past
}

// Evidence gives the log lines that were kept when a problem opened.
func (p Past) Evidence(row look.Row) []string {
	i := slices.IndexFunc(p.open, func(t *history.Tracked) bool {
		return t.Evidence != nil && t.Place == row.Place && t.Kind == row.Kind && t.Name == row.Name
	})
	if i < 0 {
		return nil
	}
	return p.open[i].Evidence.Lines
}
