package service

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"labhand/internal/state"
)

// metrics are a few sums, by their names in Prometheus' text format. Each client library costs
// every stdio launch half a millisecond or more, in init functions.
type metrics struct {
	mu     sync.Mutex
	series map[string]float64
}

const (
	unauthorised = "labhand_unauthorized_total"
	configGood   = "labhand_config_last_reload_successful"
	pending      = "labhand_requests_pending"
	duration     = "labhand_call_duration_seconds"
)

func newMetrics() *metrics {
	return &metrics{series: map[string]float64{unauthorised: 0, configGood: 1}}
}

// add takes as labels only our own words, which need no escaping.
func (m *metrics) add(n float64, format string, labels ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.series[fmt.Sprintf(format, labels...)] += n
}

func (m *metrics) set(name string, n float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.series[name] = n
}

func (m *metrics) observe(entry state.Entry) {
	switch entry.Event {
	case state.EventCall:
		if entry.Tier == "" {
			entry.Tool = "unknown" // it is the caller's own text
		}
		m.add(1, "labhand_calls_total{outcome=%q,tier=%q,tool=%q}", entry.Outcome, entry.Tier, entry.Tool)
		m.add(1, duration+"_count{tool=%q}", entry.Tool)
		m.add(entry.DurationMS/1000, duration+"_sum{tool=%q}", entry.Tool)
	case state.EventApproval:
		m.add(1, "labhand_approvals_total{decision=%q}", entry.Decision)
	case state.EventNotification:
		m.add(1, "labhand_notifications_total{outcome=%q}", entry.Outcome)
	}
}

func (s *Service) serveMetrics(w http.ResponseWriter, r *http.Request, _ *state.Token) {
	s.metrics.mu.Lock()
	series := maps.Clone(s.metrics.series)
	s.metrics.mu.Unlock()
	maps.Copy(series, s.problems.current(r.Context(), s.gate()))
	if requests, err := s.gate().Store.Active(); err == nil {
		series[pending] = float64(len(slices.DeleteFunc(requests, func(r *state.Request) bool { return r.Status != state.Pending })))
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	var last string
	for _, line := range slices.Sorted(maps.Keys(series)) {
		name, _, _ := strings.Cut(line, "{")
		kind := "gauge"
		if strings.HasSuffix(name, "_total") {
			kind = "counter"
		} else if strings.HasPrefix(name, duration) {
			name, kind = duration, "summary"
		}
		if name != last {
			fmt.Fprintf(w, "# TYPE %s %s\n", name, kind)
		}
		fmt.Fprintln(w, line, series[line])
		last = name
	}
}
