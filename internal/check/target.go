package check

import (
	"context"
	"slices"
	"strings"

	"labhand/internal/gate"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// A tool may not apply to a list's first row, as docker_top does not to a stopped container.
const maxTries = 10

// target checks one module on one of its targets.
type target struct {
	Options
	view   *gate.View
	module *schema.Module
	target *schema.Target

	done map[string]outcome
	// narrowed is set once the module has named a privilege that the operator may have withheld on purpose.
	narrowed bool
}

type outcome struct {
	item Item
	rows []jsontree.Value
}

func (t *target) item(status Status, what, detail string) Item {
	item := Item{Status: status, Module: t.module.Name, What: what, Detail: detail}
	if t.module.Param != "" {
		item.Target = t.target.Name
	}
	return item
}

func (t *target) check(ctx context.Context) []Item {
	findings, err := t.module.Check(ctx, t.target)
	if err != nil {
		status := Fail
		if schema.IsAbsent(err) {
			status = Warn
		}
		return []Item{t.item(status, "connection", schema.Text(ctx, schema.AsError(err).Reason()))}
	}
	var items []Item
	for _, f := range findings {
		switch {
		case f.Fault == "":
			items = append(items, t.item(OK, f.What, ""))
		case f.Minor:
			t.narrowed = true
			items = append(items, t.item(Warn, f.What, f.Fault))
		default:
			items = append(items, t.item(Fail, f.What, f.Fault))
		}
	}
	if t.Quick {
		return items
	}
	t.done = map[string]outcome{}
	for _, tool := range t.module.Tools {
		if tool.Tier == schema.TierRead && t.view.Tool(tool.Name) != nil {
			items = append(items, t.try(ctx, tool).item)
		}
	}
	return items
}

// try calls a tool, once in a check, with the arguments that its parameters' from tags lead to.
func (t *target) try(ctx context.Context, tool *schema.Tool) outcome {
	if o, ok := t.done[tool.Name]; ok {
		return o
	}
	o := outcome{item: t.item(Skipped, tool.Name, "There is nothing to try it on.")}
	if tool.IsDeep && !t.Deep {
		o.item.Detail = "It scans, wakes disks or asks outside servers, so it needs --deep."
		return o
	}
	for _, p := range tool.Params() {
		if list, _, listed := t.source(p); listed && p.Required && list == nil {
			o.item.Detail = "Its arguments come from a list that is not in this grant."
		}
	}
	for _, arguments := range t.samples(ctx, tool) {
		var applies bool
		if o, applies = t.call(ctx, tool, arguments); applies {
			break
		}
	}
	t.done[tool.Name] = o
	return o
}

func (t *target) call(ctx context.Context, tool *schema.Tool, arguments jsontree.Value) (o outcome, applies bool) {
	if t.Progress != nil {
		t.Progress("checking " + tool.Name + " on " + t.target.Name)
	}
	if t.module.Param != "" {
		arguments = arguments.With(t.module.Param, jsontree.Str(t.target.Name))
	}
	reply := t.view.Call(ctx, gate.Call{Caller: t.Caller, Tool: tool.Name, Arguments: arguments.JSON(), Patient: true})
	if reply.Pending != nil {
		_, _ = t.view.Gate().Store.Withdraw(ctx, reply.Pending.ID, "it was only a check") // else it expires
		return outcome{item: t.item(Skipped, tool.Name, "A rule requires approval for it.")}, true
	}
	if e := reply.Err; e != nil {
		// A row may be gone by now, or be of a kind that the tool is not for.
		if e.Code == schema.Conflict || e.Code == schema.NotFound || schema.IsAbsent(e) || strings.HasPrefix(e.Message, schema.ErrLeftOut.Error()) {
			return outcome{item: t.item(Skipped, tool.Name, e.Reason())}, false
		}
		if e.Code == schema.Denied && t.narrowed {
			return outcome{item: t.item(Warn, tool.Name, e.Error())}, true
		}
		return outcome{item: t.item(Fail, tool.Name, e.Error())}, true
	}
	result, _ := jsontree.Parse(reply.Result) // the gate has encoded it
	o = outcome{item: t.item(OK, tool.Name, ""), rows: result.Get("items").Items}
	if skipped := result.Get("skipped").Items; len(skipped) > 0 {
		o.item.Status, o.item.Detail = Warn, skipped[0].Get("source").Text+": "+skipped[0].Get("reason").Text
	}
	return o, true
}

// source reports whether a parameter's values are a field of a list. That list is nil if it is not in the grant.
func (t *target) source(p schema.Param) (list *schema.Tool, field string, listed bool) {
	name, field, listed := strings.Cut(p.From, ".")
	if !listed || strings.HasPrefix(name, "=") {
		return nil, "", false
	}
	return t.view.Tool(name), field, true
}

// samples lists arguments to try. Parameters that come from one list come from one row of it.
func (t *target) samples(ctx context.Context, tool *schema.Tool) []jsontree.Value {
	samples := slices.Repeat([]jsontree.Value{jsontree.Obj()}, maxTries)
	for _, p := range tool.Params() {
		if fixed, ok := strings.CutPrefix(p.From, "="); ok {
			for i := range samples {
				samples[i] = samples[i].With(p.Name, jsontree.Str(fixed))
			}
		} else if list, field, _ := t.source(p); list != nil {
			rows := t.try(ctx, list).rows
			for i, row := range rows[:min(len(rows), maxTries)] {
				samples[i] = samples[i].With(p.Name, row.Get(field))
			}
		}
	}
	samples = slices.DeleteFunc(samples, func(sample jsontree.Value) bool {
		return slices.ContainsFunc(tool.Params(), func(p schema.Param) bool {
			return p.Required && p.Name != t.module.Param && sample.Get(p.Name).IsNull()
		})
	})
	return slices.CompactFunc(samples, func(a, b jsontree.Value) bool { return string(a.JSON()) == string(b.JSON()) })
}
