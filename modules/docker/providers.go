package docker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

func findProblems(ctx context.Context, r reader) (schema.Report, error) {
	list, err := containersOf(ctx, r)
	if err != nil {
		return schema.Report{}, err
	}
	type finder func(context.Context, reader, []container.Summary) schema.Report
	// Where two speak of the same aspect of a container, the first knows more.
	finders := []finder{leftDown, containerProblems, stackProblems, logProblems, memoryProblems}
	parts, errs := schema.Map(ctx, len(finders), finders, func(ctx context.Context, find finder) (schema.Report, error) { return find(ctx, r, list), nil })
	report, told := schema.Report{Healthy: map[string]int{}}, map[[3]string]bool{}
	stackOf := map[string]string{}
	for _, c := range list {
		stackOf[nameOf(c)] = c.Labels[stackLabel]
	}
	for _, part := range parts {
		maps.Copy(report.Healthy, part.Healthy)
		report.Skipped = append(report.Skipped, part.Skipped...)
		for _, p := range part.Problems {
			if key := [3]string{p.Kind, p.Name, p.Aspect}; !told[key] {
				p.Group = stackOf[p.Name]
				told[key], report.Problems = true, append(report.Problems, p)
			}
		}
	}
	return report, cmp.Or(errs...)
}

func stackProblems(ctx context.Context, r reader, list []container.Summary) schema.Report {
	stacks := stacksOf(list)
	faults, skipped := look(ctx, r, stacks)
	report := schema.Report{Skipped: skipped}
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		if faults[name] != "" {
			report.Problems = append(report.Problems, schema.Problem{
				Severity: schema.SeverityWarning, Kind: "stack", Name: name, Facts: "its files don't load: " + schema.Cut(faults[name], 200),
				Next: slices.Concat(
					[]schema.Call{schema.Next("docker_stack_config", "stack", name), schema.Next("docker_stacks", "stack", name)},
					schema.Each(stacks[name].project.Files, func(file string) schema.Call { return schema.Next("host_file_read", "path", file) }),
				),
			})
		}
	}
	return report
}

func containerProblems(ctx context.Context, r reader, list []container.Summary) schema.Report {
	statuses, skipped := statusesOf(ctx, r, list)
	report := schema.Report{Skipped: skipped, Healthy: map[string]int{"containers": 0}}
	for i, s := range statuses {
		name := nameOf(list[i])
		if s.Problem != "" {
			next := append(s.firstCalls(name), schema.Next("docker_containers", "name", name))
			report.Problems = append(report.Problems, schema.Problem{Severity: s.severity, Kind: "container", Name: name, Facts: s.Problem, Next: next})
		} else if s.State == "running" && !s.unread {
			report.Healthy["containers"]++
		}
	}
	return report
}

// inventory lists all that a rule could name.
func inventory(ctx context.Context, r reader) ([]schema.Object, error) {
	all, err := containersOf(ctx, r)
	if err != nil {
		return nil, err
	}
	objects := objectsOf(all)
	stacks, stacksErr := allStacks(ctx, r, all)
	for _, name := range slices.Sorted(maps.Keys(stacks)) {
		objects = append(objects, schema.Object{Name: name})
	}
	volumes, _, volumesErr := r.Volumes(ctx)
	for _, v := range volumes {
		objects = append(objects, objectOf(v.Name, v.CreatedAt, v.Labels))
	}
	networks, networksErr := r.Networks(ctx)
	for _, n := range networks {
		objects = append(objects, objectOf(n.Name, n.ID, n.Labels))
	}
	images, imagesErr := r.Images(ctx)
	for _, i := range images {
		objects = append(objects, imageRow{ID: shortID(i.ID), Tags: tagsOf(i.RepoTags), fullID: i.ID}.object())
		for _, tag := range tagsOf(i.RepoTags) {
			if named, err := reference.ParseDockerRef(tag); err == nil {
				objects = append(objects, pulledAs(named))
			}
		}
	}
	return objects, cmp.Or(stacksErr, volumesErr, networksErr, imagesErr)
}

func findMatches(ctx context.Context, r reader, query string) (schema.Report, error) {
	list, err := containersOf(ctx, r)
	var report schema.Report
	if err != nil {
		return report, err
	}
	for _, c := range list {
		if why, exact := matchContainer(c, query); why != "" {
			name := nameOf(c)
			report.Matches = append(report.Matches, schema.Match{
				Kind: "container", Name: name, Exact: exact, Facts: why + ", " + string(c.State),
				Next: []schema.Call{schema.Next("docker_inspect", "container", name), schema.Next("docker_containers", "name", name)},
			})
		}
	}
	stacks, err := allStacks(ctx, r, list)
	if err != nil {
		report.Skipped = append(report.Skipped, schema.Skip("stacks that are down", err))
	}
	for _, name := range schema.Where(slices.Sorted(maps.Keys(stacks)), func(name string) bool { return schema.Contains(name, query) }) {
		members := stacks[name].members
		report.Matches = append(report.Matches, schema.Match{
			Kind: "stack", Name: name, Exact: strings.EqualFold(name, query), Facts: cmp.Or(when(len(members) == 0, "down"), schema.Count(len(members), "container")),
			Next: []schema.Call{schema.Next("docker_stacks", "stack", name), schema.Next("docker_containers", "name", name)},
		})
	}
	return report, nil
}

// matchContainer says why a container answers to a name, id, image, port, IP or MAC, if it does.
func matchContainer(c container.Summary, query string) (why string, exact bool) {
	if port, err := strconv.ParseUint(strings.TrimPrefix(query, ":"), 10, 16); err == nil && port > 0 {
		if ports := portsOf(schema.Where(c.Ports, func(p container.PortSummary) bool { return uint64(p.PublicPort) == port })); len(ports) > 0 {
			return "publishes " + strings.Join(ports, " "), true
		}
		if slices.ContainsFunc(c.Ports, func(p container.PortSummary) bool { return uint64(p.PrivatePort) == port }) {
			return fmt.Sprintf("has port %d inside", port), false
		}
	}
	if c.NetworkSettings != nil {
		address, _ := netip.ParseAddr(query)
		for _, name := range slices.Sorted(maps.Keys(c.NetworkSettings.Networks)) {
			endpoint := c.NetworkSettings.Networks[name]
			if endpoint != nil && (address.IsValid() && (endpoint.IPAddress == address || endpoint.GlobalIPv6Address == address) ||
				len(endpoint.MacAddress) > 0 && strings.EqualFold(endpoint.MacAddress.String(), strings.ReplaceAll(query, "-", ":"))) {
				return fmt.Sprintf("has %s on the network %s", cmp.Or(addressText(address), query), name), true
			}
		}
	}
	image, _, _ := strings.Cut(c.Image[strings.LastIndexByte(c.Image, '/')+1:], ":")
	switch name := nameOf(c); {
	case strings.EqualFold(name, query), hasID(c.ID, query):
		return "image " + imageName(c.Image), true
	case schema.Contains(name, query), schema.Contains(image, query), c.Image == query:
		return "image " + imageName(c.Image), false
	default:
		return "", false
	}
}
