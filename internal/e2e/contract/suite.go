// Package contract holds every tool to the same promises. A module hands in a Suite: a world with
// known contents, and cases that say what each tool must find there. The rest is checked for it.
package contract

import (
	"slices"
	"testing"

	"labhand/internal/e2e/rig"
	"labhand/schema/jsontree"
)

// Suite is one module's part of the contract test.
type Suite struct {
	// Name tells apart several suites of one module. Default: the module.
	Name   string
	Module string
	// Also names further modules whose tools the suite covers.
	Also []string
	// Start builds the world. The cases' functions run after it, and may use what it made.
	Start func(t *testing.T) World
	// Cases of read tools run first, then the faults, then the changes, each in the order given.
	Cases []Case
}

func (s Suite) has(tool Tool) bool {
	return tool.Module == s.Module || slices.Contains(s.Also, tool.Module)
}

// World is a backend with known contents.
type World struct {
	// Setup has one healthy target of the module, and enables the tools that are off by default.
	Setup rig.Setup
	// Snapshot describes all that the module's tools could change, and nothing that drifts.
	Snapshot func(t *testing.T) string
	// Up maps each name that runs to something that differs once it has been restarted or cut off,
	// such as its start time. It leaves out what comes and goes by itself.
	Up func(t *testing.T) map[string]string
	// Secrets are planted where the tools will come across them. Each has at least 12 characters.
	Secrets []string
	// Break returns a setup whose backend has the fault, with a time-out of about a second. If it
	// has to break the real backend, it mends that with t.Cleanup.
	Break func(t *testing.T, fault Fault) rig.Setup
	// DeadTarget is a drop-in that adds a second target, named dead, that refuses connections.
	// It is empty for a module that has no target parameter.
	DeadTarget string
}

// Fault is a way for a backend to be broken.
type Fault string

// The faults.
const (
	Down     Fault = "down"     // nothing listens
	Hung     Fault = "hung"     // it accepts, and never answers
	Refusing Fault = "refusing" // it answers that the caller may not
)

// Case is one call and what must come of it.
//
// Each parameter needs a case that fails without it (or, if it is required, with another value):
// a read by no longer fitting Want and Check, a change by having another plan. limit, offset and
// the target are covered for every tool. Each list needs a case with two rows or more, to be paged.
type Case struct {
	// Name says what a user would see. It may be empty for a tool's plainest case.
	Name string
	Tool string
	// Args is a JSON object. Late, if set, gives it instead, for values known only in the running
	// world; Args then still names the parameters.
	Args string
	Late func(t *testing.T) string
	// Setup runs first. Under a fault a tool's first case is used, without its Setup.
	Setup func(t *testing.T)

	// Want is a pattern for rig.Match, and Check any further test of the result.
	Want  string
	Check func(result jsontree.Value) error
	// Fails is a regular expression for the start of the error, instead of Want and Check.
	Fails string
	// Key names the fields that tell a list's rows apart, separated by commas. Default: all that
	// are strings. "-" keeps a list whose rows come and go from being paged.
	Key string

	// Unnamed is set if the required parameters of a read name no object for the rules to see.
	Unnamed bool

	// Plan is a regular expression that a change's sentence must match. If it is empty, Fails
	// must come from the plan, before anyone is asked.
	Plan string
	// After looks at the backend, not through labhand, to see that the change was made. A change
	// that succeeds needs one.
	After func(t *testing.T)
	// Drift changes the world so that the plan would read otherwise, and returns what puts it back.
	// An approval from before must then be void. Each change needs a case with Drift or Constant.
	Drift func(t *testing.T) (restore func())
	// Constant says why the tool's plan reads the same in every world.
	Constant string
	// Undone looks at the backend after the result's undo has been approved and run. Each tool that
	// gives an undo needs a case with it.
	Undone func(t *testing.T)
}
