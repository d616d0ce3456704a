package docker

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/machine"
	"labhand/backends/machine/machinetest"
)

// The containers and the log are from the lab's VM: see internal/e2e/vmsuite.
func TestTheKernelKnowsBetterHowAContainerEnded(t *testing.T) {
	captured, err := os.ReadFile("testdata/vm-endings.txt")
	if err != nil {
		t.Fatal(err)
	}
	containers, log, _ := strings.Cut(string(captured), "\n\n")
	host := &machinetest.Recording{Runs: map[string]machinetest.Run{machine.Quote("sh", "-c", readKernelLog): {Stdout: log}}}
	got := map[string]Ending{}
	for line := range strings.Lines(containers) {
		var c container.InspectResponse
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		got[c.Name] = new(kernelLog).ending(t.Context(), host, c)
	}
	if want := (map[string]Ending{"/child": {}, "/limit": {OOM: true}, "/host": {OOM: true, HostOOM: true}, "/left": {WithHost: true}}); !maps.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
