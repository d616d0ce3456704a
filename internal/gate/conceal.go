package gate

import (
	"encoding/json"
	"slices"

	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// conceal hides the secrets that only a tool can tell in its arguments, also where they are those of a step or of tool_call.
func (g *Gate) conceal(name string, args jsontree.Value) jsontree.Value {
	if args.Kind == jsontree.String {
		if parsed, err := jsontree.Parse([]byte(args.Text)); err == nil && parsed.Kind == jsontree.Object {
			args = parsed
		}
	}
	switch tool := g.byName[name]; {
	case name == PlanTool && !args.Get("steps").IsNull():
		return args.With("steps", g.concealSteps(args.Get("steps")))
	case name == CallTool && !args.Get("arguments").IsNull():
		return args.With("arguments", g.conceal(args.Get("name").Text, args.Get("arguments")))
	case tool != nil:
		args, _ = tool.Conceal(g.Redactor, args)
	}
	return args
}

func (g *Gate) concealSteps(steps jsontree.Value) jsontree.Value {
	switch steps.Kind {
	case jsontree.String:
		if parsed, err := jsontree.Parse([]byte(steps.Text)); err == nil {
			return g.concealSteps(parsed)
		}
		return jsontree.Obj().With("unreadable_bytes", jsontree.Int(len(steps.Text)))
	case jsontree.Array:
		return jsontree.Arr(schema.Each(steps.Items, g.concealSteps)...)
	}
	if steps.Get("args").IsNull() {
		return steps
	}
	return steps.With("args", g.conceal(steps.Get("tool").Text, steps.Get("args")))
}

// redactShown also hides those secrets in the plan's diffs.
func (g *Gate) redactShown(shown state.Shown, name string, arguments json.RawMessage) state.Shown {
	if tool := g.byName[name]; tool != nil {
		args, _ := jsontree.Parse(arguments) // the gate has encoded it
		_, hide := tool.Conceal(g.Redactor, args)
		shown.Details = slices.Clone(shown.Details)
		for i, d := range shown.Details {
			shown.Details[i].Lines = schema.Each(d.Lines, hide)
		}
	}
	return mapShown(shown, g.Redactor.Text)
}
