package prometheus

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	prom "labhand/backends/prometheus"
	"labhand/schema"
)

type queryInput struct {
	Query string    `json:"query" arg:"required" max:"4000" from:"=up" help:"PromQL"`
	Since time.Time `json:"since" help:"15m, 2h, 3d. Default: only now"`
}

type seriesRow struct {
	Series string   `json:"series"`
	Value  *float64 `json:"value" help:"The last"`
	Text   string   `json:"text,omitempty" help:"A value that is no number, such as NaN or +Inf"`

	First     *float64  `json:"first"`
	Lowest    *float64  `json:"lowest"`
	Highest   *float64  `json:"highest"`
	HighestAt time.Time `json:"highest_at"`
	Mean      *float64  `json:"mean"`
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
}

type queryResult struct {
	schema.Page[seriesRow]
	StepSeconds float64 `json:"step_seconds,omitempty" help:"What lies between two points is not seen"`
	Note        string  `json:"note,omitempty"`
}

func query(ctx context.Context, c *prom.Client, in queryInput) (result queryResult, _ error) {
	if in.Since.After(time.Now()) {
		return result, schema.Errorf(schema.Invalid, "since is in the future")
	}
	answer, step, err := c.Query(ctx, in.Query, in.Since)
	if err != nil {
		return result, err
	}
	result.StepSeconds, result.Items = step.Seconds(), schema.Each(answer.Series, func(s prom.Series) seriesRow { return summarise(ctx, s) })
	if answer.Ranged || !slices.ContainsFunc([]string{"sort", "topk", "bottomk"}, func(function string) bool { return strings.HasPrefix(strings.TrimSpace(in.Query), function) }) {
		schema.Sort(result.Items, func(a, b seriesRow) int { return strings.Compare(a.Series, b.Series) }) // other results have no order, and could not be paged
	}
	for _, warning := range answer.Warnings {
		result.Skipped = append(result.Skipped, schema.Skipped{Source: "part of the data", Reason: schema.Cut(schema.Text(ctx, warning), 300)})
	}
	if len(answer.Series) == 0 {
		result.Note = `No series matches, which is also the answer for a misspelt name. To list names: count by (__name__) ({__name__=~"node_.*"})`
	}
	return result, nil
}

// numberOf is nil for what JSON has no number for.
func numberOf(p prom.Point) *float64 {
	n, err := strconv.ParseFloat(p.Text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return nil
	}
	return &n
}

func summarise(ctx context.Context, s prom.Series) seriesRow {
	row, last := seriesRow{Series: selector(ctx, s.Labels), Text: "a native histogram: use histogram_quantile"}, s.Point
	if n := len(s.Points); n > 0 {
		last, row.From, row.To = &s.Points[n-1], s.Points[0].Time, s.Points[n-1].Time
	}
	if last == nil {
		return row
	}
	if row.Value, row.Text = numberOf(*last), ""; row.Value == nil {
		row.Text = schema.Text(ctx, last.Text)
	}
	points := schema.Where(s.Points, func(p prom.Point) bool { return numberOf(p) != nil })
	if values := schema.Each(points, func(p prom.Point) float64 { return *numberOf(p) }); len(values) > 0 {
		var mean float64
		for _, value := range values {
			mean += value / float64(len(values))
		}
		mean, _ = strconv.ParseFloat(strconv.FormatFloat(mean, 'g', 6, 64), 64)
		row.First, row.Lowest, row.Highest, row.Mean = &values[0], new(slices.Min(values)), new(slices.Max(values)), &mean
		row.HighestAt = points[slices.Index(values, *row.Highest)].Time
	}
	return row
}
