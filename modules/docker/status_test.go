package docker

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

func TestWhatCountsAsAProblem(t *testing.T) {
	const critical, warning = schema.SeverityCritical, schema.SeverityWarning
	now := time.Now()
	for _, c := range []struct {
		name     string
		state    container.State
		restarts int
		age      time.Duration
		policy   container.RestartPolicyMode
		problem  string
		severity schema.Severity
	}{
		{"a loop that reads running", container.State{Status: "running"}, 9, 5 * time.Second, "always", "restart loop, 9 restarts", critical},
		{"a slow loop", container.State{Status: "running"}, 9, 4 * time.Minute, "always", "9 restarts, the last 4m ago", warning},
		{"a loop that is over", container.State{Status: "running"}, 9, time.Hour, "always", "", ""},
		{"one restart", container.State{Status: "running"}, 1, time.Second, "always", "", ""},
		{"a loop of OOM kills", container.State{Status: "restarting", OOMKilled: true, ExitCode: 137}, 2, 0, "always", "restart loop, 2 restarts, OOM-killed, with no limit of its own", critical},
		{"a slow stop", container.State{Status: "exited", ExitCode: 137}, 0, time.Hour, "no", "", ""},
		{"a stop after a child was OOM-killed", container.State{Status: "exited", ExitCode: 143, OOMKilled: true}, 0, time.Hour, "no", "", ""},
		{"a stop while unhealthy", container.State{Status: "exited", Health: &container.Health{Status: "unhealthy"}}, 0, time.Hour, "no", "", ""},
		{"a loop that was stopped", container.State{Status: "exited", ExitCode: 1}, 9, time.Hour, "unless-stopped", "", ""},
		{"retries used up", container.State{Status: "exited", ExitCode: 1}, 3, time.Hour, "on-failure", "crashed, exit code 1", critical},
		{"a segfault long ago", container.State{Status: "exited", ExitCode: 139}, 0, 30 * 24 * time.Hour, "no", "crashed, exit code 139", warning},
		{"a port taken at boot", container.State{Status: "exited", ExitCode: 128, Error: "driver failed on endpoint web (ab12): port is already allocated"},
			0, time.Hour, "always", "failed to start: port is already allocated", critical},
		{"paused", container.State{Status: "paused"}, 0, time.Hour, "no", "", ""},
	} {
		c.state.StartedAt = now.Add(-c.age).Format(time.RFC3339Nano)
		c.state.FinishedAt = c.state.StartedAt
		got := judge(t.Context(), container.InspectResponse{
			State: &c.state, RestartCount: c.restarts, Config: &container.Config{}, HostConfig: &container.HostConfig{RestartPolicy: container.RestartPolicy{Name: c.policy}},
		}, docker.Ending{OOM: c.state.OOMKilled}, now)
		if got.Problem != c.problem || got.severity != c.severity {
			t.Errorf("%s is %q (%s), want %q (%s)", c.name, got.Problem, got.severity, c.problem, c.severity)
		}
	}
}

func TestOnlyASettledContainerGoesUninspected(t *testing.T) {
	for text, settled := range map[string]bool{
		"Up 10 minutes": true, "Up About an hour (healthy)": true, "Up 3 weeks": true, "Exited (0) 2 seconds ago": true,
		"Up 9 minutes": false, "Up 45 seconds": false, "Up 2 days (unhealthy)": false, "Exited (137) 2 days ago": false, "Created": false, "": false,
	} {
		if settledStatus().MatchString(text) != settled {
			t.Errorf("%q: settled is not %v", text, settled)
		}
	}
}

func TestIPv4AndIPv6PortsAreOne(t *testing.T) {
	got := portsOf([]container.PortSummary{
		{IP: netip.IPv6Unspecified(), PublicPort: 8080, PrivatePort: 80, Type: "tcp"},
		{IP: netip.IPv4Unspecified(), PublicPort: 8080, PrivatePort: 80, Type: "tcp"},
		{IP: netip.IPv6Loopback(), PublicPort: 8081, PrivatePort: 81, Type: "tcp"},
		{PrivatePort: 443, Type: "tcp"},
	})
	if want := []string{"8080:80", "[::1]:8081:81"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
