package systemd

import (
	"context"
	"errors"
	"strings"

	"labhand/backends/leads"
	"labhand/backends/machine"
	"labhand/schema"
)

// Leads finds the host's files that a log or a command names.
func (c *Client) Leads() leads.Finder { return leads.Finder{Machine: c.machine} }

// Account returns a client for an account's own systemd, and the system's unit that runs it.
func (c *Client) Account(ctx context.Context, name string) (own *Client, manager string, err error) {
	out, err := machine.Output(ctx, c.machine, "id", "-u", "--", name)
	if _, exited := errors.AsType[*machine.ExitError](err); exited {
		passwd, _ := machine.ReadFile(ctx, c.machine, "/etc/passwd") // only for near names
		var known []string
		for line := range strings.Lines(string(passwd)) {
			known = append(known, strings.Split(line, ":")[0])
		}
		return nil, "", schema.Missing("account", name, known)
	} else if err != nil {
		return nil, "", err
	}
	own = New(c.machine).WithEngine(c.engine)
	own.uid = strings.TrimSpace(string(out))
	manager = "user@" + own.uid + ".service"
	if u, err := c.Unit(ctx, manager); err != nil {
		return nil, "", err
	} else if !u.Running() {
		return nil, "", schema.Errorf(schema.Conflict, "the systemd of %s is not running, so none of its units are", name).
			Hint("It runs while the account is logged in, or always once the operator has run loginctl enable-linger for it").
			Hint("systemd_logs with unit %s has its earlier lines", manager)
	}
	// Only one account stays connected, since under sudo a connection holds one of sshd's few sessions.
	c.accounts.Range(func(uid, other any) bool { return uid == own.uid || other.(*Client).Close() == nil })
	kept, _ := c.accounts.LoadOrStore(own.uid, own)
	return kept.(*Client), manager, nil
}

// connectAccount uses systemd's own socket, since an account need not have a session bus.
func (c *Client) connectAccount(ctx context.Context) (*bus, error) {
	b, err := c.open(ctx, "/run/user/"+c.uid+"/systemd/private")
	if _, coded := errors.AsType[*schema.Error](err); err == nil || coded || ctx.Err() != nil {
		return b, err
	}
	return nil, schema.Errorf(schema.Denied, "that account's systemd can't be reached: %w", err).
		Hint("Only the account itself and root may, and not from a unit with ProtectHome=yes, such as labhand's packaged service")
}

// ofAccount narrows a query to an account's units. journalctl's own --user-unit means the caller's.
func (q Query) ofAccount(uid string) Query {
	manager := "_SYSTEMD_UNIT=user@" + uid + ".service"
	if q.Matches = []string{manager}; q.Unit != "" {
		q.Matches = append(q.Matches, "_SYSTEMD_USER_UNIT="+q.Unit, "+", manager, "USER_UNIT="+q.Unit)
	}
	q.Unit = ""
	return q
}
