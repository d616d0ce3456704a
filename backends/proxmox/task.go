package proxmox

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/schema"
)

// UPID names a task: UPID:node:pid:pstart:start:type:id:user:
type UPID struct {
	Text, Node, Type, ID, User string
	Started                    time.Time
}

// ParseUPID reads a task's name. It adds the last colon, which is easily lost in copying.
func ParseUPID(text string) (UPID, bool) {
	text = strings.TrimSuffix(text, ":") + ":"
	parts := strings.Split(text, ":")
	if len(parts) != 9 || parts[0] != "UPID" || parts[1] == "" || parts[5] == "" || strings.ContainsAny(text, "/ \t\r\n") {
		return UPID{}, false
	}
	started, err := strconv.ParseInt(parts[4], 16, 64)
	return UPID{Text: text, Node: parts[1], Type: parts[5], ID: parts[6], User: parts[7], Started: time.Unix(started, 0)}, err == nil
}

// Path is where the task is in the API.
func (u UPID) Path() string { return Path("nodes", u.Node, "tasks", u.Text) }

// How a task stands.
const (
	TaskRunning = "running"
	TaskOK      = "ok"
	TaskWarning = "warning" // it succeeded
	TaskFailed  = "failed"
)

// Standing reads a task's exit status, or its status in a list.
func Standing(exit string) string {
	switch {
	case exit == "" || exit == "RUNNING":
		return TaskRunning
	case exit == "OK":
		return TaskOK
	case strings.HasPrefix(exit, "WARNINGS: "):
		return TaskWarning
	default:
		return TaskFailed
	}
}

// Exit returns a task's exit status, which is empty while it runs.
func Exit(ctx context.Context, r Reader, task UPID) (string, error) {
	status, err := Get[struct{ Status, ExitStatus string }](ctx, r, task.Path()+"/status", nil)
	if err != nil || status.Status == "running" {
		return "", err
	}
	return schema.Text(ctx, cmp.Or(status.ExitStatus, "unexpected status")), nil
}

// Line is a line of a task's log. The first is number 1.
type Line struct {
	N Int
	T Text
}

// Log returns the last count lines before line number before, or before the end if that is 0.
func Log(ctx context.Context, r Reader, task UPID, before, count int) ([]Line, error) {
	fetched := count + schema.LogContext
	read := func(end int) ([]Line, int, error) {
		start := max(0, end-fetched)
		// A limit of 0 would mean all.
		return GetPage[Line](ctx, r, task.Path()+"/log", Params{"start": strconv.Itoa(start), "limit": strconv.Itoa(max(1, end-start))})
	}
	lines, total, err := read(cmp.Or(before, fetched+1) - 1)
	if err == nil && before == 0 && total > fetched {
		lines, _, err = read(total)
	}
	lines = slices.DeleteFunc(lines, func(l Line) bool { return total == 1 && l.T == "no content" || before > 0 && int(l.N) >= before })
	clean := schema.RedactorOf(ctx).Log()
	for i := range lines {
		lines[i].T = Text(clean(string(lines[i].T)))
	}
	return lines[max(0, len(lines)-count):], err
}

// Outcome is how a task ended.
type Outcome struct {
	Task     string   `json:"task,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	LogTail  []string `json:"log_tail,omitempty"`
}

// Digest reads from a task's log its warnings and its last lines.
func Digest(ctx context.Context, r Reader, task UPID) (Outcome, error) {
	const searched, shown, lineBytes = 5000, 8, 300
	lines, err := Log(ctx, r, task, 0, searched)
	outcome := Outcome{Task: task.Text}
	for i, line := range lines {
		text := schema.Cut(string(line.T), lineBytes)
		if _, warning, ok := strings.Cut(text, "WARN: "); ok {
			outcome.Warnings = append(outcome.Warnings, warning)
		}
		if i >= len(lines)-shown {
			outcome.LogTail = append(outcome.LogTail, text)
		}
	}
	return outcome, err
}

// Run makes a change and follows its task to the end.
func (c *Client) Run(ctx context.Context, method, path string, params Params) (Outcome, error) {
	reply, err := c.Send(ctx, method, path, params)
	if err != nil || reply == "" {
		return Outcome{}, err
	}
	task, ok := ParseUPID(reply)
	if reply == "OK" {
		return Outcome{}, schema.Errorf(schema.Conflict, "Proxmox started no task and did nothing, as the guest is no longer on that node").Hint("Ask again")
	} else if !ok {
		return Outcome{}, schema.Errorf(schema.Unavailable, "Proxmox answered %q instead of a task", schema.Cut(reply, 100))
	}
	exit, err := Await(ctx, c, task)
	if err != nil {
		return Outcome{}, schema.Errorf(schema.Unavailable, "its task %s began, and its end was not seen: %s", task.Text, schema.AsError(err).Message)
	}
	if Standing(exit) == TaskOK {
		return Outcome{Task: task.Text}, nil
	}
	outcome, _ := Digest(ctx, c, task) // the exit status stands without the log
	if Standing(exit) == TaskWarning {
		if len(outcome.Warnings) == 0 {
			outcome.Warnings = []string{exit}
		}
		return outcome, nil
	}
	failure := schema.Errorf(schema.Failed, "task %s ended with: %s", task.Text, exit)
	if len(outcome.LogTail) > 0 {
		failure.Message = schema.Sentence(failure.Message) + " Its log ends: " + strings.Join(outcome.LogTail, " | ")
	}
	return outcome, withCause(failure, exit)
}

// Await waits for a task's exit status, and reports its last log line as progress. It outlasts a
// restart of the node's proxy.
func Await(ctx context.Context, r Reader, task UPID) (string, error) {
	const pollLimit, patience, slowest = 15 * time.Second, 2 * time.Minute, 2 * time.Second
	heard, said := time.Now(), Text("")
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, slowest) {
		if err := schema.Sleep(ctx, pause); err != nil {
			return "", err
		}
		poll, cancel := context.WithTimeout(ctx, pollLimit)
		exit, err := Exit(poll, r, task)
		if err == nil && exit == "" {
			heard = time.Now()
			if lines, _ := Log(poll, r, task, 0, 1); len(lines) > 0 && lines[0].T != said { // progress is optional
				said = lines[0].T
				schema.Progress(ctx, "%s: %s", task.Type, schema.Cut(string(said), 200))
			}
		}
		cancel()
		if exit != "" || schema.Is(err, schema.Denied) || err != nil && time.Since(heard) > patience {
			return exit, err
		}
	}
}
