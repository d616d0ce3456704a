package dockersuite

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moby/moby/api/pkg/authconfig"

	"labhand/backends/docker/dockertest"
	"labhand/internal/e2e/rig"
)

// onFake launches labhand for a fake Docker 29 with one running container, web.
func onFake(t *testing.T, image string) (*dockertest.Engine, *rig.Agent) {
	t.Helper()
	engine := dockertest.Start(t)
	engine.Answer("GET /containers/json", `[{"Id": "c0ffee", "Names": ["/app/link", "/web"], "Image": "`+image+`", "State": "running",
		"Status": "Up 2 days (healthy)", "Health": {"Status": "healthy", "FailingStreak": 0}}]`)
	engine.Answer("GET /containers/{id}/json", `{"Id": "c0ffee", "Name": "/web", "Image": "sha256:1111", "State": {"Status": "running"},
		"Config": {"Image": "`+image+`"}, "HostConfig": {}, "NetworkSettings": {}}`)
	return engine, launchFor(t, engine)
}

func launchFor(t *testing.T, engine *dockertest.Engine) *rig.Agent {
	t.Helper()
	return rig.Launch(t, rig.Setup{Config: `hosts: {nas: {modules: [docker], docker: "` + engine.Address + `"}}`, Env: []string{"DOCKER_CONFIG=/nonexistent"}})
}

func TestThirtyContainersMakeAShortList(t *testing.T) {
	engine, containers := dockertest.Start(t), make([]string, 30)
	for i := range containers {
		containers[i] = fmt.Sprintf(`{"Id": "%064x", "Names": ["/jellyfin-%d"], "Image": "lscr.io/linuxserver/jellyfin:latest", "State": "running",
			"Status": "Up 2 days", "Command": "/init", "Labels": {"com.docker.compose.project": "media", "maintainer": "somebody"}, "Ports": [
			{"IP": "0.0.0.0", "PublicPort": 8096, "PrivatePort": 8096, "Type": "tcp"}, {"IP": "::", "PublicPort": 8096, "PrivatePort": 8096, "Type": "tcp"}]}`, i, i)
	}
	engine.Answer("GET /containers/json", "["+strings.Join(containers, ",")+"]")
	if list := launchFor(t, engine).Call(t, "docker_containers", "").Want(t, `{"total": 30, "omitted": 0}`); len(list.Text) > 4000 {
		t.Errorf("the list has %d bytes", len(list.Text))
	}
}

func TestAnEngineUpgradedFrom20To29GoesOnWorking(t *testing.T) {
	engine, agent := onFake(t, "web:1")
	const want = `{"items": [{"name": "web", "state": "running", "health": "healthy"}]}`
	engine.Speak("1.12", "1.41")
	agent.Call(t, "docker_containers", "").Want(t, want)
	engine.Speak("1.44", "1.52")
	agent.Call(t, "docker_containers", "").Want(t, want)
}

func TestAnEngineOlderThan19SaysSo(t *testing.T) {
	engine, agent := onFake(t, "web:1")
	engine.Speak("1.12", "1.39")
	agent.Call(t, "docker_containers", "").Fails(t, "unavailable: .*API version 1.39 is not supported")
}

func TestDiskUsageOfDocker29(t *testing.T) {
	engine, agent := onFake(t, "web:1")
	engine.Answer("GET /system/df", `{"ImageUsage": {"TotalCount": 3, "ActiveCount": 1, "TotalSize": 31457280, "Reclaimable": 10485760},
		"VolumeUsage": {"TotalCount": 2, "TotalSize": 5242880, "Items": [
			{"Name": "db", "UsageData": {"Size": 5242880, "RefCount": 1}}, {"Name": "nfs", "UsageData": {"Size": -1, "RefCount": 1}}]}}`)
	agent.Call(t, "docker_disk_usage", "").Want(t, `{"skipped": [{"source": "1 volume"}, {"source": "container logs"}], "items": ["...",
		{"kind": "images", "count": 3, "in_use": 1, "size_mb": 30, "reclaimable_mb": 10}, {"kind": "volumes", "largest": [{"name": "db", "size_mb": 5}]}]}`)
}

func TestEventsOfDocker29WithAFullMemoryAndAnotherClock(t *testing.T) {
	engine, agent := onFake(t, "web:1")
	now := time.Now().Add(-time.Hour).Truncate(time.Second)
	engine.Answer("GET /info", `{"SystemTime": "`+now.Format(time.RFC3339)+`"}`)
	engine.Handle("GET /events", func(w http.ResponseWriter, r *http.Request) {
		if until := r.FormValue("until"); !strings.HasPrefix(until, fmt.Sprint(now.Unix())) {
			t.Errorf("until is %q, for which an engine at %d would wait", until, now.Unix())
		}
		for i, action := range slices.Concat(slices.Repeat([]string{"exec_start: check --password hunter22"}, 252), []string{"die", "start", "die", "start"}) {
			fmt.Fprintf(w, `{"Type": "container", "Action": %q, "Actor": {"ID": "c0ffee", "Attributes": {"name": "web", "exitCode": "2"}}, "timeNano": %d}`+"\n",
				action, now.Add(time.Duration(i-300)*time.Second).UnixNano())
		}
	})
	oldest := now.Add(-300 * time.Second).Format(time.RFC3339)
	agent.Call(t, "docker_events", "").Want(t, `{"total": 4, "items": ["...", {"name": "web", "action": "die", "exit_code": 2}], "remembers_since": "`+oldest+`"}`)
	agent.Call(t, "lab_timeline", "").Want(t, `{"items": [{"name": "web", "what": "~^exited with code 2, 2 times since"}], "skipped": [{"reason": "~^Before "}]}`)
}

func TestStatsNeedNoPreviousSampleAndLeaveOutFileCache(t *testing.T) {
	for cgroup, cache := range map[string]string{"v1": `"total_inactive_file": 20971520, "inactive_file": 1`, "v2": `"inactive_file": 20971520`} {
		t.Run(cgroup, func(t *testing.T) {
			engine, agent := onFake(t, "web:1")
			sample := func(second, cpu int) string {
				return fmt.Sprintf(`{"read": "2026-01-31T10:00:0%dZ", "cpu_stats": {"cpu_usage": {"total_usage": %d}}, "precpu_stats": {},
					"memory_stats": {"usage": 52428800, "limit": 104857600, "stats": {%s}},
					"blkio_stats": {"io_service_bytes_recursive": [{"op": "read", "value": 1048576}, {"op": "Read", "value": 1048576}, {"op": "Total", "value": 9}]}}`, second, cpu, cache)
			}
			engine.Answer("GET /containers/c0ffee/stats", sample(0, 7e9), sample(2, 10e9))
			agent.Call(t, "docker_stats", "").Want(t, `{"items": [{"cpu_percent": 150, "memory_mb": 30, "memory_percent": 30, "disk_read_mb": 2, "net_rx_mb": null}]}`)
		})
	}
}

func TestMemoryWithoutItsCgroupIsUnknown(t *testing.T) {
	engine, agent := onFake(t, "web:1")
	engine.Answer("GET /containers/c0ffee/stats", `{"read": "2026-01-31T10:00:00Z", "memory_stats": {}}`)
	agent.Call(t, "docker_stats", "").Want(t, `{"items": [{"name": "web", "memory_mb": null, "cpu_percent": null}]}`)
}

func TestAPullThatFailsInsideA200IsAnError(t *testing.T) {
	engine, agent := onFake(t, "web:1")
	engine.Answer("GET /images/", `{"Id": "sha256:1111"}`)
	engine.Answer("POST /images/create", `{"status": "Downloading", "id": "a", "progressDetail": {"current": 2097152, "total": 9999999}}
		{"errorDetail": {"message": "no space left on device"}}`)
	agent.Change(t, "docker_pull", `{"image": "registry.example/web:1"}`).Fails(t, "failed: registry.example/web:1 was not pulled: no space left on device")
}

func TestARestartWhoseReplyIsLostIsUnknownAndNotRepeated(t *testing.T) {
	engine, agent := onFake(t, "web:1")
	restarts := make(chan struct{}, 10)
	engine.Handle("POST /containers/c0ffee/restart", func(http.ResponseWriter, *http.Request) {
		restarts <- struct{}{}
		panic(http.ErrAbortHandler)
	})
	agent.Change(t, "docker_restart", `{"container": "web"}`).Fails(t, "outcome_unknown")
	if len(restarts) != 1 {
		t.Errorf("the engine got %d restarts", len(restarts))
	}
}

func TestImageUpdatesByWhatTheRegistrySays(t *testing.T) {
	digest := func(letter string) string { return "sha256:" + strings.Repeat(letter, 64) }
	index, amd64, oldIndex, oldAMD64 := digest("a"), digest("b"), digest("c"), digest("d")
	for _, c := range []struct {
		name, tag, local, want string
		gets                   int
	}{
		{"the index is at hand", "1", index, `{"status": "current"}`, 0},
		{"one architecture of the index is at hand", "1", amd64, `{"status": "current"}`, 1},
		{"an older index", "1", oldIndex, `{"status": "outdated"}`, 0},
		{"an older architecture", "1", oldAMD64, `{"status": "outdated"}`, 1},
		{"a used-up quota", "limited", index, `{"status": "unknown", "reason": "~429"}`, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			var gets sync.Map
			registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				asked, isManifest := strings.CutPrefix(r.URL.Path, "/v2/web/manifests/")
				if isManifest && r.Method != http.MethodHead {
					gets.Store(r, true)
				}
				switch {
				case asked == "limited":
					w.WriteHeader(http.StatusTooManyRequests)
				case asked == amd64, asked == oldAMD64, !strings.Contains(r.Header.Get("Accept"), "image.index"):
					w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
					w.Header().Set("Docker-Content-Digest", amd64)
				default:
					w.Header().Set("Content-Type", "application/vnd.oci.image.index.v1+json")
					w.Header().Set("Docker-Content-Digest", index)
					fmt.Fprintf(w, `{"manifests": [{"digest": %q}]}`, amd64)
				}
			}))
			defer registry.Close()
			repository := registry.Listener.Addr().String() + "/web"
			engine, agent := onFake(t, repository+":"+c.tag)
			engine.Answer("GET /images/json", `[{"Id": "sha256:1111", "RepoDigests": ["`+repository+"@"+c.local+`"]}]`)
			agent.Finish(t, "docker_image_updates", "").Want(t, `{"items": [`+c.want+`]}`)
			for range gets.Range {
				c.gets--
			}
			if c.gets != 0 {
				t.Errorf("the GETs, which count against a quota, are off by %d", -c.gets)
			}
		})
	}
}

// The containerd store gives every tagged image a digest, and none to one that has lost its tag.
func TestTheContainerdStoreTellsBuiltImagesFromPulledOnes(t *testing.T) {
	id := "sha256:" + strings.Repeat("1", 64)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Docker-Content-Digest", "sha256:"+strings.Repeat("2", 64))
	}))
	defer registry.Close()
	repository := registry.Listener.Addr().String() + "/web"
	tagged := `"RepoTags": ["` + repository + `:1"], "RepoDigests": ["` + repository + "@" + id + `"]`
	pulled := `{"Pull": [{"Repository": "` + repository + `"}]}`
	for _, c := range []struct{ name, api, names, identity, want string }{
		{"built", "1.53", tagged, `{"Build": [{"Ref": "x"}]}`, "local"},
		{"loaded", "1.53", tagged, `null`, "local"},
		{"pulled under another name", "1.53", tagged, `{"Pull": [{"Repository": "registry.example/web"}]}`, "local"},
		{"pulled, and noted without the port", "1.53", tagged, `{"Pull": [{"Repository": "127.0.0.1/web"}]}`, "outdated"},
		{"pulled", "1.53", tagged, pulled, "outdated"},
		{"pulled, and untagged since", "1.53", `"RepoDigests": []`, pulled, "outdated"},
		{"from an engine that does not say", "1.52", tagged, `null`, "outdated"},
	} {
		t.Run(c.name, func(t *testing.T) {
			engine := dockertest.Start(t)
			engine.Speak("1.44", c.api)
			image := `"Id": "` + id + `", "Descriptor": {"digest": "` + id + `"}, ` + c.names
			engine.Answer("GET /containers/json", `[{"Id": "c0ffee", "Names": ["/web"], "State": "running"}]`)
			engine.Answer("GET /containers/c0ffee/json", `{"Image": "`+id+`", "State": {}, "Config": {"Image": "`+repository+`:1"}, "HostConfig": {}, "NetworkSettings": {}}`)
			engine.Answer("GET /images/json", "[{"+image+"}]")
			engine.Answer("GET /images/"+id+"/json", "{"+image+`, "Identity": `+c.identity+"}")
			launchFor(t, engine).Finish(t, "docker_image_updates", "").Want(t, `{"items": [{"status": "`+c.want+`"}]}`)
		})
	}
}

func TestAPullFromDockerHubUsesTheLoginAndNotTheBrowsersTokens(t *testing.T) {
	engine, dir := dockertest.Start(t), t.TempDir()
	entry := func(key, pair string) string {
		return fmt.Sprintf(`"https://index.docker.io/v1/%s": {"auth": %q}`, key, base64.StdEncoding.EncodeToString([]byte(pair)))
	}
	saved := `{"auths": {` + entry("access-token", "olga:access") + "," + entry("refresh-token", "olga:refresh") + "," + entry("", "olga:dckr_pat") + "}}"
	if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(saved), 0o600); err != nil {
		t.Fatal(err)
	}
	engine.Answer("GET /images/", `{"Id": "sha256:1111"}`)
	engine.Handle("POST /images/create", func(_ http.ResponseWriter, r *http.Request) {
		if login, _ := authconfig.Decode(r.Header.Get("X-Registry-Auth")); login.Password != "dckr_pat" {
			t.Errorf("the engine got %+v", login)
		}
	})
	agent := rig.Launch(t, rig.Setup{Config: `hosts: {nas: {modules: [docker], docker: "` + engine.Address + `"}}`, Env: []string{"DOCKER_CONFIG=" + dir}})
	for _, image := range []string{"olga/one", "olga/two", "olga/three"} {
		agent.Change(t, "docker_pull", `{"image": "`+image+`"}`).Want(t, `{"id": "1111"}`)
	}
}

func TestNewerTagsAreReadFromEveryPage(t *testing.T) {
	digest := "sha256:" + strings.Repeat("1", 64)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch w.Header().Set("Docker-Content-Digest", digest); {
		case !strings.HasSuffix(r.URL.Path, "/tags/list"):
		case r.URL.Query().Get("last") == "":
			w.Header().Set("Link", `</v2/web/tags/list?last=1.2.4&n=2>; rel="next"`)
			_, _ = fmt.Fprint(w, `{"tags": ["1.2.3", "1.2.4"]}`)
		default:
			_, _ = fmt.Fprint(w, `{"tags": ["1.3.0", "2.0.0-rc1"]}`)
		}
	}))
	defer registry.Close()
	repository := registry.Listener.Addr().String() + "/web"
	engine, agent := onFake(t, repository+":1.2.3")
	engine.Answer("GET /images/json", `[{"Id": "sha256:1111", "RepoDigests": ["`+repository+"@"+digest+`"]}]`)
	agent.Finish(t, "docker_image_updates", "").Want(t, `{"items": [{"status": "current", "newer_tags": {"patch": "1.2.4", "minor": "1.3.0", "major": null}}], "skipped": null}`)
}
