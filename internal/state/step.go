package state

import (
	"encoding/json"
	"fmt"
	"strings"

	"labhand/schema"
)

// Shown is what an approver sees of a change, beyond its sentence and arguments.
type Shown struct {
	// AgentReason is the caller's own words. Nothing has checked them.
	AgentReason string          `json:"agent_reason,omitempty"`
	Critical    string          `json:"critical_because,omitempty"`
	Effects     []schema.Effect `json:"effects,omitempty"`
	Unseen      []string        `json:"unseen,omitempty"`
	Details     []schema.Detail `json:"details,omitempty"`
}

// StepStatus is how far a step of a plan has come.
type StepStatus string

// The statuses of a step.
const (
	StepNotRun  StepStatus = "not_run"
	StepRunning StepStatus = "running"
	StepDone    StepStatus = "done"
	StepFailed  StepStatus = "failed"
	StepUnknown StepStatus = "outcome_unknown"
)

// Step is one change of a lab_plan, as it was shown, and what became of it.
type Step struct {
	Tool      string          `json:"tool"`
	Tier      schema.Tier     `json:"tier"`
	Target    string          `json:"target"`
	Arguments json.RawMessage `json:"arguments"`
	Summary   string          `json:"summary"`
	Objects   []schema.Object `json:"objects,omitempty"`
	Shown
	// Deferred is set if it can't be planned until an earlier step has run.
	Deferred bool `json:"deferred,omitempty"`
	// Follows numbers the earlier steps whose work may change this one's plan.
	Follows []int `json:"follows,omitempty"`

	Binding string          `json:"binding,omitempty"`
	Sources []schema.Object `json:"sources,omitempty"`

	Status StepStatus    `json:"status"`
	Error  *schema.Error `json:"error,omitempty"`
	Undo   *schema.Call  `json:"undo,omitempty"`
}

// Progress names each step's status.
func Progress(steps []Step) string {
	parts := make([]string, len(steps))
	for i, step := range steps {
		parts[i] = fmt.Sprintf("%d %s: %s", i+1, step.Tool, step.Status)
	}
	return "Steps: " + strings.Join(parts, ", ")
}
