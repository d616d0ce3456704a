// Package dockersuite is the docker module's part of the contract test.
package dockersuite

import (
	_ "embed" // for the scripts
	"slices"
	"strings"
	"testing"

	"labhand/internal/e2e/contract"
	"labhand/internal/e2e/rig"
)

var (
	// tools defines the shell functions that every script here may use.
	//go:embed tools.sh
	tools string
	//go:embed world.sh
	worldScript string
)

// The loops' states drift, so only their ids count.
const snapshot = `
docker inspect $(docker ps -aq) --format '{{.Name}} {{.Id}} {{.State.Status}} {{.State.StartedAt}}' | sed -E '/^\/?loop/s/ [a-z]+ [^ ]+( .*)?$//' | sort
docker images --no-trunc --format '{{.ID}} {{.Repository}}:{{.Tag}}' | sort
docker volume ls -q | sort
docker network ls --format '{{.Name}}' | sort
ls /srv/touched
docker logs terminal 2>&1 | wc -l`

// up has each container's start, and whether one that shares a network still has an interface in it.
const up = `
docker inspect $(docker ps -q) --format '{{.Name}} {{.State.StartedAt}} {{.State.Pid}} {{.HostConfig.NetworkMode}}' | while read -r name started pid mode; do
	[[ $name == /loop* ]] || echo "${name#/} $started $([[ $mode != container:* ]] || grep -c eth "/proc/$pid/net/dev")"
done`

// world is the lab host that the cases run against.
type world struct {
	lab    *rig.Lab
	podman bool
}

// Suite returns the module's world and cases.
func Suite(boot rig.Booter) contract.Suite {
	w := &world{}
	return contract.Suite{
		Module: "docker",
		Cases:  slices.Concat(w.containerReads(), w.engineReads(), w.lifecycleChanges(), w.sharingChanges(), w.stackChanges(), w.adminChanges()),
		Start: func(t *testing.T) contract.World {
			w.lab = boot(t)
			w.podman = strings.Contains(w.sh(t, "docker version"), "Podman")
			w.sh(t, worldScript)
			return contract.World{
				Setup:      w.setup(rig.Host{Keys: "stacks: [/opt/stacks]"}),
				Snapshot:   func(t *testing.T) string { return w.sh(t, snapshot) },
				Up:         w.up,
				Secrets:    []string{"env-secret-4f9a1c", "arg-secret-77b2e0", "label-secret-c3d5", "url-secret-90e1aa", "share-secret-5b6c"},
				Break:      w.broken,
				DeadTarget: `hosts: {dead: {docker: "tcp://127.0.0.1:1"}}`,
			}
		},
	}
}

func (w *world) setup(host rig.Host) rig.Setup {
	host.Keys, host.Config = "modules: [docker], "+host.Keys, "enable: [docker_exec]\n"+host.Config
	return w.lab.Setup(host)
}

func (w *world) broken(_ *testing.T, fault contract.Fault) rig.Setup {
	switch fault {
	case contract.Down:
		return w.setup(rig.Host{Keys: "docker: unix:///run/none.sock"})
	case contract.Hung:
		return w.setup(rig.Host{Keys: "docker: unix:///run/hung.sock, timeout: 1s"})
	default:
		return w.setup(rig.Host{User: "outsider"})
	}
}

func (w *world) sh(tb testing.TB, script string) string {
	tb.Helper()
	return w.lab.Sh(tb, tools+script)
}

// do is a step that runs a script. As an After, the script fails unless the change was made.
func (w *world) do(script string) func(*testing.T) {
	return func(t *testing.T) { w.sh(t, script) }
}

// drift is a Case's Drift, from a script and the one that reverses it.
func (w *world) drift(script, restore string) func(*testing.T) func() {
	return func(t *testing.T) func() {
		w.sh(t, script)
		return func() { w.sh(t, restore) }
	}
}

func (w *world) up(t *testing.T) map[string]string {
	running := map[string]string{}
	for line := range strings.Lines(w.sh(t, up)) {
		name, state, _ := strings.Cut(strings.TrimSpace(line), " ")
		running[name] = state
	}
	return running
}
