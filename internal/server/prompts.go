package server

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"labhand/internal/gate"
	"labhand/schema"
)

// playbook is an MCP prompt. A caller gets only the steps whose tool it has, and none without the first.
type playbook struct {
	name, description string
	steps             []playStep
	end               string
}

// playStep's text has %s for its tool.
type playStep struct{ tool, text string }

func playbooks() []playbook {
	return []playbook{
		{"triage", "Find what is broken, and why.", []playStep{
			{"lab_overview", "Call %s. Take its worst row, and make the call under next. Follow next until you can name the cause."},
			{"lab_timeline", "If the cause is unclear, call %s to see what changed just before."},
			{"lab_logs", "To find where else an error shows, search for its text with %s."},
			{gate.PlanTool, "If the repair has several steps, ask for them all at once with %s, and give your reason."},
		}, "Tell me the cause, the evidence for it, and the repair. Change nothing that the cause does not call for."},
		{"maintenance", "Find what needs updating or cleaning, and propose it.", []playStep{
			{"lab_overview", "Call %s. If something is broken, stop and tell me."},
			{"host_backups", "Check with %s that the backups are fresh."},
			{"pve_backup_coverage", "Check with %s that each guest has a backup."},
			{"host_updates", "List the waiting packages with %s."},
			{"pve_node_updates", "List each node's waiting packages with %s."},
			{"docker_image_updates", "List newer images with %s."},
			{"docker_disk_usage", "See with %s what could be freed."},
			{gate.PlanTool, "Ask for the changes together with %s, snapshots and backups first, and give your reason."},
		}, "Tell me what is due, security updates first, and what you have asked for."},
		{"morning-report", "Say what happened overnight, and what needs me today.", []playStep{
			{"lab_overview", "Call %s for what is wrong now."},
			{"lab_timeline", "Call %s for the last day's crashes and changes."},
			{"host_backups", "Check last night's backups with %s."},
			{"pve_backup_coverage", "Check the guests' backups with %s."},
			{"lab_trend", "For a disk that is filling, get the days left from %s."},
		}, "Change nothing. Report in at most ten lines, worst first, and say what could not be checked."},
	}
}

func (p playbook) text(view *gate.View) string {
	var lines []string
	for i, step := range schema.Where(p.steps, func(s playStep) bool { return view.Tool(s.tool) != nil }) {
		lines = append(lines, fmt.Sprintf("%d. "+step.text, i+1, step.tool))
	}
	if view.Tool(gate.CallTool) != nil {
		lines = append(lines, "Run a tool that is not in your list with "+gate.CallTool+".")
	}
	return strings.Join(append(lines, p.end), "\n")
}

func (g gated) playbooks() ([]playbook, *gate.View, error) {
	client, err := g.client()
	if err != nil {
		return nil, nil, err
	}
	return schema.Where(playbooks(), func(p playbook) bool { return client.View.Tool(p.steps[0].tool) != nil }), client.View, nil
}

func (g gated) prompts(context.Context) ([]*mcp.Prompt, error) {
	all, _, err := g.playbooks()
	prompts := []*mcp.Prompt{} // not null
	for _, p := range all {
		prompts = append(prompts, &mcp.Prompt{Name: p.name, Description: p.description})
	}
	return prompts, err
}

func (g gated) prompt(_ context.Context, name string) (*mcp.GetPromptResult, error) {
	all, view, err := g.playbooks()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(p playbook) bool { return p.name == name })
	if i < 0 {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("no prompt named %q", schema.Cut(name, 40))}
	}
	return &mcp.GetPromptResult{Description: all[i].description, Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: all[i].text(view)}}}}, nil
}
