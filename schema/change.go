package schema

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"labhand/schema/jsontree"
)

// defaultApplyLimit is generous, since giving up on a change leaves its outcome unknown.
const defaultApplyLimit = 5 * time.Minute

// Change is a plan that is bound to its target and ready to be applied. Plan describes its fields.
type Change struct {
	Summary string
	Objects []Object
	Stops   bool
	Target  *Target

	Details  []Detail
	Effects  []Effect
	Unseen   []string
	Drifts   []Drift
	Critical string
	Sources  []Object
	Makes    []Object

	tool  *Tool
	apply func(ctx context.Context, writer any) (any, error)
}

// Plan works out a change, on the target that the caller named or the only one that has the name.
func (t *Tool) Plan(ctx context.Context, args Args) (*Change, error) {
	answers := sortAnswers(fanOut(ctx, t, args, 0, func(ctx context.Context, reader any) (*Change, error) {
		return t.plan(context.WithValue(ctx, turnKey{}, args.Turn), reader, args.Input)
	}))
	only, err := answers.one(t.Module)
	if err != nil {
		// A target that has read the object's files has the object, so the others' "no such name" is beside the point.
		if len(answers.found) == 0 && len(answers.failed) == 1 && answers.failed[0].value != nil && len(answers.failed[0].value.Sources) > 0 {
			err = answers.failed[0].err
		}
		e := *AsError(err)
		for _, a := range answers.failed {
			if a.value != nil {
				e.sources = append(e.sources, a.value.Sources...)
			}
		}
		return nil, &e
	}
	for _, a := range answers.failed {
		if !a.err.absent && !errors.Is(a.err, ErrLeftOut) {
			return nil, Errorf(Invalid, "the name exists on %s, and may also exist on %s, which could not be checked: %s",
				only.target.Name, a.target.Name, a.err.Message).Hint("Repeat the call with %s", t.Module.Param)
		}
	}
	change := only.value
	change.Target = only.target
	change.Summary = Sentence(change.Summary)
	if t.Module.Several() {
		change.Summary = "On " + only.target.Name + ": " + strings.ToLower(change.Summary[:1]) + change.Summary[1:]
	}
	return change, nil
}

// SourcesOf returns the Sources of a plan that failed.
func SourcesOf(err error) []Object { return AsError(err).sources }

// ErrLeftOut is wrapped by a Guard's error for a target that the rules keep from the caller.
var ErrLeftOut = errors.New("a rule denies")

// Apply makes the change, once. Where it may have been made without a reply, the error is outcome_unknown.
func (c *Change) Apply(ctx context.Context) (*Result, error) {
	value, err := work[any]{
		name:  c.tool.Name,
		limit: max(c.Target.config.Deadline(), cmp.Or(c.tool.slowLimit, defaultApplyLimit)), slow: true,
		run: func(ctx context.Context, _, writer any) (any, error) { return c.apply(ctx, writer) },
	}.on(ctx, c.Target)
	if err == nil {
		return c.result(value), nil
	}
	e := AsError(err)
	_, panicked := errors.AsType[panicError](err)
	if !e.unsent && (e.Code == Timeout || e.Code == Unavailable || panicked) {
		return nil, Errorf(OutcomeUnknown, "the change may or may not have been made: %s", e.Message).
			Hint("Check the state before asking for it again")
	}
	return nil, e
}

// result names the target in the result's undo, where there are several.
func (c *Change) result(value any) *Result {
	result := c.tool.single(c.Target, value)
	if undo, m := result.fields.Get("undo"), c.tool.Module; !undo.IsNull() && m.Several() {
		args := jsontree.Obj(undo.Get("args").Members...).With(m.Param, jsontree.Str(c.Target.Name))
		return result.With("undo", undo.With("args", args))
	}
	return result
}
