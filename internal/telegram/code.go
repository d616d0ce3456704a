package telegram

import (
	"context"
	"slices"
	"strings"
	"time"

	"labhand/internal/state"
	"labhand/schema"
)

const codeFor = 5 * time.Minute

// prompt is a message that has asked a user for the code of one request. A reply is matched to it
// by the message's id, and not by its text, which an agent could imitate.
type prompt struct {
	user    int
	request string
	buttons incoming
	message messageRef
	until   time.Time
}

func (l *listener) askForCode(ctx context.Context, bot Bot, p prompt, text string) {
	var sent incoming
	err := bot.send(ctx, "Request "+p.request+" "+text, &markup{ForceReply: true}, &sent)
	if warn(err); err == nil {
		p.message, p.until = messageRef{p.buttons.Chat.ID, sent.ID}, time.Now().Add(codeFor)
		l.prompts = append(l.prompts, p)
	}
}

// wrote takes a code for the request whose prompt it replies to. One that is no reply needs there to be only one such request.
func (l *listener) wrote(ctx context.Context, in incoming) {
	code := strings.Join(strings.Fields(in.Text), "")
	bot, counts := l.channelOf(in.From.ID, in)
	if !counts || len(code) != 6 || strings.Trim(code, "0123456789") != "" {
		return
	}
	l.prompts = schema.Where(l.prompts, func(p prompt) bool { return time.Now().Before(p.until) })
	meant := schema.Where(l.prompts, func(p prompt) bool { return p.user == in.From.ID && p.message.Chat == in.Chat.ID })
	// In a group, six digits may be meant for someone else.
	forBot := in.Chat.ID == int64(in.From.ID) || len(meant) > 0
	if in.ReplyTo != nil {
		forBot, meant = in.ReplyTo.From.IsBot, schema.Where(meant, func(p prompt) bool { return p.message.ID == in.ReplyTo.ID })
	}
	if !forBot {
		return
	}
	l.tell(ctx, "deleteMessage", messageRef{in.Chat.ID, in.ID})
	if len(meant) == 0 || slices.ContainsFunc(meant, func(p prompt) bool { return p.request != meant[0].request }) {
		warn(bot.Send(ctx, "Nothing was approved, because it is not clear which request that code is for. Tap Approve again, and reply to the message that asks for the code."))
		return
	}
	p := meant[0]
	l.prompts = schema.Where(l.prompts, func(other prompt) bool { return other.request != p.request })
	err := l.decide(ctx, bot, p.request, p.buttons, state.Answer{Approve: true, Approver: nameOf(p.user), Code: code})
	if err == nil {
		return
	}
	refusal := "was not approved: " + schema.AsError(err).Reason()
	if request, err := l.current().Store.Request(p.request); err == nil && request.Status == state.Pending {
		l.askForCode(ctx, bot, p, refusal+" Reply to this message with another code.")
	} else {
		warn(bot.Send(ctx, "Request "+p.request+" "+refusal))
	}
}
