package schema

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/schema/jsontree"
)

// DefaultLimit is how many rows a list gives unless the caller asks for another number.
const DefaultLimit = 50

// JSON is a parameter that holds a JSON object or array of the caller's own shape. The menu
// calls it a string, since an object without properties breaks clients; both forms are accepted.
type JSON struct{ jsontree.Value }

// Param is one parameter of a tool. It comes from a field of the input struct and these tags:
//
//	json:"container"     its name
//	arg:"required,name"  required; name says that it names an object, to be looked for on every target
//	arg:"unstored"       a change only compares or sends it, so it may hold [redacted]
//	arg:"verbatim"       a blank or empty text is a value, and not the same as none
//	help:"..."           its description
//	enum:"cpu,memory"    its choices
//	default:"cpu"        its value when omitted, which is added to the description
//	min:"1" max:"64"     bounds of a number; max is also the bytes of a string or the length of an array
//	from:"tool.field"    the list from which labhand check takes a value, or =value for a fixed one
//
// A field is a string, bool, int, float64, time.Time, []string or JSON, or a pointer to one where
// "omitted" differs from zero.
type Param struct {
	Name, Type, Help, Default, From string
	Enum                            []string
	Required                        bool
	// Unlisted is set for the target parameter of a module with one target: accepted, but not in the menu.
	Unlisted bool

	names    bool
	unstored bool
	verbatim bool
	foreign  bool
	nested   jsontree.Value // the schema of a foreign parameter that is not flat
	min, max *float64
	kind     reflect.Type
	index    []int // nil for the parameters that the tool's own input does not hold
}

// Params lists the tool's parameters: its own, then limit and offset or reason, then the target.
func (t *Tool) Params() []Param { return t.params() }

func (t *Tool) buildParams() []Param {
	if t.IsForeign() {
		return t.withReason(foreignParams(t.foreign))
	}
	var params []Param
	for _, f := range jsontree.Fields(t.in) {
		params = append(params, newParam(f))
	}
	searches := slices.ContainsFunc(params, func(p Param) bool { return p.names })
	if t.IsList() {
		integer := reflect.TypeFor[int]()
		params = append(params,
			Param{Name: "limit", Type: "integer", Default: strconv.Itoa(DefaultLimit), min: new(1.0), kind: integer},
			Param{Name: "offset", Type: "integer", min: new(0.0), kind: integer})
	}
	params = t.withReason(params)
	if m := t.Module; m.Param != "" {
		params = append(params, Param{
			Name: m.Param, Type: "string", Enum: m.TargetNames(), kind: reflect.TypeFor[string](),
			Unlisted: !m.Several(), Required: m.Several() && !searches && !t.IsList(),
		})
	}
	return params
}

const (
	reasonParam    = "reason"
	maxReasonBytes = 1000
)

// withReason adds the reason that every change takes, unless another server's tool has its own.
func (t *Tool) withReason(params []Param) []Param {
	if t.Tier == TierRead || slices.ContainsFunc(params, func(p Param) bool { return p.Name == reasonParam }) {
		return params
	}
	return append(params, Param{Name: reasonParam, Type: "string", unstored: true, max: new(float64(maxReasonBytes)), kind: reflect.TypeFor[string]()})
}

// NamesObject reports whether the parameter's value is resolved to an object.
func (p Param) NamesObject() bool { return p.names }

func newParam(f jsontree.Field) Param {
	flags := strings.Split(f.Tag.Get("arg"), ",")
	p := Param{
		Name: f.Key, Help: f.Tag.Get("help"), Default: f.Tag.Get("default"), From: f.Tag.Get("from"),
		Required: slices.Contains(flags, "required"), names: slices.Contains(flags, "name"), unstored: slices.Contains(flags, "unstored"),
		verbatim: slices.Contains(flags, "verbatim"), min: boundTag(f, "min"), max: boundTag(f, "max"), kind: f.Type, index: f.Index,
	}
	if enum := f.Tag.Get("enum"); enum != "" {
		p.Enum = strings.Split(enum, ",")
	}
	if p.kind.Kind() == reflect.Pointer {
		p.kind = p.kind.Elem()
	}
	switch kind := p.kind.Kind(); {
	case kind == reflect.String, p.kind == reflect.TypeFor[time.Time](), p.kind == reflect.TypeFor[JSON]():
		p.Type = "string"
	case kind == reflect.Bool:
		p.Type = "boolean"
	case kind == reflect.Int, kind == reflect.Int64:
		p.Type = "integer"
	case kind == reflect.Float64:
		p.Type = "number"
	case p.kind == reflect.TypeFor[[]string]():
		p.Type = "array"
	default:
		panic(fmt.Sprintf("parameter %s: a %s has no portable schema", p.Name, f.Type))
	}
	return p
}

func boundTag(f jsontree.Field, key string) *float64 {
	text := f.Tag.Get(key)
	if text == "" {
		return nil
	}
	bound, err := strconv.ParseFloat(text, 64)
	if err != nil {
		panic(fmt.Sprintf("parameter %s: %s: %v", f.Key, key, err))
	}
	return &bound
}

// Description is the help text with the default. Some clients drop a schema's default keyword.
func (p Param) Description() string {
	if p.Default == "" {
		return p.Help
	}
	return strings.TrimSpace(Sentence(p.Help) + " Default " + p.Default)
}

// InputSchema returns the tool's input schema, in the subset of JSON Schema that every client takes.
func (t *Tool) InputSchema() json.RawMessage {
	properties := jsontree.Obj()
	var required []string
	for _, p := range t.Params() {
		if p.Unlisted {
			continue
		}
		value := typed("string")
		if p.Type != "array" {
			value = typed(p.Type)
		}
		if len(p.Enum) > 0 {
			value = value.With("enum", jsontree.Strings(p.Enum))
		}
		if p.Type == "array" {
			value = typed("array").With("items", value)
		}
		if text := p.Description(); text != "" {
			value = value.With("description", jsontree.Str(text))
		}
		if p.nested.Kind != jsontree.Absent {
			value = p.nested
		}
		properties = properties.With(p.Name, value)
		if p.Required {
			required = append(required, p.Name)
		}
	}
	object := typed("object").With("properties", properties)
	if len(required) > 0 {
		object = object.With("required", jsontree.Strings(required))
	}
	return object.JSON()
}

// MenuBytes is what the tool costs a model: its name, description and input schema as compact JSON.
func (t *Tool) MenuBytes() int {
	return len(jsontree.Obj().With("name", jsontree.Str(t.Name)).With("description", jsontree.Str(t.Description)).
		With("inputSchema", jsontree.Value{Kind: jsontree.Literal, Text: string(t.InputSchema())}).JSON())
}

func typed(name string) jsontree.Value { return jsontree.Obj().With("type", jsontree.Str(name)) }
