package schema

import "labhand/schema/jsontree"

// Supplies says how to find the secrets that a caller puts into the tool's verbatim parameters, where
// no label gives them away. Only the approver sees those.
func (t *Tool) Supplies(secrets func(r Redactor, args jsontree.Value) []string) *Tool {
	t.supplies = secrets
	return t
}

// Conceal returns arguments, valid or not, without what Supplies finds, and a function that hides the same in a text.
func (t *Tool) Conceal(r Redactor, args jsontree.Value) (_ jsontree.Value, hide func(string) string) {
	if t.supplies == nil {
		return args, func(text string) string { return text }
	}
	hide = Redactor{}.With(t.supplies(r, args)...).Known
	for _, p := range t.Params() {
		if value := args.Get(p.Name); p.verbatim && value.Kind == jsontree.String {
			args = args.With(p.Name, jsontree.Str(hide(value.Text)))
		}
	}
	return args, hide
}
