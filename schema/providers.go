package schema

import (
	"context"
	"net/netip"
	"time"
)

// Severity orders problems.
type Severity string

// The severities.
const (
	SeverityCritical Severity = "critical" // down, failing or about to lose data
	SeverityWarning  Severity = "warning"  // working, but in need of attention
)

// Call is a suggested next call. It works as given.
type Call struct {
	Tool string            `json:"tool"`
	Args map[string]string `json:"args,omitempty"`
}

// Next suggests a call, from a tool's name and pairs of parameter and value.
func Next(tool string, pairs ...string) Call {
	call := Call{Tool: tool, Args: map[string]string{}}
	for i := 0; i+1 < len(pairs); i += 2 {
		call.Args[pairs[i]] = pairs[i+1]
	}
	return call
}

// Problem is something that is wrong now. What was stopped on purpose is no problem.
type Problem struct {
	Severity Severity
	Kind     string // container, unit, disk
	Name     string
	Facts    string // a short phrase: "OOM-killed at its 8 MB limit"
	// Aspect tells apart the problems that one object can have at the same time: memory, log. With
	// Kind and Name it is the problem's key from one look to the next.
	Aspect string
	// Next lists calls that tell more, best first. The caller gets the first that it may make,
	// with the target filled in.
	Next []Call
	// Group is what the object belongs to, such as its stack. A silence on that covers it.
	Group string
}

// Event is something that happened.
type Event struct {
	Time       time.Time
	Kind, Name string
	What       string
	// Covers is the name under which another module tells the same thing at the same moment, less well.
	Covers string
}

// SameMoment is how far apart two reports of one event may be.
const SameMoment = 10 * time.Second

// Match is something that a name, address or port belongs to.
type Match struct {
	Kind, Name string
	Facts      string // why it matches, and its state
	// Exact is set when the query is the whole name, address or port. Exact matches come first.
	Exact bool
	Next  []Call
}

// Report is what a provider found on one target.
type Report struct {
	Problems []Problem
	// Healthy counts what was checked and is well, by a plural noun: containers, units.
	Healthy map[string]int
	Events  []Event
	Matches []Match
	Objects []Object
	// Lines are log lines, each with its text as What. More is set if there are further ones, and
	// Searched counts the logs in the question's Group.
	Lines    []Event
	More     bool
	Searched int

	Samples   []Sample
	Facts     []Fact
	Listed    []string
	Presences []Presence

	// Calls look at the server of the question's Endpoint.
	Calls []Call

	Skipped []Skipped
}

// Topic is the kind of question that a provider answers.
type Topic int

// The topics, one for each function that offers a provider.
const (
	TopicProblems Topic = iota
	TopicEvents
	TopicLookup
	TopicObjects
	TopicLogs
	TopicSurvey
	TopicPresence
	TopicServer
)

// Question is what is put to a provider: a Window for events, a Query for a look-up.
type Question struct {
	Window Window
	Query  string
	// Group and Limit narrow a search of logs.
	Group string
	Limit int
	// Names are those that the config expects to be up. For logs, they are the only objects to read, and
	// the Report lists those that were under Objects.
	Names []string
	// Endpoint is the address and TCP port whose server is sought.
	Endpoint netip.AddrPort
}

// Provider is a module's part of a cross-module answer. It reveals no more than the read tool
// that it is tied to, and runs only for callers whom the rules allow that tool.
type Provider struct {
	Topic  Topic
	Tool   string
	Module *Module

	run func(ctx context.Context, reader any, q Question) (Report, error)
}

// Problems offers a module's problems and its counts of what is healthy to lab_overview.
func Problems[R, W any](m Builder[R, W], tool string, find func(context.Context, R) (Report, error)) {
	m.provide(TopicProblems, tool, func(ctx context.Context, r R, _ Question) (Report, error) { return find(ctx, r) })
}

// Events offers a module's history to lab_timeline. Both ends of the window are set.
func Events[R, W any](m Builder[R, W], tool string, find func(context.Context, R, Window) (Report, error)) {
	m.provide(TopicEvents, tool, func(ctx context.Context, r R, q Question) (Report, error) { return find(ctx, r, q.Window) })
}

// Lookup offers a module's names, addresses and ports to lab_find.
func Lookup[R, W any](m Builder[R, W], tool string, find func(context.Context, R, string) (Report, error)) {
	m.provide(TopicLookup, tool, func(ctx context.Context, r R, q Question) (Report, error) { return find(ctx, r, q.Query) })
}

// Logs offers a module's logs to lab_logs: the newest lines in the window that hold the query, of
// each object that Permits lets through.
func Logs[R, W any](m Builder[R, W], tool string, search func(context.Context, R, Question) (Report, error)) {
	m.provide(TopicLogs, tool, search)
}

// Inventory lists all that a module's tools could touch, under the names that rules see, so that
// labhand check can tell which names in the config match nothing.
func Inventory[R, W any](m Builder[R, W], tool string, list func(context.Context, R) ([]Object, error)) {
	m.provide(TopicObjects, tool, func(ctx context.Context, r R, _ Question) (Report, error) {
		objects, err := list(ctx, r)
		return Report{Objects: objects}, err
	})
}

func (m Builder[R, W]) provide(topic Topic, tool string, run func(context.Context, R, Question) (Report, error)) {
	m.Providers = append(m.Providers, &Provider{
		Topic: topic, Tool: tool, Module: m.Module,
		run: func(ctx context.Context, reader any, q Question) (Report, error) { return run(ctx, reader.(R), q) },
	})
}

// Ask runs the provider on one target, for at most SharedDeadline.
func (p *Provider) Ask(ctx context.Context, target *Target, q Question) (Report, error) {
	return work[Report]{
		name:  p.Tool + " for lab tools",
		limit: min(target.config.Deadline(), SharedDeadline),
		run:   func(ctx context.Context, reader, _ any) (Report, error) { return p.run(ctx, reader, q) },
	}.on(ctx, target)
}

// Finding is one line of labhand check: a connection or a privilege.
type Finding struct {
	What string
	// Fault is empty when all is well. Its text says how to fix it.
	Fault string
	// Minor marks a fault that only narrows what the tools can do, so the check still passes.
	Minor bool
}

// Checks sets how labhand check tests a target's connection and privileges. An error means that
// the target can't be used at all.
func Checks[R, W any](m Builder[R, W], check func(context.Context, R) ([]Finding, error)) {
	m.check = func(ctx context.Context, reader any) ([]Finding, error) { return check(ctx, reader.(R)) }
}

// Check runs the module's checks on one target.
func (m *Module) Check(ctx context.Context, target *Target) ([]Finding, error) {
	return work[[]Finding]{name: "check", limit: target.config.Deadline(), run: func(ctx context.Context, reader, _ any) ([]Finding, error) {
		if m.check == nil {
			return nil, nil
		}
		return m.check(ctx, reader)
	}}.on(ctx, target)
}

// IsAbsent reports whether err says that a target does not have the backend at all.
func IsAbsent(err error) bool { return err != nil && AsError(err).absent }
