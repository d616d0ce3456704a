package proxmox

import (
	"context"
	"fmt"
	"net/http"
	"time"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

const (
	shutdownSeconds = "180"
	haLimit         = 5 * time.Minute
	// holdTime is how long a guest has to stay up for its start to count.
	holdTime = time.Second
)

func powerTools(m module) {
	schema.Write(m, "pve_guest_start", "Start or resume a Proxmox VM or container.", planStart, switchPower).Slow(shortTask).
		Keywords("boot vm, power on, turn on, bring up, start lxc, unpause, spin up, wake virtual machine")
	schema.Write(m, "pve_guest_shutdown", "Shut a guest down cleanly. Fails if it does not comply.", planShutdown, switchPower).Slow(shortTask).
		Keywords("turn off vm, power down, graceful, halt, stop lxc, stop vm, acpi, switch off virtual machine")
	schema.Write(m, "pve_guest_reboot", "Reboot a Proxmox VM or container cleanly.", planReboot, power).Slow(shortTask).
		Keywords("restart vm, restart lxc, bounce, cycle, apply pending changes, restart virtual machine, kick, turn off and on")
	schema.Critical(m, "pve_guest_stop", "Pull the plug on a hung guest. Unsaved data is lost.", planStop, switchPower).Slow(shortTask).
		Keywords("force stop, kill vm, hard off, frozen, unresponsive, stuck vm, cut power, will not shut down")
}

type powerChange struct {
	request
	// want is the state to end in. If idle is set, the guest is in it already.
	want string
	idle bool
	// indirect is set where the task ends before the work does: the HA manager acts in its own
	// time, and after a VM's reboot task another one starts it.
	indirect bool
	undo     *schema.Call
}

func powerPlan(ctx context.Context, r pve.Reader, s subject, summary, action, want string, params pve.Params) (plan schema.Plan[powerChange], err error) {
	if s.template() {
		return plan, isTemplate(s.guest)
	}
	change := powerChange{
		request: request{s.guest, http.MethodPost, s.path() + "/status/" + action, params},
		want:    want, idle: action != "reboot" && s.now.state() == want,
		indirect: bool(s.now.HA.Managed) || action == "reboot" && s.isVM(),
	}
	summary = fmt.Sprintf(summary, s.guest)
	if change.idle {
		summary += " (it is " + want + " already)"
	}
	// No tool pauses or hibernates a VM, so nothing leads back to those states.
	hibernated := s.config["lock"] == "suspended"
	boots := action == "reboot" || action == "start" && !s.now.up() && !hibernated
	switch {
	case want == "stopped" && s.now.state() == "running":
		change.undo = s.undo("pve_guest_start")
	case boots && !s.now.up():
		change.undo = s.undo("pve_guest_shutdown")
	}
	plan = schema.Plan[powerChange]{Summary: summary, Objects: s.objects(), Stops: want == "stopped", Data: change}
	if s.now.up() && (plan.Stops || boots) {
		plan.Unseen = []string{unseenDependents}
	}
	if boots {
		plan.Details, err = s.pendingDiff(ctx, r)
	}
	return plan, err
}

func isTemplate(g guest) error {
	return schema.Errorf(schema.Conflict, "%s is a template", g).Hint("pve_guest_clone makes a guest from it")
}

func planStart(ctx context.Context, r pve.Reader, in guestInput) (schema.Plan[powerChange], error) {
	_, s, err := findLocked(ctx, r, in.Guest, "VM.PowerMgmt")
	// A hibernated VM holds this lock until it is started.
	if err == nil && s.config["lock"] != "suspended" {
		err = s.unlocked()
	}
	if err != nil {
		return schema.Plan[powerChange]{}, err
	}
	if s.now.up() && s.now.state() != "running" {
		return powerPlan(ctx, r, s, "Resume %s", "resume", "running", nil)
	}
	return powerPlan(ctx, r, s, "Start %s", "start", "running", nil)
}

// findAwake finds a guest whose system can react to a request to shut down.
func findAwake(ctx context.Context, r pve.Reader, name string) (subject, error) {
	_, s, err := findSubject(ctx, r, name, "VM.PowerMgmt")
	if err == nil && s.now.up() && s.now.state() != "running" {
		err = schema.Errorf(schema.Conflict, "%s is in the state %s, and can't react", s.guest, s.now.state()).Hint("pve_guest_start resumes it")
	}
	return s, err
}

func planShutdown(ctx context.Context, r pve.Reader, in guestInput) (schema.Plan[powerChange], error) {
	s, err := findAwake(ctx, r, in.Guest)
	if err != nil {
		return schema.Plan[powerChange]{}, err
	}
	summary := "Shut down %s"
	if s.now.HA.Managed {
		summary += " through the HA manager, which pulls the plug if it does not comply"
	}
	return powerPlan(ctx, r, s, summary, "shutdown", "stopped", pve.Params{"timeout": shutdownSeconds})
}

func planReboot(ctx context.Context, r pve.Reader, in guestInput) (schema.Plan[powerChange], error) {
	s, err := findAwake(ctx, r, in.Guest)
	if err == nil && !s.now.up() {
		err = notRunning(s.guest).Hint("pve_guest_start starts it")
	}
	if err != nil {
		return schema.Plan[powerChange]{}, err
	}
	return powerPlan(ctx, r, s, "Reboot %s"+s.either("", ", killing it if it has not shut down in "+shutdownSeconds+" seconds"), "reboot", "running", pve.Params{"timeout": shutdownSeconds})
}

func planStop(ctx context.Context, r pve.Reader, in guestInput) (schema.Plan[powerChange], error) {
	c, s, err := findSubject(ctx, r, in.Guest, "VM.PowerMgmt")
	if err != nil {
		return schema.Plan[powerChange]{}, err
	}
	summary, params := "Pull the plug on %s, losing what it has not saved", pve.Params{}
	// A shutdown that hangs holds the guest's config, and a stop would time out on that. The
	// parameter is sent only when needed, as early releases of 8 lack it.
	shutdowns, _ := c.tasksOn(ctx, c.nodeOf(s.resource), pve.Params{ // else the stop is tried as it is
		"source": "active", "vmid": s.VMID.String(), "typefilter": s.either("qmshutdown", "vzshutdown"),
	})
	if len(shutdowns) > 0 && !bool(s.now.HA.Managed) {
		summary, params["overrule-shutdown"] = summary+", and abort the shutdown that is under way", "1"
	}
	return powerPlan(ctx, r, s, summary, "stop", "stopped", params)
}

func switchPower(ctx context.Context, c *pve.Client, p powerChange) (reversible, error) {
	result, err := power(ctx, c, p)
	return reversible{result, p.undo}, err
}

func power(ctx context.Context, c *pve.Client, p powerChange) (changed, error) {
	if p.idle {
		result := p.guest.result(p.want, pve.Outcome{})
		result.Changed = false
		return result, nil
	}
	outcome, err := c.Run(ctx, p.method, p.path, p.params)
	if err != nil {
		return changed{}, err
	}
	if p.indirect || p.want == "stopped" {
		if _, err := settle(ctx, c, p.guest, haLimit, func(now current) bool { return now.state() == p.want }); err != nil {
			return changed{}, err
		}
	}
	if p.want == "running" {
		if err := schema.Sleep(ctx, holdTime); err != nil {
			return changed{}, err
		}
		now, err := settle(ctx, c, p.guest, time.Minute, func(current) bool { return true })
		if err != nil {
			return changed{}, err
		}
		if now.state() != p.want {
			return changed{}, schema.Errorf(schema.Failed, "%s started, and a moment later its status is %s", p.guest, now.state()).
				Hint("pve_node_logs may say why")
		}
	}
	return p.guest.result(p.want, outcome), nil
}
