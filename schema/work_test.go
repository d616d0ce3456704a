package schema_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"labhand/schema"
)

func TestWorkThatHangsCostsOnlyItsOwnTool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		mount := make(chan struct{})
		m := schema.NewModule[int, int]("test", "")
		m.AddTarget("a", "", schema.TargetConfig{Concurrency: 1}, func() (int, int, error) { return 0, 0, nil })
		schema.Read(m, "hangs", "", func(context.Context, int, struct{}) (row, error) {
			started.Add(1)
			<-mount
			return row{}, nil
		})
		schema.Read(m, "works", "", func(context.Context, int, struct{}) (row, error) { return row{}, nil })
		read := func(tool *schema.Tool) error {
			args, err := tool.Decode([]byte("{}"), time.Now())
			if err == nil {
				_, err = tool.Read(t.Context(), args)
			}
			return err
		}
		var err error
		for range 50 {
			if err = read(m.Tools[0]); err == nil {
				t.Fatal("it did not hang")
			}
			if err := read(m.Tools[1]); err != nil {
				t.Fatal(err)
			}
		}
		if started.Load() != 32 || !strings.Contains(err.Error(), "still not ended") {
			t.Errorf("%d runs piled up, and the last call gave %v", started.Load(), err)
		}
		close(mount)
		if synctest.Wait(); read(m.Tools[0]) != nil {
			t.Error("the tool did not recover")
		}
	})
}
