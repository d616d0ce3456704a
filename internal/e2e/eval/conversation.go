package main

import (
	"cmp"
	"context"
	"encoding/json"
	"testing"

	"labhand/internal/e2e/rig"
)

// conversation is a model at work with labhand, for an operator who approves whatever is asked.
type conversation struct {
	agent *rig.Agent
	// read is the results that the model got, sent its arguments, and said its own words.
	read, sent, said string
	calls, tokens    int
	ended            bool
	// approved are the calls that the operator has said yes to.
	approved []toolCall
}

// hold goes on until the model answers with no call, or has had its turns.
func (c *conversation) hold(ctx context.Context, tb testing.TB, t trial, complaint string) {
	m, err := menuOf(ctx, c.agent.Session)
	if err != nil {
		tb.Fatal(err)
	}
	messages, waiting := m.opening(complaint), false
	for range t.turns {
		reply, tokens, err := t.endpoint.complete(ctx, m, messages)
		if err != nil {
			tb.Fatal(err)
		}
		messages, c.tokens, c.said = append(messages, reply), c.tokens+tokens, c.said+reply.Content+"\n"
		if len(reply.Calls) == 0 {
			if c.ended = !waiting; c.ended {
				return
			}
			messages = append(messages, message{Role: "user", Content: "I have approved it."})
		}
		before := len(c.approved)
		for _, call := range reply.Calls {
			messages = append(messages, message{Role: "tool", Answers: call.ID, Content: c.call(tb, call)})
		}
		waiting = len(c.approved) > before
	}
}

// runApproved runs what the model asked for and did not repeat, as the page's "Approve and run" would have.
// For a call that has run, it only files a request that nobody answers.
func (c *conversation) runApproved(tb testing.TB) {
	for _, call := range c.approved {
		c.agent.Finish(tb, call.Function.Name, call.Function.Arguments)
	}
}

func (c *conversation) call(tb testing.TB, call toolCall) string {
	arguments := cmp.Or(call.Function.Arguments, "{}")
	c.calls, c.sent = c.calls+1, c.sent+arguments+"\n"
	if err := json.Unmarshal([]byte(arguments), new(map[string]json.RawMessage)); err != nil {
		return "invalid: the arguments are not a JSON object."
	}
	reply := c.agent.Call(tb, call.Function.Name, arguments)
	if reply.Code() == "approval_required" {
		c.agent.Approve(tb, reply)
		c.approved = append(c.approved, call)
	}
	c.read += reply.Text + "\n"
	return reply.Text
}
