// Tallyhand is labhand with one change, which adds a line to a file, so that a test can count how
// often it ran. With TALLY_DIE_AT=N it is killed at its Nth step: each look at the state's clock,
// the plan, and either side of the change.
package main

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"labhand/backends/machine"
	"labhand/internal/cli"
	"labhand/internal/config"
	"labhand/internal/state"
	"labhand/schema"
)

type tally struct {
	file string
	left atomic.Int64
}

func (t *tally) step() {
	if t.left.Add(-1) == 0 {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		time.Sleep(time.Minute)
	}
}

type input struct {
	Name   string `json:"name" arg:"required"`
	Until  string `json:"until" help:"A file that the change waits for"`
	Undone bool   `json:"undone" help:"Give an undo"`
}

type result struct {
	Changed bool         `json:"changed"`
	Undo    *schema.Call `json:"undo"`
}

func plan(_ context.Context, t *tally, in input) (schema.Plan[input], error) {
	t.step()
	return schema.Plan[input]{Summary: "Add " + in.Name, Objects: []schema.Object{{Name: in.Name}}, Data: in}, nil
}

func add(_ context.Context, t *tally, in input) (result, error) {
	t.step()
	file, err := os.OpenFile(t.file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return result{}, err
	}
	defer file.Close()
	_, err = file.WriteString(in.Name + "\n")
	t.step()
	for ; in.Until != ""; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(in.Until); err == nil {
			break
		}
	}
	if in.Undone {
		return result{true, schema.Undo("tally_add", "name", "un"+in.Name)}, err
	}
	return result{Changed: true}, err
}

func main() {
	os.Exit(cli.Main(func() cli.Catalogue {
		return cli.Catalogue{Sections: []any{machine.DefaultSection()}, Modules: modules}
	}))
}

func modules(cfg *config.Config, store *state.Store) []*schema.Module {
	t := &tally{file: filepath.Join(filepath.Dir(cfg.Files[0]), "tally")}
	steps, _ := strconv.ParseInt(os.Getenv("TALLY_DIE_AT"), 10, 64)
	t.left.Store(steps)
	store.Now = func() time.Time { t.step(); return time.Now() }

	m := schema.NewModule[*tally, *tally]("tally", "")
	m.AddTarget("tally", "", schema.TargetConfig{}, func() (*tally, *tally, error) { return t, t, nil })
	schema.Read(m, "tally_ping", "Do nothing.", func(context.Context, *tally, struct{}) (result, error) { return result{}, nil })
	schema.Write(m, "tally_add", "Add a line.", plan, add)
	schema.Critical(m, "tally_force", "Add a line.", plan, add)
	// A file named problem beside the tally is one.
	schema.Problems(m, "tally_ping", func(context.Context, *tally) (report schema.Report, _ error) {
		if facts, err := os.ReadFile(filepath.Join(filepath.Dir(t.file), "problem")); err == nil {
			report.Problems = []schema.Problem{{Severity: schema.SeverityCritical, Kind: "pool", Name: "tank", Facts: string(facts)}}
		}
		return report, nil
	})
	schema.Survey(m, "tally_ping", func(context.Context, *tally) (schema.Report, error) {
		used := schema.Sample{Kind: "disk", Object: schema.Object{Name: "/tank"}, Metric: schema.DiskUsedGB, Value: 40, Capacity: 100}
		return schema.Report{Samples: []schema.Sample{used}}, nil
	})
	return []*schema.Module{m.Module}
}
