package dockersuite

import (
	"regexp"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

func bootPlain(tb testing.TB) *world {
	tb.Helper()
	w := &world{lab: rig.Boot(tb)}
	w.sh(tb, "image $box 1")
	return w
}

// follow makes each call that a list of the lab_ tools suggests.
func follow(t *testing.T, agent *rig.Agent, list rig.Reply) {
	t.Helper()
	for _, row := range list.JSON.Get("items").Items {
		agent.Call(t, row.Get("next").Get("tool").Text, string(row.Get("next").Get("args").JSON())).Want(t, `{}`)
	}
}

func TestAcrossTheLab(t *testing.T) {
	t.Parallel()
	w := bootPlain(t)
	agent := acrossTheLab(t, w)
	t.Run("a dead engine says how to start it, and is found again", func(t *testing.T) {
		w.sh(t, "systemctl stop docker.socket docker")
		agent.Call(t, "docker_containers", "").Fails(t, "unavailable: Docker is not running.*systemctl start docker")
		w.sh(t, "systemctl start docker")
		// Its events are gone, but the containers still know how they ended.
		agent.Call(t, "lab_timeline", "").Want(t, `{"items": ["...", {"name": "hog", "what": "OOM-killed at its 8 MB limit"}], "skipped": ["...", {"reason": "~only the last exit"}]}`)
	})
	t.Run("a recreated container is not told as stopped", func(t *testing.T) {
		w.sh(t, `echo "services: {app: {image: '$box', command: idle, network_mode: none}}" | stack anew; cd /opt/stacks/anew; compose up -d --force-recreate 2>&1`)
		agent.Call(t, "lab_timeline", "").Want(t, `{"items": ["...", {"name": "anew-app-1", "what": "was recreated"}]}`)
	})
	t.Run("a closed directory of stacks is not an empty one", func(t *testing.T) {
		w.sh(t, `useradd -G docker lodger; mkdir -m 700 /opt/closed; mkdir /opt/empty`)
		as := func(dir string) *rig.Agent {
			return rig.Launch(t, w.setup(rig.Host{User: "lodger", Keys: "stacks: [" + dir + "]"}))
		}
		as("/opt/closed").Call(t, "docker_stacks", "").Want(t, `{"skipped": [{"reason": "~may not look into /opt/closed"}]}`)
		as("/opt/empty").Call(t, "docker_stacks", "").Want(t, `{"skipped": null}`)
	})
	t.Run("a damaged log gives its newest lines", func(t *testing.T) {
		w.sh(t, `run cut $box sh -c 'if test -e /ran; then echo lost; seq 3; else echo before; fi; touch /ran'; docker wait cut
			head -c 300 /dev/zero >>"$(field cut LogPath)"; docker start cut; docker wait cut`)
		// Only some of the time does the engine report the damage, or give the lines just before it.
		for range 5 {
			agent.Call(t, "docker_logs", `{"container": "cut"}`).
				Want(t, `{"items": ["...", {"text": "1"}, {"text": "2"}, {"text": "3"}], "skipped": [{"reason": "~damaged"}]}`)
		}
	})
	t.Run("the strictest rule for a stack's members decides a read", func(t *testing.T) {
		w.sh(t, `for n in one two; do
			run $n -l com.docker.compose.project=pair -l com.docker.compose.service=$n -l com.docker.compose.container-number=1 $box idle
		done`)
		for _, rules := range []string{"[{target: one, action: notify}, {target: two, action: ask}]", "[{target: two, action: notify}, {target: one, action: ask}]"} {
			rig.Launch(t, w.setup(rig.Host{Config: "rules: " + rules})).Change(t, "docker_stacks", `{"stack": "pair"}`).Want(t, `{"items": [{"name": "pair"}]}`)
		}
	})
}

// acrossTheLab tests the providers and the checks.
func acrossTheLab(t *testing.T, w *world) *rig.Agent {
	w.sh(t, `
		docker network create --subnet 172.29.0.0/24 front
		run web --network front --ip 172.29.0.14 -p 8080:80 $box idle
		run crashed $box sh -c 'exit 3'
		run grumpy $box idle 1
		await oom hog
		docker stop grumpy`)
	agent := rig.Launch(t, w.setup(rig.Host{}))

	t.Run("the overview names what is broken, and not what exits 1 when it is stopped", func(t *testing.T) {
		triage := agent.Launch(t, "--profile", "triage")
		follow(t, triage, triage.Call(t, "lab_overview", "").Want(t, `{"healthy": {"containers": 1}, "skipped": null, "items": [
			{"severity": "critical", "name": "crashed", "next": {"tool": "docker_logs"}},
			{"severity": "critical", "name": "hog", "facts": "OOM-killed at its 8 MB limit", "next": {"tool": "docker_inspect"}}]}`))
	})
	t.Run("a name, port, IP or MAC finds its container", func(t *testing.T) {
		mac := w.sh(t, "field web NetworkSettings.Networks.front.MacAddress | tr a-f: A-F-")
		for _, query := range []string{"WEB", "8080", "172.29.0.14", mac} {
			follow(t, agent, agent.Call(t, "lab_find", `{"query": "`+query+`"}`).Want(t, `{"items": [{"kind": "container", "name": "web"}]}`))
		}
		agent.Call(t, "lab_find", `{"query": "172.29.0.1"}`).Want(t, `{"items": []}`)
	})
	t.Run("the timeline tells a stop from a crash", func(t *testing.T) {
		agent.Call(t, "lab_timeline", "").Want(t, `{"items": ["...", {"name": "grumpy", "what": "was stopped"},
			{"name": "hog", "what": "~OOM-killed"}, {"name": "crashed", "what": "exited with code 3"}]}`)
	})
	t.Run("check calls every read tool", func(t *testing.T) {
		if out := agent.Run(t, "check", "--deep", "--all"); !strings.Contains(out, "docker_top") || !regexp.MustCompile(`Compose \d`).MatchString(out) {
			t.Error(out)
		}
	})
	return agent
}

func TestChangesKeepToWhatWasApproved(t *testing.T) {
	t.Parallel()
	w := bootPlain(t)
	w.sh(t, `mkdir /srv/dns; cd /srv/dns
		cat >compose.yaml <<-YAML
			services:
			  setup: {image: "$box", container_name: setup, network_mode: none, command: "test ! -e /srv/fail", volumes: ["/srv:/srv"]}
			  resolver: {image: "$box", container_name: resolver, network_mode: none, command: idle, depends_on: {setup: {condition: service_completed_successfully}}}
		YAML
		compose up -d 2>&1`)
	agent := rig.Launch(t, w.setup(rig.Host{}))

	t.Run("a rule for a stack or its container holds either way", func(t *testing.T) {
		byStack := rig.Launch(t, w.setup(rig.Host{Config: "rules: [{target: dns, action: deny}]"}))
		byStack.Call(t, "docker_stop", `{"container": "`+w.sh(t, "field resolver Id")+`"}`).Fails(t, "denied")
		byContainer := rig.Launch(t, w.setup(rig.Host{Config: "rules: [{target: resolver, action: deny}]"}))
		byContainer.Call(t, "docker_stack_stop", `{"stack": "dns"}`).Fails(t, "denied")
	})
	t.Run("stopping a protected name is critical", func(t *testing.T) {
		rig.Launch(t, w.setup(rig.Host{Config: "protected: [resolver]"})).Call(t, "docker_stack_stop", `{"stack": "dns"}`).Fails(t, "approval_required: .*TOTP")
	})
	t.Run("an edit to the files voids an update", func(t *testing.T) {
		agent.Approve(t, agent.Call(t, "docker_stack_update", `{"stack": "dns"}`))
		w.sh(t, `sed -i 's/command: idle/command: idle, privileged: true/' /srv/dns/compose.yaml`)
		agent.Call(t, "docker_stack_update", `{"stack": "dns"}`).Fails(t, "approval_required")
	})
	t.Run("start unpauses", func(t *testing.T) {
		w.sh(t, "docker pause resolver")
		agent.Change(t, "docker_start", `{"container": "resolver"}`).Want(t, `{"changed": true, "state": "running"}`)
		agent.Call(t, "docker_stacks", "").Want(t, `{"items": [{"state": "running"}]}`)
	})
	t.Run("a service whose job failed is not started", func(t *testing.T) {
		w.sh(t, "touch /srv/fail")
		agent.Change(t, "docker_stack_restart", `{"stack": "dns"}`).Fails(t, "failed: setup started and died.*resolver was not started, since it needs setup")
		w.sh(t, "is resolver State.Status exited")
	})
	t.Run("a prune takes nothing that stopped after its approval", func(t *testing.T) {
		agent.Approve(t, agent.Call(t, "docker_prune", `{"kind": "containers"}`))
		w.sh(t, "run late $box echo; docker wait late")
		agent.Call(t, "docker_prune", `{"kind": "containers"}`).Fails(t, "approval_required: Delete 3 stopped")
	})
	t.Run("files in a home that a unit hides are not said to be gone", func(t *testing.T) {
		w.sh(t, `run homely -l com.docker.compose.project=homely -l com.docker.compose.container-number=1 \
			-l com.docker.compose.project.config_files=/home/olga/compose.yaml $box idle`)
		agent.Call(t, "docker_stack_update", `{"stack": "homely"}`).Fails(t, "conflict: .*may not see it.*home.conf")
	})
	t.Run("the build cache is pruned", func(t *testing.T) {
		w.sh(t, `mkdir /srv/built; cd /srv/built
			echo 'services: {app: {build: .}}' >compose.yaml
			printf 'FROM scratch\nCOPY compose.yaml /a\nCOPY Dockerfile /b\n' >Dockerfile
			compose build 2>&1`)
		agent.Change(t, "docker_prune", `{"kind": "build_cache"}`).Want(t, `{"count": ">=2", "kept": null}`)
		w.sh(t, `[[ $(docker system df --format '{{.Type}} {{.TotalCount}}') == *'Build Cache 0' ]]`)
	})
}
