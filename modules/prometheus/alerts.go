package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	prom "labhand/backends/prometheus"
	"labhand/schema"
)

type alertRow struct {
	Name     string    `json:"name"`
	State    string    `json:"state" help:"firing or pending"`
	Severity string    `json:"severity,omitempty"`
	Labels   string    `json:"labels,omitempty"`
	Summary  string    `json:"summary,omitempty"`
	Since    time.Time `json:"since"`
}

func listAlerts(ctx context.Context, c *prom.Client, _ struct{}) (schema.Page[alertRow], error) {
	alerts, err := c.Alerts(ctx)
	if err != nil {
		return schema.Page[alertRow]{}, err
	}
	page := schema.List(schema.Each(alerts, func(a prom.Alert) alertRow {
		return alertRow{
			Name: schema.Text(ctx, a.Labels["alertname"]), State: a.State, Severity: schema.Text(ctx, a.Labels["severity"]), Labels: selector(ctx, a.Labels, "alertname", "severity"),
			Summary: schema.Cut(schema.Text(ctx, cmp.Or(a.Annotations["summary"], a.Annotations["description"], a.Annotations["message"])), 300), Since: a.ActiveAt,
		}
	}), failingRules(ctx, c)...)
	page.Order = func(a, b alertRow) int {
		return cmp.Or(strings.Compare(a.State, b.State), a.rank()-b.rank(), strings.Compare(a.Name, b.Name), strings.Compare(a.Labels, b.Labels))
	}
	schema.Sort(page.Items, page.Order)
	return page, nil
}

const critical, warning, intended = 0, 1, 2

// rank goes by the usual values of the label. A rule that fires on purpose, as a watchdog does, has none or info.
func (a alertRow) rank() int {
	switch strings.ToLower(a.Severity) {
	case "critical", "page", "error":
		return critical
	case "none", "info":
		return intended
	default:
		return warning
	}
}

// failingRules names the rules that can't be evaluated, whose alerts never fire.
func failingRules(ctx context.Context, c *prom.Client) []schema.Skipped {
	rules, err := c.Rules(ctx)
	if err != nil {
		return []schema.Skipped{schema.Skip("whether each rule can be evaluated", err)}
	}
	return schema.Each(schema.Where(rules, func(r prom.Rule) bool { return r.LastError != "" }), func(r prom.Rule) schema.Skipped {
		return schema.Skipped{Source: "the rule " + schema.Text(ctx, r.Name), Reason: "Prometheus can't evaluate it: " + schema.Cut(schema.Text(ctx, r.LastError), 200)}
	})
}

// problems has one row for each rule that fires, from its worst alert.
func problems(ctx context.Context, c *prom.Client) (schema.Report, error) {
	page, err := listAlerts(ctx, c, struct{}{})
	report := schema.Report{Skipped: page.Skipped}
	firing := schema.Where(page.Items, func(a alertRow) bool { return a.State == "firing" && a.rank() != intended })
	for i, a := range firing {
		sameRule := func(other alertRow) bool { return other.Name == a.Name }
		if slices.ContainsFunc(firing[:i], sameRule) {
			continue
		}
		same := schema.Where(firing, sameRule)
		p := schema.Problem{Severity: schema.SeverityWarning, Kind: "alert", Name: a.Name, Next: []schema.Call{schema.Next("prometheus_alerts")}}
		if a.rank() == critical {
			p.Severity = schema.SeverityCritical
		}
		if p.Facts = schema.Cut(cmp.Or(a.Summary, strings.TrimSpace("firing "+a.Labels)), 120); len(same) > 1 {
			p.Facts += fmt.Sprintf(", and %d more", len(same)-1)
		}
		report.Problems = append(report.Problems, p)
	}
	return report, err
}

type targetRow struct {
	Job        string    `json:"job"`
	Instance   string    `json:"instance"`
	Health     string    `json:"health" help:"down, up, or unknown before its first scrape"`
	Error      string    `json:"error,omitempty"`
	LastScrape time.Time `json:"last_scrape"`
}

func listTargets(ctx context.Context, c *prom.Client, _ struct{}) (schema.Page[targetRow], error) {
	targets, err := c.Targets(ctx)
	page := schema.List(schema.Each(targets, func(t prom.Target) targetRow {
		return targetRow{schema.Text(ctx, t.Labels["job"]), schema.Text(ctx, t.Labels["instance"]), t.Health, schema.Cut(schema.Text(ctx, t.LastError), 300), t.LastScrape}
	}))
	page.Order = func(a, b targetRow) int { // down, unknown and up are in alphabetical order
		return cmp.Or(strings.Compare(a.Health, b.Health), strings.Compare(a.Job, b.Job), strings.Compare(a.Instance, b.Instance))
	}
	return page, err
}
