package schema

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// SharedDeadline is how long one of several sources may hold up the others' answer. It leaves
// room to reply within 8 seconds.
const SharedDeadline = 7800 * time.Millisecond

// answer is what one target said.
type answer[T any] struct {
	target *Target
	value  T
	err    *Error
}

// fanOut runs a read or a plan on each target that the call covers and the rules admit.
func fanOut[T any](ctx context.Context, t *Tool, args Args, slowLimit time.Duration, run func(context.Context, any) (T, error)) []answer[T] {
	targets := t.Module.Targets
	if args.Target != "" {
		targets = slices.DeleteFunc(slices.Clone(targets), func(target *Target) bool { return target.Name != args.Target })
	}
	values, errs := Map(ctx, len(targets), targets, func(ctx context.Context, target *Target) (T, error) {
		guard, guarded := ctx.Value(guardKey{}).(Guard)
		if guarded {
			if err := guard.Admit(target.Name); err != nil {
				return *new(T), err
			}
		}
		w := work[T]{name: t.Name, limit: target.config.Deadline(), run: func(ctx context.Context, reader, _ any) (T, error) { return run(ctx, reader) }}
		if slowLimit > 0 {
			w.limit, w.slow = max(w.limit, slowLimit), true
		} else if len(targets) > 1 {
			w.limit = min(w.limit, SharedDeadline)
		}
		value, err := w.on(ctx, target)
		if guarded {
			if err := guard.Leave(target.Name); err != nil {
				return *new(T), err
			}
		}
		return value, err
	})
	answers := make([]answer[T], len(targets))
	for i, target := range targets {
		answers[i] = answer[T]{target: target, value: values[i]}
		if errs[i] != nil {
			answers[i].err = AsError(errs[i])
		}
	}
	return answers
}

// sorted groups the targets' answers: those that answered, those that do not have the name that
// was asked for, and those that could not say.
type sorted[T any] struct{ found, missing, failed []answer[T] }

func sortAnswers[T any](answers []answer[T]) sorted[T] {
	var s sorted[T]
	for _, a := range answers {
		switch {
		case a.err == nil:
			s.found = append(s.found, a)
		case a.err.Code == NotFound:
			s.missing = append(s.missing, a)
		default:
			s.failed = append(s.failed, a)
		}
	}
	return s
}

// nothing is the error for a call that no target answered. It is not_found only if every target
// that could hold the name was searched.
func (s sorted[T]) nothing() error {
	if len(s.missing)+len(s.failed) == 1 {
		return slices.Concat(s.missing, s.failed)[0].err
	}
	// One target has the object and objects to the call: the others have nothing to add.
	if objections := slices.DeleteFunc(slices.Clone(s.failed), func(a answer[T]) bool { return a.err.absent }); len(objections) == 1 {
		if e := objections[0].err; e.Code == Conflict || e.Code == Invalid || e.Code == Denied && !errors.Is(e, ErrLeftOut) {
			return e
		}
	}
	combined := &Error{Code: Unavailable}
	var parts []string
	if len(s.missing) > 0 {
		combined.Code, combined.Hints = NotFound, s.missing[0].err.Hints
		parts = append(parts, Sentence(s.missing[0].err.Message+" on "+targetNames(s.missing)))
		for _, a := range s.missing {
			combined.Near = append(combined.Near, a.err.Near...)
		}
		slices.Sort(combined.Near)
		combined.Near = slices.Compact(combined.Near)
	}
	for _, a := range slices.Backward(s.failed) {
		if !a.err.absent {
			combined.Code = a.err.Code
		}
	}
	for _, a := range s.failed {
		parts = append(parts, a.target.Name+": "+Sentence(a.err.Message))
		for _, hint := range a.err.Hints {
			if !slices.Contains(combined.Hints, hint) {
				combined = combined.Hint("%s", hint)
			}
		}
	}
	combined.Message = strings.Join(parts, " ")
	return combined
}

// one returns the only target that has the name.
func (s sorted[T]) one(m *Module) (answer[T], error) {
	if len(s.found) == 0 {
		return answer[T]{}, s.nothing()
	}
	// A target that refused the request for what the object is, rather than failing, has it too.
	holders := slices.Clone(s.found)
	for _, a := range s.failed {
		if a.err.Code == Conflict {
			holders = append(holders, a)
		}
	}
	if len(holders) > 1 {
		return answer[T]{}, Errorf(Invalid, "the name is ambiguous: it exists on %s", targetNames(holders)).Hint("Repeat the call with %s", m.Param)
	}
	return s.found[0], nil
}

func (s sorted[T]) skipped() []Skipped {
	var skipped []Skipped
	for _, a := range s.failed {
		skipped = append(skipped, Skip(a.target.Name, a.err))
	}
	return skipped
}

func targetNames[T any](answers []answer[T]) string {
	names := make([]string, len(answers))
	for i, a := range answers {
		names[i] = a.target.Name
	}
	return strings.Join(names, ", ")
}
