package schema

import "context"

// Metric is what a Sample measures. Its name ends in its unit.
type Metric string

// The metrics.
const (
	DiskUsedGB   Metric = "disk_used_gb"
	MemoryMB     Metric = "memory_mb"
	CPUPercent   Metric = "cpu_percent"
	TemperatureC Metric = "temperature_c"
	// CPUSeconds counts up. The monitor keeps its rate, as CPUPercent, in which 100 is one core.
	CPUSeconds Metric = "cpu_seconds"
)

// Sample is a figure of a mount, host, container or guest, for the monitor's history.
type Sample struct {
	Kind string
	Object
	Metric Metric
	Value  float64
	// Capacity is the value at which it is full, or 0 if there is none.
	Capacity float64
	// Next lists calls that tell what fills it, as for a Problem.
	Next []Call
}

// Fact is how something is set up now. What differs between two looks goes into lab_timeline, so
// it holds nothing that changes by itself.
type Fact struct {
	Kind string
	Object
	// Settings are shown as they are, so they hold no secret.
	Settings map[string]string
	// Hidden are settings of which only the name is kept, and whether the value has changed.
	Hidden map[string]string
}

// Survey offers a module's Samples and Facts to the monitor, which asks at each look. Listed names
// each kind of which the Facts are all that there are. Other kinds stay as they last were, so one that
// is slow to read, or could not be read, is left out.
func Survey[R, W any](m Builder[R, W], tool string, look func(context.Context, R) (Report, error)) {
	m.provide(TopicSurvey, tool, func(ctx context.Context, r R, _ Question) (Report, error) { return look(ctx, r) })
}

// Presence says whether something that the config expects is up.
type Presence struct {
	// Expected is the name as the config gives it.
	Expected string
	Kind     string
	Object
	Up bool
	// Unsure is set if it may be there, and that can't be told now.
	Unsure bool
	// State is a word or two for one that is not up: stopped, inactive.
	State string
	Next  []Call
}

// Presences offers to lab_overview the Presences of those of some names that the module has.
func Presences[R, W any](m Builder[R, W], tool string, find func(context.Context, R, []string) ([]Presence, error)) {
	m.provide(TopicPresence, tool, func(ctx context.Context, r R, q Question) (Report, error) {
		presences, err := find(ctx, r, q.Names)
		return Report{Presences: presences}, err
	})
}
