package docker

import (
	"context"
	"path"
	"strings"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/leads"
)

// Leads finds on the host the files that a container names, through its mounts.
func (e *Engine) Leads(ctx context.Context, c container.InspectResponse) leads.Finder {
	mounts := c.Mounts
	if e.reachFiles(ctx) != nil {
		mounts = nil
	}
	return leads.Finder{Machine: e.host.Machine, OnHost: func(file string) string { return onHost(mounts, file) }}
}

func onHost(mounts []container.MountPoint, file string) (found string) {
	innermost := ""
	for _, m := range mounts {
		rest, under := strings.CutPrefix(path.Clean(file)+"/", strings.TrimSuffix(m.Destination, "/")+"/")
		if under && len(m.Destination) > len(innermost) {
			if innermost, found = m.Destination, ""; path.IsAbs(m.Source) {
				found = path.Join(m.Source, rest)
			}
		}
	}
	return found
}
