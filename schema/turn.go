package schema

import "context"

// Turn is a step's place in a lab_plan. The zero value is a call that stands alone.
type Turn struct {
	// Later is set if other steps run before this one.
	Later bool
	// Settled is set once the plan has been approved. Shown are then the step's objects that the approver saw.
	Settled bool
	Shown   []Object
}

type turnKey struct{}

// TurnOf tells a plan its place. One that picks its own objects, such as a prune, keeps to those that were shown.
func TurnOf(ctx context.Context) Turn {
	turn, _ := ctx.Value(turnKey{}).(Turn)
	return turn
}

// Reverting returns a copy of e which says that the failed change has put these objects back, so
// that what earlier steps of a lab_plan did to them no longer stands.
func (e *Error) Reverting(objects ...Object) *Error {
	copied := *e
	copied.reverted = objects
	return &copied
}

// RevertedBy returns the objects that a failed change has put back.
func RevertedBy(err error) []Object { return AsError(err).reverted }
