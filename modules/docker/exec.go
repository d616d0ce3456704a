package docker

import (
	"bytes"
	"context"
	"fmt"

	"labhand/backends/machine"
	"labhand/schema"
)

const maxExecOutput = 256 << 10

type execInput struct {
	containerInput
	Command []string `json:"command" arg:"required" max:"256" help:"The program, then each argument"`
}

type execution struct {
	subject
	argv []string
}

type executed struct {
	Changed      bool   `json:"changed" help:"Always true: what a command changes can't be known"`
	ExitCode     int    `json:"exit_code"`
	Stdout       string `json:"stdout"`
	Stderr       string `json:"stderr"`
	DroppedBytes int    `json:"dropped_bytes,omitempty" help:"Output past the first 256 KB of each stream"`
}

func planExec(ctx context.Context, r reader, in execInput) (plan schema.Plan[execution], err error) {
	c, err := findRunning(ctx, r, in.Container)
	if err != nil {
		return plan, err
	}
	return schema.Plan[execution]{
		Summary: fmt.Sprintf("Run in %s: %s", described(c), machine.Quote(schema.RedactorOf(ctx).WithEnv(c.Config.Env).Args(in.Command)...)),
		Objects: []schema.Object{objectOf(c.Name, c.ID, c.Config.Labels)}, Data: execution{subject{c.Name, c.ID}, in.Command},
	}, nil
}

func execute(ctx context.Context, e backend, x execution) (executed, error) {
	c, err := e.Inspect(ctx, x.id)
	if err != nil {
		return executed{}, schema.Unsent(err)
	}
	var stdout, stderr head
	code, err := e.Exec(ctx, x.id, x.argv, &stdout, &stderr)
	clean := redactorFor(ctx, c)
	return executed{true, code, clean(string(stdout.kept)), clean(string(stderr.kept)), stdout.dropped + stderr.dropped}, err
}

// head keeps the start of a stream, and lets the rest go by so that the command can finish.
type head struct {
	kept    []byte
	dropped int
}

func (h *head) Write(p []byte) (int, error) {
	if h.dropped > 0 {
		h.dropped += len(p)
	} else if h.kept = append(h.kept, p...); len(h.kept) > maxExecOutput {
		// Half a word could be half a secret, which redaction would not know.
		end := bytes.LastIndexAny(h.kept[:maxExecOutput], " \n") + 1
		h.kept, h.dropped = h.kept[:end], len(h.kept)-end
	}
	return len(p), nil
}
