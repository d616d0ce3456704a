package gate

import (
	"fmt"
	"slices"

	"labhand/internal/state"
	"labhand/schema"
)

// difference names one thing in which a step's plan differs from the one that was shown. It is
// empty if the two have the same binding.
func difference(shown, now state.Step) string {
	if shown.Binding == now.Binding {
		return ""
	}
	for _, source := range slices.Concat(shown.Sources, now.Sources) {
		was, _ := named(shown.Sources, source.Name)
		if is, _ := named(now.Sources, source.Name); was.ID != is.ID {
			return source.Name + " has changed"
		}
	}
	if shown.Tier != now.Tier {
		return "it is now a " + string(now.Tier) + " change"
	}
	for _, o := range reachedBy(now) {
		if was, known := named(reachedBy(shown), o.Name); !known || was.ID != o.ID {
			return newlyReached(o, known)
		}
	}
	switch {
	case shown.Summary != now.Summary:
		return "its sentence reads otherwise"
	case !slices.Equal(Notes(shown.Shown), Notes(now.Shown)):
		return "its effects are different"
	case !slices.Equal(Lines(state.Shown{Details: shown.Details}, nil), Lines(state.Shown{Details: now.Details}, nil)):
		return "its details are different"
	}
	return "its target or its objects are different"
}

// firstDifference is difference for the steps of a lab_plan.
func firstDifference(shown, now []state.Step) string {
	for i := range min(len(shown), len(now)) {
		if what := difference(shown[i], now[i]); what != "" {
			return fmt.Sprintf("in step %d, %s", i+1, what)
		}
	}
	return ""
}

func reachedBy(step state.Step) []schema.Object {
	return append(schema.Each(step.Effects, func(e schema.Effect) schema.Object { return e.Object }), step.Objects...)
}

func newlyReached(o schema.Object, nameWasShown bool) string {
	if nameWasShown {
		return o.Name + " has changed or been replaced"
	}
	return "it now reaches " + o.Name
}
