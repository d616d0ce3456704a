package monitor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"labhand/internal/config"
	"labhand/internal/e2e/rig"
	"labhand/internal/gate"
	"labhand/internal/gate/gatetest"
	"labhand/internal/lab"
	"labhand/internal/look"
	"labhand/internal/monitor"
	"labhand/internal/notify"
	"labhand/schema"
)

// host is a backend whose containers, disk and reachability a test sets.
type host struct {
	sync.Mutex
	broken   map[string]schema.Severity
	stopped  bool // web is
	env      map[string]string
	usedGB   float64
	down     bool
	hangs    bool
	surveyed int
}

func (h *host) set(change func()) {
	h.Lock()
	defer h.Unlock()
	change()
}

func (h *host) answer(ctx context.Context, report func() schema.Report) (schema.Report, error) {
	h.Lock()
	r, down, hangs := report(), h.down, h.hangs
	h.Unlock()
	if hangs {
		<-ctx.Done()
		return r, ctx.Err()
	} else if down {
		return r, schema.Errorf(schema.Unavailable, "no route to host")
	}
	return r, nil
}

func module(hosts map[string]*host) *schema.Module {
	type input struct {
		Name string `json:"name" arg:"required,name"`
	}
	type changed struct {
		Changed bool `json:"changed"`
	}
	web := schema.Object{Name: "web", Groups: []string{"shop"}}
	m := schema.NewModule[*host, *host]("box", "host")
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		m.AddTarget(name, "", schema.TargetConfig{}, func() (*host, *host, error) { return hosts[name], hosts[name], nil })
	}
	for _, name := range []string{"box_list", "box_logs"} {
		schema.Read(m, name, "Read.", func(context.Context, *host, input) (changed, error) { return changed{}, nil })
	}
	schema.Write(m, "box_debug", "Change.", func(context.Context, *host, input) (schema.Plan[int], error) {
		return schema.Plan[int]{Summary: "Debug web", Objects: []schema.Object{web}}, nil
	}, func(_ context.Context, h *host, _ int) (changed, error) {
		h.set(func() { h.env["LOG_LEVEL"] = "trace" })
		return changed{true}, nil
	}).Auto()
	schema.Problems(m, "box_list", func(ctx context.Context, h *host) (schema.Report, error) {
		return h.answer(ctx, func() (r schema.Report) {
			for _, name := range slices.Sorted(maps.Keys(h.broken)) {
				r.Problems = append(r.Problems, schema.Problem{Severity: h.broken[name], Kind: "container", Name: name, Facts: "crashed", Next: []schema.Call{schema.Next("box_logs", "name", name)}})
			}
			return r
		})
	})
	schema.Survey(m, "box_list", func(ctx context.Context, h *host) (schema.Report, error) {
		return h.answer(ctx, func() schema.Report {
			h.surveyed++
			return schema.Report{
				Samples: []schema.Sample{
					{Kind: "disk", Object: schema.Object{Name: "/data"}, Metric: schema.DiskUsedGB, Value: h.usedGB, Capacity: 100},
					{Kind: "container", Object: web, Metric: schema.CPUSeconds, Value: float64(30 * h.surveyed)},
				},
				Listed: []string{"container"},
				Facts: []schema.Fact{{
					Kind: "container", Object: web, Settings: map[string]string{"LOG_LEVEL": h.env["LOG_LEVEL"]}, Hidden: map[string]string{"PASSWORD": h.env["PASSWORD"]},
				}},
			}
		})
	})
	schema.Logs(m, "box_logs", func(_ context.Context, _ *host, q schema.Question) (r schema.Report, _ error) {
		if slices.Contains(q.Names, "web") {
			r.Objects, r.Lines = []schema.Object{web}, []schema.Event{{Name: "web", What: "out of cheese"}, {Name: "web", What: "starting"}}
		}
		return r, nil
	})
	schema.Presences(m, "box_list", func(ctx context.Context, h *host, _ []string) ([]schema.Presence, error) {
		r, err := h.answer(ctx, func() (r schema.Report) {
			if schema.TargetOf(ctx) == "nas" {
				r.Presences = []schema.Presence{{Expected: "web", Kind: "container", Object: web, Up: !h.stopped && h.broken["web"] == "", State: "stopped"}}
			}
			return r
		})
		return r.Presences, err
	})
	return m.Module
}

// world is two hosts, a webhook and a clock. Each look is a new process.
type world struct {
	*testing.T
	nas, pi     *host
	dir, config string
	clock       time.Time
	// frozen has calls go by the clock too, and not only looks.
	frozen bool

	mu      sync.Mutex
	heard   []string
	beats   int
	refuses bool
}

func newWorld(t *testing.T, monitor, rest string) *world {
	w := &world{T: t, dir: t.TempDir(), clock: time.Now().Add(-20 * time.Minute)}
	for _, h := range []**host{&w.nas, &w.pi} {
		*h = &host{broken: map[string]schema.Severity{}, env: map[string]string{"LOG_LEVEL": "info", "PASSWORD": "first-s3cret"}, usedGB: 50}
	}
	hook := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		defer w.mu.Unlock()
		var body struct {
			Event, Message string
			Problems       []look.Row
		}
		switch {
		case r.URL.Path == "/beat":
			w.beats++
		case w.refuses || json.NewDecoder(r.Body).Decode(&body) != nil:
			out.WriteHeader(http.StatusBadGateway)
		case strings.Contains(body.Message, "flapping"):
			w.heard = append(w.heard, "flapping")
		default:
			w.heard = append(w.heard, strings.Join(append([]string{body.Event}, schema.Each(body.Problems, func(r look.Row) string { return r.Name })...), " "))
		}
	}))
	t.Cleanup(hook.Close)
	w.config = fmt.Sprintf("notify: [{type: webhook, url: %[1]s}]\nmonitor: {heartbeat: %[1]s/beat, %s}\n%s", hook.URL, monitor, rest)
	return w
}

func (w *world) gate(more string) *gate.Gate {
	g := gatetest.Build(w.T, w.dir, w.config+"\n"+more, func(cfg *config.Config) []*schema.Module {
		return []*schema.Module{lab.New(cfg), module(map[string]*host{"nas": w.nas, "pi": w.pi})}
	})
	if notify.Attach(g); w.frozen {
		g.Store.Now = func() time.Time { return w.clock }
	}
	return g
}

// look takes n looks, a minute apart, and checks what the webhook hears of them.
func (w *world) look(n int, want ...string) {
	w.Helper()
	for range n {
		w.clock = w.clock.Add(time.Minute)
		g := w.gate("")
		g.Store.Now = func() time.Time { return w.clock }
		if _, err := monitor.Once(w.Context(), g); err != nil {
			w.Fatal(err)
		}
	}
	if got := w.take(); !slices.Equal(got, want) {
		w.Fatalf("the webhook heard %q, want %q", got, want)
	}
}

func (w *world) take() (heard []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	heard, w.heard = w.heard, nil
	return heard
}

// call is a tool's reply under some more config.
func (w *world) call(config, tool, arguments string, profiles ...string) rig.Reply {
	view, err := w.gate(config).View(gate.Grant{Profiles: profiles})
	if err != nil {
		w.Fatal(err)
	}
	reply := view.Call(w.Context(), gate.Call{Caller: "ann", Tool: tool, Arguments: []byte(arguments)})
	return rig.ReplyOf(reply.Result, reply.Err)
}
