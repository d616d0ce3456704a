// Package gatetest is a module of things that exist only in memory, for testing what stands between
// callers and tools.
package gatetest

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

// Things is a backend. It starts with web and db in the group app, and with ssh.service.
type Things struct {
	mu      sync.Mutex
	objects map[string]schema.Object
	ran     []string
	// During, if set, runs inside each change and each thing_get. Its error becomes theirs.
	During func(context.Context) error
	// Amend, if set, sees each plan before the gate does. Its error becomes the plan's.
	Amend func(*schema.Plan[string]) error
}

// NewThings returns a backend.
func NewThings() *Things {
	b := &Things{objects: map[string]schema.Object{}}
	b.Put(schema.Object{Name: "web", ID: "id-web", Groups: []string{"app"}})
	b.Put(schema.Object{Name: "db", ID: "id-db", Groups: []string{"app"}, Roles: []string{"postgres"}})
	b.Put(schema.Object{Name: "ssh.service", ID: "id-ssh", Aliases: []string{"ssh"}})
	return b
}

// Put adds a thing, in place of any of that name.
func (b *Things) Put(object schema.Object) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.objects[object.Name] = object
}

// Create makes a thing, in place of any of that name.
func (b *Things) Create(name, id string) { b.Put(schema.Object{Name: name, ID: id}) }

// Ran lists the changes that were made.
func (b *Things) Ran() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.ran, "; ")
}

type input struct {
	Thing string `json:"thing" arg:"required,name" from:"=web"`
	Note  string `json:"note"`
}

func (b *Things) all() []schema.Object {
	b.mu.Lock()
	defer b.mu.Unlock()
	return schema.Each(slices.Sorted(maps.Keys(b.objects)), func(name string) schema.Object { return b.objects[name] })
}

// resolve takes a name, an id, or the group.
func (b *Things) resolve(ctx context.Context, name string) ([]schema.Object, error) {
	found := schema.Where(b.all(), func(o schema.Object) bool { return name == o.ID || slices.Contains(o.Names(), name) })
	if found == nil {
		return nil, schema.Missing("thing", name, schema.NamesOf(b.all())).Hint("Restart one with thing_restart")
	}
	for _, object := range found {
		if err := schema.Touch(ctx, object); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (b *Things) during(ctx context.Context) error {
	if b.During == nil {
		return nil
	}
	return b.During(ctx)
}

type result struct {
	Changed bool         `json:"changed"`
	Name    string       `json:"name"`
	Note    string       `json:"note,omitempty"`
	Undo    *schema.Call `json:"undo"`
}

func get(ctx context.Context, b *Things, in input) (result, error) {
	objects, err := b.resolve(ctx, in.Thing)
	if err != nil {
		return result{}, err
	}
	return result{Name: objects[0].Name, Note: in.Note}, b.during(ctx)
}

func plan(verb string) func(context.Context, *Things, input) (schema.Plan[string], error) {
	return func(ctx context.Context, b *Things, in input) (schema.Plan[string], error) {
		objects, err := b.resolve(ctx, in.Thing)
		summary := verb + " " + strings.Join(schema.NamesOf(objects), ", ")
		p := schema.Plan[string]{Summary: summary, Objects: objects, Stops: verb == "Stop", Data: summary}
		if err == nil && b.Amend != nil {
			err = b.Amend(&p)
		}
		return p, err
	}
}

func apply(ctx context.Context, b *Things, summary string) (result, error) {
	b.mu.Lock()
	b.ran = append(b.ran, summary)
	delete(b.objects, strings.TrimPrefix(summary, "Delete "))
	b.mu.Unlock()
	r := result{Changed: true, Name: summary}
	if name, stopped := strings.CutPrefix(summary, "Stop "); stopped {
		r.Undo = schema.Undo("thing_restart", "thing", name)
	}
	return r, b.during(ctx)
}

// Module has a host for each backend, named a, b and so on.
func Module(backends ...*Things) *schema.Module {
	m := schema.NewModule[*Things, *Things]("things", "host")
	for i, b := range backends {
		m.AddTarget(string(rune('a'+i)), "", schema.TargetConfig{}, func() (*Things, *Things, error) { return b, b, nil })
	}
	schema.Read(m, "thing_list", "List things.", func(ctx context.Context, _ *Things, _ struct{}) (schema.Page[result], error) {
		return schema.List([]result{{Name: "on " + schema.TargetOf(ctx)}}), nil
	})
	schema.Read(m, "thing_get", "Show a thing.", get)
	schema.Write(m, "thing_restart", "Restart a thing.", plan("Restart"), apply)
	schema.Write(m, "thing_stop", "Stop a thing.", plan("Stop"), apply)
	schema.Critical(m, "thing_delete", "Delete a thing.", plan("Delete"), apply)
	schema.Critical(m, "thing_exec", "Run something.", plan("Exec"), apply).Off()
	schema.Inventory(m, "thing_get", func(_ context.Context, b *Things) ([]schema.Object, error) { return b.all(), nil })
	return m.Module
}

// Gate returns a gate with the config in yaml, whose state is in dir. It is closed with the test.
func Gate(tb testing.TB, dir, yaml string, modules ...*schema.Module) *gate.Gate {
	tb.Helper()
	return Build(tb, dir, yaml, func(*config.Config) []*schema.Module { return modules })
}

// Build is Gate for modules that need the config.
func Build(tb testing.TB, dir, yaml string, modules func(*config.Config) []*schema.Module) *gate.Gate {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), config.FileName)
	if err := os.WriteFile(path, []byte(yaml), 0o600); err != nil {
		tb.Fatal(err)
	}
	cfg, err := config.Load(path)
	if err != nil {
		tb.Fatal(err)
	}
	g, err := gate.New(cfg, state.Open(dir), modules(cfg))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(g.Close)
	return g
}
