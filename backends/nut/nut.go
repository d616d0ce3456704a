// Package nut reads the UPSs that a host's own upsd serves, through upsc.
package nut

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
)

// UPS is one UPS and its variables, such as battery.charge.
type UPS struct {
	Name      string
	Variables map[string]string
	// Silence says why upsd has no variables for it.
	Silence string
}

// Flags are the words of ups.status, such as OL and CHRG.
func (u UPS) Flags() []string { return strings.Fields(u.Variables["ups.status"]) }

// Number is nil if the UPS does not report the variable.
func (u UPS) Number(variable string) *float64 {
	n, err := strconv.ParseFloat(u.Variables[variable], 64)
	if err != nil {
		return nil
	}
	return &n
}

// List reads every UPS.
func List(ctx context.Context, m machine.Machine) ([]UPS, error) {
	names, complaint, err := upsc(ctx, m, "-l")
	switch {
	case errors.Is(err, machine.ErrNoProgram):
		return nil, schema.Absent("upsc is not installed").Hint("Install NUT on the host that the UPS is plugged into")
	case strings.Contains(complaint, "Connection refused"):
		return nil, schema.Absent("no upsd listens on this host").Hint("Ask the host that the UPS is plugged into, or start nut-server")
	case complaint != "":
		return nil, schema.Errorf(schema.Unavailable, "upsc: %s", complaint)
	case err != nil:
		return nil, err
	}
	var all []UPS
	for name := range strings.FieldsSeq(names) {
		var text string
		u := UPS{Name: name, Variables: map[string]string{}}
		if text, u.Silence, err = upsc(ctx, m, name); err != nil {
			return nil, err
		}
		for line := range strings.Lines(text) {
			variable, value, _ := strings.Cut(line, ":")
			u.Variables[variable] = strings.TrimSpace(value)
		}
		all = append(all, u)
	}
	return all, nil
}

// upsc gives the reason of a refusal as a complaint, and not as an error.
func upsc(ctx context.Context, m machine.Machine, args ...string) (out, complaint string, _ error) {
	data, err := machine.Output(ctx, m, append([]string{"upsc"}, args...)...)
	if exit, failed := errors.AsType[*machine.ExitError](err); failed {
		said := strings.TrimSpace(exit.Error())
		if _, reason, found := strings.Cut(said, "Error: "); found {
			said = reason
		}
		return "", said, nil
	}
	return string(data), "", err
}
