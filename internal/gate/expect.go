package gate

import (
	"slices"
	"strings"

	"labhand/internal/state"
	"labhand/schema"
)

// A step of a lab_plan may differ from what was shown by the work of earlier steps alone. So it is
// planned just before and just after each step that may change it. Before, it must be as expected.
// After, it becomes what is expected, if that work can explain the difference.

// overlap reports whether two lists of objects have a name in common.
func overlap(a, b []schema.Object) bool {
	names := map[string]bool{}
	for _, o := range a {
		for _, name := range o.Names() {
			names[strings.ToLower(name)] = true
		}
	}
	return slices.ContainsFunc(b, func(o schema.Object) bool {
		return slices.ContainsFunc(o.Names(), func(name string) bool { return names[strings.ToLower(name)] })
	})
}

// makes lists what a step creates or rewrites. One that waits for another may rewrite what that made.
func (s *step) makes() []schema.Object {
	if s.fault != nil {
		return s.change.Objects
	}
	return s.change.Makes
}

// needs reports whether the step's arguments name an object, or its plan has read it.
func (s *step) needs(o schema.Object) bool {
	for name, values := range s.args.Values {
		if name != s.tool.Module.Param && slices.ContainsFunc(values, func(value string) bool { return holdsFold(o.Names(), value) }) {
			return true
		}
	}
	return overlap([]schema.Object{o}, s.change.Sources)
}

// mayChange reports whether running one step may change the plan of a later one. A step that is
// given no name, such as a prune or a daemon-reload, may concern anything on its target.
func mayChange(earlier, later *step) bool {
	unnamed := func(s *step) bool { return !slices.ContainsFunc(s.tool.Params(), schema.Param.NamesObject) }
	return earlier.target() == later.target() && (later.fault != nil || unnamed(earlier) || unnamed(later) ||
		slices.ContainsFunc(earlier.makes(), later.needs) || overlap(slices.Concat(earlier.reached(), earlier.makes()), later.reached()))
}

// expectation is what a later step's plan has to be.
type expectation struct {
	binding string
	// These are of the last plan that succeeded. planned is false until there has been one.
	planned bool
	reached []schema.Object
	details []schema.Detail
	sources []schema.Object
}

func expect(shown state.Step) expectation {
	e := expectation{binding: shown.Binding, planned: !shown.Deferred, details: shown.Details, sources: shown.Sources}
	if e.planned {
		e.reached = append(schema.Each(shown.Effects, func(e schema.Effect) schema.Object { return e.Object }), shown.Objects...)
	}
	return e
}

func (e expectation) after(s *step) expectation {
	if s.fault != nil {
		e.binding = s.binding()
		return e
	}
	return expectation{s.binding(), true, s.reached(), s.change.Details, s.change.Sources}
}

// work is what the steps that have run have touched and made, by target.
type work struct{ touched, made map[string][]schema.Object }

func (w *work) add(s *step) {
	if w.touched == nil {
		w.touched, w.made = map[string][]schema.Object{}, map[string][]schema.Object{}
	}
	for _, o := range s.reached() {
		o.Groups = nil // to touch a container is not to touch the rest of its stack
		w.touched[s.target()] = append(w.touched[s.target()], o)
	}
	w.made[s.target()] = slices.Concat(s.change.Makes, w.made[s.target()]) // newest first
}

func named(objects []schema.Object, name string) (schema.Object, bool) {
	if i := slices.IndexFunc(objects, func(o schema.Object) bool { return o.Name == name }); i >= 0 {
		return objects[i], true
	}
	return schema.Object{}, false
}

// explains reports whether a step's new plan can be put down to the work done.
func (w *work) explains(before expectation, s *step) bool {
	made, rewritten := w.made[s.target()], false
	for _, source := range s.change.Sources {
		was, known := named(before.sources, source.Name)
		// A step may know a file by a path that has a link in it.
		if i := slices.IndexFunc(made, func(o schema.Object) bool { return o.Name == source.Name || slices.Contains(o.Aliases, source.Name) }); i >= 0 {
			rewritten, was, known = rewritten || made[i].ID != was.ID, made[i], true
		}
		if known && was.ID != source.ID {
			return false
		}
	}
	if s.fault != nil {
		return true
	}
	ours := slices.Concat(w.touched[s.target()], made)
	for _, o := range s.reached() {
		if was, shown := named(before.reached, o.Name); (!shown || was.ID != o.ID) && !overlap(ours, []schema.Object{o}) {
			return false
		}
	}
	return rewritten || !before.planned || s.tier != schema.TierCritical || lines(s.change.Details, ours) <= lines(before.details, ours)
}

// lines counts the lines of details that mention none of the objects. What a critical step would
// destroy may grow only by what earlier steps made.
func lines(details []schema.Detail, objects []schema.Object) (n int) {
	for _, d := range details {
		for _, line := range d.Lines {
			if !slices.ContainsFunc(objects, func(o schema.Object) bool { return strings.Contains(line, o.Name) }) {
				n++
			}
		}
	}
	return n
}
