package systemd

import (
	"context"
	"slices"
	"strings"
)

// Inhibitor is a program's lock against a shutdown.
type Inhibitor struct {
	What, Who, Why, Mode string
	UID, PID             uint32
}

// ShutdownInhibitors lists the locks that block a reboot. It leaves out those that only delay one.
func (c *Client) ShutdownInhibitors(ctx context.Context) (locks []Inhibitor, err error) {
	b, err := c.bus(ctx)
	if err != nil {
		return nil, err
	}
	err = b.raw.Object("org.freedesktop.login1", "/org/freedesktop/login1").CallWithContext(ctx, "org.freedesktop.login1.Manager.ListInhibitors", 0).Store(&locks)
	return slices.DeleteFunc(locks, func(lock Inhibitor) bool {
		return !strings.HasPrefix(lock.Mode, "block") || !slices.Contains(strings.Split(lock.What, ":"), "shutdown")
	}), err
}
