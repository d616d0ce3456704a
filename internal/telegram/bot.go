// Package telegram sends messages through Telegram's Bot API, and takes answers to requests from there.
package telegram

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
)

// maxText is in bytes, and so within the API's 4,096 characters.
const maxText, maxReply = 4000, 4 << 20

// Bot is one channel.
type Bot struct {
	Channel config.Channel
	HTTP    *http.Client
}

type button struct {
	Text string `json:"text"`
	Data string `json:"callback_data"`
}

type markup struct {
	Keyboard   [][]button `json:"inline_keyboard,omitempty"`
	ForceReply bool       `json:"force_reply,omitempty"`
}

// outgoing has no parse_mode, so that its text stays text.
type outgoing struct {
	Chat    string  `json:"chat_id"`
	Text    string  `json:"text"`
	Markup  *markup `json:"reply_markup,omitempty"`
	Preview struct {
		Disabled bool `json:"is_disabled"`
	} `json:"link_preview_options"`
}

// call gives an error that never holds the URL, since the token is in it.
func (b Bot) call(ctx context.Context, method string, params, result any) error {
	body, err := json.Marshal(params)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, b.Channel.URL.Reveal()+"/bot"+b.Channel.Token.Reveal()+"/"+method, bytes.NewReader(body))
	if err != nil {
		return schema.Errorf(schema.Failed, "the channel's url and token make no address")
	}
	req.Header.Set("Content-Type", "application/json")
	response, err := b.HTTP.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return schema.Errorf(schema.Unavailable, "%s", failed.Err)
	}
	defer response.Body.Close()
	reply := struct {
		OK          bool   `json:"ok"`
		Description string `json:"description"`
		Result      any    `json:"result"`
	}{Result: result}
	if json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(&reply) == nil && reply.OK {
		return nil
	}
	code := schema.Failed
	if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		code = schema.Unavailable
	}
	return schema.Errorf(code, "it answered %d %s", response.StatusCode, schema.Cut(reply.Description, 200))
}

// send reads the message that was made into sent, unless that is nil.
func (b Bot) send(ctx context.Context, text string, m *markup, sent any) error {
	message := outgoing{Chat: b.Channel.Chat, Text: schema.Cut(text, maxText), Markup: m}
	message.Preview.Disabled = true // or Telegram would fetch any address in a log line
	return b.call(ctx, "sendMessage", message, sent)
}

// Send sends plain text.
func (b Bot) Send(ctx context.Context, text string) error { return b.send(ctx, text, nil, nil) }

// Offer sends a request with its buttons, and reports whether it has tried to. It does so only if a
// service takes the taps, and if the message shows all that an approver has to see, with no secret in it.
func (b Bot) Offer(ctx context.Context, g *gate.Gate, title string, redacted state.Request) (offered bool, err error) {
	whole, err := g.Store.Request(redacted.ID)
	if err != nil || len(b.Channel.Approvers) == 0 || !g.Store.PostTaken(b.post()) || b.TapFault(g.Store) != "" {
		return false, nil //nolint:nilerr // the plain message needs none of that
	}
	shown := g.List(&redacted).Text()
	text := title + "\nRequest " + redacted.ID + ", from " + schema.Printable(redacted.Caller) + ":\n" + shown
	if !gate.Fits(text) || shown != g.List(whole).Text() {
		return false, nil
	}
	return true, b.send(ctx, text, &markup{Keyboard: [][]button{{{"Approve", approve + " " + redacted.ID}, {"Deny", deny + " " + redacted.ID}}}}, nil)
}

// TapFault says why the service that polls for this bot can't read its taps, if that is so.
func (b Bot) TapFault(store *state.Store) (fault string) {
	if store.PostTaken(b.post()) {
		_ = store.Load(b.post()+".json", &fault) // the poller writes a damaged one anew at its next fault
	}
	return fault
}

// post names the duty of polling for this bot. Telegram allows one poller.
func (b Bot) post() string { return "telegram-" + state.HashOf(b.Channel.Token.Reveal())[:16] }
