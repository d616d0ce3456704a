package telegram

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/schema"
)

const (
	pollSeconds = 25
	// checkEvery is how often the config is looked at for a bot that nobody polls.
	checkEvery  = 2 * time.Second
	longestRest = time.Minute
)

type incoming struct {
	ID   int `json:"message_id"`
	From struct {
		ID    int  `json:"id"`
		IsBot bool `json:"is_bot"`
	} `json:"from"`
	Chat struct {
		ID       int64  `json:"id"`
		Username string `json:"username"`
	} `json:"chat"`
	Text    string    `json:"text"`
	ReplyTo *incoming `json:"reply_to_message"`
}

type tap struct {
	ID   string `json:"id"`
	From struct {
		ID int `json:"id"`
	} `json:"from"`
	Message incoming `json:"message"`
	Data    string   `json:"data"`
}

type update struct {
	ID      int64     `json:"update_id"`
	Message *incoming `json:"message"`
	Tap     *tap      `json:"callback_query"`
}

// botsOf lists the channels that have buttons.
func botsOf(g *gate.Gate, client *http.Client) []Bot {
	channels := schema.Where(g.Config.Notify, func(c config.Channel) bool {
		return c.Type == config.Telegram && c.Broken == nil && len(c.Approvers) > 0
	})
	return schema.Each(channels, func(c config.Channel) Bot { return Bot{c, client} })
}

// Listen takes taps by long polling until ctx ends, so it opens no port. current gives the gate that is in force.
func Listen(ctx context.Context, current func() *gate.Gate) {
	client := &http.Client{Timeout: 2 * pollSeconds * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	var polling sync.WaitGroup
	defer polling.Wait()
	for ; ctx.Err() == nil; rest(ctx, checkEvery) {
		for _, bot := range botsOf(current(), client) {
			// If the state can't be written, no tap could be recorded either.
			if leave, _ := current().Store.TakePost(bot.post()); leave != nil {
				polling.Go(func() {
					defer leave()
					(&listener{current: current, bot: bot}).poll(ctx)
				})
			}
		}
	}
}

func rest(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// listener is the poller of one bot, which may serve several chats.
type listener struct {
	current func() *gate.Gate
	bot     Bot
	prompts []prompt
}

// channels are those of this bot in the config that is in force.
func (l *listener) channels() []Bot {
	return schema.Where(botsOf(l.current(), l.bot.HTTP), func(b Bot) bool { return b.post() == l.bot.post() && b.Channel.URL == l.bot.Channel.URL })
}

// note tells other processes why taps can't be read, or that they can.
func (l *listener) note(fault string) {
	if store := l.current().Store; l.bot.TapFault(store) != fault {
		_ = store.Save(l.bot.post()+".json", fault) // the log has it too
	}
}

func (l *listener) poll(ctx context.Context) {
	params := struct {
		Offset  int64    `json:"offset,omitempty"`
		Timeout int      `json:"timeout"`
		Allowed []string `json:"allowed_updates"`
	}{Timeout: pollSeconds, Allowed: []string{"message", "callback_query"}}
	l.note("")
	for pause := time.Second; len(l.channels()) > 0; {
		var updates []update
		if err := l.bot.call(ctx, "getUpdates", params, &updates); ctx.Err() != nil {
			return
		} else if err != nil {
			slog.Warn("Telegram's taps can't be read", "error", err)
			l.note(schema.AsError(err).Message)
			rest(ctx, pause)
			pause = min(2*pause, longestRest)
			continue
		}
		pause = time.Second
		l.note("")
		for _, u := range updates {
			if params.Offset = u.ID + 1; u.Tap != nil {
				l.tapped(ctx, *u.Tap)
			} else if u.Message != nil {
				l.wrote(ctx, *u.Message)
			}
		}
	}
}
