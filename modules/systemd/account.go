package systemd

import (
	"context"

	"labhand/backends/systemd"
	"labhand/schema"
)

// account chooses whose systemd a read asks: an account's own, or else the system's.
type account struct {
	User string `json:"user" help:"For its own units" max:"256"`
}

type ownUnitInput struct {
	unitInput
	account
}

func (a account) manager(ctx context.Context, r reader) (reader, error) {
	if a.User == "" {
		return r, nil
	}
	own, manager, err := r.Account(ctx, a.User)
	if err != nil {
		return nil, err
	}
	// A rule that hides user@1000.service hides what runs in it.
	return own, schema.Permits(ctx, systemd.Unit{Name: manager, Names: []string{manager}}.Object())
}

// call is a call about one of the account's units.
func (a account) call(tool, unit string) schema.Call {
	if a.User == "" {
		return schema.Next(tool, "unit", unit)
	}
	return schema.Next(tool, "unit", unit, "user", a.User)
}
