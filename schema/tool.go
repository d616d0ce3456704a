package schema

import (
	"context"
	"reflect"
	"strings"
	"sync"
	"time"

	"labhand/schema/jsontree"
)

// Tier says how much a tool can harm.
type Tier string

// The tiers.
const (
	TierRead     Tier = "read"     // changes nothing
	TierWrite    Tier = "write"    // a change that can be undone
	TierCritical Tier = "critical" // may lose data or access, or runs arbitrary code
)

// Tool is one declared tool.
type Tool struct {
	Name        string
	Description string
	Tier        Tier
	Module      *Module

	// IsOff tools exist only when the config's enable list names them.
	IsOff bool
	// IsDeep tools scan, wake disks or ask outside servers, so labhand check needs --deep for them.
	IsDeep bool
	// IsAuto write tools run without approval unless a rule says otherwise.
	IsAuto bool

	keywords  string
	slowLimit time.Duration
	foreign   jsontree.Value
	withdrawn func() bool
	within    func(target string, args map[string]string) bool
	supplies  func(r Redactor, args jsontree.Value) []string
	out       reflect.Type
	in        reflect.Type
	params    func() []Param
	read      func(ctx context.Context, reader, input any) (any, error)
	plan      func(ctx context.Context, reader, input any) (*Change, error)
}

// Read declares a tool that changes nothing. Out is a struct; if it is or embeds a Page, the
// tool covers all targets and takes limit and offset.
func Read[R, W, In, Out any](m Builder[R, W], name, description string, read func(context.Context, R, In) (Out, error)) *Tool {
	return declareRead(m.Module, name, description, read)
}

// Write declares a change that can be undone. Out has a field named changed.
func Write[R, W, In, D, Out any](m Builder[R, W], name, description string,
	plan func(context.Context, R, In) (Plan[D], error), apply func(context.Context, W, D) (Out, error),
) *Tool {
	return declareChange(m.Module, name, description, TierWrite, plan, apply)
}

// Critical declares a change that may lose data or access, or runs arbitrary code.
func Critical[R, W, In, D, Out any](m Builder[R, W], name, description string,
	plan func(context.Context, R, In) (Plan[D], error), apply func(context.Context, W, D) (Out, error),
) *Tool {
	return declareChange(m.Module, name, description, TierCritical, plan, apply)
}

// step is a read, a plan or an apply. The compiler has checked its types where it was declared,
// and calling it by reflection keeps a generic wrapper for each tool out of the binary.
type step struct{ reflect.Value }

func (s step) call(ctx context.Context, backend any, input reflect.Value) (reflect.Value, error) {
	results := s.Call([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(backend), input})
	err, _ := reflect.TypeAssert[error](results[1])
	return results[0], err
}

func declareRead(m *Module, name, description string, function any) *Tool {
	read := step{reflect.ValueOf(function)}
	t := declare(m, name, description, TierRead, read.Type().In(2), read.Type().Out(0))
	t.read = func(ctx context.Context, reader, input any) (any, error) {
		out, err := read.call(ctx, reader, reflect.ValueOf(input))
		return out.Interface(), err
	}
	return t
}

func declareChange(m *Module, name, description string, tier Tier, planner, applier any) *Tool {
	plan, apply := step{reflect.ValueOf(planner)}, step{reflect.ValueOf(applier)}
	t := declare(m, name, description, tier, plan.Type().In(2), apply.Type().Out(0))
	t.plan = func(ctx context.Context, reader, input any) (*Change, error) {
		p, err := plan.call(ctx, reader, reflect.ValueOf(input))
		change := p.Interface().(planned).change()
		change.tool = t
		change.apply = func(ctx context.Context, writer any) (any, error) {
			out, err := apply.call(ctx, writer, p.FieldByName("Data"))
			return out.Interface(), err
		}
		return &change, err
	}
	return t
}

// Relay declares a tool that the gate answers itself, with the result of another tool.
func Relay[In any](m *Module, name, description string) *Tool {
	return declare(m, name, description, TierRead, reflect.TypeFor[In](), reflect.TypeFor[struct{}]())
}

// RelayChange declares a tool whose changes are those of other tools. The gate makes them.
func RelayChange[In, Out any](m *Module, name, description string) *Tool {
	return declare(m, name, description, TierWrite, reflect.TypeFor[In](), reflect.TypeFor[Out]())
}

func declare(m *Module, name, description string, tier Tier, in, out reflect.Type) *Tool {
	t := &Tool{Name: name, Description: description, Tier: tier, Module: m, in: in, out: out}
	// Reflection waits for first use: start-up pays only for the tools of its profile.
	t.params = sync.OnceValue(t.buildParams)
	m.Tools = append(m.Tools, t)
	return t
}

// Keywords sets the words and phrases, separated by commas, by which tool_search finds the tool.
func (t *Tool) Keywords(list string) *Tool {
	t.keywords = list
	return t
}

// SearchWords are an operator's everyday words for the tool. They are not in the menu.
func (t *Tool) SearchWords() []string { return strings.Split(t.keywords, ", ") }

// Slow gives the read, or the change's apply step, this long instead of the usual time-out.
func (t *Tool) Slow(limit time.Duration) *Tool {
	t.slowLimit = limit
	return t
}

// Off keeps the tool out of every menu until the config enables it.
func (t *Tool) Off() *Tool {
	t.IsOff = true
	return t
}

// Deep marks a read that scans, wakes disks or asks outside servers.
func (t *Tool) Deep() *Tool {
	t.IsDeep = true
	return t
}

// Auto lets a write tool run without approval unless a rule says otherwise.
func (t *Tool) Auto() *Tool {
	t.IsAuto = true
	return t
}
