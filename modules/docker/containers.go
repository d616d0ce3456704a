package docker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

type containersInput struct {
	Name         string `json:"name" help:"Part of a name, or a glob"`
	State        string `json:"state" enum:"running,exited,restarting,paused,created,dead"`
	Stack        string `json:"stack" arg:"name"`
	OnlyProblems bool   `json:"only_problems"`
}

type containerRow struct {
	Name  string `json:"name"`
	Image string `json:"image"`
	status
	Stack string   `json:"stack,omitempty"`
	Ports []string `json:"ports,omitempty" help:"Published ports, as [address:]host:container[/udp]"`
}

func listContainers(ctx context.Context, r reader, in containersInput) (schema.Page[containerRow], error) {
	all, err := containersIn(ctx, r, in.Stack)
	if err != nil {
		return schema.Page[containerRow]{}, err
	}
	// A container that is up may have changed its state by the time it is inspected, as in a restart loop.
	shifting := isUpState(container.ContainerState(in.State))
	list := schema.Where(all, func(c container.Summary) bool {
		return schema.Matches(schema.Text(ctx, nameOf(c)), in.Name) && (in.State == "" || in.State == string(c.State) || shifting && isUp(c))
	})
	// Unless their verdicts choose the rows, only those on the page need one.
	from, to := 0, len(list)
	if !shifting && !in.OnlyProblems {
		from, to = schema.Shown(ctx, len(list))
	}
	judged, skipped := statusesAmong(ctx, r, list[from:to], all)
	statuses := slices.Concat(make([]status, from), judged, make([]status, len(list)-to))
	var rows []containerRow
	for i, c := range list {
		if s := statuses[i]; (!shifting || in.State == s.State) && (!in.OnlyProblems || s.Problem != "") {
			rows = append(rows, containerRow{nameOf(c), imageName(c.Image), s, c.Labels[stackLabel], portsOf(c.Ports)})
		}
	}
	return schema.List(rows, skipped...), nil
}

// portsOf writes published ports as Compose does. IPv4 and IPv6 twins are one, and so is a range.
func portsOf(all []container.PortSummary) []string {
	type span struct {
		address, protocol  string
		host, inside, more int
	}
	var spans []span
	for _, p := range all {
		s := span{host: int(p.PublicPort), inside: int(p.PrivatePort)}
		if p.IP.Is6() && !p.IP.IsUnspecified() {
			s.address = "[" + p.IP.String() + "]:"
		} else if p.IP.IsValid() && !p.IP.IsUnspecified() {
			s.address = p.IP.String() + ":"
		}
		if p.Type != "tcp" {
			s.protocol = "/" + p.Type
		}
		if s.host != 0 {
			spans = append(spans, s)
		}
	}
	schema.Sort(spans, func(a, b span) int {
		return cmp.Or(strings.Compare(a.protocol, b.protocol), strings.Compare(a.address, b.address), a.host-b.host, a.inside-b.inside)
	})
	var merged []span
	for _, s := range slices.Compact(spans) {
		if n := len(merged) - 1; n >= 0 {
			if last := merged[n]; s == (span{last.address, last.protocol, last.host + last.more + 1, last.inside + last.more + 1, 0}) {
				merged[n].more++
				continue
			}
		}
		merged = append(merged, s)
	}
	return schema.Each(merged, func(s span) string {
		if s.more > 0 {
			return fmt.Sprintf("%s%d-%d:%d-%d%s", s.address, s.host, s.host+s.more, s.inside, s.inside+s.more, s.protocol)
		}
		return fmt.Sprintf("%s%d:%d%s", s.address, s.host, s.inside, s.protocol)
	})
}
