package docker

import "testing"

func TestATCPAddressIsCompletedAsDockerDoes(t *testing.T) {
	for url, want := range map[string]string{"tcp://:2377": "localhost:2377", "tcp://": "localhost:2375", "nas": "nas:2375", "tcp://nas:1/": "nas:1"} {
		if at, err := new(Engine).endpoint(url, nil); err != nil || at.address != want {
			t.Errorf("%s: got %v, %v", url, at, err)
		}
	}
}
