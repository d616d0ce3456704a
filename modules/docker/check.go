package docker

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"labhand/schema"
)

func check(ctx context.Context, r reader) ([]schema.Finding, error) {
	info, err := engineInfo(ctx, r, struct{}{})
	if schema.Is(err, schema.Denied) {
		// A socket proxy may pass the containers and not this.
		if _, listErr := r.Containers(ctx); listErr == nil {
			return []schema.Finding{{What: "the containers at " + r.Address()}, {What: "the engine's own description", Minor: true, Fault: schema.AsError(err).Reason()}}, nil
		}
	}
	if err != nil {
		return nil, err
	}
	findings := []schema.Finding{{What: fmt.Sprintf("%s %s at %s", info.Engine, info.Version, info.Address)}}
	if !info.memoryAccounting {
		findings = append(findings, schema.Finding{What: "memory accounting", Minor: true, Fault: "The kernel's memory cgroup is off, so memory use and OOM kills " +
			"are unknown. On a Raspberry Pi, add cgroup_enable=memory to cmdline.txt."})
	}
	if _, err := r.LogSizes(ctx); err != nil {
		findings = append(findings, schema.Finding{What: "the sizes of container logs", Minor: true, Fault: schema.AsError(err).Reason() + " Until then the overview misses a log that is too large."})
	}
	if info.Compose == "" {
		return append(findings, schema.Finding{What: "Compose", Minor: true, Fault: info.NoCompose + " Only the tools that read a stack's files need it."}), nil
	}
	findings = append(findings, schema.Finding{What: "Compose " + info.Compose})
	all, err := containersOf(ctx, r)
	if err != nil {
		return findings, err
	}
	stacks, err := allStacks(ctx, r, all)
	if err != nil {
		findings = append(findings, schema.Finding{What: "the directories under stacks", Minor: true, Fault: schema.AsError(err).Reason()})
	}
	for _, name := range slices.Sorted(maps.Keys(stacks)) {
		if err := r.ComposeFiles(ctx, stacks[name].project); err != nil {
			findings = append(findings, schema.Finding{What: "the files of the stack " + name, Minor: true, Fault: schema.AsError(err).Reason()})
		}
	}
	return findings, nil
}
