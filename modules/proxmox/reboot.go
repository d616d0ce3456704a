package proxmox

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

// bootLimit covers shutting the guests down, and a server's slow firmware.
const bootLimit = 20 * time.Minute

type reboot struct {
	node    node
	running []subject
}

func planNodeReboot(ctx context.Context, r pve.Reader, in nodeInput) (plan schema.Plan[reboot], err error) {
	c, n, residents, err := findResidents(ctx, r, in.Node)
	if err == nil {
		err = c.may.Need(n.path(), "Sys.PowerMgmt", "Sys.Audit")
	}
	if err != nil {
		return plan, err
	}
	running := schema.Where(residents, func(s subject) bool { return s.now.up() })
	summary := fmt.Sprintf("Reboot node %s, on which no guest runs", n.Node)
	if len(running) > 0 {
		summary = fmt.Sprintf("Reboot node %s, taking down %s", n.Node, strings.Join(schema.Each(running, subject.name), ", "))
	}
	if manual := schema.Where(running, func(s subject) bool { return !s.config.on("onboot") && !bool(s.now.HA.Managed) }); len(manual) > 0 {
		summary += ". Not set to start again: " + strings.Join(schema.Each(manual, subject.name), ", ")
	}
	unseen := []string{"Proxmox does not know what else depends on the node or its guests, such as storage that they serve."}
	if left := len(schema.Where(c.nodes, func(other node) bool { return other.reachable() == nil })) - 1; len(c.nodes) > 1 && 2*left <= len(c.nodes) {
		summary += fmt.Sprintf(". That leaves %d of %d nodes, which is no quorum without a QDevice", left, len(c.nodes))
		unseen = append(unseen, "Without quorum, each other node that runs an HA guest resets itself.")
	}
	starting := schema.Where(residents, func(s subject) bool {
		return !s.now.up() && s.config.on("onboot") && !bool(s.now.HA.Managed) && !s.template()
	})
	return schema.Plan[reboot]{
		Summary: summary, Objects: []schema.Object{n.object()}, Stops: true, Effects: schema.Each(running, subject.afterReboot), Unseen: unseen,
		Details: detail("Stopped guests that start at boot", schema.Each(starting, subject.String)), Data: reboot{n, running},
	}, nil
}

// afterReboot is what becomes of a running guest when its node reboots.
func (s subject) afterReboot() schema.Effect {
	switch {
	case bool(s.now.HA.Managed):
		return s.effect("is restarted or moved by the HA manager")
	case s.config.on("onboot"):
		return s.effect("is shut down, and starts again at boot")
	default:
		return schema.Effect{Object: s.object(), What: "is shut down, and stays down", Down: true}
	}
}

type rebooted struct {
	Changed bool             `json:"changed"`
	Node    string           `json:"node"`
	Status  string           `json:"status"`
	Kernel  string           `json:"kernel,omitempty"`
	Running []string         `json:"guests_running,omitempty" help:"Of those that ran before"`
	Down    []string         `json:"guests_down,omitempty"`
	Moved   []string         `json:"guests_moved,omitempty" help:"To another node, by the HA manager"`
	Skipped []schema.Skipped `json:"skipped,omitempty"`
}

func rebootNode(ctx context.Context, c *pve.Client, r reboot) (rebooted, error) {
	n := r.node
	quick, cancel := afterwards(ctx)
	defer cancel()
	before, err := lastStartAll(quick, c, n)
	if err != nil {
		return rebooted{}, schema.Unsent(err)
	}
	sent := time.Now()
	if _, err := c.Send(ctx, http.MethodPost, n.path()+"/status", pve.Params{"command": "reboot"}); err != nil {
		return rebooted{}, err
	}
	// labhand may run on that node, or in one of its guests, and must not hold the reboot up.
	watching, stop := schema.UntilShutdown(ctx)
	defer stop()
	result, err := r.watch(watching, c, before, sent)
	if watching.Err() != nil && ctx.Err() == nil {
		return rebooted{Changed: true, Node: n.name(), Status: "unknown", Skipped: []schema.Skipped{
			{Source: n.name(), Reason: "it took the request, and labhand was shut down before it and its guests were back."},
		}}, nil
	}
	return result, err
}

func (r reboot) watch(ctx context.Context, c pve.Reader, before startAll, sent time.Time) (rebooted, error) {
	n := r.node
	// There is no task, and the node goes on answering for a while. Only its uptime tells.
	var status struct {
		Uptime   *pve.Int
		KVersion string
	}
	if !poll(ctx, bootLimit, "node "+n.name(), func(ctx context.Context) bool {
		return c.Get(ctx, n.path()+"/status", nil, &status) == nil && status.Uptime != nil && float64(*status.Uptime) <= time.Since(sent).Seconds()
	}) {
		return rebooted{}, schema.Errorf(schema.Timeout, "node %s took the request, and was not seen back within %s", n.Node, schema.Duration(bootLimit))
	}
	result := rebooted{Changed: true, Node: n.name(), Status: "online", Kernel: kernelOf(status.KVersion)}
	if len(r.running) > 0 && !poll(ctx, shortTask, "the guests on "+n.name(), func(ctx context.Context) bool {
		task, err := lastStartAll(ctx, c, n)
		return err == nil && task.UPID != before.UPID && task.EndTime != 0
	}) {
		result.Skipped = []schema.Skipped{{Source: "startall", Reason: "the node has not finished starting its guests, which takes quorum."}}
	}
	result.countGuests(ctx, c, r.running)
	return result, nil
}

// startAll is the task in which a node starts its guests after booting.
type startAll struct {
	UPID    string
	EndTime pve.Int
}

func lastStartAll(ctx context.Context, r pve.Reader, n node) (startAll, error) {
	tasks, err := pve.Get[[]startAll](ctx, r, n.path()+"/tasks", pve.Params{"typefilter": "startall", "source": "all", "limit": "1"})
	if len(tasks) == 0 {
		return startAll{}, err
	}
	return tasks[0], err
}

// countGuests sorts the guests that ran before by how they are now. The HA manager starts its own apart from the rest.
func (result *rebooted) countGuests(ctx context.Context, r pve.Reader, guests []subject) {
	states, errs := schema.Map(ctx, atOnce, guests, func(ctx context.Context, s subject) (now current, err error) {
		poll(ctx, haLimit, s.String(), func(ctx context.Context) bool {
			now, err = s.current(ctx, r)
			return !bool(s.now.HA.Managed) || now.up() || now.HA.State == "error" || schema.Is(err, schema.NotFound)
		})
		return now, err
	})
	for i, s := range guests {
		switch {
		case bool(s.now.HA.Managed) && schema.Is(errs[i], schema.NotFound):
			result.Moved = append(result.Moved, s.name())
		case errs[i] != nil:
			result.Skipped = append(result.Skipped, schema.Skip(s.name(), errs[i]))
		case states[i].up():
			result.Running = append(result.Running, s.name())
		default:
			result.Down = append(result.Down, s.name())
		}
	}
}
