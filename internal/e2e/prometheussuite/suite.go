// Package prometheussuite is the prometheus module's part of the contract test, against the real server on loopback.
package prometheussuite

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"labhand/internal/e2e/contract"
	"labhand/internal/e2e/rig"
)

const (
	header, label = "planted-header-token", "planted-label-value"
	nowhere       = "127.0.0.1:1"
)

const rules = `groups:
  - name: lab
    interval: 1s
    rules:
      - {alert: TargetDown, expr: up == 0, labels: {severity: critical}, annotations: {summary: "{{ $labels.job }} is down"}}
      - {alert: Hot, expr: room_celsius > 30, labels: {severity: warning}, annotations: {summary: over 30}}
      - {alert: Hot, expr: room_celsius > 31, labels: {severity: page, zone: top}, annotations: {summary: over 31}}
      - {alert: Broken, expr: room_celsius * on(job) room_celsius}
      - {alert: Watchdog, expr: vector(1), labels: {severity: none}}
      - {alert: Warm, expr: room_celsius > 20, for: 1h}
`

func config(name, address string) string {
	return fmt.Sprintf("prometheus: {%s: {url: 'http://%s/graph?g0.expr=up', headers: {Authorization: 'Bearer %s'}, timeout: 60s}}", name, address, header)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.Listener.Addr().String()
}

// launch starts a Prometheus with one exporter that is up and two that are down, and returns its address.
func launch(t *testing.T) string {
	program, dir := rig.Program(t, "prometheus"), t.TempDir()
	exporter := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_, _ = io.WriteString(w, "room_celsius{room=\"attic\"} 31.5\nroom_celsius{room=\"cellar\"} 12\napp_info{api_token=\""+label+"\"} 1\n")
	})
	scrapes := fmt.Sprintf(`{global: {scrape_interval: 1s}, rule_files: [rules.yml], scrape_configs: [{job_name: rooms, static_configs: [{targets: [%q]}]},
		{job_name: nas, params: {password: [%s]}, static_configs: [{targets: [%[3]q]}]}, {job_name: pi, static_configs: [{targets: [%[3]q]}]}]}`, exporter, label, nowhere)
	for name, text := range map[string]string{"prometheus.yml": strings.ReplaceAll(scrapes, "\n\t\t", " "), "rules.yml": rules} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	free := httptest.NewServer(nil)
	address := free.Listener.Addr().String()
	free.Close()
	cmd := exec.Command(program, "--config.file="+filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path="+dir, "--web.listen-address="+address)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	rig.Eventually(t, "its rules have seen each target", func() bool {
		response, err := http.Get("http://" + address + "/api/v1/alerts")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return strings.Count(string(body), "alertname") == 6
	})
	return address
}

func start(t *testing.T) contract.World {
	setup := rig.Setup{Config: config("metrics", launch(t))}
	t.Run("each rule that fires in earnest is one row of the overview", func(t *testing.T) {
		rig.Launch(t, setup).Call(t, "lab_overview", "").
			Want(t, `{"skipped": [{"source": "~the rule Broken", "reason": "~can't evaluate it: found duplicate series"}], "items": [{"severity": "critical", "name": "Hot", "facts": "over 31, and 1 more"},
				{"severity": "critical", "kind": "alert", "name": "TargetDown", "facts": "nas is down, and 1 more", "next": {"tool": "prometheus_alerts"}}]}`)
	})
	return contract.World{
		Setup: setup, Secrets: []string{header, label}, DeadTarget: config("dead", nowhere),
		Snapshot: func(*testing.T) string { return "it has no tool that changes anything" },
		Break: func(t *testing.T, fault contract.Fault) rig.Setup {
			address := nowhere
			if fault != contract.Down {
				address = serve(t, func(w http.ResponseWriter, r *http.Request) {
					if fault == contract.Hung {
						<-r.Context().Done()
					}
					w.WriteHeader(http.StatusUnauthorized)
				})
			}
			return rig.Setup{Config: strings.Replace(config("metrics", address), "60s", "1s", 1)}
		},
	}
}

// Suites returns the module's world and cases.
func Suites() []contract.Suite {
	query := func(name, args, want string) contract.Case {
		return contract.Case{Name: name, Tool: "prometheus_query", Args: args, Want: want, Key: "series", Unnamed: true}
	}
	return []contract.Suite{{Module: "prometheus", Start: start, Cases: []contract.Case{
		query("", `{"query": "room_celsius"}`, `{"items": [{"series": "~^room_celsius\\{instance=.*room=\"attic\"\\}$", "value": 31.5, "mean": null}, {"value": 12}]}`),
		query("over a window", `{"query": "max(room_celsius)", "since": "4m"}`, `{"step_seconds": 1, "items": [{"value": 31.5, "lowest": 31.5, "mean": 31.5, "from": "*"}]}`),
		query("in its own order", `{"query": "sort(room_celsius)"}`, `{"items": [{"value": 12}, {"value": 31.5}]}`),
		query("a value that is no number", `{"query": "1/0"}`, `{"items": [{"value": null, "text": "+Inf"}]}`),
		query("a secret label", `{"query": "app_info"}`, `{"items": [{"series": "~api_token=.\\[redacted"}]}`),
		query("a misspelt name", `{"query": "room_kelvin"}`, `{"items": [], "note": "~misspelt"}`),
		{Name: "bad PromQL", Tool: "prometheus_query", Args: `{"query": "rate(up"}`, Fails: "invalid: Prometheus refused: .*parse error"},
		{Tool: "prometheus_alerts", Key: "name,labels", Want: `{"items": [{"summary": "over 31"}, {"name": "TargetDown", "summary": "nas is down"}, {"name": "TargetDown"},
			{"summary": "over 30"}, {"name": "Watchdog"}, {"name": "Warm", "state": "pending"}]}`},
		{Tool: "prometheus_targets", Key: "job", Want: `{"items": [{"job": "nas", "health": "down", "error": "~connection refused"}, {"job": "pi"}, {"job": "rooms", "health": "up"}]}`},
	}}}
}
