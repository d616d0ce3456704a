// Package labsuite is the part of the contract test for the tools that span modules.
package labsuite

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"labhand/internal/e2e/contract"
	"labhand/internal/e2e/rig"
)

// Suites returns the worlds and cases.
func Suites() []contract.Suite { return []contract.Suite{across(), compact(), steps(), notify()} }

// The machine under the lab may have problems of its own, such as a full disk, so host is left out.
const modules = "modules: [docker, systemd]"

type world struct{ lab *rig.Lab }

func (w *world) start(t *testing.T, flags ...string) contract.World {
	w.lab = rig.Boot(t)
	w.lab.Plant(t, "healthy", "oom", "crash", "failed")
	w.lab.Sh(t, `systemd-run -q busybox nc -ll -p 2222 -e sleep 1000; useradd outsider; until ss -Hltn | grep :2222; do sleep 0.1; done`)
	setup := func(host rig.Host) rig.Setup {
		host.Config = "ignore: [paper*]"
		s := w.lab.Setup(host)
		s.Flags = flags
		return s
	}
	return contract.World{
		Setup: setup(rig.Host{Keys: modules}), Secrets: []string{"planted-in-web-7c1e"},
		Snapshot: func(t *testing.T) string {
			return w.lab.Sh(t, `docker inspect $(docker ps -aq) --format '{{.Name}} {{.State.StartedAt}}'; systemctl show -P ActiveState backup ticker`)
		},
		Up: func(t *testing.T) map[string]string {
			return rig.Pairs(w.lab.Sh(t, `docker ps -q | xargs -r docker inspect --format '{{slice .Name 1}} {{.State.StartedAt}}'`))
		},
		Break: func(_ *testing.T, fault contract.Fault) rig.Setup {
			return setup(map[contract.Fault]rig.Host{
				contract.Down:     {Keys: `ssh: "127.0.0.1:1"`},
				contract.Hung:     {Keys: `ssh: "127.0.0.1:2222", timeout: 1s`},
				contract.Refusing: {Keys: modules, User: "outsider"},
			}[fault])
		},
	}
}

// needles logs a line in a container, one in a stack's container that logs to the journal, and one in a unit.
const needles = `docker run --name lone localhost/busybox sh -c 'echo need"le 1"'
	docker run --name shop-1 -l com.docker.compose.project=shop --log-driver journald localhost/busybox sh -c 'echo need"le 2"'
	systemd-run -q --wait -u last sh -c 'echo need"le 3"; sleep 0.2'; journalctl --sync`

func (w *world) sh(script string) func(*testing.T) { return func(t *testing.T) { w.lab.Sh(t, script) } }

func across() contract.Suite {
	w := &world{}
	var (
		monitor *rig.Labhand
		between time.Time
	)
	twoLooks := func(t *testing.T) {
		monitor.Run(t, "monitor", "--once")
		w.lab.Sh(t, "docker update --restart always web")
		between = time.Now()
		monitor.Run(t, "monitor", "--once")
	}
	return contract.Suite{Module: "lab", Start: func(t *testing.T) contract.World {
		world := w.start(t)
		// Every labhand that is asked has the one history.
		world.Setup.Env = []string{"LABHAND_STATE_DIR=/share/state"}
		monitor = rig.New(t, world.Setup)
		return world
	}, Cases: []contract.Case{
		{Tool: "lab_overview", Want: `{"total": 2, "ignored": 1, "skipped": null, "healthy": {"containers": 1, "services": ">5"}, "items": ["...",
			{"severity": "critical", "kind": "container", "name": "jellyfin", "facts": "~OOM", "next": {"tool": "docker_inspect", "args": {"container": "jellyfin"}}},
			{"kind": "unit", "name": "backup.service", "facts": "~11", "next": {"args": {"unit": "backup.service"}}}]}`},

		{Tool: "lab_find", Args: `{"query": "8080"}`, Want: `{"items": [{"kind": "container", "name": "web", "facts": "~8080", "next": {"tool": "docker_inspect"}}]}`},
		{Tool: "lab_find", Name: "puts the whole name first", Args: `{"query": "docker"}`, Want: `{"total": ">1", "items": ["...", {"name": "docker.service"}, {"name": "docker-registry.service"}]}`},
		{Tool: "lab_find", Name: "finds nothing", Args: `{"query": "192.0.2.14"}`, Want: `{"total": 0, "skipped": null}`},

		{Tool: "lab_logs", Args: `{"contains": "listening, WITH"}`, Unnamed: true, Want: `{"more": false, "skipped": null, "items": [{"kind": "container", "source": "web", "text": "listening, with [redacted]"}]}`},
		{Tool: "lab_logs", Name: "newest first", Args: `{"contains": "needle"}`, Setup: w.sh(needles), Want: `{"more": false, "items": [
			{"kind": "unit", "source": "last.service", "text": "needle 3"}, {"kind": "container", "source": "shop-1", "text": "needle 2"}, {"source": "lone", "text": "needle 1"}]}`},
		{Tool: "lab_logs", Name: "of a stack", Args: `{"contains": "needle", "stack": "shop"}`, Want: `{"items": [{"source": "shop-1"}]}`},
		{Tool: "lab_logs", Name: "of no stack", Args: `{"contains": "needle", "stack": "shoop"}`, Fails: "not_found: .*Near names: shop"},
		{Tool: "lab_logs", Name: "the newest", Args: `{"contains": "needle", "limit": 1}`, Want: `{"more": true, "items": [{"text": "needle 3"}]}`},
		{Tool: "lab_logs", Name: "since now", Args: `{"contains": "needle", "since": "now"}`, Want: `{"items": []}`},
		{Tool: "lab_logs", Name: "until an hour ago", Args: `{"contains": "needle", "until": "1h"}`, Want: `{"items": []}`},
		{Tool: "lab_logs", Name: "no secret", Args: `{"contains": "planted-in-web"}`, Want: `{"items": [], "more": false}`},

		{Tool: "lab_timeline", Want: `{"since": "*", "items": ["...", {"name": "jellyfin", "what": "~OOM"}, {"name": "paperless", "what": "~3"}, {"name": "backup.service"}]}`},
		{Tool: "lab_timeline", Name: "by text", Args: `{"contains": "PAPERLESS"}`, Want: `{"items": [{"name": "paperless"}]}`},
		{Tool: "lab_timeline", Name: "until an hour ago", Args: `{"until": "1h"}`, Want: `{"items": ["!", {"name": "jellyfin"}]}`},
		{Tool: "lab_timeline", Name: "since now", Args: `{"since": "now"}`, Want: `{"total": 0}`},

		{Tool: "lab_trend", Name: "without the monitor", Args: `{"name": "web"}`, Fails: "conflict: there is no history.*monitor --once"},
		{Tool: "lab_trend", Args: `{"name": "web"}`, Setup: twoLooks, Key: "metric", Want: `{"items": [
			{"kind": "container", "metric": "cpu_percent", "highest": ">=0"}, {"metric": "memory_mb", "lowest": ">0", "points": [">0", ">0"]}]}`},
		{Tool: "lab_trend", Name: "since the second look", Args: `{"name": "web", "since": "x"}`, Want: `{"items": [{}, {"points": [">0"]}]}`,
			Late: func(*testing.T) string { return `{"name": "web", "since": "` + between.Format(time.RFC3339Nano) + `"}` }},
		{Tool: "lab_timeline", Name: "by hand", Args: `{"contains": "changed"}`, Want: `{"items": ["...", {"kind": "container", "name": "web", "what": "changed: restart from none to always"}]}`},

		{
			Tool: "lab_silence", Args: `{"name": "jellyfin", "duration": "2h"}`, Plan: `^Send no alerts about jellyfin for 2h\.$`, Constant: "a name may be silenced before it exists",
			Want: `{"changed": true, "until": "*"}`, After: w.sh("grep jellyfin /share/state/silences.json"), Undone: w.sh("! grep jellyfin /share/state/silences.json"),
		},
	}}
}

func compact() contract.Suite {
	w := &world{}
	var caller *rig.Labhand
	request := func(cancel string) func(t *testing.T) string {
		return func(t *testing.T) string {
			asked := caller.Try(t, "call", "docker_start", "container=web")
			if asked.Status == 0 { // it has used up an approval that was left over
				asked = caller.Try(t, "call", "docker_start", "container=web")
			}
			id := rig.Reply{Text: asked.Stderr}.Request(t)
			if cancel == "" {
				caller.Run(t, "approve", id, "--yes")
			}
			return `{"id": "` + id + `"` + cancel + `}`
		}
	}
	return contract.Suite{Module: "menu", Also: []string{"gate"}, Start: func(t *testing.T) contract.World {
		world := w.start(t, "--profile", "compact")
		// lab_job needs a request in the state of whichever labhand is asked.
		world.Setup.Env = []string{"LABHAND_STATE_DIR=/share/state"}
		world.Setup = world.Setup.With("limits: {wait: 5s}")
		caller = rig.New(t, world.Setup)
		return world
	}, Cases: []contract.Case{
		{
			Tool: "tool_search", Args: `{"query": "what is my container printing"}`, Unnamed: true,
			Want: `{"items": ["...", {"name": "docker_logs", "tier": "read", "inputSchema": {"required": ["container"]}}]}`,
		},
		{Tool: "tool_search", Name: "by name", Args: `{"query": "docker_logs"}`, Want: `{"items": [{"name": "docker_logs"}]}`},
		{Tool: "tool_search", Name: "finds nothing", Args: `{"query": "xylophone"}`, Want: `{"total": 0}`},
		{Tool: "tool_call", Args: `{"name": "docker_logs", "arguments": {"container": "web"}}`, Want: `{"items": [{"text": "listening, with [redacted]"}]}`},
		{Tool: "tool_call", Name: "keeps the tool's tier", Args: `{"name": "docker_remove", "arguments": {"container": "migration"}}`, Fails: "approval_required: .*TOTP"},
		{Tool: "lab_job", Args: `{"id": "x"}`, Late: request(""), Setup: func(*testing.T) {}, Want: `{"changed": false, "state": "running"}`},
		{Tool: "lab_job", Name: "cancels", Args: `{"id": "x", "cancel": true}`, Late: request(`, "cancel": true`), Want: `{"cancelled": true}`},
	}}
}

func steps() contract.Suite {
	w := &world{}
	const stopBoth = `{"steps": [{"tool": "docker_stop", "args": {"container": "web"}}, {"tool": "systemd_stop", "args": {"unit": "ticker"}}]}`
	return contract.Suite{Module: "lab_plan", Start: func(t *testing.T) contract.World { return w.start(t) }, Cases: []contract.Case{
		{
			Tool: "lab_plan", Args: stopBoth, Plan: `^2 steps, in this order\. \(1\) Stop the container web .* \(2\) Stop ticker.service`,
			Drift: func(t *testing.T) func() {
				w.lab.Sh(t, `docker rename web web-old; docker run -d --name web --stop-signal KILL $(docker inspect -f '{{.Config.Image}}' web-old) sleep 1000`)
				return func() { w.lab.Sh(t, `docker rm -f web; docker rename web-old web`) }
			},
			Want:  `{"changed": true, "steps": [{"status": "done", "result": {"state": "exited"}}, {"tool": "systemd_stop", "status": "done"}]}`,
			After: w.sh(`[[ -z $(docker ps -qf name=web) && $(systemctl show -P ActiveState ticker) == inactive ]]`),
		},
		{
			Name: "stops at the first failure", Tool: "lab_plan", Plan: "^3 steps",
			Args:  `{"steps": [{"tool": "docker_start", "args": {"container": "web"}}, {"tool": "docker_start", "args": {"container": "paperless"}}, {"tool": "systemd_start", "args": {"unit": "ticker"}}]}`,
			Fails: `failed: the plan stopped at step 2 of 3\. Steps: 1 docker_start: done, 2 docker_start: failed, 3 systemd_start: not_run\. .*exit code 3`,
			After: w.sh(`[[ -n $(docker ps -qf name=web) && $(systemctl show -P ActiveState ticker) == inactive ]]`),
		},
	}}
}

func notify() contract.Suite {
	var received atomic.Value
	received.Store("")
	channel := func(url, rules string) rig.Setup {
		return rig.Setup{Config: fmt.Sprintf("notify: [{type: ntfy, url: %q, token: planted-ntfy-token}]\nrules: [%s]", url, rules)}
	}
	var phone *httptest.Server
	return contract.Suite{Module: "notify", Start: func(t *testing.T) contract.World {
		phone = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch body, _ := io.ReadAll(r.Body); {
			case r.URL.Path == "/hung":
				<-r.Context().Done()
			case r.URL.Path == "/refusing":
				w.WriteHeader(http.StatusUnauthorized)
			case strings.Contains(r.Header.Get("Title"), "message"):
				received.Store(string(body))
			}
		}))
		t.Cleanup(phone.Close)
		return contract.World{
			Setup: channel(phone.URL+"/lab", "{action: ask}"), Secrets: []string{"planted-ntfy-token"},
			Snapshot: func(*testing.T) string { return received.Load().(string) },
			Up:       func(*testing.T) map[string]string { return nil },
			Break: func(_ *testing.T, fault contract.Fault) rig.Setup {
				if fault == contract.Down {
					return channel("http://127.0.0.1:1/lab", "")
				}
				return channel(phone.URL+"/"+string(fault), "")
			},
		}
	}, Cases: []contract.Case{{
		Tool: "lab_notify", Args: `{"message": "The NAS is full, says planted-ntfy-token"}`, Plan: `^Tell the operator "The NAS is full`,
		Constant: "the plan is the message itself",
		Want:     `{"changed": true, "delivered": ["ntfy"], "skipped": null}`,
		After: func(t *testing.T) {
			if got := received.Load().(string); !strings.HasSuffix(got, "\nThe NAS is full, says [redacted]") {
				t.Errorf("the phone got %q", got)
			}
		},
	}}}
}
