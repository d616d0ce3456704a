package notify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

const (
	messagesPerHour = 10
	// patience is how long lab_notify waits to be able to say whether its message arrived.
	patience = 2 * time.Second
)

// Module has lab_notify, if there is a channel for it.
func Module(cfg *config.Config) *schema.Module {
	m := schema.NewModule[struct{}, struct{}]("notify", "")
	if len(cfg.Notify) > 0 {
		m.AddTarget("operator", "", schema.TargetConfig{}, func() (_, _ struct{}, _ error) { return })
	}
	schema.Write(m, "lab_notify", "Send the operator a message on their phone.", planMessage, sendMessage).Auto().
		Keywords("alert me, ping me, tell the owner, push notification, text me, let me know, page, escalate, ntfy, wake me")
	m.Slice("oncall", "lab_notify")
	return m.Module
}

type messageInput struct {
	Message string `json:"message" arg:"required,unstored" max:"2000"`
}

type sent struct {
	Changed   bool             `json:"changed"`
	Delivered []string         `json:"delivered"`
	Skipped   []schema.Skipped `json:"skipped,omitempty"`
}

func planMessage(ctx context.Context, _ struct{}, in messageInput) (schema.Plan[string], error) {
	text := schema.Text(ctx, in.Message)
	return schema.Plan[string]{Summary: fmt.Sprintf("Tell the operator %q", text), Data: text}, nil
}

func sendMessage(ctx context.Context, _ struct{}, text string) (sent, error) {
	scope := gate.ScopeOf(ctx)
	g := scope.View.Gate()
	user, _, _ := strings.Cut(scope.Caller, "/")
	if allowed, err := g.Store.Spend(state.Quota{Key: "lab_notify " + user, Count: messagesPerHour, Period: time.Hour}); err != nil {
		return sent{}, err
	} else if !allowed {
		return sent{}, schema.Errorf(schema.Denied, "rate limit: you have sent %d messages within an hour, so this one was not sent", messagesPerHour)
	}
	// The first line is ours, so that a message can't pass for a request.
	lines := []string{schema.Printable(scope.Caller) + " writes:"}
	for line := range strings.Lines(text) {
		lines = append(lines, schema.Printable(strings.TrimRight(line, "\r\n")))
	}
	deliveries := g.Notifier.(*Notifier).send(message{
		Event: eventMessage, Title: "labhand: message from an agent", Message: schema.Cut(strings.Join(lines, "\n"), maxSummaryBytes),
		Caller: scope.Caller, Tool: "lab_notify", Summary: text,
	})

	return await(deliveries, g.Config.Notify)
}

func await(deliveries <-chan delivery, channels []config.Channel) (sent, error) {
	result := sent{Changed: true}
	var waiting, failures []string
	for i := range channels {
		waiting = append(waiting, channelName(channels, i))
	}
	for late := time.After(patience); len(waiting) > 0; {
		select {
		case <-late:
			for _, name := range waiting {
				result.Skipped = append(result.Skipped, schema.Skipped{Source: name, Reason: "it has not confirmed the message yet."})
			}
			return result, nil
		case d := <-deliveries:
			if waiting = slices.DeleteFunc(waiting, func(name string) bool { return name == d.channel }); d.err == nil {
				result.Delivered = append(result.Delivered, d.channel)
				continue
			}
			result.Skipped = append(result.Skipped, schema.Skip(d.channel, d.err))
			failures = append(failures, d.channel+": "+schema.AsError(d.err).Message)
		}
	}
	if len(result.Delivered) == 0 {
		return sent{}, schema.Errorf(schema.Failed, "the operator was not told: %s", strings.Join(failures, ", "))
	}
	return result, nil
}
