package check

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/internal/telegram"
	"labhand/schema"
)

// installation checks what does not depend on a backend.
func installation(ctx context.Context, g *gate.Gate, options Options) []Item {
	var items []Item
	add := func(status Status, what, format string, args ...any) {
		items = append(items, Item{Status: status, Module: "labhand", What: what, Detail: fmt.Sprintf(format, args...)})
	}

	if len(g.Config.Files) == 0 {
		add(OK, "config", "There is no file, so labhand serves this machine. Write one with: labhand init")
	} else {
		add(OK, "config", "%s", strings.Join(g.Config.Files, ", "))
	}
	if options.NotReloaded != nil {
		add(Fail, "config", "The last reload failed, so the service has the config from before it: %v", options.NotReloaded)
	} else if options.Service && g.Config.Edited() {
		add(Warn, "config", "The files have changed since the service read them, so the changes are neither in force nor checked here. Run: systemctl reload labhand")
	}
	for _, file := range g.Config.Files {
		if info, err := os.Stat(file); err == nil && info.Mode()&0o002 != 0 {
			add(Warn, "config", "Anyone can rewrite the rules. Run: chmod o-w %s", file)
		}
	}

	for _, idle := range slices.Concat(g.Idle, g.RuleWarnings(), unknownCallers(g, options)) {
		add(Warn, "config", "%s", idle)
	}

	if err := g.Audit(state.Entry{Event: state.EventCheck, Caller: options.Caller, Outcome: "ok"}); err != nil {
		add(Fail, "state directory", "The audit log can't be written, so every change is refused: %v", err)
	} else if info, err := os.Stat(g.Store.Dir()); err == nil && info.Mode()&0o022 != 0 {
		add(Fail, "state directory", "Other accounts can forge approvals. Run: chmod 700 %s", g.Store.Dir())
	} else {
		add(OK, "state directory", "%s", g.Store.Dir())
	}

	switch enrolled, err := g.Store.Enrolled(); {
	case err != nil:
		add(Fail, "second factor", "%v", err)
	case enrolled:
		add(OK, "second factor", "Enrolled.")
	default:
		add(Warn, "second factor", "No critical change can be approved until you run: labhand totp")
	}

	for i, channel := range g.Config.Notify {
		if channel.Broken != nil {
			add(Fail, fmt.Sprintf("notify[%d]", i), "%v", channel.Broken)
		} else if fault := (telegram.Bot{Channel: channel}).TapFault(g.Store); fault != "" {
			add(Warn, "notifications", "Requests have no buttons, because Telegram's taps can't be read: %s", schema.Sentence(fault))
		}
	}
	if len(g.Config.Notify) == 0 && (options.Service || slices.ContainsFunc(g.Config.Rules, func(r config.Rule) bool { return r.Action == config.Notify })) {
		add(Warn, "notifications", "Nobody is told of a request or of a notify rule. Add a channel under notify.")
	}

	for _, undelivered := range Undelivered(ctx, g) {
		add(Warn, "notifications", "%s", undelivered)
	}

	if options.Owner != "" {
		add(Warn, "account", "This ran as %s, without the drop-ins of its unit, so it may fail where the service works. Start the service, or add --connect URL.", options.Owner)
	}
	if options.Service {
		add(OK, "boundary", "The service holds the credentials. An agent under another account, without sudo or the docker group, can't bypass it.")
	} else {
		add(Warn, "boundary", "An agent with a shell under this account can bypass labhand, so here the gate guards only against mistakes.")
	}
	return items
}

// unknownCallers names the rules for a caller that no token is. Where there is no service, an account or a label may be.
func unknownCallers(g *gate.Gate, options Options) (warnings []string) {
	if !options.Service {
		return nil
	}
	tokens, err := g.Store.Tokens()
	for i, rule := range g.Config.Rules {
		if err == nil && len(rule.Caller) > 0 && !slices.ContainsFunc(tokens, func(t state.Token) bool { return config.MatchFold(rule.Caller, t.Name) }) {
			warnings = append(warnings, fmt.Sprintf("%s: the caller of rules[%d] is no token's name, and the service knows its callers by their tokens.", rule.At, i))
		}
	}
	return warnings
}

// Undelivered has a sentence for each channel whose last message of the past week did not arrive.
func Undelivered(ctx context.Context, g *gate.Gate) (sentences []string) {
	seen, week := map[string]bool{}, schema.Window{Since: time.Now().AddDate(0, 0, -7)}
	for line, err := range g.Store.ReadAuditBack(ctx, week, state.Position{}, `"event":"`+state.EventNotification+`"`) {
		if len(seen) == len(g.Config.Notify) {
			break
		}
		if err != nil || line.Event != state.EventNotification || seen[line.Target] {
			continue
		}
		if seen[line.Target] = true; line.Outcome != "ok" {
			sentences = append(sentences, schema.Sentence(fmt.Sprintf("Nobody is being told through %s. Its last message, at %s, failed: %s",
				line.Target, line.Time.Local().Format(time.DateTime), line.Error)))
		}
	}
	return sentences
}
