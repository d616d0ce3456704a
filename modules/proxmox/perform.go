package proxmox

import (
	"cmp"
	"context"
	"time"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

// request is a planned call that changes a guest.
type request struct {
	guest        guest
	method, path string
	params       pve.Params
}

// changed is the result of a change to a guest.
type changed struct {
	Changed bool    `json:"changed"`
	VMID    pve.Int `json:"vmid"`
	Name    string  `json:"name,omitempty"`
	Node    string  `json:"node"`
	Status  string  `json:"status" help:"As seen afterwards"`
	pve.Outcome
}

// reversible is the result of a change that another call may reverse.
type reversible struct {
	changed
	Undo *schema.Call `json:"undo,omitempty"`
}

// undo names the guest by its VMID, as a name may be ambiguous.
func (g guest) undo(tool string, pairs ...string) *schema.Call {
	return schema.Undo(tool, append([]string{"guest", g.VMID.String()}, pairs...)...)
}

func (g guest) result(status string, outcome pve.Outcome) changed {
	return changed{true, g.VMID, string(g.Name), string(g.Node), status, outcome}
}

// perform makes the call, follows its task, and looks at the guest again.
func perform(ctx context.Context, c *pve.Client, req request) (changed, error) {
	outcome, err := c.Run(ctx, req.method, req.path, req.params)
	if err != nil {
		return changed{}, err
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	now, _ := req.guest.current(ctx, c) // the change stands, whether or not its effect can be read
	return req.guest.result(cmp.Or(now.state(), "unknown"), outcome), nil
}

// afterwards bounds a read inside a change, which itself may have hours.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, 20*time.Second)
}

// poll looks until it is told that the wait is over, and reports whether that was in time.
func poll(ctx context.Context, limit time.Duration, what string, over func(context.Context) bool) bool {
	deadline := time.Now().Add(limit)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		look, cancel := afterwards(ctx)
		done := over(look)
		cancel()
		if done || time.Now().After(deadline) || schema.Sleep(ctx, pause) != nil {
			return done
		}
		schema.Progress(ctx, "waiting for %s", what)
	}
}

// settle waits until a guest is as a change should have left it. It is for what the HA manager
// does in its own time, after the task has only passed the request on.
func settle(ctx context.Context, r pve.Reader, g guest, limit time.Duration, done func(current) bool) (now current, err error) {
	inTime := poll(ctx, limit, g.String(), func(ctx context.Context) bool {
		now, err = g.current(ctx, r)
		return err == nil && (done(now) || now.HA.State == "error")
	})
	switch {
	case !inTime:
		return now, schema.Errorf(schema.Timeout, "Proxmox took the request, and after %s the status of %s is %s",
			schema.Duration(limit), g, cmp.Or(now.state(), "unknown"))
	case !done(now):
		return now, schema.Errorf(schema.Failed, "the HA manager has put %s in the error state", g)
	default:
		return now, nil
	}
}
