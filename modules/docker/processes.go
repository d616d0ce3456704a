package docker

import (
	"context"
	"fmt"
	"slices"

	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

// When the first process of a PID namespace ends, the kernel kills all others in it, and so every
// container that has joined it.

// What becomes of such a container.
const (
	isKilled    = "is killed with %s, whose PID namespace it shares"
	mayBeKilled = "is killed if %s is recreated, whose PID namespace it shares"
)

// addKilled adds to a plan's effects the containers that die with those in stopping, but for the
// ones that the change deals with itself. It reports whether there are any.
func addKilled[D any](ctx context.Context, r reader, plan *schema.Plan[D], all, stopping, handled []container.Summary, what string) bool {
	if stopping = schema.Where(stopping, isUp); len(stopping) == 0 {
		return false
	}
	running := schema.Where(all, isUp)
	modes := r.PidModes(ctx, running)
	if unread := schema.Where(running, func(c container.Summary) bool { _, read := modes[c.ID]; return !read }); len(unread) > 0 {
		plan.Unseen = append(plan.Unseen, "The engine did not describe "+someOf(namesOf(unread))+". One that shares the PID namespace of a container that stops is killed with it.")
	}
	var killed []container.Summary
	for _, owner := range schema.Where(stopping, func(c container.Summary) bool { return modes[c.ID].IsPrivate() }) {
		for _, c := range schema.Where(inNamespaceOf(owner, running, modes), func(c container.Summary) bool { return !among(handled, c.ID) }) {
			killed = append(killed, c)
			fate := fmt.Sprintf(what, nameOf(owner))
			if i := slices.IndexFunc(plan.Effects, func(e schema.Effect) bool { return e.ID == c.ID }); i >= 0 {
				plan.Effects[i].What = fate + ", and " + plan.Effects[i].What
			} else {
				plan.Effects = append(plan.Effects, schema.Effect{Object: objectOf(nameOf(c), c.ID, c.Labels), What: fate + ", and labhand does not start it again", Down: true})
			}
		}
	}
	for _, cutOff := range effectsOn(runningSharers(all, killed), handled, isCutOff, true) {
		if !slices.ContainsFunc(plan.Effects, func(e schema.Effect) bool { return e.ID == cutOff.ID }) {
			plan.Effects = append(plan.Effects, cutOff)
		}
	}
	return len(killed) > 0
}

// inNamespaceOf lists the containers that have joined the PID namespace of owner, also through others.
func inNamespaceOf(owner container.Summary, running []container.Summary, modes map[string]container.PidMode) []container.Summary {
	inside := []container.Summary{owner}
	for i := 0; i < len(inside); i++ {
		inside = append(inside, schema.Where(running, func(c container.Summary) bool {
			return answersTo(inside[i], modes[c.ID].Container()) && !among(inside, c.ID)
		})...)
	}
	return inside[1:]
}
