package dockersuite

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"labhand/backends/docker/dockertest"
)

func crashedAt(end time.Time) string {
	return fmt.Sprintf(`{"Id": "c0ffee", "Name": "/job", "State": {"Status": "exited", "ExitCode": 1, "StartedAt": %q, "FinishedAt": %[1]q},
		"Config": {}, "HostConfig": {}, "NetworkSettings": {}}`, end.Format(time.RFC3339))
}

func TestARefusedPathCostsOnlyWhatNeedsIt(t *testing.T) {
	engine, end := dockertest.Start(t), time.Now().Add(-10*time.Minute)
	engine.Answer("GET /info", `{}`)
	engine.Answer("GET /containers/json", `[{"Id": "c0ffee", "Names": ["/job"], "State": "exited", "Status": "Exited (1) 10 minutes ago"}]`)
	engine.Answer("GET /containers/{id}/json", crashedAt(end))
	engine.Answer("GET /events", fmt.Sprintf(`{"Type": "container", "Action": "die", "Actor": {"ID": "decade", "Attributes": {"name": "web"}}, "timeNano": %d}`, end.UnixNano()))
	engine.Answer("GET /images/json", `[{"Id": "sha256:1111"}]`)
	engine.Answer("GET /volumes", `{"Volumes": [{"Name": "db"}]}`)
	engine.Answer("GET /networks", `[{"Name": "lan"}]`)
	agent := launchFor(t, engine)
	const proxy = "a proxy in front of Docker .* refuses this part of its API"

	engine.Refuse("/_ping", "/version", "/info")
	agent.Call(t, "docker_containers", "").Want(t, `{"items": [{"problem": "crashed, exit code 1"}], "skipped": null}`)
	agent.Call(t, "docker_events", "").Want(t, `{"items": [{"name": "web", "action": "die"}]}`)
	agent.Call(t, "docker_info", "").Fails(t, "denied: "+proxy)

	engine.Refuse("/events")
	agent.Call(t, "lab_timeline", "").Want(t, `{"items": [{"name": "job", "what": "exited with code 1"}], "skipped": [{"reason": "~`+proxy+`"}]}`)
	agent.Call(t, "docker_containers", "").Want(t, `{"total": 1, "skipped": [{"source": "~a stop from a crash"}]}`)
	agent.Call(t, "docker_inspect", `{"container": "job"}`).Want(t, `{"skipped": [{"source": "~a stop from a crash"}]}`)

	engine.Refuse("/containers/c0ffee")
	agent.Call(t, "docker_containers", "").Want(t, `{"items": [{"exit_code": 1, "problem": "exit code 1, from a crash or a stop"}], "skipped": [{"source": "the health of job"}]}`)

	engine.Refuse("/containers")
	agent.Call(t, "lab_timeline", "").Want(t, `{"items": [{"name": "web", "what": "exited"}], "skipped": [{"source": "~exits before"}]}`)
	for _, tool := range []string{"docker_images", "docker_volumes", "docker_networks"} {
		agent.Call(t, tool, "").Want(t, `{"total": 1, "skipped": [{"source": "~^used_by"}]}`)
		agent.Call(t, tool, `{"only_unused": true}`).Fails(t, "denied: "+proxy)
	}
	agent.Call(t, "docker_volume_remove", `{"volume": "db"}`).Fails(t, "denied: "+proxy)
}

func TestOnlyTheContainersOnAPageAreInspected(t *testing.T) {
	engine, containers := dockertest.Start(t), make([]string, 260)
	for i := range containers {
		containers[i] = fmt.Sprintf(`{"Id": "%064x", "Names": ["/job-%03d"], "State": "exited", "Status": "Exited (1) 10 minutes ago"}`, i, i)
	}
	engine.Answer("GET /containers/json", "["+strings.Join(containers, ",")+"]")
	engine.Answer("GET /events", "")
	var inspected atomic.Int32
	engine.Handle("GET /containers/{id}/json", func(w http.ResponseWriter, _ *http.Request) {
		inspected.Add(1)
		_, _ = fmt.Fprint(w, crashedAt(time.Now().Add(-10*time.Minute)))
	})
	agent := launchFor(t, engine)
	for _, c := range []struct {
		args, name string
		inspected  int32
	}{
		{`"offset": 0`, "job-000", 1}, {`"offset": 259`, "job-259", 1}, {`"offset": 7, "state": "exited"`, "job-007", 1}, {`"offset": 7, "only_problems": true`, "job-007", 260},
	} {
		agent.Call(t, "docker_containers", `{"limit": 1, `+c.args+`}`).Want(t, `{"total": 260, "items": [{"name": "`+c.name+`", "problem": "crashed, exit code 1"}]}`)
		if n := inspected.Swap(0); n != c.inspected {
			t.Errorf("%s inspects %d containers, want %d", c.args, n, c.inspected)
		}
	}
}
