package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

// This file has the problems that a container's own state does not show.

const nearLimit = 90 // percent

// memoryProblems leaves out the page cache, which the kernel takes back before it kills.
func memoryProblems(ctx context.Context, r reader, list []container.Summary) (report schema.Report) {
	running := schema.Where(list, func(c container.Summary) bool { return c.State == container.StateRunning })
	if len(running) == 0 {
		return report
	}
	ctx, cancel := schema.Sooner(ctx, schema.SharedDeadline/4)
	defer cancel()
	unlimited := r.Unlimited(ctx)
	running = schema.Where(running, func(c container.Summary) bool { return !unlimited[c.ID] })
	samples, errs := schema.Map(ctx, docker.Parallel, running, func(ctx context.Context, c container.Summary) (container.StatsResponse, error) {
		return r.Sample(ctx, c.ID)
	})
	for i, c := range running {
		name, memory := nameOf(c), samples[i].MemoryStats
		cache := memory.Stats["inactive_file"] + memory.Stats["active_file"]
		switch percent := schema.Percent(memory.Usage-min(cache, memory.Usage), memory.Limit); {
		case errs[i] != nil && !schema.Is(errs[i], schema.NotFound) && !schema.Is(errs[i], schema.Conflict):
			report.Skipped = []schema.Skipped{schema.Skip("the memory of some containers", errs[i])}
		case percent != nil && *percent > nearLimit:
			report.Problems = append(report.Problems, schema.Problem{
				Severity: schema.SeverityWarning, Kind: "container", Name: name, Aspect: "memory",
				Facts: fmt.Sprintf("its memory, without cache, is at %.0f%% of its %v MB limit", *percent, schema.MB(memory.Limit)),
				Next:  []schema.Call{schema.Next("docker_inspect", "container", name), schema.Next("docker_top", "container", name)},
			})
		}
	}
	return report
}

// leftDown finds the containers that ended while the engine was shutting down. They look like
// finished jobs, or like what was stopped on purpose.
func leftDown(ctx context.Context, r reader, list []container.Summary) (report schema.Report) {
	exited := schema.Where(list, func(c container.Summary) bool {
		return c.State == container.StateExited && c.Labels[swarmService] == ""
	})
	if len(exited) == 0 {
		return report
	}
	shutdowns := r.Shutdowns(ctx)
	ages := agesOf(shutdowns, r.Now())
	exited = schema.Where(exited, func(c container.Summary) bool { _, age, _ := strings.Cut(c.Status, ") "); return ages[age] })
	inspected, errs := schema.Map(ctx, docker.Parallel, exited, func(ctx context.Context, c container.Summary) (container.InspectResponse, error) {
		return r.Inspect(ctx, c.ID)
	})
	for i, c := range inspected {
		if errs[i] != nil {
			if !schema.Is(errs[i], schema.NotFound) {
				report.Skipped = append(report.Skipped, schema.Skip("why "+nameOf(exited[i])+" is down", errs[i]))
			}
			continue
		}
		name, ended := nameOf(exited[i]), timeOf(c.State.FinishedAt)
		// One of these policies would have brought it back, had nobody stopped it.
		policy := c.HostConfig.RestartPolicy
		if policy.IsAlways() || policy.IsUnlessStopped() || c.State.Running ||
			!slices.ContainsFunc(shutdowns, func(w schema.Window) bool { return w.Holds(ended) }) {
			continue
		}
		severity := schema.SeverityCritical
		if r.Now().Sub(ended) > staleAfter {
			severity = schema.SeverityWarning
		}
		report.Problems = append(report.Problems, schema.Problem{
			Severity: severity, Kind: "container", Name: name, Facts: "went down with the engine, and has no restart policy that brings it back",
			Next: []schema.Call{schema.Next("docker_inspect", "container", name), schema.Next("docker_containers", "name", name)},
		})
	}
	return report
}

// agesOf gives the words in which the list dates an end within the windows, so that only such containers are inspected.
func agesOf(windows []schema.Window, now time.Time) map[string]bool {
	const slack = 10 * time.Second // the list is a little older than now
	ages := map[string]bool{}
	for _, w := range windows {
		for age := now.Sub(w.Until) - slack; age < now.Sub(w.Since)+slack; age += time.Second {
			ages[units.HumanDuration(age)+" ago"] = true
		}
	}
	return ages
}
