package schema

import (
	"context"
	"reflect"
	"slices"

	"labhand/schema/jsontree"
)

// Foreign is a tool that is known only at run time, since another server or the config declares it.
type Foreign[W, Out any] struct {
	Name, Description string
	Tier              Tier
	// Input is its input schema, which Simplify has made portable.
	Input jsontree.Value
	// Plan checks a change, and returns its sentence.
	Plan func(ctx context.Context, backend W, arguments jsontree.Value) (string, error)
	// Details, if set, gives those of a change that Plan has passed.
	Details func(arguments jsontree.Value) []Detail
	Run     func(ctx context.Context, backend W, arguments jsontree.Value) (Out, error)
	// Withdrawn reports whether the tool is hidden for now.
	Withdrawn func() bool
}

// Adopt declares a foreign tool. That a read changes nothing is here the operator's word.
func Adopt[W, Out any](m Builder[W, W], f Foreign[W, Out]) *Tool {
	var t *Tool
	if f.Tier == TierRead {
		t = Read(m, f.Name, f.Description, f.Run)
	} else {
		t = Write(m, f.Name, f.Description, func(ctx context.Context, backend W, arguments jsontree.Value) (Plan[jsontree.Value], error) {
			summary, err := f.Plan(ctx, backend, arguments)
			plan := Plan[jsontree.Value]{Summary: summary, Data: arguments}
			if err == nil && f.Details != nil {
				plan.Details = f.Details(arguments)
			}
			return plan, err
		}, f.Run)
	}
	t.Tier, t.foreign, t.withdrawn = f.Tier, f.Input, f.Withdrawn
	return t
}

// IsForeign reports whether another server, or the config, declares the tool.
func (t *Tool) IsForeign() bool { return t.foreign.Kind != jsontree.Absent }

// Withdrawn reports whether a foreign tool is hidden for now.
func (t *Tool) Withdrawn() bool { return t.withdrawn != nil && t.withdrawn() }

func foreignParams(input jsontree.Value) []Param {
	var params []Param
	for _, m := range input.Get("properties").Members {
		p := Param{
			Name: m.Key, Type: m.Value.Get("type").Text, Help: m.Value.Get("description").Text, foreign: true,
			unstored: m.Key == reasonParam || m.Key == "message",
			Required: slices.Contains(texts(input.Get("required")), m.Key), kind: reflect.TypeFor[string](),
		}
		items := m.Value.Get("items")
		switch {
		case m.Value.Get(jsonText).Text == "true":
			p.kind = reflect.TypeFor[JSON]()
		case p.Type == "object", p.Type == "array" && items.Get("type").Text != "string":
			p.kind, p.nested = reflect.TypeFor[JSON](), m.Value
		case p.Type == "array":
			p.Enum, p.max = texts(jsontree.Arr(items.Get("enum").Items...)), new(float64(MaxArgumentBytes))
		case p.Type == "string":
			p.Enum, p.max = texts(jsontree.Arr(m.Value.Get("enum").Items...)), new(float64(MaxArgumentBytes))
		}
		params = append(params, p)
	}
	return params
}
