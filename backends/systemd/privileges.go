package systemd

import (
	"context"
	"strings"

	"github.com/godbus/dbus/v5"

	"labhand/backends/machine"
)

// Privilege is the polkit action that a change needs.
type Privilege string

// The privileges.
const (
	ManageUnits     Privilege = busName + ".manage-units"
	ManageUnitFiles Privilege = busName + ".manage-unit-files"
	ReloadDaemon    Privilege = busName + ".reload-daemon"
)

// What says what the privilege lets an account do.
func (p Privilege) What() string {
	switch p {
	case ManageUnits:
		return "start and stop units"
	case ManageUnitFiles:
		return "enable and disable units"
	default:
		return "reload systemd"
	}
}

// Mend says how to grant the privilege.
func (p Privilege) Mend() string {
	return "The operator has to allow it " + string(p) + " with a polkit rule in /etc/polkit-1/rules.d, such as labhand's 50-labhand.rules"
}

// May reports whether the account has a privilege for every unit. Without polkit only root has.
func (c *Client) May(ctx context.Context, p Privilege) (bool, error) {
	uid, err := machine.Output(ctx, c.machine, "id", "-u")
	if err != nil || strings.TrimSpace(string(uid)) == "0" {
		return err == nil, err
	}
	return ask(ctx, c, func(b *bus) (bool, error) {
		subject := struct {
			Kind    string
			Details map[string]dbus.Variant
		}{"system-bus-name", map[string]dbus.Variant{"name": dbus.MakeVariant(b.raw.Names()[0])}}
		var answer struct {
			Authorized, Challenge bool
			Details               map[string]string
		}
		err := b.raw.Object("org.freedesktop.PolicyKit1", "/org/freedesktop/PolicyKit1/Authority").CallWithContext(ctx,
			"org.freedesktop.PolicyKit1.Authority.CheckAuthorization", 0, subject, string(p), map[string]string{}, uint32(0), "").Store(&answer)
		if errorName(err) == "ServiceUnknown" {
			return false, nil
		}
		return answer.Authorized, err
	})
}
