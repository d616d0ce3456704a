package proxmox

import (
	"context"
	"fmt"
	"net/http"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

type taskInput struct {
	Task string `json:"task" arg:"required,name" help:"UPID" from:"pve_tasks.task"`
}

// findTask reads a task's name, and shows the rules its guest, or else its node.
func findTask(ctx context.Context, r pve.Reader, name string) (c *cluster, task pve.UPID, object schema.Object, err error) {
	task, ok := pve.ParseUPID(name)
	if !ok {
		return nil, task, object, schema.Errorf(schema.Invalid, "task must be a whole UPID, as UPID:node:…:user@realm:").Hint("pve_tasks lists them")
	}
	if c, err = survey(ctx, r); err != nil {
		return nil, task, object, err
	}
	n, err := c.liveNode(task.Node)
	if err != nil {
		return nil, task, object, err
	}
	object = schema.Object{Name: n.name(), ID: task.Text}
	if vmid := vmidOf(task); vmid != "" {
		object.Name, object.Aliases = c.nameOf(vmid), []string{vmid}
	}
	return c, task, object, schema.Touch(ctx, object)
}

// exitOf is pve.Exit for a task that a caller has named. Proxmox calls an unknown one a bad parameter.
func exitOf(ctx context.Context, r pve.Reader, task pve.UPID) (string, error) {
	exit, err := pve.Exit(ctx, r, task)
	if schema.Is(err, schema.Invalid) || schema.Is(err, schema.NotFound) {
		err = schema.Errorf(schema.NotFound, "%s has no such task", task.Node).Hint("pve_tasks lists them")
	}
	return exit, err
}

type taskDetail struct {
	taskRow
	Node     string           `json:"node"`
	User     string           `json:"user"`
	Warnings []string         `json:"warnings,omitempty"`
	LogTail  []string         `json:"log_tail,omitempty"`
	Skipped  []schema.Skipped `json:"skipped,omitempty"`
}

func showTask(ctx context.Context, r pve.Reader, in taskInput) (taskDetail, error) {
	c, task, _, err := findTask(ctx, r, in.Task)
	if err != nil {
		return taskDetail{}, err
	}
	exit, err := exitOf(ctx, r, task)
	detail := taskDetail{taskRow: c.taskRow(task, exit), Node: task.Node, User: task.User}
	if err != nil || detail.Status == pve.TaskOK {
		return detail, err
	}
	log, err := pve.Digest(ctx, r, task)
	if detail.Warnings, detail.LogTail = log.Warnings, log.LogTail; err != nil {
		detail.Skipped = []schema.Skipped{schema.Skip("log", err)}
	}
	return detail, nil
}

func planTaskStop(ctx context.Context, r pve.Reader, in taskInput) (plan schema.Plan[pve.UPID], err error) {
	c, task, object, err := findTask(ctx, r, in.Task)
	if err != nil {
		return plan, err
	}
	exit, err := exitOf(ctx, r, task)
	if err == nil && exit != "" {
		err = schema.Errorf(schema.Conflict, "the task has ended already, with: %s", exit)
	}
	if err == nil && task.User != r.TokenID() {
		err = c.may.Need(pve.Path("nodes", task.Node), "Sys.Modify")
	}
	return schema.Plan[pve.UPID]{
		Summary: fmt.Sprintf("Abort the %s task for %s, which %s began on %s at %s", task.Type, object.Name, task.User, task.Node, stamp(task.Started)),
		Unseen:  []string{"How far the task has come is unknown. It may leave a guest that it works on locked, paused or stopped."},
		Objects: []schema.Object{object}, Data: task,
	}, err
}

type taskStopped struct {
	Changed   bool   `json:"changed"`
	Task      string `json:"task"`
	EndedWith string `json:"ended_with"`
}

func stopTask(ctx context.Context, c *pve.Client, task pve.UPID) (taskStopped, error) {
	if _, err := c.Send(ctx, http.MethodDelete, task.Path(), nil); err != nil {
		return taskStopped{}, err
	}
	exit, err := pve.Await(ctx, c, task)
	if err != nil {
		err = schema.Errorf(schema.Unavailable, "the task was told to stop, and its end was not seen: %s", schema.AsError(err).Message)
	}
	return taskStopped{pve.Standing(exit) == pve.TaskFailed, task.Text, exit}, err
}
