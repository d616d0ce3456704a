package schema

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// Plan is what a change will do, worked out before anyone is asked. An approval is bound to all
// of it but Data and Drifts: if a second planning gives anything else, the request is void.
type Plan[D any] struct {
	// Summary is the one sentence that the approver reads. It states every input that matters.
	Summary string
	// Objects are what the change is made to.
	Objects []Object
	// Stops is set when the change stops or disables its objects, which is critical for protected names.
	Stops bool
	// Data is all that the apply step gets.
	Data D

	// Details are diffs and whole lists. The approver gets them as they are, so a plan takes the
	// backend's secrets out itself, and leaves in what the caller supplied.
	Details []Detail
	// Effects are whatever else goes down or is cut off. Rules judge them as they do Objects.
	Effects []Effect
	// Unseen has a sentence for each place where the change may reach further than labhand can see.
	Unseen []string
	// Drifts are the parts of Summary that may change without voiding an approval.
	Drifts []Drift
	// Critical, if set, says why this use of a write tool is critical.
	Critical string

	// Sources are the files that the plan was worked out from, each with its Digest as ID. They are
	// bound, and not shown. Within lab_plan, one may differ only as an earlier step's Makes says.
	// A plan that fails because of a file's content still returns them, beside its error.
	Sources []Object
	// Makes is what the change creates or rewrites, under every name that a later step of lab_plan
	// may use for it. A file has the Digest of its new content as ID.
	Makes []Object
}

// Detail is a diff or a list that belongs to a plan.
type Detail struct {
	Title string   `json:"title"`
	Lines []string `json:"lines"`
	// Diff marks a difference between what is and what will be. Its lines begin with +, - or a space, or with @@.
	Diff bool `json:"diff,omitempty"`
}

// Effect is what a change does to something that it was not asked to change.
type Effect struct {
	Object
	// What follows the name in a sentence: "is restarted", "stops and stays down".
	What string `json:"what"`
	// Down is set if the object is not brought back, which is critical for a protected name.
	Down bool `json:"down,omitempty"`
}

// Drift is a fact in a plan's sentence that changes harmlessly, such as free space.
type Drift struct {
	// Shown is the text in the sentence, with enough around it to occur only once.
	Shown string
	// Bound, if set, is bound in its place: a unit in a restart loop counts as active.
	Bound string
}

// Object is something that a call touches.
type Object struct {
	// Name is the resolved name, which rules match as object.
	Name string `json:"name"`
	// ID is what tells this object from a later one of the same name. It does not drift.
	ID string `json:"id,omitempty"`
	// Aliases are its other own names: a VMID, a unit's name without .service.
	Aliases []string `json:"aliases,omitempty"`
	// Groups are what it belongs to: its stack, subnet or database. A lenient rule for a group
	// does not beat a stricter one for the object.
	Groups []string `json:"groups,omitempty"`
	// Roles are names that other objects may have too, such as a Compose service's, or the
	// storage that a change puts it on. They count only for ask, deny and protected.
	Roles []string `json:"roles,omitempty"`
}

// Names lists the object's name, its aliases and its groups.
func (o Object) Names() []string { return slices.Concat([]string{o.Name}, o.Aliases, o.Groups) }

// NamesOf lists the objects' resolved names.
func NamesOf(objects []Object) []string {
	var names []string
	for _, object := range objects {
		names = append(names, object.Name)
	}
	return names
}

// Digest identifies a file's content in Sources and Makes.
func Digest(content []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(content)) }

// Undo is the call that reverses a change, for its result's field undo. The target is filled in.
func Undo(tool string, pairs ...string) *Call { return new(Next(tool, pairs...)) }

// planned is a Plan without its type parameter.
type planned interface{ change() Change }

func (p Plan[D]) change() Change {
	return Change{
		Summary: p.Summary, Objects: p.Objects, Stops: p.Stops, Details: p.Details, Effects: p.Effects, Unseen: p.Unseen,
		Drifts: p.Drifts, Critical: p.Critical, Sources: p.Sources, Makes: p.Makes,
	}
}
