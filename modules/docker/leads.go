package docker

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/leads"
	"labhand/schema"
)

// A problem is looked into in one order: the container's log and its setup, whichever tells more
// first, and then its stack's files. Each tool suggests what comes after it first.

// logTellsMost reports whether the program ended by itself, and so has usually said why.
func (s status) logTellsMost() bool {
	return s.crashed || strings.HasPrefix(s.Problem, "restart loop") && !strings.Contains(s.Problem, "OOM") ||
		s.severity == schema.SeverityWarning && s.State == "running" && strings.Contains(s.Problem, " restarts, the last ")
}

// firstCalls are a container's log and its setup, in that order or the other.
func (s status) firstCalls(name string) []schema.Call {
	calls := []schema.Call{schema.Next("docker_inspect", "container", name), schema.Next("docker_logs", "container", name)}
	if s.logTellsMost() {
		slices.Reverse(calls)
	}
	return calls
}

// callsAfter lists the calls that come after a tool's, and then the one that came before.
func callsAfter(tool string, c container.InspectResponse, s status) []schema.Call {
	calls := s.firstCalls(c.Name)
	if s.Problem == "" {
		slices.Reverse(calls) // whoever has no row to go by starts with the log
	}
	if stack := c.Config.Labels[stackLabel]; stack != "" {
		calls = append(calls, schema.Next("docker_stack_config", "stack", stack))
	}
	at := slices.IndexFunc(calls, func(call schema.Call) bool { return call.Tool == tool })
	return slices.Concat(calls[at+1:], calls[:at])
}

func inspectLeads(ctx context.Context, r reader, c container.InspectResponse, d containerDetail) schema.Leads {
	if d.Problem == "" {
		return schema.Leads{}
	}
	calls := callsAfter("docker_inspect", c, d.status)
	switch {
	case strings.HasPrefix(d.Problem, "failed to start"):
		// The program never ran, so its log has nothing on this.
		calls = slices.Concat(r.Leads(ctx, c).FromLog(ctx, []string{rootCause(d.Error)}), schema.Where(calls, func(call schema.Call) bool { return call.Tool != "docker_logs" }))
	case strings.HasPrefix(d.Problem, "cut off") && d.NetworkOf != "":
		calls = slices.Insert(calls, 0, schema.Next("docker_inspect", "container", d.NetworkOf))
	}
	return schema.Suggest(ctx, calls...)
}

// logLeads follows what a container's newest lines complain of.
func logLeads(ctx context.Context, r reader, c container.InspectResponse, rows []logRow) schema.Leads {
	s := statusOf(ctx, r, c)
	var lines []string
	var troubles []leads.Trouble
	for _, row := range rows[max(0, len(rows)-leads.RecentLines):] {
		// What a container complained of before it came up has been dealt with.
		if s.Problem != "" || !row.Time.Before(s.started) {
			lines, troubles = append(lines, row.Text), append(troubles, leads.TroubleOf(row.Text))
		}
	}
	calls := r.Leads(ctx, c).FromLog(ctx, lines)
	if !c.HostConfig.NetworkMode.IsHost() {
		calls = schema.Where(calls, func(call schema.Call) bool { return call.Tool != "host_ports" && call.Tool != "lab_find" }) // its ports are its own
	}
	switch onward := callsAfter("docker_logs", c, s); {
	case slices.Contains(troubles, leads.Denied) || slices.Contains(troubles, leads.ReadOnly):
		// That has the account, and each mount's owner, mode and whether it is read-only.
		calls = slices.Concat([]schema.Call{schema.Next("docker_inspect", "container", c.Name)}, calls, onward)
	case slices.Contains(troubles, leads.NoConnection):
		calls = slices.Concat(ailingPeers(ctx, r, c), onward, []schema.Call{schema.Next("docker_networks")}, calls)
	case s.Problem != "":
		calls = append(calls, onward...)
	default:
		calls = append(calls, onward[0])
	}
	return schema.Suggest(ctx, calls...)
}

// ailingPeers looks at the containers of the same stack that c may be failing to reach.
func ailingPeers(ctx context.Context, r reader, c container.InspectResponse) (calls []schema.Call) {
	all, _ := containersOf(ctx, r) // the other leads stand
	stack := c.Config.Labels[stackLabel]
	peers := schema.Where(all, func(peer container.Summary) bool {
		return stack != "" && peer.Labels[stackLabel] == stack && peer.ID != c.ID && schema.Permits(ctx, objectOf(nameOf(peer), peer.ID, peer.Labels)) == nil
	})
	statuses, _ := statusesOf(ctx, r, peers)
	for i, s := range statuses {
		if s.Problem != "" || s.State != "running" && !hasFinished(ctx, r, peers[i]) {
			calls = append(calls, s.firstCalls(nameOf(peers[i]))[0])
		}
	}
	return calls
}

// hasFinished reports whether a container has done its work and ended, as a migration does.
func hasFinished(ctx context.Context, r reader, listed container.Summary) bool {
	c, err := r.Inspect(ctx, listed.ID)
	if err != nil {
		return false
	}
	policy := c.HostConfig.RestartPolicy
	return c.State.Status == container.StateExited && c.State.ExitCode == 0 && !policy.IsAlways() && !policy.IsUnlessStopped() && !r.StoppedByUser(ctx, c.ID)
}

// stackLeads reads the files of a stack that does not load, beginning with any that the error names.
func stackLeads(ctx context.Context, d stackDetail) schema.Leads {
	var named, others []schema.Call
	for _, file := range d.Files {
		switch read := schema.Next("host_file_read", "path", file.Path); {
		case file.Text == "": // it is missing, or may not be read
		case strings.Contains(d.Error, path.Base(file.Path)):
			named = append(named, read)
		default:
			others = append(others, read)
		}
	}
	return schema.Suggest(ctx, append(named, others...)...)
}
