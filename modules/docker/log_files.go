package docker

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

// largeLog is the size past which a log that is not rotated is a problem.
const largeLog = 100 << 20

func isRotated(c container.InspectResponse) bool {
	log := c.HostConfig.LogConfig
	return log.Type != "json-file" || log.Config["max-size"] != "" && log.Config["max-size"] != "-1"
}

func logProblems(ctx context.Context, r reader, list []container.Summary) (report schema.Report) {
	if len(list) == 0 {
		return report
	}
	sizes, err := r.LogSizes(ctx)
	// An account that can never measure them is told so by labhand check, and not in every overview.
	if err != nil && !schema.Is(err, schema.Conflict) {
		report.Skipped = append(report.Skipped, schema.Skip("the sizes of container logs", err))
	}
	for _, listed := range schema.Where(list, func(c container.Summary) bool { return sizes[c.ID] > largeLog }) {
		name := nameOf(listed)
		if c, err := r.Inspect(ctx, listed.ID); err != nil {
			report.Skipped = append(report.Skipped, schema.Skip("the log of "+name, err))
		} else if !isRotated(c) {
			report.Problems = append(report.Problems, schema.Problem{
				Severity: schema.SeverityWarning, Kind: "container", Name: name, Aspect: "log", Facts: fmt.Sprintf("its log has %.0f MB, and is not rotated", schema.MB(sizes[c.ID])),
				Next: []schema.Call{schema.Next("docker_logs", "container", name), schema.Next("docker_inspect", "container", name)},
			})
		}
	}
	return report
}

// logUsage counts as reclaimable what docker_log_truncate could free, were no log rotated.
func logUsage(ctx context.Context, r reader, containers []container.Summary) (usageRow, error) {
	sizes, err := r.LogSizes(ctx)
	row, total := usageRow{Kind: "logs"}, int64(0)
	var each []sizedRow
	for _, c := range containers {
		if size, kept := sizes[c.ID]; kept {
			row.Count, total, each = row.Count+1, total+size, append(each, sizedRow{nameOf(c), schema.MB(size)})
			if isUp(c) {
				row.InUse++
			}
		}
	}
	row.SizeMB, row.ReclaimableMB, row.Largest = schema.MB(total), schema.MB(total), largest(each)
	return row, err
}

type truncation struct {
	subject
	file string
}

type truncated struct {
	Changed bool    `json:"changed"`
	Name    string  `json:"name"`
	FreedMB float64 `json:"freed_mb"`
	Note    string  `json:"note,omitempty"`
}

const tailHangs = "Until the container next starts, docker logs --tail may hang for it, since the engine remembers the old size. docker_logs works."

func planLogTruncate(ctx context.Context, r reader, in containerInput) (plan schema.Plan[truncation], err error) {
	c, err := findContainer(ctx, r, in.Container)
	if err != nil {
		return plan, err
	}
	if driver := c.HostConfig.LogConfig.Type; driver != "json-file" {
		return plan, schema.Errorf(schema.Conflict, "%s has the log driver %s, and only a json-file log can be emptied", c.Name, driver).
			Hint("The local driver rotates by itself, and journald's lines are in the journal")
	} else if c.LogPath == "" {
		return plan, schema.Errorf(schema.Conflict, "%s has no log yet", c.Name)
	}
	if err := r.CanTruncate(ctx, c.LogPath); err != nil {
		return plan, err
	}
	sizes, err := r.LogSizes(ctx)
	if err != nil {
		return plan, err
	}
	size := fmt.Sprintf(", %v MB now", schema.MB(sizes[c.ID]))
	plan = schema.Plan[truncation]{
		Summary: "Empty the log of " + described(c) + size + when(isRotated(c), " with its rotated files, which stay") + ". Its lines are lost",
		Drifts:  []schema.Drift{{Shown: size}},
		Objects: []schema.Object{objectOf(c.Name, c.ID, c.Config.Labels)}, Data: truncation{subject{c.Name, c.ID}, c.LogPath},
	}
	if isUpState(c.State.Status) {
		plan.Details = listed("It keeps running", tailHangs)
	}
	return plan, nil
}

func truncateLog(ctx context.Context, e backend, t truncation) (result truncated, err error) {
	c, err := e.Inspect(ctx, t.id)
	if err != nil {
		return result, schema.Unsent(err)
	}
	before, err := e.LogSizes(ctx)
	if err != nil {
		return result, schema.Unsent(err)
	}
	if err := e.Truncate(ctx, t.file); err != nil {
		return result, err
	}
	after, err := e.LogSizes(ctx)
	result = truncated{Changed: before[t.id] > 0, Name: t.name, FreedMB: schema.MB(max(0, before[t.id]-after[t.id]))}
	if !isRotated(c) {
		result.Note = "It will grow again: set logging.options.max-size for the container. "
	}
	if !isUpState(c.State.Status) || err != nil {
		result.Note = strings.TrimSpace(result.Note)
		return result, err
	}
	result.Note += tailHangs
	// This comes last, since on a full disk there is room for it only now.
	return result, both(nil, e.memory().changeIndex(func(index *stackIndex) {
		maps.DeleteFunc(index.Truncated, func(id, _ string) bool { _, exists := after[id]; return !exists })
		index.Truncated[t.id] = c.State.StartedAt
	}))
}

// Logs reads a log that was emptied under its running container from the start, and cuts the tail
// itself. The engine would look for it past the file's end, for ever.
func (b backend) Logs(ctx context.Context, q docker.LogQuery, emit func(docker.LogLine)) (int, error) {
	index, _ := b.memory().index() // without it, the engine is asked as usual
	started, emptied := index.Truncated[q.ID]
	if emptied && q.Tail > 0 {
		c, err := b.Inspect(ctx, q.ID)
		if err != nil {
			return 0, err
		}
		emptied = c.State.StartedAt == started
	}
	if !emptied || q.Tail == 0 {
		return b.Engine.Logs(ctx, q, emit)
	}
	var lines []docker.LogLine
	tail := q.Tail
	q.Tail = 0
	_, err := b.Engine.Logs(ctx, q, func(line docker.LogLine) {
		if lines = append(lines, line); len(lines) > tail {
			lines[0], lines = docker.LogLine{}, lines[1:]
		}
	})
	for _, line := range lines {
		emit(line)
	}
	return len(lines), err
}
