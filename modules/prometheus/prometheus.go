// Package prometheus holds the prometheus_ tools.
package prometheus

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	prom "labhand/backends/prometheus"
	"labhand/schema"
)

// Section is the module's part of the config.
type Section struct {
	Servers map[string]prom.Config `yaml:"prometheus" help:"Prometheus servers, for the prometheus_ tools."`
}

// New declares the tools, for the configured servers.
func New(servers map[string]prom.Config) *schema.Module {
	m := schema.NewModule[*prom.Client, *prom.Client]("prometheus", "server")
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		config := servers[name]
		m.AddTarget(name, config.URL, config.TargetConfig, func() (*prom.Client, *prom.Client, error) {
			client, err := prom.Open(config)
			return client, client, err
		})
	}
	schema.Read(m, "prometheus_query", "Run PromQL now, or over a window as a summary of each series.", query).
		Keywords("promql, node_exporter metric, time series, rate of a counter, grafana panel, victoriametrics")
	schema.Read(m, "prometheus_alerts", "List Prometheus's alerts, firing ones first.", listAlerts).
		Keywords("alerting rules firing, alertmanager, pending alert")
	schema.Read(m, "prometheus_targets", "List Prometheus's scrape targets, down ones first.", listTargets).
		Keywords("exporter down, scrape failing, missing metrics, up is 0")
	schema.Problems(m, "prometheus_alerts", problems)
	m.Slice("prometheus", "prometheus_query prometheus_alerts prometheus_targets")
	m.Words = "prom promql exporter"
	return m.Module
}

// selector writes labels as PromQL takes them, so that a row can go into the next query.
func selector(ctx context.Context, labels prom.Labels, without ...string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if value := schema.Text(ctx, labels[name]); name != "__name__" && !slices.Contains(without, name) {
			if schema.SecretName(name) {
				value = schema.Redacted
			}
			pairs = append(pairs, name+"="+strconv.Quote(value))
		}
	}
	if len(pairs) == 0 {
		return labels["__name__"]
	}
	return labels["__name__"] + "{" + strings.Join(pairs, ",") + "}"
}
