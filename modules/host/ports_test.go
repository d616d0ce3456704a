package host

import (
	"context"
	"testing"

	"labhand/backends/linux"
	"labhand/schema"
)

// failingEngine is a host with no sockets, whose engine fails.
type failingEngine struct {
	reader
	err error
}

func (failingEngine) Listeners(context.Context) ([]linux.Listener, bool, error) {
	return nil, true, nil
}

func (f failingEngine) Published(context.Context) ([]published, error) { return nil, f.err }

func TestAnEngineThatHangsMayHoldPorts(t *testing.T) {
	for code, skipped := range map[schema.Code]int{schema.Timeout: 1, schema.Denied: 1, schema.Unavailable: 0} {
		list, err := listPorts(t.Context(), failingEngine{err: schema.Errorf(code, "no list")}, portsInput{})
		if err != nil || len(list.Skipped) != skipped {
			t.Errorf("%s: got %v and %v", code, list.Skipped, err)
		}
	}
}
