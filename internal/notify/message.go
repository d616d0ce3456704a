package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/look"
	"labhand/internal/state"
	"labhand/internal/telegram"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// The events.
const (
	eventRequest = "request" // waits for an answer
	eventRan     = "ran"     // ran under a notify rule
	eventMessage = "message" // from lab_notify
)

// ntfy turns a message of more than 4,096 bytes into an attachment.
const maxSummaryBytes, maxArgumentBytes, maxReasonBytes = 2500, 600, 300

// message is the body of a webhook. Message is the rest as plain text for a person.
type message struct {
	Event     string          `json:"event"`
	Title     string          `json:"title"`
	Message   string          `json:"message"`
	URL       string          `json:"url,omitempty"`
	ID        string          `json:"id,omitempty"`
	Caller    string          `json:"caller"`
	Tool      string          `json:"tool"`
	Tier      schema.Tier     `json:"tier,omitempty"`
	Target    string          `json:"target,omitempty"`
	Summary   string          `json:"summary"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// AgentReason is the caller's own words.
	AgentReason string    `json:"agent_reason,omitempty"`
	Effects     []string  `json:"effects,omitempty"`
	Expires     time.Time `json:"expires,omitzero"`
	Outcome     string    `json:"outcome,omitempty"`
	// Time and Problems are those of the monitor's events.
	Time     time.Time   `json:"time,omitzero"`
	Problems *[]look.Row `json:"problems,omitempty"`

	urgent bool
	// request is set for one that waits for an answer.
	request *state.Request
}

func (n *Notifier) about(event string, r state.Request) message {
	m := message{
		Event: event, ID: r.ID, URL: n.gate.Link(r.ID), Caller: r.Caller, Tool: r.Tool, Tier: r.Tier, Target: r.Target,
		Summary: r.Summary, Arguments: r.Arguments, Expires: r.Expires, AgentReason: r.AgentReason,
	}
	for _, step := range append([]state.Step{{Shown: r.Shown}}, r.Steps...) {
		m.Effects = append(m.Effects, schema.Each(step.Effects, func(e schema.Effect) string { return e.Name + " " + e.What })...)
	}
	var last string
	switch {
	case event == eventRequest:
		m.Title, m.request, last = "labhand: approval needed", &r, "labhand approve "+r.ID
		if r.Tier == schema.TierCritical {
			m.Title = "labhand: critical approval needed"
		}
	case r.Error != nil:
		m.Title, m.Outcome, last = "labhand: a call failed", string(r.Error.Code), schema.Cut(schema.Printable(r.Error.Error()), 400)
	default:
		m.Title, m.Outcome, last = "labhand: done", "ok", "It ran under a notify rule."
	}
	if r.AgentReason != "" {
		last = fmt.Sprintf("The agent's reason, in its own words: %s\n%s", schema.Cut(schema.Printable(strconv.Quote(r.AgentReason)), maxReasonBytes), last)
	}
	m.Message = fmt.Sprintf("%s\n%s: %s %s\n%s", schema.Cut(schema.Printable(gate.Brief(r, maxSummaryBytes/2)), maxSummaryBytes),
		schema.Cut(schema.Printable(r.Caller), 64), r.Tool, schema.Cut(schema.Printable(string(r.Arguments)), maxArgumentBytes), last)
	return m
}

// post makes one attempt. An error is unavailable if another attempt might do better.
func (n *Notifier) post(ctx context.Context, channel config.Channel, m message) error {
	if channel.Broken != nil {
		return channel.Broken
	}
	if channel.Type == config.Telegram {
		return n.postToTelegram(ctx, telegram.Bot{Channel: channel, HTTP: n.client}, m)
	}
	body, kind := []byte(jsontree.From(m).JSON()), "application/json"
	if channel.Type == "ntfy" {
		body, kind = []byte(m.Message), "text/plain; charset=utf-8"
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, channel.URL.Reveal(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", kind)
	if channel.Type == "ntfy" {
		setNtfyHeaders(req.Header, m)
	}
	if channel.Token != "" {
		req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(channel.Token.Reveal()))
	}
	for name, value := range channel.Headers {
		req.Header.Set(name, value)
	}
	return do(n.client, req)
}

func (n *Notifier) postToTelegram(ctx context.Context, bot telegram.Bot, m message) error {
	if m.request != nil {
		if offered, err := bot.Offer(ctx, n.gate, m.Title, *m.request); offered {
			return err
		}
	}
	return bot.Send(ctx, strings.TrimSpace(m.Title+"\n"+m.Message+"\n"+m.URL))
}

func do(client *http.Client, req *http.Request) error {
	response, err := client.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return schema.Errorf(schema.Unavailable, "%s", failed.Err) // without the URL
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status < 300:
		return nil
	case status >= 500 || status == http.StatusTooManyRequests:
		return schema.Errorf(schema.Unavailable, "it answered %d", status)
	default:
		return schema.Errorf(schema.Failed, "it answered %d", status)
	}
}

// setNtfyHeaders uses only our own words. The button opens the request's page, which needs a login.
func setNtfyHeaders(header http.Header, m message) {
	header.Set("Title", m.Title)
	if m.Event == eventRequest || m.urgent {
		header.Set("Priority", "high")
	}
	if m.URL != "" {
		header.Set("Click", m.URL)
		header.Set("Actions", "view, Review, "+m.URL)
	}
}
