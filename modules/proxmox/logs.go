package proxmox

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

// searchedLines is how far back one call looks in a log.
const searchedLines = 5000

func taskLogTools(m module) {
	schema.Read(m, "pve_task_log", "Last log lines of a Proxmox task.", taskLog).
		Keywords("why did the backup fail, task output, vzdump log, migration error, upid log, start failed, error details, task viewer")
}

func nodeLogTools(m module) {
	schema.Read(m, "pve_node_logs", "Newest lines of a node's system journal.", nodeLogs).
		Keywords("hypervisor syslog, proxmox journal, kernel messages, corosync log, node crashed, oom on node, pvedaemon errors, host log")
}

type lineFilter struct {
	Contains string `json:"contains"`
	Limit    int    `json:"limit" default:"50" min:"1" max:"5000"`
}

type taskLogInput struct {
	taskInput
	lineFilter
	Cursor string `json:"cursor"`
}

type taskLogResult struct {
	Status string `json:"status"`
	schema.Stream[string]
}

func taskLog(ctx context.Context, r pve.Reader, in taskLogInput) (result taskLogResult, err error) {
	var before int
	if in.Cursor != "" {
		if before, err = strconv.Atoi(in.Cursor); err != nil || before < 1 {
			return result, schema.Errorf(schema.Invalid, "cursor must be one that an earlier result gave")
		}
	}
	_, task, _, err := findTask(ctx, r, in.Task)
	if err != nil {
		return result, err
	}
	exit, err := exitOf(ctx, r, task)
	if err != nil {
		return result, err
	}
	all, err := pve.Log(ctx, r, task, before, searchedLines)
	lines := schema.Where(all, func(l pve.Line) bool { return schema.Contains(string(l.T), in.Contains) })
	if len(lines) > in.Limit {
		lines = lines[len(lines)-in.Limit:]
		result.More, result.Cursor = true, lines[0].N.String()
	} else if len(all) > 0 && all[0].N > 1 {
		result.More, result.Cursor = true, all[0].N.String()
	}
	result.Status, result.Newest, result.Items = pve.Standing(exit), true, schema.Each(lines, func(l pve.Line) string { return string(l.T) })
	result.CursorAt = func(i int) string { return lines[i].N.String() }
	return result, err
}

type nodeLogsInput struct {
	nodeInput
	schema.Window
	lineFilter
}

func nodeLogs(ctx context.Context, r pve.Reader, in nodeLogsInput) (log schema.Stream[string], err error) {
	_, n, err := findNode(ctx, r, in.Node)
	if err != nil {
		return log, err
	}
	// The API takes a count or a range, not both.
	query, count := pve.Params{}, 0
	switch {
	case !in.Since.IsZero():
		query["since"] = strconv.FormatInt(max(1, in.Since.Unix()), 10)
	case !in.Until.IsZero():
		query["since"], log.More = strconv.FormatInt(max(1, in.Until.AddDate(0, 0, -1).Unix()), 10), true
	case in.Contains != "":
		count = searchedLines
	default:
		count = in.Limit + 1
	}
	if !in.Until.IsZero() {
		query["until"] = strconv.FormatInt(max(1, in.Until.Unix()), 10)
	}
	if count > 0 {
		query["lastentries"] = strconv.Itoa(count + schema.LogContext)
	}
	all, err := pve.Get[[]string](ctx, r, n.path()+"/journal", query)
	// The first and the last item are the journal's cursors.
	all = schema.Where(all, func(line string) bool { return !strings.HasPrefix(line, "s=") })
	if all = redactJournal(ctx, all); count > 0 {
		all = all[max(0, len(all)-count):]
	}
	lines := schema.Where(all, func(line string) bool { return schema.Contains(line, in.Contains) })
	if count == searchedLines && len(all) >= count && len(lines) <= in.Limit {
		log.More, log.Skipped = true, []schema.Skipped{{Source: "older lines", Reason: fmt.Sprintf("without since, only the last %d are searched.", count)}}
	}
	log.Items, log.More, log.Newest = lines[max(0, len(lines)-in.Limit):], log.More || len(lines) > in.Limit, true
	return log, err
}

// redactJournal follows each program's lines apart. A line reads "TIME NODE program[pid]: message".
func redactJournal(ctx context.Context, lines []string) []string {
	logs := map[string]func(string) string{}
	var program string
	return schema.Each(lines, func(line string) string {
		// A message's further lines are indented, and have no prefix.
		var prefix string
		if head, message, ok := strings.Cut(line, ": "); ok && len(strings.Fields(head)) == 5 && !strings.HasPrefix(line, " ") {
			program, prefix, line = head[strings.LastIndexByte(head, ' ')+1:], schema.Text(ctx, head)+": ", message
		}
		if logs[program] == nil {
			logs[program] = schema.RedactorOf(ctx).Log()
		}
		return prefix + logs[program](line)
	})
}
