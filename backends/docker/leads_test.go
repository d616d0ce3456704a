package docker

import (
	"testing"

	"github.com/moby/moby/api/types/container"
)

func TestAContainersPathLeadsThroughItsInnermostMount(t *testing.T) {
	mounts := []container.MountPoint{
		{Source: "/srv/one.conf", Destination: "/config/one.conf"}, {Source: "/srv/app", Destination: "/config"}, {Destination: "/config/tmp"},
	}
	for file, want := range map[string]string{
		"/config": "/srv/app", "/config/a/b": "/srv/app/a/b", "/config/one.conf": "/srv/one.conf",
		"/config/tmp/x": "", "/configs/a": "", "/config/../etc/passwd": "",
	} {
		if got := onHost(mounts, file); got != want {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}
