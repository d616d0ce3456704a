package proxmox

import (
	"context"
	"slices"
	"time"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

// maxSuspects bounds the guests whose config one overview reads.
const maxSuspects = 2 * atOnce

// findFallen finds the stopped guests that are set to start at boot, and that nobody shut down.
// Only a guest's own config has onboot, so the tasks narrow the search first.
func (h *health) findFallen(ctx context.Context) {
	suspects := h.suspects()
	read := suspects[:min(maxSuspects, len(suspects))]
	h.fallen, _ = gather(ctx, read, func(ctx context.Context, g guest) ([]pve.Int, error) { // all failures are in Skipped
		s, err := inspect(ctx, h, g)
		if err != nil || s.now.up() || !s.config.on("onboot") {
			return nil, err
		}
		return []pve.Int{g.VMID}, nil
	})
	for _, g := range suspects[len(read):] {
		h.fallen.Skipped = append(h.fallen.Skipped, schema.Skipped{Source: g.name(), Reason: "too many guests are stopped to look at each."})
	}
}

// suspects lists the stopped guests that were last told to run, as far as their node remembers.
func (h *health) suspects() []guest {
	starts := []string{"qmstart", "vzstart", "qmreboot", "vzreboot", "qmresume"}
	stops := []string{"qmshutdown", "vzshutdown", "qmstop", "vzstop", "qmsuspend", "qmrollback", "vzrollback", "qmdestroy", "vzdestroy"}
	last := map[string]taskRow{}
	for _, t := range slices.Backward(h.tasks.Items) {
		if slices.Contains(starts, t.Type) || slices.Contains(stops, t.Type) {
			last[t.upid.ID] = t
		}
	}
	forgetful := horizons(h.tasks.Items)
	return schema.Where(h.guests, func(g guest) bool {
		t, remembered := last[g.VMID.String()]
		switch {
		case g.Status != "stopped", bool(g.Template), g.Lock != "", g.HAState != "" && g.HAState != "ignored":
			return false
		case slices.ContainsFunc(h.tasks.Skipped, func(s schema.Skipped) bool { return s.Source == string(g.Node) }):
			return false
		case !remembered:
			return !forgetful[string(g.Node)].IsZero()
		case t.Status == pve.TaskFailed && time.Since(t.Started) < taskMemory: // the task is the problem
			return false
		default:
			return t.Status != pve.TaskRunning && slices.Contains(starts, t.Type)
		}
	})
}
