package contract

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
	"labhand/schema/jsontree"
)

// run is one suite on its way through the contract.
type run struct {
	Suite
	World
	tools []Tool
	agent *rig.Agent
	// roomy has no bound on results to speak of, for comparing pages with the whole.
	roomy *rig.Agent
	// agents are all that have run, whose replies and logs are searched for secrets.
	agents []*rig.Agent
	// shown holds each tool.parameter that was seen to matter.
	shown map[string]bool
	ran   int
}

// Run holds a module to the contract.
func Run(t *testing.T, suite Suite) {
	r := &run{Suite: suite, shown: map[string]bool{}}
	r.tools = slices.DeleteFunc(Catalogue(t), func(tool Tool) bool { return !suite.has(tool) })
	Covered(t, r.tools, []Suite{suite})
	r.World = suite.Start(t)
	r.agent, r.roomy = r.launch(t, r.Setup), r.launch(t, r.Setup, "--result-bytes", "4000000")

	before := r.Snapshot(t)
	for _, c := range r.cases(true) {
		t.Run(c.title(), func(t *testing.T) {
			if c.Setup != nil {
				r.unchanged(t, before, "the reads before this one")
				c.Setup(t)
				before = r.Snapshot(t)
			}
			r.read(t, c)
		})
	}
	t.Run("secrets can't be guessed", r.guesses)
	t.Run("hidden tools can't be called", r.hidden)
	t.Run("rules see what is touched", r.denied)
	t.Run("a dead target is skipped", r.deadTarget)
	r.unchanged(t, before, "reads and refused calls")
	for _, fault := range []Fault{Down, Hung, Refusing} {
		t.Run("backend "+string(fault), func(t *testing.T) { r.broken(t, fault) })
	}
	for _, c := range r.cases(false) {
		t.Run(c.title(), func(t *testing.T) { r.change(t, c) })
	}
	t.Run("every parameter matters", r.parameters)
	r.noSecrets(t)
}

func (c Case) title() string { return strings.TrimSpace(c.Tool + " " + c.Name) }

func (c Case) args(t *testing.T) jsontree.Value {
	if c.Late != nil {
		return parse([]byte(c.Late(t)))
	}
	return parse([]byte(c.Args))
}

// holds says why a reply is not the result that the case expects.
func (c Case) holds(reply rig.Reply) error {
	if reply.IsError {
		return errors.New(reply.Text)
	}
	if c.Want != "" {
		if err := rig.Match(c.Want, reply.JSON); err != nil {
			return err
		}
	}
	if c.Check != nil {
		return c.Check(reply.JSON)
	}
	return nil
}

func (c Case) expect(t *testing.T, reply rig.Reply) {
	t.Helper()
	if c.Fails != "" {
		reply.Fails(t, c.Fails)
	} else if err := c.holds(reply); err != nil {
		t.Fatalf("%v\nin %s", err, reply.Text)
	}
}

func (r *run) launch(t *testing.T, setup rig.Setup, flags ...string) *rig.Agent {
	t.Helper()
	agent := rig.Launch(t, setup, flags...)
	r.agents = append(r.agents, agent)
	// A subtest's directory goes with it.
	t.Cleanup(func() { r.scan(t, "the audit log", agent.Audit(t)) })
	return agent
}

func (r *run) tool(name string) Tool {
	return r.tools[slices.IndexFunc(r.tools, func(tool Tool) bool { return tool.Name == name })]
}

func (r *run) cases(reads bool) []Case {
	return slices.DeleteFunc(slices.Clone(r.Cases), func(c Case) bool { return r.tool(c.Tool).isRead() != reads })
}

// firstCases has each tool's first case that succeeds.
func (r *run) firstCases() []Case {
	var first []Case
	for _, tool := range r.tools {
		if i := slices.IndexFunc(r.Cases, func(c Case) bool { return c.Tool == tool.Name && c.Fails == "" }); i >= 0 {
			first = append(first, r.Cases[i])
		}
	}
	return first
}

func (r *run) unchanged(t *testing.T, before, by string) {
	t.Helper()
	if after := r.Snapshot(t); after != before {
		t.Errorf("%s changed the backend from\n%s\nto\n%s", by, before, after)
	}
}

func (r *run) read(t *testing.T, c Case) {
	r.ran++
	args := c.args(t)
	c.expect(t, r.agent.Finish(t, c.Tool, string(args.JSON())))
	if c.Fails != "" {
		return
	}
	r.vary(c, args, func(other jsontree.Value) bool {
		return c.holds(r.agent.Finish(t, c.Tool, string(other.JSON()))) != nil
	})
	if r.tool(c.Tool).isList() && c.Key != "-" && !r.shown[c.Tool+".offset"] {
		r.page(t, c, args)
	}
}
