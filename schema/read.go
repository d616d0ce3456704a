package schema

import (
	"context"
	"math"
	"slices"

	"labhand/schema/jsontree"
)

// Read runs a read tool on the targets that the call covers, and merges what they say.
func (t *Tool) Read(ctx context.Context, args Args) (*Result, error) {
	shown := span{args.offset, args.offset + min(args.limit, math.MaxInt-args.offset)}
	if t.Module.Several() && args.Target == "" {
		shown.from = 0 // other targets' rows may come first
	}
	answers := sortAnswers(fanOut(ctx, t, args, t.slowLimit, func(ctx context.Context, reader any) (any, error) {
		return t.read(context.WithValue(ctx, spanKey{}, shown), reader, args.Input)
	}))
	if len(answers.found) == 0 {
		return nil, answers.nothing()
	}
	ofOneObject := slices.ContainsFunc(t.Params(), func(p Param) bool { return p.names && p.Required })
	if t.IsList() && !ofOneObject {
		return t.page(answers, args), nil
	}
	only, err := answers.one(t.Module)
	if err != nil {
		return nil, err
	}
	if t.IsList() {
		return t.page(answers, args), nil
	}
	result := t.single(only.target, only.value)
	result.skipped = append(result.skipped, answers.skipped()...)
	return result, nil
}

type (
	span    struct{ from, to int }
	spanKey struct{}
)

// Shown gives the range of a tool's n rows that the call may show, if its Page has no Order. The
// others are only counted, so a tool may leave out of them what is costly to find.
func Shown(ctx context.Context, n int) (from, to int) {
	if s, ok := ctx.Value(spanKey{}).(span); ok && s.to > s.from {
		return min(s.from, n), min(s.to, n)
	}
	return 0, n
}

// single is the result of one target, which is a Stream or no list at all.
func (t *Tool) single(target *Target, value any) *Result {
	result := ResultOf(t.labelled(target, jsontree.From(value)))
	if list, ok := value.(lister); ok {
		r := list.rows()
		result.stream, result.skipped, result.count = r, r.skipped, len(r.items)
		result.row = func(i int) jsontree.Value { return jsontree.From(r.items[i]) }
	}
	return result
}

func (t *Tool) page(answers sorted[any], args Args) *Result {
	type sourced struct {
		target *Target
		item   any
	}
	var (
		all    []sourced
		order  func(a, b any) int
		extras []jsontree.Value
	)
	result := &Result{paged: true, offset: args.offset, fields: jsontree.Obj(), skipped: answers.skipped()}
	for _, a := range answers.found {
		r := a.value.(lister).rows()
		for _, item := range r.items {
			all = append(all, sourced{a.target, item})
		}
		for _, s := range r.skipped {
			if t.Module.Several() {
				s.Source = a.target.Name + ": " + s.Source
			}
			result.skipped = append(result.skipped, s)
		}
		if r.order != nil {
			order = r.order
		}
		if fields := jsontree.From(a.value); len(fields.Members) > 0 {
			result.fields = fields
			extras = append(extras, t.labelled(a.target, fields))
		}
	}
	if t.Module.Several() && args.Target == "" && len(extras) > 0 {
		result.fields = jsontree.Obj().With("by_"+t.Module.Param, jsontree.Arr(extras...))
	}
	if order != nil {
		Sort(all, func(a, b sourced) int { return order(a.item, b.item) })
	}
	result.total = len(all)
	all = all[min(args.offset, len(all)):]
	result.count = min(args.limit, len(all))
	result.row = func(i int) jsontree.Value { return t.labelled(all[i].target, jsontree.From(all[i].item)) }
	return result
}

// labelled puts the target's name first in an object, where there are several targets.
func (t *Tool) labelled(target *Target, object jsontree.Value) jsontree.Value {
	if !t.Module.Several() {
		return object
	}
	label := jsontree.Member{Key: t.Module.Param, Value: jsontree.Str(target.Name)}
	return jsontree.Obj(append([]jsontree.Member{label}, object.Members...)...)
}
