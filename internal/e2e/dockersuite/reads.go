package dockersuite

import (
	"fmt"
	"testing"

	"labhand/internal/e2e/contract"
	"labhand/internal/e2e/rig"
	"labhand/schema/jsontree"
)

func (w *world) containerReads() []contract.Case {
	// between gives a time after the talker's red line and before its last.
	between := func(param string) func(*testing.T) string {
		return func(t *testing.T) string {
			at := w.sh(t, `date -u -d "$(docker logs -t --tail 1 talker | cut -d' ' -f1) - 0.5 seconds" +%FT%T.%NZ`)
			return fmt.Sprintf(`{"container": "talker", "limit": 1, %q: %q}`, param, at)
		}
	}
	return []contract.Case{
		{Tool: "docker_containers", Key: "name", Want: `{"items": ["...",
			{"name": "web", "image": "localhost/box:1", "state": "running", "exit_code": null, "problem": null,
			 "ports": ["7000-7002:7000-7002", "8080:80", "127.0.0.1:5353:53/udp"]},
			{"name": "job", "state": "exited", "exit_code": 0, "problem": null},
			{"name": "killed", "exit_code": 137, "problem": null},
			{"name": "shop-db-1", "stack": "shop", "health": "healthy"}]}`},
		{Name: "names every problem, and nothing stopped on purpose", Tool: "docker_containers", Args: `{"only_problems": true}`, Want: `{"items": [
			{"name": "crashed", "problem": "crashed, exit code 3"},
			{"name": "hog", "exit_code": 137, "problem": "OOM-killed at its 8 MB limit"},
			{"name": "loop-fast", "problem": "~^restart loop"}, {"name": "loop-slow", "problem": "~^restart loop"},
			{"name": "sick", "health": "unhealthy", "problem": "~^unhealthy"},
			{"name": "unborn", "problem": "~^failed to start: .*no-such-program"}]}`},
		{Tool: "docker_containers", Args: `{"name": "ST*", "state": "running"}`, Want: `{"items": [{"name": "staged"}, {"name": "stale"}]}`},
		{Tool: "docker_containers", Args: `{"state": "created"}`, Want: `{"items": [{"name": "unborn"}]}`},
		{Tool: "docker_containers", Args: `{"stack": "shop"}`, Want: `{"items": [{"name": "shop-api-1"}, {"name": "shop-db-1"}]}`},
		{Tool: "docker_containers", Args: `{"stack": "shpo"}`, Fails: `not_found: no stack.*Near names: shop.*down has no containers`},

		{Tool: "docker_inspect", Args: `{"container": "web"}`, Want: `{"name": "web", "state": "running", "oom_killed": false, "restart_count": 0,
			"restart_policy": "unless-stopped", "finished": null, "memory_limit_mb": 64, "cpu_limit": 0.5, "privileges": ["CAP_NET_ADMIN"],
			"command": ["...", "--password", "[redacted]"], "networks": [{"name": "front", "ip": "172.29.0.14"}], "ports": ["...", "8080:80"],
			"mounts": ["...", {"type": "volume", "source": "data", "path": "/data"}, {"type": "bind", "path": "/config", "read_only": true, "owner": "0:0", "mode": "0755"}],
			"env": ["...", "TZ=UTC", "DB_PASSWORD=[redacted]", "DATABASE_URL=[redacted]"], "labels": ["api.token=[redacted]", "backup=daily"]}`},
		{Tool: "docker_inspect", Args: `{"container": "hog"}`, Want: `{"oom_killed": true, "exit_code": 137, "memory_limit_mb": 8}`},
		{Name: "137 alone is no OOM kill", Tool: "docker_inspect", Args: `{"container": "killed"}`, Want: `{"oom_killed": false, "exit_code": 137, "problem": null, "memory_limit_mb": null}`},
		{Tool: "docker_inspect", Args: `{"container": "sick"}`, Want: `{"health_log": ["...", {"exit_code": 1, "output": "db refused [redacted]"}]}`},
		{Name: "by id", Tool: "docker_inspect", Args: `{"container": "id"}`, Want: `{"name": "job"}`,
			Late: func(t *testing.T) string { return `{"container": "` + w.sh(t, "field job Id")[:12] + `"}` }},
		{Name: "a word that begins an id is no name", Tool: "docker_inspect", Args: `{"container": "id"}`, Fails: "not_found",
			Late: func(t *testing.T) string { return `{"container": "` + w.sh(t, "field job Id")[:4] + `"}` }},
		{Tool: "docker_inspect", Args: `{"container": "wbe"}`, Fails: `not_found: no container named "wbe". Near names: web\.`},
		{Name: "a name is never a path", Tool: "docker_inspect", Args: `{"container": "../containers/web"}`, Fails: "not_found: no container"},

		{Tool: "docker_logs", Args: `{"container": "talker", "limit": 4}`, Want: `{"more": true, "cursor": "*", "items": [
			{"text": "3000", "stderr": null, "time": "*"}, {"text": "to stderr", "stderr": true}, {"text": "~^red caf.$"}, {"text": "last"}]}`},
		{Name: "contains looks past the tail", Tool: "docker_logs", Args: `{"container": "talker", "contains": "NEEDLE"}`,
			Want: `{"items": [{"text": "the needle"}], "more": false, "searched_back_to": null}`},
		{Tool: "docker_logs", Args: `{"container": "talker", "since": "1h"}`, Late: between("since"), Want: `{"items": [{"text": "last"}], "more": false}`},
		{Tool: "docker_logs", Args: `{"container": "talker", "until": "1h"}`, Late: between("until"), Want: `{"items": [{"text": "~^red"}], "more": true}`},
		{Tool: "docker_logs", Args: `{"container": "talker", "cursor": "1-1"}`, Want: `{"items": [{"text": "~^red"}]}`, Late: func(t *testing.T) string {
			return `{"container": "talker", "limit": 1, "cursor": "` + w.sh(t, `date -d "$(docker logs -t --tail 1 talker | cut -d' ' -f1)" +%s%N`) + `-1"}`
		}},
		{Tool: "docker_logs", Args: `{"container": "talker", "cursor": "page 2"}`, Fails: "invalid: cursor"},
		{Name: "of a terminal", Tool: "docker_logs", Args: `{"container": "terminal"}`, Want: `{"items": [{"text": "bold"}, {"text": "plain"}], "more": false}`},
		{Name: "without its own secrets", Tool: "docker_logs", Args: `{"container": "web"}`,
			Want: `{"items": [{"text": "using [redacted]"}, {"text": "dsn postgres://app:[redacted]@db/app"}]}`},
		{Tool: "docker_logs", Args: `{"container": "silent"}`, Fails: "conflict: silent keeps no log"},

		{Tool: "docker_stats", Args: `{"container": "web"}`, Want: `{"items": [{"name": "web", "cpu_percent": "<50", "memory_mb": "0.01..64", "net_rx_mb": ">=0", "pids": 2}]}`},
		{Tool: "docker_stats", Args: `{"container": "job"}`, Fails: "conflict: job is not running"},
		{Tool: "docker_top", Args: `{"container": "web"}`, Key: "pid", Want: `{"items": [{"pid": ">1", "user": "~^(root|0)$", "command": "~--password \\[redacted\\]$"}, {"command": "sleep 1000000"}]}`},
		{Tool: "docker_top", Args: `{"container": "job"}`, Fails: "conflict: job is not running"},
	}
}

func (w *world) engineReads() []contract.Case {
	return []contract.Case{
		{Tool: "docker_stacks", Key: "name", Want: `{"items": [
			{"name": "moved", "state": "running", "note": "~/srv/moved/compose.yaml is not on the host"},
			{"name": "old", "state": "down", "services": [], "note": "~files are unknown"},
			{"name": "shop", "state": "running", "files": ["/srv/shop/compose.yaml"], "note": null,
			 "services": [{"name": "api", "container": "shop-api-1", "state": "running"}, {"name": "db", "health": "healthy"}]}]}`},
		{Tool: "docker_stacks", Args: `{"stack": "shop"}`, Want: `{"total": 1}`},
		{Tool: "docker_stack_config", Args: `{"stack": "shop"}`,
			Want: `{"name": "shop", "state": "running", "loads": true, "differences": null, "notes": null, "files": [{"path": "/srv/shop/compose.yaml", "text": null}]}`},
		{Name: "whose files are gone", Tool: "docker_stack_config", Args: `{"stack": "moved"}`, Want: `{"loads": null, "error": "~not on the host"}`},
		{Tool: "docker_images", Want: `{"items": ["...", {"tags": ["localhost/box:1"], "size_mb": "1..5", "used_by": ["...", "web", "job"]}, {"tags": [], "used_by": ["staged"]}]}`},
		{Tool: "docker_images", Args: `{"only_unused": true}`, Want: `{"total": 2, "items": ["...",
			{"tags": ["localhost/spare:1", "localhost/spare:also"], "used_by": []}, {"tags": ["localhost:5000/staged:1"]}]}`},
		{Tool: "docker_volumes", Want: `{"items": ["...", {"name": "data", "driver": "local", "used_by": ["web"]}]}`},
		{Tool: "docker_volumes", Args: `{"only_unused": true}`, Want: `{"items": [{"name": "old_kept", "stack": "old"}, {"name": "share"}, {"name": "spare-volume"}]}`},
		{Tool: "docker_networks", Want: `{"items": ["...", {"name": "front", "subnets": ["172.29.0.0/24"], "used_by": ["web"]}, {"name": "bridge", "built_in": true}]}`},
		{Tool: "docker_networks", Args: `{"only_unused": true}`, Want: `{"items": [{"name": "spare-net"}]}`},
		{Tool: "docker_disk_usage", Want: `{"items": ["...", {"kind": "images", "count": 6, "in_use": 4, "reclaimable_mb": ">1"}, {"kind": "containers", "count": ">15"},
			{"kind": "volumes", "largest": ["...", {"name": "data", "size_mb": 3}]}, {"kind": "build_cache", "size_mb": 0}]}`},
		{Tool: "docker_info", Want: `{"version": "~^\\d+\\.", "api_version": "~^1\\.", "cpus": ">=1", "running": ">=7", "compose": "~^v?\\d", "address": "~^unix:///"}`},

		{Tool: "docker_image_updates", Want: `{"items": ["...", {"container": "stale", "status": "outdated"},
			{"container": "staged", "image": "localhost:5000/staged:1", "status": "pulled_not_recreated"}, {"container": "shop-api-1", "status": "current"},
			{"container": "web", "status": "local"}]}`},
		{Name: "pinned by a digest", Tool: "docker_image_updates", Args: `{"container": "pinned"}`, Check: func(result jsontree.Value) error {
			if w.podman { // it keeps the image's tag in place of the digest that it was given
				return rig.Match(`{"items": [{"image": "localhost:5000/app:1", "status": "current"}]}`, result)
			}
			return rig.Match(`{"items": [{"status": "pinned"}]}`, result)
		}},
		{Tool: "docker_image_updates", Args: `{"container": "stale"}`, Want: `{"items": [{"status": "outdated"}]}`},
		{Tool: "docker_image_updates", Args: `{"stack": "shop"}`, Want: `{"items": [{"status": "current"}, {"status": "local"}]}`},

		// Health checks soon push an event out of the engine's memory, so these are made when they are needed.
		{Name: "of a container that is gone", Tool: "docker_events", Args: `{"container": "brief"}`, Key: "action",
			Setup: w.do(`run brief $box sh -c 'exit 7'; docker wait brief; docker rm brief`),
			Want:  `{"remembers_since": "*", "items": [{"action": "destroy"}, {"kind": "container", "name": "brief", "action": "die", "exit_code": 7}, {"action": "start"}, {"action": "create"}]}`},
		{Tool: "docker_events", Args: `{"container": "blip", "since": "1h"}`, Setup: w.do(`run blip $box idle`), Want: `{"items": []}`,
			Late: func(t *testing.T) string {
				return `{"container": "blip", "since": "` + w.sh(t, "date -u +%FT%T.%NZ") + `"}`
			}},
		{Tool: "docker_events", Args: `{"container": "nobody"}`, Fails: "not_found: no container"},

		// The loops come and go, which no list of running containers could be paged through.
		{Tool: "docker_stats", Args: `{"sort": "memory"}`, Key: "-", Check: first("ballast"), Setup: w.do(`
			docker rm -f blip loop-fast loop-slow
			run busy --cpus 0.2 $box sh -c 'while :; do :; done'
			run ballast --tmpfs /fill $box sh -c 'dd if=/dev/zero of=/fill/x bs=1M count=40; exec idle'
			await docker exec ballast sh -c 'test $(busybox stat -c %s /fill/x) = 41943040'`)},
		{Tool: "docker_stats", Args: `{"sort": "name"}`, Key: "name", Want: `{"items": ["...", {"name": "busy", "cpu_percent": "0.1..45"}, {"name": "ballast", "memory_mb": "40..50"}]}`},
	}
}

func first(name string) func(jsontree.Value) error {
	return func(list jsontree.Value) error {
		if rows := list.Get("items").Items; len(rows) == 0 || rows[0].Get("name").Text != name {
			return fmt.Errorf("the first row is not %s", name)
		}
		return nil
	}
}
