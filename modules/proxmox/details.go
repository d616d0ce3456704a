package proxmox

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

// unseenDependents is said of each change that takes a guest down.
const unseenDependents = "Proxmox does not know what runs inside a guest, or what else depends on it."

// detail is a plan's list, or nothing if it has no lines.
func detail(title string, lines []string) []schema.Detail {
	if len(lines) == 0 {
		return nil
	}
	return []schema.Detail{{Title: title, Lines: lines}}
}

// diskLine names the volume, which tells a disk from another of the same size.
func (c config) diskLine(key string) string {
	line := key + ": " + c.volume(key)
	if size := c[key].Property("size"); size != "" {
		line += " (" + size + ")"
	}
	return line
}

func (c config) diskDetail(title string, keys []string) []schema.Detail {
	return detail(title, schema.Each(keys, c.diskLine))
}

// diffLines writes a setting's old and new text. One that is empty has no lines.
func diffLines(key, before, after string) (lines []string) {
	for i, text := range []string{before, after} {
		for line := range strings.Lines(text) {
			lines = append(lines, fmt.Sprintf("%c%s: %s", "-+"[i], key, strings.TrimRight(line, "\r\n")))
		}
	}
	return lines
}

// configDiff compares two of Proxmox's own configs, and hides the secrets of both.
func configDiff(ctx context.Context, title string, before, after config) []schema.Detail {
	shown := func(c config, key string) string {
		if c[key] == "" {
			return ""
		}
		return setting(ctx, key, c[key])
	}
	var lines []string
	for _, key := range distinct(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))) {
		if before[key] != after[key] && key != "digest" {
			lines = append(lines, diffLines(key, shown(before, key), shown(after, key))...)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return []schema.Detail{{Title: title, Lines: lines, Diff: true}}
}

// pendingDiff shows the settings that take effect when the guest next starts.
func (s subject) pendingDiff(ctx context.Context, r pve.Reader) ([]schema.Detail, error) {
	inEffect, err := pve.Get[config](ctx, r, s.path()+"/config", pve.Params{"current": "1"})
	return configDiff(ctx, "Pending settings of "+s.name()+" that take effect", inEffect, s.config), err
}

func (s subject) effect(what string) schema.Effect {
	return schema.Effect{Object: s.object(), What: what}
}
