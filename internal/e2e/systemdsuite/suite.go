// Package systemdsuite is the systemd module's part of the contract test.
package systemdsuite

import (
	_ "embed"
	"slices"
	"testing"

	"labhand/internal/e2e/contract"
	"labhand/internal/e2e/rig"
)

//go:embed world.sh
var plantScript string

type world struct{ lab *rig.Lab }

// Suite returns the module's world and cases.
func Suite(boot rig.Booter) contract.Suite {
	w := &world{}
	return contract.Suite{Module: "systemd", Cases: slices.Concat(w.reads(), w.accountReads(), w.changes(), w.vacuums()), Start: func(t *testing.T) contract.World {
		w.lab = boot(t)
		plant(t, w.lab)
		return contract.World{
			Setup: w.lab.Setup(rig.Host{}), Snapshot: w.snapshot, Up: w.up, Break: w.breakBus,
			DeadTarget: `hosts: {dead: {ssh: "127.0.0.1:1"}}`,
			Secrets:    []string{"env-s3cret-5f1e9c", "odd-s3cret-0b22d4", "old-s3cret-93c1aa", "file-s3cret-77aa31", "cred-s3cret-41d7e0", "arg-s3cret-c40a18", "user-s3cret-2e8b61"},
		}
	}}
}

func plant(t *testing.T, lab *rig.Lab) {
	lab.Sh(t, plantScript)
	lab.Sh(t, accountScript)
	lab.Await(t, `journalctl USER_UNIT=notes.service | grep "Failed with result"`)
	lab.Await(t, `systemctl -q is-failed backup && test $(wc -l </run/flaps) = 4 && test -e /run/stubborn &&
		test $(systemctl show -P SubState looping) = auto-restart && test $(systemctl show -P SubState periodic) = auto-restart &&
		journalctl -u web | grep listening`)
}

func (w *world) snapshot(t *testing.T) string {
	return w.lab.Sh(t, `cd /etc/systemd/system; find . -type l | sort; ls /run/web-reloaded /run/once-ran 2>/dev/null || true
		systemctl show -p Id,ActiveState,InvocationID,NeedDaemonReload $(find . -maxdepth 1 -type f -printf '%f\n' | sort) ssh.service`)
}

// up leaves out what is meant to end or to loop.
func (w *world) up(t *testing.T) map[string]string {
	return rig.Pairs(w.lab.Sh(t, `for unit in web worker helper idle stubborn flapping rival ssh docker containerd compose@dns; do
			! systemctl -q is-active $unit || echo $unit.service $(systemctl show -P InvocationID $unit)
		done
		! systemctl -q is-active docker || docker ps -q | xargs -r docker inspect --format '{{slice .Name 1}} {{.State.StartedAt}}'`))
}

// drift is a case's Drift: a script, and the one that puts the world back.
func (w *world) drift(script, restore string) func(*testing.T) func() {
	return func(t *testing.T) func() {
		w.lab.Sh(t, script)
		return func() { w.lab.Sh(t, restore) }
	}
}

func (w *world) breakBus(t *testing.T, fault contract.Fault) rig.Setup {
	const (
		policy = "/etc/dbus-1/system.d/deny.conf"
		reload = "; busctl call org.freedesktop.DBus / org.freedesktop.DBus ReloadConfig"
		move   = "for s in /run/dbus/system_bus_socket /run/systemd/private; do mv $s"
	)
	host := rig.Host{Keys: "timeout: 5s"}
	var breaks, mends string
	switch fault {
	case contract.Down:
		breaks, mends = move+" $s.away; done", move+".away $s; done"
	case contract.Hung:
		pid := w.lab.Sh(t, "systemctl show -P MainPID dbus")
		breaks, mends, host.Keys = "kill -STOP "+pid, "kill -CONT "+pid, "timeout: 1s"
	case contract.Refusing:
		host.User = "plain"
		breaks = `mkdir -p /etc/dbus-1/system.d
			echo '<busconfig><policy user="plain"><deny send_destination="org.freedesktop.systemd1"/></policy></busconfig>' >` + policy + reload
		mends = "rm " + policy + reload
	}
	w.lab.Sh(t, breaks)
	t.Cleanup(func() { w.lab.Sh(t, mends) })
	return w.lab.Setup(host)
}

// sh is a case's Setup or After: a script that must succeed in the lab.
func (w *world) sh(script string) func(*testing.T) {
	return func(t *testing.T) { w.lab.Sh(t, script) }
}
