package telegram

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

// A button's data is one of these, and a request's id.
const approve, deny = "approve", "deny"

type messageRef struct {
	Chat int64 `json:"chat_id"`
	ID   int   `json:"message_id"`
}

func nameOf(user int) string { return "telegram:" + strconv.Itoa(user) }

// channelOf finds the channel in whose chat a user counts as an approver.
func (l *listener) channelOf(user int, in incoming) (Bot, bool) {
	for _, b := range l.channels() {
		ownChat := b.Channel.Chat == strconv.FormatInt(in.Chat.ID, 10) || in.Chat.Username != "" && strings.EqualFold(b.Channel.Chat, "@"+in.Chat.Username)
		if ownChat && slices.Contains(b.Channel.Approvers, user) {
			return b, true
		}
	}
	return Bot{}, false
}

// tell makes a call whose loss changes nothing about a request.
func (l *listener) tell(ctx context.Context, method string, params any) {
	warn(l.bot.call(ctx, method, params, nil))
}

func warn(err error) {
	if err != nil {
		slog.Warn("a reply through Telegram was not delivered", "error", err)
	}
}

func (l *listener) tapped(ctx context.Context, t tap) {
	l.tell(ctx, "answerCallbackQuery", struct {
		ID   string `json:"callback_query_id"`
		Text string `json:"text"`
	}{t.ID, schema.Cut(l.take(ctx, t), 150)})
}

// take acts on a tap, and returns what its user is told.
func (l *listener) take(ctx context.Context, t tap) string {
	g := l.current()
	verb, id, _ := strings.Cut(t.Data, " ")
	bot, counts := l.channelOf(t.From.ID, t.Message)
	if !counts {
		warn(g.Audit(state.Entry{
			Event: state.EventApproval, Approver: "telegram", Request: schema.Cut(id, 40), Decision: "refused", Outcome: string(schema.Denied),
			Error: nameOf(t.From.ID) + " tapped a button, and is not among that chat's approvers",
		}))
		return fmt.Sprintf("User %d in chat %d is not among the approvers in labhand's config.", t.From.ID, t.Message.Chat.ID)
	}
	request, err := g.Store.Request(id)
	switch {
	case err != nil || verb != approve && verb != deny:
		return "There is no such request."
	case request.Status != state.Pending && (verb == approve || !request.Open()): // an unused approval can be taken back
		l.removeButtons(ctx, t.Message)
		return "Nothing was done. The request is " + g.List(request).Standing() + "."
	case verb == approve && request.Tier == schema.TierCritical:
		l.askForCode(ctx, bot, prompt{user: t.From.ID, request: request.ID, buttons: t.Message}, "is critical. To approve it, reply to this message with your TOTP code.")
		return "It needs your code."
	}
	if err := l.decide(ctx, bot, request.ID, t.Message, state.Answer{Approve: verb == approve, Approver: nameOf(t.From.ID)}); err != nil {
		return schema.AsError(err).Reason()
	}
	return map[string]string{approve: "Approved. It runs now.", deny: "Denied."}[verb]
}

func (l *listener) removeButtons(ctx context.Context, message incoming) {
	_ = l.bot.call(ctx, "editMessageReplyMarkup", messageRef{message.Chat.ID, message.ID}, nil) // they may be gone already
}

// decide records an answer, runs what is approved, and tells the chat how that ended.
func (l *listener) decide(ctx context.Context, bot Bot, id string, buttons incoming, answer state.Answer) error {
	g := l.current()
	request, err := g.Decide(id, answer)
	if err != nil {
		return err
	}
	go func() {
		ctx, outcome := context.WithoutCancel(ctx), "was denied by "+answer.Approver+"."
		if answer.Approve {
			outcome = outcomeOf(g.Run(ctx, request, nil), answer.Approver)
		}
		warn(bot.Send(ctx, "Request "+id+" "+outcome))
	}()
	l.removeButtons(ctx, buttons)
	return nil
}

func outcomeOf(reply gate.Reply, approver string) string {
	if reply.Err != nil {
		return "was approved by " + approver + ", and ended as " + schema.Printable(reply.Err.Error())
	}
	return "was approved by " + approver + ", and is done."
}
