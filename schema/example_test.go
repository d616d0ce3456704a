package schema_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"labhand/schema"
)

// lamps is the backend. Reads and plans see it as a reader, which can change nothing.
type (
	lamps  map[string]bool
	reader interface{ all() map[string]bool }
)

func (l lamps) all() map[string]bool { return maps.Clone(l) }

type lampRow struct {
	Name string `json:"name"`
	On   bool   `json:"on"`
}

// A list returns every row that matches. Paging, counting and cutting are done for it.
func listLamps(_ context.Context, r reader, _ struct{}) (page schema.Page[lampRow], _ error) {
	for _, name := range slices.Sorted(maps.Keys(r.all())) {
		page.Items = append(page.Items, lampRow{name, r.all()[name]})
	}
	return page, nil
}

type lampInput struct {
	Lamp string `json:"lamp" arg:"required,name"`
}

// A plan resolves what the change touches, and says in one sentence what will happen.
func planOff(_ context.Context, r reader, in lampInput) (schema.Plan[string], error) {
	if _, ok := r.all()[in.Lamp]; !ok {
		return schema.Plan[string]{}, schema.Missing("lamp", in.Lamp, slices.Collect(maps.Keys(r.all())))
	}
	return schema.Plan[string]{Summary: "Turn off the lamp " + in.Lamp, Objects: []schema.Object{{Name: in.Lamp}}, Stops: true, Data: in.Lamp}, nil
}

type switched struct {
	Changed bool `json:"changed"`
}

func turnOff(_ context.Context, l lamps, name string) (switched, error) {
	was := l[name]
	l[name] = false
	return switched{was}, nil
}

func newLampModule(home lamps) *schema.Module {
	m := schema.NewModule[reader, lamps]("lamp", "host")
	m.AddTarget("home", "", schema.TargetConfig{}, func() (reader, lamps, error) { return home, home, nil })
	schema.Read(m, "lamp_list", "Every lamp, and whether it is on.", listLamps).Keywords("lights, bulbs")
	schema.Write(m, "lamp_off", "Turn a lamp off.", planOff, turnOff).Keywords("lights out, darken")
	return m.Module
}

func Example() {
	off := newLampModule(lamps{"desk": true}).Tools[1]
	fmt.Println(string(off.InputSchema()))
	for _, arguments := range []string{`{"lamp": "dsek"}`, `{"lamp": "desk"}`} {
		args, _ := off.Decode([]byte(arguments), time.Now())
		if change, err := off.Plan(context.Background(), args); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println(change.Summary)
		}
	}
	// Output:
	// {"type":"object","properties":{"lamp":{"type":"string"},"reason":{"type":"string"}},"required":["lamp"]}
	// not_found: no lamp named "dsek". Near names: desk.
	// Turn off the lamp desk.
}
