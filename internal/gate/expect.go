package gate

import (
	"context"
	"slices"
	"strings"
	"time"

	"labhand/internal/state"
	"labhand/schema"
)

// A step of a lab_plan may differ from what was shown by the work of earlier steps alone. So it is
// planned just before and just after each step that may change it. Before, it must be as expected.
// After, it becomes what is expected, if that work can explain the difference.

const ageLimit = 30 * time.Second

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
	// foreign is the difference that the work of earlier steps does not explain.
	foreign string
	// These are of the last plan that succeeded. planned is false until there has been one.
	planned bool
	reached []schema.Object
	details []schema.Detail
	sources []schema.Object
}

func expect(shown state.Step) expectation {
	e := expectation{binding: shown.Binding, planned: !shown.Deferred, details: shown.Details, sources: shown.Sources}
	if e.planned {
		e.reached = reachedBy(shown)
	}
	return e
}

func (e expectation) after(s *step) expectation {
	if s.fault != nil {
		e.binding = s.binding()
		return e
	}
	return expectation{binding: s.binding(), planned: true, reached: s.reached(), details: s.change.Details, sources: s.change.Sources}
}

// work is what the steps that have run have touched and made, by target.
type work struct {
	touched, made map[string][]schema.Object
	// asked is when the request was made.
	asked time.Time
}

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

// unexplained says what about a step's new plan can't be put down to the work done, if anything.
func (w *work) unexplained(ctx context.Context, before expectation, s *step) string {
	made, rewritten := w.made[s.target()], false
	for _, source := range s.change.Sources {
		was, known := named(before.sources, source.Name)
		// A step may know a file by a path that has a link in it.
		if i := slices.IndexFunc(made, func(o schema.Object) bool { return o.Name == source.Name || slices.Contains(o.Aliases, source.Name) }); i >= 0 {
			rewritten, was, known = rewritten || made[i].ID != was.ID, made[i], true
		}
		if !known && source.ID != "" { // a file that is not there has no age
			if why := w.newerThanRequest(ctx, s, source.Name); why != "" {
				return why
			}
		} else if was.ID != source.ID {
			return source.Name + " has changed"
		}
	}
	if s.fault != nil {
		return ""
	}
	ours := slices.Concat(w.touched[s.target()], made)
	if rewritten { // the files that define its objects, whatever they are called
		ours = append(ours, s.change.Objects...)
	}
	for _, o := range s.reached() {
		if was, shown := named(before.reached, o.Name); (!shown || was.ID != o.ID) && !overlap(ours, []schema.Object{o}) {
			return newlyReached(o, shown)
		}
	}
	if !rewritten && before.planned && s.tier == schema.TierCritical && lines(s.change.Details, ours) > lines(before.details, ours) {
		return "its details have grown"
	}
	return ""
}

// newerThanRequest judges a file that no hash was taken of, such as the .env beside a Compose file
// that a step has created. It has to be older than the request.
func (w *work) newerThanRequest(ctx context.Context, s *step, path string) string {
	unknown := "labhand can't tell whether " + path + " has changed since the request"
	if s.tool.Module.FileAge == nil {
		return unknown
	}
	ctx, cancel := context.WithTimeout(ctx, ageLimit)
	defer cancel()
	requestAge := time.Since(w.asked)
	switch age, err := s.tool.Module.FileAge(ctx, s.target(), path); {
	case err != nil:
		return unknown + ": " + err.Error()
	case age < requestAge:
		return path + " has changed since the request"
	}
	return ""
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
