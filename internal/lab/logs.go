package lab

import (
	"context"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/look"
	"labhand/schema"
)

type logsInput struct {
	Contains string `json:"contains" arg:"required" max:"500" from:"=error"`
	schema.Window
	Stack string `json:"stack"`
	Limit int    `json:"limit" default:"50" min:"1" max:"1000"`
}

type logLine struct {
	Time time.Time `json:"time"`
	look.Place
	Kind   string `json:"kind"`
	Source string `json:"source"`
	Text   string `json:"text"`
}

type logsResult struct {
	schema.Stream[logLine]
	Since time.Time `json:"since"`
}

func logs(ctx context.Context, _ *config.Config, in logsInput) (logsResult, error) {
	if len(gate.ScopeOf(ctx).Sources(schema.TopicLogs)) == 0 {
		return logsResult{}, schema.Absent("no host with Docker or systemd is configured and in this caller's profile")
	}
	in.Window = lastDay(in.Window)
	all := look.Gather(ctx, schema.TopicLogs, schema.Question{Window: in.Window, Query: in.Contains, Group: in.Stack, Limit: in.Limit})
	result, stackExists := logsResult{Since: in.Since}, false
	var stacks []string
	for _, f := range all.Findings {
		result.More, stackExists, stacks = result.More || f.More, stackExists || f.Searched > 0, append(stacks, schema.NamesOf(f.Objects)...)
		for _, line := range f.Lines {
			result.Items = append(result.Items, logLine{line.Time, f.Place, line.Kind, line.Name, line.What})
		}
	}
	if result.Skipped = all.Skipped(); in.Stack != "" && !stackExists && len(result.Skipped) == 0 {
		return result, schema.Missing("stack with containers", in.Stack, stacks)
	}
	schema.Sort(result.Items, func(a, b logLine) int { return b.Time.Compare(a.Time) })
	if len(result.Items) > in.Limit {
		result.Items, result.More = result.Items[:in.Limit], true
	}
	return result, all.Blind()
}
