package prometheus

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"time"

	"labhand/schema"
)

// Labels tell a series, an alert or a target from the others.
type Labels map[string]string

// Alert is one that is pending or firing.
type Alert struct {
	Labels, Annotations Labels
	State               string
	ActiveAt            time.Time
}

// Alerts lists the server's own. It does not know what Alertmanager has silenced.
func (c *Client) Alerts(ctx context.Context) ([]Alert, error) {
	var data struct{ Alerts []Alert }
	_, err := c.get(ctx, "alerts", nil, &data)
	return data.Alerts, err
}

// Rule is an alerting or a recording rule. LastError is set while it can't be evaluated.
type Rule struct{ Name, LastError string }

// Rules lists those of all groups.
func (c *Client) Rules(ctx context.Context) (rules []Rule, _ error) {
	var data struct{ Groups []struct{ Rules []Rule } }
	_, err := c.get(ctx, "rules", url.Values{"exclude_alerts": {"true"}}, &data)
	for _, group := range data.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules, err
}

// Target is something that is scraped.
type Target struct {
	Labels            Labels
	Health, LastError string
	LastScrape        time.Time
}

// Targets lists the active ones.
func (c *Client) Targets(ctx context.Context) ([]Target, error) {
	var data struct{ ActiveTargets []Target }
	_, err := c.get(ctx, "targets", url.Values{"state": {"active"}}, &data)
	return data.ActiveTargets, err
}

// Point is a value at a time. Text is the value as Prometheus writes it, such as 0.5, NaN or +Inf.
type Point struct {
	Time time.Time
	Text string
}

// UnmarshalJSON reads [seconds, "value"].
func (p *Point) UnmarshalJSON(data []byte) error {
	var seconds float64
	err := json.Unmarshal(data, &[2]any{&seconds, &p.Text})
	p.Time = time.UnixMilli(int64(seconds * 1000))
	return err
}

// Series has its points oldest first. One of native histograms has none.
type Series struct {
	Labels Labels  `json:"metric"`
	Points []Point `json:"values"`
	Point  *Point  `json:"value"`
}

// Answer is the result of a query.
type Answer struct {
	Series []Series
	// Ranged is set if each series is over a stretch of time.
	Ranged   bool
	Warnings []string
}

// rangeSteps is how many points a window is evaluated at.
const rangeSteps = 240

// Query evaluates PromQL now, or from since on if that is set. step is the time between two points.
func (c *Client) Query(ctx context.Context, query string, since time.Time) (a Answer, step time.Duration, err error) {
	path, params := "query", url.Values{"query": {query}}
	if now := time.Now(); !since.IsZero() {
		step = max(time.Second, (now.Sub(since) / rangeSteps).Round(time.Second))
		start := now.Add(-now.Sub(since).Truncate(step)) // so that the last point is now
		path, params["step"] = "query_range", []string{strconv.Itoa(int(step.Seconds()))}
		params["start"], params["end"] = []string{start.Format(time.RFC3339Nano)}, []string{now.Format(time.RFC3339Nano)}
	}
	var data struct {
		ResultType string
		Result     json.RawMessage
	}
	if a.Warnings, err = c.get(ctx, path, params, &data); err != nil {
		return a, 0, err
	}
	if a.Ranged = data.ResultType == "matrix"; a.Ranged || data.ResultType == "vector" {
		err = json.Unmarshal(data.Result, &a.Series)
	} else { // a scalar or a string
		a.Series = []Series{{}}
		err = json.Unmarshal(data.Result, &a.Series[0].Point)
	}
	if err != nil {
		return a, 0, schema.Errorf(schema.Failed, "its result, a %s, can't be read: %w", data.ResultType, err)
	}
	return a, step, nil
}
